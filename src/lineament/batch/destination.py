"""Where a batch's results go, and the files beside them that let an interrupted run go on."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.files import PathLike, replacing
from lineament.core.parts import Part
from lineament.model.model import Model
from lineament.results import FORMATS, TableWriter, check_table, open_table

FIELDS = {"source": str, "status": str, "error": str}


@dataclass
class Destination:
    """A table of results, or a label file, which is made from such a table when every image is done."""

    out: Path | None  # None for standard output
    format: str | None  # of the table
    labels: str | None  # the format of the label file, if `out` is one
    overwrite: bool
    resume: bool
    _started: bool = False

    @classmethod
    def checked(
        cls, out: PathLike | None, format: str | None, to: str | None, overwrite: bool, resume: bool
    ) -> "Destination":
        require(
            not (overwrite and resume), "--resume keeps earlier results and --overwrite drops them. Give one."
        )
        require(not (format and to), "--format writes a table of results and --to a label file. Give one.")
        require(
            format is None or format in FORMATS, f"--format is one of {', '.join(FORMATS)}, not {format!r}."
        )
        if out is None:
            require(not resume, "--resume needs the file to continue. Name it with --out.")
            require(
                not to, "--to needs a file or folder. Name it with --out, or print a table with --format."
            )
            check_table(None, format)
            return cls(None, format, None, overwrite, resume)
        path = Path(out)
        if to or not (format or path.suffix[1:].lower() in FORMATS):
            from lineament.results.labels import label_format

            self = cls(path, "jsonl", label_format(path, to, overwrite), overwrite, resume)
        else:
            self = cls(path, format, None, overwrite, resume)
        require(
            overwrite or resume or not self.is_unfinished,
            f"{out} is unfinished. Continue it with --resume, or start again with --overwrite.",
        )
        check_table(self.table, self.format, overwrite=overwrite, resume=resume)
        return self

    def _beside(self, suffix: str) -> Path:
        return Path(f"{os.path.abspath(self.out or '')}.{suffix}")  # noqa: PTH100 (links are not followed)

    @property
    def table(self) -> Path | None:
        return self._beside("rows") if self.labels else self.out

    @property
    def files(self) -> list[Path]:
        """Everything that may be written."""
        return [self.out, self._beside("rows"), self._beside("unfinished")] if self.out else []

    @property
    def is_unfinished(self) -> bool:
        if not self.out:
            return False
        table, rows, note = map(os.path.isfile, (self.table or "", *self.files[1:]))
        return note and (table or rows)

    def check_settings(self, settings: dict[str, Any]) -> None:
        """Rows that were made in two ways must not end up in one file."""
        if self.resume and self.is_unfinished:
            try:
                before = json.loads((note := self._beside("unfinished")).read_bytes())
                changed = [
                    f"{name} = {before[name]!r}" for name in settings if before[name] != settings[name]
                ]
            except (OSError, ValueError, LookupError, TypeError) as error:
                raise LineamentError(f"Cannot read {note}. Start again with --overwrite.") from error
            require(
                not changed,
                f"Cannot resume {self.out}: it was started with {', '.join(changed)}. "
                "Repeat the first command with --resume, or start again with --overwrite.",
            )

    @contextmanager
    def open(self, model: Model) -> Iterator[TableWriter]:
        flags: dict[str, Any] = {"format": self.format, "overwrite": self.overwrite, "resume": self.resume}
        try:
            with open_table(self.table, model.layout, FIELDS, **flags) as table:
                yield table
        except LineamentError as error:
            if self._started and self.is_unfinished:
                raise LineamentError(
                    f"{error} The results so far are kept; continue with --resume."
                ) from error
            raise

    def start(self, settings: dict[str, Any]) -> None:
        if self.out:
            with replacing(self._beside("unfinished")) as scratch:
                scratch.write_text(json.dumps(settings, default=float))
            self._started = True

    def finish(self, model: Model) -> list[str]:
        """Returns a sentence for each thing that the format cannot hold."""
        notes = []
        if self.out and self.labels:
            from lineament.results.labels import write_labels

            notes = write_labels(self._beside("rows"), model, self.out, self.labels, self.overwrite)
            self._beside("rows").unlink()
        if self.out:
            self._beside("unfinished").unlink(missing_ok=True)
        return notes


def checksum(value: Any, running: int = 0) -> int:
    """Of the numbers in a model, wherever it was loaded from."""
    if isinstance(value, Part):
        value = tuple(getattr(value, part.name) for part in fields(value))
    if isinstance(value, tuple):
        for item in value:
            running = checksum(item, running)
    elif isinstance(value, np.ndarray | int | float):
        running = crc32(np.asarray(value).tobytes(), running)
    return running
