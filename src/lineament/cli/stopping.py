"""What a command that can be resumed says when it is stopped, and when it ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from lineament.core.files import stoppable


@contextmanager
def interruptible(resumable: object) -> Iterator[None]:
    with stoppable():
        try:
            yield
        except KeyboardInterrupt:
            typer.echo("Interrupted." + " Continue with --resume." * bool(resumable), err=True)
            raise typer.Exit(130) from None


def conclude(summary: str, failed: int, *outputs: Path | None) -> None:
    written = [str(path) for path in outputs if path and path.exists()]
    typer.echo(summary + f" Wrote {', '.join(written)}" * bool(written), err=True)
    if failed:
        raise typer.Exit(1)
