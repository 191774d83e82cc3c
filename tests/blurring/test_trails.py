import numpy as np

from lineament.blurring.heads import Evidence, Head
from lineament.blurring.trails import fill_in

TIMES = list(np.arange(100) / 25)


def covered(heads, covers):
    return [i for i, head in enumerate(heads) if any(cover.holds(head) for cover in covers[i])]


def test_a_moving_head_is_covered_before_between_and_after_its_sights():
    heads = [Head(complex(4 * i, 100), 30) for i in range(100)]
    seen = [[head] * (30 <= i < 40 or 60 <= i < 70) for i, head in enumerate(heads)]
    assert covered(heads, fill_in(TIMES, seen)) == list(range(18, 82))


def test_a_doubtful_head_is_covered_if_it_lasts_and_not_if_it_flickers():
    heads = [Head(100 + 100j, 30, Evidence.DOUBTFUL)] * 100
    seen = [[head] * (i in (10, 50, 52, 56)) for i, head in enumerate(heads)]
    assert covered(heads, fill_in(TIMES, seen)) == list(range(50, 57))
    assert all(fill_in([0, 1, 2], [heads[:1]] * 3))
