"""The four kinds of correlation filter, each solved frequency by frequency from running sums.

A solver is given spectra X, as (frequencies, 2, samples, channels), and complex targets Y, as (frequencies,
samples, points). It returns H, as (frequencies, points, channels), such that the sum of X H over the
channels is near Y. Sums become means, so `ridge` is the paper's lambda for each sample.
"""

import numpy as np

from lineament.channels.spectra import Band, to_complex, to_parts
from lineament.core.types import Array, Floats

_CHUNK = 64  # frequencies whose matrices stay in the processor's cache


class Solver:
    def __init__(self, band: Band, channels: int, points: int, ridge: float, support: int) -> None:
        self.band, self.ridge, self.support, self.count = band, ridge, support, 0
        self.cross = np.zeros((len(band), points, channels), np.complex64)
        self.energy = np.zeros((len(band), *self.energy_shape(channels)), np.float32)

    @staticmethod
    def energy_shape(channels: int) -> tuple[int, ...]:
        return (channels,)

    def add(self, spectra: Floats, targets: Array, count: int) -> None:
        """Add `count` samples. Any others must be all zeros."""
        self.count += count
        for first in range(0, len(spectra), _CHUNK):
            own = slice(first, first + _CHUNK)
            self._add(spectra[own], targets[own], self.energy[own], self.cross[own])

    def _add(self, spectra: Floats, targets: Array, energy: Floats, cross: Array) -> None:
        raise NotImplementedError

    def solve(self) -> Array:
        raise NotImplementedError


def _cross(spectra: Floats, targets: Array) -> Array:
    """The sum of X* Y over samples, from real products, which spares a complex copy of X."""
    parts = np.ascontiguousarray(targets).view(np.float32).swapaxes(1, 2)[:, None] @ spectra
    return parts[:, 0, ::2] + parts[:, 1, 1::2] + 1j * (parts[:, 0, 1::2] - parts[:, 1, ::2])


class Mosse(Solver):
    """H = sum(X* Y) / (sum(X* X) + lambda). Several channels each answer alone, and are averaged."""

    def _add(self, spectra: Floats, targets: Array, energy: Floats, cross: Array) -> None:
        energy += np.einsum("fpsc,fpsc->fc", spectra, spectra)
        cross += _cross(spectra, targets)

    def solve(self) -> Array:
        return self.cross / (self.energy[:, None] + self.ridge * max(self.count, 1)) / self.cross.shape[2]


class Asef(Solver):
    """H = mean(X* Y / (X* X + epsilon)): the mean of the filters that each fit one sample."""

    def _add(self, spectra: Floats, targets: Array, energy: Floats, cross: Array) -> None:
        power = np.einsum("fpsc,fpsc->fs", spectra, spectra)
        cross += _cross(spectra, targets / (power[..., None] + np.float32(self.ridge)))

    def solve(self) -> Array:
        return self.cross / max(self.count, 1)


class Mccf(Solver):
    """Equation 4, which falls apart into one system of channels by channels for each frequency."""

    @staticmethod
    def energy_shape(channels: int) -> tuple[int, ...]:
        return channels, channels

    def _add(self, spectra: Floats, targets: Array, energy: Floats, cross: Array) -> None:
        # X* X has a symmetric real part and an antisymmetric imaginary part, so one real matrix holds
        # their sum. With X = A + iB, that is A'(A + B) + B'(B - A).
        real, imaginary = spectra[:, 0], spectra[:, 1]
        mixed = np.empty_like(spectra)
        np.add(real, imaginary, out=mixed[:, 0])
        np.subtract(imaginary, real, out=mixed[:, 1])
        shape = len(spectra), -1, spectra.shape[3]
        energy += spectra.reshape(shape).swapaxes(1, 2) @ mixed.reshape(shape)
        cross += _cross(spectra, targets)

    def _means(self) -> tuple[Array, Array]:
        """Sxx, and Sxy as (frequencies, channels, points)."""
        half = self.energy / np.float32(2 * max(self.count, 1))
        turned = half.swapaxes(1, 2)
        return half + turned + 1j * (half - turned), self.cross.swapaxes(1, 2) / max(self.count, 1)

    def solve(self) -> Array:
        gram, cross = self._means()
        gram += self.ridge * np.eye(gram.shape[1], dtype=np.float32)
        return np.linalg.solve(gram, cross).swapaxes(1, 2)


class Limited(Mccf):
    """Limited boundaries: a filter of `support` cells, learnt from larger patches by ADMM.

    Few of a large patch's circular shifts wrap round under a small filter. The band must be the whole one.
    """

    steps = 120

    def solve(self) -> Array:
        gram, cross = self._means()
        # In the eigenvectors' terms, (Sxx + mu) is diagonal for every mu.
        values, vectors = np.linalg.eigh(gram)
        values, back = np.maximum(values, 0)[..., None], vectors.conj().swapaxes(1, 2)
        reach = self.band.side // 2
        inside = abs(np.arange(-reach, reach + 1)) <= self.support // 2
        mask = np.outer(inside, inside)[..., None]
        small, multiplier, mu = np.zeros_like(cross), np.zeros_like(cross), 0.01
        for _ in range(self.steps):
            free = vectors @ (back @ (cross + mu * small - multiplier) / (values + mu))
            cropped = self.band.synthesise(to_parts(mu * free + multiplier), reach) * mask
            small = to_complex(self.band.analyse(cropped, windowed=False)).reshape(cross.shape) / (
                mu + self.ridge
            )
            multiplier += mu * (free - small)
            mu = min(1.1 * mu, 20)
        return small.swapaxes(1, 2)


SOLVERS: dict[str, type[Solver]] = {"mccf": Mccf, "mosse": Mosse, "asef": Asef, "limited": Limited}
