"""Video output: H.264 with the faces drawn, in which each frame keeps its own time."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from lineament.compute.threads import thread_count
from lineament.core.errors import LineamentError, require
from lineament.core.extras import import_extra
from lineament.core.files import PathLike, replacing
from lineament.core.types import Pixels
from lineament.shapes.drawing import Drawable, draw
from lineament.video.reading import Video

_SUFFIXES = (".mp4", ".mov", ".mkv")
_AHEAD = 4  # frames that may wait to be encoded
_TICK = Fraction(1, 90_000)
_ITU_601, _LIMITED_RANGE = 6, 1  # how RGB is converted; a player that is not told guesses from the size


def check_video(path: PathLike, *, overwrite: bool = False) -> None:
    """Raise what `write_video` would, before any long work."""
    valid = Path(path).suffix.lower() in _SUFFIXES
    require(valid, f"Cannot write {path}. End the name in {', '.join(_SUFFIXES)}.")
    free = overwrite or not Path(path).exists()
    require(free, f"{path} exists. Name a new file, or replace it with --overwrite.")


class VideoWriter:
    """Draws and encodes on a thread of its own, since that costs more than decoding and tracking."""

    def __init__(self, container: Any, like: Video, worker: ThreadPoolExecutor) -> None:
        self._worker = worker
        self._pending: deque[Future[None]] = deque()
        self._av, self._container, self._like = import_extra("av", "video"), container, like
        self._reformatter = self._av.video.reformatter.VideoReformatter()
        self._stream: Any = None
        self._last = -1

    def write(self, image: Pixels, time: float, faces: Sequence[Drawable] = ()) -> None:
        """Add an (H, W, 3) RGB frame, which must not change afterwards. It is scaled to the first's size."""
        self._pending.append(self._worker.submit(self._encode, image, time, faces))
        if len(self._pending) > _AHEAD:
            self._pending.popleft().result()

    def _encode(self, image: Pixels, time: float, faces: Sequence[Drawable]) -> None:
        image = np.asarray(draw(image, faces)) if faces else image
        height, width, _ = image.shape
        if height % 2 or width % 2:  # which the H.264 that every player knows cannot hold
            image = np.pad(image, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
        stream = self._stream = self._stream or self._add_stream(*image.shape[:2])
        codec = stream.codec_context
        frame = self._av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), format="rgb24")
        frame = self._reformatter.reformat(
            frame, codec.width, codec.height, "yuv420p", None, "ITU601", dst_color_range="MPEG", threads=1
        )
        # Matroska counts in milliseconds, and no container takes two frames at one time.
        self._last = max(round(time / _TICK), self._last + 90 if self._last >= 0 else 0)
        frame.pts, frame.time_base = self._last, _TICK
        self._container.mux(stream.encode(frame))

    def _add_stream(self, height: int, width: int) -> Any:
        options = {"preset": "ultrafast", "crf": "23"}
        stream = self._container.add_stream("libx264", self._like.rate, options, width=width, height=height)
        codec = stream.codec_context
        codec.pix_fmt, codec.time_base, stream.time_base = "yuv420p", _TICK, _TICK
        codec.colorspace, codec.color_range = _ITU_601, _LIMITED_RANGE
        codec.sample_aspect_ratio = self._like.pixel_aspect
        codec.thread_type, codec.thread_count = "AUTO", min(thread_count(), 8)
        return stream

    def _flush(self) -> None:
        for frame in self._pending:
            frame.result()
        self._container.mux(self._stream.encode())


@contextmanager
def write_video(path: PathLike, like: Video, *, overwrite: bool = False) -> Iterator[VideoWriter]:
    """A writer of frames with the rate and pixel shape of `like`.

    However the block ends, the frames so far are left as a video that plays, unless writing itself failed.
    """
    check_video(path, overwrite=overwrite)
    av, stopped = import_extra("av", "video"), None
    try:
        with (
            replacing(path) as scratch,
            av.open(f"file:{scratch}", "w") as container,
            ThreadPoolExecutor(1) as worker,
        ):
            writer = VideoWriter(container, like, worker)
            try:
                yield writer
            except (LineamentError, KeyboardInterrupt, BrokenPipeError) as error:
                if not writer._pending:
                    raise
                stopped = error
            writer._flush()
    except av.FFmpegError as error:
        raise LineamentError(f"Cannot write {path}: {error.strerror}.") from error
    if stopped:
        raise stopped
