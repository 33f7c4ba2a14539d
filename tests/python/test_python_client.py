"""The Python client's calls, handles, graphs and shared memory, against the daemon."""

import pickle
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensord
from numpy.testing import assert_allclose, assert_array_equal
from tensord._dtypes import BY_NAME

A = np.arange(1, 13, dtype=np.float32).reshape(3, 4)
W = np.linspace(-1, 1, 8, dtype=np.float32).reshape(4, 2)


def assert_same(actual, expected):
    assert_array_equal(np.asarray(actual), np.asarray(expected), strict=True)


def private_names(client):
    listing = client.list()
    names = [tensor["name"] for tensor in listing["tensors"]] + listing["graphs"]
    return [name for name in names if not name.startswith("/")]


@pytest.mark.parametrize("name", BY_NAME)
def test_every_dtype_size_and_layout_comes_back(client, name):
    for rows in (0, 3, 3000):
        values = np.arange(rows * 8).reshape(rows, 8) % 100
        x = tensord.to_bfloat16(values) if name == "bfloat16" else values.astype(name)
        for view in (x, x.T, x[::-1, ::2], x.astype(x.dtype.newbyteorder(">"))[:, :5], x[:1, :1].squeeze()):
            if name == "bfloat16" and view.dtype != x.dtype:
                continue
            result = client.identity(view)
            assert_same(result, view.astype(x.dtype))
            assert result.flags.writeable and result.flags.aligned and result.flags.c_contiguous


def test_python_numbers_adapt_and_numpy_scalars_do_not(client):
    assert_same(client.add(A, [1, 2, 3, 4]), A + np.float32([1, 2, 3, 4]))
    assert_same(client.mul(A.astype(np.complex64), 2j), (A * 2j).astype(np.complex64))
    assert_same(client.neg([[1j, 2]]), [[-1j, -2]])
    with pytest.raises(tensord.DtypeMismatch):
        client.add(A, np.float64(1))


def test_settings_take_numpy_and_python_types(client):
    assert_same(
        client.full(np.array([2, 1]), 1 + 2j, dtype=np.complex64), np.full((2, 1), 1 + 2j, np.complex64)
    )
    assert_same(client.reduce_sum(A, axes=range(1, 2), keepdims=np.True_), A.sum(1, keepdims=True))
    assert_same(client.reshape(A, (np.int32(2), -1)), A.reshape(2, -1))
    assert_same(client.convert(A, tensord.bfloat16), tensord.to_bfloat16(A))
    assert_same(client.convert(A, bool), A != 0)
    assert_same(client.einsum("ij,jk->ki", A, A.T), A @ A.T)
    assert_allclose(client.svd(A, compute_uv=False), np.linalg.svd(A, compute_uv=False), atol=1e-5)
    assert_same(client.split(A, [3])[0], A)


def test_column_major_results(client):
    result = client.using(order="F").neg(A)
    assert result.flags.f_contiguous
    assert_same(result, -A)


def test_a_refusal_has_its_class_and_facts(client):
    with pytest.raises(tensord.ShapeMismatch, match=r"\[3,4\] and \[4,2\]") as caught:
        client.add(A, W)
    assert (caught.value.code, caught.value.op, caught.value.retryable) == ("shape_mismatch", "add", False)
    with pytest.raises(np.linalg.LinAlgError):
        client.inv(np.zeros((2, 2)))


def test_a_pipeline_may_be_longer_than_the_daemon_holds(client):
    x = np.zeros(512)
    futures = [client.submit("add", x, number) for number in range(3000)]
    assert [future.result()[-1] for future in futures] == list(range(3000))


def test_a_pipeline_may_use_its_own_results(client):
    client.submit("identity", 0, store="total")
    for _ in range(50):
        client.submit("add", {"ref": "total"}, 2, store="total")
    assert client.get("total") == 100


def test_threads_share_a_client(client):
    def work(number):
        x = np.full(10 ** (number % 6), float(number))
        return np.array_equal((client.put(x) + x).numpy(), 2 * x)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(240)))


def test_deadlines_timeouts_and_cancel(start_daemon):
    client = start_daemon("--debug-ops", "--workers", 1).connect()
    with pytest.raises(tensord.DeadlineExceeded):
        client.using(deadline_ms=10).call("debug_sleep", ms=60_000)
    future = client.submit("debug_sleep", ms=60_000)
    with pytest.raises(tensord.Timeout):
        future.result(timeout=0.01)
    assert not future.done()
    assert future.cancel()
    with pytest.raises(tensord.Cancelled):
        future.result()
    assert future.done() and not future.cancel()


def test_address_and_token_from_arguments_files_and_the_environment(start_daemon, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("a-long-enough-secret\n")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        tcp = f"127.0.0.1:{probe.getsockname()[1]}"
    daemon = start_daemon("--token-file", tmp_path / "token", "--listen", tcp)
    assert daemon.connect(token_file=tmp_path / "token").neg(1) == -1
    with pytest.raises(tensord.Unauthenticated):
        daemon.connect().neg(1)
    with pytest.raises(tensord.Unauthenticated):
        daemon.connect(token="wrong")
    monkeypatch.setenv("TENSORD_ADDRESS", tcp)
    monkeypatch.setenv("TENSORD_TOKEN", "a-long-enough-secret")
    with tensord.connect() as client:
        assert client.neg(1) == -1
        assert client.info()["version"] == tensord.__version__


EXPRESSIONS = """
x + 1; 1 + x; x - A; A.T.T - x * 2; 3 * x; x / 4; 6 / x; -x; abs(1 - x); x @ A.T; A.T @ x; x.T
(x < 5) | (x >= 9); (x > 2) & (x <= 7); (x == 3) ^ (x != 4); ~(A > x - 1); True & (x > 3); x ** 1; 1 ** x
x.reshape(2, 6); x.reshape((-1,)); x.astype(np.int8); x[1]; x[-1]; x[:, ::-2]; x[..., -1]; x[1:, 2]; x[...]
x[None, ..., None]; x[0, None, 1:3]; x[..., None, 0]; x[np.int64(2), -4]; x[5:]; x[:x.shape[0], :x.shape[-2]]
"""


@pytest.mark.parametrize("expression", EXPRESSIONS.strip().replace("\n", "; ").split("; "))
def test_operators_do_what_numpy_does(client, expression):
    def evaluate(_, x):
        return eval(expression, {"x": x, "A": A, "np": np})

    expected = evaluate(None, A)
    resident = evaluate(None, client.put(A))
    assert (resident.dtype, resident.shape) == (expected.dtype, expected.shape)
    assert_same(resident, expected)
    assert_same(client.run(tensord.trace(evaluate), A), expected)


def test_a_handle_refuses_what_it_would_get_wrong(client, shared_daemon):
    x = client.put(A)
    with pytest.raises(TypeError, match="tied to its connection"):
        pickle.dumps(x)
    with pytest.raises(ValueError, match="neither true nor false"):
        bool(x > 1)
    assert x[0, 0] == 1 and not x[0, 0] > 1
    with shared_daemon.connect() as other, pytest.raises(ValueError, match="private to another client"):
        other.neg(x)


def test_temporary_names_go_with_their_handles(client):
    q, r = client.resident.qr(client.put(A) * 2 + 1)
    named = client.put(A, "named")
    assert sorted(private_names(client)) == sorted([q.name, r.name, "named"])
    assert_allclose(q @ r, A * 2 + 1, rtol=1e-5)
    del q, r, named
    assert private_names(client) == ["named"]
    assert client.tensor("named").drop() and not client.drop("named")
    with pytest.raises(tensord.NotFound):
        client.tensor("named")


def test_shared_names_reach_other_clients(client, shared_daemon):
    weights = client.put(W, "/python/weights", pack=True)
    with shared_daemon.connect() as other:
        found = other.tensor("/python/weights")
        assert (found.shape, found.nbytes) == (W.shape, W.nbytes)
        assert_allclose(other.matmul(A, weights), A @ W, rtol=1e-5)
    assert weights.drop()


def test_some_outputs_may_be_stored_and_some_returned(client):
    values, indices = client.call("top_k", A, k=1, store=["best", None])
    assert (values.name, type(indices)) == ("best", np.ndarray)
    assert_same(client.using(store="best").neg(values), -A[:, 3:])


def network(ops, x, bias):
    hidden = ops.gelu(ops.add(ops.matmul(x, W), bias))
    left, right = ops.split(ops.softmax(hidden), [1, 1], axis=1)
    return ops.reshape(ops.sub(left, right), [x.shape[0]]), ops.argmax(hidden, axis=1)


def test_a_traced_function_equals_its_calls_one_by_one(client):
    graph = pickle.loads(pickle.dumps(tensord.trace(network)))
    prepared = client.prepare(network)
    for x in (A / 8, A[:1] / 8, np.tile(A / 8, (50, 1))):
        scores, classes = network(client, x, 0.5)
        for outputs in (
            client.run(graph, x, 0.5),
            client.submit(graph, x, bias=0.5).result(),
            prepared(bias=0.5, x=client.put(x)),
            prepared(x, 0.5, store=True),
            client.run(prepared.name, x=x, bias=0.5),
            network(client.resident, x, 0.5),
        ):
            assert_allclose(outputs[0], scores, atol=1e-6)
            assert_same(outputs[1], classes)
    del prepared, outputs
    assert private_names(client) == []


def test_a_graph_captures_arrays_and_looks_tensors_up(client):
    def function(ops, x, unused):
        step = np.ones(1)
        x = x + step + step
        step *= 10
        return (x + step + client.put(100.0) + client.tensor("live"),)

    client.put(1000.0, "live")
    graph = tensord.trace(function)
    assert len(graph.constants) == 2
    prepared = client.prepare(graph, "function")
    del graph
    assert prepared(0, 0) == ([1112],)
    client.put(2000.0, "live")
    assert prepared(0, 0) == ([2112],)


def test_misuse_of_a_graph_is_explained(client):
    graph = tensord.trace(network)
    for inputs, named in (((A,), {}), ((A, 1, 2), {}), ((A, 1), {"x": A}), ((A,), {"bais": 1})):
        with pytest.raises(TypeError, match=r"takes \(x, bias\)"):
            client.run(graph, *inputs, **named)
    stranger = tensord.Graph().input("x")
    for function, message in (
        (lambda ops, x: x if x > 0 else -x, "use `select`"),
        (lambda ops, x: [*x.shape], "rank"),
        (lambda ops, x: x / x.shape[0], "settings only"),
        (lambda ops, x: x + stranger, "another graph"),
        (lambda ops, x: client.neg(x), "part of a graph"),
        (lambda ops, *xs: xs, "one by one"),
        (lambda ops, x: None, "returned nothing"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            tensord.trace(function)
    with pytest.raises(tensord.ShapeMismatch) as caught:
        client.run(graph, A, [1, 2, 3])
    assert graph.nodes[caught.value.details["node"]]["op"] == "add"


@pytest.fixture
def sharing(start_daemon, tmp_path):
    """A client whose daemon takes shared memory from `tmp_path`, and refuses requests of a megabyte."""
    return start_daemon("--shm-dir", tmp_path, "--max-request-bytes", 100_000).connect()


def test_shared_arrays_go_by_reference(sharing, tmp_path):
    values = np.linspace(-1, 1, 1 << 18, dtype=np.float32).reshape(256, -1)
    with sharing.shared_memory(tmp_path, 4 << 20) as memory:
        assert list(tmp_path.iterdir()) == []
        x, y, by_column = (
            memory.array(values),
            memory.empty(values.shape, "float32"),
            memory.empty(values.shape, "float32", "F"),
        )
        assert sharing.using(into=y).relu(x) is y
        assert_same(y, np.maximum(values, 0))
        assert_same(sharing.neg(x.T), -values.T)
        assert_same(sharing.neg(x[100:]), -values[100:])
        assert_same(sharing.neg(x[::16, ::16]), -values[::16, ::16])
        assert_same(sharing.get(sharing.put(x), into=by_column), values)
        sharing.run(tensord.trace(lambda ops, x: x * 2), x, into=x)
        with pytest.raises(MemoryError, match="1048576 left"):
            memory.empty(1 << 18, "float64")
    assert_same(x, values * 2)
    with pytest.raises(tensord.LimitExceeded):
        sharing.neg(x)


def test_into_must_fit(sharing, tmp_path):
    (tmp_path / "existing").write_bytes(bytes(4096))
    memory = sharing.attach(tmp_path / "existing")
    target = memory.empty((3, 4), "float32")
    for unusable in (np.empty_like(A), target[:, ::2]):
        with pytest.raises(ValueError, match="in attached shared memory"):
            sharing.call("neg", A, into=unusable)
    with pytest.raises(tensord.ShapeMismatch):
        sharing.call("neg", A, into=target[:2])
    with pytest.raises(tensord.DtypeMismatch):
        sharing.call("neg", A.astype(np.float64), into=target)
    assert not memory.buffer.any()
    sharing.call("neg", A, into=target)
    assert (tmp_path / "existing").read_bytes()[: A.nbytes] == (-A).tobytes()
