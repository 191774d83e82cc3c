"""Parts: the frozen records of arrays that models are made of.

A part checks itself when it is made, whether by training or from a file, because kernels trust it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from lineament.core.errors import require


@dataclass(frozen=True, eq=False)
class Part:
    """Fields hold arrays, JSON values, other parts, or tuples of those."""

    kind: ClassVar[str]  # its name in a model file

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(contents(self).values())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def expect(self, condition: object, what: str) -> None:
        require(condition, f"Its {self.kind} part has {what}.")

    def array(self, name: str, dtype: DTypeLike, *shape: int | None, below: int | None = None) -> Any:
        """Check and freeze a field, and return its shape. None is any length; `below` bounds indices."""
        value = getattr(self, name)
        self.expect(isinstance(value, np.ndarray) and value.dtype == dtype, f"{name} of the wrong type")
        fits = value.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, value.shape, strict=True)
        )
        self.expect(fits, f"{name} of the wrong shape {value.shape}")
        if value.dtype.kind == "f":
            self.expect(np.isfinite(value).all(), f"{name} that are not finite")
        if below is not None:
            self.expect(((value >= 0) & (value < below)).all(), f"{name} outside 0 to {below - 1}")
        frozen = np.array(value, order="C")
        frozen.flags.writeable = False
        object.__setattr__(self, name, frozen)
        return value.shape

    def coordinates(self, name: str, *counts: int | None) -> Any:
        """Like `array`, for points with two or three coordinates."""
        shape = self.array(name, np.float32, *counts, None)
        self.expect(shape[-1] in (2, 3), f"{name} of the wrong shape {shape}")
        return shape

    def whole(self, name: str, low: int, high: int) -> None:
        value = getattr(self, name)
        self.expect(type(value) is int and low <= value <= high, f"{name} {value!r}, not {low} to {high}")

    def number(self, name: str, low: float, high: float) -> None:
        value = getattr(self, name)
        self.expect(
            isinstance(value, int | float) and low <= value <= high, f"{name} outside {low} to {high}"
        )


def contents(record: Any) -> dict[str, Any]:
    """The fields of a part or a layout, by name."""
    return {field.name: getattr(record, field.name) for field in fields(record)}


def walk(value: Any) -> Iterator[Any]:
    """The value and, if it is a part or a tuple, everything inside it."""
    yield value
    inside = tuple(contents(value).values()) if isinstance(value, Part) else value
    for item in inside if isinstance(inside, tuple) else ():
        yield from walk(item)
