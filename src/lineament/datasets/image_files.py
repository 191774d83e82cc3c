"""From the names in a label file to the image files that they mean."""

import os
import posixpath
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from lineament.core.errors import LineamentError, require
from lineament.core.images import IMAGE_SUFFIXES, image_size
from lineament.datasets.dataset import Dataset, Size


def files_in(source: Path, suffixes: Collection[str], most: int | None = None) -> list[Path]:
    """The folder's visible files with one of these suffixes, in order; or `source`, if that is a file."""
    if not source.is_dir():
        return [source]
    names = sorted(name for name in _listing(source) if not name.startswith("."))
    chosen = (name for name in names if name[name.rfind(".") :].lower() in suffixes)
    return [source / name for name in islice(chosen, most)]


def _listing(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (a Path for each name takes several times as long)
    except (OSError, ValueError):
        return []


def folded(name: str) -> str:
    """The same for names that Windows or macOS take for one file."""
    return unicodedata.normalize("NFC", name).casefold()


def find_images(names: Collection[str], folders: Sequence[Path]) -> dict[str, Path]:
    """The file for each name. An absent one keeps its written place."""
    found, home = existing_images(names, folders), folders[0].resolve()
    return {name: found.get(name) or Path(os.path.normpath(home / _plain(name))) for name in names}


def _plain(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def existing_images(names: Collection[str], folders: Sequence[Path]) -> dict[str, Path]:
    """The file for each name that has one, from the first folder that has it.

    Letter case and the suffix may differ or be left out. So may the folders, which are often those of
    another computer, unless they are all that tells two names apart.
    """
    roots = [folder.resolve() for folder in folders]

    @cache
    def index(folder: Path) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for file in sorted(_listing(folder)):
            stem, suffix = posixpath.splitext(folded(file))
            for key in (stem + suffix, stem) if suffix in IMAGE_SUFFIXES else (stem + suffix,) * bool(suffix):
                files.setdefault(key, []).append(file)
        return files

    @cache
    def places(written: str) -> list[Path]:
        return [Path(os.path.normpath(root / written)) for root in roots]

    def look_up(written: str, file: str) -> Path | None:
        key = folded(file)
        for folder in places(written):
            if matches := index(folder).get(key):
                matches = [m for m in matches if file in (m, posixpath.splitext(m)[0])] or matches
                if len(matches) > 1 and file not in matches:
                    choices = " or ".join(matches)
                    raise LineamentError(f"{folder}: {file!r} could mean {choices}. Move one away.")
                return folder / (file if file in matches else matches[0])
        return None

    plain = {name: posixpath.split(_plain(name)) for name in names}
    uses = Counter(folded(file) for _, file in set(plain.values()))
    found = {
        name: look_up(folder, file) or (look_up("", file) if folder and uses[folded(file)] == 1 else None)
        for name, (folder, file) in plain.items()
    }
    return {name: image for name, image in found.items() if image}


def origins(data: Dataset) -> dict[Path, str]:
    """Where each image is first named."""
    first = {a.image: a.origin for a in reversed((*data.annotations, *data.ignored))}
    return {image: first.get(image) or data.source or "The data set" for image in data.images()}


def without_absent(data: Dataset, *, skip: bool, reason: str = "") -> Dataset:
    """The data whose images exist. The rest is an error, unless the user asked to `skip` it."""
    named = origins(data)
    absent = [image for image in named if not os.path.isfile(image)]  # noqa: PTH113 (never raises)
    if not absent:
        return data
    others = f", like {len(absent) - 1} more" if len(absent) > 1 else ""
    problem = f"{named[absent[0]]}: the image {str(absent[0])!r:.300} is absent{others}"
    require(
        skip, f"{problem}{reason}. Put it there, or skip such entries with --skip-absent (skip_absent=True)."
    )
    require(len(absent) < len(named), f"{problem}, so nothing is left. Put the images there.")
    return replace(data.within(named.keys() - absent), notes=(*data.notes, f"{problem}; skipped."))


def measure(image: Path, origin: str) -> Size:
    """The size in the image's header. A failure says which entry names the image."""
    try:
        return image_size(image)
    except LineamentError as error:
        raise LineamentError(f"{origin}: {error}") from error
