"""The `call` node, which runs a prepared graph inside another graph."""

import numpy as np
import pytest
from raw import arrays, dense, graph, node, subgraph


def prepare(raw, name, nodes, outputs):
    raw.call("prepare", {"name": name, "nodes": nodes, "outputs": outputs.split()})


@pytest.fixture(autouse=True)
def scale(raw):
    raw.call("put", {"name": "w", "tensor": dense(np.float32(2))})
    prepare(raw, "scale", [node("mul", ["x", {"ref": "w"}], "p"), node("add", "p bias", "y")], "y bias")


def test_a_call_looks_its_graph_and_that_ones_names_up_at_each_run(raw):
    prepare(raw, "outer", [node("call", ["x", 0.5], "y b", graph="scale"), node("neg", "y", "z")], "z b")

    def run():
        return [
            x.tolist()
            for x in arrays(raw.call("run", {"graph": "outer", "inputs": {"x": dense(np.float32([3]))}}))
        ]

    assert run() == [[-6.5], 0.5]
    raw.call("put", {"name": "w", "tensor": dense(np.float32(10))})
    assert run() == [[-30.5], 0.5]
    prepare(raw, "scale", [node("sub", "x bias", "y")], "y y")
    assert run() == [[-2.5], [2.5]]
    raw.call("drop", {"name": "scale"})
    assert raw.refusal("run", {"graph": "outer", "inputs": {"x": 1}})["code"] == "not_found"


def test_calls_nest_and_run_in_loops(raw):
    prepare(raw, "once", [node("call", "x bias", "y b", graph="scale")], "y")
    body = subgraph("c k", [node("call", "c k", "d", graph="once")], "d")
    scan = node("scan", [np.float32(0), np.float32([1, 0, 1])], "y", carries=1, body=body)
    result = raw.call("run", {**graph([scan], "y"), "profile": True})
    assert arrays(result)[0] == 5
    assert [(step["kernel"], step["calls"]) for step in result["profile"][0]["steps"]] == [("call", 3)]


@pytest.mark.parametrize(
    ("inputs", "outputs", "code", "message"),
    [
        ([1], "y b", "invalid_request", '"scale": takes 2 inputs, got 1'),
        ([1, 2], "y", "invalid_request", "gives 2 outputs"),
        ([[1, 2], [1, 2, 3]], "y b", "shape_mismatch", 'add: node 0: "scale": node 1: shapes'),
    ],
)
def test_an_error_names_the_graph(raw, inputs, outputs, code, message):
    error = raw.refusal("run", graph([node("call", inputs, outputs, graph="scale")], "y"))
    assert error["code"] == code
    assert message in error["message"]


def test_a_graph_that_calls_itself_is_refused(raw):
    prepare(raw, "again", [node("call", "x", "a", graph="again"), node("call", "a", "y", graph="again")], "y")
    assert raw.refusal("run", {"graph": "again", "inputs": {"x": 1}})["code"] == "limit_exceeded"
