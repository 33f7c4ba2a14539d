"""Convolution, pooling and sampling against their definitions, written out in NumPy."""

import numpy as np
import pytest
from exact import assert_refused, assert_same_bits
from numpy.testing import assert_allclose, assert_array_equal
from raw import arrays, dense, graph, node


def whole(rng, *shape, dtype="float32"):
    """Their sums are exact, so the order does not matter."""
    return rng.integers(-3, 4, shape).astype(dtype)


def taps_of(x, window, strides, dilations, pads, fill=0):
    """Each tap's index, and what it sees from all the outputs."""
    x = np.pad(x, [(0, 0), (0, 0), *pads], constant_values=fill)
    for tap in np.ndindex(*window):
        cuts = zip(tap, window, x.shape[2:], strides, dilations, strict=True)
        yield tap, x[(..., *(slice(k * d, n - (size - 1 - k) * d, s) for k, size, n, s, d in cuts))]


def convolve(x, w, strides, dilations, pads, groups=1):
    w = w.astype(float).reshape(groups, -1, *w.shape[1:])
    y = sum(
        np.einsum("ngc...,gmc->ngm...", seen.reshape(len(x), groups, -1, *seen.shape[2:]), w[(..., *tap)])
        for tap, seen in taps_of(x.astype(float), w.shape[3:], strides, dilations, pads)
    )
    return y.reshape(len(x), -1, *y.shape[3:])


def random_window(rng):
    rank = int(rng.integers(1, 4))
    window, strides, dilations = (rng.integers(1, most, rank) for most in (5, 4, 3))
    extents = (window - 1) * dilations + rng.integers(1, 24 // rank, rank)
    settings = {"strides": strides, "dilations": dilations, "pads": rng.integers(0, 3, (rank, 2))}
    return extents, window.tolist(), {key: value.tolist() for key, value in settings.items()}


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_conv_with_random_windows(client, dtype):
    rng = np.random.default_rng(0)
    for groups, channels, outputs in [(1, 3, 5), (1, 20, 70), (3, 2, 12), (37, 1, 1), (2, 1, 2)] * 3:
        extents, window, settings = random_window(rng)
        x = whole(rng, 2, groups * channels, *extents, dtype=dtype)
        w = whole(rng, groups * outputs, channels, *window, dtype=dtype)
        bias = whole(rng, len(w), dtype=dtype)
        want = (convolve(x, w, **settings, groups=groups).T + bias[:, None]).T.astype(dtype)
        assert_array_equal(client.call("conv", x, w, bias, groups=groups, **settings), want, strict=True)


def test_transposed_conv_is_the_adjoint(client):
    rng = np.random.default_rng(1)
    for groups, channels, outputs in [(1, 3, 5), (1, 40, 20), (3, 12, 2), (5, 1, 1)] * 5:
        extents, window, settings = random_window(rng)
        x, w = whole(rng, 2, groups * channels, *extents), whole(rng, groups * outputs, channels, *window)
        forward = convolve(x, w, **settings, groups=groups)
        y = whole(rng, *forward.shape)
        room = extents + np.sum(settings["pads"], 1) - (np.array(window) - 1) * settings["dilations"] - 1
        extra = (room % settings["strides"]).tolist()
        back = client.call("conv", y, w, groups=groups, transposed=True, output_padding=extra, **settings)
        assert np.sum(back.astype(float) * x) == np.sum(forward * y)


@pytest.mark.parametrize(("left", "right"), [("uint8", "int8"), ("int8", "uint8")])
def test_quantized_conv_is_exact(client, left, right):
    rng = np.random.default_rng(10)
    for channels, outputs in [(3, 5), (21, 70), (1, 1)] * 4:
        extents, window, settings = random_window(rng)
        x, x_zero = (rng.integers(0, 256, shape).astype(left) for shape in [(2, channels, *extents), ()])
        w, w_zero = (
            rng.integers(0, 256, shape).astype(right) for shape in [(outputs, channels, *window), outputs]
        )
        want = convolve(x - x_zero.astype(float), (w.T - w_zero.astype(float)).T, **settings)
        assert_same_bits(
            client.call("quantized_conv", x, w, x_zero, w_zero, **settings), want.astype("int32")
        )
    empty = client.call("quantized_conv", x[:, :0], w[:, :0], None, None, 0.5, 3, **settings)
    assert_same_bits(empty, np.full(want.shape, 3, "float32"))


@pytest.mark.parametrize(("groups", "kernel"), [(1, "quantized_conv"), (2, "conv/patches")])
def test_a_conv_of_dequantized_bytes_is_done_on_them(raw, groups, kernel):
    rng = np.random.default_rng(11)
    x, w = whole(rng, 2, 4, 9, dtype="uint8"), whole(rng, 6, 4 // groups, 3, dtype="int8")
    steps, bias = np.float32(2 ** whole(rng, 6, 1, 1)), whole(rng, 6)
    settings = {"strides": [2], "dilations": [1], "pads": [[2, 0]], "groups": groups}
    nodes = [
        node("dequantize", ["x", np.float32(0.5), np.uint8(7)], "real"),
        node("dequantize", [w, steps, np.int8(1)], "w"),
        node("conv", ["real", "w", bias], "y", **settings, output_padding=[]),
    ]
    raw.call("prepare", {"name": "layer", "nodes": nodes, "outputs": ["y"]})
    result = raw.call("run", {"graph": "layer", "inputs": {"x": dense(x)}, "profile": True})
    assert result["profile"][-1]["kernel"] == kernel
    assert_array_equal(
        arrays(result)[0], convolve((x - 7.0) / 2, (w - 1) * steps, **settings) + bias[:, None]
    )


@pytest.mark.parametrize(("stride", "dilation"), [(6, 4), (7, 5), (4, 12), (20_000, 1)])
def test_each_phase_of_a_transposed_conv_finds_its_taps(client, stride, dilation):
    rng = np.random.default_rng(12)
    x, w = whole(rng, 3), whole(rng, stride + 9)
    want = np.zeros(2 * stride + (len(w) - 1) * dilation + 1)
    for i, value in enumerate(x):
        want[i * stride :: dilation][: len(w)] += value * w
    settings = {"strides": [stride], "dilations": [dilation], "pads": [[3, 0]], "transposed": True}
    assert_array_equal(client.call("conv", x[None, None], w[None, None], **settings)[0, 0], want[3:])


def test_automatic_padding(client):
    x, w = np.float32([[[1, 2, 3, 4]]]), np.float32([[[1, 10]]])
    assert client.call("conv", x, w, auto_pad="same_upper").tolist() == [[[21, 32, 43, 4]]]
    assert client.call("conv", x, w, auto_pad="same_lower").tolist() == [[[10, 21, 32, 43]]]
    assert client.call("conv", x, w, transposed=True, output_shape=[4]).tolist() == [[[12, 23, 34, 40]]]
    assert client.call("conv", x, w, transposed=True, auto_pad="same_upper").tolist() == [[[1, 12, 23, 34]]]


ACTIVATIONS = {
    "none": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "clamp": lambda x: np.clip(x, 0.25, 0.5),
    "leaky_relu": lambda x: np.where(x < 0, x / 4, x),
    "hard_sigmoid": lambda x: np.clip(x / 4 + 0.5, 0, 1),
    "hard_swish": lambda x: x * np.clip(x / 4 + 0.5, 0, 1),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "tanh": np.tanh,
}


@pytest.mark.parametrize(("groups", "size"), [(1, 1), (1, 3), (35, 3)])
def test_each_method_finishes_its_sums(client, groups, size):
    rng = np.random.default_rng(2)
    x, w = whole(rng, 2, 35, 13, 14), whole(rng, 35, 35 // groups, size, size) / 16
    sums, bias = convolve(x, w, [1, 1], [1, 1], [(0, 0)] * 2, groups), whole(rng, 35)
    for index, (name, function) in enumerate(ACTIVATIONS.items()):
        residual = whole(rng, *sums.shape[index % 4 :])
        got = client.call("conv", x, w, bias, residual, groups=groups, activation=name, alpha=0.25, beta=0.5)
        assert_allclose(got, function(sums + bias[:, None, None] + residual), atol=5e-5)


@pytest.mark.parametrize("shape", [(2, 5, 3), (4, 1, 1, 6)])
def test_a_residual_may_be_the_larger(client, shape):
    rng = np.random.default_rng(8)
    x, w, bias, residual = whole(rng, 1, 3, 1), whole(rng, 5, 3, 1), whole(rng, 5), whole(rng, *shape)
    want = np.maximum(w[..., 0] @ x + bias[:, None] + residual, 0)
    assert_array_equal(client.call("conv", x, w, bias, residual, activation="relu"), want, strict=True)


@pytest.mark.parametrize("shape", [(70, 40, 3, 3), (70, 300, 1, 1), (70, 600, 2, 1), (70, 1, 5, 5)])
def test_bits_depend_on_neither_batch_nor_workers(worker_clients, shape):
    rng = np.random.default_rng(3)
    groups = 70 if shape[1] == 1 else 1
    x, w = (rng.standard_normal(s, np.float32) for s in [(5, shape[1] * groups, 13, 11), shape])
    settings = {"pads": [[1, 1], [1, 1]], "groups": groups}
    first, *others = (client.call("conv", x, w, **settings) for client in worker_clients)
    for other in others:
        assert_same_bits(other, first)
    assert_same_bits(worker_clients[0].call("conv", x[3:4], w, **settings), first[3:4])
    want = convolve(x, w, [1, 1], [1, 1], **settings)
    assert np.linalg.norm(first - want) < 2e-6 * np.linalg.norm(want)


def test_empty_and_far_padded_images(client):
    w = np.ones((2, 3, 2))
    assert client.call("conv", np.ones((0, 3, 5)), w).shape == (0, 2, 4)
    assert client.call("conv", np.ones((1, 0, 3)), w[:, :0], [1, 2]).tolist() == [[[1, 1], [2, 2]]]
    assert client.call("conv", np.ones((1, 3, 0)), w, pads=[[1, 1]]).tolist() == [[[0], [0]]]
    far = {"pads": [[2**31 - 1] * 2] * 3, "strides": [2**31 - 1] * 3}
    x = np.ones((1, 2, 1, 1, 1))
    assert client.call("conv", x, x, **far).sum() == 2
    assert client.call("avg_pool", x, window=[2**31 - 1] * 3, divisor=1, **far).sum() == 2


def test_ops_between_convolutions_take_either_order(raw):
    rng = np.random.default_rng(4)
    x, w, gate = whole(rng, 2, 3, 40, 50), whole(rng, 20, 3, 1, 1), whole(rng, 20, 1, 50)
    y = convolve(x, w, [1, 1], [1, 1], [(0, 0)] * 2).astype("float32")
    nodes = [
        node("conv", "x w", "y"),
        node("neg", "plain", "negated"),
        node("add", "negated y", "zero"),
        node("mul", "gate y", "gated"),
        node("concatenate", "zero plain gated", "joined", axis=1),
        node("pad", "joined", "padded", low=[0, 1, 2, 0], high=[0, 0, 0, 3]),
        node("resize", "padded", "doubled", sizes=[84], axes=[2]),
        node("abs", "doubled", "z"),
        node("reshape", "gated", "flat", shape=[-1]),
    ]
    z, flat = arrays(raw.call("run", graph(nodes, "z flat", x=x, w=w, gate=gate, plain=y)))
    joined = np.concatenate([0 * y, y, gate * y], 1)
    assert_array_equal(z, abs(np.pad(joined, [(0, 0), (1, 0), (2, 0), (0, 3)]).repeat(2, 2)))
    assert_array_equal(flat, (gate * y).ravel())


@pytest.mark.parametrize("transposed", [False, True])
def test_a_prepared_layer_is_one_step(raw, transposed):
    rng = np.random.default_rng(9)
    x, w, scale, shift = whole(rng, 2, 5, 6), whole(rng, 5, 5, 1), whole(rng, 5, 1), whole(rng, 1, 5, 1)
    nodes = [
        node("conv", ["x", w], "sums", transposed=transposed),
        node("mul", ["sums", scale], "scaled"),
        node("add", ["scaled", shift], "shifted"),
        node("add", "shifted x", "joined"),
        node("relu", "joined", "y"),
    ]
    raw.call("prepare", {"name": "layer", "nodes": nodes, "outputs": ["y"]})
    result = raw.call("run", {"graph": "layer", "inputs": {"x": dense(x)}, "profile": True})
    assert [step["kernel"] for step in result["profile"]] == ["conv/patches"]
    matrix = w[..., 0].T if transposed else w[..., 0]
    assert_array_equal(arrays(result)[0], np.maximum(matrix @ x * scale + shift + x, 0))


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
def test_pooling_with_random_windows(client, dtype):
    rng = np.random.default_rng(5)
    for channels in [1, 5, 37] * 3:
        extents, window, settings = random_window(rng)
        x = whole(rng, 2, channels, *extents, dtype=dtype)

        def seen(values, fill, window=window, settings=settings):
            return np.stack(
                [part for _, part in taps_of(values.astype(float), window, **settings, fill=fill)]
            )

        def pool(op, x=x, window=window, settings=settings, **more):
            return client.call(op, x, window=window, **settings, **more)

        assert_array_equal(pool("max_pool"), seen(x, -128 if dtype == "int8" else -np.inf).max(0))
        positions = seen(np.arange(x[0, 0].size).reshape(1, 1, *extents), -1)
        assert_array_equal(
            pool("argmax_pool"), np.take_along_axis(positions, seen(x, -np.inf).argmax(0)[None], 0)[0]
        )
        if dtype != "int8":
            sums, counts = seen(x, 0).sum(0), seen(np.ones_like(x), 0).sum(0)
            assert_allclose(
                pool("avg_pool"), sums / np.where(counts, counts, np.nan), 5 * np.finfo(dtype).eps
            )
            assert_allclose(
                pool("avg_pool", count_padding=True), sums / np.prod(window), 5 * np.finfo(dtype).eps
            )


def test_ceil_mode_and_nan(client):
    x = np.float32([[[1, np.nan, 3, 4, 5]]])
    settings = {"window": [2], "strides": [2], "ceil_mode": True}
    assert_array_equal(client.call("max_pool", x, **settings), [[[np.nan, 4, 5]]])
    assert_array_equal(client.call("argmax_pool", x, **settings), [[[1, 3, 4]]])
    assert_array_equal(client.call("avg_pool", x, **settings, count_padding=True), [[[np.nan, 3.5, 5]]])
    assert client.call("max_pool", x, **settings, pads=[[1, 1]]).shape == (1, 1, 3)


POSITIONS = {
    "half_pixel": lambda i, n, m: (i + 0.5) * n / m - 0.5,
    "align_corners": lambda i, n, m: i * (n - 1) / (m - 1),
    "asymmetric": lambda i, n, m: i * n / m,
}


@pytest.mark.parametrize("coordinates", POSITIONS)
def test_resize_interpolates_each_axis(client, coordinates):
    x = linear = nearest = np.random.default_rng(6).standard_normal((300, 7, 19))
    sizes = [410, 3, 40]
    for axis, (n, m) in enumerate(zip(x.shape, sizes, strict=True)):
        at = POSITIONS[coordinates](np.arange(m), n, m)
        weights = np.stack([np.interp(at, range(n), row) for row in np.eye(n)])
        linear = np.moveaxis(np.tensordot(linear, weights, (axis, 0)), -1, axis)
        nearest = nearest.take(np.clip(np.ceil(at - 0.5), 0, n - 1).astype(int), axis)
    settings = {"sizes": sizes, "coordinates": coordinates}
    assert_allclose(client.call("resize", x, mode="linear", **settings), linear, atol=1e-12)
    assert_allclose(client.call("resize", x.astype("float32"), mode="linear", **settings), linear, atol=1e-6)
    assert_array_equal(client.call("resize", x > 0, **settings), nearest > 0, strict=True)


def test_resize_filters_and_crops(client):
    ramp = np.arange(8.0)
    squares = client.call("resize", ramp**2, sizes=[16], mode="cubic", cubic_a=-0.5, coordinates="asymmetric")
    assert_allclose(squares[2:12], (np.arange(2, 12) / 2) ** 2)
    smooth = {"sizes": [4], "mode": "linear", "antialias": True}
    assert_allclose(client.call("resize", ramp, **smooth), [0.625, 2.5, 4.5, 6.375])
    assert_allclose(client.call("resize", ramp, **smooth, exclude_outside=True)[0], 5 / 7)
    cropped = client.call(
        "resize", ramp, None, [0.5, 1.5], sizes=[3], mode="linear", coordinates="crop", fill=-1
    )
    assert cropped.tolist() == [3.5, 7, -1]
    scaled = client.call(
        "resize", ramp, np.float32([0.6]), sizes=[4], coordinates="asymmetric", rounding="floor"
    )
    assert scaled.tolist() == [0, 1, 3, 5]


def test_grid_sample(client):
    x = np.float32([[[[1, 2, 3], [4, 5, 6]]]])
    points = np.float32([[[0.5, 0], [2, 0.5], [2.5, 1], [-2, 0], [np.nan, 0], [1e30, 0]]])
    pixels = {"units": "pixels"}
    assert client.call("grid_sample", x, points, **pixels).ravel().tolist() == [1.5, 4.5, 3, 0, 0, 0]
    assert client.call("grid_sample", x, points, padding="border", **pixels)[0, 0, 2:4].tolist() == [6, 1]
    assert client.call("grid_sample", x, points, padding="reflection", **pixels)[0, 0, 2:4].tolist() == [
        5.5,
        3,
    ]
    corners = np.float32([[[[-1, -1], [1, 1]]]])
    assert client.call("grid_sample", x, corners).tolist() == [[[[0.25, 1.5]]]]
    assert client.call("grid_sample", x, corners, units="centers", mode="cubic").tolist() == [[[[1, 6]]]]


def test_roi_align_of_a_plane_gives_the_centers_of_its_bins(client):
    down, across = np.mgrid[:20, :30] + 0.5
    x = np.stack([np.zeros((2, 20, 30)), [down, across]])
    boxes = [[4, 4, 28, 20], [-1e300, 0, 1e300, 1e300], [np.nan] * 4]
    for samples in (0, 3):
        y = client.call("roi_align", x, boxes, [1, 0, 1], bins=[2, 3], scale=0.5, samples=samples)
        assert_allclose(y[0], np.meshgrid([4, 8], [4, 8, 12], indexing="ij"))
        assert not y[1:].any()


def test_non_max_suppression(client):
    rng = np.random.default_rng(7)
    boxes = rng.integers(0, 40, (2, 1200, 1, 2)) * 4 + rng.integers(0, 9, (2, 1200, 2, 2))
    scores = rng.integers(0, 50, (2, 2, 1200))
    low, high, want = boxes.min(2), boxes.max(2), []
    for image, kind in np.ndindex(2, 2):
        areas, is_free = (high - low)[image].prod(1), scores[image, kind] > 3
        for box in np.argsort(-scores[image, kind], kind="stable"):
            if is_free[box]:
                sides = np.minimum(high[image], high[image, box]) - np.maximum(low[image], low[image, box])
                shared = sides.clip(0).prod(1)
                is_free &= 4 * shared <= areas + areas[box] - shared
                want.append([image, kind, box])
    inputs = boxes.reshape(2, -1, 4).astype("float32"), scores.astype("float32")
    assert client.call("non_max_suppression", *inputs, 0.25, 3).tolist() == want
    assert client.call("non_max_suppression", *inputs, 0.25, limit=2)[:2].tolist() == want[:2]
    assert client.call("non_max_suppression", *inputs, 0.25, 99).shape == (0, 3)
    assert client.call("non_max_suppression", np.ones((1, 0, 4)), np.ones((1, 2, 0)), 0.25).shape == (0, 3)


X, W = np.ones((1, 4, 5, 5)), np.ones((2, 4, 3, 3))


@pytest.mark.parametrize(
    ("op", "inputs", "config", "code", "words"),
    [
        ("conv", (X[0, 0], W[0, 0]), {}, "shape_mismatch", "1 to 3 spatial axes"),
        ("conv", (X, W), {"groups": 2}, "shape_mismatch", "[outputs, channels / groups]"),
        ("conv", (X, W), {"groups": 0}, "invalid_config", "at least 1"),
        ("conv", (X, W), {"strides": [1, 0]}, "invalid_config", "strides [1,0]"),
        ("conv", (X, W), {"strides": [1]}, "shape_mismatch", "2 spatial axes"),
        ("conv", (X, W), {"dilations": [1, 3]}, "shape_mismatch", "does not fit axis 3"),
        ("conv", (X, W), {"pads": [[1, 1]] * 2, "auto_pad": "same_upper"}, "invalid_config", "must be empty"),
        ("conv", (X, W), {"pads": [[2**30] * 2] * 2}, "limit_exceeded", "larger than the limit"),
        ("conv", (X, W), {"output_shape": [5, 5]}, "invalid_config", "need transposed"),
        ("conv", (X, W, [1, 2, 3]), {}, "shape_mismatch", "2 output channels"),
        ("conv", (X, W, None, X), {}, "shape_mismatch", "does not broadcast"),
        (
            "quantized_conv",
            (np.uint8(X), np.int8(W[:, :2])),
            {},
            "shape_mismatch",
            "[outputs, channels, taps...]",
        ),
        ("quantized_conv", (np.uint8(X), np.int8(W), [1, 2]), {}, "shape_mismatch", "x_zero has shape [2]"),
        (
            "quantized_conv",
            (np.uint8(X), np.int8(W), None, np.uint8(0)),
            {},
            "dtype_mismatch",
            "w_zero is uint8",
        ),
        ("max_pool", (X,), {"window": [2]}, "shape_mismatch", "window has 1"),
        ("resize", (X, [3]), {"sizes": [10]}, "invalid_value", "scales[0] is 3"),
        ("resize", (X[:0],), {"sizes": [1], "axes": [0]}, "shape_mismatch", "is empty"),
        ("grid_sample", (X, X), {}, "shape_mismatch", "grid must have shape"),
        ("roi_align", (X, [[0, 0, 1, 1]], [1]), {"bins": [1, 1]}, "index_out_of_bounds", "images[0] is 1"),
        ("non_max_suppression", (np.ones((1, 1, 4)), [[[1]]], 2), {}, "invalid_value", "from 0 to 1"),
    ],
)
def test_refusals(client, op, inputs, config, code, words):
    assert_refused(client, op, inputs, config, code, words)
