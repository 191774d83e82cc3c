"""Image files: their kinds, orientation, pages, damage and limits."""

import io
import os
import struct
import subprocess
import sys
import warnings
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import GREY, RGB, distance, encoded, in_palette, png
from PIL import Image, ImageOps

from lineament import LineamentError
from lineament.core.images import image_size, read_first_page, read_image, read_region, read_rgb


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
