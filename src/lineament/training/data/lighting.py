"""Augmentation of grey levels: things in front of the object, cuts, uneven light, blur and noise."""

import numpy as np

from lineament.compute.kernels import kernel
from lineament.compute.vectors import at_least, at_most, load, store
from lineament.core.types import Array, Floats

_RAMP = np.arange(16, dtype=np.float32)
_NOISE = np.random.default_rng(0).standard_normal(2**16, np.float32)


def cover(crops: Floats, places: Array, size: float, chance: float, rng: np.random.Generator) -> None:
    """Paste ellipses from other crops over some of the (n, k, 2) `places` of objects of `size` pixels."""
    count, height, width = crops.shape
    for share in (chance, chance / 3):
        hit = np.flatnonzero(rng.random(count) < share)
        n = len(hit)
        centres = places[hit, rng.integers(places.shape[1], size=n)] + rng.normal(0, 0.1 * size, (n, 2))
        radii = size * np.exp(rng.uniform(np.log([0.1, 0.03]), np.log([0.5, 0.27]), (n, 2)))
        contrast = rng.uniform(0, 1.2, n) * (rng.random(n) < 0.8)
        level = rng.uniform(0, 230, n) - 110 * contrast
        blots = np.column_stack([np.nan_to_num(centres), radii, rng.uniform(0, np.pi, n), contrast, level])
        _paste(crops, hit, rng.integers([count, height, width], size=(n, 3)), blots)


def cut_off(crops: Floats, boxes: Array, chance: float, rng: np.random.Generator) -> None:
    """Let a picture's edge, or a black border, take up to a third from sides of some (n, 4) boxes."""
    chosen = rng.random((len(crops), 1)) < chance * 1.3
    for i, side in np.argwhere(chosen & (rng.random((len(crops), 4)) < 0.35)):
        lines = crops[i] if side % 2 else crops[i].T
        near, far = boxes[i, side], boxes[i, side ^ 2]
        edge = int(np.clip(near + (far - near) * (0.36 * rng.random() ** 1.5 - 0.03), 0, len(lines) - 1))
        lines[slice(edge) if side < 2 else slice(edge, None)] = lines[edge] * (rng.random() < 0.65)


def relight(crops: Floats, size: float, strength: float, rng: np.random.Generator) -> None:
    """Change exposure and contrast, shade one side, blur or sharpen, and add noise. 1 suits photographs."""
    count, height, width = crops.shape

    def sometimes(chance: float, values: Array | float) -> Array:
        return np.where(rng.random(count) < chance * strength, values, 0.0)

    angle, edge = rng.uniform(0, 2 * np.pi, count), size * np.exp(rng.uniform(-3.5, 0.3, count))
    across, down = np.cos(angle) / edge, np.sin(angle) / edge
    through = rng.normal([width / 2, height / 2], 0.25 * size, (count, 2))
    harsh = sometimes(0.12, rng.uniform(0.3, 2.5, count))
    middle = crops[:, height // 3 : -height // 3 : 4, width // 3 : -width // 3 : 4].mean((1, 2))
    light = [
        1 + harsh,
        -harsh * middle * rng.uniform(0.5, 1.3, count),
        sometimes(0.8, rng.uniform(-0.9, 0.9, count)) / 255,
        np.exp(sometimes(0.6, rng.uniform(-1.2, 0.3, count))),
        sometimes(0.4, rng.uniform(0, 0.65, count)),
        *(across, down, 0.5 - across * through[:, 0] - down * through[:, 1]),
        sometimes(0.4, rng.uniform(0, 5, count)),
    ]
    variance = sometimes(0.3, (size * 0.02 * rng.random(count)) ** 2)
    _blur(crops, np.where(variance > 0, variance, -0.4 * rng.random(count)))
    _light(crops, np.column_stack(light), _NOISE, rng.integers(len(_NOISE) - width, size=(count, height)))


@kernel
def _paste(crops: Floats, targets: Array, donors: Array, blots: Array) -> None:
    _, height, width = crops.shape
    for k in range(len(targets)):
        cx, cy, long, short, angle, contrast, level = blots[k]
        donor, down, across = donors[k]
        cos, sin, reach = np.cos(angle), np.sin(angle), max(long, short)
        for y in range(max(int(cy - reach), 0), min(int(cy + reach) + 1, height)):
            source, row = crops[donor, (y + down) % height], crops[targets[k], y]
            for x in range(max(int(cx - reach), 0), min(int(cx + reach) + 1, width)):
                u, v = (
                    ((x - cx) * cos + (y - cy) * sin) * (1 / long),
                    ((y - cy) * cos - (x - cx) * sin) * (1 / short),
                )
                inside = min((1 - u * u - v * v) * short * 0.4, 1.0)
                if inside > 0:
                    value = source[x + across - width] * contrast + level
                    row[x] += inside * (min(max(value, 0.0), 255.0) - row[x])


@kernel
def _blur(crops: Floats, variances: Array) -> None:
    """Passes of three ever wider taps, until the variance is spent. A negative variance sharpens."""
    _, height, width = crops.shape
    spare = np.empty((height, width + 64), np.float32)
    for i in range(len(crops)):
        left, step = variances[i], 1
        while abs(left) > 0.02 and step <= 32:
            side = min(left / (2 * step * step), 0.25)
            for y in range(height):
                above, below = (
                    (i * height + max(y - step, 0)) * width,
                    (i * height + min(y + step, height - 1)) * width,
                )
                for x in range(0, width, 16):
                    ends = load(crops, above + x, 16) + load(crops, below + x, 16)
                    middle = load(crops, (i * height + y) * width + x, 16)
                    store(spare, y * (width + 64) + 32 + x, middle * (1 - 2 * side) + ends * side)
                for x in range(step):
                    spare[y, 31 - x], spare[y, 32 + width + x] = spare[y, 32], spare[y, 31 + width]
            for y in range(height):
                for x in range(0, width, 16):
                    at = y * (width + 64) + 32 + x
                    ends = load(spare, at - step, 16) + load(spare, at + step, 16)
                    store(
                        crops,
                        (i * height + y) * width + x,
                        load(spare, at, 16) * (1 - 2 * side) + ends * side,
                    )
            left, step = left - 2 * side * step * step, 2 * step


@kernel
def _light(crops: Floats, light: Array, noise: Floats, noise_starts: Array) -> None:
    _, height, width = crops.shape
    for i in range(len(crops)):
        contrast, black, curve, gain, shade, across, down, offset, grain = light[i]
        for y in range(height):
            for x in range(0, width, 16):
                at = (i * height + y) * width + x
                value = at_most(at_least(load(crops, at, 16) * contrast + black, 0), 255)
                value = value + value * (value - 255) * curve
                shadow = at_most(
                    at_least(load(_RAMP, 0, 16) * across + (x * across + y * down + offset), 0), 1
                )
                value = value * (shadow * (-shade * gain) + gain) + load(
                    noise, noise_starts[i, y] + x, 16
                ) * (grain * gain)
                store(crops, at, at_most(at_least(value, 0), 255))
