"""One to five levels on the LFPW images (figure 2 of the filter paper), and filters after ferns."""

from functools import cache

from benchmarks.common import Table
from benchmarks.reproduce.filter_rows import cascade, lab
from benchmarks.reproduce.rows import row
from benchmarks.reproduce.show import curves, mean, within
from lineament.training.recipe import read_recipe

FERNS = read_recipe("esr")[1] | {"starts": 1}
REFINE = {"kind": "filters", "levels": [32, 16, 8]}


@cache
def _ferns():
    return lab("lfpw").train(FERNS)


def _after_ferns(*stages):
    recipe = FERNS | {"stages": [*FERNS["stages"], *stages]}
    return row("lfpw-ferns", recipe, lambda: lab("lfpw").run(recipe, _ferns()))["errors"]


def run() -> list[Table]:
    traced, hog = cascade("lfpw"), cascade("lfpw", channels="hog")
    methods = {
        "Cascade": traced["free"][-1],
        "Cascade with constraint (cfc)": traced["constrained"][-1],
        "Cascade on HOG": hog["free"][-1],
        "Cascade on HOG with constraint": hog["constrained"][-1],
        "Ferns (esr, one start)": _after_ferns(),
        "Ferns, then filters": _after_ferns(REFINE),
        "Ferns, then filters with constraint": _after_ferns(REFINE | {"constraint": 0.35}),
    }
    levels = {f"L{k}": errors for k, errors in enumerate(traced["free"])}
    curves("lfpw", {"LFPW, points, by levels": levels, "LFPW, points, by method": methods})
    paths = [traced[path] for path in ("free", "constrained", "free each")]
    return [
        Table(
            "lfpw-levels",
            ["Within 0.1 / mean error", "Paper", "Average", "Average with constraint", "Last level alone"],
            [
                [f"L{k}, down to {128 >> k} px", "93.73%" * (k == 4)]
                + [f"{within(path[k])} / {mean(path[k])}" for path in paths]
                for k in range(5)
            ],
        ),
        Table(
            "lfpw",
            ["Method", "Points within 0.1", "Points within 0.05", "Mean error"],
            [[name, within(errors), within(errors, 0.05), mean(errors)] for name, errors in methods.items()],
        ),
    ]
