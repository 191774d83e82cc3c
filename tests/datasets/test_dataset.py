from pathlib import Path

import numpy as np

from lineament import Layout
from lineament.datasets.dataset import Annotation, Dataset


def test_folds_share_no_image_and_hold_out_each_once():
    objects = tuple(Annotation(Path(str(i // 2)), np.zeros((1, 2))) for i in range(20))
    ignored = (objects[0], Annotation(Path("crowd"), np.zeros((1, 2))))
    data = Dataset(objects, Layout.numbered(1), backgrounds=tuple(map(Path, "abcd")), ignored=ignored)
    folds = data.folds(3)
    for training, held_out in folds:
        assert sorted(training.images() + held_out.images()) == sorted(data.images())
    assert sorted(image for _, held_out in folds for image in held_out.images()) == sorted(data.images())
