"""Settings: the typed, bounded values that a recipe's tables become."""

import re
from collections.abc import Mapping
from typing import Any, Self

import msgspec
from msgspec import inspect

from lineament.core.errors import LineamentError


def within(low: float, high: float) -> msgspec.Meta:
    return msgspec.Meta(ge=low, le=high)


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`from_table` checks types and bounds; `__post_init__` holds the rules that those cannot state."""

    @classmethod
    def from_table(cls, table: Any) -> Self:
        try:
            return msgspec.convert(table, cls)
        except msgspec.ValidationError as error:
            raise LineamentError(_explain(error, table, inspect.type_info(cls))) from error


def _explain(error: Exception, value: Any, kind: Any) -> str:
    """msgspec says where the fault is. This adds what stands there, and what may."""
    names, path = [], re.search(r" (?:at|in) `\$(\S*)`$|$", str(error))
    for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", (path and path[1]) or ""):
        value = value[name or int(index)]
        kind = next(field.type for field in kind.fields if field.name == name) if name else kind.item_type
        names += [name] if name else []
    if isinstance(kind, inspect.StructType) and isinstance(value, Mapping):
        known = [field.name for field in kind.fields]
        unknown = next(name for name in value if name not in known)
        return f"There is no setting {unknown!r}; use {', '.join(known)}."
    return f"{'.'.join(names) or 'It'} is {value!r}; give {_allowed(kind)}."


def _allowed(kind: inspect.Type) -> str:
    match kind:
        case inspect.IntType(ge=low, le=high) | inspect.FloatType(ge=low, le=high):
            number = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            return number if low is None else f"{number} from {low} to {high}"
        case inspect.LiteralType(values):
            return f"one of {', '.join(map(str, values))}"
        case inspect.VarTupleType(item):
            return f"a list, each {_allowed(item)}"
        case inspect.UnionType():
            return "a name or a number"
    return {inspect.BoolType: "true or false", inspect.StrType: "a name"}.get(type(kind), "a table")
