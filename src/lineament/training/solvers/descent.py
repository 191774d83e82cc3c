"""Gradient descent for the small networks, in NumPy, and their conversion to integers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lineament.channels.orientation import LEVELS
from lineament.compute.kernels import kernel
from lineament.compute.vectors import load, store
from lineament.core.types import Array, Floats, Pixels
from lineament.stages.network import MAX_SWING, Layer, Network, Shape, swing

CENTRE, SPREAD = 20, 16  # roughly the mean and deviation of input levels
Loss = Callable[[Floats], Array]  # from (n, outputs) to the gradient of each sample's loss


class Plan(NamedTuple):
    """One layer. A window of None is the whole input; `local` gives each window its own weights."""

    outputs: int
    window: tuple[int, int] | None = None
    stride: int = 1
    local: bool = False
    dropout: float = 0.0


class _Layer:
    def __init__(self, plan: Plan, shape: Shape, gain: float, rng: np.random.Generator) -> None:
        self.plan, self.input_shape, self.window = plan, shape, plan.window or shape[:2]
        rows, columns = (
            (side - part) // plan.stride + 1 for side, part in zip(shape, self.window, strict=False)
        )
        self.output_shape = rows, columns, plan.outputs
        self.sets, fan_in = rows * columns if plan.local else 1, self.window[0] * self.window[1] * shape[2]
        self.copies = self.window != shape[:2] and (self.window, plan.stride) != ((1, 1), 1)
        self.weights = rng.standard_normal((self.sets, fan_in, plan.outputs), np.float32) * np.float32(
            gain / fan_in**0.5
        )
        self.bias = np.zeros((self.sets, plan.outputs), np.float32)
        self.moments = [np.zeros((2, part.size), np.float32) for part in (self.weights, self.bias)]
        # Adam moves every weight equally fast, so a unit with many inputs needs smaller steps.
        self.pace = min(1, (256 / fan_in) ** 0.5)

    def by_set(self, values: Floats, width: int) -> Floats:
        return values.reshape(-1, self.sets, width).transpose(1, 0, 2)

    def forward(self, inputs: Floats) -> Floats:
        count = len(inputs)
        self.rows = inputs
        if self.copies:
            self.rows = np.empty((count, *self.output_shape[:2], self.weights.shape[1]), np.float32)
            _exchange(inputs, self.rows, self.window[0], self.plan.stride, False)
        out = np.empty((count, *self.output_shape), np.float32)
        np.matmul(
            self.by_set(self.rows, self.weights.shape[1]),
            self.weights,
            out=self.by_set(out, self.plan.outputs),
        )
        return out

    def backward(self, gradient: Floats, first: bool) -> tuple[Floats, Floats]:
        """The gradients of the weights and, unless it is the first layer, of the input."""
        fan_in, by_set = self.weights.shape[1], self.by_set(gradient, self.plan.outputs)
        of_weights = self.by_set(self.rows, fan_in).transpose(0, 2, 1) @ by_set
        if first:
            return of_weights, gradient
        of_rows = np.empty_like(self.rows)
        np.matmul(by_set, self.weights.transpose(0, 2, 1), out=self.by_set(of_rows, fan_in))
        if not self.copies:
            return of_weights, of_rows
        of_inputs = np.zeros((len(gradient), *self.input_shape), np.float32)
        _exchange(of_inputs, of_rows, self.window[0], self.plan.stride, True)
        return of_weights, of_inputs


class NetworkTrainer:
    """A network in floats, trained by AdamW with a warm-up and a linear decay over `steps`."""

    def __init__(
        self,
        shape: Shape,
        plans: Sequence[Plan],
        steps: int,
        rate: float,
        decay: float,
        rng: np.random.Generator,
    ) -> None:
        self.layers: list[_Layer] = []
        for position, plan in enumerate(plans, 1):
            self.layers.append(_Layer(plan, shape, 0.1 if position == len(plans) else 1.2, rng))
            shape = self.layers[-1].output_shape
        self.steps, self.rate, self.decay, self.rng, self.taken = steps, rate, decay, rng, 0

    def step(self, inputs: Pixels, loss: Loss) -> None:
        *hidden, outputs = self._forward(inputs, dropout=True)
        gradient = (
            (loss(outputs.reshape(len(inputs), -1)) / len(inputs)).astype(np.float32).reshape(outputs.shape)
        )
        self.taken += 1
        schedule = min(
            self.taken / (0.04 * self.steps + 1), 1, max(1.4 * (1 - self.taken / self.steps), 0.01)
        )
        for position, layer in reversed(list(enumerate(self.layers))):
            flat = gradient.reshape(-1, layer.bias.size)
            of_bias = (
                flat.sum(0) if position == len(hidden) else _gate(flat, hidden[position].reshape(flat.shape))
            )
            of_weights, gradient = layer.backward(gradient, first=position == 0)
            self.move_weights(position, of_weights, self.rate * schedule)
            _adam(layer.bias.ravel(), of_bias, layer.moments[1], self.rate * schedule, 0.0, self.taken)

    def move_weights(self, position: int, gradient: Floats, rate: float) -> None:
        layer = self.layers[position]
        weights, moments = layer.weights.ravel(), layer.moments[0]
        _adam(weights, gradient.ravel(), moments, rate * layer.pace, rate * self.decay, self.taken)

    def start_from(self, network: Network, output_scale: float = 1.0) -> None:
        """Undo `export` of a network with the same plans, or narrower ones.

        A hidden level becomes what an input level does. Further units stay random, and count for nothing yet.
        """
        for own, layer in zip(self.layers, network.layers, strict=True):
            sets, *_, inputs, outputs = layer.weights.shape
            weights = layer.weights.reshape(sets, -1, inputs, outputs) * layer.scale[:, None, None]
            gain = SPREAD / output_scale if own is self.layers[-1] else 1
            shared = own.weights.reshape(sets, weights.shape[1], -1, own.plan.outputs)[..., :outputs]
            shared[:, :, :inputs], shared[:, :, inputs:] = weights * gain, 0
            shift = CENTRE * weights.sum((1, 2)) * (own is self.layers[0])
            own.bias[:, :outputs] = (layer.bias + shift) * gain / SPREAD

    def _forward(self, inputs: Pixels, dropout: bool) -> list[Floats]:
        values, outputs = _standardise(inputs.ravel()).reshape(inputs.shape), []
        for layer in self.layers:
            values = layer.forward(values)
            flat, chance = values.reshape(-1, layer.bias.size), layer.plan.dropout * dropout
            if layer is self.layers[-1]:
                flat += layer.bias.ravel()
            else:
                dice = np.frombuffer(self.rng.bytes(flat.shape[1] + 4096 if chance else 0), np.uint8)
                _rectify(flat, layer.bias.ravel(), dice, round(256 * chance))
            outputs.append(values)
        return outputs

    def export(self, examples: Pixels, output_scale: float = 1.0) -> Network:
        """The network in integers. `examples` show how large each hidden unit gets."""
        peaks: list[Array] = [np.full(layer.bias.shape, 1e-6, np.float32) for layer in self.layers]
        for first in range(0, len(examples), 256):
            for peak, values in zip(
                peaks, self._forward(examples[first : first + 256], dropout=False), strict=True
            ):
                np.maximum(peak, values.reshape(-1, *peak.shape).max(0), out=peak)
        layers: list[Layer] = []
        unit = np.full(self.layers[0].input_shape, 1 / SPREAD)
        for layer, peak in zip(self.layers, peaks, strict=True):
            weights = layer.weights * unit[: layer.window[0], : layer.window[1]].reshape(1, -1, 1)
            # Rounding can add a half to each of the eight weights of a swing.
            step = np.maximum(abs(weights).max(1) / 127, swing(weights) / (MAX_SWING - 4)) + 1e-14
            whole = np.rint(weights / step[:, None])
            bias = layer.bias - (CENTRE * whole.sum(1) * step if not layers else 0)
            # A unit that the examples barely woke may fire harder later.
            own = np.maximum(peak, np.median(peak) / 2) / LEVELS
            gain = output_scale if layer is self.layers[-1] else 1 / own
            shaped = whole.astype(np.int8).reshape(layer.sets, *layer.window, -1, layer.plan.outputs)
            layers.append(
                Layer(
                    shaped,
                    (step * gain).astype(np.float32),
                    (bias * gain).astype(np.float32),
                    layer.plan.stride,
                )
            )
            rows, columns, outputs = layer.output_shape
            unit = np.broadcast_to(own, (rows * columns, outputs)).reshape(layer.output_shape)
        return Network(tuple(layers))


@kernel
def _standardise(levels: Pixels) -> Floats:
    out = np.empty(len(levels), np.float32)
    for i in range(len(levels)):
        out[i] = (np.float32(levels[i]) - np.float32(CENTRE)) * np.float32(1 / SPREAD)
    return out


@kernel
def _exchange(maps: Floats, rows: Floats, height: int, stride: int, backwards: bool) -> None:
    """Copy each window of the maps into a row, or add each row back onto its window."""
    count, down, across, fan_in = rows.shape
    _, map_rows, map_columns, depth = maps.shape
    length, at = fan_in // height, 0
    for i in range(count):
        for y in range(down):
            for x in range(across):
                for line in range(y * stride, y * stride + height):
                    start = ((i * map_rows + line) * map_columns + x * stride) * depth
                    for k in range(start, start + length, 8):
                        if backwards:
                            store(maps, k, load(maps, k, 8) + load(rows, at, 8))
                        else:
                            store(rows, at, load(maps, k, 8))
                        at += 8


@kernel
def _rectify(values: Floats, bias: Floats, dice: Pixels, drop: int) -> None:
    """Add the bias and cut at zero; then drop the units whose die, out of 256, is below `drop`."""
    gain, zero = np.float32(256 / (256 - drop)), np.float32(0)
    for i in range(len(values)):
        for j in range(len(bias)):
            values[i, j] = max(values[i, j] + bias[j], zero) * gain
        if drop:
            own = dice[i * 31 % 4096 :]
            for j in range(len(bias)):
                values[i, j] = values[i, j] if own[j] >= drop else zero


@kernel
def _gate(gradient: Floats, outputs: Floats) -> Floats:
    """Stop the gradient at units that were off, and return that of the bias."""
    summed = np.zeros(gradient.shape[1], np.float32)
    for i in range(len(gradient)):
        for j in range(len(summed)):
            gradient[i, j] = gradient[i, j] if outputs[i, j] > 0 else np.float32(0)
            summed[j] += gradient[i, j]
    return summed


@kernel
def _adam(weights: Floats, gradient: Floats, moments: Floats, rate: float, decay: float, taken: int) -> None:
    f = np.float32
    step, keep = f(rate * np.sqrt(1 - 0.99**taken) / (1 - 0.9**taken)), f(1 - decay)
    means, squares = moments[0], moments[1]
    for i in range(len(weights)):
        # The tiny terms keep an idle weight's moments from sinking into slow subnormal numbers.
        means[i] = f(0.9) * means[i] + f(0.1) * gradient[i] + f(1e-25)
        squares[i] = f(0.99) * squares[i] + f(0.01) * gradient[i] * gradient[i] + f(1e-20)
        weights[i] = weights[i] * keep - step * means[i] / (np.sqrt(squares[i]) + f(1e-8))
