"""Tracking a whole video into a table and a drawn copy, with progress on standard error."""

import sys
from contextlib import ExitStack
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from lineament.results import open_table
from lineament.tracking.tracker import Tracker
from lineament.video.reading import Video
from lineament.video.writing import write_video

FIELDS = {"frame": int, "time": float, "status": str}


def track_into(
    video: Video,
    tracker: Tracker,
    out: Path | None,
    format: str | None,
    drawn: Path | None,
    *,
    overwrite: bool,
) -> None:
    """Whatever stops the run, both files are left valid, with the frames so far."""
    console = Console(stderr=True)
    # A bar would tear the rows that go to the same terminal.
    hidden = not console.is_terminal or (out is None and sys.stdout.isatty())
    frames = with_faces = tracks = 0
    with ExitStack() as stack:
        film = (
            stack.enter_context(write_video(drawn, video, quick=True, overwrite=overwrite)) if drawn else None
        )
        table = stack.enter_context(
            open_table(out, tracker.model.layout, FIELDS, format=format, tracked=True, overwrite=overwrite)
        )
        bar = stack.enter_context(
            Progress(console=console, transient=True, redirect_stdout=False, disable=hidden)
        )
        task = bar.add_task("Tracking", total=video.duration)
        for image, time in video:
            faces = tracker.update(image, time)
            table.write((frames, time, "ok" if faces else "no_face"), faces)
            if film:
                film.write(image, time, faces)
            frames, with_faces = frames + 1, with_faces + bool(faces)
            tracks = max([tracks, *(face.track_id or 0 for face in faces)])
            bar.update(task, completed=time)
    print(f"Frames: {frames}. With a face: {with_faces}. Tracks: {tracks}.", file=sys.stderr)
