"""Video output, in which each frame keeps its own time, and the source's sound goes with it."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lineament.compute.threads import thread_count
from lineament.core.errors import LineamentError, require
from lineament.core.extras import import_extra
from lineament.core.files import PathLike, check_output, replacing
from lineament.core.images import ImageLike, read_image
from lineament.core.types import Pixels
from lineament.shapes.drawing import Drawable, draw
from lineament.video.reading import Video, check_time, open_file
from lineament.video.showing import BT_601, BT_709, LIMITED_RANGE, UNSTATED
from lineament.video.sound import Sound

_AHEAD = 4  # frames that may wait to be encoded
_TICK = Fraction(1, 90_000)


class _Format(NamedTuple):
    video: str = "libx264"
    sound: str = "aac"
    timed: bool = True  # whether a frame can have any time, and not only a multiple of the rate


FORMATS = {
    **dict.fromkeys((".mp4", ".mov", ".mkv", ".m4v", ".3gp", ".ts", ".mts", ".m2ts", ".flv"), _Format()),
    ".webm": _Format("libvpx-vp9", "libopus"),
    ".avi": _Format("mpeg4", "ac3", timed=False),
    ".wmv": _Format("wmv2", "wmav2"),
    **dict.fromkeys((".mpg", ".mpeg"), _Format("mpeg2video", "mp2", timed=False)),
}
_GOOD = {
    "libx264": {"preset": "veryfast", "crf": "19"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "6", "crf": "24", "b": "0"},
}
_QUICK = _GOOD | {"libx264": {"preset": "ultrafast", "crf": "23"}}
_FINE_STEPS = {"qmin": "2", "qmax": "3"}  # for older encoders, which would aim at a very low bit rate


def check_video(path: PathLike, *, overwrite: bool = False) -> None:
    """Raise what `write_video` would, before any long work."""
    valid = Path(path).suffix.lower() in FORMATS
    require(valid, f"Cannot write {path}. End the name in {', '.join(FORMATS)}.")
    check_output(path, overwrite=overwrite)


class VideoWriter:
    """Draws and encodes on a thread of its own, since that costs more than decoding and tracking."""

    def __init__(self, path: Path, like: Video | None, rate: Fraction, quick: bool, stack: ExitStack) -> None:
        self._av, self._like, self._rate = import_extra("av", "video"), like, rate
        self._format = FORMATS[path.suffix.lower()]
        self._options = (_QUICK if quick else _GOOD).get(self._format.video, _FINE_STEPS)
        self._tick = _TICK if self._format.timed else 1 / rate.limit_denominator(1001)
        self._file = stack.enter_context(self._av.open(f"file:{path}", "w"))
        source = like and like.sound_file
        self._source = source and stack.enter_context(open_file(source))
        self._same_format = bool(source and source.suffix.lower() == path.suffix.lower())
        self._worker = stack.enter_context(ThreadPoolExecutor(1))
        self._pending: deque[Future[None]] = deque()
        self._reformatter = self._av.video.reformatter.VideoReformatter()
        self._stream: Any = None
        self._sound: Sound | None = None
        self._end, self._earliest = 0.0, 0  # of the last frame, in seconds; for the next, in ticks

    def write(self, image: ImageLike, time: float | None = None, faces: Sequence[Drawable] = ()) -> None:
        """Add a frame, with `faces` drawn on it. Without a `time` in seconds, it follows at the rate."""
        check_time(time)
        time = self._end if time is None else float(time)
        self._end = time + 1 / self._rate
        # The copy lets the caller fill its array again while this frame waits.
        self._pending.append(self._worker.submit(self._encode, read_image(image).copy(), time, faces))
        if len(self._pending) > _AHEAD:
            self._pending.popleft().result()

    def _encode(self, image: Pixels, time: float, faces: Sequence[Drawable]) -> None:
        image = np.asarray(draw(image, faces)) if faces or image.shape[2] == 1 else image
        height, width, _ = image.shape
        if height % 2 or width % 2:  # which the H.264 that every player knows cannot hold
            image = np.pad(image, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
        if self._stream is None:
            self._begin(*image.shape[:2])
        codec = self._stream.codec_context
        frame = self._reformatter.reformat(
            self._av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), format="rgb24"),
            *(codec.width, codec.height, "yuv420p"),
            dst_colorspace="ITU709" if codec.colorspace == BT_709 else "ITU601",
            dst_color_range="MPEG",
            threads=1,
        )
        frame.pts, frame.time_base = max(round(time / self._tick), self._earliest), self._tick
        # Matroska counts in milliseconds, and no container takes two frames at one time.
        self._earliest = frame.pts + math.ceil(Fraction(1, 1000) / self._tick)
        self._file.mux(self._stream.encode(frame))
        if self._sound:
            self._sound.add_until(time)

    def _begin(self, height: int, width: int) -> None:
        self._stream = self._file.add_stream(
            self._format.video, self._rate, dict(self._options), width=width, height=height
        )
        codec = self._stream.codec_context
        codec.pix_fmt, codec.time_base, self._stream.time_base = "yuv420p", self._tick, self._tick
        codec.thread_type, codec.thread_count = "AUTO", min(thread_count(), 8)
        codec.colorspace, codec.color_range = BT_601, LIMITED_RANGE
        if (
            self._like and self._like.colours
        ):  # so that a player makes of the copy what it makes of the source
            matrix, codec.color_primaries, codec.color_trc = self._like.colours
            codec.colorspace = matrix if matrix in (BT_709, UNSTATED) else BT_601
        if self._like and self._source:
            self._sound = Sound(
                self._av, self._source, self._file, self._like.origin, self._format.sound, self._same_format
            )

    def _finish(self) -> None:
        for frame in self._pending:
            frame.result()
        self._file.mux(self._stream.encode())
        if self._like and self._sound:
            self._sound.add_until(math.inf if self._like.ended else self._end)
            self._sound.finish()


@contextmanager
def write_video(
    path: PathLike,
    like: Video | None = None,
    *,
    rate: float | None = None,
    quick: bool = False,
    overwrite: bool = False,
) -> Iterator[VideoWriter]:
    """A writer of frames, with the sound and nominal rate of the video `like`. `quick` makes a larger file.

    However the block ends, the frames so far are left as a video that plays, unless writing itself failed.
    """
    require(like is None or isinstance(like, Video), f"like is {like!r}; give what read_video returns.")
    valid = rate is None or (isinstance(rate, Real) and 0.001 <= rate <= 1000)
    require(valid, f"rate is {rate!r}; give frames a second, above 0 and up to 1000.")
    usual = Fraction(float(rate)).limit_denominator(1001) if rate else like.rate if like else Fraction(30)
    check_video(path, overwrite=overwrite)
    av, stopped = import_extra("av", "video"), None
    try:
        with ExitStack() as stack:
            inputs = [like.path] if like and like.path else []
            scratch = stack.enter_context(replacing(path, overwrite=overwrite, inputs=inputs))
            writer = VideoWriter(scratch, like, usual, quick, stack)
            try:
                yield writer
            except BaseException as error:
                if not writer._pending or isinstance(error, av.FFmpegError):
                    raise
                stopped = error
            require(writer._pending, f"Cannot write {path}: it was given no frame.")
            writer._finish()
    except av.FFmpegError as error:
        raise LineamentError(f"Cannot write {path}: {error.strerror}.") from error
    if stopped:
        raise stopped
