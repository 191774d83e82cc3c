"""Run the benchmarks, or the named ones, and write their tables into the manual."""

import sys
from importlib import import_module

from benchmarks.common import DATA, ROOT, SCRATCH

NAMES = (
    "landmarks",
    "mesh",
    "robustness",
    "scores",
    "detection",
    "everyone",
    "video",
    "expressions",
    "blinks",
    "blur",
    "batch",
    "calls",
    "commands",
    "readers",
    "wheel",
    "own_points",
    "mouse",
    "filters",
    "training",
)

names = sys.argv[1:] or NAMES
if unknown := set(names) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()}. Use {', '.join(NAMES)}.")
if not DATA.is_dir():
    sys.exit(f"The benchmarks need the research data, and {DATA} is absent. Set LINEAMENT_DATA.")
SCRATCH.mkdir(parents=True, exist_ok=True)
for name in names:
    for table in import_module(f"benchmarks.{name}").run():
        print(f"\n{table.name}\n{table.markdown()}", flush=True)
        table.write_into(ROOT / "docs/benchmarks.md")
