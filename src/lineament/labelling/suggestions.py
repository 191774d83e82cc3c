"""The pictures and video frames whose labels would teach a model most: the doubtful and the unusual."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from lineament.batch import detect_to_file
from lineament.channels.resampling import crop_image
from lineament.compute.threads import ordered_map
from lineament.core.errors import LineamentError, require
from lineament.core.finding import Finder
from lineament.core.images import IMAGE_SUFFIXES, read_image
from lineament.core.progress import Progress
from lineament.core.types import Array, Floats, Pixels
from lineament.datasets.io import check_target, read_dataset
from lineament.datasets.output import adding_to, distinct_stems
from lineament.model.model import Model
from lineament.shapes import geometry
from lineament.tracking.files import VIDEO_SUFFIXES
from lineament.video.reading import read_video

_GAP = 0.2  # seconds between the frames that are looked at
_CURIOSITY = 0.2  # what an unusual picture is worth beside doubt, which is at most 1
_WITH_IMAGES = ("yolo", "deeplabcut")  # the formats that hold copies of them
_THUMBNAIL, _SHAPE_POINTS = 16, 64


class Candidate(NamedTuple):
    source: str
    frame: int | None
    doubt: float
    features: Floats


def suggest(
    inputs: Sequence[str], out: Path, model: Model, count: int, to: str | None, labelled: Sequence[Path]
) -> list[Path]:
    """Write `count` pictures' predictions as the label file `out`, and video frames beside it."""
    require(count >= 1, f"The count is {count}; give 1 or more.")
    folder = out.parent / f"{out.stem}-frames"
    for path in (out, folder):  # never replaced, since they may hold hours of corrections
        require(not os.path.lexists(path), f"{path} exists. Name a new file.")
    to = check_target(out, to)
    sources, faults = Finder("picture or video", IMAGE_SUFFIXES | VIDEO_SUFFIXES).listed(inputs)
    for fault in faults.values():
        raise LineamentError(fault)
    done = (
        dict.fromkeys(os.path.realpath(a.image) for a in read_dataset(labelled).annotations)
        if labelled
        else {}
    )
    with Progress(True, label="Looking", unit="pictures") as progress:
        known = _look(list(done), model, progress)
        candidates = _look([s for s in sources if os.path.realpath(s) not in done], model, progress)
    require(candidates, "There is no picture that can be read and has no labels yet. Name others.")
    chosen = [candidates[i] for i in choose(candidates, known, count)]
    with TemporaryDirectory() as scratch:
        frames = _save_frames(chosen, Path(scratch) if to in _WITH_IMAGES else folder)
        pictures = [Path(c.source) for c in chosen if c.frame is None] + frames
        detect_to_file(pictures, out, model, to=to, min_score=0, processes=0, progress=True)
    return pictures


def choose(candidates: list[Candidate], known: list[Candidate], count: int) -> list[int]:
    """One at a time, each for its doubt and for how far it is from all that are labelled or chosen."""
    features = np.array([c.features for c in candidates])
    worth, chosen = np.array([c.doubt for c in candidates]) + _CURIOSITY, list[int]()
    distances = np.full(len(candidates), 1e6)
    for other in known:
        distances = np.minimum(distances, np.linalg.norm(features - other.features, axis=1))
    for _ in range(min(count, len(candidates))):
        chosen.append(int(np.argmax(worth * distances)))
        distances = np.minimum(distances, np.linalg.norm(features - features[chosen[-1]], axis=1))
        distances[chosen] = -1
    return sorted(chosen)


def _look(sources: list[str], model: Model, progress: Progress) -> list[Candidate]:
    def pictures() -> Iterator[tuple[str, int | None, Pixels]]:
        for source in sources:
            try:
                yield from _pictures(source)
            except LineamentError as error:
                progress.say(str(error))

    candidates = []
    for candidate in ordered_map(lambda job: Candidate(*job[:2], *_judge(model, job[2])), pictures()):
        candidates.append(candidate)
        progress.advance()
    return candidates


def _pictures(source: str) -> Iterator[tuple[str, int | None, Pixels]]:
    if Path(source).suffix.lower() not in VIDEO_SUFFIXES - IMAGE_SUFFIXES:
        yield source, None, read_image(source)
        return
    last = -np.inf
    with closing(read_video(source)) as video:
        for number, (image, time) in enumerate(video):
            if abs(time - last) >= _GAP - 1e-3:
                last = time
                yield source, number, image


def _judge(model: Model, pixels: Pixels) -> tuple[float, Array]:
    """The doubt about the picture's worst object, and what the picture and that object's shape are like."""
    height, width, _ = pixels.shape
    steps = np.array([width, height]) / _THUMBNAIL
    thumbnail = crop_image(pixels, np.column_stack([np.diag(steps), steps / 2]), _THUMBNAIL, _THUMBNAIL)
    every = slice(None, None, len(model.layout) // _SHAPE_POINTS + 1)
    mean = model.cascade.mean[every, :2]
    doubt, shape = 1.0, np.zeros_like(mean)
    for face in model.detect(pixels)[-1:]:
        doubt, points = 1 - min(face.score, float(face.point_scores.mean())), face.points[every]
        shape = np.nan_to_num(geometry.apply(geometry.fit_similarity(points, mean), points) - mean)
    features = thumbnail.ravel() / (255 * _THUMBNAIL), 2 * shape.ravel() / len(mean) ** 0.5
    return doubt, np.concatenate(features, dtype=np.float32)


def _save_frames(chosen: list[Candidate], folder: Path) -> list[Path]:
    """The videos are read again, so that memory does not grow with their length."""
    videos, names = list(dict.fromkeys(c.source for c in chosen if c.frame is not None)), []
    if not videos:
        return []
    with adding_to(folder) as scratch:
        for source, stem in zip(videos, distinct_stems(map(Path, videos)), strict=True):
            wanted = {c.frame for c in chosen if c.source == source}
            for _, number, image in _pictures(source):
                if number in wanted:
                    names.append(f"{stem}_{number:06}.png")
                    Image.fromarray(image).save(scratch / names[-1])
                    wanted.remove(number)
                if not wanted:
                    break
    return [folder / name for name in names]
