"""`batch`: runs of a prepared graph that wait together run as one."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from raw import RawClient, arrays, dense, graph, node

WIDTH = 300
RANDOM = np.random.default_rng(0)
TABLE, WEIGHTS = RANDOM.normal(size=(2, WIDTH, WIDTH)).astype(np.float32)
NODES = [
    node("index_select", [{"ref": "/table"}, "ids"], "e"),
    node("add", "e x", "s"),
    node("matmul", ["s", WEIGHTS], "p"),
    node("layer_norm", "p", "n"),
    node("softmax", "n", "y"),
]


@pytest.fixture
def daemon(start_daemon):
    daemon = start_daemon("--workers", 1, "--debug-ops")
    owner = RawClient(daemon)
    owner.call("put", {"name": "/table", "tensor": dense(TABLE)})
    owner.call("prepare", {"name": "/g", "nodes": NODES, "outputs": ["y", "e"], "batch": 16})
    return daemon


def request(ids, seed=0, **options):
    x = np.random.default_rng(seed).normal(size=(*np.shape(ids), WIDTH)).astype(np.float32)
    return {"graph": "/g", "inputs": {"ids": dense(np.int64(ids)), "x": dense(x)}, **options}


def behind_a_busy_worker(daemon, bodies, meanwhile=lambda clients: None):
    """Sends each on its own connection while the worker sleeps. Gives the replies and the runs made."""
    owner, clients = RawClient(daemon), [RawClient(daemon) for _ in bodies]
    before = owner.call("stats", {})["batches"]
    nap = owner.send("debug_sleep", {"config": {"ms": 60_000}})
    for client, body in zip(clients, bodies, strict=True):
        client.send("run", body)
    watcher = RawClient(daemon)
    while watcher.call("stats", {})["queued"] < len(bodies):
        pass
    meanwhile(clients)
    owner.send("cancel", {"id": nap})
    replies = [client.receive()[2:] for client in clients]
    return replies, watcher.call("stats", {})["batches"] - before


def test_rows_have_the_bits_that_they_have_alone(daemon):
    bodies = [request(list(range(at, at + 1 + at % 3)), at) for at in range(20)]
    bodies += [request([[1, 2]], at) for at in range(3)]
    replies, runs = behind_a_busy_worker(daemon, bodies)
    assert runs <= 6
    alone = RawClient(daemon)
    for body, (error, result) in zip(bodies, replies, strict=True):
        assert (error, result) == (None, alone.call("run", body))


def test_each_keeps_its_own_error_deadline_and_cancel(daemon):
    bodies = [request([at]) for at in (0, 1, WIDTH, 3, 4)]

    def cancel_one(clients):
        clients[3].send("cancel", {"id": 1})
        late = RawClient(daemon)
        assert late.refusal("run", request([5], deadline_ms=20))["code"] == "deadline_exceeded"

    replies, _ = behind_a_busy_worker(daemon, bodies, cancel_one)
    assert [error and error["code"] for error, _ in replies] == [
        None,
        None,
        "index_out_of_bounds",
        "cancelled",
        None,
    ]
    assert_array_equal(arrays(replies[4][1])[1], TABLE[[4]])


def test_each_sees_the_names_of_its_own_moment(daemon):
    client = RawClient(daemon)
    nap = client.send("debug_sleep", {"config": {"ms": 60_000}})
    others = [RawClient(daemon) for _ in range(4)]
    for at, other in enumerate(others):
        if at == 2:
            RawClient(daemon).call("put", {"name": "/table", "tensor": dense(-TABLE)})
        other.send("run", request([7]))
        other.call("ping", {})
    client.send("cancel", {"id": nap})
    for other, sign in zip(others, (1, 1, -1, -1), strict=True):
        assert_array_equal(arrays(other.receive()[3])[1], sign * TABLE[[7]])


def test_clients_may_leave_in_the_middle_of_a_batch(daemon):
    owner = RawClient(daemon)
    used = owner.call("stats", {})["memory"]["used"]
    for _ in range(20):
        clients = [RawClient(daemon) for _ in range(6)]
        for client in clients * 3:
            client.send("run", request([1, 2, 3]))
        for client in clients:
            client.close()
    assert_array_equal(arrays(owner.call("run", request([2])))[1], TABLE[[2]])
    while owner.call("stats", {})["memory"]["used"] > used:
        pass


@pytest.mark.parametrize(
    "nodes",
    [
        [node("reduce_max", "x", "m"), node("div", "x m", "y")],
        [node("relu", "x", "r"), node("matmul", ["r", WEIGHTS], "p"), node("softmax", "p", "y", axis=0)],
        [node("reduce_mean", "x", "m", axes=[0]), node("sub", "x m", "y")],
        [node("transpose", "x", "t"), node("matmul", "x t", "y")],
        [node("transpose", "x", "y")],
    ],
)
def test_a_graph_that_visibly_mixes_rows_is_refused(raw, nodes):
    error = raw.refusal("prepare", {"name": "g", "nodes": nodes, "outputs": "y", "batch": 8})
    assert (error["code"], "cannot have `batch`" in error["message"]) == ("invalid_request", True)


def test_an_output_without_rows_is_computed_for_each_alone(daemon):
    body = graph([node("matmul", ["x", WEIGHTS], "p"), node("reshape", "p", "y", shape=[-1])], "y")
    RawClient(daemon).call("prepare", {"name": "/g", "nodes": body["nodes"], "outputs": "y", "batch": 8})
    replies, _ = behind_a_busy_worker(
        daemon, [{"graph": "/g", "inputs": {"x": dense(TABLE[[at]])}} for at in range(4)]
    )
    assert [result["outputs"][0]["shape"] for _, result in replies] == [[WIDTH]] * 4
