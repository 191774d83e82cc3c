"""lineament suggest"""

from pathlib import Path
from typing import Annotated

import typer

from lineament.core.bundled import DEFAULT_MODEL, MODEL_HELP
lazy from lineament.labelling.suggestions import suggest as choose
lazy from lineament.model.loading import load


def suggest(
    inputs: Annotated[list[str], typer.Argument(help="Pictures, videos, folders, or quoted patterns.")],
    out: Annotated[Path, typer.Option(help="A new label file. Video frames go into a folder beside it.")],
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = DEFAULT_MODEL,
    count: Annotated[int, typer.Option(help="How many pictures to choose.")] = 20,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT", help="pts, dlib, coco, csv, tps, yolo or deeplabcut. Default: by OUT's suffix."
        ),
    ] = None,
    labelled: Annotated[
        list[Path] | None,
        typer.Option(help="Labels that you have, whose pictures to avoid. May be repeated."),
    ] = None,
) -> None:
    """Choose the most doubtful and varied pictures or frames, and write their points for correction."""
    pictures = choose(inputs, out, load(model), count, to, labelled or [])
    typer.echo(f"Wrote {out}, for {len(pictures)} pictures. Correct it, then add it to `lineament train`.")
