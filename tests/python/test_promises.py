"""What reliability.md promises of memory and deadlines."""

import contextlib

import numpy as np
import pytest
from raw import RawClient, arrays, dense, graph, node


@pytest.mark.parametrize("shared_name", ["/one", "/each{}"])
def test_a_client_that_stores_and_never_reads_leaves_room_for_others(start_daemon, shared_name):
    daemon = start_daemon("--max-memory", "64M", "--workers", 2)
    greedy, other = RawClient(daemon), RawClient(daemon)
    body = graph([node("ones", [], "big", shape=250_000), node("reduce_sum", "big", "sum")], "big sum")
    for at in range(100):
        greedy.send("run", {**body, "store": [None, shared_name.format(at)]})
    for _ in range(20):
        other.call("zeros", {"config": {"shape": 4_000_000}, "store": "mine"})
        other.call("drop", {"name": "mine"})
        other.call("put", {"name": shared_name.format(99), "tensor": 1})
    assert [greedy.receive()[2] for _ in range(100)] == [None] * 100


def test_the_default_deadline_stops_a_long_update_and_the_name_keeps_its_value(start_daemon):
    raw = RawClient(start_daemon("--max-run-ms", 1000))
    raw.call("zeros", {"config": {"shape": [2, 200_000], "dtype": "float32"}, "store": "/t"})
    body = {"inputs": [{"ref": "/t"}, dense(np.zeros(1_000_000, np.int8)), 1], "store": "/t"}
    assert raw.refusal("index_add", body)["code"] == "deadline_exceeded"
    assert arrays(raw.call("reduce_max", {"inputs": [{"ref": "/t"}]}))[0] == 0


def test_what_could_never_fit_is_not_retryable(start_daemon):
    raw = RawClient(start_daemon("--max-memory", "32M"))
    x = np.zeros(3_000_000, np.float32)
    raw.call("put", {"name": "x", "tensor": dense(x)})
    chain = [node("concatenate", "x x", "a"), node("concatenate", "a", "b")]
    for method, body in [
        ("argsort", {"inputs": [{"ref": "x"}]}),
        ("run", graph(chain, "b", x={"ref": "x"})),
        ("add", {"inputs": [dense(np.zeros(2_200_000))] * 2}),
    ]:
        error = raw.refusal(method, body)
        assert (error["code"], error["retryable"]) == ("limit_exceeded", False)


def test_a_query_passes_the_long_graphs_of_its_own_connection(start_daemon):
    """They are too large to be planned on the loop, so nobody knows their length when they are queued."""
    with contextlib.closing(RawClient(start_daemon("--workers", 1))) as raw:
        raw.call("zeros", {"config": {"shape": [500, 500]}, "store": "a"})
        chain = [node("matmul", [f"v{at}", "v0"], f"v{at + 1}") for at in range(3000)]
        for _ in range(3):
            raw.send("run", graph(chain, "v3000", v0={"ref": "a"}))
        assert arrays(raw.call("reduce_sum", {"inputs": [{"ref": "a"}]}))[0] == 0
