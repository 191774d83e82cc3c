"""What the small levels need in order to help, on BioID."""

from benchmarks.common import Table
from benchmarks.reproduce.filter_rows import cascade
from benchmarks.reproduce.show import mean, within

VARIANTS = {
    "As in the recipe": ("free", {}),
    "Whole-pixel peaks": ("rounded", {}),
    "Patches centred on the truth": ("free", {"jitter": 0.0}),
    "No window": ("free", {"window": 0.0}),
    "No window, and centred": ("free", {"window": 0.0, "jitter": 0.0}),
}


def run() -> list[Table]:
    rows = []
    for name, (path, settings) in VARIANTS.items():
        traced = cascade("bioid", **settings)
        levels = [f"{within(errors)} / {mean(errors)}" for errors in traced[path]]
        rows.append([name, *levels, ", ".join(f"{share:.0%}" for share in traced["kept"])])
    header = ["Within 0.1 / mean error", "1 level", *(f"{k} levels" for k in range(2, 6))]
    return [Table("levels", [*header, "Offset left at 64, 32, 16, 8"], rows)]
