"""Every kind of image gives the face of its plain copy."""

import io
import sys

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher
from PIL import Image

from lineament import LineamentError, Tracker, detect_to_file
from lineament.core.images import read_for_model, read_image

# How a camera stores the upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, 3),
}
ARRAYS = {
    "writable": np.copy,
    "Fortran order": np.asfortranarray,
    "strided": lambda a: a.repeat(2, axis=1)[:, ::2],
    "reversed view": lambda a: a[..., ::-1].copy()[..., ::-1],
    "int64": lambda a: a.astype(int),
    "16 bits": lambda a: a.astype(np.uint16) * 257,
    "big-endian": lambda a: (a.astype(int) * 257).astype(">u2"),
    "0 to 1": lambda a: a / 255,
    "0 to 255": np.float32,
    "half floats": np.float16,
    "PIL": Image.fromarray,
}


def saved(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def compilations():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("lineament.")]
    return {f: len(f.signatures) for m in modules for f in vars(m).values() if isinstance(f, Dispatcher)}


@pytest.mark.parametrize("orientation", STORED)
def test_a_phone_s_jpeg_gives_the_upright_points(default, portrait, hopper, error, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    [face] = default.detect(
        saved(Image.fromarray(STORED[orientation](portrait)), "JPEG", exif=exif, quality=98)
    )
    assert error(face.points, hopper.points) < 0.01


@pytest.mark.parametrize(
    "file", ["L.png", "LA.png", "P.png", "P.gif", "RGBA.png", "CMYK.jpg", "CMYK.tif", "RGB.webp", "L.pgm"]
)
def test_each_kind_of_file_gives_the_points_of_its_rgb_copy(default, portrait, hopper, error, tmp_path, file):
    path = tmp_path / f"été 顔 {file.upper()}"
    Image.fromarray(portrait).convert(file.split(".")[0]).save(path)
    with Image.open(path) as picture:
        [copy] = default.detect(np.asarray(picture.convert("RGB")))
    for source in (path, str(path), path.read_bytes()):
        np.testing.assert_array_equal(default.detect(source)[0].points, copy.points)
    assert error(copy.points, hopper.points) < 0.02


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize(("gain", "floor"), [(257, 0), (16, 0), (4, 30_000)])
def test_16_bit_files_give_the_points_of_the_8_bit_copy(default, portrait, error, kind, gain, floor):
    grey = portrait[..., 1]
    [face] = default.detect(saved(Image.fromarray(grey.astype(np.uint16) * gain + floor), kind))
    assert error(face.points, default.detect(grey)[0].points) < 0.01


def test_heic_gives_the_same_face(default, portrait, hopper, error):
    pytest.importorskip("pillow_heif").register_heif_opener()
    quick = {"quality": 90, "enc_params": {"preset": "ultrafast"}}
    [face] = default.detect(saved(Image.fromarray(portrait), "HEIF", **quick))
    assert error(face.points, hopper.points) < 0.01


@pytest.mark.parametrize("kind", ARRAYS)
def test_each_kind_of_array_gives_the_same_points_without_compiling(default, portrait, hopper, kind):
    before = compilations()
    [face] = default.detect(ARRAYS[kind](portrait))
    np.testing.assert_array_equal(face.points, hopper.points)
    assert compilations() == before
    assert any(before.values())


def test_one_three_and_four_channels_give_the_same_points_without_compiling(default, portrait, hopper):
    grey, before = portrait[..., 1], compilations()
    [plain] = default.detect(grey)
    for image in (grey[..., None], np.dstack([grey] * 3), np.dstack([grey] * 3 + [np.full_like(grey, 255)])):
        np.testing.assert_array_equal(default.detect(image)[0].points, plain.points)
    assert compilations() == before


def test_no_call_or_kind_of_box_compiles_what_detection_did_not(default, portrait, hopper):
    before = compilations()
    default.detect(portrait, np.float32(40), all_rotations=True)
    default.detect(portrait[:9, :9], 40)
    for boxes in (np.int16([hopper.box]), np.asfortranarray([hopper.box] * 3, "f"), hopper.box):
        default.predict(portrait, boxes)
    assert compilations() == before


@pytest.mark.parametrize("kind", ["reversed view", "strided", "PIL"])
def test_predict_reads_enough_of_an_image_that_needs_a_copy(default, portrait, kind):
    image, box = ARRAYS[kind](np.tile(portrait, (2, 2, 1))), (712, 740, 852, 900)
    [expected], [face] = (default.predict(each, [box]) for each in (np.ascontiguousarray(image), image))
    np.testing.assert_array_equal(face.points, expected.points)


def test_a_truncated_photograph_is_an_error_rather_than_a_face(default, portrait, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(saved(Image.fromarray(portrait), "JPEG")[:-5000])
    with pytest.raises(LineamentError, match=r"cut\.jpg.*truncated"):
        default.detect(tmp_path / "cut.jpg")


def test_a_bgr_view_is_not_copied_for_a_model_but_is_for_a_user_s_detector(default, portrait, hopper):
    bgr, given = portrait[..., ::-1].copy(), []
    assert np.shares_memory(read_for_model(bgr[..., ::-1], colour=False), bgr)
    trackers = Tracker(default), Tracker(default)
    for _ in range(12):
        [own], [plain] = (
            t.update(image) for t, image in zip(trackers, (bgr[..., ::-1], portrait), strict=True)
        )
        np.testing.assert_array_equal(own.points, plain.points)
    default.with_detector(lambda image: given.append(image) or [hopper.box]).detect(bgr[..., ::-1])
    assert given[0].flags.c_contiguous
    np.testing.assert_array_equal(given[0], portrait)


def test_of_a_large_jpeg_a_model_decodes_only_the_grey_and_pictures_keep_their_colour(
    default, portrait, tmp_path
):
    (path := tmp_path / "a.jpg").write_bytes(saved(Image.fromarray(portrait).resize((2048, 2400)), "JPEG"))
    assert read_for_model(path, colour=False).shape == (2400, 2048, 1)
    [own], [whole] = default.detect(path), default.detect(read_image(path))
    assert np.linalg.norm(own.points - whole.points, axis=1).mean() < 0.003 * (own.box[2] - own.box[0])
    detect_to_file(path, tmp_path / "rows.json", crops=tmp_path / "crops")
    np.testing.assert_array_equal(Image.open(tmp_path / "crops/a.jpg_0.png"), own.align(path))
