"""Branches, loops and shapes from data in the Python client, against plain Python."""

import collections
import gc
import pickle

import numpy as np
import pytest
import tensord
from numpy2 import assert_like_numpy, counted_requests, numpy_2_rules

A = np.arange(1, 13, dtype=np.float32).reshape(4, 3) / 8
Pair = collections.namedtuple("Pair", "low high")


class PlainPython:
    """What each function means."""

    @staticmethod
    def cond(pred, true_fun, false_fun, *operands):
        return (true_fun if pred else false_fun)(*operands)

    @staticmethod
    def while_loop(cond_fun, body_fun, state):
        while cond_fun(state):
            state = body_fun(state)
        return state

    @staticmethod
    def scan(f, carry, xs=None, length=None, reverse=False):
        if isinstance(xs, tuple):
            xs = list(zip(*xs, strict=True))
        ys = []
        for x in ([None] * length if xs is None else xs)[:: -1 if reverse else 1]:
            carry, y = f(carry, x)
            ys.append(y)
        return carry, None if y is None else np.stack(ys[:: -1 if reverse else 1])


def counting(ops, x):
    return ops.while_loop(lambda s: s[0] < 3, lambda s: (s[0] + 1, s[1] + x[s[0], 0] * s[0]), (0, 0))


def never_entered(ops, x):
    return (ops.while_loop(lambda s: False, lambda s: s * 2, x),)


def running_sum(ops, x):
    return ops.scan(lambda total, row: (total + row[0], row * total), 0.0, x)


def backwards(ops, x):
    return ops.scan(lambda c, rows: (c * rows[0] + rows[1], c), x[0], (x, A[::-1]), reverse=True)


def by_length(ops, x):
    return ops.scan(lambda c, _: (c @ x.T @ x / 8, None), x, length=x.shape[1])[:1]


def shifting_state(ops, x):
    return ops.scan(lambda c, row: ((c[1], c[0] + row[1]), None), (0, 1.0), x)[0]


def numbers_alone(ops, x):
    return ops.scan(lambda c, _: ((c[0] + 1, c[1] * 0.5, True), c[0]), (0, 1, False), length=3)[0]


def structures(ops, x):
    def step(state):
        low, high = state["bounds"]
        return {"steps": state["steps"] + 1, "bounds": Pair(low + 1, high - 1)}

    start = {"bounds": Pair(x[0], x[3] * 4), "steps": 0}
    end = ops.while_loop(lambda state: state["bounds"].low[0] < state["bounds"].high[0], step, start)
    return end["steps"], end["bounds"].high


def nested(ops, x):
    def per_row(total, row):
        halved = ops.while_loop(lambda r: r[0] > 0.2, lambda r: r / 2, row)
        return total + ops.cond(row[0] > 0.6, lambda: halved[1], lambda: 0), halved

    return ops.scan(per_row, 0, x)


def branches(ops, x):
    return [ops.cond(x[0, 0] * sign > 0, lambda a, k: a * k, lambda a, k: a[1:], x, 2) for sign in (1, -1)]


def updated_state(ops, x):
    def step(state):
        i, rows = state
        rows += x
        i += 1
        return i, rows

    return *ops.while_loop(lambda state: state[0] < 2, step, (0, x * 0)), x


def filling(ops, x):
    def step(state):
        i, table = state
        table[i] = x[-1 - i] / len(x)
        return i + 1, table

    return ops.while_loop(lambda state: state[0] < len(x), step, (0, x * 0))


def shapes_of_results(ops, x):
    carry, ys = ops.scan(lambda c, row: (c + row, row[: len(row) - 1]), x[0], x)
    return carry * carry.size, ys * ys.shape[1] * len(ys)


FOR_ANY_SHAPE = [counting, never_entered, running_sum, backwards, by_length, shifting_state, numbers_alone]
FOR_ANY_SHAPE += [structures, nested, branches, updated_state]


@pytest.mark.parametrize("function", [*FOR_ANY_SHAPE, filling, shapes_of_results])
def test_it_equals_plain_python(client, function):
    with numpy_2_rules():
        expected = function(PlainPython, A.copy())
    results = [client.prepare(function)(A), client.prepare(lambda ops, x: function(ops, x[: len(x)]))(A)]
    results.append(function(client.resident, client.put(A)))
    if function in FOR_ANY_SHAPE:
        results.append(client.run(pickle.loads(pickle.dumps(tensord.trace(function))), A))
    for way, outputs in enumerate(results):
        for actual, wanted in zip(outputs, expected, strict=True):
            assert_like_numpy(actual, wanted, f"way {way}")


def test_a_client_runs_a_loop_in_one_request_and_lends_it_its_ops(client):
    weights = client.put(A.T @ A)
    with counted_requests(client) as requests:
        vector, lengths = client.scan(
            lambda v, _: (client.tanh(weights @ v), client.reduce_max(v)), A[0], length=2
        )
    assert requests == ["run"]
    assert_like_numpy(vector, np.tanh(A.T @ A @ np.tanh(A.T @ A @ A[0])))
    assert type(lengths) is np.ndarray
    assert (
        client.scan(lambda c, row: (client.add(c, client.reduce_sum(row)), None), 0.0, A)[0].dtype
        == np.float32
    )


def test_a_loop_keeps_no_tensor_alive(client):
    gc.disable()
    try:
        client.resident.scan(lambda total, row: (total + row, total), A[0], client.put(A))
        assert not client.list("~")["tensors"]
    finally:
        gc.enable()


def test_a_traced_function_may_give_nested_results(client):
    prepared = client.prepare(
        lambda ops, x: ops.scan(lambda c, row: (c, {"a": row, "b": None}), Pair(x, 1), x)
    )
    carry, ys = prepared(A)
    assert (type(carry), carry.high, ys["b"]) == (Pair, 1, None)
    assert_like_numpy(ys["a"], A)


def test_a_deadline_stops_an_endless_loop(client):
    with pytest.raises(tensord.DeadlineExceeded):
        client.using(deadline_ms=20).while_loop(lambda i: True, lambda i: i + 1, 0)


def test_misuse_is_explained(client):
    def leak(ops, x):
        inside = []
        ops.while_loop(lambda s: False, lambda s: inside.append(s + 1) or s, x)
        return inside[0]

    def update_outside(ops, x):
        return ops.scan(lambda c, _: (x.__iadd__(1), None), x, length=2)

    for function, message in (
        (lambda ops, x: ops.while_loop(lambda s: True, lambda s: (s, s), x), "structure"),
        (lambda ops, x: ops.cond(x, lambda: {"a": x}, lambda: {"b": x}), "structure"),
        (lambda ops, x: ops.scan(lambda c, _: (c, None), x), "`xs` or `length`"),
        (leak, "can leave it only as its result"),
        (update_outside, "make it part of the state"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            tensord.trace(function)
    with pytest.raises(tensord.ShapeMismatch):
        client.scan(lambda c, row: (c, row), 0, A, length=3)
    with pytest.raises(tensord.ShapeMismatch):
        client.while_loop(lambda s: True, lambda s: s[1:], A)


def test_a_value_serves_as_a_setting(client):
    def function(ops, x, k):
        halves = ops.shape(x) // np.array([2, 1])
        return x[:k], ops.top_k(x, k)[0], ops.zeros(halves), x.reshape(k, -1), ops.ones(x.shape)

    prepared = client.prepare(function)
    for k in (np.int64(1), np.int32(2), 2):
        assert [y.shape for y in prepared(A, k)] == [(k, 3), (4, k), (2, 3), (k, 12 // k), (4, 3)]
    assert client.reshape(A, [client.put(np.int64(2)), -1]).shape == (2, 6)


def test_a_function_that_looks_at_shapes_has_a_graph_for_each(client):
    traces = []

    def function(ops, x, scale):
        traces.append(x.shape[0])
        return x * scale if x.shape[0] == 4 and x.dtype == np.float32 else -x

    prepared = client.prepare(function)
    for x, expected in ((A, A * 2), (A[:2], -A[:2]), (A.astype(int), -A.astype(int)), (client.put(A), A * 2)):
        assert_like_numpy(prepared(x, scale=2), expected)
    assert_like_numpy(client.submit(prepared, A, 3).result(), A * 3)
    assert traces[1:] == [4, 2, 4]
    assert len(client.list("~")["graphs"]) == 3 and prepared.drop() and not client.list("~")["graphs"]
    with pytest.raises(TypeError, match="without a name"):
        client.prepare(function, "named")


def test_an_extent_that_depends_on_data_is_never_guessed(client):
    assert_like_numpy(client.prepare(lambda ops, x: x[x > 1][1:] * 2)(A), A[A > 1][1:] * 2)
    assert client.prepare(lambda ops, x: ops.ones(x[x > 1].shape))(A).shape == (4,)
    for function in (lambda ops, x, k: x / len(x[x > 1] + 1), lambda ops, x, k: x / x[:k].size):
        with pytest.raises(TypeError):
            client.prepare(function)(A, 2)


def test_a_profile_and_the_bytes_of_prepared_graphs(client):
    weights = np.ones((3, 5000), np.float32)
    prepared = client.prepare(lambda ops, x: ops.tanh(x @ weights * 2 + 1))
    output, profile = prepared(A, profile=True)
    assert_like_numpy(output, prepared(A, profile=False))
    assert 1 <= len(profile) <= 2 and all(
        step.keys() == {"nodes", "kernel", "shapes", "us"} for step in profile
    )
    (entry,) = client.list(prepared.name)["prepared"]
    assert entry["bytes"] >= weights.nbytes
    assert client.prepare(lambda ops, profile: ~profile)(profile=True) == False  # noqa: E712
