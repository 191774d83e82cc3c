"""The filter cascade against single filters on BioID: figures 5 and 8 of its paper."""

from benchmarks.common import Table
from benchmarks.reproduce import data
from benchmarks.reproduce.filter_rows import cascade, changed, lab
from benchmarks.reproduce.rows import row
from benchmarks.reproduce.show import curves, mean, within

SIZES = (16, 32, 64, 128)
_INTENSITY = {"channels": "intensity", "cell": 1, "cycles": [24], "variance": 2.0}
SINGLE = {
    "MOSSE": _INTENSITY | {"solvers": ["mosse"]},
    "ASEF": _INTENSITY | {"solvers": ["asef"]},
    "Limited boundaries": _INTENSITY | {"solvers": ["limited"]},
    "MCCF": {},
}


def _single(name: str, size: int):
    recipe = changed(**SINGLE[name], levels=[size], jitter=0.0, constraint=0.0)
    return row("bioid-single", recipe, lambda: lab("bioid").run(recipe))["errors"]


def run() -> list[Table]:
    traced, layout = cascade("bioid"), data.bioid()[1].layout
    singles = {name: {size: _single(name, size) for size in SIZES} for name in SINGLE}
    methods = {f"{name}, 64 px": own[64] for name, own in singles.items()}
    methods |= {"Cascade": traced["free"][-1], "Cascade with constraint (cfc)": traced["constrained"][-1]}
    inner = [i for i, name in enumerate(layout.names) if "temple" not in name]
    me17 = {name: errors[:, inner].mean(1) for name, errors in methods.items()}
    curves("bioid", {"BioID, points": methods, "BioID, faces by me17": me17})
    paper = ["77.45%", "", "between the two", "between the two", "98.14%", ""]
    return [
        Table(
            "bioid",
            ["Method", "Paper", "Points within 0.1", "Mean error", "Mean me17", "Faces with me17 within 0.1"],
            [
                [name, theirs, within(errors), mean(errors), mean(me17[name]), within(me17[name])]
                for (name, errors), theirs in zip(methods.items(), paper, strict=True)
            ],
        ),
        Table(
            "bioid-sizes",
            ["Points within 0.1", *(f"{size} px" for size in SIZES)],
            [[name, *map(within, own.values())] for name, own in singles.items()],
        ),
    ]
