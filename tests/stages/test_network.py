from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from lineament import LineamentError
from lineament.stages.network import MAX_SWING, Layer, Network


def layer(rng, inputs, outputs, window=(1, 1), stride=1, sets=1):
    """Its scales are powers of two, so that floats hold every result exactly."""
    weights = rng.integers(-32, 33, (sets, *window, inputs, outputs), np.int8)
    scale = 2.0 ** rng.integers(-8, -4, (sets, outputs))
    return Layer(weights, np.float32(scale), np.float32(rng.integers(-20, 60, (sets, outputs))), stride)


def naive(network, values):
    for each in network.layers:
        sets, height, width, *_ = each.weights.shape
        windows = sliding_window_view(values.astype(int), (height, width), (1, 2))
        windows = windows[:, :: each.stride, :: each.stride]
        own = np.arange(np.prod(windows.shape[1:3])).reshape(windows.shape[1:3]) % sets
        out = np.einsum("nyxchw,yxhwco->nyxo", windows, each.weights[own]) * each.scale[own] + each.bias[own]
        values = np.clip(np.floor(out + 0.5), 0, 127)
    return out


def check(network, rng, *shape):
    inputs = rng.integers(128, size=shape, dtype=np.uint8)
    expected = naive(network, inputs)
    assert network.output_shape(shape[1:]) == expected.shape[1:]
    np.testing.assert_array_equal(network(inputs)[..., : expected.shape[3]], expected)


@given(st.integers(0, 6), st.integers(8, 13), st.integers(8, 13), st.integers(1, 3), st.integers(1, 35))
def test_convolutions_match_their_naive_twin(count, rows, columns, stride, outputs):
    rng = np.random.default_rng([rows, columns])
    layers = layer(rng, 8, 32, (3, 4), stride), layer(rng, 32, 16, (1, 2)), layer(rng, 16, outputs)
    check(Network(layers), rng, count, rows, columns, 8)


@given(st.integers(0, 10), st.integers(1, 7), st.integers(1, 35))
def test_local_and_dense_layers_match_their_naive_twin(count, sites, outputs):
    rng = np.random.default_rng([count, sites])
    layers = layer(rng, 144, 16, sets=sites), layer(rng, 16, 48, (sites, 1)), layer(rng, 48, outputs)
    check(Network(layers), rng, count, sites, 1, 144)


def dense_sum(weights):
    """The weights' product with inputs that are all at their largest."""
    weights = np.int8(weights).reshape(1, 1, 1, -1, 1)
    network = Network((Layer(weights, np.ones((1, 1), "f"), np.zeros((1, 1), "f"), 1),))
    return network(np.full((1, 1, 1, weights.size), 127, np.uint8)).item(0)


@pytest.mark.parametrize("sign", [1, -1])
def test_weights_at_their_bound_do_not_overflow(sign):
    weights = np.zeros(16, int)
    weights[[0, 1, 13]] = sign * np.array([127, 127, MAX_SWING - 254])
    assert dense_sum(weights) == sign * 127 * MAX_SWING
    assert dense_sum(np.full(2**17 - 16, sign * 32)) == pytest.approx(sign * 32 * 127 * (2**17 - 16))


@given(st.lists(st.sampled_from([0, 0, 0, 0, 4, 5, 127, -128]), min_size=16, max_size=16))
def test_large_weights_are_summed_exactly_or_refused(weights):
    with suppress(LineamentError):
        assert dense_sum(weights) == 127 * sum(weights)


def test_weights_that_could_overflow_are_refused():
    with pytest.raises(LineamentError, match="layer part"):
        dense_sum([33] * 16)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: [],
        lambda rng: [layer(rng, 12, 4)],
        lambda rng: [layer(rng, 8, 4)],
        lambda rng: [layer(rng, 16, 4)],
        lambda rng: [layer(rng, 8, 0, (2, 2))],
        lambda rng: [layer(rng, 8, 4, (5, 2))],
        lambda rng: [layer(rng, 8, 4, (2, 2), sets=3)],
        lambda rng: [layer(rng, 8, 4, (2, 2), stride=0)],
        lambda rng: [layer(rng, 8, 8, (2, 2)), layer(rng, 8, 4, (2, 2))],
        lambda rng: [layer(rng, 8, 16, (2, 2)), layer(rng, 32, 4)],
    ],
)
def test_layers_that_do_not_fit_their_input_are_refused(make):
    with pytest.raises(LineamentError, match="part has"):
        Network(tuple(make(np.random.default_rng(0)))).output_shape((4, 4, 8))
