"""Optional libraries, loaded on first use."""

from importlib import import_module
from typing import Any

from lineament.core.errors import LineamentError


def import_extra(module: str, extra: str) -> Any:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise LineamentError(
            f"Lineament needs its '{extra}' extra ({error}). In its folder, run: pip install \".[{extra}]\""
        ) from error
