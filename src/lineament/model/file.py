"""The model file: safetensors for the arrays, with the tree of parts as JSON in its metadata."""

import json
import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import safetensors
import safetensors.numpy

from lineament import stages
from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike, replacing
from lineament.core.layouts import Layout
from lineament.core.parts import Part, contents
from lineament.core.types import Array
from lineament.model.migrations import FORMAT_VERSION, Node, migrate

MAX_BYTES = 2**31


def write_parts(path: PathLike, parts: Mapping[str, Any]) -> None:
    arrays: dict[str, Array] = {}
    tree = json.dumps({name: _pack(value, name, arrays) for name, value in parts.items()})
    # One entry, because safetensors writes several in an order that changes from run to run.
    header = json.dumps({"version": FORMAT_VERSION, "checksum": _checksum(tree, arrays), "parts": tree})
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, {"lineament": header}))


def read_parts(path: PathLike) -> dict[str, Any]:
    """What write_parts was given. Each part has checked itself."""
    try:
        require(Path(path).is_file(), "There is no such file.")
        require(Path(path).stat().st_size <= MAX_BYTES, f"It is over {MAX_BYTES >> 30} GiB.")
        with safetensors.safe_open(path, "numpy") as file:
            require("lineament" in (file.metadata() or {}), "It is a safetensors file, but not Lineament's.")
            header = json.loads(file.metadata()["lineament"])
            version = header["version"]
            require(type(version) is int and version > 0, f"Its format version is {version!r}.")
            require(version <= FORMAT_VERSION, f"Its format, version {version}, needs a newer Lineament.")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        intact = header["checksum"] == _checksum(header["parts"], arrays)
        require(intact, "It is damaged: its checksum is wrong. Copy it again.")
        model = _unpack({"part": "model", "fields": json.loads(header["parts"])}, arrays)
        migrate(model, version)
        return _build(dict(model))
    except LineamentError as error:
        raise LineamentError(f"Cannot load model {path}: {error}") from error
    except OSError as error:
        raise LineamentError(f"Cannot load model {path}: {error.strerror or error}.") from error
    except safetensors.SafetensorError as error:
        if ".dat" in map(str.lower, Path(path).suffixes):
            raise LineamentError(
                f"Cannot load model {path}: A .dat file is dlib's, and cannot be converted. For its 68 face "
                "points use the accurate model; for your own, run lineament train on its XML labels."
            ) from error
        raise LineamentError(
            f"Cannot load model {path}: It is cut short or not a model file ({error})."
        ) from error
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise LineamentError(f"Cannot load model {path}: Its contents are malformed ({error!r}).") from error


def _checksum(tree: str, arrays: Mapping[str, Array]) -> int:
    checksum = crc32(tree.encode())
    for name in sorted(arrays):
        checksum = crc32(arrays[name].tobytes(), checksum)
    return checksum


def _pack(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, Part | Layout):
        kind = value.kind if isinstance(value, Part) else "layout"
        packed = {key: _pack(item, f"{name}.{key}", arrays) for key, item in contents(value).items()}
        return {"part": kind, "fields": packed}
    if isinstance(value, Mapping):
        return {"table": {key: _pack(item, f"{name}.{key}", arrays) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [_pack(item, f"{name}.{i}", arrays) for i, item in enumerate(value)]
    return value


def _unpack(node: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(node, list):
        return tuple(_unpack(item, arrays) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        # Taken out, so that a small file cannot ask for many copies of one array.
        return arrays.pop(node["array"])
    if "table" in node:
        return {key: _unpack(item, arrays) for key, item in node["table"].items()}
    return Node(node["part"], **{key: _unpack(item, arrays) for key, item in node["fields"].items()})


def _build(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_build, value))
    if not isinstance(value, dict):
        return value
    built = {key: _build(item) for key, item in value.items()}
    if not isinstance(value, Node):
        return built
    require(value.kind in part_kinds(), f"Its {value.kind!r} part needs a newer Lineament.")
    return part_kinds()[value.kind](**built)


@cache
def part_kinds() -> dict[str, type]:
    """What a file may hold: each Part that names a `kind`, in `stages` or in what Model imports."""
    import_module("lineament.model.model")
    for module in pkgutil.iter_modules(stages.__path__):
        import_module(f"{stages.__name__}.{module.name}")
    parts = [Part]
    for part in parts:
        parts += part.__subclasses__()
    kinds = {part.kind: part for part in parts if "kind" in vars(part)}
    del kinds["external"]  # it holds a function
    return {"layout": Layout, **kinds}
