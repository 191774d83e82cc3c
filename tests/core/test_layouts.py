import pickle

import numpy as np
import pytest

from lineament import Layout, LineamentError
from lineament.core.layouts import FACE_68, FACE_LAYOUTS
from lineament.model.file import read_parts, write_parts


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
        (lambda: Layout("ab"), "such names"),
        (lambda: Layout([1, 2]), "such names"),
        (lambda: Layout(["a"], dimensions=4), "such dimensions"),
        (lambda: Layout(["a", "b", "c"], triangles=[(0, 1)]), "such triangles"),
        (lambda: Layout(["a", "b", "c"], triangles=[(0, 1, 3)]), "A triangle names a point outside"),
        (lambda: Layout(["a"], anchors={"nose": [0]}), "'nose' is unknown"),
        (lambda: Layout(["a"], to_68=[[(0, 1)]]), "each of the 68"),
        (lambda: Layout(["a", "b"], pose=([0, 1], [(0, 0, 0)], [1, 1])), "a rest position"),
    ],
)
def test_an_impossible_layout_is_refused(make, message):
    with pytest.raises(LineamentError, match=message):
        make()


def test_lists_ranges_and_arrays_make_the_same_layout_as_tuples():
    loose = Layout(["a", "b"], {"both": range(2)}, np.array([1, 0]))
    assert loose == Layout(("a", "b"), {"both": (0, 1)}, (1, 0))
    assert len({loose, Layout(np.array(["a", "b"]), mirror=[1, 0], groups=loose.groups)}) == 1


def test_face_names_in_any_order_bring_their_meaning():
    layout = Layout(["ear", *reversed(FACE_68.names)])
    assert layout.anchors["nose_tip"] == (layout.select("nose_tip"),)
    assert layout.outlines == tuple(tuple(68 - i for i in line) for line in FACE_68.outlines)
    assert (layout.normaliser, layout.pose.rest, layout.to_68[0]) == (
        "outer_eyes",
        FACE_68.pose.rest,
        ((68, 1),),
    )


def test_naming_the_pupils_does_not_move_the_eye_centres():
    assert Layout([*FACE_68.names, "left_pupil", "right_pupil"]).anchors == FACE_68.anchors


def test_a_layout_is_saved_whole(tmp_path):
    layout = Layout(
        ["a", "b", "c"],
        dimensions=3,
        outlines=[[0, 1, 2, 0]],
        triangles=np.array([[0, 1, 2]]),
        normaliser="box",
        pose=([0, 1, 2], np.eye(3), np.ones(3), 2),
        anchors={"nose_tip": [0, 1]},
        irises=[[0], [1]],
        to_68=[[(0, 0.25), (2, 0.75)]] * 68,
    )
    write_parts(tmp_path / "layout", {"layout": layout})
    assert read_parts(tmp_path / "layout")["layout"] == layout
    assert (layout.pose.level, layout.anchors, layout.normaliser) == (2, {"nose_tip": (0, 1)}, "box")


def test_unpickled_copies_of_a_layout_are_one_object():
    first, second = (pickle.loads(pickle.dumps(FACE_68)) for _ in range(2))
    assert first is second
