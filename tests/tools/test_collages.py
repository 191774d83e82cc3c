"""The scenes that the open detector learns from."""

import numpy as np
from PIL import Image

from tools.detectors.collages import Portrait, collages

BOX = np.array([30.0, 20, 70, 72])


def white_face(_):
    picture = Image.new("L", (100, 100), 60)
    picture.paste(255, tuple(BOX.astype(int)))
    return Portrait(picture, BOX)


def test_boxes_frame_the_pasted_faces_and_finished_collages_are_kept(tmp_path):
    backgrounds = [Image.new("L", (300, 300), 100)]
    scenes = collages(tmp_path, 4, lambda: white_face, backgrounds, seed=0)
    inside, round_it = [], []
    for scene in scenes:
        picture = Image.open(scene.image)
        for box in (scene.boxes[~scene.ignore] + 0.5).round().astype(int):
            own, wider = (
                np.asarray(picture.crop((box + grow).tolist())) > 200 for grow in (0, [-3, -3, 3, 3])
            )
            inside.append(own.mean())
            round_it.append((wider.sum() - own.sum()) / (wider.size - own.size))
    assert len(inside) > 40
    assert min(inside) > 0.6
    assert np.median(inside) > 0.93
    assert np.median(round_it) < 0.15
    again = collages(tmp_path, 4, None, backgrounds, seed=0)
    for first, second in zip(scenes, again, strict=True):
        np.testing.assert_array_equal(first.boxes, second.boxes)
