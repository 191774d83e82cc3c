"""From the names in a label file to the image files that they mean."""

import os
import posixpath
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lineament.core.decoding import opened
from lineament.core.errors import LineamentError, require
from lineament.core.images import IMAGE_SUFFIXES
from lineament.datasets.dataset import Dataset, Size


class Header(NamedTuple):
    size: Size  # when upright
    orientation: int = 1  # EXIF's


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
    except OSError, ValueError:
        return []


def folded(name: str) -> str:
    """The same for names that Windows or macOS take for one file."""
    return unicodedata.normalize("NFC", name).casefold()


def usual_folders(home: Path) -> list[Path]:
    """Where the names in a label file of this folder may start."""
    return [home, home / "images", home / ".." / "images"]


def find_images(names: Collection[str], folders: Sequence[Path]) -> dict[str, Path]:
    """The file for each name. An absent one keeps its written place."""
    found, home = existing_images(names, folders), folders[0].resolve()
    return {name: found.get(name) or Path(os.path.normpath(home / _plain(name))) for name in names}


def _plain(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def existing_images(names: Collection[str], folders: Sequence[Path]) -> dict[str, Path]:
    """The file for each name that has one, from the first folder that has it.

    Letter case and the suffix may differ or be left out. So may the outer folders, which are often those of
    another computer, unless they are here too or are all that tells two names apart.
    """
    roots = [folder.resolve() for folder in folders]
    listing = cache(lambda folder: sorted(_listing(folder)))
    spelling = cache(lambda folder: {folded(name): name for name in listing(folder)})

    @cache
    def index(folder: Path) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for file in listing(folder):
            stem, suffix = posixpath.splitext(folded(file))
            for key in (stem + suffix, stem) if suffix in IMAGE_SUFFIXES else (stem + suffix,) * bool(suffix):
                files.setdefault(key, []).append(file)
        return files

    @cache
    def places(written: str) -> list[Path]:
        """The folders that exist under this path."""
        outer, last = posixpath.split(written)
        if not last:
            return [Path(written)] if written else roots
        found = []
        for folder in places(outer):
            for name in (last, spelling(folder).get(folded(last), last)):
                if os.path.isdir(place := os.path.normpath(os.path.join(folder, name))):  # noqa: PTH112, PTH118
                    found.append(Path(place))
                    break
        return found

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

    def longest_end(written: str) -> str:
        """As much of the path's end as exists here. The root and the level above always do."""
        parts = written.split("/")
        ends = ("/".join(parts[i:]) for i in range(len(parts) * (parts[-1] not in ("", ".."))))
        return next(filter(places, ends), "")

    plain = {
        name: posixpath.split(_plain(name)) for name in names if name.count("/") + name.count("\\") < 100
    }
    ends = {folder: longest_end(folder) for folder, _ in plain.values()}
    # If day1 is here, then day2 was not flattened into the folder above: it is absent.
    here = {posixpath.dirname(folder) for folder, end in ends.items() if end}
    ends = {
        folder: end or (folder if posixpath.dirname(folder) in here else "") for folder, end in ends.items()
    }
    uses = Counter((ends[folder], folded(file)) for folder, file in set(plain.values()))
    found = {
        name: look_up(folder, file) or (uses[ends[folder], folded(file)] == 1 and look_up(ends[folder], file))
        for name, (folder, file) in plain.items()
    }
    return {name: image for name, image in found.items() if image}


def origins(data: Dataset) -> dict[Path, str]:
    """Where each image is first named."""
    first = {a.image: a.origin for a in reversed((*data.annotations, *data.ignored))}
    return {image: first.get(image) or data.source or "The data set" for image in data.images()}


def absent_images(named: Mapping[Path, str], *, skip: bool, reason: str = "") -> tuple[set[Path], list[str]]:
    """The images that do not exist, and a note. They are an error, unless the user asked to `skip`."""
    absent = [image for image in named if not os.path.isfile(image)]  # noqa: PTH113 (never raises)
    if not absent:
        return set(), []
    others = f", like {len(absent) - 1} more" if len(absent) > 1 else ""
    problem = f"{named[absent[0]]}: the image {str(absent[0])!r:.300} is absent{others}"
    require(
        skip, f"{problem}{reason}. Put it there, or skip such entries with --skip-absent (skip_absent=True)."
    )
    require(len(absent) < len(named), f"{problem}, so nothing is left. Put the images there.")
    return set(absent), [f"{problem}; skipped."]


def without_absent(data: Dataset, *, skip: bool) -> Dataset:
    absent, notes = absent_images(named := origins(data), skip=skip)
    return replace(data.within(named.keys() - absent), notes=(*data.notes, *notes)) if absent else data


def read_header(image: Path, origin: str) -> Header:
    """A failure says which entry names the image."""
    try:
        with opened(image) as picture:
            return Header(picture.size(turn := picture.orientation()), turn)
    except LineamentError as error:
        raise LineamentError(f"{origin}: {error}") from error
