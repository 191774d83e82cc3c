"""The `lineament` command: the table of commands, and errors as one line."""

import gc
import os
import sys
import warnings
from contextlib import suppress
from typing import Annotated
lazy from importlib.metadata import version

import typer

from lineament.cli.blur import blur
from lineament.cli.convert import convert
from lineament.cli.demo import demo
from lineament.cli.detect import detect
from lineament.cli.evaluate import evaluate
from lineament.cli.info import info
from lineament.cli.suggest import suggest
from lineament.cli.track import track
from lineament.cli.train import train
from lineament.cli.warm import warm
from lineament.core.errors import explained

app = typer.Typer(
    help="Faces and their landmarks on a CPU, and training on your own points.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, detect, track, blur, train, suggest, evaluate, convert, info, warm):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"lineament {version('lineament')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Commands spread their work over the cores themselves, and starting BLAS's threads only costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Loading Numba makes many objects and no garbage; searching them is a quarter of a short run.
    gc.set_threshold(200_000)
    # Pillow remarks on odd metadata, and on a size that is about to be refused.
    warnings.filterwarnings("ignore", module="PIL")
    try:
        app()
    except Exception as error:
        if not (line := explained(error)):
            raise
        with suppress(OSError):
            print(f"Error: {line}", file=sys.stderr)
        if isinstance(error, OSError):
            sys.stdout = None  # or Python would try again to write what it holds, and complain
        sys.exit(1)
    finally:
        gc.freeze()
