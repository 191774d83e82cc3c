"""Finding faces, with the bundled detector or with another."""

import numpy as np
import pytest
from PIL import Image

import lineament
from lineament import LineamentError
from lineament.shapes import geometry


def resized(pixels, scale):
    picture = Image.fromarray(pixels)
    return picture.resize((round(picture.width * scale), round(picture.height * scale)), Image.BICUBIC)


@pytest.fixture(scope="module")
def group(portrait):
    """Three faces in a row, of about 200, 100 and 50 pixels."""
    canvas = Image.new("RGB", (900, 600), "grey")
    for left, scale in ((0, 1), (512, 0.5), (768, 0.25)):
        canvas.paste(resized(portrait, scale), (left, 0))
    return np.asarray(canvas)


def test_the_function_is_the_default_model_s_method(portrait, hopper):
    [face] = lineament.detect(portrait, max_faces=1)
    np.testing.assert_array_equal(face.points, hopper.points)
    assert face.box == pytest.approx((175, 110, 360, 330), abs=25)


def test_unseen_faces_are_found_and_fitted(bundled, labelled, error):
    best = [
        min((error(f.points, true) for f in bundled.detect(image)), default=1) for image, _, true in labelled
    ]
    assert np.mean(np.less(best, 0.08)) >= 0.9


def test_faces_come_best_first_and_max_faces_keeps_the_best(bundled, group):
    faces = bundled.detect(group)
    assert len(faces) == 3
    assert faces[0].score >= faces[1].score >= faces[2].score
    for count in (0, 1, np.int64(2), 9):
        assert [face.box for face in bundled.detect(group, max_faces=count)] == [f.box for f in faces[:count]]


@pytest.mark.parametrize(("min_size", "count"), [(20, 3), (80, 2), (160, 1), (400, 0), (np.inf, 0)])
def test_min_size_leaves_out_smaller_faces(default, group, min_size, count):
    assert len(default.detect(group, min_size=min_size)) == count


def test_each_face_of_a_crowd_is_found_once(default, portrait):
    faces = default.detect(np.tile(resized(portrait[40:400, 110:410], 0.3), (10, 20, 1)))
    tiles = [tuple(face["nose_tip"] // (90, 108)) for face in faces]
    assert len(tiles) == len(set(tiles)) == 200


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 1), (31, 33), (480, 640, 3)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_or_tiny_image_has_no_faces(default, shape, level):
    assert default.detect(np.full(shape, level, np.uint8)) == []
    assert default.detect(np.full(shape, level, np.uint8), all_rotations=True) == []


def test_noise_has_no_faces(default):
    assert default.detect(np.random.default_rng(0).integers(256, size=(480, 640), dtype=np.uint8)) == []


def found_share(model, labelled, error, window):
    """The share of faces that are found in the part `window` of their box, given in box sides."""
    hits = []
    for pixels, box, true in labelled:
        low, high = np.maximum(box[:2] + np.reshape(window, (2, 2)) * (box[2:] - box[:2]), 0).astype(int)
        faces = model.detect(pixels[low[1] : high[1], low[0] : high[0]])
        hits.append(any(error(face.points + low, true) < 0.12 for face in faces))
    return np.mean(hits)


@pytest.mark.parametrize(
    ("window", "share"),
    [
        pytest.param((0, 0, 1, 1), 0.9, id="fills the picture"),
        pytest.param((0.05, 0.2, 0.95, 0.95), 0.8, id="brows to chin"),
        pytest.param((0.2, -9, 9, 9), 0.8, id="cut at the left"),
        pytest.param((-9, -9, 0.8, 9), 0.8, id="cut at the right"),
        pytest.param((-9, 0.25, 9, 9), 0.8, id="cut at the top"),
        pytest.param((-9, -9, 9, 0.85), 0.8, id="cut at the bottom"),
    ],
)
def test_faces_that_fill_the_picture_or_cross_its_edge_are_found(default, labelled, error, window, share):
    assert found_share(default, labelled, error, window) >= share


@pytest.mark.parametrize("scale", [0.2, 0.33, 0.6, 1.9])
def test_a_face_is_found_at_any_scale(default, portrait, hopper, error, scale):
    [face] = default.detect(resized(portrait, scale))
    assert error((face.points + 0.5) / scale - 0.5, hopper.points) < 0.035


@pytest.mark.parametrize("zoom", [1, 6])
def test_a_face_is_found_in_24_megapixels(default, portrait, hopper, error, zoom):
    photo = np.full((4000, 6000, 3), 90, np.uint8)
    photo[-600 * zoom :, -512 * zoom :] = resized(portrait, zoom)
    [face] = default.detect(photo)
    assert error((face.points - (6000, 4000) + 0.5) / zoom - 0.5 + (512, 600), hopper.points) < 0.02


def test_a_dark_picture_gives_the_same_face(default, portrait, hopper, error):
    [face] = default.detect(portrait // 8)
    assert error(face.points, hopper.points) < 0.02


@pytest.mark.parametrize("degrees", [0, 22, 67, 90, 135, 180, 270])
def test_all_rotations_finds_a_turned_face_once(default, portrait, hopper, error, degrees):
    turn, centre = np.exp(-1j * np.radians(degrees)), 255.5 + 299.5j
    true = geometry.apply(geometry.similarity(turn, centre - turn * centre), hopper.points)
    picture = Image.fromarray(portrait).rotate(degrees, Image.BICUBIC)
    [face] = default.detect(picture, all_rotations=True)
    assert error(face.points, true) < 0.03
    assert geometry.box_overlap(np.array([face.box]), geometry.bounding_box(true)[None]) > 0.5
    assert all(error(f.points, true) < 0.08 or f.score < 0.5 for f in default.detect(picture))


@pytest.mark.parametrize(
    ("name", "value"),
    [*[("min_size", v) for v in (0, -5, np.nan, "40")], *[("max_faces", v) for v in (-1, 1.5, "2")]],
)
def test_a_bad_option_is_named(default, portrait, name, value):
    with pytest.raises(LineamentError, match=f"{name} is {value!r}"):
        default.detect(portrait, **{name: value})


def test_a_search_that_would_exhaust_memory_is_refused_with_a_size_that_works(default):
    with pytest.raises(LineamentError, match=r"give \d+ or more"):
        default.detect(np.zeros((10_000, 10_000), np.uint8), min_size=12)


def test_another_detector_sees_rgb_and_its_boxes_are_fitted(default, portrait, hopper, error):
    seen, wall = [], (0, 0, 100, 100)
    model = default.with_detector(lambda rgb: seen.append(rgb) or [wall, hopper.box, (900, 0, 990, 90)])
    best, worst = model.detect(portrait[..., 1])
    assert (seen[0].shape, seen[0].dtype) == ((600, 512, 3), np.uint8)
    assert (best.box, worst.box) == (hopper.box, wall)
    assert error(best.points, hopper.points) < 0.02
    assert len(default.detect(portrait)) == 1


@pytest.mark.parametrize("nothing", [None, (), np.empty((0, 4))])
def test_another_detector_may_find_nothing(default, portrait, nothing):
    assert default.with_detector(lambda _: nothing).detect(portrait) == []


def test_another_detector_s_small_boxes_are_kept_unless_min_size_is_given(default, portrait):
    model = default.with_detector(lambda _: [(10, 10, 30, 30)])
    assert model.detect(portrait, min_size=40) == []
    assert len(model.detect(portrait)) == 1


@pytest.mark.parametrize("detector", ["yunet", lambda _: [(1, 2, 3)], lambda _: [(300, 300, 100, 100)]])
def test_a_detector_that_does_not_give_corners_is_refused(default, portrait, detector):
    with pytest.raises(LineamentError, match="boxes"):
        default.with_detector(detector).detect(portrait)
