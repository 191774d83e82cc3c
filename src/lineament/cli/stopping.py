"""What a command that can be resumed says when it is stopped."""

from collections.abc import Iterator
from contextlib import contextmanager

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
