"""python -m benchmarks.reproduce [--reuse] [NAME...]"""

import argparse
from importlib import import_module

from benchmarks.common import ROOT
from benchmarks.reproduce import rows

EXPERIMENTS = ("bioid", "levels", "lfpw", "mixtures", "experts", "w300")

parser = argparse.ArgumentParser(description="Run the papers' experiments and update docs/reproduction.md.")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(EXPERIMENTS)}; all by default")
parser.add_argument("--reuse", action="store_true", help="keep the rows that earlier runs finished")
options = parser.parse_args()
if unknown := set(options.names) - set(EXPERIMENTS):
    parser.error(f"there is no experiment {min(unknown)}; use {', '.join(EXPERIMENTS)}")
rows.keep_earlier(options.reuse)
for name in options.names or EXPERIMENTS:
    for table in import_module(f"benchmarks.reproduce.{name}").run():
        print(f"\n{table.name}\n{table.markdown()}", flush=True)
        table.write_into(ROOT / "docs/reproduction.md")
