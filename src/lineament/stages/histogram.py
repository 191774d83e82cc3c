"""Histogram regression: a network reads orientation histograms round the shape and returns its update."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineament.channels.channel import Channel
from lineament.channels.registry import find_channel
from lineament.compute.kernels import kernel
from lineament.core.parts import Part
from lineament.core.types import Array, Floats, Pixels
from lineament.stages.network import Network
from lineament.stages.stage import ShapeBatch, Stage


@dataclass(frozen=True, eq=False, repr=False)
class Sites(Part):
    """Where histograms are read; see describe_sites."""

    kind = "sites"
    reference: Floats
    between: Array  # (sites, 2) point indices
    edges: Floats  # (5,)
    gain: float
    channel: str = "orientation"

    def __post_init__(self) -> None:
        points, _ = self.coordinates("reference", None)
        self.array("between", np.int32, None, 2, below=points)
        self.array("edges", np.float32, 5)
        self.number("gain", 0, 1e6)
        self.expect((np.diff(self.edges) > 0).all(), "cell edges that do not rise")

    @cached_property
    def _channel(self) -> Channel:
        return find_channel("histogram", self.channel)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.between), 1, self._channel.depth

    def describe(self, batch: ShapeBatch) -> Pixels:
        channel = self._channel
        maps = batch.maps(channel.prepare)
        return channel.describe(maps, batch.shapes, self.reference, self.between, self.edges, self.gain)


@dataclass(frozen=True, eq=False, repr=False)
class SiteNetwork(Part):
    """A network that answers a question about a fit from the histograms at its sites."""

    kind = "site_network"
    sites: Sites
    network: Network

    def __post_init__(self) -> None:
        self.expect(isinstance(self.sites, Sites) and isinstance(self.network, Network), "the wrong parts")
        self.expect(self.network.output_shape(self.sites.shape)[:2] == (1, 1), "a network of the wrong shape")

    @cached_property
    def outputs(self) -> int:
        return self.network.layers[-1].bias.shape[1]

    def __call__(self, batch: ShapeBatch) -> Floats:
        """(n, outputs)."""
        return self.network(self.sites.describe(batch))[:, 0, 0, : self.outputs]


@dataclass(frozen=True, eq=False, repr=False)
class HistogramStage(Stage):
    kind = "histogram"
    regressor: SiteNetwork

    def __post_init__(self) -> None:
        self.expect(isinstance(self.regressor, SiteNetwork), "no regressor")
        object.__setattr__(self, "reference", self.regressor.sites.reference)
        self.expect(self.regressor.outputs == self.reference.size, "outputs for other points")

    def apply(self, batch: ShapeBatch) -> None:
        _move(batch.shapes, self.regressor.network(self.regressor.sites.describe(batch)))

    def summary(self) -> str:
        widths = "-".join(str(layer.bias.shape[1]) for layer in self.regressor.network.layers)
        return f"{len(self.regressor.sites.between)} sites, layers of {widths}"


@dataclass(frozen=True, eq=False, repr=False)
class PointStage(Stage):
    """Each point moves by what its own site shows."""

    kind = "points"
    sites: Sites
    network: Network

    def __post_init__(self) -> None:
        self.expect(isinstance(self.sites, Sites) and isinstance(self.network, Network), "the wrong parts")
        object.__setattr__(self, "reference", self.sites.reference)
        fits = self.network.output_shape(self.sites.shape) == (len(self.reference), 1, 2)
        self.expect(fits, "outputs for other points")

    def apply(self, batch: ShapeBatch) -> None:
        batch.shapes[..., :2] += self.network(self.sites.describe(batch))[:, :, 0, :2]

    def summary(self) -> str:
        return "a linear map for each"


@kernel
def _move(shapes: Floats, outputs: Floats) -> None:
    """Slicing and adding in NumPy would be a twentieth of a prediction."""
    count, points, dimensions = shapes.shape
    for i in range(count):
        for p in range(points):
            for axis in range(dimensions):
                shapes[i, p, axis] += outputs[i, 0, 0, p * dimensions + axis]
