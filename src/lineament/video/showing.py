"""From decoded frames to what a player shows: upright RGB with square pixels, in a window of one size."""

from fractions import Fraction
from typing import Any

import numpy as np

from lineament.core.pixels import shown
from lineament.core.types import Array, Pixels

# The matrices from RGB to a video's colours, as ITU-T H.273 numbers them.
BT_709, UNSTATED, BT_601, _YCGCO, _BT_2020 = 1, 2, 6, 8, 9
_KNOWN = {0, BT_709, UNSTATED, 4, 5, BT_601, 7, _BT_2020}  # to FFmpeg's scaler, which refuses the rest
LIMITED_RANGE, _FULL_RANGE = 1, 2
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


class Screen:
    """The first frame sets the window. A frame of another size is scaled to fit it, between black bars."""

    def __init__(self, av: Any) -> None:
        self._av, self._reformatter = av, av.video.reformatter.VideoReformatter()
        self._kind: tuple[Any, ...] = ()
        self._window: tuple[int, int] | None = None
        self._turns: list[tuple[str, ...]] = []

    def show(self, frame: Any, pixel_aspect: float) -> Pixels:
        if (kind := (frame.width, frame.height, frame.format.name, pixel_aspect)) != self._kind:
            self._kind = kind
            self._adapt(frame, pixel_aspect)
        matrix, full = frame.colorspace, frame.color_range == _FULL_RANGE
        if matrix not in _KNOWN:
            frame.colorspace = _BT_2020 if matrix in (10, 14) else UNSTATED
        if self._turns:  # before frames become RGB, while they are half the size
            self._graph.push(frame)
            frame = self._graph.pull()
        if matrix == _YCGCO and not frame.format.is_rgb:
            image = _from_ycgco(self._converted(frame, "yuv444p", frame.color_range), full)
        else:
            image = self._converted(frame, self._format)
        if self._format != "rgb24":
            image = shown(image, np.iinfo(image.dtype).max).copy()
        # FFmpeg pads the rows of many widths, and kernels read packed ones.
        return np.pad(image, self._bars) if self._size != self._window else np.ascontiguousarray(image)

    def _converted(self, frame: Any, format: str, range: int | None = None) -> Array:
        return self._reformatter.reformat(
            frame, *self._size, format, interpolation=self._filter, dst_color_range=range, threads=1
        ).to_ndarray()

    def _adapt(self, frame: Any, pixel_aspect: float) -> None:
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            linear = np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]].astype(float)
            self._turns = _UPRIGHT.get(tuple(np.rint(linear / max(abs(linear).max(), 1)).astype(int)), [])
        # No camera or disc squeezes more, so such a figure is damage, and could ask for any amount of memory.
        pixel_aspect = pixel_aspect if 1 / 4 <= pixel_aspect <= 4 else 1
        sides = np.array([max(round(frame.width * pixel_aspect), 1), frame.height])
        sides = sides[::-1] if self._turns and self._turns[0][0] == "transpose" else sides
        self._window = self._window or tuple(sides.tolist())
        spare = self._window - np.rint(sides * min(self._window / sides)).clip(1).astype(int)
        spare[spare <= 2] = 0  # encoders round their sizes
        self._size = tuple((self._window - spare).tolist())
        self._bars = [*((gap // 2, gap - gap // 2) for gap in spare[::-1]), (0, 0)]
        self._filter = "BILINEAR" if sorted(self._size) == sorted(self._kind[:2]) else "BICUBIC"
        parts = frame.format.components
        alpha = frame.format.has_palette or any(part.is_alpha for part in parts)
        # A laboratory's camera may put 12 bits in 16.
        self._format = "rgba" if alpha else "rgb48le" if parts[0].bits == 16 else "rgb24"
        self._graph = graph = self._av.filter.Graph()
        graph.threads = 1
        source = graph.add_buffer(
            width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1, 1000)
        )
        turns = (graph.add(*turn) for turn in self._turns)
        graph.link_nodes(source, *turns, graph.add("buffersink")).configure()


def _from_ycgco(planes: Pixels, full_range: bool) -> Pixels:
    y, green, orange = planes - np.array([0, 128, 128], np.float32)[:, None, None]
    rgb = np.dstack([y - green + orange, y + green, y - green - orange])
    return np.rint(rgb if full_range else (rgb - 16) * (255 / 219)).clip(0, 255).astype(np.uint8)
