"""Recipes: what to train, as TOML. The bundled ones are read in the same way as a user's."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import structs

from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike
from lineament.datasets.syntax.text import read_text
from lineament.training.data.samples import SampleSettings
from lineament.training.detection.train import DetectorSettings
from lineament.training.settings import Settings, within
from lineament.training.state import Trainer
from lineament.training.trainers.confidence import ConfidenceTrainer
from lineament.training.trainers.experts import ExpertTrainer
from lineament.training.trainers.ferns import FernTrainer
from lineament.training.trainers.filters import FilterTrainer
from lineament.training.trainers.framing import CROPS, BoxTrainer, CropTrainer
from lineament.training.trainers.histogram import HistogramTrainer
from lineament.training.trainers.points import PointTrainer

TRAINERS: dict[str, type[Trainer]] = {
    t.kind: t
    for t in (
        BoxTrainer,
        CropTrainer,
        ExpertTrainer,
        FernTrainer,
        FilterTrainer,
        HistogramTrainer,
        PointTrainer,
    )
}
BUNDLED = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}
RecipeLike = PathLike | Mapping[str, Any]


class Recipe(Settings, frozen=True):
    effort: Annotated[float, within(0.001, 100)] = 1.0
    held_out: Annotated[float, within(0.001, 0.5)] = 0.05
    rank: Annotated[int, within(0, 2000)] = 0
    starts: Annotated[int, within(1, 100)] = 1
    rotation: Literal["auto", "any", "upright"] = "auto"
    retry: Annotated[float, within(0, 1)] = 0.0
    colours: bool = True
    samples: SampleSettings = SampleSettings()
    detector: DetectorSettings = DetectorSettings()
    confidence: ConfidenceTrainer = ConfidenceTrainer()
    stages: tuple[Trainer, ...] = ()


def read_recipe(recipe: RecipeLike, **changes: Any) -> tuple[Recipe, dict[str, Any]]:
    """A bundled recipe's name, a TOML file or such a file's table; and that table with its base filled in."""
    name = "the recipe" if isinstance(recipe, Mapping) else f"recipe {recipe}"
    try:
        table = _table(recipe) | changes
        plan = _read(Recipe, table)
        require(
            plan.stages[0].kind in CROPS, "The first stage must be a crop or a box, which the others read."
        )
        return plan, table
    except (LineamentError, tomllib.TOMLDecodeError) as error:
        raise LineamentError(f"Cannot use {name}: {error}") from error


def _read[Read: Settings](kind: type[Read], table: Mapping[str, Any]) -> Read:
    """A recipe, and a stage of experts, hold stages in turn."""
    if "stages" not in kind.__struct_fields__:
        return kind.from_table(table)
    return structs.replace(kind.from_table({**table, "stages": ()}), stages=_read_stages(table.get("stages")))


def _read_stages(tables: Any) -> tuple[Trainer, ...]:
    """Trainers from a list of tables, each with a `kind` and, to repeat it, `times`."""
    require(
        isinstance(tables, list | tuple) and tables, "It has no [[stages]]; list some, or name a base recipe."
    )
    stages: list[Trainer] = []
    for position, table in enumerate(tables, 1):
        try:
            require(isinstance(table, Mapping), "It is not a table.")
            own = dict(table)
            kind, times = str(own.pop("kind", None)), own.pop("times", 1)
            require(kind in TRAINERS, f"Its kind is {kind}; use one of {', '.join(TRAINERS)}.")
            require(type(times) is int and 1 <= times <= 100, f"times is {times!r}; use 1 to 100.")
            stages += [_read(TRAINERS[kind], own)] * times
        except LineamentError as error:
            raise LineamentError(f"Stage {position}: {error}") from error
    return tuple(stages)


def _table(recipe: RecipeLike) -> dict[str, Any]:
    if isinstance(recipe, Mapping):
        table = dict(recipe)
    else:
        require(isinstance(recipe, str | os.PathLike), "Give a name, a TOML file or a dictionary.")
        path = BUNDLED.get(recipe, Path(recipe)) if isinstance(recipe, str) else Path(recipe)
        require(path.is_file(), f"It is neither a file nor one of {', '.join(BUNDLED)}.")
        table = tomllib.loads(read_text(path))
    if "base" not in table:
        return table
    name = str(table.pop("base"))
    require(name in BUNDLED, f"Its base is {name!r}; use one of {', '.join(BUNDLED)}.")
    base = _table(name)
    merged = {
        key: {**base[key], **own}
        for key, own in table.items()
        if isinstance(own, Mapping) and isinstance(base.get(key), Mapping)
    }
    return base | table | merged
