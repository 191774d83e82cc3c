"""Reading and writing data sets in any format."""

import re
from pathlib import Path

from lineament.basics.errors import LineamentError
from lineament.basics.files import PathLike
from lineament.datasets.dataset import Dataset
from lineament.datasets.draft import Draft
from lineament.datasets.formats import FORMATS
from lineament.datasets.image_files import files_in
from lineament.datasets.syntax.text import read_text


def read_dataset(path: PathLike, *, skip_absent: bool = False) -> Dataset:
    """The annotations in a file or folder, whose format is recognised."""
    for format in FORMATS.values():
        for file in files_in(Path(path), format.suffixes):
            if file.suffix.lower() in format.suffixes and re.search(format.mark, read_text(file)):
                draft = Draft(Path(path) if format.file_per_image else file)
                format.read(draft.source, draft)
                return draft.finish(skip_absent)
    raise LineamentError(f"{path} holds no labels in a known format.")
