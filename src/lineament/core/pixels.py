"""From stored values to shown ones: 8 bits, no transparency, and the one array type that kernels take."""

from itertools import product

import numpy as np

from lineament.core.errors import LineamentError, require
from lineament.core.types import Array, Pixels

_SAMPLE = 500  # pixels along the side of the square from which the range of the values is judged
_STRAY = 2e-4  # the share of pixels at each end of the range that may be a sensor's faults
_TILE = 256  # pixels along a square that is copied while it is in the processor's cache


def from_array(array: Array, reversed_too: bool = False) -> Pixels:
    """The shown pixels of a user's array. With `reversed_too`, bgr[..., ::-1] stays a view; see as_stored."""
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise LineamentError(
            f"An image array is (H, W), (H, W, 1), (H, W, 3) or (H, W, 4) with H, W > 0, not {array.shape}."
        )
    if pixels.dtype == np.uint8 and pixels.shape[2] < 4:
        backwards = reversed_too and pixels.strides[1:] == (3, -1)
        return shown(pixels[..., ::-1])[..., ::-1] if backwards else shown(pixels)
    if pixels.dtype != np.uint8:
        require(pixels.dtype.kind in "buif", f"An image array holds integers or floats, not {pixels.dtype}.")
        require(np.isfinite(pixels).all(), "The image array holds NaN or infinity; replace those values.")
    # An array does not say which value is opaque, and a screen capture pads its pixels with zeros.
    opaque = float(pixels[..., 3].max()) if pixels.shape[2] == 4 else 0
    return shown(pixels if opaque > 0 else pixels[..., :3], opaque, signed=False)


def as_stored(pixels: Pixels) -> Pixels:
    """The pixels, or if they are a view with its colours in reverse, the contiguous array behind it."""
    return pixels[..., ::-1] if pixels.strides[-1] < 0 and pixels.shape[-1] == 3 else pixels


def shown(stored: Array, opaque: float = 255, *, signed: bool = True) -> Pixels:
    """Of (H, W, channels), in which a second or fourth channel is alpha, what is seen on a white ground."""
    alpha = None if stored.shape[2] % 2 else stored[..., -1]
    pixels = stored if alpha is None else stored[..., :-1]
    pixels = _packed(pixels if pixels.dtype == np.uint8 else _to_bytes(pixels, signed))
    if alpha is not None and alpha.min() < opaque:
        cover = (
            alpha if opaque == 255 and alpha.dtype == np.uint8 else np.rint(alpha.clip(0) * (255 / opaque))
        )
        depth = (255 - pixels) * cover.astype(np.uint16)[..., None]
        pixels = 255 - ((depth + 127) // 255).astype(np.uint8)
    # Kernels compile again for each combination of flags, so every image gets the same ones.
    pixels = np.ascontiguousarray(pixels).view()
    pixels.flags.writeable = False
    return pixels


def _packed(pixels: Pixels) -> Pixels:
    """NumPy copies a view such as bgr[..., ::-1] three bytes at a time; a colour at a time is quicker."""
    if pixels.flags.c_contiguous:
        return pixels
    if pixels.strides[1:] == (pixels.shape[2], 1):
        return pixels.copy()
    height, width, depth = pixels.shape
    columns = _TILE if abs(pixels.strides[1]) > abs(pixels.strides[0]) else width  # a turned view, or not
    packed, rows = np.empty(pixels.shape, np.uint8), _TILE**2 // columns + 1
    for top, left, colour in product(range(0, height, rows), range(0, width, columns), range(depth)):
        part = np.s_[top : top + rows, left : left + columns, colour]
        packed[part] = pixels[part]
    return packed


def _to_bytes(pixels: Array, signed: bool) -> Pixels:
    """Scale by the depth that the values use, so that 12 bits in a 16-bit file keep their detail."""
    floats = pixels.dtype.kind == "f"
    low, high = _used_range(pixels)
    # Resampling overshoots a float image's range a little; more than that is another convention.
    negative = low < -0.25 * max(high, 1)
    require(
        signed or not negative,
        f"The image array runs from {low:g} to {high:g}; give values in 0..1, 0..255 or 0..65535.",
    )
    black, white = 0.0, 255.0
    if negative:
        black, white = low, max(high, low + 1)
    elif pixels.dtype.kind == "b" or (floats and high <= 4):
        white = 1
    elif high > (320 if floats else 255):
        white = 2 ** int(high).bit_length() - 1
        # X-ray and thermal pictures use a narrow band of their range, which would become a few greys.
        if 0 < high - low < white / 4:
            black, white = low, high
    with np.errstate(over="ignore"):
        scaled = np.subtract(pixels, black, dtype=np.float32)
        scaled *= 255 / (white - black)
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def _used_range(pixels: Array) -> tuple[float, float]:
    """The lowest and highest value, but for those far from all the rest: hot and dead pixels, and padding."""
    low, high = pixels.min(), pixels.max()
    step = int((pixels.shape[0] * pixels.shape[1]) ** 0.5 / _SAMPLE) + 1
    sample = pixels[::step, ::step]
    body = np.sort(sample[(sample > low) & (sample < high)])
    if len(body) > 100:
        strays = int(_STRAY * len(body)) + 3
        first, last = float(body[strays]), float(body[-1 - strays])
        floor, ceiling = np.float64(2 * first - last), np.float64(2 * last - first)
        if first < last and low < floor:
            low = pixels.min(where=pixels >= floor, initial=body[strays])
        if first < last and high > ceiling:
            high = pixels.max(where=pixels <= ceiling, initial=body[strays])
    return float(low), float(high)
