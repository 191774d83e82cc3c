import numpy as np
import pytest
from clips import portrait, scene
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import lineament
from lineament.blurring.covers import cover
from lineament.blurring.heads import Head


@pytest.mark.parametrize("angle", [0, 35, 90, 180])
def test_a_face_at_any_angle_is_hidden_and_most_of_the_ground_is_not_touched(angle):
    picture = Image.fromarray(scene((135, 40))).rotate(angle, Image.Resampling.BILINEAR)
    assert lineament.detect(picture, all_rotations=True)
    hidden = lineament.blur(picture)
    assert hidden[95:145, 175:225].std((0, 1)).max() < 6
    assert (hidden == picture).mean() > 0.45  # the head's cover takes 0.4


def test_a_face_too_small_for_detect_is_hidden_in_a_grey_picture():
    picture = scene((100, 100), head=portrait().reduce(5))[..., 1]
    hidden = lineament.blur(picture)
    assert hidden.shape == (240, 400, 3)
    assert hidden[110:126, 106:120].std() < 6 < picture[110:126, 106:120].std()


@given(st.floats(-40, 140), st.floats(-40, 100), st.floats(1, 90), st.sampled_from([1, 2, 3, 4]))
def test_a_cover_holds_nothing_but_the_mean_of_what_it_hides(x, y, radius, channels):
    rng, heads = np.random.default_rng(0), [Head(complex(x, y), radius)]
    pixels = rng.integers(0, 256, (60, 100, channels), np.uint8)
    rows, columns = np.mgrid[:60, :100]
    distance, shuffled = np.hypot(columns - x, rows - y) / radius, pixels.copy()
    shuffled[distance < 0.999] = rng.permutation(pixels[distance < 0.999])
    np.testing.assert_array_equal(cover(shuffled, heads), cover(pixels, heads))
    np.testing.assert_array_equal(cover(pixels, heads)[distance > 1.2], pixels[distance > 1.2])


def test_real_faces_are_covered_and_little_else(data_folder):
    from benchmarks.blur import WHOLE, _under
    from lineament.blurring.heads import HeadFinder
    from lineament.core.images import read_image
    from lineament.datasets.box_tables import read_boxes

    finder, found = HeadFinder.checked(None, None), []
    for path, truth in list(read_boxes(data_folder / "scenes/train/boxes.csv").items())[::150]:
        heads, large = finder.in_picture(read_image(path)), np.ptp(truth.boxes[:, ::2], axis=1) >= 24
        found += [_under(heads, box, 9) >= WHOLE for box in truth.boxes[large & ~truth.ignore]]
    grounds = map(read_image, sorted((data_folder / "backgrounds/train").glob("*.jpg"))[::100])
    assert len(found) > 10 and np.mean(found) > 0.85
    assert np.median([(lineament.blur(ground) != ground).mean() for ground in grounds]) < 0.05
