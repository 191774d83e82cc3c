"""Label files as text, and the numbers in them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.types import Array

MAX_BYTES = 10**9
MAX_COORDINATE = 1e7
EMPTY = frozenset({"", "na", "n/a", "#n/a", "null", "none", "?"})  # ways to write that there is no number
PLAIN = r"[ \t]*+-?[0-9]{1,6}+(?:\.[0-9]*+)?+"  # a number that needs no check
_PAIRS_OR_LINE = re.compile(rf"((?:{PLAIN}[ \t]{PLAIN}[ \t]*+\n){{1,4096}}+)|.*\n|.+")


def read_text(file: Path, limit: int = MAX_BYTES) -> str:
    try:
        require(file.is_file(), f"Cannot read {file}: there is no such file.")
        require(
            file.stat().st_size <= limit, f"Cannot read {file}: it is over {limit // 10**6} MB. Split it."
        )
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LineamentError(f"{file}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    except OSError as error:
        raise LineamentError(f"Cannot read {file}: {error.strerror}.") from error


def split_lines(text: str) -> Iterator[str]:
    """The lines with their ends, one at a time, so that memory stays at the size of the text."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def read_lines(file: Path) -> Iterator[tuple[str, str]]:
    """("file:line", stripped text) for each line that is not blank."""
    for number, line in enumerate(split_lines(read_text(file)), 1):
        if line := line.strip():
            yield f"{file}:{number}", line


def read_lines_and_pairs(file: Path) -> Iterator[tuple[str, str, list[float]]]:
    """Like read_lines, but a run of plain "x y" lines comes at once, as its numbers and no text."""
    prefix, number = f"{file}:", 1
    for match in _PAIRS_OR_LINE.finditer(read_text(file)):
        values = list(map(float, match[1].split())) if match[1] else []
        if values or not match[0].isspace():
            yield f"{prefix}{number}", "" if values else match[0].strip(), values
        number += len(values) // 2 or 1


def read_json(file: Path, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    try:
        return json.loads(read_text(file), object_hook=object_hook)
    except json.JSONDecodeError as error:
        raise LineamentError(f"{file}:{error.lineno}: broken JSON ({error.msg}). Export it again.") from error
    except (ValueError, RecursionError) as error:
        raise LineamentError(f"{file}: a number is too long or the nesting too deep for labels.") from error


@contextmanager
def entry(origin: object, kind: str) -> Iterator[None]:
    """Report a field that is absent or of the wrong type as a fault of the entry at `origin`."""
    try:
        yield
    except KeyError as error:
        raise LineamentError(f"{origin}: this {kind} lacks {shown(error.args[0])}. Add it.") from error
    except (TypeError, ValueError, AttributeError, IndexError, ArithmeticError, RecursionError) as error:
        raise LineamentError(f"{origin}: this is not a valid {kind} ({error!s:.90}). Correct it.") from error


def shown(value: object) -> str:
    """A value from a file, short and on one line, for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:60]}...")


def numbers(values: Iterable[Any], origin: str) -> list[float]:
    """The values as floats. NaN passes, because it marks a missing point."""
    result = []
    for value in values:
        try:
            number = float(value)
        except TypeError, ValueError, OverflowError:
            raise LineamentError(f"{origin}: {shown(value)} is not a number. Correct it.") from None
        if abs(number) > MAX_COORDINATE:
            raise LineamentError(f"{origin}: {shown(value)} is too large for a pixel position. Correct it.")
        result.append(number)
    return result


def point_on(line: str, origin: str, width: int = 2) -> list[float]:
    """The point on a line "x y" or "x y z". A European desktop writes decimal commas, and R writes NA."""
    words = line.replace(", ", " ").replace(",", ".").split()
    if len(words) != width:
        axes = "x and y" if width == 2 else "x, y and z"
        raise LineamentError(f"{origin}: expected {axes} with a space between them, not {shown(line)}.")
    return numbers(("nan" if word.lower() in EMPTY else word for word in words), origin)


def rounded(values: Array | Iterable[float], decimals: int = 4) -> Any:
    """Nested lists of floats that print without the noise of single precision."""
    return (np.asarray(values, float).round(decimals) + 0.0).tolist()


def natural_order(name: str) -> list[tuple[str, int, str]]:
    """A sort key that puts p2 before p10."""
    runs = re.findall(r"([^0-9]*)0*([0-9]*)", name)
    return [(text, len(digits), digits) for text, digits in runs]
