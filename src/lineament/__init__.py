"""Lineament: faces and their landmarks on a CPU, and training on your own points.

Names load on first use, so that importing the package does not import Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lineament.basics.errors import LineamentError as LineamentError
    from lineament.basics.layouts import Layout as Layout
    from lineament.model.face import Face as Face

_HOMES = {
    "Face": "model.face",
    "Layout": "basics.layouts",
    "LineamentError": "basics.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lineament' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"lineament.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
