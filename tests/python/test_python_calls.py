"""Calling a prepared graph or a model on the values of a trace."""

import gc

import numpy as np
import pytest
import tensord
from model_files import affine
from numpy.testing import assert_array_equal

X = np.float32([[1, 2], [3, 4]])


def test_the_callee_keeps_its_form_and_outlives_its_handle(client):
    def outer():
        inner = client.prepare(lambda ops, unused, a, b: {"sum": b - a * 2, "a": (a,)})

        def function(ops, x):
            result = inner(None, x, b=X.T)
            return ops.cond(True, lambda: inner(0, 0.5, result["sum"])["sum"], lambda: result["a"][0])

        return client.prepare(function)

    prepared = outer()
    gc.collect()
    assert_array_equal(prepared(X), X.T - 2 * X - 1, strict=True)


def test_a_model_is_looked_up_at_each_run(client, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(affine(X))
    model = client.load(path, "model")
    graph = tensord.trace(lambda ops, x: -model(shift=x, x=x)[1])
    assert [node["op"] for node in graph.nodes] == ["call", "neg"]
    assert_array_equal(client.run(graph, X), -(X @ X + X))
    path.write_bytes(affine(2 * X))
    client.load(path, "model")
    assert_array_equal(client.run(graph, X), -(2 * X @ X + X))


def test_functions_that_look_at_types(client):
    mean = client.prepare(lambda ops, x: ops.reduce_sum(x / len(x), axes=0))
    doubled = client.prepare(lambda ops, x: ops.concatenate(x, x))
    outer = client.prepare(lambda ops, x: ops.convert(doubled(mean(x)), doubled(x).dtype))
    assert_array_equal(outer(X), np.float32([2, 3, 2, 3]), strict=True)


def test_mistakes(client):
    inner = client.prepare(lambda ops, x: -x)
    with pytest.raises(TypeError, match=r"takes \(x\)"):
        tensord.trace(lambda ops, x: inner(x, x))
    with pytest.raises(TypeError, match="store"):
        tensord.trace(lambda ops, x: inner(x, store="y"))
