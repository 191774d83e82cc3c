"""From stored values to shown ones: arrays, depths and transparency."""

import struct

import imagecodecs
import numpy as np
import pytest
from pictures import GREY, RGB, colour_tiff, distance, encoded, png
from PIL import Image

from lineament import LineamentError
from lineament.core.images import read_image, read_region

DEEP = {"16 bits": (257, 0), "12 bits": (16, 0), "10 bits": (4, 0), "a narrow band": (4, 30000)}


@pytest.mark.parametrize("depth", DEEP)
@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_16_bit_grey_is_not_clipped_and_keeps_its_detail(kind, depth):
    gain, offset = DEEP[depth]
    deep = GREY[..., 0].astype(np.uint16) * gain + offset
    assert distance(read_image(encoded(Image.fromarray(deep), kind)), GREY) < 1


@pytest.mark.parametrize("depth", DEEP)
def test_16_bit_colour_is_not_clipped_and_keeps_its_detail(depth):
    gain, offset = DEEP[depth]
    deep = RGB.astype(np.uint16) * gain + offset
    ppm = b"P6\n# camera 7\n64 48\n65535\n" + deep.astype(">u2").tobytes()
    files = [colour_tiff(deep, order, deflate) for order in "<>" for deflate in (False, True)]
    for file in [png(64, 48, 16, 2, [row.astype(">u2").tobytes() for row in deep]), ppm, *files]:
        assert distance(read_image(file), RGB) < 1


ARRAYS = {
    "opaque": np.dstack([RGB, np.full_like(GREY, 255)]),
    "opaque floats": np.dstack([RGB / 255, np.ones(GREY.shape)]),
    "padded": np.dstack([RGB, 0 * GREY]),
    "strided": RGB.repeat(2, 1)[:, ::2],
    "reversed channels": RGB[..., ::-1].copy()[..., ::-1],
    "fortran": np.asfortranarray(RGB),
    "read-only": np.frombuffer(RGB.tobytes(), np.uint8).reshape(RGB.shape),
    "int64": RGB.astype(np.int64),
    "big-endian": (RGB * np.uint16(257)).astype(">u2"),
    "float to 1": RGB / 255,
    "half to 1": (RGB / 255).astype(np.float16),
    "float to 255": RGB.astype(np.float32),
    "(H, W)": GREY[..., 0],
    "(H, W, 1)": GREY,
}


@pytest.mark.parametrize("name", ARRAYS)
def test_every_array_gives_the_same_pixels_of_the_one_type_that_kernels_compile_for(name):
    pixels = read_image(ARRAYS[name])
    np.testing.assert_array_equal(pixels, GREY if name.startswith("(") else RGB)
    assert (pixels.dtype, pixels.flags.c_contiguous, pixels.flags.writeable) == (np.uint8, True, False)


def test_a_plain_array_is_not_copied_and_stays_writable_for_its_owner():
    array = RGB.copy()
    assert np.shares_memory(read_image(array), array)
    assert array.flags.writeable


def test_a_float_image_that_overshoots_is_clipped_rather_than_read_as_black():
    array = RGB / 255
    array[0, 0] = 1.4
    np.testing.assert_array_equal(read_image(array), RGB)


@pytest.mark.parametrize("array", [np.zeros((1, 1), np.uint8), np.zeros((4, 4, 3)), np.full((2, 2), -1e-9)])
def test_black_and_one_pixel_images_are_read(array):
    assert read_image(array).shape[:2] == array.shape[:2]
    assert not read_image(array).any()


def erased(mode):
    """The picture with its left half made transparent."""
    picture = Image.fromarray(RGB).convert(mode)
    picture.putalpha(Image.fromarray(np.uint8(255 * (np.indices(GREY.shape[:2])[1] >= 32))))
    return picture


def deep_png(values, colour):
    return png(64, 48, 16, colour, [row.astype(">u2").tobytes() for row in values])


ERASED = {
    **{kind: lambda kind=kind: encoded(erased("RGB"), kind) for kind in ("PNG", "TIFF")},
    "WEBP": lambda: encoded(erased("RGB"), "WEBP", lossless=True, exact=True),
    "grey": lambda: encoded(erased("L"), "PNG"),
    "palette": lambda: encoded(erased("RGB").quantize(), "PNG"),
    "colour key": lambda: encoded(
        Image.fromarray(GREY[..., 0] * (np.indices(GREY.shape[:2])[1] >= 32)), "PNG", transparency=0
    ),
    "16 bits": lambda: deep_png(np.uint16(erased("RGB")) * 257, 6),
    "16-bit grey": lambda: deep_png(np.uint16(erased("L")) * 257, 4),
    "PIL": lambda: erased("RGB"),
    "array": lambda: np.asarray(erased("RGB")),
    "floats": lambda: np.asarray(erased("RGB")) / 255,
}


@pytest.mark.parametrize("kind", ERASED)
def test_what_is_transparent_is_white(kind):
    image = ERASED[kind]()
    pixels = read_image(image)
    assert pixels[1:, :32].min() == 255 and pixels[:, 32:].mean() < 200
    assert np.min(read_region(image, 2, 2, 20, 20)) == 255


def test_half_transparent_black_is_grey_and_a_wholly_erased_file_shows_nothing():
    assert read_image(Image.new("LA", (2, 2), (0, 128))).max() == 127
    assert read_image(encoded(Image.fromarray(np.dstack([RGB, 0 * GREY])), "PNG")).min() == 255


@pytest.mark.parametrize("depth", ["12 bits", "10 bits", "a narrow band"])
@pytest.mark.parametrize("fault", ["hot", "dead", "column", "several"])
def test_faulty_pixels_do_not_change_the_others(depth, fault):
    gain, offset = DEEP[depth]
    deep = RGB.astype(np.uint16) * gain + offset
    place, value = {
        "hot": (np.s_[-1, 5], 65535),
        "dead": (np.s_[-1, 5], 0),
        "column": (np.s_[:, 5], 65535),
        "several": (np.s_[-1, 5], [50_000, 60_000, 65535]),
    }[fault]
    deep[place] = value
    for image in (deep, deep_png(deep, 2), np.float32(deep)):
        assert distance(read_image(image)[:, 6:], RGB[:, 6:]) < 1


def test_a_small_bright_object_on_a_dark_ground_is_no_fault():
    deep = np.random.default_rng(0).integers(0, 300, (480, 640, 3), np.uint16)
    deep[:24, :32] = RGB[::2, ::2] * np.uint16(257)
    np.testing.assert_array_equal(read_image(deep)[:24, :32], RGB[::2, ::2])


@pytest.mark.parametrize(("dtype", "gain"), [(np.uint8, 1), (np.uint16, 257), (np.float32, 1)])
def test_a_tiff_in_which_zero_is_white_is_not_a_negative(dtype, gain):
    file = encoded(Image.fromarray((255 - GREY[..., 0]).astype(dtype) * gain), "TIFF")
    tag = struct.pack("<HHI", 262, 3, 1)
    np.testing.assert_array_equal(read_image(file.replace(tag + b"\1", tag + b"\0")), GREY)


def test_a_file_s_signed_and_missing_values_are_shown():
    values = GREY[..., 0] * np.float32(8) - 1024
    values[5, 0] = np.nan
    np.testing.assert_array_equal(read_image(encoded(Image.fromarray(values), "TIFF")), GREY)


@pytest.mark.parametrize(("dtype", "expected"), [("f4", RGB), ("f2", RGB), ("f8", GREY)])
def test_a_tiff_of_floats_that_pillow_lacks_is_read(dtype, expected):
    values, kind = (expected / 255).astype(dtype).squeeze(), "rgb" if expected is RGB else "minisblack"
    np.testing.assert_array_equal(read_image(imagecodecs.tiff_encode(values, photometric=kind)), expected)
    with pytest.raises(LineamentError, match="one page"):
        read_image(imagecodecs.tiff_encode(np.stack([values] * 5), photometric=kind))


def test_a_bmp_s_fourth_byte_of_zeros_is_padding():
    assert distance(read_image(encoded(Image.fromarray(np.dstack([RGB, 0 * GREY])), "BMP")), RGB) == 0
