"""lineament demo"""

import io
from itertools import count
from pathlib import Path

import typer

lazy from lineament.core.extras import import_extra
lazy from lineament.core.files import replacing
lazy from lineament.model.loading import detect
lazy from lineament.shapes.drawing import draw


def demo() -> None:
    """Find the landmarks in a sample portrait, and write the picture with them to lineament-demo.jpg."""
    # A public-domain portrait of Grace Hopper, by the US Navy.
    portrait = Path(import_extra("matplotlib", "demo").get_data_path(), "sample_data", "grace_hopper.jpg")
    faces = detect(portrait)
    draw(portrait, faces).save(picture := io.BytesIO(), "JPEG", quality=92, subsampling=0)
    # The name may be taken by the same picture, from an earlier demo; any other file is left alone.
    names = (Path(f"lineament-demo{f'-{n}' * (n > 1)}.jpg").absolute() for n in count(1))
    path = next(p for p in names if not p.exists() or (p.is_file() and p.read_bytes() == picture.getvalue()))
    with replacing(path) as scratch:
        scratch.write_bytes(picture.getvalue())
    for face in faces:
        typer.echo(f"Found a face with {len(face.points)} points and a score of {face.score:.2f}.")
    typer.echo(f"Wrote {path}")
    typer.echo("Try your own: lineament detect photo.jpg --draw drawn")
