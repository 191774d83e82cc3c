"""From pictures, videos and folders to copies with every head hidden: what `lineament blur` does."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lineament.blurring.covers import cover
from lineament.blurring.heads import HeadFinder
from lineament.blurring.trails import heads_in_frames
from lineament.compute.threads import ordered_map
from lineament.core.decoding import opened
from lineament.core.errors import LineamentError, require
from lineament.core.files import (
    PathLike,
    check_output,
    claiming,
    locking_within,
    marking,
    replacing,
    spare_inputs,
)
from lineament.core.finding import Finder, root_of
from lineament.core.images import IMAGE_SUFFIXES
from lineament.core.progress import Progress
from lineament.model.model import Model
from lineament.tracking.files import VIDEO_SUFFIXES
from lineament.video.reading import Frame, Video, read_video
from lineament.video.writing import FORMATS, write_video

_OPTIONS: dict[str, dict[str, Any]] = {
    **{kind: {"quality": 92} for kind in ("JPEG", "WEBP", "AVIF", "HEIF")},
    "TIFF": {"compression": "tiff_adobe_deflate"},
    "GIF": {"disposal": 2},  # or an earlier frame would show through a transparent one
}


@dataclass
class Blurred:
    """What became of the inputs."""

    written: list[Path] = field(default_factory=list)
    without_faces: list[Path] = field(default_factory=list)  # among those: nothing was covered
    errors: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = f"Written: {len(self.written):,}. With nothing found to hide: {len(self.without_faces):,}."
        return counts + f" Failed: {len(self.errors):,}." * bool(self.errors)


def blur_to_folder(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    model: Model | PathLike | None = None,
    *,
    min_size: float | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Blurred:
    """Copy files, folders and patterns to `out`, with every head hidden. A bad file stops no other."""
    given = list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    valid = given and all(isinstance(path, str | os.PathLike) for path in given)
    require(valid, "Give the paths of pictures, videos or folders.")
    paths, folder = [os.fspath(path) for path in given], Path(out)
    require(folder.is_dir() or not os.path.lexists(out), f"{out} is a file. Name a folder.")
    is_input = os.path.realpath(out) in map(os.path.realpath, paths)
    require(not is_input, f"Cannot write to {out}: it is an input. Name a new folder.")
    heads = HeadFinder.checked(model, min_size)
    finder = Finder("picture or video", IMAGE_SUFFIXES | VIDEO_SUFFIXES, (os.path.realpath(out),))
    sources, faults = finder.listed(paths)
    root = os.path.commonpath(list(map(root_of, paths)))
    targets = {source: _target(source, root, folder) for source in sources if source not in faults}
    videos = {source for source in targets if Path(source).suffix.lower() in VIDEO_SUFFIXES}
    result = Blurred()

    def work(source: str) -> tuple[str, bool | str]:
        """Whether anything was covered, or the error."""
        try:
            if source in videos:
                return source, _blur_video(source, targets[source], heads, overwrite, shown)
            return source, _blur_picture(source, targets[source], heads, overwrite)
        except LineamentError as error:
            return source, str(error) if source in str(error) else f"{source}: {error}"
        except MemoryError:
            return source, f"There is not enough memory for {source}. Scale it down, or raise --min-size."

    with locking_within(out, paths), Progress(progress, len(targets), label="Blurring", unit=None) as shown:
        spare_inputs(targets.values(), [*sources, *([model] if isinstance(model, str | os.PathLike) else [])])
        for target in targets.values():
            check_output(target, overwrite=overwrite)
        for line in finder.notes:
            shown.say(line)
        # A picture takes one core, and a video all of them.
        pictures = ordered_map(work, [source for source in targets if source not in videos])
        for source, outcome in chain(faults.items(), pictures, map(work, sorted(videos))):
            shown.advance(source in targets and source not in videos)
            if isinstance(outcome, str):
                result.errors.append(outcome)
                shown.say(outcome)
            else:
                result.written.append(targets[source])
                result.without_faces += [targets[source]] * (not outcome)
    return result


def _target(source: str, root: str, folder: Path) -> Path:
    ending = ".mp4" * (Path(source).suffix.lower() in VIDEO_SUFFIXES - FORMATS.keys())
    while ending and os.path.lexists(source + ending):  # a.ogv may stand beside an a.ogv.mp4
        ending += ".mp4"
    return folder / (os.path.relpath(source, root) + ending)


def _blur_picture(source: str, target: Path, finder: HeadFinder, overwrite: bool) -> bool:
    """The copy is made from pixels alone, so no thumbnail, location or attached clip can come with it."""
    pages, alphas, lengths = [], [], []
    with opened(source) as picture:
        for _ in picture.pages():
            stored = picture.stored()
            pages.append(picture.pixels(stored))
            alphas.append(stored[..., -1:] if stored.shape[2] % 2 == 0 and stored.itemsize == 1 else None)
            lengths.append(picture.image.info.get("duration", 0))
        image = picture.image
        kind = "JPEG" if image.format == "MPO" else image.format
        notes = {"dpi", "loop", *["icc_profile"] * (image.mode not in ("CMYK", "LAB"))}
        options = {key: value for key, value in image.info.items() if key in notes and value is not None}
    if len(pages) > 1 and any(lengths):
        heads = heads_in_frames(finder, zip(pages, np.cumsum([0, *lengths[:-1]]) / 1000, strict=True))
        options["duration"] = lengths
    else:
        heads = list(map(finder.in_picture, pages))
    copies = []
    for page, alpha, own in zip(pages, alphas, heads, strict=True):
        covered = cover(page if alpha is None else np.dstack([page, alpha]), own)
        copies.append(Image.fromarray(covered[..., 0] if covered.shape[2] == 1 else covered))
    if len(copies) > 1:
        options |= {"save_all": True, "append_images": copies[1:]}
    with replacing(target, overwrite=overwrite) as scratch:
        try:
            copies[0].save(scratch, kind, **options, **_OPTIONS.get(kind, {}))
        except (KeyError, ValueError) as error:
            raise LineamentError(
                f"Cannot write {target} as {kind}. Convert {source} to PNG first."
            ) from error
    return any(heads)


def _blur_video(source: str, target: Path, finder: HeadFinder, overwrite: bool, progress: Progress) -> bool:
    """It is read twice, since a frame's covers depend on later frames. A part is marked unfinished."""

    def frames(video: Video, share: float) -> Iterator[Frame]:
        done = 0.0
        for frame in video:
            progress.advance(share * max((now := min(frame.time / (video.duration or np.inf), 1)) - done, 0))
            done = max(done, now)
            yield frame

    def readable(video: Video) -> Iterator[Frame]:
        with suppress(LineamentError):  # the second reading meets the damage again, and reports it
            yield from frames(video, 0.9)

    with claiming(target, overwrite=overwrite), marking(target):
        with read_video(source) as video:
            require(Path(source).is_file(), f"{source} cannot be read twice. Save it as a file first.")
            heads = heads_in_frames(finder, readable(video))
        with read_video(source) as video, write_video(target, video, overwrite=overwrite) as film:
            for index, (image, time) in enumerate(frames(video, 0.1)):
                require(index < len(heads), f"{source} changed while it was read. Try again.")
                film.write(cover(image, heads[index]), time)
    return any(heads)
