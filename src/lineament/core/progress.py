"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from datetime import timedelta
from typing import Any

lazy from rich import console, progress

_LOG_SECONDS = 10


class Progress(ExitStack):
    """Counts things of the `unit`; without one, it shows a percentage. Use it in a `with` block."""

    def __init__(
        self,
        visible: bool,
        total: float | None = None,
        done: float = 0,
        *,
        label: str = "Detecting",
        unit: str | None = "images",
        bar: bool = True,
    ) -> None:
        super().__init__()
        self.total, self.done, self._before = total, done, done
        self._visible, self._label, self._unit = visible, label, unit
        self._started = self._logged = time.monotonic()
        self._bar: Any = None
        if visible and bar and (total != 1 or not unit) and sys.stderr.isatty():
            self._bar = self.enter_context(
                progress.Progress(
                    progress.TextColumn("{task.description}", markup=False),
                    progress.BarColumn(),
                    progress.MofNCompleteColumn() if unit else progress.TaskProgressColumn(),
                    progress.TimeRemainingColumn(),
                    console=console.Console(stderr=True),
                    transient=True,
                    redirect_stdout=False,
                    speed_estimate_period=600,
                )
            )
            self._task = self._bar.add_task(label, total=total, completed=done)

    def say(self, message: str) -> None:
        if self._visible:
            with suppress(OSError):  # a log that is full or closed must not cost the work
                # A file's name could hold a line break, or codes that a terminal obeys.
                print("".join(c if c.isprintable() else repr(c)[1:-1] for c in message), file=sys.stderr)

    def begin(self, label: str) -> None:
        """Name the step that starts now."""
        self._label = label
        self._show(now=True)

    def advance(self, amount: float = 1) -> None:
        self.done += amount
        self._show(now=False)

    def over[Item](self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, each counted as it comes. The bar ends with them."""
        with self:
            for item in items:
                self.advance()
                yield item

    def _show(self, now: bool) -> None:
        if self._bar:
            self._bar.update(self._task, description=self._label, completed=self.done, total=self.total)
        elif now or time.monotonic() >= self._logged + _LOG_SECONDS:
            self._logged = time.monotonic()
            rate = (self.done - self._before) / max(self._logged - self._started, 1e-6)
            if self._unit:
                of = f" of {self.total:,.0f}" if self.total else ""
                state = f"{self.done:,.0f}{of} {self._unit}, {rate:.1f} a second"
            else:
                state = f"{self.done / (self.total or 1):.0%} done"
            if self.total and self.done - self._before >= self.total / 100:  # less says little of the rest
                state += f", about {timedelta(seconds=round(max(self.total - self.done, 0) / rate))} left"
            self.say(f"{self._label} ({state})")
