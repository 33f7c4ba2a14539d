"""ONNX's recurrent, transformer and quantized operators, against its definitions written out in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from onnx_cases import one
from raw import arrays, dense

f32 = np.float32


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, f32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def step(kind, x, h, c, r, bias, peepholes, linear_before_reset=0):
    """`x` has been through its weights and its bias."""
    if kind == "RNN":
        return np.tanh(x + r @ h + bias), c
    if kind == "GRU":
        (xz, xr, xh), (hz, hr, hh) = np.split(x, 3), np.split(r @ h + bias, 3)
        update, reset = sigmoid(xz + hz), sigmoid(xr + hr)
        hh = reset * hh if linear_before_reset else np.split(r @ (reset * h) + bias, 3)[2]
        return (1 - update) * np.tanh(xh + hh) + update * h, c
    (i, o, f, g), (pi, po, pf) = np.split(x + r @ h + bias, 4), np.split(peepholes, 3)
    c = sigmoid(f + pf * c) * c + sigmoid(i + pi * c) * np.tanh(g)
    return sigmoid(o + po * c) * np.tanh(c), c


def recurrent(kind, layout=0, is_plain=False, **settings):
    """Both directions, over rows of unlike lengths and with peepholes unless it is plain."""
    width, lengths = 3 * {"RNN": 1, "GRU": 3, "LSTM": 4}[kind], np.int32([5, 2, 1, 4])
    x, w, r, b, p = (
        normal(5, 4, 2),
        normal(2, width, 2),
        normal(2, width, 3),
        normal(2, 2 * width),
        normal(2, 9),
    )
    first = normal(2, 2, 4, 3)
    if is_plain:
        lengths[:], p[:] = 5, 0
    y, (h, c) = np.zeros((5, 2, 4, 3), f32), first.copy()
    for way, row in np.ndindex(2, 4):
        for t in range(lengths[row])[:: -1 if way else 1]:
            own = w[way] @ x[t, row] + b[way, :width]
            h[way, row], c[way, row] = step(
                kind, own, h[way, row], c[way, row], r[way], b[way, width:], p[way], **settings
            )
            y[t, way, row] = h[way, row]
    if layout:
        x, first, y, h, c = (
            x.swapaxes(0, 1),
            first.swapaxes(1, 2),
            y.transpose(2, 0, 1, 3),
            h.swapaxes(0, 1),
            c.swapaxes(0, 1),
        )
    inputs, outputs = [x, w, r, b, None if is_plain else lengths, first[0]], [y, h]
    if kind == "LSTM":
        inputs, outputs = [*inputs, first[1], None if is_plain else p], [y, h, c]
    return one(kind, inputs, *outputs, direction="bidirectional", hidden_size=3, layout=layout, **settings)


def cached_attention(cap):
    """Four heads of queries share two of keys, of which three come from a cache."""
    q, (k, v), past = normal(2, 5, 8), normal(2, 2, 5, 4), normal(2, 2, 2, 3, 2)
    present = [
        np.concatenate([old, new.reshape(2, 5, 2, 2).swapaxes(1, 2)], 2)
        for old, new in zip(past, (k, v), strict=True)
    ]
    scores = q.reshape(2, 5, 4, 2).swapaxes(1, 2) @ present[0].repeat(2, 1).swapaxes(2, 3) / 2**0.5
    weights = (
        np.exp(cap * np.tanh(scores / cap) if cap else scores) * np.tri(5, 8, 3, f32) * (np.arange(8) < 7)
    )
    y = (weights / weights.sum(3, keepdims=True) @ present[1].repeat(2, 1)).swapaxes(1, 2).reshape(2, 5, 8)
    inputs = [q, k, v, np.ones((5, 7), bool), *past]
    return one(
        "Attention", inputs, y, *present, opset=24, q_num_heads=4, kv_num_heads=2, is_causal=1, softcap=cap
    )


def rotary():
    x, angles, positions = normal(2, 3, 4, 6), normal(9, 2), np.int64([[0, 1, 2, 3], [8, 7, 6, 5]])
    y = x.copy()
    y[..., :4] = (x[..., :4].copy().view(np.complex64) * np.exp(1j * angles[positions])[:, None]).view(f32)
    return one(
        "RotaryEmbedding",
        [x, np.cos(angles), np.sin(angles), positions],
        y,
        opset=23,
        interleaved=1,
        rotary_embedding_dim=4,
    )


X = normal(2, 3, 4)
SPREAD = np.sqrt(X.var((1, 2), keepdims=True) + f32(1e-5))
MEAN = X.mean((1, 2), keepdims=True)
A, B = np.uint8([[255, 0], [3, 200]]), np.int8([[127, -128, 5], [127, -128, -7]])
ONE, ZERO = f32(1), np.uint8(0)

CASES = {
    "rnn": recurrent("RNN"),
    "gru": recurrent("GRU"),
    "gru reset later": recurrent("GRU", layout=1, linear_before_reset=1),
    "lstm": recurrent("LSTM", layout=1),
    "plain lstm": recurrent("LSTM", layout=1, is_plain=True),
    "clipped": one(
        "RNN",
        [f32([[[5]], [[-5]]]), f32([[[1]]]), f32([[[0]]])],
        f32([[[[2]]], [[[-0.5]]]]),
        hidden_size=1,
        clip=2.0,
        activations=["LeakyRelu"],
        activation_alpha=[0.25],
        direction="reverse",
    ),
    "attention": cached_attention(0.0),
    "capped attention": cached_attention(0.5),
    "rotary": rotary(),
    "layer norm": one("LayerNormalization", [X, X[0]], (X - MEAN) / SPREAD * X[0], MEAN, 1 / SPREAD, axis=1),
    "rms norm": one(
        "RMSNormalization", [f32([[3, -4]]), f32([1, 2])], f32([[0.75, -2]]), opset=23, epsilon=3.5
    ),
    "gemm": one("Gemm", [X[0], X[1].T, X[0, 0, :3]], 2 * X[0] @ X[1].T - X[0, 0, :3], alpha=2.0, beta=-1.0),
    "einsum": one("Einsum", [X, X], np.einsum("bij,bkj->ik", X, X), equation="bij,bkj->ik"),
    "blocks": one(
        "QuantizeLinear",
        [f32([[1, 3, 900]]), f32([[2, 3]]), np.int8([[1, 0]])],
        np.int8([[1, 3, 127]]),
        block_size=2,
    ),
    "one scale in a vector": one("QuantizeLinear", [f32([2, 5]), f32([2])], np.uint8([1, 2])),
    "a vector by a matrix": one(
        "QLinearMatMul",
        [A[1], f32([1]), A[0, 1:], B, ONE, np.int8(0), f32(1000), np.int8(0)],
        np.int8([26, -26, -1]),
    ),
    "by rows": one("DequantizeLinear", [A, f32([1, 2]), A[:, 0]], f32([[0, -255], [0, 394]]), axis=0),
    "dynamic": one("DynamicQuantizeLinear", [f32([-2, 508])], np.uint8([0, 255]), f32(2), np.uint8(1)),
    "dynamic zeros": one("DynamicQuantizeLinear", [f32([0, 0])], np.uint8([0, 0]), ONE, ZERO),
    "integers": one(
        "MatMulInteger", [A, B, A[1], B[1]], (np.int32(A) - A[1, :, None]) @ (np.int32(B) - B[1])
    ),
    "by a vector": one("MatMulInteger", [A, B[:, 1]], np.int32(A) @ B[:, 1]),
    "saturating": one(
        "QLinearMatMul",
        [A, ONE, ZERO, B, f32([1, 1, 2]), np.int8([0, 0, 0]), f32(40), np.int8(1)],
        np.int8([[127, -128, 65], [127, -128, -68]]),
    ),
    "convolved": one(
        "QLinearConv",
        [
            A[None, None],
            ONE,
            np.uint8(3),
            B.T[:, None, None],
            f32([1, 1, 50]),
            B[1],
            f32(100),
            np.uint8(9),
            np.int32([100, 0, 4]),
        ],
        np.uint8([[[[10], [10]], [[9], [9]], [[255], [11]]]]),
    ),
}


@pytest.mark.parametrize("known", ["values", "shapes", "ranks"])
@pytest.mark.parametrize("name", CASES)
def test_a_layer_gives_what_onnx_says(raw, name, known):
    case = CASES[name]
    ports = raw.call("load", {"name": "m", "onnx": case.file(known)})["inputs"]
    reply = raw.call(
        "run", {"graph": "m", "inputs": {port["name"]: dense(case.inputs[port["name"]]) for port in ports}}
    )
    for got, expected in zip(arrays(reply), case.expected, strict=True):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        assert_allclose(got, expected, 1e-5, 2e-6)
