"""Video input: the upright frames of a local file or a camera, each with its time."""

import math
import os
import re
import sys
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from lineament.compute.threads import thread_count
from lineament.core.decoding import opened
from lineament.core.errors import LineamentError, require
from lineament.core.extras import import_extra
from lineament.core.files import PathLike
from lineament.core.images import IMAGE_SUFFIXES
from lineament.core.types import Pixels
from lineament.video.showing import Screen

# Containers that state their length, and the seconds by which a whole file may fall short of it.
_SLACK = {"mov": 0.05, "matroska": 0.05, "avi": 0.05, "flv": 0.25, "asf": 0.25}
# FFmpeg would show text as a film, and read the other files that a playlist names.
_NOT_VIDEO = {"tty", "hls", "dash", "concat", "imf"}
# TIFF, WebP and HEIC, of which FFmpeg would read only the first page, or none.
_STACK = re.compile(rb"(?s)II[*+]\0|MM\0[*+]|RIFF....WEBP|....ftyp(he[iv]|mif1|msf1)")
_AHEAD = 3  # frames that are decoded while the caller works
_MOST_FRAMING = 500  # bytes that Matroska puts between two packets


class Frame(NamedTuple):
    image: Pixels  # (H, W, 3) RGB, as a player shows it
    time: float  # seconds from the start, as a player shows them


def check_time(time: float | None) -> None:
    if time is not None and not (isinstance(time, (float, Real)) and math.isfinite(time)):
        raise LineamentError(f"The frame's time is {time!r}; give seconds as a number.")


def open_file(path: Path) -> Any:
    # With the prefix no name passes for a URL, and with the list nothing inside the file can open one.
    address, options = f"file:{path}", {"protocol_whitelist": "file"}
    if (
        "%" in address and path.suffix.lower() in IMAGE_SUFFIXES
    ):  # which would stand for a numbered series of pictures
        options["pattern_type"] = "none"
    return import_extra("av", "video").open(address, container_options=options)


def read_video(source: PathLike | int) -> Video:
    """The frames of a local video file, or of the camera with that number.

    A damaged file gives every frame that can be decoded, and then raises a LineamentError.
    """
    return Video(source)


class Video:
    """An iterator of frames. It closes itself at the end; to stop sooner, use `with` or `close`."""

    def __init__(self, source: PathLike | int) -> None:
        valid = isinstance(source, str | os.PathLike | int)
        require(valid, f"A video is a path or a camera's number, not {type(source).__name__}.")
        self._live = isinstance(source, int)
        self.name = f"camera {source}" if isinstance(source, int) else os.fspath(source)
        self.path = None if isinstance(source, int) else Path(source).absolute()
        self.rate = Fraction(30)  # nominal frames a second
        self.duration: float | None = None
        # For a writer: the file to take sound from, the time in it of our 0, and the tags of its colours.
        self.sound_file: Path | None = None
        self.origin, self.ended = 0.0, False
        self.colours: tuple[int, int, int] | None = None
        self._container: Any = None
        exists = not self.path or os.path.exists(self.path)  # noqa: PTH110 (never raises)
        require(exists, f"There is no file {self.name}. Name a video on this computer.")
        file = self.path if self.path and self.path.is_file() else None  # not a pipe, which is read only once
        if file and _is_stack(file):
            frames = _pages(self.name, self.rate)
        else:
            self._open(source, file)
            frames = self._read()
        self._source, self._worker = frames, ThreadPoolExecutor(1)
        # A camera's frames would only grow old in the queue.
        self._frames = _ahead(frames, self._worker) if file and thread_count() > 1 else frames

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        try:
            return next(self._frames)
        except StopIteration:
            self.ended = True
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        self._frames.close()
        self._source.close()
        if self._container:
            self._container.close()

    def _open(self, source: PathLike | int, file: Path | None) -> None:
        self._av = import_extra("av", "video")
        try:
            self._container = (
                self._camera(source) if isinstance(source, int) else open_file(Path(source).absolute())
            )
        except (self._av.FFmpegError, OSError) as error:
            reason = error.strerror if self._live or isinstance(error, OSError) else None
            reason = reason or "it is not a video, or was cut short before its index was written"
            raise LineamentError(f"Cannot read {self.name}: {reason}.") from error
        self._format = self._container.format.name.partition(",")[0]
        self._stream = stream = self._container.streams.best("video")
        if self._format in _NOT_VIDEO or stream is None or stream.codec_context is None:
            self._container.close()
            raise LineamentError(f"Cannot read {self.name}: it holds no video. Name a video file.")
        self.sound_file = file if self._container.streams.audio else None
        self._codec = stream.codec_context
        # WebM keeps transparency beside the frames, where FFmpeg's own decoders do not look.
        self._alpha = {key.lower(): value for key, value in stream.metadata.items()}.get("alpha_mode") == "1"
        if self._alpha and (name := {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(self._codec.name)):
            self._codec = self._av.CodecContext.create(name, "r")
        if not self._live:  # each thread holds back a frame
            self._codec.thread_type, self._codec.thread_count = "AUTO", min(thread_count(), 8)
        if rate := stream.guessed_rate:
            self.rate = Fraction(rate.numerator, rate.denominator)
        self.duration = (self._container.duration or 0) / self._av.time_base or None
        if self._format == "avi" and stream.frames:  # whose duration FFmpeg scales to what is left of it
            self.duration = float(stream.frames * stream.time_base)
        self._time: float | None = None
        self._damaged_at: float | None = None

    def _camera(self, number: int) -> Any:
        if sys.platform == "darwin":  # whose default of 29.97 frames a second most cameras refuse
            return self._av.open(f"{number}:none", format="avfoundation", options={"framerate": "30"})
        if sys.platform == "win32":
            cameras = [d.name for d in self._av.enumerate_input_devices("dshow") if "video" in d.media_types]
            require(0 <= number < len(cameras), f"There is no {self.name}; {len(cameras)} are connected.")
            return self._av.open(f"video={cameras[number]}", format="dshow")
        return self._av.open(f"/dev/video{number}", format="v4l2")

    def _read(self) -> Generator[Frame]:
        with self._container:
            screen, origin = Screen(self._av), self._container.start_time
            origin = (
                None if origin is None or self._live or self._format == "avi" else origin / self._av.time_base
            )
            stated, coded = self._stream.sample_aspect_ratio, self._codec.sample_aspect_ratio
            for frame in self._decode():
                self.colours = self.colours or (frame.colorspace, frame.color_primaries, frame.color_trc)
                # AVI stores no times of display, and FFmpeg's guesses at them come out of order.
                stamp = frame.dts if self._format == "avi" else frame.pts
                if stamp is None:
                    self._time = 0.0 if self._time is None else self._time + float(1 / self.rate)
                else:
                    seconds = float(stamp * self._stream.time_base)
                    self.origin = origin = seconds if origin is None else origin
                    self._time = round(seconds - origin, 6)
                if frame.is_corrupt:
                    self._note_damage()
                # The container's word counts until the stream changes, as a broadcast does, at a key frame.
                if frame.key_frame and coded and coded != self._codec.sample_aspect_ratio:
                    stated = coded = self._codec.sample_aspect_ratio
                try:
                    image = screen.show(frame, float(stated or 1))
                except self._av.FFmpegError as error:
                    raise LineamentError(f"Cannot show {self.name}: {error.strerror}.") from error
                yield Frame(image, self._time)

    def _decode(self) -> Iterator[Any]:
        """Every frame that can be decoded, and then an error if some could not."""
        end, lead_in, count = 0.0, 0.0, 0
        for packet in self._packets():
            # Sound may outlast the pictures, so every stream counts towards the file's length.
            if packet is not None and packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream.type == "audio":
                    lead_in = max(lead_in, 2 * float((packet.duration or 0) * packet.time_base))
            if packet is None or packet.stream is self._stream:
                try:
                    frames = self._codec.decode(packet)
                except self._av.FFmpegError:
                    self._note_damage()
                    continue
                count += len(frames)
                yield from frames
        require(count, f"Cannot read {self.name}: none of its frames can be decoded.")
        # A file need not say how long its last frame lasts, and may count its sound's silent lead-in.
        slack = _SLACK.get(self._format, np.inf) + lead_in + 1.5 * (self._time or 0) / count
        if self.duration and end < self.duration - slack:
            raise LineamentError(
                f"{self.name} is cut short: it ends at {self._time:.2f} of {self.duration:.2f} s. "
                f"Its first {count} frames were read; for the rest, copy the file again."
            )
        if self._damaged_at is not None:
            raise LineamentError(
                f"{self.name} is damaged or cut short after {self._damaged_at:.2f} s. "
                f"{count} frames were read, and those after that time may be wrong or missing."
            )

    def _packets(self) -> Iterator[Any]:
        """The whole packets of all streams, then None, which makes the decoder give up its last frames."""
        try:
            start, end, due = 0, math.inf, 0.0
            for packet in self._container.demux():
                # Matroska's reader leaps over damage without a word, to the next group of frames.
                if self._format == "matroska" and packet.pos and not self._alpha:
                    if packet.pos > end + _MOST_FRAMING and (packet.pts or 0) * packet.time_base > due:
                        self._note_damage()
                    due = max(due, (packet.pts or 0) * packet.time_base + 1.5 / self.rate)
                    start, end = packet.pos, (end if packet.pos == start else packet.pos) + packet.size
                if packet.is_corrupt and packet.stream is self._stream:
                    # A camera's broken frame is only a dropped one.
                    if not self._live:
                        self._note_damage()
                elif packet.size:
                    yield packet
        except self._av.FFmpegError as error:
            require(not self._live, f"Cannot read {self.name} any further: {error.strerror}.")
            self._note_damage()
        yield None

    def _note_damage(self) -> None:
        if self._damaged_at is None:
            self._damaged_at = self._time or 0.0


def _is_stack(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(_STACK.match(file.read(16)))
    return False


def _pages(path: PathLike, rate: Fraction) -> Generator[Frame]:
    with opened(path) as picture:
        time = 0.0
        for _ in picture.pages():
            pixels = picture.pixels()
            yield Frame(pixels.repeat(3 // pixels.shape[2], axis=2), round(time, 6))
            time += picture.image.info.get("duration", 0) / 1000 or float(1 / rate)


def _ahead(frames: Iterator[Frame], worker: ThreadPoolExecutor) -> Generator[Frame]:
    """The same frames and errors, from a thread that keeps a little ahead."""
    pending = deque(worker.submit(next, frames, None) for _ in range(_AHEAD))
    while frame := pending.popleft().result():
        pending.append(worker.submit(next, frames, None))
        yield frame
