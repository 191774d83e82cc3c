"""lineament detect"""

from pathlib import Path
from typing import Annotated

import typer

from lineament.cli.stopping import conclude, interruptible
from lineament.core.bundled import DEFAULT_MODEL, MODEL_HELP
from lineament.core.errors import require
lazy from lineament.batch import detect_to_file


def detect(
    inputs: Annotated[
        list[str], typer.Argument(help="Images, folders, or quoted patterns such as '**/*.jpg'.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            help="A table of results (.json, .jsonl, .csv, .parquet) or a label file (.tps, .xml, .yaml). "
            "Default: JSON on standard output."
        ),
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="The table's format where no suffix tells it: json, jsonl or csv.")
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT", help="Write --out as labels: pts, dlib, coco, csv, tps, yolo or deeplabcut."
        ),
    ] = None,
    scale: Annotated[
        float | None,
        typer.Option(help="A pixel's length. Tables also give points in its unit; TPS gets SCALE=."),
    ] = None,
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = DEFAULT_MODEL,
    min_size: Annotated[
        float | None,
        typer.Option(help="The smallest face in pixels. Default: 32, or 1/100 of the longer side if more."),
    ] = None,
    max_faces: Annotated[
        int | None, typer.Option(help="Keep only this many of each image, the best.")
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(help="Leave out faces whose score is below this, from 0 to 1.")
    ] = None,
    all_rotations: Annotated[
        bool, typer.Option("--all-rotations", help="Also find faces on their side or upside down. Slower.")
    ] = False,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each image with its points.")
    ] = None,
    crops: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each face's aligned crop.")] = None,
    crop_style: Annotated[
        str | None, typer.Option(help="plain (the default), arcface, dlib or ffhq.")
    ] = None,
    crop_size: Annotated[int | None, typer.Option(help="A crop's side in pixels.")] = None,
    crop_padding: Annotated[float | None, typer.Option(help="A crop's margin, such as 0.25.")] = None,
    obj: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each face's surface as an OBJ file; needs mesh.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Skip the images that --out has rows for.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier results and pictures.")
    ] = False,
    processes: Annotated[
        int | None,
        typer.Option(help="Worker processes, or 0 for threads. Default: by the cores and the batch's size."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
) -> None:
    """Find faces and their landmarks in images. The exit status is 1 if any image failed."""
    styled = (crop_style, crop_size, crop_padding) != (None, None, None)
    require(crops or not styled, "The options for crops need a folder to write to. Add --crops DIR.")

    with interruptible(out):
        summary = detect_to_file(
            inputs,
            out,
            model,
            format=format,
            to=to,
            scale=scale,
            draw=draw,
            crops=crops,
            crop_style=crop_style or "plain",
            crop_size=crop_size,
            crop_padding=crop_padding,
            obj=obj,
            resume=resume,
            overwrite=overwrite,
            min_size=min_size,
            max_faces=max_faces,
            min_score=min_score,
            all_rotations=all_rotations,
            processes=processes,
            scheduler=scheduler,
            progress=True,
        )
    conclude(f"{summary}.", summary.error, out, draw, crops, obj)
