"""The random ops through the daemon. tests/kernels/random checks their bits against the formulas."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_ops_elementwise import FLOAT, INT, cast, name_of, refusal, widened

OPS = ["random_uniform", "random_normal", "random_integers"]
COUNT = 400_000


def assert_equally_likely(bins, count):
    """Chi-squared, within five standard deviations on either side."""
    seen = np.bincount(bins.astype(np.int64), minlength=count)
    assert len(seen) == count
    mean = len(bins) / count
    assert abs(((seen - mean) ** 2).sum() / mean - (count - 1)) < 5 * math.sqrt(2 * (count - 1))


def test_the_first_words_of_seed_0_are_the_published_ones(client):
    words = client.call("random_integers", 0, shape=[4], dtype="uint32")
    assert words.tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@pytest.mark.parametrize("op", OPS)
def test_the_bits_depend_on_the_seed_the_stream_and_the_position_alone(worker_clients, op):
    first, *others = (connection.call(op, 7, shape=[301, 499]) for connection in worker_clients)
    assert all(other.tobytes() == first.tobytes() for other in others)
    call, start = worker_clients[0].call, first.ravel()[:77]
    for dtype in INT:
        assert_array_equal(call(op, np.array([7], dtype), np.array(0, dtype), shape=[77]), start)
    assert_array_equal(call(op, np.int8(-1), shape=[77]), call(op, np.uint64(2**64 - 1), shape=[77]))
    for inputs in [(8,), (7 + 2**32,), (7, 1), (7, 2**32), (0, 7)]:
        assert not np.isin(call(op, *inputs, shape=[77]), first).any()
    assert call(op, 7, shape=[]) == start[0]
    assert call(op, 7, shape=[3, 0]).shape == (3, 0)


def test_a_prepared_graph_varies_its_seed(client):
    draw = client.prepare(lambda ops, seed: ops.random_normal(seed, shape=[5]))
    for seed in (1, 2):
        assert_array_equal(draw(np.int64(seed)), client.call("random_normal", seed, shape=[5]))


@pytest.mark.parametrize("dtype", FLOAT)
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-0.7, -0.1), (-6e4, 6e4), (-1, 0), (100, 101), (0, 2e-7)])
def test_uniforms_fill_their_range_and_never_leave_it(client, dtype, low, high):
    drawn = client.call("random_uniform", 1, shape=[COUNT], dtype=dtype, low=low, high=high)
    assert name_of(drawn) == dtype
    x, ends = widened(drawn), widened(cast([low, high], dtype))
    assert x.min() >= max(low, ends[0])
    assert x.max() < min(high, ends[1])
    if dtype in ("float32", "float64"):
        assert_equally_likely((x - low) / (high - low) * 100, 100)
    elif (low, high) == (0, 1):
        assert abs(x.mean() - 0.5) < 5 / math.sqrt(12 * COUNT)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normals_have_the_right_shape_and_independent_neighbours(client, dtype):
    z = (client.call("random_normal", 2, shape=[COUNT], dtype=dtype, mean=3, std=0.5).astype(float) - 3) * 2
    quantile = client.call("erf", z / math.sqrt(2)) / 2 + 0.5
    assert_equally_likely(quantile * 1000, 1000)
    for lag in (1, 2):
        assert_equally_likely(np.floor(quantile[lag::3] * 20) * 20 + np.floor(quantile[:-lag:3] * 20), 400)
    beyond = COUNT * math.erfc(3.5 / math.sqrt(2))
    assert abs((abs(z) > 3.5).sum() - beyond) < 5 * math.sqrt(beyond)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_normals_are_the_float32_ones_rounded(client, dtype):
    single, half = (client.call("random_normal", 3, shape=[1001], dtype=name) for name in ("float32", dtype))
    assert_array_equal(widened(half), widened(cast(single, dtype)))


@pytest.mark.parametrize("dtype", INT)
def test_integers_reach_both_ends_of_the_dtype(client, dtype):
    ends = np.iinfo(dtype)

    def values(**config):
        drawn = client.call("random_integers", 4, shape=[500], dtype=dtype, **config)
        assert drawn.dtype == dtype
        return sorted(set(drawn.tolist()))

    assert values(low=ends.min, high=ends.min + 2) == [ends.min, ends.min + 1]
    assert values(low=ends.max - 1) == [ends.max - 1, ends.max]
    assert values(low=ends.max, high=float(ends.max + 1)) == [ends.max]


@pytest.mark.parametrize("high", [3 << 30, 3 << 62])
def test_integers_are_unbiased_where_scaling_or_a_remainder_would_not_be(client, high):
    x = client.call("random_integers", 5, shape=[COUNT], dtype="uint64", high=high)
    assert_equally_likely(x // np.uint64(high // 48), 48)
    assert_equally_likely(x % np.uint64(48), 48)


@pytest.mark.parametrize(
    ("op", "inputs", "config", "code", "words"),
    [
        (
            "random_normal",
            [np.array([1, 2])],
            {},
            "shape_mismatch",
            "seed must be one integer, but has the shape [2]",
        ),
        ("random_normal", [1, np.ones(0, int)], {}, "shape_mismatch", "stream must be one integer"),
        ("random_normal", [np.float64(1)], {}, "unsupported_dtype", "seed"),
        ("random_normal", [1.5], {}, "dtype_mismatch", "1.5"),
        ("random_normal", [1], {"dtype": "int8"}, "unsupported_dtype", "int8"),
        ("random_normal", [1], {"std": -1}, "invalid_config", "std must not be negative, but is -1"),
        ("random_normal", [1], {"mean": math.nan}, "invalid_config", "mean must be finite"),
        (
            "random_uniform",
            [1],
            {"low": 1},
            "invalid_config",
            "no float64 is at least low, 1, and below high, 1",
        ),
        (
            "random_uniform",
            [1],
            {"low": 1.0001, "high": 1.0002, "dtype": "float16"},
            "invalid_config",
            "no float16",
        ),
        (
            "random_uniform",
            [1],
            {"high": 7e4, "dtype": "float16"},
            "invalid_config",
            "high must be finite in float16",
        ),
        ("random_uniform", [1], {"low": -1e308, "high": 1e308}, "invalid_config", "high - low"),
        ("random_integers", [1], {"dtype": "float32"}, "unsupported_dtype", "float32"),
        ("random_integers", [1], {"high": 0}, "invalid_config", "low, 0, must be below high, 0"),
        ("random_integers", [1], {"high": 2.5}, "invalid_config", "high must be an integer"),
        ("random_integers", [1], {"high": 257, "dtype": "uint8"}, "invalid_config", "high is 257"),
        ("random_integers", [1], {"low": -1, "dtype": "uint8"}, "invalid_config", "low is -1"),
    ],
)
def test_refusals(client, op, inputs, config, code, words):
    found, message = refusal(client, op, *inputs, shape=[2], **config)
    assert found == code
    assert words in message
