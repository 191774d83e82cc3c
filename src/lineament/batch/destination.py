"""Where a batch's results go: a table, or a label file that is made from one when every image is done."""

import os
from collections.abc import Sequence
from pathlib import Path

from lineament.core.errors import require
from lineament.core.files import PathLike, check_output
from lineament.model.model import Model
from lineament.results import FORMATS, Columns, encoding_for
from lineament.results.json import JsonLines
from lineament.results.records import Encoding
lazy from lineament.results.labels import Specimens, label_format, write_labels

FIELDS = {"source": str, "status": str, "error": str, "width": int, "height": int, "settings": str}


class Labels(JsonLines):
    def __init__(self, model: Model, columns: Columns, path: Path, to: str | None, overwrite: bool) -> None:
        super().__init__(FIELDS, columns)
        self._model, self._overwrite, self.format = model, overwrite, label_format(path, to, overwrite)
        self.specimens = Specimens()
        self.notes: list[str] = []  # a sentence for each thing that the format cannot hold

    def check(self, path: Path, overwrite: bool, resume: bool, inputs: Sequence[PathLike]) -> None:
        check_output(self.stream_path(path), overwrite=overwrite or resume, inputs=inputs)
        if path.is_file():
            check_output(path, overwrite=overwrite, inputs=inputs)

    @staticmethod
    def stream_path(path: Path) -> Path:
        return Path(f"{os.path.abspath(path)}.rows")  # noqa: PTH100 (links are not followed)

    def finish(self, path: Path, complete: bool) -> None:
        if complete:
            self.notes = write_labels(
                self.stream_path(path), self._model, path, self.format, self._overwrite, self.specimens
            )
            self.stream_path(path).unlink()


def choose_encoding(
    model: Model, columns: Columns, out: PathLike | None, format: str | None, to: str | None, overwrite: bool
) -> Encoding:
    require(not (format and to), "--format writes a table of results and --to a label file. Give one.")
    require(
        out is not None or not to,
        "--to needs a file or folder. Name it with --out, or print a table with --format.",
    )
    if out is not None and (to or not (format or Path(out).suffix[1:].lower() in FORMATS)):
        return Labels(model, columns, Path(out), to, overwrite)
    return encoding_for(out, format)(FIELDS, columns)
