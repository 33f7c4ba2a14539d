"""The ops whose results have a size that follows from the data, against NumPy."""

import math

import numpy as np
import pytest
import tensord
from exact import DTYPES, assert_refused, assert_same_bits, noise

SHAPES = [(), (0,), (1,), (130,), (3, 0, 2), (5, 1, 7), (2, 3, 4, 5)]
SPECIAL = [0.0, -0.0, 1.5, -1.5, np.nan, -np.nan, np.inf, -np.inf, 1e-40]


def few_values(shape, dtype, seed=0):
    """Many repeats and zeros, and in the floats every special value."""
    rng = np.random.default_rng(seed)
    if dtype is tensord.bfloat16:
        return tensord.to_bfloat16(few_values(shape, "float32", seed))
    if np.dtype(dtype).kind in "biu":
        return np.asarray(rng.integers(-2, 3, shape)).astype(dtype)
    x = np.asarray(rng.choice(SPECIAL, shape)).astype(dtype)
    if x.dtype.kind == "c":
        x.imag = rng.choice(SPECIAL[:5], shape)
    return x


def numbers(x):
    return tensord.from_bfloat16(x) if x.dtype == tensord.bfloat16 else x


def distinct(x):
    """By `!=` alone, in the documented order: first positions, inverse and counts."""
    flat = numbers(x).ravel()
    order = np.lexsort([flat.imag, flat.real])
    firsts = np.ones(flat.size, bool)
    firsts[1:] = flat[order][1:] != flat[order][:-1]
    inverse = np.empty(flat.size, "int64")
    inverse[order] = np.cumsum(firsts) - 1
    return order[firsts], inverse.reshape(x.shape), np.bincount(inverse)


def assert_unique(client, x):
    indices, inverse, counts = distinct(x)
    values = x.ravel()[indices]
    assert_same_bits(client.call("unique", x), values)
    got = [*client.call("unique_counts", x), *client.call("unique_all", x)]
    for output, wanted in zip(got, [values, counts, values, indices, inverse, counts], strict=True):
        assert_same_bits(output, wanted)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_op_in_every_dtype(client, dtype):
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        x = np.array(few_values(shape, dtype), order="F")
        assert_same_bits(client.call("nonzero", x), np.argwhere(numbers(x)))
        assert_unique(client, x)
        x = np.array(noise(shape, dtype), order="F")
        for axis in [None, *range(-1, len(shape) - 1)]:
            extent, config = (x.size, {}) if axis is None else (shape[axis], {"axis": axis})
            for count in [0, 1, 3]:
                assert_same_bits(client.call("repeat", x, count=count, **config), np.repeat(x, count, axis))
            for counts in [np.array(2), np.array([2]), rng.integers(0, 4, extent)]:
                assert_same_bits(client.call("repeat", x, counts, **config), np.repeat(x, counts, axis))
            if axis is not None:
                mask = few_values(extent, dtype, seed=1)
                kept = np.compress(numbers(mask) != 0, x, axis)
                assert_same_bits(client.call("compress", x, mask, axis=axis), kept)


@pytest.mark.parametrize("density", [0, 1e-4, 0.5, 1])
def test_masks_of_many_tiles(worker_clients, density):
    mask = np.random.default_rng(1).random(210_210) < density
    x = noise((mask.size, 2), "int16")
    for client, shape in zip(worker_clients, [(-1,), (3, -1), (-1, 7, 2)], strict=True):
        assert_same_bits(client.call("nonzero", mask.reshape(shape)), np.argwhere(mask.reshape(shape)))
        assert_same_bits(client.call("compress", x, mask), x[mask])
        assert_same_bits(client.call("compress", x.T, mask, axis=1), x.T[:, mask])


def test_counts_of_many_tiles(client):
    counts = np.random.default_rng(2).integers(0, 3, 150_000)
    counts[1000:80_000], counts[[0, 500]], counts[-9:] = 0, [0, 100_000], 0
    x = noise(counts.shape, "float32")
    assert_same_bits(client.call("repeat", x, counts), np.repeat(x, counts))


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32", "complex64"])
def test_unique_of_many_tiles(client, dtype):
    rng = np.random.default_rng(3)
    x = rng.integers(-60_000, 60_000, (2, 70_001)).astype(dtype)
    x[0, :999] = few_values(999, dtype)
    assert_unique(client, x)


def test_unique_follows_the_array_api(client):
    values, indices, inverse, counts = client.call("unique_all", [[np.nan, -0.0, 2], [0.0, np.nan, 2]])
    assert_same_bits(values, np.array([-0.0, 2, np.nan, np.nan]))
    assert (indices.tolist(), counts.tolist()) == ([1, 2, 0, 4], [2, 2, 1, 1])
    assert inverse.tolist() == [[2, 0, 1], [0, 3, 1]]


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "float32"])
def test_bincount(client, dtype):
    rng = np.random.default_rng(4)
    for length, minlength in [(0, 0), (0, 3), (1, 0), (50, 300), (100_000, 5)]:
        bins, weights = rng.integers(0, 200, length), rng.integers(-9, 9, length)
        x = bins.astype(dtype)
        assert_same_bits(client.call("bincount", x, minlength=minlength), np.bincount(bins, None, minlength))
        sums = np.bincount(bins, weights, minlength)
        for kind in ["int64", "float16", "float64", "complex64"]:
            got = client.call("bincount", x, weights.astype(kind), minlength=minlength)
            assert_same_bits(got, sums.astype(kind))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_full_bin_is_as_accurate_as_a_sum(client, dtype):
    weights = np.full(1_000_000, 0.1, dtype)
    got = client.call("bincount", np.ones(weights.size, "uint8"), weights)
    np.testing.assert_allclose(got, [0, math.fsum(weights)], 2 * np.finfo(dtype).eps)


def test_a_prepared_graph_goes_on_from_each_size(client):
    def summary(ops, x):
        positive = ops.compress(x, ops.compare(x, 0, direction="gt"))
        values, counts = ops.unique_counts(positive)
        return ops.repeat(ops.neg(values), counts), ops.shape(ops.nonzero(ops.bincount(positive)))

    prepared = client.prepare(summary)
    for x in [[3, -1, 1, 3], [0, 0, 0, -5], [2, 2, 2, 2], [3, -1, 1, 3]]:
        positive = sorted(value for value in x if value > 0)
        negated, extents = prepared(np.array(x))
        assert (negated.tolist(), extents.tolist()) == (
            [-value for value in positive],
            [len(set(positive)), 1],
        )


def test_an_empty_result_of_huge_counts_costs_nothing(client):
    assert client.call("repeat", np.zeros((0, 2), "int8"), [2**60, 1], axis=1).shape == (0, 2**60 + 1)


X = np.zeros((2, 3), "float32")
HUGE = 2**63 - 1
REFUSALS = [
    ("compress", [X, [True]], {}, "shape_mismatch", "mask has 1 elements, but axis 0 of shape [2,3] has 2"),
    ("compress", [X, [1, 0, 1]], {}, "shape_mismatch", "mask has 3 elements"),
    ("compress", [X, X], {}, "shape_mismatch", "mask must have one axis"),
    ("compress", [X, [1, 0]], {"axis": 2}, "axis_out_of_bounds", "axis 2"),
    ("repeat", [X], {}, "invalid_config", "either the key count or the input counts"),
    ("repeat", [X, 1], {"count": 1}, "invalid_config", "either"),
    ("repeat", [X], {"count": -1}, "invalid_config", "count"),
    ("repeat", [X], {"count": HUGE}, "limit_exceeded", "63 bits"),
    ("repeat", [X], {"count": 1, "axis": -3}, "axis_out_of_bounds", "axis -3"),
    ("repeat", [X, [1, 2]], {}, "shape_mismatch", "counts has shape [2], but needs one number or 6"),
    ("repeat", [X, [[1]]], {}, "shape_mismatch", "counts has shape [1,1]"),
    ("repeat", [X, [1, -2]], {"axis": 0}, "invalid_value", "counts[1] is -2, but must not be negative"),
    ("repeat", [X, np.array(0.5)], {}, "invalid_value", "is 0.5, but must be a whole number"),
    ("repeat", [X, HUGE], {}, "limit_exceeded", "63 bits"),
    ("repeat", [X, [HUGE, HUGE, 2]], {"axis": 1}, "limit_exceeded", "63 bits"),
    ("repeat", [X, [2**50, 0]], {"axis": 0}, "limit_exceeded", f"[{2**50},3]"),
    ("bincount", [X], {}, "shape_mismatch", "x must have one axis"),
    ("bincount", [[0, 1], [1.5]], {}, "shape_mismatch", "weights has shape [1], but x has shape [2]"),
    ("bincount", [[0, 1, -1]], {}, "invalid_value", "x[2] is -1, but must not be negative"),
    ("bincount", [np.array([np.nan])], {}, "invalid_value", "must be a whole number"),
    ("bincount", [[1, 2**50]], {}, "limit_exceeded", f"x reaches {2**50}"),
    ("bincount", [np.array([2**64 - 1], "uint64")], {}, "limit_exceeded", "x reaches"),
    ("bincount", [[1]], {"minlength": HUGE}, "limit_exceeded", f"[{HUGE}]"),
]


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: f"{refusal[0]}: {refusal[-1]}")
def test_refusals(client, refusal):
    assert_refused(client, *refusal)
