import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lineament.shapes import geometry

POINTS = np.random.default_rng(0).normal(0, 10, (7, 2))
factors = st.complex_numbers(min_magnitude=0.1, max_magnitude=10)
shifts = st.complex_numbers(max_magnitude=1000)


def test_a_similarity_turns_clockwise_in_a_picture_and_then_shifts():
    moved = geometry.apply(geometry.similarity(2j, 10 + 20j), np.array([[1.0, 0.0]]))
    np.testing.assert_allclose(moved, [[10, 22]])


@given(factors, shifts, factors, shifts)
def test_transforms_compose_in_order_and_invert(a, s, b, t):
    first, second = geometry.similarity(a, s), geometry.similarity(b, t)
    both = geometry.compose(second, first)
    moved = geometry.apply(second, geometry.apply(first, POINTS))
    np.testing.assert_allclose(geometry.apply(both, POINTS), moved, atol=1e-6)
    np.testing.assert_allclose(geometry.apply(geometry.invert(both), moved), POINTS, atol=1e-6)


@given(factors, shifts)
def test_a_fit_recovers_a_similarity_from_the_points_that_both_shapes_have(factor, shift):
    transform = geometry.similarity(factor, shift)
    source, target = POINTS.copy(), geometry.apply(transform, POINTS)
    source[0] = target[3] = np.nan
    np.testing.assert_allclose(geometry.fit_similarity(source, target), transform, atol=1e-6)


def test_a_fit_to_one_point_only_shifts():
    fit = geometry.fit_similarity(np.array([[1.0, 2.0]]), np.array([[4.0, 6.0]]))
    np.testing.assert_allclose(fit, [[1, 0, 3], [0, 1, 4]])


def test_a_bounding_box_passes_over_missing_points():
    box = geometry.bounding_box(np.array([[1, 8], [np.nan, np.nan], [5, 2]]))
    assert box.tolist() == [1, 2, 5, 8]
    assert (geometry.box_centre(box).tolist(), geometry.box_size(box)) == ([3, 5], 5)


def test_overlap_is_intersection_over_union():
    others = np.array([[0, 0, 10, 10], [5, 0, 15, 10], [20, 20, 30, 30], [3, 3, 3, 3]])
    np.testing.assert_allclose(geometry.box_overlap(others[:1], others), [[1, 1 / 3, 0, 0]])


def test_a_box_hits_when_its_centre_and_size_are_near():
    found = np.array([[29, 0, 129, 100], [31, 0, 131, 100], [21, 21, 79, 79], [-29, -29, 129, 129]])
    assert geometry.box_hits(found, np.array([[0, 0, 100, 100]]))[:, 0].tolist() == [True, False, False, True]
