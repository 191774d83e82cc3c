"""lineament convert"""

import os
from pathlib import Path
from typing import Annotated

import typer

lazy from lineament.datasets.io import WRITABLE_FORMATS, check_target, read_dataset, write_dataset
lazy from lineament.datasets.output import few


def convert(
    data: Annotated[
        list[Path], typer.Argument(help="Label files or folders. Later ones correct earlier ones.")
    ],
    out: Annotated[Path, typer.Argument(help="The file to write; a folder for pts, yolo and deeplabcut.")],
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT", help="pts, dlib, coco, csv, tps, yolo or deeplabcut. Default: by OUT's suffix."
        ),
    ] = None,
    skip_absent: Annotated[
        bool, typer.Option("--skip-absent", help="Leave out entries whose image is absent.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace OUT if it is an existing file.")
    ] = False,
) -> None:
    """Convert annotations to another format, and say what that format cannot hold."""
    format = check_target(out, to, overwrite=overwrite)
    dataset = read_dataset(data, skip_absent=skip_absent)
    for note in (*dataset.notes, *write_dataset(dataset, out, format, overwrite=overwrite)):
        typer.echo(note, err=True)
    if absent := [image for image in dataset.images() if not os.path.isfile(image)]:  # noqa: PTH113
        typer.echo(f"Kept the labels of images that are absent: {few(absent)}.", err=True)
    typer.echo(
        f"Wrote {len(dataset)} objects of {len(dataset.layout)} points to {out} ({WRITABLE_FORMATS[format]})."
    )
