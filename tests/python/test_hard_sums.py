"""Finite inputs whose answer the dtype can hold, but the obvious way to it cannot."""

import math

import numpy as np
import pytest
import tensord
from exact import assert_refused
from test_ops_axes import FLOATS, TOLERANCE, widest
from test_ops_indexing import SCATTER_ROWS, SCATTER_WINDOWS

# A short line, one with whole vectors, and one that is cut into segments.
every_length = pytest.mark.parametrize("length", [4, 404, 340_000])


def as_dtype(x, dtype):
    return tensord.to_bfloat16(np.asarray(x, float)) if dtype == "bfloat16" else np.asarray(x, dtype)


def along_lines(client, op, lines, **config):
    """The results for each line, laid out as rows and as columns."""
    key = "axis" if op in ("cumsum", "cumprod", "log_softmax") else "axes"
    for axis in (1, 0):
        x = np.ascontiguousarray(lines if axis else lines.T)
        got = client.call(op, x, **{key: axis if key == "axis" else [axis]}, **config)
        yield widest(got if axis else got.T)


@every_length
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_sums_that_overflow_on_the_way(client, dtype, length):
    unit = 1 - 1j if dtype == "complex128" else 1
    huge = 2.0**1023
    signs = np.array([np.resize([1, -1], length), np.repeat([1, -1], length // 2), np.ones(length)])
    lines = np.vstack([signs * huge, np.full(length, 5e-324)]).astype(dtype) * unit
    lines = np.tile(lines, (5 if length < 1000 else 1, 1))
    with np.errstate(all="ignore"):
        running = np.vstack([signs.cumsum(1) * huge, np.arange(1, length + 1) * 5e-324])
    for got in along_lines(client, "reduce_sum", lines):
        assert got[:4].real.tolist() == running[:, -1].tolist()
    for got in along_lines(client, "reduce_mean", lines):
        assert got[:4].tolist() == [0, 0, huge * unit, 5e-324 * unit]
    for got in along_lines(client, "cumsum", lines):
        assert np.array_equal(got[:4].real, running)


def test_a_sum_keeps_its_infinities(client):
    x = np.array([[np.inf, -1e308, -1e308], [np.inf, -np.inf, 1], [1e308, 1e308, -np.inf]])
    np.testing.assert_array_equal(client.call("reduce_sum", x, axes=[1]), [np.inf, np.nan, -np.inf])


@every_length
@pytest.mark.parametrize("dtype", FLOATS)
def test_logsumexp_keeps_what_is_small_beside_the_maximum(client, dtype, length):
    low = {"float16": -9, "float64": -60}.get(dtype, -35)
    lines = np.full((17 if length < 1000 else 2, length), -np.inf if dtype == "float16" else low, float)
    lines[:, 1], lines[0, 0], lines[1:, -1] = low, 0, 0
    want = math.log1p((lines[0] == low).sum() * math.exp(low))
    tolerance = TOLERANCE.get(dtype, 1e-14)
    for got in along_lines(client, "logsumexp", as_dtype(lines, dtype)):
        np.testing.assert_allclose(got, want, rtol=tolerance)
    for got in along_lines(client, "log_softmax", as_dtype(lines, dtype)):
        np.testing.assert_allclose(got[lines == 0], -want, rtol=tolerance)


@every_length
@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_layer_norm_at_any_scale(client, dtype, length):
    most = 1023 if dtype == "float64" else 127
    shapes = np.array([np.resize([1, -1], length), np.repeat([1, -1], length // 2), np.arange(length) == 0])
    want = (shapes - shapes.mean(1, keepdims=True)) / shapes.std(1, keepdims=True)
    tolerance = TOLERANCE.get(dtype, 1e-14)
    for exponent, epsilon in [(most, 1e-5), (most // 2, 1e-5), (-most * 2 // 3, 0), (-most - 3, 0)]:
        got = client.call("layer_norm", as_dtype(shapes * 2.0**exponent, dtype), epsilon=epsilon)
        np.testing.assert_allclose(widest(got), want, rtol=tolerance, atol=tolerance)
    constant = as_dtype(np.outer([0.9 * 2.0**most, 0, 2.0**-most], np.ones(length)), dtype)
    assert not widest(client.call("layer_norm", constant)).any()
    tiny = widest(client.call("layer_norm", as_dtype(shapes[0] * 2.0 ** (20 - most), dtype), epsilon=0.25))
    np.testing.assert_allclose(tiny, shapes[0] * 2.0 ** (21 - most), rtol=tolerance)


@every_length
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_variances_and_norms_at_any_scale(client, dtype, length):
    info, unit = np.finfo(dtype), 1j if "complex" in dtype else 1
    sizes = np.exp2([info.maxexp - 12, 0, info.minexp * 2 // 3, info.minexp - 5])
    lines = (np.outer(sizes, np.resize([1, -1], length)) * unit).astype(dtype)
    for got in along_lines(client, "std", lines):
        assert got.tolist() == sizes.tolist()
    for order in (2, 3, -4):
        for got in along_lines(client, "norm", lines[:3], p=order):
            np.testing.assert_allclose(got, sizes[:3] * length ** (1 / order), rtol=4 * info.eps)

    # The mean lies between two neighbouring numbers, and the squares add up to more than the dtype holds.
    step = 2.0 ** (info.maxexp // 2)
    neighbours = (step / float(info.eps) + step * np.resize([0, 1], (2, length))) * unit
    for got in along_lines(client, "var", neighbours.astype(dtype)):
        assert got.tolist() == [(step / 2) ** 2] * 2
    assert client.call("var", np.full(length, 0.1 * unit, dtype)) == 0


def test_a_norm_whose_ratios_and_root_leave_the_range(client):
    assert client.call("norm", [1e200, 1e-200], p=0.005) == pytest.approx((10 + 0.1) ** 200, rel=1e-11)
    assert client.call("norm", [2.0**-1000] * 2, p=2.0**-10) == pytest.approx(2.0**24, rel=1e-11)


@pytest.mark.parametrize("length", [6, 404, 340_000])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_cumprod_comes_back_into_range(client, dtype, length):
    exponents = np.outer([1, -1], np.repeat([1, -1], length // 2)) * (np.finfo(dtype).maxexp - 20)
    with np.errstate(all="ignore"):
        want = np.exp2(exponents.cumsum(1)).astype(dtype)
    for got in along_lines(client, "cumprod", np.exp2(exponents).astype(dtype)):
        assert np.array_equal(got, want)


@pytest.mark.parametrize("rows", [2, 300_000])  # totals for the whole table, and for the repeats only
@pytest.mark.parametrize("dtype", [*FLOATS, "complex64", "complex128"])
def test_updates_accumulate_as_sums_do(client, dtype, rows):
    count = 30_000
    table, src = as_dtype(np.zeros((rows, 2)), dtype), as_dtype(np.full((count + 1, 2), 0.1), dtype)
    indices = np.append(np.zeros(count, int), 1)
    want = widest(table)
    want[0], want[1] = widest(client.call("reduce_sum", src[1:, 0])), widest(src[0])
    assert np.array_equal(widest(client.call("index_add", table, indices, src)), want)
    assert np.array_equal(widest(client.call("index_add", table.T, indices, src.T, axis=1)), want.T)
    assert np.array_equal(widest(client.call("scatter", table, indices, src, **SCATTER_ROWS)), want)
    sliding = client.call("scatter", table.ravel(), 2 * indices, src, **SCATTER_WINDOWS)
    assert np.array_equal(widest(sliding), want.ravel())


@pytest.mark.parametrize("rows", [2, 1000])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_updates_do_not_overflow_on_the_way(client, dtype, rows):
    huge, tiny = float(np.finfo(dtype).max), float(np.finfo(dtype).smallest_subnormal)
    table, indices = np.zeros(rows, dtype), [0, 0, 0, 1, 1]
    got = client.call("index_add", table, indices, np.array([huge, huge, -huge, tiny, tiny], dtype))
    assert got[:2].tolist() == [huge, 2 * tiny]
    factors = np.repeat([2.0**100, 2.0**-100], 20).astype(dtype)
    assert client.call("index_add", table + 3, [1] * 40, factors, combine="mul")[:2].tolist() == [3, 3]


def test_a_scalar_that_would_vanish_is_refused(client):
    x = np.zeros(2, "float16")
    assert_refused(client, "clamp", [x, 1e-8, 1], {}, "dtype_mismatch", "1e-08 does not fit float16")
    assert_refused(client, "add", [x.astype("complex64"), -1e-50], {}, "dtype_mismatch", "would be 0")
    config = {"shape": [2], "dtype": "bfloat16", "value": 1e-45}
    assert_refused(client, "full", [], config, "dtype_mismatch", "does not fit bfloat16")
    assert client.call("add", x, 4e-8).tolist() == [2.0**-24] * 2
    assert client.call("add", x, [1e-8, 1]).tolist() == [0, 1]
