"""lineament track"""

from pathlib import Path
from typing import Annotated

import typer

from lineament.cli.stopping import conclude, interruptible
from lineament.core.bundled import DEFAULT_MODEL, MODEL_HELP
lazy from lineament.tracking.files import track_to_file


def track(
    videos: Annotated[
        list[str], typer.Argument(help="Videos, folders or quoted patterns; or a camera's number, from 0.")
    ],
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = DEFAULT_MODEL,
    out: Annotated[
        Path | None,
        typer.Option(
            help="A row for each face in each frame: .json, .jsonl, .csv or .parquet. "
            "Default: standard output, if nothing else is written."
        ),
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="json, jsonl, csv or parquet. Default: by the suffix, or json.")
    ] = None,
    points: Annotated[str, typer.Option(help="all, or none to leave the points out of the rows.")] = "all",
    scale: Annotated[
        float | None, typer.Option(help="A pixel's length. The rows also give the points in its unit.")
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(help="A table with a row for each track: time seen, blinks and more.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="An HTML page with a picture and time plots for each track.")
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(help="Write the video with the faces drawn; a folder for several videos.")
    ] = None,
    min_size: Annotated[float | None, typer.Option(help="The smallest face to look for, in pixels.")] = None,
    max_faces: Annotated[int | None, typer.Option(help="The most faces to follow at once.")] = None,
    objects: Annotated[
        int | None, typer.Option(help="How many objects the video shows. No more ids are given.")
    ] = None,
    min_score: Annotated[float | None, typer.Option(help="Leave out fits that score less.")] = None,
    all_rotations: Annotated[
        bool, typer.Option("--all-rotations", help="Also find faces on their side or upside down.")
    ] = False,
    smooth: Annotated[bool, typer.Option(help="Steady the points that are not moving.")] = True,
    resume: Annotated[bool, typer.Option("--resume", help="Add only what the output files lack.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing output files.")] = False,
    processes: Annotated[
        int | None, typer.Option(help="Videos that are tracked at once. Default: one for each core.")
    ] = None,
) -> None:
    """Follow the faces in videos or a camera. Ctrl-C keeps the rows so far."""
    camera = len(videos) == 1 and videos[0].isdecimal() and not Path(videos[0]).exists()
    with interruptible(out or summary or report):
        totals = track_to_file(
            int(videos[0]) if camera else videos,
            out,
            model,
            format=format,
            points=points,
            scale=scale,
            summary=summary,
            report=report,
            draw=draw,
            resume=resume,
            overwrite=overwrite,
            processes=processes,
            progress=True,
            min_size=min_size,
            max_faces=max_faces,
            objects=objects,
            min_score=min_score,
            all_rotations=all_rotations,
            smooth=smooth,
        )
    conclude(str(totals), totals.failed, out, summary, report, draw)
