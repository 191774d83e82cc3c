"""Settings: the typed, bounded values that a recipe's tables become."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from lineament.core.errors import require


def setting(default: Any, low: float | None = None, high: float | None = None, *, choices: Any = None) -> Any:
    """A field of the default's type. Bounds and choices apply to each item of a list."""
    return field(default=default, metadata={"low": low, "high": high, "choices": choices})


@dataclass(frozen=True)
class Settings:
    def __post_init__(self) -> None:
        for spec in fields(self):
            if not spec.metadata:
                continue
            value, (low, high, choices) = getattr(self, spec.name), spec.metadata.values()
            default: Any = spec.default
            many = isinstance(default, tuple)
            require(isinstance(value, tuple) == many, f"{spec.name} must {'' if many else 'not '}be a list.")
            kind = type(default[0] if many and default else default)
            kinds = {float: (int, float), tuple: (type(low),)}.get(kind, (kind,))
            for item in value if many else (value,):
                require(
                    type(item) in kinds, f"{spec.name} is {item!r}, but must be of type {kinds[-1].__name__}."
                )
                require(low is None or low <= item <= high, f"{spec.name} is {item!r}; use {low} to {high}.")
                require(not choices or item in choices, f"{spec.name} is {item!r}; use one of {choices}.")

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        require(isinstance(table, Mapping), f"{table!r} should be a table of settings.")
        known = [spec.name for spec in fields(cls)]
        for name in table:
            require(name in known, f"There is no setting {name!r}; use {', '.join(known)}.")
        return cls(
            **{name: tuple(value) if isinstance(value, list) else value for name, value in table.items()}
        )
