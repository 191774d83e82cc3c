"""Windows round an object, and the verifier, which judges one at a time."""

from dataclasses import dataclass

import numpy as np

from lineament.channels.orientation import BINS, orientation_levels
from lineament.channels.resampling import crop_image
from lineament.compute.threads import shared_map
from lineament.core.parts import Part
from lineament.core.types import Array, Floats, Pixels
from lineament.detection.boxes import OUTPUTS, decode
from lineament.shapes.geometry import box_frames
from lineament.stages.network import Network

STRIDE = 4  # pixels between the scan's windows
BORDER = 4  # pixels round a window that its contrast is measured over
_BATCH = 32


@dataclass(frozen=True, eq=False, repr=False)
class Window(Part):
    """A window of `height` x `width` pixels round an object whose box has `size` pixels."""

    kind = "window"
    height: int
    width: int
    size: float

    def __post_init__(self) -> None:
        self.whole("height", 8, 512)
        self.whole("width", 8, 512)
        self.number("size", 8, 64)
        self.expect(
            self.height % STRIDE == self.width % STRIDE == 0, "a size that the stride does not divide"
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height // 2, self.width // 2, BINS

    @property
    def crop_size(self) -> tuple[int, int]:
        return self.height + 2 * BORDER, -(-(self.width + 2 * BORDER) // 16) * 16

    def transforms(self, frames: Array) -> Floats:
        """From a crop's pixels to the image's, for objects in `frames`."""
        linear = frames[..., :2] / self.size
        centre = np.array([self.width - 1, self.height - 1]) / 2 + BORDER
        return np.concatenate(
            [linear, (frames[..., 2] - linear @ centre)[..., None]], axis=-1, dtype=np.float32
        )

    def levels(self, crops: Floats) -> Pixels:
        rows, columns, _ = self.shape
        return orientation_levels(crops)[:, BORDER // 2 :, BORDER // 2 :][:, :rows, :columns].copy()


@dataclass(frozen=True, eq=False, repr=False)
class Verifier(Part):
    """The second pass: a larger network on a crop round each candidate."""

    kind = "verifier"
    window: Window
    network: Network

    def __post_init__(self) -> None:
        check_network(self, self.window, self.network)

    def look(self, pixels: Pixels, frames: Array) -> Floats:
        """(n, OUTPUTS) for the objects in `frames`."""
        transforms = self.window.transforms(frames)

        def batch(first: int) -> Floats:
            crops = crop_image(pixels, transforms[first : first + _BATCH], *self.window.crop_size)
            return self.network(self.window.levels(crops))[:, 0, 0, :OUTPUTS]

        return np.concatenate(shared_map(batch, range(0, len(frames) or 1, _BATCH)))

    def judge(self, pixels: Pixels, candidates: Array, aspect: float, mirror: bool = False) -> Array:
        """The candidates with new boxes and logits: with `mirror`, the mean of two looks."""
        frames = box_frames(candidates[:, :4])
        if not mirror:
            return decode(self.look(pixels, frames), frames, aspect)
        frames = np.concatenate([frames, frames * [-1, 1, 1]])
        both = decode(self.look(pixels, frames), frames, aspect)
        return (both[: len(candidates)] + both[len(candidates) :]) / 2


def check_network(owner: Part, window: Window, network: Network) -> None:
    owner.expect(isinstance(window, Window) and isinstance(network, Network), "the wrong parts")
    owner.expect(network.output_shape(window.shape) == (1, 1, OUTPUTS), "a network of the wrong shape")
