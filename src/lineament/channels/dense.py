"""The channels that correlation filters read: maps of the whole crop, with one value in each cell.

They are large, so each takes a (1, height, width) stack of one crop. It gives (1, rows, columns, channels),
each channel with zero mean and unit variance.
"""

from functools import lru_cache

import numpy as np
lazy import scipy.fft

from lineament.channels.orientation import orientation_levels
from lineament.compute.kernels import kernel
from lineament.compute.vectors import full, load, total
from lineament.core.types import Array, Floats

WAVELENGTHS = (3, 6, 12, 24, 48)  # pixels
ORIENTATIONS = 8
GABOR_DEPTH = len(WAVELENGTHS) * ORIENTATIONS + 3
_RADIAL, _ANGULAR = 0.43, 0.33  # deviations, in the logarithm of frequency and in radians


def gabor(crop: Floats, cell: int) -> Floats:
    return _interleave(gabor_planes(crop[0], cell))


def hog(crop: Floats, _: int) -> Floats:
    """Histograms of eight signed directions, normalised by the contrast round them."""
    return _interleave(np.ascontiguousarray(orientation_levels(crop)[0].transpose(2, 0, 1), np.float32))


def intensity(crop: Floats, cell: int) -> Floats:
    return _interleave(_logarithm(crop[0], cell))


def _pooled(plane: Floats, cell: int) -> Floats:
    if cell == 1:
        return plane
    rows = plane[::2] + plane[1::2]
    return rows[:, ::2] + rows[:, 1::2]


def _logarithm(crop: Floats, cell: int) -> Floats:
    """Power-normalised: the logarithm, which is then standardised."""
    return _pooled(np.log(crop + 16), cell)[None] * 32


def gabor_planes(crop: Floats, cell: int) -> Floats:
    """The paper's 43: 40 Gabor magnitudes, the horizontal and vertical Sobel magnitudes, and intensity."""
    height, width = crop.shape
    corners, gains = _gabor_bank(height, width, cell)
    planes = np.empty((GABOR_DEPTH, *gains.shape[1:]), np.float32)
    spectrum = np.tile(scipy.fft.fft2(crop), (2, 2))
    for first in range(0, len(gains), ORIENTATIONS):  # a scale at a time stays in the processor's cache
        own = slice(first, first + ORIENTATIONS)
        np.abs(
            scipy.fft.ifft2(_passed(spectrum, corners[own], gains[own]), overwrite_x=True), out=planes[own]
        )
    padded = np.pad(crop, 1, "edge")
    across, down = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
    planes[-3] = _pooled(abs(across[:-2] + 2 * across[1:-1] + across[2:]), cell)
    planes[-2] = _pooled(abs(down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]), cell)
    # Square roots, over the contrast at each place, so that a strong edge does not outvote a landmark.
    contrast = np.sqrt(planes[:-1], out=planes[:-1])[:-2].mean(0)
    planes[:-1] *= 10 / (contrast + contrast.mean() / 2 + 0.01)
    planes[-1:] = _logarithm(crop, cell)
    return planes


@lru_cache(8)
def _gabor_bank(height: int, width: int, cell: int) -> tuple[Array, Floats]:
    """Log-Gabor gains, each on the part of the spectrum round its own frequency, and where those parts begin.

    Shifting a spectrum changes only the phase, so the small inverse transform of that part gives the
    magnitude at one pixel in each cell.
    """
    corners, gains = [], []
    rows, columns = height // cell, width // cell
    for wavelength in WAVELENGTHS:
        for angle in np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS:
            centre = np.exp(1j * angle) / wavelength
            top = int(np.clip(centre.imag * height - rows / 2, -height / 2, height / 2 - rows))
            left = int(np.clip(centre.real * width - columns / 2, -width / 2, width / 2 - columns))
            frequency = (left + np.arange(columns)) / width + 1j * (top + np.arange(rows)[:, None]) / height
            away = np.log(frequency / centre + 1e-9)
            gain = np.exp(-((away.real / _RADIAL) ** 2 + (away.imag / _ANGULAR) ** 2) / 2)
            corners.append((top % height, left % width))
            gains.append(np.where(gain > 1e-6, gain, 0))  # tiny floats are slow
    return np.array(corners), np.array(gains, np.float32)


@kernel
def _passed(spectrum: Array, corners: Array, gains: Floats) -> Array:
    out = np.empty(gains.shape, np.complex64)
    for k in range(len(gains)):
        for y in range(gains.shape[1]):
            row = spectrum[corners[k, 0] + y, corners[k, 1] :]
            for x in range(gains.shape[2]):
                out[k, y, x] = complex(row[x].real * gains[k, y, x], row[x].imag * gains[k, y, x])
    return out


@kernel
def _interleave(planes: Floats) -> Floats:
    """Standardise planes whose width is a multiple of 8, and put the channels last."""
    depth, height, width = planes.shape
    size, out = height * width, np.empty((height, width, depth), np.float32)
    means, gains = np.empty(depth, np.float32), np.empty(depth, np.float32)
    for c in range(depth):
        sums = squares = full(np.float32(0), 8)
        for at in range(c * size, (c + 1) * size, 8):
            values = load(planes, at, 8) - planes[c, 0, 0]
            sums, squares = sums + values, squares + values * values
        mean = total(sums) / size
        # The constant keeps a flat crop's rounding errors small.
        means[c], gains[c] = mean + planes[c, 0, 0], 1 / np.sqrt(abs(total(squares) / size - mean**2) + 1e-3)
    for y in range(height):
        for c in range(depth):
            mean, gain = means[c], gains[c]
            for x in range(width):
                out[y, x, c] = (planes[c, y, x] - mean) * gain
    return out.reshape(1, height, width, depth)
