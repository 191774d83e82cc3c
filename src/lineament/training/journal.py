"""The journal of a training run: it shows progress, and keeps finished steps so that the run can resume."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lineament.core.errors import LineamentError, require
from lineament.core.progress import Progress
from lineament.model.file import read_parts, write_parts

Report = Callable[[float], None]


class Journal:
    def __init__(self, visible: bool) -> None:
        self._visible, self._progress = visible, Progress(visible, bar=False)
        self._file: Path | None = None
        self._done: dict[str, Any] = {}

    def say(self, message: str) -> None:
        self._progress.say(message)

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
        with Progress(self._visible, effort, label="Training", unit=None) as self._progress:
            yield

    def step(self, name: str, effort: float, work: Callable[[Report], Any]) -> Any:
        progress, start = self._progress, self._progress.done
        if name in self._done:
            progress.total = (progress.total or 0) - effort
            return self._done[name]
        if effort:
            progress.begin(f"Training {name}")
        self._done[name] = work(lambda part: progress.advance(start + effort * min(part, 1) - progress.done))
        progress.done = start + effort
        if self._file:
            write_parts(self._file, self._done)
        return self._done[name]
