"""The shape ops against NumPy, bit for bit."""

import itertools

import numpy as np
import pytest
import tensord
from exact import DTYPES, assert_refused, assert_same_bits, noise
from raw import arrays, graph, node

HUGE = 2**63 - 1


def padded(x, low, high, interior=None, value=None):
    steps = [gap + 1 for gap in interior or [0] * x.ndim]
    spans = [max(n * step - step + 1, 0) for n, step in zip(x.shape, steps, strict=True)]
    grown = np.zeros(
        [max(a, 0) + span + max(b, 0) for a, span, b in zip(low, spans, high, strict=True)], x.dtype
    )
    if value is not None:
        grown[...] = value
    grown[
        tuple(
            slice(max(a, 0), max(a, 0) + span, step) for a, span, step in zip(low, spans, steps, strict=True)
        )
    ] = x
    return grown[
        tuple(slice(max(-a, 0), n - max(-b, 0)) for a, b, n in zip(low, high, grown.shape, strict=True))
    ]


def masked(x, keep):
    result = np.zeros_like(x)
    result[..., keep] = x[..., keep]
    return result


def embedded(x):
    result = np.zeros((x.shape[2], *x.shape), x.dtype)
    for i in range(x.shape[2]):
        result[i, :, :, i] = x[:, :, i]
    return result


# Each takes a tensor of three axes.
UNARY = [
    ("identity", {}, lambda x: x),
    ("reshape", {"shape": [-1]}, np.ravel),
    ("roll", {"shifts": [-8]}, lambda x: np.roll(x, -8)),
    ("roll", {"shifts": [1], "axes": [0, -1]}, lambda x: np.roll(x, 1, (0, 2))),
    ("roll", {"shifts": [9, 0], "axes": [1, 2]}, lambda x: np.roll(x, 9, 1)),
    ("roll", {"shifts": [2, -1, 4], "axes": [2, 0, 1]}, lambda x: np.roll(x, (2, -1, 4), (2, 0, 1))),
    ("transpose", {}, np.transpose),
    ("transpose", {"perm": [0, -1, 1]}, lambda x: x.transpose(0, 2, 1)),
    ("transpose", {"perm": [1, 0, 2]}, lambda x: x.transpose(1, 0, 2)),
    ("squeeze", {}, np.squeeze),
    ("squeeze", {"axes": []}, lambda x: x),
    ("unsqueeze", {"axes": [-1, 1]}, lambda x: x[:, None, :, :, None]),
    ("reverse", {}, np.flip),
    ("reverse", {"axes": [1]}, lambda x: x[:, ::-1]),
    ("slice", {"starts": [1, None], "ends": [None, -1]}, lambda x: x[1:, :-1]),
    (
        "slice",
        {"starts": [-2, 0], "ends": [0, 99], "steps": [-3, 2], "axes": [-1, 1]},
        lambda x: x[:, 0:99:2, -2:0:-3],
    ),
    ("pad", {"low": [0, 2, 1], "high": [1, 0, 3]}, lambda x: padded(x, [0, 2, 1], [1, 0, 3])),
    (
        "pad",
        {"low": [0, -1, 2], "high": [0, 1, -1], "interior": [0, 1, 2]},
        lambda x: padded(x, [0, -1, 2], [0, 1, -1], [0, 1, 2]),
    ),
    ("tril", {}, lambda x: masked(x, np.tri(*x.shape[1:], dtype=bool))),
    ("triu", {"k": 2}, lambda x: masked(x, ~np.tri(*x.shape[1:], 1, dtype=bool))),
    ("tril", {"k": HUGE}, lambda x: x),
    ("triu", {"k": -HUGE}, lambda x: x),
    ("extract_diagonal", {}, lambda x: np.diagonal(x, 0, 1, 2)),
    ("extract_diagonal", {"axis_a": 0, "axis_b": 2}, lambda x: np.diagonal(x, 0, 0, 2).T),
]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_op_in_every_dtype(client, dtype):
    for shape, order in itertools.product([(3, 5, 7), (2, 1, 40), (0, 4, 3), (2, 0, 0)], "CF"):
        x = np.asarray(noise(shape, dtype), order=order)
        for op, config, reference in UNARY:
            assert_same_bits(client.call(op, x, **config), reference(x))
        assert_same_bits(client.call("embed_diagonal", x, axis_b=0), embedded(x))
        wider = (2, *shape)
        assert_same_bits(client.call("broadcast_in_dim", x, shape=wider), np.broadcast_to(x, wider))
        value = noise((), dtype, seed=1)
        config = {"low": [1, 0, 2], "high": [0, 1, 1]}
        assert_same_bits(client.call("pad", x, value, **config), padded(x, value=value, **config))
        for axis in range(3):
            first = shape[axis] // 3
            parts = client.call("split", x, sizes=[first, 0, shape[axis] - first], axis=axis)
            for part, expected in zip(parts, np.split(x, [first, first], axis), strict=True):
                assert_same_bits(part, expected)
            assert_same_bits(client.call("concatenate", *parts, axis=axis - 3), x)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_created_tensors(client, dtype):
    def cast(values):
        return tensord.to_bfloat16(values.astype("f4")) if dtype is tensord.bfloat16 else values.astype(dtype)

    name = "bfloat16" if dtype is tensord.bfloat16 else dtype
    for shape in [(), (0, 3), (3, 37)]:
        assert_same_bits(client.call("zeros", shape=shape, dtype=name), cast(np.zeros(shape)))
        assert_same_bits(client.call("ones", shape=shape, dtype=name), cast(np.ones(shape)))
        assert_same_bits(client.call("full", shape=shape, value=1, dtype=name), cast(np.ones(shape)))
    for axis, expected in enumerate(np.indices((2, 3000, 3))):
        assert_same_bits(client.call("iota", shape=[2, 3000, 3], axis=axis, dtype=name), cast(expected))
    for n in (0, 1, 9):
        assert_same_bits(client.call("eye", n=n, dtype=name), cast(np.eye(n)))


def test_defaults_and_exact_values(client):
    assert_same_bits(client.call("zeros", shape=[2]), np.zeros(2))
    assert_same_bits(client.call("iota", shape=[3]), np.arange(3))
    assert_same_bits(client.call("identity", [[1, 2]]), np.array([[1.0, 2.0]]))
    assert_same_bits(client.call("full", shape=[2], value=-0.0), np.full(2, -0.0))
    assert_same_bits(
        client.call("full", shape=[1], value=[1, -2], dtype="complex64"), np.array([1 - 2j], "c8")
    )
    assert client.call("full", shape=[], value=2**64 - 1, dtype="uint64") == np.uint64(2**64 - 1)
    assert_same_bits(client.call("embed_diagonal", np.arange(3)), np.diag(np.arange(3)))


def test_large_inputs_on_any_number_of_workers(worker_clients):
    x = noise((3, 211, 263))
    expected = [reference(x) for _, _, reference in UNARY]
    for client in worker_clients:
        for (op, config, _), result in zip(UNARY, expected, strict=True):
            assert_same_bits(client.call(op, x, **config), result)
        assert_same_bits(
            client.call("concatenate", x, x[..., :2], axis=2), np.concatenate([x, x[..., :2]], 2)
        )


def test_permutations_of_many_tiny_axes(client):
    rng = np.random.default_rng(0)
    for shape, dtype in itertools.product([(2,) * 16, (3,) * 9, (1, 2) * 16], ["uint8", "float64"]):
        x = noise(shape, dtype)
        for perm in (rng.permutation(x.ndim).tolist(), list(reversed(range(x.ndim)))):
            assert_same_bits(client.call("transpose", x, perm=perm), x.transpose(perm))


def test_slice_follows_python(client):
    x = np.arange(5)
    bounds = [None, -HUGE - 1, -6, -5, -1, 0, 2, 4, 5, HUGE]
    for start, end, step in itertools.product(bounds, bounds, [1, 2, HUGE, -1, -3, -HUGE - 1]):
        result = client.call("slice", x, starts=[start], ends=[end], steps=[step])
        assert result.tolist() == list(range(5))[start:end:step], (start, end, step)


def test_broadcast_can_reorder_axes(client):
    x = noise((3, 1, 2))
    result = client.call("broadcast_in_dim", x, shape=[2, 4, 3, 5], dims=[2, -1, 0])
    assert_same_bits(result, np.broadcast_to(x.transpose(2, 0, 1)[:, None], (2, 4, 3, 5)))


def test_pad_with_huge_amounts_that_cancel(client):
    x = np.array([1, 2, 3])
    assert client.call("pad", x, low=[HUGE], high=[-HUGE]).tolist() == [0, 0, 0]
    assert client.call("pad", x, low=[-HUGE], high=[HUGE]).tolist() == [0, 0, 0]
    assert client.call("pad", x, low=[-HUGE], high=[-HUGE], interior=[HUGE]).tolist() == [0, 2, 0]


def test_roll_by_any_distance_along_any_number_of_axes(client):
    assert client.call("roll", [1, 2, 3], shifts=[HUGE]).tolist() == [3, 1, 2]
    assert client.call("roll", [1, 2, 3], shifts=[-HUGE], axes=[0]).tolist() == [2, 3, 1]
    assert client.call("roll", [1, 2, 3], shifts=[], axes=[]).tolist() == [1, 2, 3]
    assert client.call("roll", 5, shifts=[2]).tolist() == 5
    x = noise((2,) * 18, "int8")
    assert_same_bits(client.call("roll", x, shifts=[1], axes=list(range(18))), np.flip(x))


def test_shape(client):
    for shape in [(), (0,), (3, 1, 2)]:
        assert_same_bits(client.call("shape", noise(shape, "complex64")), np.array(shape, "int64"))


def test_many_parts(client):
    x = noise((40, 3000), "int16")
    assert_same_bits(
        client.call("concatenate", *client.call("split", x, sizes=[3] * 1000, axis=1), axis=1), x
    )


def test_split_gives_as_many_outputs_as_a_request_may_have(client):
    x = noise((100_000,), "int32")
    assert_same_bits(np.concatenate(client.call("split", x, sizes=[1] * len(x))), x)


def test_empty_tensors_with_huge_extents(client):
    x = {"dtype": "int8", "shape": [2**31, 0, 2**31], "data": b""}
    for op, config, _ in UNARY:
        if op != "pad":
            assert client.call(op, x, **config).size == 0


def test_reshape_of_any_view(client):
    """A reshape is a view where the strides allow and a copy elsewhere; only a graph hands it such inputs."""
    rng = np.random.default_rng(1)
    x = noise((4, 6, 1, 4))
    for _ in range(150):
        perm, steps = rng.permutation(4).tolist(), rng.choice([1, 1, 1, -1, 2], 4).tolist()
        view = x.transpose(perm)[tuple(slice(None, None, step) for step in steps)]
        view = np.broadcast_to(view, (2, *view.shape))
        shape, left = [], view.size
        while left > 1:
            shape.append(int(rng.choice([n for n in (1, 2, 3, 4, 6, 8) if left % n == 0])))
            left //= shape[-1]
        steps = [
            ("transpose", {"perm": perm}),
            ("slice", {"starts": [None] * 4, "ends": [None] * 4, "steps": steps}),
            ("broadcast_in_dim", {"shape": view.shape}),
            ("reshape", {"shape": shape}),
        ]
        nodes = [
            {"op": op, "inputs": [f"v{i}"], "config": config, "outputs": [f"v{i + 1}"]}
            for i, (op, config) in enumerate(steps)
        ]
        reply = client.request("run", {"inputs": {"v0": x}, "nodes": nodes, "outputs": ["v4"]})
        assert_same_bits(reply["outputs"][0], view.reshape(shape))


X = np.zeros((2, 3), "float32")
LONG = {"dtype": "int8", "shape": [0, 2**62], "data": b""}
DEEP = np.zeros((1,) * 32)
REFUSALS = [
    ("zeros", [], {"shape": [1] * 33}, "limit_exceeded", "rank 33"),
    ("full", [], {"shape": [1], "value": 300, "dtype": "uint8"}, "dtype_mismatch", "300 does not fit uint8"),
    ("iota", [], {"shape": []}, "axis_out_of_bounds", "rank 0"),
    ("reshape", [X], {"shape": [-1, -1]}, "invalid_config", "one -1"),
    ("reshape", [X], {"shape": [-2, 3]}, "invalid_config", "[-2,3]"),
    (
        "reshape",
        [X],
        {"shape": [4, -1]},
        "shape_mismatch",
        "6 elements of shape [2,3] do not fit shape [4,-1]",
    ),
    ("reshape", [X], {"shape": [2**32, 2**32, 6]}, "shape_mismatch", "do not fit"),
    ("reshape", [X[:0]], {"shape": [0, -1]}, "shape_mismatch", "cannot be inferred"),
    ("transpose", [X], {"perm": [0]}, "shape_mismatch", "perm [0] needs one entry for each axis"),
    ("transpose", [X], {"perm": [1, -1]}, "duplicate_axis", "axis 1 twice"),
    ("broadcast_in_dim", [X], {"shape": [3]}, "shape_mismatch", "more axes"),
    ("broadcast_in_dim", [X], {"shape": [2, 4]}, "shape_mismatch", "must be 1 or 4"),
    ("broadcast_in_dim", [X], {"shape": [2, 3], "dims": [0]}, "shape_mismatch", "dims [0]"),
    ("bitcast", [X], {"dtype": "int8"}, "dtype_mismatch", "differ in size"),
    ("bitcast", [X], {"dtype": "bool"}, "unsupported_dtype", "bool is not supported"),
    ("squeeze", [X], {"axes": [1]}, "shape_mismatch", "axis 1 of shape [2,3]"),
    ("unsqueeze", [X], {"axes": [3]}, "axis_out_of_bounds", "rank 3"),
    ("unsqueeze", [DEEP], {"axes": [0]}, "limit_exceeded", "rank 33"),
    ("concatenate", [X, X, X.T], {}, "shape_mismatch", "input 2 has shape [3,2]"),
    ("concatenate", [X, X[0]], {}, "shape_mismatch", "input 1 has shape [3]"),
    ("concatenate", [LONG, LONG], {"axis": 1}, "limit_exceeded", "axis 1"),
    ("split", [X], {"sizes": []}, "invalid_config", "at least one"),
    ("split", [X], {"sizes": [HUGE, HUGE, 4]}, "shape_mismatch", "must add up to 2"),
    ("split", [X], {"sizes": [0] * 100_001}, "limit_exceeded", "the limit is 100000"),
    ("slice", [X], {"starts": [0], "ends": [1], "steps": [0]}, "invalid_config", "steps [0]"),
    ("slice", [X], {"starts": [0], "ends": [1], "axes": []}, "invalid_config", "axes has 0"),
    ("slice", [X], {"starts": [0] * 3, "ends": [1] * 3}, "shape_mismatch", "only 2 axes"),
    ("pad", [X], {"low": [0, 0], "high": [0]}, "invalid_config", "high has 1"),
    ("pad", [X], {"low": [0], "high": [0]}, "shape_mismatch", "low [0]"),
    ("pad", [X], {"low": [0, -2], "high": [0, -2]}, "shape_mismatch", "crop more than axis 1"),
    ("pad", [X], {"low": [0, 0], "high": [0, 0], "interior": [0, HUGE]}, "limit_exceeded", "axis 1"),
    ("pad", [X, X], {"low": [0, 0], "high": [0, 0]}, "shape_mismatch", "must be a scalar"),
    ("reverse", [X], {"axes": [2]}, "axis_out_of_bounds", "axis 2"),
    ("roll", [X], {"shifts": [1, 2]}, "invalid_config", "needs one entry, not 2"),
    ("roll", [X], {"shifts": [1, 2], "axes": [0]}, "invalid_config", "axes has 1"),
    ("roll", [X], {"shifts": [1], "axes": [0, -2]}, "duplicate_axis", "axis 0 twice"),
    ("triu", [X[0]], {}, "shape_mismatch", "at least two axes"),
    ("extract_diagonal", [X], {"axis_a": 1}, "duplicate_axis", "both name axis 1"),
    ("embed_diagonal", [X], {"axis_b": 3}, "axis_out_of_bounds", "axis_b"),
    ("embed_diagonal", [DEEP], {}, "limit_exceeded", "rank 33"),
]


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: f"{refusal[0]}: {refusal[-1]}")
def test_refusals(client, refusal):
    assert_refused(client, *refusal)


@pytest.mark.parametrize(
    ("source", "target"),
    [("float32", "int32"), ("uint64", "float64"), ("float16", "uint16"), ("int8", "uint8")],
)
def test_bitcast_keeps_the_bits(raw, source, target):
    x = np.random.default_rng(0).integers(0, 256, (3, 40), np.uint8).view(source)
    nodes = [node("transpose", "x", "t"), node("bitcast", "t", "y", dtype=target)]
    assert_same_bits(arrays(raw.call("run", graph(nodes, "y", x=x)))[0], x.T.view(target))
