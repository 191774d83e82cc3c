"""The correlation filter paper as it stands, in SciPy: float32, real FFTs, and batches throughout.

It has the product's Gabor bank and normalisation, so that only the computation differs.
"""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

SIDE = 128
LEVELS = (128, 64, 32, 16, 8)
_PAD = LEVELS[1] // 2
_VARIANCE, _LAMBDA, _BATCH = 2, 0.07, 100  # lambda is for each sample and unit of window energy

_FREQUENCIES = scipy.fft.fftfreq(SIDE) + 1j * scipy.fft.fftfreq(SIDE)[:, None]
_CENTRES = (np.exp(1j * np.pi * np.arange(8) / 8) / np.array([3, 6, 12, 24, 48])[:, None]).reshape(-1, 1, 1)
_AWAY = np.log(_FREQUENCIES / _CENTRES + 1e-9)
_GABOR = np.exp(-((_AWAY.real / 0.43) ** 2 + (_AWAY.imag / 0.33) ** 2) / 2).astype(np.float32)
_GABOR[_GABOR < 1e-6] = 0
_WINDOWS = {n: np.outer(*[np.sin(np.pi * (np.arange(n) + 0.5) / n)] * 2).astype(np.float32) for n in LEVELS}


def placement(box: np.ndarray) -> tuple[float, np.ndarray]:
    """The scale and origin of the crop of a box enlarged by 20%."""
    scale = 1.2 * (box[2:] - box[:2]).mean() / SIDE
    return scale, (box[:2] + box[2:]) / 2 - scale * (SIDE - 1) / 2


def crop(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    scale, origin = placement(box)
    return ndimage.affine_transform(image, [scale] * 2, origin[::-1], (SIDE, SIDE), np.float32, 1, "nearest")


def features(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """(43, 128, 128) from a grey image."""
    grey = crop(image, box)
    maps = np.empty((43, SIDE, SIDE), np.float32)
    np.abs(scipy.fft.ifft2(scipy.fft.fft2(grey) * _GABOR, overwrite_x=True), out=maps[:40])
    maps[40], maps[41], maps[42] = abs(ndimage.sobel(grey, 1)), abs(ndimage.sobel(grey, 0)), np.log(grey + 16)
    contrast = np.sqrt(maps[:42], out=maps[:42])[:40].mean(0)
    maps[:42] *= 1 / (contrast + contrast.mean() / 2)
    maps -= maps.mean((1, 2), keepdims=True)
    maps *= 1 / np.sqrt(np.einsum("cyx,cyx->c", maps, maps) / SIDE**2 + 1e-6)[:, None, None]
    return maps


def _padded(maps: np.ndarray) -> np.ndarray:
    return np.pad(maps, [(0, 0)] * (maps.ndim - 2) + [(_PAD, _PAD)] * 2)


def _spectra(padded: np.ndarray, owners: np.ndarray, centres: np.ndarray, n: int) -> np.ndarray:
    """(patches, 43, frequencies) round whole-pixel centres."""
    x, y = (centres + _PAD - n // 2).T
    patches = sliding_window_view(padded, (n, n), (2, 3))[owners, :, y, x]
    patches *= _WINDOWS[n]
    return scipy.fft.rfft2(patches).reshape(len(centres), 43, -1)


def _targets(peaks: np.ndarray, n: int) -> np.ndarray:
    """(..., frequencies) of Gaussians at (..., 2) peaks."""
    along = np.exp(-((np.arange(n) - peaks[..., None]) ** 2) / (2 * _VARIANCE)).clip(1e-9).astype(np.float32)
    return scipy.fft.rfft2(along[..., 1, :, None] * along[..., 0, None, :]).reshape(*peaks.shape[:-1], -1)


def train(images: list[np.ndarray], boxes: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
    """Each level's filters, as (frequencies, points, 43). Level 0's Gram matrices serve all the points."""
    count, landmarks, _ = points.shape
    jobs = [(SIDE, slice(None))] + [(n, slice(p, p + 1)) for n in LEVELS[1:] for p in range(landmarks)]
    grams = [np.zeros((n * (n // 2 + 1), 43, 43), np.complex64) for n, _ in jobs]
    crosses = [np.zeros((len(g), 43, landmarks if g is grams[0] else 1), np.complex64) for g in grams]
    for first in range(0, count, _BATCH):
        rows = range(first, min(first + _BATCH, count))
        padded = _padded(np.array([features(images[i], boxes[i]) for i in rows]))
        truth = np.array([(points[i] - placement(boxes[i])[1]) / placement(boxes[i])[0] for i in rows])
        for (n, own), gram, cross in zip(jobs, grams, crosses, strict=True):
            centres = np.rint(truth[:, own.start]) if n < SIDE else np.full((len(rows), 2), SIDE // 2)
            centres = centres.astype(int).clip(0, SIDE - 1)
            x = np.ascontiguousarray(_spectra(padded, np.arange(len(rows)), centres, n).transpose(2, 1, 0))
            y = np.ascontiguousarray(
                _targets(truth[:, own] - centres[:, None] + n // 2, n).transpose(2, 0, 1)
            )
            conjugate = x.conj()
            gram += conjugate @ x.swapaxes(1, 2)
            cross += conjugate @ y
    levels: dict[int, list[np.ndarray]] = {n: [] for n in LEVELS}
    for (n, _), gram, cross in zip(jobs, grams, crosses, strict=True):
        gram += np.eye(43, dtype=np.float32) * np.float32(_LAMBDA * count * (_WINDOWS[n] ** 2).sum())
        levels[n].append(np.linalg.solve(gram, cross))
    # Level 0 is a product of matrices for each frequency; the others are sums over contiguous channels.
    filters = [np.concatenate(own, 2) for own in levels.values()]
    return [filters[0].swapaxes(1, 2).copy(), *(own.transpose(2, 1, 0).copy() for own in filters[1:])]


def locate(filters: list[np.ndarray], maps: np.ndarray) -> np.ndarray:
    """(points, 2) in the crop: the mean of the levels' peaks."""
    padded, peaks = _padded(maps)[None], []
    for n, bank in zip(LEVELS, filters, strict=True):
        if n == SIDE:
            spectra = scipy.fft.rfft2(maps * _WINDOWS[n]).reshape(43, -1).T.copy()
            products, corners = (bank @ spectra[..., None])[..., 0].T, 0
        else:
            spectra = _spectra(padded, np.zeros(len(bank), int), peaks[-1], n)
            spectra *= bank
            products, corners = spectra.sum(1), peaks[-1] - n // 2
        best = scipy.fft.irfft2(products.reshape(len(products), n, -1)).reshape(len(products), -1).argmax(1)
        peaks.append((corners + np.column_stack([best % n, best // n])).clip(0, SIDE - 1))
    return np.mean(peaks, 0)


def predict(filters: list[np.ndarray], image: np.ndarray, box: np.ndarray) -> np.ndarray:
    scale, origin = placement(box)
    return locate(filters, features(image, box)) * scale + origin
