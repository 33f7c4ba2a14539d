"""Prepared graphs, their plans and their profiles, on the wire."""

import numpy as np
from numpy.testing import assert_allclose
from raw import RawClient, arrays, dense, graph, node, subgraph


def memory(raw):
    return raw.call("stats", {})["memory"]


def profile(raw, body):
    return raw.call("run", {**body, "profile": True})["profile"]


def test_a_prepared_graph_may_return_an_input(raw):
    nodes = [node("neg", "x", "y")]
    assert raw.call("prepare", {"name": "g", "nodes": nodes, "outputs": ["y", "x", "z"]})["inputs"] == [
        "x",
        "z",
    ]
    result = raw.call("run", {"graph": "g", "inputs": {"x": 1, "z": dense(np.int8([2]))}})
    assert [output.tolist() for output in arrays(result)] == [-1, 1, [2]]


def test_prepared_weights_count_as_resident_once(start_daemon):
    raw = RawClient(start_daemon())
    raw.call("ones", {"config": {"shape": 1 << 20}, "store": "w"})
    body = {"name": "g", "constants": {"w": {"ref": "w"}}, "nodes": [node("add", "x w", "y")], "outputs": "y"}
    raw.call("prepare", body)
    assert memory(raw)["resident"] == 8 << 20
    raw.call("drop", {"name": "w"})
    assert memory(raw)["resident"] == 8 << 20
    (listed,) = raw.call("list", {})["prepared"]
    assert listed["name"] == "g"
    assert 8 << 20 < listed["bytes"] < 9 << 20
    raw.call("drop", {"name": "g"})
    assert memory(raw)["resident"] == 0


def test_a_constant_that_was_folded_away_is_freed(start_daemon):
    raw = RawClient(start_daemon())
    nodes = [
        node("reduce_sum", "big", "sum"),
        node("slice", "big", "head", starts=0, ends=2),
        node("add", "x sum", "a"),
        node("add", "a head", "b"),
        node("pad", "b", "y", low=0, high={"dim": ["big", 0]}),
    ]
    constants = {"big": dense(np.ones(1 << 20))}
    raw.call("prepare", {"name": "g", "constants": constants, "nodes": nodes, "outputs": "y"})
    assert memory(raw)["used"] < 1 << 20
    (y,) = arrays(raw.call("run", {"graph": "g", "inputs": {"x": 1}}))
    assert (y.shape, y[1], y[2]) == ((2 + (1 << 20),), 2 + (1 << 20), 0)


def test_a_constant_given_as_lists_is_packed_as_one_given_as_bytes(raw):
    w, x = np.random.default_rng(0).normal(size=(2, 128, 128)).astype(np.float32)
    kernels = []
    for constant in (w.tolist(), dense(w)):
        raw.call("prepare", {"name": "g", "nodes": [node("matmul", ["x", constant], "y")], "outputs": "y"})
        result = raw.call("run", {"graph": "g", "inputs": {"x": dense(x[:4])}, "profile": True})
        assert_allclose(arrays(result)[0], x[:4] @ w, atol=1e-4)
        kernels.append((result["profile"][0]["kernel"].split("/")[1], result["outputs"]))
    assert kernels[0] == kernels[1]


def test_long_integers_in_a_literal_stay_exact(raw):
    for literal in ([2**53 + 1, 2.0], [2**53 + 1, 2]):
        assert arrays(raw.call("add", {"inputs": [dense(np.int64(0)), literal]}))[0].tolist() == [
            2**53 + 1,
            2,
        ]
    assert arrays(raw.call("add", {"inputs": [dense(np.uint64(0)), [2**64 - 1, 2.0]]}))[0][0] == 2**64 - 1


def test_plans_for_hundreds_of_shapes_are_kept_and_give_way_to_tensors(start_daemon):
    raw = RawClient(start_daemon("--max-memory", "64M"))
    raw.call("prepare", {"name": "g", "nodes": [node("softmax", "x", "y")], "outputs": "y"})
    used = memory(raw)["used"]

    def run_every_shape():
        for length in range(1, 400):
            raw.call("run", {"graph": "g", "inputs": {"x": dense(np.zeros(length, np.float32))}})
        return raw.call("stats", {})

    first, second = run_every_shape(), run_every_shape()
    assert first["memory"]["cached"] > 399 * 4000
    assert second["pool"]["misses"] - first["pool"]["misses"] < 20
    assert second["memory"]["used"] == used
    raw.call("zeros", {"config": {"shape": 61 << 20, "dtype": "uint8"}, "store": "all"})


def test_an_optional_input_may_be_nil_before_one_that_is_given(raw):
    (y,) = arrays(raw.call("layer_norm", {"inputs": [[1, 3], None, [10, 20]], "config": {"epsilon": 0}}))
    assert y.tolist() == [9, 21]


def test_a_profile_has_each_step_that_ran(raw):
    body = subgraph("c r", [node("add", "c r", "d")], "d")
    nodes = [
        node("matmul", "x w", "p"),
        node("exp", "p", "unused"),
        node("add", ["p", 1], "a"),
        node("relu", "a", "h"),
        node("scan", ["w", "h"], "y", carries=1, body=body),
    ]
    product, fused, scan = profile(raw, graph(nodes, "y", x=np.ones((5, 3)), w=np.ones((3, 3))))
    assert (product["nodes"], product["shapes"]) == ([0], [[5, 3], [3, 3]])
    assert product["kernel"].startswith("matmul")
    assert (fused["nodes"], fused["kernel"]) == ([2, 3], "add+relu")
    (step,) = scan["steps"]
    assert (scan["nodes"], scan["kernel"], step["kernel"], step["calls"]) == ([4], "scan", "add", 5)
    assert 0 < step["us"] < scan["us"]


def test_the_slow_request_log_names_the_graph_and_its_slowest_step(start_daemon):
    daemon = start_daemon("--slow-ms", 20, "--debug-ops")
    raw = RawClient(daemon)
    nodes = [node("debug_sleep", [], "a", ms=1), node("debug_sleep", [], "b", ms=200)]
    raw.call("prepare", {"name": "slow\n", "nodes": nodes, "outputs": ["a", "b"]})
    raw.call("run", {"graph": "slow\n"})
    raw.call("ping", {})
    (line,) = [line for line in daemon.log().splitlines() if "slow_request" in line and "run" in line]
    assert "slow\\" in line
    assert "node 1 (debug_sleep)" in line
