import pickle

import pytest

from lineament import Layout, LineamentError
from lineament.core.layouts import FACE_68, FACE_LAYOUTS


def test_the_68_points_keep_the_usual_order():
    usual = {"chin": 8, "nose_tip": 30, "right_eye_outer": 36, "left_eye_outer": 45, "right_mouth_corner": 48}
    assert {name: FACE_68.select(name) for name in usual} == usual
    assert FACE_68.select("left_eye") == [42, 43, 44, 45, 46, 47]
    assert [FACE_68.mirror[i] for i in (0, 17, 31, 37, 40, 49, 55, 61, 65)] == [
        16,
        26,
        35,
        44,
        47,
        53,
        59,
        63,
        67,
    ]


@pytest.mark.parametrize(("layout", "count"), list(zip(FACE_LAYOUTS, (68, 20, 10), strict=True)))
def test_a_mirror_swaps_the_eyes_of_each_face_layout(layout, count):
    assert len(layout) == count
    assert {layout.mirror[i] for i in layout.groups["left_eye"]} == set(layout.groups["right_eye"])
    assert pickle.loads(pickle.dumps(layout)) == layout


def test_an_unknown_name_is_refused_with_some_known_ones():
    with pytest.raises(LineamentError, match=r"'ear'.*left_eye"):
        FACE_68.select("ear")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Layout(()), "not 0"),
        (lambda: Layout.numbered(10**9), "not 1000000000"),
        (lambda: Layout(("a", "a")), "share a name"),
        (lambda: Layout(("a", "b"), {"pair": (0, 2)}), "'pair'"),
        (lambda: Layout(("a", "b", "c"), mirror=(1, 2, 0)), "two by two"),
    ],
)
def test_an_impossible_layout_is_refused(make, message):
    with pytest.raises(LineamentError, match=message):
        make()
