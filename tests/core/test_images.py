import io
import os
import struct
import subprocess
import sys
import warnings
import zlib

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from lineament import LineamentError
from lineament.core.images import image_size, read_first_page, read_image, read_region, read_rgb

_Y, _X = np.mgrid[:48, :64]
RGB = np.stack([_X * 4, _Y * 5, 255 - 2 * _X - _Y], -1).astype(np.uint8)
RGB[0, 0] = 255
GREY = RGB[..., :1]


def encoded(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def in_palette():
    """A picture of 256 colours, and its pixels. Which colours a quantiser would pick is not ours to test."""
    rng = np.random.default_rng(0)
    colours, indices = (rng.integers(256, size=shape, dtype=np.uint8) for shape in ((256, 3), (48, 64)))
    picture = Image.fromarray(indices)
    picture.putpalette(colours.tobytes())
    return picture, colours[indices]


def distance(pixels, expected):
    assert pixels.shape == expected.shape
    return abs(pixels.astype(int) - expected).mean()


def png(width, height, depth, colour, rows):
    """A PNG put together here, since Pillow cannot write 16-bit colour."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)), b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def colour_tiff(pixels, order, deflate):
    body = pixels.astype(f"{order}u2").tobytes()
    body = zlib.compress(body) if deflate else body
    tags = {256: 64, 257: 48, 258: 16, 259: 8 if deflate else 1, 262: 2, 273: 110, 277: 3, 279: len(body)}
    entries = b"".join(struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(tags))
    return header + entries + bytes(4) + body


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_gives_the_upright_picture(kind, orientation):
    stored = Image.fromarray(RGB)
    # The sixth and eighth undo each other, and the rest undo themselves.
    stored.getexif()[274] = {6: 8, 8: 6}.get(orientation, orientation)
    exif = Image.Exif()
    exif[274] = orientation
    file = encoded(Image.fromarray(np.asarray(ImageOps.exif_transpose(stored))), kind, exif=exif)
    assert distance(read_image(file), RGB) < 3
    assert distance(read_image(Image.open(io.BytesIO(file))), RGB) < 3
    assert distance(np.asarray(read_region(Image.open(io.BytesIO(file)), 5, 9, 60, 30)), RGB[9:30, 5:60]) < 3
    assert image_size(file) == (64, 48)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_garbled_exif_block_does_not_cost_the_picture(kind):
    file = encoded(Image.fromarray(RGB), kind, exif=b"Exif\0\0garbage!", quality=95)
    assert distance(read_image(file), RGB) < 3


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *[("L", "PNG"), ("LA", "PNG"), ("L", "PPM"), ("L", "JPEG"), ("P", "PNG"), ("P", "GIF")],
        *[("RGBA", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGB", "WEBP"), ("RGB", "BMP")],
    ],
)
def test_each_colour_mode_gives_the_8_bit_copy(mode, kind):
    expected = GREY if mode.startswith("L") else RGB
    picture = Image.fromarray(expected.squeeze())
    picture, expected = in_palette() if mode == "P" else (picture.convert(mode), expected)
    assert distance(read_image(encoded(picture, kind)), expected) < 4


def test_a_palette_with_transparency_is_read_without_a_warning():
    picture, expected = in_palette()
    file = encoded(picture, "PNG", transparency=bytes([255] * 255 + [254]))
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(read_image(file).astype(int), expected, atol=1)


def test_heic_is_read_upright(tmp_path):
    pytest.importorskip("pillow_heif").register_heif_opener()
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "a.HEIC", exif=exif.tobytes(), quality=95)
    assert distance(read_image(tmp_path / "a.HEIC"), RGB) < 3
    assert image_size(tmp_path / "a.HEIC") == (64, 48)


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


@pytest.mark.parametrize("name", ["with space.png", "café.PNG", "顔.Png", "=1+1.png", "really a png.JPG"])
def test_any_file_name_works_as_a_path_or_as_text(tmp_path, name):
    (tmp_path / name).write_bytes(encoded(Image.fromarray(RGB), "PNG"))
    np.testing.assert_array_equal(read_image(tmp_path / name), RGB)
    np.testing.assert_array_equal(read_image(str(tmp_path / name)), RGB)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((3, 48, 64)), r"not \(3, 48, 64\)"),
        (np.zeros((0, 4, 3), np.uint8), r"not \(0, 4, 3\)"),
        (np.full((4, 4), np.nan), "NaN"),
        (RGB / 127.5 - 1, "runs from -1 to 1"),
        (np.zeros((4, 4), complex), "not complex128"),
        (None, "not NoneType"),
    ],
)
def test_what_is_not_an_image_is_refused_with_its_value(image, message):
    with pytest.raises(LineamentError, match=message):
        read_image(image)


@pytest.mark.parametrize("fault", ["absent", "folder", "empty", "text", "JPEG", "PNG", "TIFF", "WEBP"])
def test_an_absent_foreign_or_truncated_file_is_reported_by_name(tmp_path, fault):
    path = tmp_path / "broken.jpg"
    if fault == "folder":
        path.mkdir()
    elif fault.isupper():
        whole = encoded(Image.fromarray(RGB), fault)
        path.write_bytes(whole[: len(whole) * 3 // 4])
    elif fault != "absent":
        path.write_text("" if fault == "empty" else "<html>")
    with pytest.raises(LineamentError, match=r"^Cannot read .*broken\.jpg: .+\.$"):
        read_image(path)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "GIF"]), st.integers(0, 150), st.integers(0, 255))
def test_a_damaged_byte_gives_pixels_or_a_one_line_error(kind, position, value):
    file = bytearray(encoded(Image.fromarray(RGB), kind))
    file[position] = value
    try:
        assert read_image(bytes(file)).dtype == np.uint8
    except LineamentError as error:
        assert "\n" not in str(error)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 60_000])
def test_an_image_above_the_limit_is_refused_from_its_header(side):
    with pytest.raises(LineamentError, match="over 250 megapixels"):
        read_image(png(side, side, 8, 0, []))


def test_a_200_megapixel_header_passes_without_a_warning():
    with warnings.catch_warnings(action="error"):
        assert image_size(b"P5 16320 12240 255\n") == (16320, 12240)


def test_the_rgb_picture_is_a_copy():
    array = RGB.copy()
    read_rgb(array).paste("red", (0, 0, 9, 9))
    np.testing.assert_array_equal(array, RGB)


@pytest.mark.parametrize(
    "image",
    [RGB, RGB / 255, Image.fromarray(RGB), encoded(Image.fromarray(RGB), "PNG")],
    ids=["array", "float", "PIL", "bytes"],
)
def test_a_region_is_cut_to_the_image(image):
    np.testing.assert_array_equal(read_region(image, 50, 40, 99, 99), RGB[40:, 50:])
    assert read_region(image, 64, 0, 99, 99) is None
    assert read_region(image, 0, 0, -5, -5) is None


@pytest.mark.parametrize("place", ["nowhere", "before the pixels", "after the pixels"])
def test_a_png_s_size_follows_its_exif_and_without_one_needs_no_decoding(place, monkeypatch):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.new("L", (30, 20)).save(file, "PNG", exif=exif)
    content = file.getvalue()
    start, end = content.index(b"eXIf") - 4, content.index(b"IDAT") - 4
    chunk, plain = content[start:end], content[:start] + content[end:]
    png = {"nowhere": plain, "before the pixels": content}.get(place, plain[:-12] + chunk + plain[-12:])
    upright = read_image(png).shape[1::-1]
    if place == "nowhere":
        monkeypatch.setattr("PIL.ImageFile.ImageFile.load", lambda _: pytest.fail("It was decoded."))
    assert image_size(png) == upright == ((30, 20) if place == "nowhere" else (20, 30))


def erased(mode):
    """The picture with its left half made transparent."""
    picture = Image.fromarray(RGB).convert(mode)
    picture.putalpha(Image.fromarray(np.uint8(255 * (_X >= 32))))
    return picture


def deep_png(values, colour):
    return png(64, 48, 16, colour, [row.astype(">u2").tobytes() for row in values])


ERASED = {
    **{kind: lambda kind=kind: encoded(erased("RGB"), kind) for kind in ("PNG", "TIFF")},
    "WEBP": lambda: encoded(erased("RGB"), "WEBP", lossless=True, exact=True),
    "grey": lambda: encoded(erased("L"), "PNG"),
    "palette": lambda: encoded(erased("RGB").quantize(), "PNG"),
    "colour key": lambda: encoded(Image.fromarray(GREY[..., 0] * (_X >= 32)), "PNG", transparency=0),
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


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_needs_no_end_marker_but_all_its_pixels(options):
    rng = np.random.default_rng(0)
    whole = encoded(Image.fromarray(rng.integers(0, 255, (48, 64, 3), np.uint8)), "JPEG", **options)
    for trailer in (b"", bytes(500), b"\0\0\1\n" + rng.bytes(5000), b"SEFT\xff\xff\xaa", b"\xff\xc4\0\4data"):
        np.testing.assert_array_equal(read_image(whole[:-2] + trailer), read_image(whole))
    for lacking in (8, 60, 300):
        with pytest.raises(LineamentError, match="truncated"):
            read_image(whole[:-lacking])


@pytest.mark.parametrize("at", [33, -12])
def test_a_png_s_broken_or_long_notes_do_not_cost_the_picture(at):
    whole, long = encoded(Image.fromarray(RGB), "PNG"), b"zTXtnote\0\0" + zlib.compress(bytes(3_000_000))
    for chunk, checksum in ((b"tEXtnote\0text", 0), (long, zlib.crc32(long))):
        note = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", checksum)
        np.testing.assert_array_equal(read_image(whole[:at] + note + whole[at:]), RGB)


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG", "WEBP"])
def test_further_pages_are_not_passed_over_in_silence(kind):
    file = encoded(Image.fromarray(RGB), kind, save_all=True, append_images=[Image.fromarray(~RGB)])
    with pytest.warns(UserWarning, match="first page"):
        assert distance(read_image(file), RGB) < 8


@pytest.mark.parametrize("first", [True, False])
def test_a_preview_is_no_page(first):
    full, preview = Image.fromarray(RGB), Image.fromarray(RGB[::4, ::4])
    pages = [preview, full] if first else [full, preview]
    file = encoded(pages[0], "TIFF", save_all=True, append_images=pages[1:], tiffinfo={254: 0})
    tag = struct.pack("<HHI", 254, 4, 1)
    at = (file.index if first else file.rindex)(tag) + len(tag)
    pixels, unread = read_first_page(file[:at] + b"\1" + file[at + 1 :])
    assert unread is None and distance(pixels, RGB) == 0
    assert read_first_page(encoded(full, "MPO", save_all=True, append_images=[preview]))[1] is None


def test_a_copy_that_was_turned_by_hand_is_not_turned_again():
    exif = Image.Exif()
    exif[274], exif[0x8769] = 6, {0xA002: 48, 0xA003: 64}
    photo = Image.open(io.BytesIO(encoded(Image.fromarray(np.rot90(RGB)), "JPEG", exif=exif, quality=95)))
    for copy in (photo.convert("RGB"), photo.rotate(-90, expand=True)):
        assert distance(read_image(copy), RGB) < 3
        assert distance(np.asarray(read_region(copy, 5, 9, 60, 30)), RGB[9:30, 5:60]) < 3


def test_an_open_file_or_pipe_is_an_image(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    with (tmp_path / "a.png").open("rb") as file:
        assert distance(read_image(file), RGB) == distance(read_image(file), RGB) == 0
    out, into = os.pipe()
    os.write(into, (tmp_path / "a.png").read_bytes())
    os.close(into)
    with os.fdopen(out, "rb") as pipe:
        assert distance(read_image(pipe), RGB) == 0
    with (tmp_path / "a.png").open() as text, pytest.raises(LineamentError, match='"rb"'):
        read_image(text)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_the_program_s_own_pixel_limit_is_neither_obeyed_nor_changed(monkeypatch, kind):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with warnings.catch_warnings(action="error"):
        assert distance(read_image(encoded(Image.fromarray(RGB), kind)), RGB) < 3
    assert Image.MAX_IMAGE_PIXELS == 100


def test_a_fresh_program_keeps_its_settings_and_reads_heic_under_any_name(tmp_path):
    pytest.importorskip("pillow_heif").from_pillow(Image.fromarray(RGB)).save(tmp_path / "a.jpg")
    script = """
import sys, warnings, numpy, PIL.Image
before = PIL.Image.MAX_IMAGE_PIXELS, list(warnings.filters)
from lineament.core.images import read_image
assert read_image(sys.argv[1]).shape == (48, 64, 3)
assert before == (PIL.Image.MAX_IMAGE_PIXELS, warnings.filters)"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.jpg"], check=True)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0, "keep_rgb": True}])
def test_a_large_jpeg_is_read_as_pillow_reads_it_and_not_if_it_is_cut_short(options, capfd):
    exif = Image.Exif()
    exif[274] = 6
    file = encoded(Image.fromarray(np.tile(RGB, (19, 19, 1))), "JPEG", exif=exif, **options)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
    for whole in (file, file[:-2], file[:-2] + b"stray bytes" * 9 + file[-2:]):
        assert distance(read_image(whole), expected) < 0.01
    with pytest.raises(LineamentError, match="truncated"):
        read_image(file[:-3000])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("dtype", "expected"), [("f4", RGB), ("f2", RGB), ("f8", GREY)])
def test_a_tiff_of_floats_that_pillow_lacks_is_read(dtype, expected):
    values, kind = (expected / 255).astype(dtype).squeeze(), "rgb" if expected is RGB else "minisblack"
    np.testing.assert_array_equal(read_image(imagecodecs.tiff_encode(values, photometric=kind)), expected)
    with pytest.raises(LineamentError, match="one page"):
        read_image(imagecodecs.tiff_encode(np.stack([values] * 5), photometric=kind))


def test_a_bmp_s_fourth_byte_of_zeros_is_padding():
    assert distance(read_image(encoded(Image.fromarray(np.dstack([RGB, 0 * GREY])), "BMP")), RGB) == 0
