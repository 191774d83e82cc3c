"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from contextlib import ExitStack
from datetime import timedelta
from typing import Any

_LOG_SECONDS = 10


class Progress(ExitStack):
    def __init__(self, visible: bool, total: int | None = None, done: int = 0, *, bar: bool = True) -> None:
        super().__init__()
        self._visible, self._total, self._before, self._done = visible, total, done, done
        self._started = self._logged = time.monotonic()
        self._bar: Any = None
        if visible and bar and total != 1 and sys.stderr.isatty():
            from rich import console, progress  # which a single photograph need not wait for

            columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
            terminal = console.Console(stderr=True)
            self._bar = self.enter_context(
                progress.Progress("Images", *columns, console=terminal, transient=True, redirect_stdout=False)
            )
            self._task = self._bar.add_task("", total=total, completed=done)

    def say(self, message: str) -> None:
        if self._visible:
            # A file's name could hold a line break, or codes that a terminal obeys.
            print("".join(c if c.isprintable() else repr(c)[1:-1] for c in message), file=sys.stderr)

    def advance(self) -> None:
        self._done += 1
        if self._bar:
            self._bar.advance(self._task)
        elif (now := time.monotonic()) >= self._logged + _LOG_SECONDS:
            self._logged, rate = now, (self._done - self._before) / (now - self._started)
            left = self._total and timedelta(seconds=round((self._total - self._done) / rate))
            of = f" of {self._total:,} images, {left} left" if self._total else " images"
            self.say(f"{self._done:,}{of} ({rate:.1f} a second)")
