"""lineament track"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from lineament.core.errors import require


def track(
    video: Annotated[str, typer.Argument(help="A video file, or a camera's number: 0 is the first.")],
    model: Annotated[str, typer.Option(help="accurate, fast, or a model file.")] = "accurate",
    out: Annotated[
        Path | None, typer.Option(help="A .json, .jsonl, .csv or .parquet file. Default: standard output.")
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="json, jsonl, csv or parquet. Default: by the suffix, or json.")
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(help="Write an .mp4, .mov or .mkv video with the faces drawn.")
    ] = None,
    min_size: Annotated[float | None, typer.Option(help="The smallest face to look for, in pixels.")] = None,
    max_faces: Annotated[int | None, typer.Option(help="The most faces to follow at once.")] = None,
    min_score: Annotated[float, typer.Option(help="The score at which a track begins and ends.")] = 0.3,
    smooth: Annotated[bool, typer.Option(help="Steady the points that are not moving.")] = True,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing output files.")] = False,
) -> None:
    """Follow the faces in a video or a camera, with a row for every frame. Ctrl-C keeps the rows so far."""
    from lineament.results import check_table
    from lineament.tracking.files import track_into
    from lineament.tracking.tracker import Tracker
    from lineament.video.reading import read_video
    from lineament.video.writing import check_video

    for target in filter(Path.exists, filter(None, (out, draw))):
        clash = any(source.exists() and target.samefile(source) for source in (Path(video), Path(model)))
        require(not clash, f"Cannot write {target}: it is an input. Name another file.")
    check_table(out, format, overwrite=overwrite)
    if draw:
        require(
            not out or out.resolve() != draw.resolve(), f"--out and --draw are both {out}. Name two files."
        )
        check_video(draw, overwrite=overwrite)
    tracker = Tracker(model, min_size=min_size, max_faces=max_faces, min_score=min_score, smooth=smooth)
    camera = video.isdecimal() and not Path(video).is_file()
    # A camera has no end but Ctrl-C, so there it is no failure.
    with read_video(int(video) if camera else video) as frames, suppress(*[KeyboardInterrupt] * camera):
        track_into(frames, tracker, out, format, draw, overwrite=overwrite)
