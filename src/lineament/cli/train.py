"""lineament train"""

from pathlib import Path
from typing import Annotated

import typer


def train(
    data: Annotated[Path, typer.Argument(help="An annotation file, or a folder of images and labels.")],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    recipe: Annotated[str, typer.Option(help="accurate, fast, esr, cfc, or a TOML file.")] = "accurate",
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    skip_absent: Annotated[bool, typer.Option(help="Leave out entries whose image is absent.")] = False,
    overwrite: Annotated[
        bool, typer.Option(help="Replace an existing file, once training has succeeded.")
    ] = False,
) -> None:
    """Train a model on your own points. After an interruption, the same command resumes."""
    from lineament.core.errors import require
    from lineament.datasets.io import is_input, read_dataset
    from lineament.training.train import train as train_model

    require(not out.is_dir(), f"{out} is a folder. Name the model file, such as {out / 'model.safetensors'}.")
    require(overwrite or not out.exists(), f"{out} exists. Choose another name, or add --overwrite.")
    labelled = read_dataset(data, skip_absent=skip_absent)
    require(not is_input(out, labelled), f"{out} is part of the training data. Choose another name.")
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    train_model(labelled, recipe, seed, checkpoint=checkpoint).save(out)
    checkpoint.unlink()
    typer.echo(f"Wrote {out}")
