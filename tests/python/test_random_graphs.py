"""Fusing, folding and writing in place must never change a graph's result."""

import contextlib
import random

import numpy as np
import pytest
from raw import RawClient, dense


def random_graph(rng, side):
    """Nodes over square matrices and rows, which any of these ops can combine."""
    squares, nodes = ["a", "b", "w"], []
    for number in range(rng.randint(1, 45)):
        x, y = squares[-rng.choice([1, 1, 1, 2, 3])], rng.choice([*squares, "row", "k", 0.5])
        op, inputs, config = rng.choice(
            [
                *[(name, [x, y], {}) for name in ("add", "sub", "maximum", "minimum")],
                *[(name, [x], {}) for name in ("neg", "tanh", "transpose", "identity", "softmax", "conj")],
                ("convert", [x], {"dtype": "float64"}),
                ("mul", [x, x], {}),
                ("select", ["mask", y, x], {}),
                ("reverse", [x], {"axes": [0]}),
                ("matmul", [x, rng.choice(squares)], {}),
                ("index_add", [x, list(range(side))[::-1], y], {}),
            ]
        )
        nodes.append({"op": op, "inputs": inputs, "config": config, "outputs": [f"v{number}"]})
        squares.append(f"v{number}")
        if op in ("mul", "matmul"):  # keeps the values finite
            nodes.append({"op": "sin", "inputs": [squares[-1]], "config": {}, "outputs": [f"s{number}"]})
            squares[-1] = f"s{number}"
    return nodes, [squares[-1], *rng.choices(squares, k=rng.randint(0, 3))]


@pytest.mark.parametrize("seed", range(40))
def test_a_graph_equals_its_calls(shared_daemon, seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    side = rng.choice([1, 3, 40, 130])
    nodes, outputs = random_graph(rng, side)
    # A product of views or of packed weights may be summed in another order; all else is exact.
    has_product = any(node["op"] == "matmul" for node in nodes)
    inputs = {name: dense(numbers.normal(size=(side, side))) for name in "abw"}
    inputs |= {
        "row": dense(numbers.normal(size=side)),
        "k": 3,
        "mask": dense(numbers.random((side, side)) < 0.5),
    }

    with contextlib.closing(RawClient(shared_daemon)) as raw:
        values = dict(inputs)
        for node in nodes:
            operands = [values[item] if isinstance(item, str) else item for item in node["inputs"]]
            reply = raw.call(node["op"], {"inputs": operands, "config": node["config"]})
            values[node["outputs"][0]] = reply["outputs"][0]

        def check(results):
            for name, result in zip(outputs, results, strict=True):
                got, want = (np.frombuffer(tensor["data"]) for tensor in (result, values[name]))
                np.testing.assert_allclose(got, want, rtol=0, atol=1e-7 if has_product else 0)

        check(raw.call("run", {"inputs": inputs, "nodes": nodes, "outputs": outputs})["outputs"])

        constants = {name: inputs[name] for name in ("b", "w", "k", "mask")}
        returned = [{"op": "identity", "inputs": ["a"], "outputs": ["unused"]}]
        needed = raw.call(
            "prepare", {"name": "g", "constants": constants, "nodes": returned + nodes, "outputs": outputs}
        )
        raw.call("put", {"name": "a", "tensor": inputs["a"]})
        for a in (inputs["a"], {"ref": "a"}, inputs["a"]):
            given = {name: {**inputs, "a": a}[name] for name in needed["inputs"]}
            check(raw.call("run", {"graph": "g", "inputs": given})["outputs"])
        assert raw.call("get", {"name": "a"})["outputs"] == [inputs["a"]]
