"""The ops along axes, through the daemon and against NumPy."""

import math

import numpy as np
import pytest
import tensord

INTS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
INEXACT = [*FLOATS, "complex64", "complex128"]
SORTABLE = ["bool", *INTS, *FLOATS]
ALL = ["bool", *INTS, *INEXACT]
TOLERANCE = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 2e-6, "complex64": 2e-6}


def sample(dtype, shape, seed=0):
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return rng.random(shape) < 0.5
    if dtype in INTS:
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = rng.standard_normal(shape)
    if dtype == "bfloat16":
        return tensord.to_bfloat16(values)
    return (values + 1j * rng.standard_normal(shape) if "complex" in dtype else values).astype(dtype)


def widest(x):
    """Inexact values in double precision; others as they are."""
    x = tensord.from_bfloat16(x) if x.dtype == tensord.bfloat16 else x
    return x.astype({"f": np.float64, "c": np.complex128}.get(x.dtype.kind, x.dtype))


def check(got, want, x, dtype):
    """`want` was computed from `widest(x)`."""
    assert got.shape == want.shape
    if want.dtype.kind in "fc":
        assert got.dtype == x.dtype
        tolerance = TOLERANCE.get(dtype, 1e-14)
        np.testing.assert_allclose(widest(got), want, rtol=tolerance, atol=tolerance)
    else:
        assert got.dtype == want.dtype
        np.testing.assert_array_equal(got, want)


def logsumexp(x, axis, keepdims=True):
    return np.log(np.exp(x).sum(axis, keepdims=keepdims))


def stable_order(x, axis, descending):
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


REDUCTIONS = {
    "reduce_sum": (np.sum, ALL),
    "reduce_prod": (np.prod, ALL),
    "reduce_mean": (np.mean, INEXACT),
    "reduce_max": (np.max, SORTABLE),
    "reduce_min": (np.min, SORTABLE),
    "logsumexp": (logsumexp, FLOATS),
}

SWEEPS = {
    "cumsum": (np.cumsum, ALL),
    "cumprod": (np.cumprod, ALL),
    "softmax": (lambda x, axis: np.exp(x - logsumexp(x, axis)), FLOATS),
    "log_softmax": (lambda x, axis: x - logsumexp(x, axis), FLOATS),
}


@pytest.mark.parametrize("op", REDUCTIONS)
def test_reductions(client, op):
    reference, dtypes = REDUCTIONS[op]
    for dtype in dtypes:
        x = sample(dtype, (3, 4, 37))
        for axes, keepdims in [(None, False), ((), False), ((-1,), True), ((0,), False), ((2, 0), True)]:
            want = np.asarray(reference(widest(x), axes, keepdims=keepdims))
            for layout in (x, np.asfortranarray(x)):
                check(client.call(op, layout, axes=axes, keepdims=keepdims), want, x, dtype)


@pytest.mark.parametrize("dtype", INEXACT)
def test_variances_and_norms(client, dtype):
    x = sample(dtype, (3, 4, 37))
    for axes, keepdims in [(None, False), ((-1,), True), ((0,), False), ((2, 0), True)]:
        where, sizes = {"axis": axes, "keepdims": keepdims}, np.abs(widest(x))
        wants = [
            ("var", {}, widest(x).var(**where)),
            ("std", {"correction": 1.5}, widest(x).std(ddof=1.5, **where)),
            ("norm", {"p": 0}, (sizes != 0).sum(**where) * 1.0),
            ("norm", {"p": np.inf}, sizes.max(**where)),
            ("norm", {"p": -np.inf}, sizes.min(**where)),
            *[("norm", {"p": p}, (sizes**p).sum(**where) ** (1 / p)) for p in (2, 1, 3, 0.7, -1)],
        ]
        for op, config, want in wants:
            for layout in (x, np.asfortranarray(x)):
                got = client.call(op, layout, axes=axes, keepdims=keepdims, **config)
                check(got, np.asarray(want), x.real, dtype)


def test_variances_and_norms_of_special_values(client):
    inf, nan = np.inf, np.nan
    x = np.array([[0, 0], [0, 2], [inf, 2], [nan, inf], [inf, inf]])
    np.testing.assert_array_equal(client.call("var", x, axes=[1]), [0, 1, nan, nan, nan])
    assert np.isnan(client.call("var", x, axes=[1], correction=2)).all()
    assert np.isnan(client.call("std", x[:, :0], axes=[1])).all()
    for order in (0, 1, 2, 3, inf, -1, -inf):
        with np.errstate(all="ignore"):
            want = np.linalg.norm(x, order, 1)
        np.testing.assert_array_equal(client.call("norm", x, axes=[1], p=order), want)
        assert client.call("norm", x[:0], p=order) == (inf if order < 0 else 0)


@pytest.mark.parametrize("op", ["argmax", "argmin"])
def test_positions_of_extremes(client, op):
    for dtype in SORTABLE:
        x = sample(dtype, (5, 4, 37))
        for axis, keepdims in [(None, False), (None, True), (0, False), (-1, True)]:
            want = np.asarray(getattr(np, op)(widest(x), axis, keepdims=keepdims))
            for layout in (x, np.asfortranarray(x)):
                check(client.call(op, layout, axis=axis, keepdims=keepdims), want, x, dtype)


@pytest.mark.parametrize("op", SWEEPS)
def test_sweeps(client, op):
    reference, dtypes = SWEEPS[op]
    for dtype in dtypes:
        x = sample(dtype, (3, 4, 37))
        check(client.call(op, x), reference(widest(x), -1), x, dtype)
        check(client.call(op, np.asfortranarray(x), axis=1), reference(widest(x), 1), x, dtype)


@pytest.mark.parametrize("dtype", FLOATS)
def test_layer_norm(client, dtype):
    x, scale, bias = sample(dtype, (3, 4, 37)), sample(dtype, (4, 37), 1), sample(dtype, (3, 1, 1), 2)

    def normalized(axes, epsilon):
        centred = widest(x) - widest(x).mean(axes, keepdims=True)
        return centred / np.sqrt(centred.var(axes, keepdims=True) + epsilon)

    check(client.call("layer_norm", x), normalized(2, 1e-5), x, dtype)
    got = client.call("layer_norm", x, scale, bias, axis=1, epsilon=0.5)
    check(got, normalized((1, 2), 0.5) * widest(scale) + widest(bias), x, dtype)


@pytest.mark.parametrize("descending", [False, True])
def test_sorting(client, descending):
    for dtype in SORTABLE:
        x = sample(dtype, (7, 300))
        for axis in (0, -1):
            order = stable_order(widest(x), axis, descending)
            ordered = np.take_along_axis(x, order, axis)
            check(client.call("argsort", x, axis=axis, descending=descending), order, x, dtype)
            assert client.call("sort", x, axis=axis, descending=descending).tobytes() == ordered.tobytes()
            values, indices = client.call("top_k", x, k=5, axis=axis, largest=descending)
            check(indices, order.take(range(5), axis), x, dtype)
            assert values.dtype == x.dtype and values.tobytes() == ordered.take(range(5), axis).tobytes()


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(client, side):
    for dtype in SORTABLE:
        for length in (0, 1, 2, 7, 300):
            x = sample(dtype, length)
            ordered = x[np.argsort(widest(x))]
            values = np.concatenate([x, sample(dtype, 5000 - length, 1)]).reshape(50, 100).T
            want = np.searchsorted(widest(ordered), widest(values), side)
            check(client.call("searchsorted", ordered, values, side=side), want, x, dtype)
    x = np.array([-np.inf, -1, 0.0, -0.0, 0.0, np.inf, -np.nan, np.nan], "float32")
    assert client.call("searchsorted", x, x, side=side).tolist() == np.searchsorted(x, x, side).tolist()
    assert client.call("searchsorted", x, 0.5, side=side) == 5
    backwards = client.put(x[::-1].copy())[::-1]
    assert (
        client.call("searchsorted", backwards, x, side=side).tolist() == np.searchsorted(x, x, side).tolist()
    )


def test_zeros_and_nans_keep_their_order(client):
    x = np.array([0.0, -np.nan, -0.0, np.inf, np.nan, -1, 0.0], np.float32)
    assert client.call("sort", x).tobytes() == x[[5, 0, 2, 6, 3, 1, 4]].tobytes()
    assert client.call("sort", x, descending=True).tobytes() == x[[1, 4, 3, 0, 2, 6, 5]].tobytes()
    assert client.call("top_k", x, k=4)[1].tolist() == [1, 4, 3, 0]


@pytest.mark.parametrize(
    ("op", "dtype", "identity"),
    [
        ("reduce_sum", "float32", 0),
        ("reduce_prod", "complex64", 1),
        ("reduce_mean", "float16", np.nan),
        ("reduce_max", "float64", -np.inf),
        ("reduce_max", "int8", -128),
        ("reduce_min", "uint16", 65535),
        ("reduce_min", "bool", 1),
        ("logsumexp", "float32", -np.inf),
    ],
)
def test_reducing_nothing(client, op, dtype, identity):
    got = client.call(op, np.empty((2, 0, 2**40), dtype), axes=[1, 2])
    np.testing.assert_array_equal(got.view(np.uint8) if dtype == "bool" else got, [identity, identity])


def test_empty_results(client):
    x = np.empty((2**40, 0), np.float32)
    for op in ("cumsum", "softmax", "log_softmax", "layer_norm", "sort", "argsort"):
        assert client.call(op, x).shape == x.shape
    assert client.call("argmax", x, axis=0).shape == (0,)
    assert [part.shape for part in client.call("top_k", np.ones((2, 3)), k=0)] == [(2, 0), (2, 0)]


@pytest.mark.parametrize("axis", [0, 1])
def test_infinities_in_softmax(client, axis):
    inf, nan = np.inf, np.nan
    x = np.array([[-inf, 1e30, 1e30], [-inf, -inf, -inf], [0, inf, 1], [nan, 0, 1]], np.float32)

    def along_rows(op, **config):
        return client.call(op, x, **config) if axis else client.call(op, x.T.copy(), **config).T

    undefined = [[nan] * 3] * 3
    np.testing.assert_array_equal(along_rows("softmax", axis=axis), [[0, 0.5, 0.5], *undefined])
    np.testing.assert_allclose(
        along_rows("log_softmax", axis=axis), [[-inf, *np.log([0.5, 0.5])], *undefined]
    )
    np.testing.assert_allclose(along_rows("logsumexp", axes=[axis]), [1e30, -inf, inf, nan])


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(300_000,), (100_000, 3), (20_000, 20)])
def test_the_error_of_a_sum_does_not_grow(client, dtype, shape):
    x = np.full(shape, 0.1, dtype)
    total = math.fsum([float(x.real.flat[0])] * shape[0])
    one_rounding = np.finfo(dtype).eps
    np.testing.assert_allclose(client.call("reduce_sum", x, axes=[0]), total, rtol=one_rounding)
    np.testing.assert_allclose(client.call("cumsum", x, axis=0)[-1], total, rtol=one_rounding)
    np.testing.assert_allclose(client.call("reduce_mean", x, axes=[0]), x[0], rtol=one_rounding)


SQUARE = np.ones((2, 2), np.float32)


@pytest.mark.parametrize(
    ("op", "inputs", "config", "code", "words"),
    [
        ("reduce_sum", [SQUARE], {"axes": [2]}, "axis_out_of_bounds", "axis 2 is out of bounds for rank 2"),
        ("reduce_max", [SQUARE], {"axes": [1, -1]}, "duplicate_axis", "names axis 1 twice"),
        ("reduce_mean", [SQUARE.astype(np.int32)], {}, "unsupported_dtype", "int32"),
        ("argmax", [SQUARE], {"axis": -3}, "axis_out_of_bounds", "axis -3"),
        ("argmax", [SQUARE * np.nan], {"axis": 0}, "invalid_value", "holds a NaN"),
        ("argmin", [SQUARE[:, :0]], {}, "invalid_value", "axis 1 of shape [2,0] is empty"),
        ("cumsum", [np.float32(1)], {}, "axis_out_of_bounds", "rank 0"),
        ("softmax", [SQUARE.astype(np.complex64)], {}, "unsupported_dtype", "complex64"),
        ("layer_norm", [SQUARE], {"epsilon": -1}, "invalid_config", "epsilon is -1"),
        ("layer_norm", [SQUARE, SQUARE, SQUARE[None]], {}, "shape_mismatch", "bias has shape [1,2,2]"),
        ("layer_norm", [SQUARE, np.ones(3, np.float32)], {}, "shape_mismatch", "scale has shape [3]"),
        ("sort", [SQUARE], {"axis": 2}, "axis_out_of_bounds", "axis 2"),
        ("searchsorted", [SQUARE, SQUARE], {}, "shape_mismatch", "sorted must have one axis"),
        ("var", [SQUARE], {"correction": np.nan}, "invalid_config", "correction is NaN"),
        ("norm", [SQUARE], {"p": np.nan}, "invalid_config", "p is NaN"),
        ("top_k", [SQUARE], {}, "invalid_config", "k"),
        ("top_k", [SQUARE], {"k": 3}, "shape_mismatch", "k is 3, but axis 1 of shape [2,2] has only 2"),
    ],
)
def test_refusals(client, op, inputs, config, code, words):
    with pytest.raises(tensord.Error) as refusal:
        client.call(op, *inputs, **config)
    assert refusal.value.code == code
    assert words in str(refusal.value)


@pytest.mark.parametrize(("shape", "axis"), [((600_001,), 0), ((700, 900), 0), ((700, 900), 1)])
def test_the_bits_do_not_depend_on_the_workers(worker_clients, shape, axis):
    x = 1 + sample("float64", shape) / 100
    calls = [(op, {"axes": [axis]}) for op in [*REDUCTIONS, "var", "norm"]]
    calls += [(op, {"axis": axis}) for op in [*SWEEPS, "layer_norm", "argmax", "sort", "argsort"]]
    calls.append(("top_k", {"axis": axis, "k": 9}))
    for op, config in calls:
        results = {np.asarray(client.call(op, x, **config)).tobytes() for client in worker_clients}
        assert len(results) == 1, op
