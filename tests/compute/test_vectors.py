"""Each vector operation against NumPy. Byte products are tested through the networks that use them."""

import numba
import numpy as np
import pytest

from lineament.compute import vectors as v

compiled = numba.njit
rng = np.random.default_rng(0)


@compiled
def arithmetic(a, b, out):
    x, y = v.load(a, 1, 16), v.load(b, 0, 16)
    rows = (x + y, x - y, x * y, x * 3, v.at_least(x, y), v.at_most(x, y), v.at_least(x, 2), v.at_most(x, 2))
    for i, row in enumerate(rows):
        v.store(out, 16 * i, row)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_arithmetic_works_lane_by_lane_from_any_position(dtype):
    a, b = rng.uniform(-50, 50, 17).astype(dtype), rng.uniform(-50, 50, 16).astype(dtype)
    out, x = np.zeros((8, 16), dtype), a[1:]
    arithmetic(a, b, out)
    choices = [choose(x, other) for other in (b, 2) for choose in (np.maximum, np.minimum)]
    np.testing.assert_array_equal(out, [x + b, x - b, x * b, x * 3, *choices])


def test_a_bound_replaces_nan():
    out = np.zeros((8, 16), np.float32)
    arithmetic(np.full(17, np.nan, np.float32), np.full(16, 5, np.float32), out)
    np.testing.assert_array_equal(out[4:], np.repeat([[5], [5], [2], [2]], 16, axis=1))


def test_lanes_past_the_end_are_zero():
    @compiled
    def tail(array, at, out):
        v.store(out, 0, v.load_until_end(array, at, 8))

    beyond, out = np.arange(1, 40, dtype=np.uint16), np.empty(8, np.uint16)
    for at in range(12):
        tail(beyond[:12], at, out)
        np.testing.assert_array_equal(out, np.pad(beyond[:12], (0, 8))[at : at + 8])


def test_conversions_agree_with_astype():
    @compiled
    def convert(floats, unsigned, signed, out):
        v.store(out, 0, v.convert(v.convert(v.load(floats, 0, 4), np.int32), np.float32))
        v.store(out, 4, v.convert(v.load(unsigned, 0, 4), np.float32))
        v.store(out, 8, v.convert(v.convert(v.load(unsigned, 0, 4), np.int32), np.float32))
        v.store(out, 12, v.convert(v.convert(v.load(signed, 0, 4), np.int32), np.float32))
        v.store(out, 16, v.convert(v.convert(v.load(unsigned, 0, 4), np.uint8), np.float32))

    floats, out = np.array([-2.9, -0.5, 0.9, 300.7], np.float32), np.empty((5, 4), np.float32)
    unsigned, signed = np.array([0, 255, 256, 65535], np.uint16), np.array([-128, -1, 0, 127], np.int8)
    convert(floats, unsigned, signed, out)
    np.testing.assert_array_equal(out, [np.trunc(floats), unsigned, unsigned, signed, unsigned % 256])


def test_gathering_gives_the_square_of_four_values_at_each_position():
    @compiled
    def gather(array, positions, out):
        for i, corner in enumerate(v.gather_squares(array, positions, 2, 10)):
            v.store(out, 16 * i, corner)

    array, out = rng.integers(2**16, size=50, dtype=np.uint16), np.empty((4, 16), np.int32)
    positions = np.array([9, 9, 0, 38, *rng.integers(39, size=14)], np.int32)
    gather(array, positions, out)
    np.testing.assert_array_equal(out, [array[positions[2:] + step] for step in (0, 1, 10, 11)])


def test_shuffles_roots_and_totals():
    shuffle = v.shuffler([7, 0, 0, 3])

    @compiled
    def run(array, out):
        vector = v.load(array, 0, 8)
        v.store(out, 0, v.root(shuffle(vector)) + v.full(np.float32(10), 4))
        return v.total(vector)

    out = np.empty(4, np.float32)
    assert run(np.arange(1, 9, dtype=np.float32) ** 2, out) == 204
    assert out.tolist() == [18, 11, 11, 14]


def test_bounds_checks_cover_the_last_lane():
    @numba.njit(boundscheck=True)
    def last(array, at):
        return v.total(v.load(array, at, 4))

    array = np.ones(6, np.float32)
    assert last(array, 2) == 4
    for at in (3, -1):
        with pytest.raises(IndexError):
            last(array, at)


def test_joining_puts_vectors_end_to_end():
    @compiled
    def run(array, out):
        v.store(
            out,
            0,
            v.join((v.load(array, 6, 2), v.load(array, 0, 2), v.load(array, 3, 2), v.load(array, 0, 2))),
        )

    out = np.empty(8, np.float32)
    run(np.arange(8, dtype=np.float32), out)
    assert out.tolist() == [6, 7, 0, 1, 3, 4, 0, 1]


def test_an_array_with_gaps_is_refused():
    values = np.zeros(64, np.float32)
    with pytest.raises(TypeError, match="contiguous"):
        arithmetic(values[::2], values, np.zeros((8, 16), np.float32))
