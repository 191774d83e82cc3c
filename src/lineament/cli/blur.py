"""lineament blur"""

from pathlib import Path
from typing import Annotated

import typer

from lineament.cli.stopping import interruptible
lazy from lineament.blurring.files import blur_to_folder


def blur(
    inputs: Annotated[list[str], typer.Argument(help="Pictures, videos, folders or quoted patterns.")],
    out: Annotated[Path, typer.Option(help="The folder for the copies, which keep their names.")],
    model: Annotated[str | None, typer.Option(help="A bundled model's name, or a model file.")] = None,
    min_size: Annotated[float | None, typer.Option(help="The smallest face to look for, in pixels.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing output files.")] = False,
) -> None:
    """Copy pictures and videos with every face hidden. Look at the copies before you share them."""
    with interruptible(None):
        result = blur_to_folder(inputs, out, model, min_size=min_size, overwrite=overwrite, progress=True)
    typer.echo(f"{result}", err=True)
    if result.errors:
        raise typer.Exit(1)
