"""Video input: the upright frames of a local file or a camera, each with its time."""

import os
import sys
from collections.abc import Callable, Generator, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from lineament.compute.threads import thread_count
from lineament.core.errors import LineamentError, require
from lineament.core.extras import import_extra
from lineament.core.files import PathLike
from lineament.core.types import Pixels

# Containers that state their length, and the seconds by which a whole file may fall short of it.
_SLACK = {"mov": 0.05, "matroska": 0.05, "avi": 0.05, "flv": 0.25, "asf": 0.25}
# FFmpeg would show text as a film, and read the other files that a playlist names.
_NOT_VIDEO = {"tty", "hls", "dash", "concat", "imf"}
# The filters that make a frame upright, by the signs of its display matrix's a, b, c and d.
_UPRIGHT: dict[tuple[int, ...], list[tuple[str, ...]]] = {
    (-1, 0, 0, 1): [("hflip",)],
    (1, 0, 0, -1): [("vflip",)],
    (-1, 0, 0, -1): [("hflip",), ("vflip",)],
    (0, 1, -1, 0): [("transpose", "clock")],
    (0, -1, 1, 0): [("transpose", "cclock")],
    (0, 1, 1, 0): [("transpose", "cclock_flip")],
    (0, -1, -1, 0): [("transpose", "clock_flip")],
}


class Frame(NamedTuple):
    image: Pixels  # (H, W, 3) RGB, upright
    time: float  # seconds from the start, as a player shows them


def read_video(source: PathLike | int) -> "Video":
    """The frames of a local video file, or of the camera with that number.

    A damaged file gives every frame that can be decoded, and then raises a LineamentError.
    """
    return Video(source)


class Video:
    """An iterator of frames. It closes itself at the end; to stop sooner, use `with` or `close`."""

    def __init__(self, source: PathLike | int) -> None:
        valid = isinstance(source, str | os.PathLike | int)
        require(valid, f"A video is a path or a camera's number, not {type(source).__name__}.")
        self._av = import_extra("av", "video")
        self._live = isinstance(source, int)
        self.name = f"camera {source}" if isinstance(source, int) else os.fspath(source)
        try:
            self._container = self._camera(source) if isinstance(source, int) else self._file(source)
        except (self._av.FFmpegError, OSError) as error:
            reason = error.strerror if self._live or isinstance(error, OSError) else None
            reason = reason or "it is not a video, or was cut short before its index was written"
            raise LineamentError(f"Cannot read {self.name}: {reason}.") from error
        self._format = self._container.format.name.partition(",")[0]
        self._stream = stream = self._container.streams.best("video")
        if self._format in _NOT_VIDEO or stream is None or stream.codec_context is None:
            self._container.close()
            raise LineamentError(f"Cannot read {self.name}: it holds no video. Name a video file.")
        if not self._live:  # each thread holds back a frame
            codec = stream.codec_context
            codec.thread_type, codec.thread_count = "AUTO", min(thread_count(), 8)
        self.rate: Fraction = stream.guessed_rate or Fraction(30)  # nominal frames a second
        self.pixel_aspect: Fraction = stream.sample_aspect_ratio or Fraction(1)  # of the frames given so far
        self.duration: float | None = (self._container.duration or 0) / self._av.time_base or None
        if (
            self._format == "avi" and stream.frames
        ):  # whose duration FFmpeg scales to what is left of the file
            self.duration = float(stream.frames * stream.time_base)
        self._time: float | None = None
        self._damaged_at: float | None = None
        self._frames = self._read()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        return next(self._frames)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._frames.close()
        self._container.close()

    def _file(self, path: PathLike) -> Any:
        require(Path(path).exists(), f"There is no file {self.name}. Name a video on this computer.")
        # With the prefix no name passes for a URL, and with the list nothing inside the file can open one.
        address, options = f"file:{Path(path).absolute()}", {"protocol_whitelist": "file"}
        if "%" in address:  # which would stand for a numbered series of pictures
            options["pattern_type"] = "none"
        return self._av.open(address, container_options=options)

    def _camera(self, number: int) -> Any:
        if sys.platform == "darwin":  # whose default of 29.97 frames a second most cameras refuse
            return self._av.open(f"{number}:none", format="avfoundation", options={"framerate": "30"})
        if sys.platform == "win32":
            cameras = [d.name for d in self._av.enumerate_input_devices("dshow") if "video" in d.media_types]
            require(0 <= number < len(cameras), f"There is no {self.name}; {len(cameras)} are connected.")
            return self._av.open(f"video={cameras[number]}", format="dshow")
        return self._av.open(f"/dev/video{number}", format="v4l2")

    def _read(self) -> Generator[Frame, None, None]:
        with self._container:
            kind, turns, origin = None, None, self._container.start_time
            origin = (
                None if origin is None or self._live or self._format == "avi" else origin / self._av.time_base
            )
            for frame in self._decode():
                if turns is None:
                    turns = _turns(frame)
                    if turns and turns[0][0] == "transpose":
                        self.pixel_aspect = 1 / self.pixel_aspect
                if kind != (kind := (frame.width, frame.height, frame.format.name)):
                    convert = self._converter(frame, turns)
                # AVI stores no times of display, and FFmpeg's guesses at them come out of order.
                stamp = frame.dts if self._format == "avi" else frame.pts
                if stamp is None:
                    self._time = 0.0 if self._time is None else self._time + float(1 / self.rate)
                else:
                    seconds = float(stamp * self._stream.time_base)
                    origin = seconds if origin is None else origin
                    self._time = round(seconds - origin, 6)
                if frame.is_corrupt:
                    self._note_damage()
                yield Frame(convert(frame), self._time)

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
                    frames = self._stream.decode(packet)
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
            for packet in self._container.demux():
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

    def _converter(self, like: Any, turns: list[tuple[str, ...]]) -> Callable[[Any], Pixels]:
        """Frames are turned before they become RGB, while they are half the size."""
        graph, reformatter = self._av.filter.Graph(), self._av.video.reformatter.VideoReformatter()
        graph.threads = 1
        source = graph.add_buffer(
            width=like.width, height=like.height, format=like.format, time_base=self._stream.time_base
        )
        graph.link_nodes(source, *(graph.add(*turn) for turn in turns), graph.add("buffersink")).configure()

        def convert(frame: Any) -> Pixels:
            if turns:
                graph.push(frame)
                frame = graph.pull()
            return reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()

        return convert


def _turns(frame: Any) -> list[tuple[str, ...]]:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    linear = np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]].astype(float)
    return _UPRIGHT.get(tuple(np.rint(linear / max(abs(linear).max(), 1)).astype(int).tolist()), [])
