"""Operators on tensors and on traced values give NumPy 2's answer or an exception, never a third number."""

import copy
import itertools
import operator

import numpy as np
import pytest
import tensord
from numpy2 import assert_like_numpy, counted_requests, outcome
from tensord._dtypes import BY_NAME

DTYPES = [dtype for name, dtype in BY_NAME.items() if name != "bfloat16"]
SOME_DTYPES = [np.dtype(code) for code in ("?", "i1", "u1", "i4", "i8", "u8", "f2", "f4", "c8")]
ARITHMETIC = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift".split()  # noqa: SIM905
RELATIONS = "eq ne lt ge".split()  # noqa: SIM905
A = np.arange(1, 13, dtype=np.float32).reshape(3, 4)


def sample(dtype, values=(1, 2, 3, 100)):
    return np.array(values).astype(dtype)


def in_a_trace(client, function, *inputs):
    return client.run(tensord.trace(lambda ops, a, b: function(a, b)), *inputs)


def has_no_counterpart(name, *operands):
    """The daemon gives complex numbers no order."""
    return name in ("lt", "ge") and any(np.iscomplexobj(x) for x in operands)


def test_the_daemon_and_the_client_promote_every_pair_as_numpy_does(client):
    tensors = {name: client.resident.ones([1], dtype=name) for name in BY_NAME}
    for (a, x), (b, y) in itertools.product(tensors.items(), repeat=2):
        assert client.promote(x, y).dtype == (x * y).dtype, (a, b)
        if "bfloat16" not in (a, b):
            assert (x * y).dtype == np.promote_types(a, b)
    half = tensors["bfloat16"]
    assert [(half * x).dtype for x in (2.5, tensors["int8"], tensors["float16"], 1j)] == [
        tensord.bfloat16,
        tensord.bfloat16,
        np.float32,
        np.complex64,
    ]


@pytest.mark.parametrize("name", [*ARITHMETIC, *RELATIONS, "matmul"])
def test_two_arrays(client, name):
    function = getattr(operator, name)
    prepared = client.prepare(lambda ops, a, b: function(a, b))
    for first, second in itertools.product(SOME_DTYPES, repeat=2):
        a, b = sample(first), sample(second, (3, 2, 1, 2))
        if has_no_counterpart(name, a, b):
            continue
        expected, note = outcome(function, a, b), f"{first} {name} {second}"
        assert_like_numpy(outcome(function, client.put(a), b), expected, note)
        assert_like_numpy(outcome(function, a, client.put(b)), expected, note)
        traced = outcome(prepared, a, b)
        is_special = first.kind == second.kind == "b" or (name in RELATIONS and np.uint64 in (first, second))
        if not (is_special and isinstance(traced, TypeError)):
            assert_like_numpy(traced, expected, note)


@pytest.mark.parametrize("name", [*ARITHMETIC, *RELATIONS])
def test_an_array_and_a_number(client, name):
    function = getattr(operator, name)
    numbers = [True, 3, 3.0, 1.5, 2j, np.float32(3), np.int64(3), np.array(3, np.int16), [2], [2.0]]
    numbers += [300] * (name in ARITHMETIC)
    by_input = client.prepare(lambda ops, a, b: function(a, b))
    for dtype, number in itertools.product(SOME_DTYPES, numbers):
        x = sample(dtype, (1, 2, 3))
        if has_no_counterpart(name, x, number):
            continue
        for apply in (lambda x, n: function(x, n), lambda x, n: function(n, x)):
            expected, note = outcome(apply, x, number), f"{dtype} {name} {number!r}"
            if name == "pow" and dtype.kind == "b":
                continue  # NumPy's dtype depends on its version here
            assert_like_numpy(outcome(apply, client.put(x), number), expected, note)
            traced = outcome(client.run, tensord.trace(lambda ops, x: apply(x, number)), x)  # noqa: B023
            is_special = number is True or np.all(number == 300) or (dtype == np.uint64 and name in RELATIONS)
            if not (is_special and isinstance(traced, TypeError)):
                assert_like_numpy(traced, expected, note)
        if type(number) in (int, float) and number != 300 and (name, dtype.kind) != ("pow", "b"):
            assert_like_numpy(outcome(by_input, x, number), outcome(function, x, number), note)


def test_unary_operators(client):
    for function, dtype in itertools.product((operator.neg, abs, operator.invert), DTYPES):
        x = sample(dtype, (-128, 0, 5))
        assert_like_numpy(outcome(function, client.put(x)), outcome(function, x), f"{function} {dtype}")


def test_integers_are_compared_exactly(client):
    signed, unsigned = np.array([-1, 2**53 + 1, 2**63 - 1]), np.array([2**64 - 1, 2**53, 2**63], np.uint64)
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        function = getattr(operator, name)
        for a, b in ((signed, unsigned), (unsigned, signed)):
            assert function(client.put(a), b).tolist() == list(map(function, a.tolist(), b.tolist()))
            with pytest.raises(tensord.DtypeMismatch, match="no dtype holds both"):
                in_a_trace(client, function, a, b)
        for x, number in itertools.product((signed, unsigned, sample("u1")), (-1, 2**53, 2**63, -(10**30))):
            assert function(client.put(x), number).tolist() == [function(n, number) for n in x.tolist()]


def test_a_number_that_does_not_fit_is_refused(client):
    u = np.array([200], np.uint8)
    with pytest.raises(OverflowError, match="300 is out of bounds for uint8"):
        client.put(u) + 300
    for number in (300, -1, 2**63):
        with pytest.raises((tensord.InvalidValue, tensord.DtypeMismatch)):
            in_a_trace(client, operator.add, u, number)


def test_a_float_beyond_the_range_of_the_dtype_is_rounded(client):
    for function in (lambda x: x + 1e-300, lambda x: x * 1e300):
        assert_like_numpy(outcome(function, client.put(A)), outcome(function, A))
        assert_like_numpy(client.prepare(lambda ops, x: function(x))(A), outcome(function, A))  # noqa: B023


def test_one_prepared_graph_tells_integers_from_floats(client):
    scale = client.prepare(lambda ops, x, factor: x * factor)
    u = np.array([200], np.uint8)
    for factor, expected in ((2, np.uint8([144])), (2.0, [400.0]), (2, np.uint8([144]))):
        assert_like_numpy(scale(u, factor), expected)
    assert_like_numpy(client.run(scale.name, x=A, factor=0.5), A / 2)
    assert_like_numpy(scale([3, 4], 2), [6.0, 8.0])


def test_a_number_computed_from_numbers_has_no_width_either(client):
    def mix(ops, x, alpha, k):
        return x * (1 - alpha * k), x.astype(np.uint8) * (k + 98)

    prepared = client.prepare(mix)
    for alpha in (0.25, np.float64(0.25)):
        for at, actual in enumerate(prepared(A, alpha, 2)):
            assert_like_numpy(actual, outcome(lambda: mix(None, A, alpha, 2)[at]))  # noqa: B023


def test_one_graph_for_all_dtypes_keeps_the_width_or_refuses(client):
    blend = tensord.trace(lambda ops, x, alpha, k: x * (1 - alpha * k) / -k)
    x = A.astype(np.float32)
    assert_like_numpy(client.run(blend, x, 0.25, 2), x * np.float32(0.5) / np.float32(-2))
    assert client.run(blend, x, np.float64([0.25]), 2).dtype == np.float64
    scale = tensord.trace(lambda ops, x, k: x * (k + 98))
    assert client.run(scale, np.uint8([3]), 0.5).tolist() == [295.5]
    with pytest.raises(tensord.DtypeMismatch, match="integer literals"):
        client.run(scale, np.uint8([3]), 2)


def test_an_op_method_refuses_a_float_beside_integers(client):
    u = np.array([200], np.uint8)
    for attempt in (
        lambda: client.div(u, 255.0),
        lambda: client.resident.mul(2.0, client.put(u)),
        lambda: client.submit("clamp", u, 0, [255.0]),
        lambda: client.select([True], u, 1.0),
        lambda: client.run(tensord.trace(lambda ops, x: ops.div(x, 255.0)), u),
        lambda: client.prepare(lambda ops, x, k: ops.div(x, k))(u, 255.0),
        lambda: client.prepare(lambda ops, k: ops.div(u, k))(255.0),
        lambda: client.prepare(lambda ops, k: ops.div(client.put(u), k))(255.0),
    ):
        with pytest.raises(tensord.DtypeMismatch, match="a float stands beside uint8"):
            attempt()
    assert client.div(u, 3) == client.prepare(lambda ops, x, k: ops.div(x, k))(u, 3) == 66
    assert client.select(u, 1.0, 2.0) == client.index_select(np.array([1]), 0.0) == 1
    assert client.prepare(lambda ops, x: ops.div(x, 2.0))(7) == 3.5


def test_spellings_of_dtypes(client):
    x = client.put(A)
    for spelling in ("i8", "u8", "f16"):
        for attempt in (x.astype, lambda name: client.zeros([1], dtype=name)):
            with pytest.raises(TypeError, match="differently"):
                attempt(spelling)
    for spelling in ("f8", "f4", "i4", "u1", "c8", "c16", "<i8", "float", "int", "?", "half", float):
        assert x.astype(spelling).dtype == client.convert(A, spelling).dtype == np.dtype(spelling)
    assert [x.astype(name).dtype for name in ("f32", "i64", "bf16")] == [
        np.float32,
        np.int64,
        tensord.bfloat16,
    ]


def test_large_integers_are_not_rounded(client):
    big = 2**53 + 1
    for values in (big, [big], [[1, -big]], (2**64 - 1, 1), [np.int64(big)]):
        expected = np.array(values, object).tolist()
        assert client.put(values).tolist() == client.identity(values).tolist() == expected
        assert client.run(tensord.trace(lambda ops, x: x + 0), values).tolist() == expected
    assert client.add(big, [1]).tolist() == [big + 1]
    assert client.put([1, 2]).dtype == client.put([2**60]).dtype == np.float64
    with pytest.raises(OverflowError):
        client.put([-1, 2**64 - 1])


def test_none_is_not_taken_for_a_default(client):
    for op in ("sort", "argsort", "cumsum", "softmax", "concatenate"):
        for ops in (client, tensord.Graph()):
            with pytest.raises(tensord.InvalidConfig, match="axis cannot be None"):
                getattr(ops, op)(A, axis=None)
    with pytest.raises(tensord.InvalidConfig, match="largest cannot be None"):
        client.call("top_k", A, k=1, largest=None)
    assert client.argmax(A, axis=None) == 11


@pytest.mark.parametrize("name", [*ARITHMETIC])
def test_in_place(client, name):
    def apply(x, other):
        alias = x
        getattr(operator, f"i{name.rstrip('_')}")(x, other)
        return alias

    for dtype in ("i1", "u1", "f4"):
        for other in (2, 2.5, np.int64([2]), np.uint16([2]), np.float64([2]), np.full((1, 4), 2, dtype)):
            x = sample(dtype)
            expected, note = outcome(apply, x.copy(), other), f"{dtype} {name} {other!r}"
            assert_like_numpy(outcome(apply, client.put(x), other), expected, note)
            assert_like_numpy(outcome(in_a_trace, client, apply, x, other), expected, note)


def test_in_place_keeps_the_name_and_spares_copies(client):
    named = client.put(A, "named")
    copies = named.copy(), copy.deepcopy(named), +named, named.astype(named.dtype), named[[0, 1, 2]]
    named += 1
    assert_like_numpy(client.get("named"), A + 1)
    for each in copies:
        assert_like_numpy(each, A)


def test_a_handle_follows_its_name_to_another_dtype_and_shape(client):
    handle = client.put(A, "rebound")
    client.put(np.array([7]), "rebound")
    assert_like_numpy(handle / 2, [3.5])
    client.put(A, "rebound")
    assert_like_numpy(handle[2, 3], A[2, 3])


def test_numbers_come_out_of_a_tensor(client):
    x = client.put(np.array([3, 1]))
    assert (int(x[0]), float(x[1]), complex(x[1]), "ab"[x[1]], f"{x[0]:02}") == (3, 1.0, 1, "b", "03")
    assert (len(x), [int(item) for item in x], 3 in x, 2 in x) == (2, [3, 1], True, False)
    assert np.dot(x, x) == 10 and np.argmin(x) == 1
    for attempt in (lambda: float(x), lambda: x[0] in {3}, lambda: len(x[0]), lambda: np.exp(x)):
        with pytest.raises(TypeError):
            attempt()


TRAPS = """
np.dot(x, x); np.argmax(x); np.sum(x); np.asarray(x); np.array([x, x]); np.where(x, 1, 2); np.exp(x)
np.array_equal(x, x); float(x); [1, 2][x]; x in {1}; 1 in x; max(x, 0); np.ones(x.shape); np.sqrt(x.shape[0])
x if x.shape[0] == 3 else -x; x if x.shape[0] != 3 else -x; x if x.shape[0] else -x
x if x.shape[0] > 1 else -x; x + [x.shape[0]]
x if x.shape == (3,) else -x; x if x.shape[0] in {3} else -x; x if x.shape[0] == x.shape[-1] else -x
x if x.dtype == np.float32 else -x; x / len(x); x / x.shape[0]; x * x.ndim; x * x.size; sum(x)
x * float(W[0, 0]); x * np.sum(W); x if W[0, 0] else -x; operator.iadd(W, 1); x * np.array_equal(x.shape, [3])
"""


@pytest.mark.parametrize("expression", TRAPS.strip().replace("\n", "; ").split("; "))
def test_a_trace_does_not_guess(client, expression):
    names = {"np": np, "operator": operator, "W": client.put(A)}
    with pytest.raises(TypeError):
        tensord.trace(lambda ops, x: eval(expression, names | {"x": x}))


def test_a_question_that_a_trace_cannot_answer_is_not_lost_in_an_except(client):
    def function(ops, x):
        try:
            return x * x.ndim
        except TypeError:
            return x

    with pytest.raises(TypeError, match="rank, shape or dtype"):
        tensord.trace(function)


def test_all_that_a_trace_does_with_a_resident_tensor_is_looked_up_at_each_run(client):
    def function(w, x):
        return (
            x @ w.T
            + w @ x
            + (w * 2)[:, 0]
            - abs(w).reshape(-1)[:3]
            + (w > 2).astype("f4")[:, 1]
            + w[:, 3] / 2
        )

    w, x = client.put(A, "w"), A[0]
    prepared = client.prepare(lambda ops, x: function(w, x))
    negated = client.prepare(lambda ops, x: client.resident.neg(w))
    sized = client.prepare(lambda ops, x: x / w.shape[0])
    for contents in (A, -A, np.arange(12).reshape(3, 4)):
        client.put(contents, "w")
        assert_like_numpy(prepared(x), function(contents, x))
        assert_like_numpy(negated(x), -contents)
    client.put(A[:2], "w")
    with pytest.raises(tensord.ShapeMismatch, match=r"\[2,4\], not \[3,4\]"):
        sized(x)


def test_an_operator_is_one_request(client):
    names = {"x": client.put(A), "named": client.put(np.arange(4), "named")}
    for statement in ("x / named", "x[1:, None, -1]", "x @ named", "x[:, named]", "x.mT"):
        with counted_requests(client) as requests:
            exec(statement, names)
        assert len(requests) == 1, statement
    for statement in ("x += named", "x[0] = 1", "x[[1, 2]] = named"):
        with counted_requests(client) as requests:
            exec(statement, names)
        assert len(requests) == 1, statement
