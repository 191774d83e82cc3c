"""The low frequencies of square patches, and the way back.

A filter's target is a Gaussian, so high frequencies carry nothing, and its response is needed only where
it searches. Products with a few rows of the Fourier matrix are then quicker than whole FFTs, they take the
cosine window at no cost, and they leave the channels of one frequency side by side.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lineament.compute.kernels import clamp, kernel
from lineament.compute.vectors import load, store
from lineament.core.types import Array, Floats


@dataclass(frozen=True)
class Band:
    """Up to `cycles` waves across a patch. Its `side`, in cells, is odd, and its middle cell is the origin.

    Spectra are (frequencies, 2, m): real and imaginary parts, for the half plane that real values need.
    """

    side: int
    cycles: int
    taper: float = 1  # the power of the cosine window; 0 is no window

    def __len__(self) -> int:
        return (self.cycles + 1) * (2 * self.cycles + 1)

    @property
    def window(self) -> Array:
        """The cosine window along one axis. It has unit energy: white noise keeps its variance."""
        window = np.cos(np.pi * (np.arange(self.side) - self.side // 2) / (self.side + 1)) ** self.taper
        return window / np.linalg.norm(window)

    def analyse(self, patches: Floats, windowed: bool = True) -> Floats:
        """Spectra of (side, side, ...) patches."""
        down, across = _analysis(self, windowed)
        half = down @ patches.reshape(self.side, -1)
        return (across @ half.reshape(self.cycles + 1, 2 * self.side, -1)).reshape(len(self), 2, -1)

    def synthesise(self, spectra: Floats, reach: int, step: float = 1.0) -> Floats:
        """(2 * reach + 1, 2 * reach + 1, m) values round the origin, `step` cells apart."""
        down, across = _synthesis(self, reach, step)
        half = across @ spectra.reshape(self.cycles + 1, across.shape[1], -1)
        return (down @ half.reshape(down.shape[1], -1)).reshape(len(down), len(down), -1)

    def gaussians(self, centres: Array, variance: float) -> Array:
        """(frequencies, ...) complex spectra of Gaussians of height 1 at (..., 2) centres, in cells."""
        rates = 2 * np.pi * np.arange(-self.cycles, self.cycles + 1) / self.side
        rates = rates.reshape(-1, *[1] * centres.ndim)
        along = np.sqrt(2 * np.pi * variance) * np.exp(-variance * rates**2 / 2 - 1j * rates * centres)
        along = along.astype(np.complex64)
        return (along[self.cycles :, None, ..., 1] * along[..., 0]).reshape(len(self), *centres.shape[:-1])


def _fourier(band: Band, places: Array, weights: Array | float) -> tuple[Array, Array]:
    """Real matrices for the transform down a real patch, and then across its complex rows."""
    waves = np.exp(-2j * np.pi * np.outer(np.arange(-band.cycles, band.cycles + 1), places) / band.side)
    real, imaginary = waves.real * weights, waves.imag * weights
    down = np.stack([real, imaginary], 1)[band.cycles :]
    across = np.stack([np.hstack([real, -imaginary]), np.hstack([imaginary, real])], 1)
    return down.reshape(-1, len(places)), across.reshape(-1, 2 * len(places))


@lru_cache(64)
def _analysis(band: Band, windowed: bool) -> tuple[Floats, Floats]:
    down, across = _fourier(band, np.arange(band.side) - band.side // 2, band.window if windowed else 1.0)
    return down.astype(np.float32), across.astype(np.float32)


@lru_cache(64)
def _synthesis(band: Band, reach: int, step: float) -> tuple[Floats, Floats]:
    down, across = _fourier(band, np.arange(-reach, reach + 1) * step, 1 / band.side)
    down[2:] *= 2  # for the other half plane
    return np.ascontiguousarray(down.T, np.float32), np.ascontiguousarray(across.T, np.float32)


def to_complex(spectra: Floats) -> Array:
    return spectra[:, 0] + 1j * spectra[:, 1]


def to_parts(spectra: Array) -> Floats:
    return np.stack([spectra.real, spectra.imag], 1, dtype=np.float32).reshape(len(spectra), 2, -1)


def patch_spectra(maps: Floats, centres: Floats, owners: Array, band: Band) -> tuple[Floats, Floats]:
    """The spectra of what cut_patches cuts, and the middles."""
    patches, middles = cut_patches(maps, owners, centres, band.side)
    return band.analyse(patches), middles


@kernel
def cut_patches(maps: Floats, owners: Array, centres: Floats, side: int) -> tuple[Floats, Floats]:
    """(side, side, n, channels) from (m, H, W, channels) maps, with zeros beyond them; and the middles.

    Patch i lies in maps[owners[i]], round the cell that is nearest to centres[i].
    """
    _, height, width, depth = maps.shape
    patches, middles = np.empty((side, side, len(owners), depth), np.float32), np.empty_like(centres)
    for i in range(len(owners)):
        middles[i, 0] = int(clamp(centres[i, 0] + 0.5, 0.0, width - 1.0))
        middles[i, 1] = int(clamp(centres[i, 1] + 0.5, 0.0, height - 1.0))
    for y in range(side):
        for x in range(side):
            for i in range(len(owners)):
                u, v = int(middles[i, 0]) + x - side // 2, int(middles[i, 1]) + y - side // 2
                inside = 0 <= u < width and 0 <= v < height
                source, to = (
                    ((owners[i] * height + v) * width + u) * depth,
                    ((y * side + x) * len(owners) + i) * depth,
                )
                if depth < 8 or not inside:
                    for c in range(depth):
                        patches[y, x, i, c] = maps[owners[i], v, u, c] if inside else 0
                else:
                    for c in range(0, depth, 8):
                        start = min(c, depth - 8)
                        store(patches, to + start, load(maps, source + start, 8))
    return patches, middles
