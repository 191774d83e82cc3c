"""The journal of a training run: it shows progress, and keeps finished steps so that the run can resume."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from lineament.core.errors import LineamentError, require
from lineament.model.file import read_parts, write_parts

Report = Callable[[float], None]


class Journal:
    def __init__(self, visible: bool) -> None:
        self._console = Console(stderr=True, quiet=not visible, markup=False, highlight=False, soft_wrap=True)
        columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        self._bar = Progress(
            *columns,
            console=self._console,
            transient=True,
            speed_estimate_period=600,
            disable=not (visible and self._console.is_terminal),
        )
        self._task, self._spent = self._bar.add_task(""), 0.0
        self._file: Path | None = None
        self._done: dict[str, Any] = {}

    def say(self, message: str) -> None:
        self._console.print(message)

    @contextmanager
    def running(self, effort: float, file: Path | None, fingerprint: str) -> Iterator[None]:
        """Steps in `file` are reused if a run with the same data, recipe and seed left them."""
        self._file, self._done = file, {"fingerprint": fingerprint}
        if file:
            saved: dict[str, Any] = {}
            with suppress(LineamentError):
                saved = read_parts(file)
            ours = "fingerprint" in saved or not file.exists()
            require(
                ours, f"{file} exists and is not a checkpoint of training. Remove it, or name another file."
            )
            if saved.get("fingerprint") == fingerprint and len(saved) > 1:
                self._done = saved
                self.say(f"Resuming from {file}.")
            # Written at once, so that a folder that cannot take the model is found before the work.
            write_parts(file, self._done)
        self._bar.update(self._task, total=effort)
        with self._bar:
            yield

    def step(self, name: str, effort: float, work: Callable[[Report], Any]) -> Any:
        task = self._bar.tasks[0]
        if name in self._done:
            self._bar.update(self._task, total=(task.total or 0) - effort)
            return self._done[name]
        self._bar.update(self._task, description=name)
        if effort and not self._console.is_terminal:
            left = f", about {task.time_remaining:.0f} s left" if task.time_remaining else ""
            self.say(f"Training {name} ({task.percentage:.0f}% done{left})")
        self._done[name] = work(
            lambda part: self._bar.update(self._task, completed=self._spent + effort * min(part, 1))
        )
        self._spent += effort
        if self._file:
            write_parts(self._file, self._done)
        return self._done[name]
