"""lineament train"""

from pathlib import Path
from typing import Annotated

import typer

lazy from lineament.core.files import claiming, spare_inputs
lazy from lineament.datasets.io import input_files, read_dataset
lazy from lineament.training.train import train as train_model


def train(
    data: Annotated[
        list[Path], typer.Argument(help="Label files or folders. Later ones correct earlier ones.")
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    recipe: Annotated[
        str | None, typer.Option(help="accurate (the default), fast, mesh, esr, cfc, or a TOML file.")
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="A model to go on from, by name or file.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    rotation: Annotated[
        str | None, typer.Option(help="any, if objects lie at any angle, or upright. Default: by the labels.")
    ] = None,
    skip_absent: Annotated[bool, typer.Option(help="Leave out entries whose image is absent.")] = False,
    overwrite: Annotated[
        bool, typer.Option(help="Replace an existing file, once training has succeeded.")
    ] = False,
) -> None:
    """Train a model on your own points. After an interruption, the same command resumes."""
    checkpoint = Path(f"{out}.checkpoint")
    with claiming(out, overwrite=overwrite, inputs=[*data, *filter(None, [recipe])]):
        labelled = read_dataset(data, skip_absent=skip_absent)
        spare_inputs([out], input_files(labelled))
        train_model(labelled, recipe, seed, start=start, rotation=rotation, checkpoint=checkpoint).save(out)
        checkpoint.unlink(missing_ok=True)
    typer.echo(f"Wrote {out}")
