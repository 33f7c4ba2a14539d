"""The layers of neural networks against their definitions, written out in NumPy."""

import math

import numpy as np
import pytest
from exact import assert_refused, assert_same_bits
from numpy.testing import assert_allclose, assert_array_equal

TOLERANCES = {"float16": 2e-3, "float32": 5e-6, "float64": 1e-14}
ACTIVATIONS = {
    "none": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "clamp": lambda x: np.clip(x, 0.25, 0.5),
    "leaky_relu": lambda x: np.where(x < 0, x / 4, x),
    "hard_sigmoid": lambda x: np.clip(x / 4 + 0.5, 0, 1),
    "hard_swish": lambda x: x * np.clip(x / 4 + 0.5, 0, 1),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
}


def normal(*shape, dtype="float32"):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def assert_close(actual, expected, dtype):
    assert (actual.dtype, actual.shape) == (dtype, expected.shape)
    assert_allclose(actual, expected, rtol=TOLERANCES[dtype], atol=TOLERANCES[dtype])


def attend(q, k, v, mask=None, scale=None, causal=False, offset=0):
    q, k, v = (x.astype(float) for x in (q, k, v))
    scores = q @ k.swapaxes(-1, -2) * (scale or max(q.shape[-1], 1) ** -0.5)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], offset), scores, -np.inf)
    with np.errstate(invalid="ignore"):
        weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-np.inf))
        return weights / weights.sum(-1, keepdims=True) @ v


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_attention(client, dtype):
    rng = np.random.default_rng(0)
    for queries, keys, depth, width in [
        (1, 1, 1, 1),
        (1, 200, 16, 5),
        (70, 97, 33, 40),
        (130, 300, 8, 17),
        (3, 4, 0, 2),
    ]:
        q, k, v = (
            normal(*shape, dtype=dtype)
            for shape in [(2, 3, queries, depth), (3, keys, depth), (2, 1, keys, width)]
        )
        seen = (rng.random((2, 1, queries, keys)) < 0.7) | (np.arange(keys) == 0)
        for mask in (
            None,
            seen,
            seen[:, :, :1],
            normal(queries, keys, dtype=dtype),
            normal(keys, dtype=dtype),
        ):
            for config in ({}, {"causal": True, "scale": 0.3}, {"causal": True, "offset": 90}):
                assert_close(
                    client.attention(q, k, v, mask, **config), attend(q, k, v, mask, **config), dtype
                )


def test_attention_with_grouped_heads_and_transposed_keys(client):
    q, k, v = normal(2, 6, 5, 8), normal(2, 2, 7, 8), normal(2, 3, 7, 4)
    result = client.attention(q, k.swapaxes(-1, -2), v, grouped=True, trans_k=True)
    assert_close(result, attend(q, k.repeat(3, 1), v.repeat(2, 1)), "float32")
    assert_refused(client, "attention", (q, k, v), {}, "shape_mismatch", "grouped")


def test_attention_over_keys_that_take_several_passes(worker_clients):
    q, k, v = normal(70, 500), normal(4500, 500), normal(4500, 400)
    first, *others = (client.attention(q, k, v, causal=True, offset=2300) for client in worker_clients)
    assert_close(first, attend(q, k, v, causal=True, offset=2300), "float32")
    for other in others:
        assert_same_bits(other, first)


def test_attention_with_hidden_and_wild_scores(client):
    q, k, v = normal(3, 4), normal(200, 4), normal(200, 2)
    seen = np.arange(200) >= np.array([[150], [200], [1]])
    expected = attend(q, k, v, seen, scale=30)
    k[0] = np.nan
    assert_allclose(client.attention(q, k, v, seen, scale=30), expected, atol=1e-4)
    assert np.isnan(expected[1]).all()
    assert_allclose(
        client.attention(q, k, v, seen, scale=30, zero_nans=True), np.nan_to_num(expected), atol=1e-4
    )
    assert np.isnan(client.attention(q, k, v)).all()
    assert_array_equal(client.attention(q, k[:0], v[:0]), np.zeros((3, 2)))


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_rms_norm(client, dtype):
    x, scale = normal(3, 5, 70, dtype=dtype) + 2, normal(70, dtype=dtype)
    wide = x.astype(float)
    assert_close(
        client.rms_norm(x, scale), wide / np.sqrt((wide**2).mean(-1, keepdims=True) + 1e-5) * scale, dtype
    )
    expected = wide / np.sqrt((wide**2).mean((1, 2), keepdims=True))
    assert_close(client.rms_norm(x * 2.0 ** (np.finfo(dtype).maxexp - 4), axis=1, epsilon=0), expected, dtype)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_linear_finishes_its_product(client, activation):
    for dtype in ("float32", "float64"):
        x, w, bias, residual = (
            normal(*shape, dtype=dtype) for shape in [(2, 50, 9), (9, 70), (70,), (50, 70)]
        )
        expected = ACTIVATIONS[activation](x.astype(float) @ w + bias + residual)
        for weights in (w, client.put(w, pack=True)):
            result = client.linear(x, weights, bias, residual, activation=activation, alpha=0.25, beta=0.5)
            assert_close(np.asarray(result), expected, dtype)


def test_linear_broadcasts_with_its_terms(client):
    for shapes in [
        ((4,), (4, 3), (1, 3), (5, 1, 1)),
        ((2, 4), (4, 1), (6,), (2, 6)),
        ((2, 0), (0, 3), (), (3,)),
        ((0, 4), (4, 3), (3,), ()),
    ]:
        x, w, bias, residual = (normal(*shape) for shape in shapes)
        assert_close(
            client.linear(x, w, bias, residual, activation="relu"),
            np.maximum(x @ w + bias + residual, 0),
            "float32",
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(0, 2, 1, 3), (3, 1, 1, 1), (4, 9, 1, 70), (5, 50, 2, 19), (120, 24, 2, 128)]
)
def test_lstm(client, dtype, shape):
    steps, rows, directions, size = shape
    gates, r = (
        normal(steps, rows, directions, 4 * size, dtype=dtype),
        normal(directions, size, 4 * size, dtype=dtype) / size,
    )
    first = normal(2, directions, rows, size, dtype=dtype)
    y, (h, c) = np.empty(shape), first.astype(float)
    for way in range(directions):
        for step in range(steps)[:: 1 if way else -1]:
            *shut, cell = np.split(gates[step, :, way] + h[way] @ r[way], 4, -1)
            taken, shown, kept = map(ACTIVATIONS["sigmoid"], shut)
            c[way] = kept * c[way] + taken * np.tanh(cell)
            y[step, :, way] = h[way] = shown * np.tanh(c[way])
    results = client.lstm(gates, r, *first, reverse=True)
    for actual, expected in zip(results, (y, h, c), strict=True):
        assert_close(actual, expected, dtype)
    assert_same_bits(client.lstm(gates[:, -1:], r, *first[:, :, -1:], reverse=True)[0], results[0][:, -1:])


@pytest.mark.parametrize("integers", ["int8", "uint8", "int16", "uint16"])
@pytest.mark.parametrize("floats", ["float32", "float64"])
def test_quantize_and_dequantize(client, floats, integers):
    limits = np.iinfo(integers)
    x = np.append(np.arange(-300, 300) / 4, [1e30, -1e30, np.inf, -np.inf]).astype(floats)
    scale, zero = np.array([[0.5], [1e-3]], floats), np.array([[3], [100]], integers)
    levels = np.clip(np.rint(x / scale) + zero, limits.min, limits.max).astype(integers)
    assert_same_bits(client.quantize(x, scale, zero), levels)
    assert_same_bits(
        client.dequantize(levels, scale, zero), (levels.astype(int) - zero).astype(floats) * scale
    )
    assert_array_equal(client.quantize(np.array([np.nan], floats), scale, zero), [[limits.min]] * 2)


def test_dequantize_subtracts_exactly(client):
    assert client.dequantize(np.int32([2**31 - 1]), np.float64(1), np.int32(-5)) == 2.0**31 + 4


def random_bytes(*shape, dtype):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)


@pytest.mark.parametrize("left", ["int8", "uint8"])
@pytest.mark.parametrize("right", ["int8", "uint8"])
def test_quantized_matmul_is_exact(client, left, right):
    for shapes in [
        ((5,), (5, 3), (), ()),
        ((2, 40, 301), (301, 130), (), (130,)),
        ((2, 7, 9), (9, 5), (2, 7, 1), ()),
        ((2, 1, 7, 9), (3, 9, 70), (7, 1), (3, 1, 70)),
        ((3, 0), (0, 2), (), ()),
    ]:
        a, b, a_zero, b_zero = (
            random_bytes(*s, dtype=d) for s, d in zip(shapes, [left, right] * 2, strict=True)
        )
        assert_same_bits(client.quantized_matmul(a, b), np.int32(a.astype(int) @ b))
        assert_same_bits(
            client.quantized_matmul(a, b, a_zero, b_zero),
            np.int32((a.astype(int) - a_zero) @ (b.astype(int) - b_zero)),
        )


@pytest.mark.parametrize("scale", [(), (70,), (9, 1), (3, 1, 9, 70)])
def test_quantized_matmul_finishes_in_floats(client, scale):
    a, b = random_bytes(2, 9, 12, dtype="uint8"), random_bytes(2, 12, 70, dtype="int8")
    scale, bias, residual = normal(*scale) * np.float32(1e-5), normal(70), normal(2, 9, 70)
    result = client.quantized_matmul(a, b, None, None, scale, bias, residual, activation="tanh")
    assert_close(result, np.tanh(a.astype(int) @ b * scale + bias + residual), "float32")


BYTES = np.ones((2, 2), np.uint8)


@pytest.mark.parametrize(
    ("op", "inputs", "config", "code", "words"),
    [
        ("attention", (normal(4), normal(3, 4), normal(3, 2)), {}, "shape_mismatch", "two axes"),
        ("attention", (normal(2, 4), normal(3, 5), normal(3, 2)), {}, "shape_mismatch", "depth"),
        ("attention", (normal(2, 4), normal(3, 4), normal(4, 2)), {}, "shape_mismatch", "each key"),
        ("attention", (normal(2, 4), normal(3, 4), normal(3, 2), normal(2)), {}, "shape_mismatch", "mask"),
        ("linear", (normal(2, 4), normal(3, 4)), {}, "shape_mismatch", "[3,4]"),
        ("linear", (normal(2, 4), normal(4, 3), normal(2, 3)), {}, "shape_mismatch", "one row"),
        ("linear", (normal(2, 4), normal(4, 3), None, normal(2)), {}, "shape_mismatch", "residual"),
        ("lstm", (normal(2, 1, 3, 4), normal(3, 1, 4)), {}, "shape_mismatch", "1 or 2"),
        ("lstm", (normal(2, 1, 1, 4), normal(1, 1, 4), normal(1, 1)), {}, "shape_mismatch", "[1,1,1]"),
        ("quantize", (normal(2), 1.0, np.int32(0)), {}, "unsupported_dtype", "zero_point"),
        ("quantized_matmul", (BYTES, BYTES[0]), {}, "shape_mismatch", "two axes"),
        ("quantized_matmul", (BYTES, BYTES, BYTES), {}, "shape_mismatch", "a_zero"),
        ("quantized_matmul", (BYTES, BYTES, None, np.int8(0)), {}, "dtype_mismatch", "b_zero"),
        ("quantized_matmul", (BYTES, BYTES), {"activation": "relu"}, "invalid_config", "scale"),
    ],
)
def test_refusals(client, op, inputs, config, code, words):
    assert_refused(client, op, inputs, config, code, words)
