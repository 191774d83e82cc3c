"""Small integer networks: the regressor inside histogram stages, the confidence and the detector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineament.channels.orientation import LEVELS
from lineament.compute.kernels import inner, kernel
from lineament.compute.vectors import at_least, at_most, convert, load, prefetch, products, several, store
from lineament.core.parts import Part
from lineament.core.types import Array, Floats, Pixels

BLOCK = 16  # inputs, and outputs, that are computed together
MAX_SWING = (2**15 - 1) // LEVELS
_AHEAD = 2048  # bytes
Shape = tuple[int, int, int]


def swing(weights: Array) -> Array:
    """(sets, outputs): the largest sum of like-signed weights among the eight that share a 16-bit sum.

    Within MAX_SWING no such sum overflows, which saves three eighths of the multiplications on AVX2.
    """
    groups = weights.reshape(len(weights), -1, 4, 2, 2, weights.shape[-1])
    # Half the magnitudes, plus or minus half the sum; in slices, which is quick enough for every load.
    eight = [
        groups[:, :, k, :, i].astype(np.result_type(weights, np.int16)) for k in range(4) for i in (0, 1)
    ]
    magnitudes, total = (np.asarray(sum(parts)) for parts in ([np.abs(part) for part in eight], eight))
    return (magnitudes + abs(total)).max((1, 2)) / 2


@dataclass(frozen=True, eq=False, repr=False)
class Layer(Part):
    """Maps each window of its input to `scale * (window . weights) + bias`.

    With one set of weights it is a convolution, or a dense layer if the window is the whole input. With
    a set for each window it is locally connected.
    """

    kind = "layer"
    weights: Array  # (sets, height, width, inputs, outputs), int8
    scale: Floats  # (sets, outputs)
    bias: Floats
    stride: int

    def __post_init__(self) -> None:
        sets, height, width, inputs, outputs = self.array("weights", np.int8, *[None] * 5)
        whole = inputs % 8 == 0 and width * inputs % BLOCK == 0
        self.expect(self.weights.size and whole and height * width * inputs < 2**17, "bad sizes")
        self.expect((swing(self.weights) <= MAX_SWING).all(), "weights whose sums could overflow")
        self.array("scale", np.float32, sets, outputs)
        self.array("bias", np.float32, sets, outputs)
        self.whole("stride", 1, 16)

    def output_shape(self, shape: Shape) -> Shape:
        sets, height, width, inputs, outputs = self.weights.shape
        rows, columns = (shape[0] - height) // self.stride + 1, (shape[1] - width) // self.stride + 1
        fits = min(rows, columns) > 0 and inputs == shape[2] and sets in (1, rows * columns)
        self.expect(fits, f"weights {self.weights.shape} that do not fit their input {shape}")
        return rows, columns, outputs


@dataclass(frozen=True, eq=False, repr=False)
class Network(Part):
    """Layers with rectified 7-bit values between them, so that every processor computes the same sums."""

    kind = "network"
    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        self.expect(self.layers and all(isinstance(layer, Layer) for layer in self.layers), "no layers")
        self.expect(all(layer.bias.shape[1] % BLOCK == 0 for layer in self.layers[:-1]), "a bad layer width")

    def output_shape(self, shape: Shape) -> Shape:
        """Whoever owns a network calls this once, to check it against the input that it will get."""
        for layer in self.layers:
            shape = layer.output_shape(shape)
        return shape

    def __call__(self, inputs: Pixels) -> Floats:
        """(n, H, W, C) levels to (n, rows, columns, outputs rounded up to a multiple of BLOCK)."""
        return _run(inputs, *self._packed)

    @cached_property
    def _packed(self) -> tuple[Array, Array, Floats]:
        """All layers in three flat arrays, with weights in the order in which the kernel reads them."""
        table = []
        weights: list[Array] = []
        terms: list[Array] = []
        for layer in self.layers:
            sets, height, width, _, outputs = layer.weights.shape
            pad = [(0, 0), (0, 0), (0, -outputs % BLOCK)]
            blocks = (outputs + BLOCK - 1) // BLOCK
            starts = sum(map(len, weights)), sum(map(len, terms))
            table.append((sets, height, width, layer.stride, blocks, *starts))
            matrix = np.pad(layer.weights.reshape(sets, -1, outputs), pad)
            weights.append(matrix.reshape(sets, -1, 4, blocks, BLOCK).transpose(0, 3, 1, 4, 2).ravel())
            pairs = np.pad(np.stack([layer.scale, layer.bias], 1), pad)
            terms.append(pairs.reshape(sets, 2, blocks, BLOCK).transpose(0, 2, 1, 3).ravel())
        # A vector that straddles two cache lines costs two reads.
        room = np.empty(sum(map(len, weights)) + 64, np.int8)
        aligned = room[-room.ctypes.data % 64 :][: len(room) - 64]
        return np.array(table, np.intp), np.concatenate(weights, out=aligned), np.concatenate(terms)


@inner
def _sum_windows(inputs: Pixels, starts: tuple[int, ...], window: Shape, weights: Array, at: int) -> Array:
    """One block of outputs for the windows at `starts`."""
    height, length, line = window
    sums = products(inputs, starts, 0, weights, at) * 0  # as many lanes as needed, at no cost
    for y in range(height):
        for x in range(y * line, y * line + length, BLOCK):
            if len(starts) == 1:  # each weight is then read once, and waiting for it is most of the time
                for line_start in range(0, BLOCK * BLOCK, 64):
                    prefetch(weights, at + _AHEAD + line_start)
            sums = sums + products(inputs, starts, x, weights, at)
            at += BLOCK * BLOCK
    return sums


@kernel
def _run(inputs: Pixels, table: Array, weights: Array, terms: Floats) -> Floats:
    count, rows, columns, depth = inputs.shape
    out = np.empty((0, 0, 0, 0), np.float32)
    tile = np.empty(4 * BLOCK, np.int32)
    for layer in range(len(table)):
        sets, height, width, stride, blocks, weights_at, terms_at = table[layer]
        window = (height, width * depth, columns * depth)
        down, across = (rows - height) // stride + 1, (columns - width) // stride + 1
        starts = np.empty(count * down * across, np.intp)
        for i in range(count):
            for y in range(down):
                for x in range(across):
                    starts[(i * down + y) * across + x] = (
                        (i * rows + y * stride) * columns + x * stride
                    ) * depth
        last = layer == len(table) - 1
        hidden = np.empty((0 if last else count, down, across, blocks * BLOCK), np.uint8)
        if last:
            out = np.empty((count, down, across, blocks * BLOCK), np.float32)
        for unit in range(sets * blocks):
            group, block = divmod(unit, blocks)
            at = weights_at + unit * height * window[1] * BLOCK
            scale, bias = load(terms, terms_at + 32 * unit, 16), load(terms, terms_at + 32 * unit + 16, 16)
            # Windows that share weights go together, which reads those weights once.
            first = group
            while first < len(starts):
                own = several(starts, first, sets)
                together = len(own) if first + (len(own) - 1) * sets < len(starts) else 1
                if together == 1:
                    store(tile, 0, _sum_windows(inputs, (starts[first],), window, weights, at))
                else:
                    store(tile, 0, _sum_windows(inputs, own, window, weights, at))
                for k in range(together):
                    value = convert(load(tile, k * BLOCK, 16), np.float32) * scale + bias
                    to = (first * blocks + block) * BLOCK
                    if last:
                        store(out, to, value)
                    else:
                        store(hidden, to, convert(at_most(at_least(value + 0.5, 0), LEVELS), np.uint8))
                    first += sets
        inputs, rows, columns, depth = hidden, down, across, blocks * BLOCK
    return out
