"""Tables that cannot be changed, for what a shared model hands out."""

from collections.abc import Mapping
from typing import Any, NoReturn


class FrozenDict(dict[str, Any]):
    """Unlike a frozendict, it is a dict to the libraries that users pass it to."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("This table is part of a model and cannot be changed. Copy it with dict().")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return FrozenDict, (dict(self),)


def frozen(value: Any) -> Any:
    """A copy in which every mapping is a FrozenDict and every list a tuple."""
    if isinstance(value, Mapping):
        return FrozenDict({key: frozen(item) for key, item in value.items()})
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value
