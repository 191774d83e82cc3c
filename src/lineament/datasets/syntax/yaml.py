"""YAML settings, in which every value is text."""

from pathlib import Path
from typing import Any

import yaml

from lineament.core.errors import LineamentError
from lineament.datasets.syntax.text import read_text

_MAX_BYTES = 10**6


def read_yaml(file: Path) -> Any:
    try:
        # This loader makes only text, lists and mappings, and never multiplies an alias.
        return yaml.load(read_text(file, _MAX_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise LineamentError(f"{file}:{line}: broken YAML. Correct it.") from error
