"""The journal of a training run: it shows progress, and keeps finished steps so that the run can resume."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from lineament.core.errors import LineamentError, require
from lineament.core.files import locking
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
        self._file, self._done, self._suffix = file, {"fingerprint": fingerprint}, ""
        with ExitStack() as stack:
            if file:
                stack.enter_context(locking(file))
                self._read(file, fingerprint)
            self._progress = stack.enter_context(Progress(self._visible, effort, label="Training", unit=None))
            yield

    def _read(self, file: Path, fingerprint: str) -> None:
        saved: dict[str, Any] = {}
        with suppress(LineamentError):
            saved = read_parts(file)
        ours = "fingerprint" in saved or not file.exists()
        require(ours, f"{file} exists and is not a checkpoint of training. Remove it, or name another file.")
        if saved.get("fingerprint") == fingerprint:
            self._done = saved
            self.say(f"Resuming from {file}.")
        elif saved:
            self.say(f"{file} is of other data, recipe or seed. Starting again; the first step replaces it.")

    def depend_on(self, settings: object) -> None:
        """The steps that follow are reused only if these are the same too."""
        self._suffix = f" {hashlib.sha256(ascii(settings).encode()).hexdigest()[:16]}"

    def step(self, name: str, effort: float, work: Callable[[Report], Any]) -> Any:
        progress, start, key = self._progress, self._progress.done, name + self._suffix
        if key in self._done:
            progress.total = (progress.total or 0) - effort
            return self._done[key]
        if effort:
            progress.begin(f"Training {name}")
        self._done[key] = work(lambda part: progress.advance(start + effort * min(part, 1) - progress.done))
        progress.done = start + effort
        if self._file:
            write_parts(self._file, self._done)
        return self._done[key]
