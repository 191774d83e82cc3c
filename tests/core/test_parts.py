import pickle
from dataclasses import FrozenInstanceError, dataclass, replace

import numpy as np
import pytest

from lineament import LineamentError
from lineament.core.parts import Part
from lineament.stages.crop import Crop


@dataclass(frozen=True, eq=False)
class Toy(Part):
    kind = "toy"
    values: np.ndarray
    indices: np.ndarray
    count: int = 1
    gain: float = 1.0

    def __post_init__(self):
        rows, _ = self.array("values", np.float32, None, 2)
        self.array("indices", np.int32, None, below=rows)
        self.whole("count", 1, 5)
        self.number("gain", 0, 2)


def test_a_part_holds_its_own_frozen_contiguous_copy():
    values = np.asfortranarray(np.ones((3, 2), np.float32))
    toy = Toy(values, np.int32([0, 2]))
    values[:] = 7
    assert (toy.values == 1).all()
    assert toy.values.flags.c_contiguous
    assert not toy.values.flags.writeable
    with pytest.raises(FrozenInstanceError):
        toy.count = 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("values", value) for value in ([[1, 1]], np.ones((3, 2)), np.ones((3, 3), "f"), np.ones(6, "f"))],
        *[("values", np.full((3, 2), value, "f")) for value in (np.nan, np.inf)],
        *[("indices", np.int32([value])) for value in (-1, 3)],
        *[("count", value) for value in (0, 6, 1.0, True, "1", None)],
        *[("gain", value) for value in (-0.1, 2.1, np.nan, "1", None)],
    ],
)
def test_a_bad_field_is_refused_by_name(name, value):
    with pytest.raises(LineamentError, match=f"toy part has {name}"):
        replace(Toy(np.ones((3, 2), np.float32), np.int32([0, 2])), **{name: value})


def test_a_part_is_frozen_again_after_pickling():
    copy = pickle.loads(pickle.dumps(Crop(np.ones((3, 2), np.float32), 8, 16, 1.5)))
    assert (copy.height, copy.width, copy.zoom) == (8, 16, 1.5)
    assert (copy.reference == 1).all()
    assert not copy.reference.flags.writeable
