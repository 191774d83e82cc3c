"""The mixtures of channels on 300-W, which stands in for AFLW."""

from functools import cache

from benchmarks.common import Table
from benchmarks.reproduce import data
from benchmarks.reproduce.fern_rows import mixture_table, paper
from benchmarks.reproduce.lab import Lab
from benchmarks.reproduce.rows import row


@cache
def _lab() -> Lab:
    return Lab(data.w300("train"), data.w300("common"))


def _result(mixture: str, share: float):
    recipe = paper(mixture, 64, subsample=share, radius=[0.25, 0.08])
    return row("w300", recipe, lambda: _lab().run(recipe))


def run() -> list[Table]:
    return [mixture_table("w300", "300-W", _result)]
