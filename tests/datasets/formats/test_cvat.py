import numpy as np
import pytest

from lineament import LineamentError


def test_skeletons_keep_their_declared_order_and_marks(read, tmp_path):
    text = """<annotations><meta><task><labels><label><name>fish</name></label>
<label><name>tail</name><parent>fish</parent></label><label><name>head</name><parent>fish</parent></label>
</labels></task></meta><image name="sub\\c.png">
<skeleton label="fish"><points label="head" outside="1" points="1,2"/>
<points label="tail" occluded="1" points="3,4"/></skeleton>
<skeleton label="fish"><points label="tail" points="5,6"/><points label="head" points="7,8"/></skeleton>
<polygon label="rock" points="0,0;1,1;2,0"/></image>
<image name="b.png"><tag label="dark"/></image></annotations>"""
    data = read({"x.xml": text, "images/sub/c.png": (9, 9)})
    assert data.layout.names == ("tail", "head")
    np.testing.assert_array_equal(data.points, [[[2.5, 3.5], [np.nan] * 2], [[4.5, 5.5], [6.5, 7.5]]])
    assert data.annotations[0].hidden.tolist() == [True, False]
    assert data.images() == [tmp_path / "images/sub/c.png", tmp_path / "b.png"]
    assert "x.xml:7" in data.notes[0]


def test_marks_of_several_points_are_parts_of_one_object(read):
    parts = '<points label="lip" points="5,6;7,8"/><points label="eye" points="1,2"/>'
    data = read({"x.xml": f'<annotations><image name="a.png">{parts}</image></annotations>'})
    assert data.layout.names == ("eye", "lip_0", "lip_1")
    assert (data.points + 0.5).tolist() == [[[1, 2], [5, 6], [7, 8]]]


def test_differing_counts_and_video_exports_are_refused(read, samples):
    with pytest.raises(LineamentError, match=r"x\.xml:4: 'fish' has 1 points here, but 2"):
        read({"x.xml": samples["cvat"]["x.xml"].replace(";70.5,8.5", "")})
    with pytest.raises(LineamentError, match="CVAT for images"):
        read({"x.xml": "<annotations><track/></annotations>"})


@pytest.mark.parametrize("folder", ["data", "images/train", "data/Train"])
def test_images_are_found_where_exports_keep_them(read, tmp_path, folder):
    shapes = '<points label="p" points="5,5"/><box label="b" xtl="1" ytl="4" xbr="9" ybr="6" rotation="90"/>'
    meta = "<meta><task><subset>Train</subset></task></meta>"
    text = f'<annotations>{meta}<image name="c.png">{shapes}</image></annotations>'
    (a,) = read({"x.xml": text, f"{folder}/c.png": (10, 10)}).annotations
    assert (a.image, a.box) == (tmp_path / folder / "c.png", pytest.approx((3.5, 0.5, 5.5, 8.5)))
