"""Mixtures of channels on LFW, and the bundled recipe beside them."""

from dataclasses import replace

from benchmarks.common import Table
from benchmarks.reproduce.fern_rows import RATES, mixture_table, on_lfw, paper, rates
from lineament.training.recipe import read_recipe

ESR = read_recipe("esr")[1]


def _with_one_start(lab, recipe):
    cascade = lab.train(recipe)
    return lab.measure(cascade) | {
        "one start": lab.measure(replace(cascade, starts=cascade.starts[:1]))["errors"]
    }


def recipe_rows():
    return on_lfw(ESR, _with_one_start)


def run() -> list[Table]:
    recipe = recipe_rows()
    rows = [
        ["The paper", "93.6%", "", "", ""],
        ["Dantone et al., as the paper quotes them", "86.1%", "", "", ""],
        ["The esr recipe", *rates(recipe["errors"])],
        ["The esr recipe with one start", *rates(recipe["one start"])],
    ]
    mixtures = mixture_table("lfw", "LFW", lambda mixture, share: on_lfw(paper(mixture, subsample=share)))
    return [Table("lfw-recipe", ["Method", *RATES], rows), mixtures]
