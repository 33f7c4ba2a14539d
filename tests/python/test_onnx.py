"""The ONNX importer: what models give, and what becomes of broken ones."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest
from daemons import ROOT, wait_until
from model_files import (
    ELEMENT_TYPES,
    body,
    field,
    fields,
    function,
    graph_of,
    initializer,
    model,
    opsets,
    port,
    tensor_type,
    untyped,
    varint,
)
from model_files import operator as op
from numpy.testing import assert_allclose, assert_array_equal
from onnx_cases import CASES, M, X, branches, loop, one
from raw import RawClient, arrays, dense

X_PORT, Y = [port("x", "float32", "n")], untyped("y")


def run(raw, onnx, files=None, **inputs):
    described = raw.call("load", {"name": "m", "onnx": onnx, "files": files})
    given = {port["name"]: dense(inputs[port["name"]]) for port in described["inputs"]}
    return arrays(raw.call("run", {"graph": "m", "inputs": given}))


def assert_not_loaded(raw, onnx, code, words, files=None):
    error = raw.refusal("load", {"name": "m", "onnx": onnx, "files": files})
    assert (error["code"], words in error["message"]) == (code, True), error["message"]


@pytest.mark.parametrize("known", ["values", "shapes", "ranks"])
@pytest.mark.parametrize("name", CASES)
def test_a_model_gives_what_onnx_says(raw, name, known):
    case = CASES[name]
    for got, expected in zip(run(raw, case.file(known), **case.inputs), case.expected, strict=True):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        assert_allclose(got, expected, 1e-5, 1e-6)


def test_an_input_needs_no_rank(raw):
    nodes = [op("Reshape", "x shape", "r"), op("Expand", "r wide", "e"), op("ReduceSum", "e", "y")]
    constants = [initializer("shape", np.int64([0, -1])), initializer("wide", np.int64([2, 1, 1]))]
    onnx = model(nodes, [field(1, "x") + field(2, tensor_type("float32", None))], Y, constants)
    for x in (X, M):
        assert_allclose(run(raw, onnx, x=x)[0], [[[2 * x.sum()]]], 1e-5)


@pytest.mark.parametrize(
    "case",
    [
        one("Gather", [M, np.int64([-4])], M),
        one("GatherElements", [M, np.int64([[3]])], M),
        one("ScatterND", [M, np.int64([[0, 4]]), np.float32([1])], M),
        one("ScatterElements", [M, np.int64([[-5]]), np.float32([[1]])], M, axis=1),
    ],
)
def test_a_bad_index_is_an_error(raw, case):
    raw.call("load", {"name": "m", "onnx": case.file("ranks")})
    error = raw.refusal("run", {"graph": "m", "inputs": {name: dense(x) for name, x in case.inputs.items()}})
    assert error["code"] == "index_out_of_bounds"
    assert f"index {case.inputs['x1'].ravel()[-1]} " in error["message"]


def test_shape_arithmetic_and_views_take_no_step(raw):
    raw.call("load", {"name": "m", "onnx": CASES["spelled-out shape"].file("ranks")})
    assert raw.call("run", {"graph": "m", "inputs": {"x": dense(X)}, "profile": True})["profile"] == []


def test_a_stack_cannot_change_shape(raw):
    nodes = [loop("n - x", "s y", "a", [op("Concat", "a a", "b", axis=0)], "go b b")]
    raw.call("load", {"name": "m", "onnx": model(nodes, X_PORT, Y, [initializer("n", np.int64(2))])})
    error = raw.refusal("run", {"graph": "m", "inputs": {"x": dense(M[0])}})
    assert "float32[1,16], which cannot be appended to float32[1,8]" in error["message"]


def test_an_endless_loop_ends_at_its_deadline(raw):
    raw.call("load", {"name": "m", "onnx": model([loop("- - x", "y", "a", [], "go a")], X_PORT, Y)})
    error = raw.refusal("run", {"graph": "m", "inputs": {"x": dense(M[0])}, "deadline_ms": 20})
    assert error["code"] == "deadline_exceeded"


def test_random_numbers_differ_by_run_node_and_step_unless_seeded(raw):
    nodes = [
        op("RandomNormalLike", "x", "y", mean=3.0),
        op("RandomNormalLike", "x", "z", mean=3.0),
        loop("n -", "w", "", [op("RandomUniform", "", "r", shape=[50], seed=1.5)], "go r"),
    ]
    onnx = model(nodes, X_PORT, untyped("y z w"), [initializer("n", np.int64(2))])
    (y, z, w), again = (run(raw, onnx, x=np.zeros(1000, np.float32)) for _ in range(2))
    assert abs(y.mean() - 3) < 0.3
    assert (y != z).any() and (y != again[0]).any() and (w[0] != w[1]).any()
    assert_array_equal(w, again[2])


def test_samples_follow_their_chances(raw):
    chances = np.float32([[0.2, 0, 0.8]])
    nodes = [
        op("Log", "x", "l"),
        op("Multinomial", "l", "y", sample_size=4000, seed=1.0),
        op("Bernoulli", "x", "z"),
    ]
    y, z = run(raw, model(nodes, [port("x", "float32", 1, 3)], untyped("y z")), x=chances)
    assert_allclose(np.bincount(y[0]) / 4000, chances[0], atol=0.03)
    assert z[0, 1] == 0


# ---- Initializers ----


def giving(tensor, number=5):
    return field(7, graph_of([op("Identity", "w", "y")], [], Y) + field(number, tensor)) + opsets(8, 17)


def head(dtype, *shape):
    return fields(1, shape) + field(2, ELEMENT_TYPES[dtype]) + field(8, "w")


def external(**entries):
    pairs = [field(1, key) + field(2, str(value)) for key, value in entries.items()]
    return giving(head("float32", 2) + fields(13, pairs) + field(14, 1))


def sparse(indices):
    return giving(
        field(1, initializer("w", np.float32([5, 7])))
        + field(2, initializer("", np.int64(indices)))
        + fields(3, [2, 2]),
        15,
    )


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        (fields(4, [1.5, -2.0]), np.float32([1.5, -2])),
        (field(4, np.float32([1, 2, 3, 4]).tobytes()), np.complex64([1 + 2j, 3 + 4j])),
        (field(5, varint(-3)) + field(5, 4), np.int8([-3, 4])),
        (fields(5, [0x3C00, 0xC000]), np.float16([1, -2])),
        (fields(5, [0, 1]), np.array([False, True])),
        (field(9, b"\0\7"), np.array([False, True])),
        (field(7, varint(-(2**63)) + varint(300)), np.int64([-(2**63), 300])),
        (field(10, np.float64([0.1, 2]).tobytes()), np.float64([0.1, 2])),
        (fields(11, [2**32 - 1, 1]), np.uint32([2**32 - 1, 1])),
    ],
)
def test_numbers_in_every_encoding(raw, numbers, expected):
    assert run(raw, giving(head(expected.dtype.name, 2) + numbers))[0].tobytes() == expected.tobytes()


@pytest.mark.parametrize("indices", [[1, 2], [[0, 1], [1, 0]]])
def test_sparse_initializers(raw, indices):
    assert run(raw, sparse(indices))[0].tolist() == [[0, 5], [7, 0]]


def test_external_data_at_an_offset(raw):
    onnx = external(location="a/w.bin", offset=3, length=8)
    assert run(raw, onnx, {"a/w.bin": b"abc" + M.tobytes()})[0].tolist() == M[0, :2].tolist()


def test_external_data_on_disk_may_be_a_link(start_daemon, tmp_path):
    (tmp_path / "blob").write_bytes(M.tobytes())
    folder = tmp_path / "snapshot"
    folder.mkdir()
    (folder / "w.bin").symlink_to("../blob")
    (folder / "model.onnx").write_bytes(external(location="w.bin"))
    with start_daemon("--preload", f"m={folder / 'model.onnx'}").connect() as client:
        assert_array_equal(client.model("/m")(), M[0, :2])


# ---- Refusals ----


def of(*nodes, opset=17, **constants):
    return model(nodes, X_PORT, Y, [initializer(*pair) for pair in constants.items()], opset)


def nested(depth, is_constant=True):
    nodes = [op("Neg", "x", "r")]
    for _ in range(depth):
        nodes = [op("If", "c", "r", then_branch=body("", nodes, "r"), else_branch=body("", [], "x"))]
    condition = op("Identity", "k", "c") if is_constant else op("Cast", "x", "c", to=9)
    return of(condition, *nodes, op("Neg", "r", "y"), k=np.True_)


def doubling_calls(depth):
    steps = [[op(f"local.F{i + 1}", "a", "b"), op(f"local.F{i + 1}", "b", "r")] for i in range(depth)]
    bodies = [
        function(f"F{i}", "a", nodes, "r") for i, nodes in enumerate([*steps, [op("Identity", "a", "r")]])
    ]
    return of(op("local.F0", "x", "y")) + b"".join(bodies)


BROKEN = {
    "empty": (b"", "invalid_request", "is empty"),
    "pointer": (b"version https://git-lfs.github.com/spec/v1\noid", "invalid_request", "Git LFS pointer"),
    "text": (b"<!DOCTYPE html>", "invalid_request", "no ONNX model"),
    "cycle": (of(op("Neg", "b", "a"), op("Neg", "a", "b"), op("Neg", "b", "y")), "invalid_request", "cycle"),
    "undefined": (of(op("Neg", "q", "y")), "invalid_request", 'node 0 (Neg): nothing defines the value "q"'),
    "defined twice": (of(op("Neg", "x", "y"), op("Abs", "x", "y")), "invalid_request",
        '"y" is defined twice'),
    "missing input": (of(op("Add", "x", "y")), "invalid_request", "input 1 is missing"),
    "extra output": (of(op("Neg", "x", "y z")), "invalid_request", "no output 1"),
    "mixed dtypes": (of(op("Add", "x k", "y"), k=np.int64(1)), "dtype_mismatch", "int64"),
    "wrong attribute": (of(op("Softmax", "x", "y", axis=1.0)), "invalid_request", "axis must be an integer"),
    "future opset": (of(op("Neg", "x", "y"), opset=99), "invalid_request", "opset 99"),
    "float8": (of(op("Cast", "x", "y", to=17)), "unsupported_dtype", "float8e4m3fn"),
    "text input": (model([], [port("y", "string", 1)], Y), "unsupported_dtype",
        'input "y": the element type string'),
    "sequence output": (of(op("SequenceConstruct", "x", "y")), "unsupported_dtype",
        "outputs must be tensors"),
    "missing operators": (
        of(op("StringSplit", "x", "a"), op("local.F", "a", "b"),
            branches("b", "y", [op("a.b.Odd", "x", "r")], [op("StringSplit", "x", "r")]))
        + function("F", "a", [op("Adam", "a", "r")], "r"),
        "unknown_op", "not supported: StringSplit, Adam, a.b.Odd"),
    "recursion": (
        of(op("local.F", "x", "y")) + function("F", "a", [op("local.G", "a", "r")], "r") + function("G", "a",
            [op("local.F", "a", "r")], "r"),
        "invalid_request", '"local.F" is recursive'),
    "deep nesting": (nested(200), "limit_exceeded", "nested deeper"),
    "deep branches": (nested(13, is_constant=False), "limit_exceeded", "deeper than the limit of 12"),
    "doubling calls": (doubling_calls(50), "limit_exceeded", "expands to more nodes"),
    "terabytes": (of(op("ConstantOfShape", "s", "y"), s=np.int64([10**6, 10**6])), "limit_exceeded",
        "[1000000,1000000]"),
    "claimed size": (giving(head("float32", 10**9) + field(4, 1.0)), "invalid_tensor",
        'initializer "w": the amount'),
    "short data": (giving(head("int64", 2) + field(9, b"12345678")), "invalid_tensor",
        "does not match int64[2]"),
    "negative extent": (giving(head("int64", -1)), "invalid_tensor", "[-1]"),
    "sparse index": (sparse([1, 4]), "invalid_tensor", "index 1 of a sparse tensor"),
    "parent folder": (external(location="a/../../w.bin"), "invalid_tensor",
        "does not lie in the model's folder"),
    "absolute path": (external(location="/w.bin"), "invalid_tensor", "does not lie in the model's folder"),
    "absent file": (external(location="other.bin"), "not_found", '"other.bin" is not among the files'),
    "short file": (external(location="w.bin", offset=1), "invalid_tensor", '"w.bin" is truncated'),
    "bad offset": (external(location="w.bin", offset=-1), "invalid_tensor", '"offset" "-1"'),
}  # fmt: skip


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_model_is_refused_with_its_cause(raw, name):
    assert_not_loaded(raw, *BROKEN[name], files={"w.bin": bytes(8)})


def test_the_deepest_branches_run_and_have_a_profile(raw):
    raw.call("load", {"name": "m", "onnx": nested(12, is_constant=False)})
    rows = raw.call("run", {"graph": "m", "inputs": {"x": [2]}, "profile": True})["profile"]
    for _ in range(12):
        (rows,) = [row["steps"] for row in rows if "steps" in row]
    assert len(rows) == 1


def test_weights_in_a_function_are_kept_once(start_daemon):
    weights = op("Constant", "", "w", value=np.ones(1 << 20, np.float32))
    calls = [op("local.F", f"v{i}" if i else "x", f"v{i + 1}") for i in range(40)]
    onnx = of(*calls, op("Identity", "v40", "y")) + function("F", "a", [weights, op("Add", "a w", "r")], "r")
    with contextlib.closing(RawClient(start_daemon("--max-memory", "64M"))) as raw:
        assert (run(raw, onnx, x=np.float32([2]))[0] == 42).all()


def test_no_pool_keeps_the_file_or_the_weights_that_were_packed(start_daemon, tmp_path):
    weights = np.ones((1024, 1024), np.float32)
    onnx = model([op("MatMul", "x w", "y")], X_PORT, Y, [initializer("w", weights)])
    (tmp_path / "m.onnx").write_bytes(onnx)
    with contextlib.closing(RawClient(start_daemon("--preload", tmp_path / "m.onnx"))) as raw:
        raw.call("load", {"name": "m", "onnx": onnx})
        assert raw.call("stats", {})["memory"]["cached"] < weights.nbytes / 2


def test_a_file_cut_anywhere_is_refused(raw):
    onnx = field(7, graph_of([op("Mul", "x w", "y")], X_PORT, Y, [initializer("w", M[0])])) + field(
        8, field(2, 17)
    )
    for length in range(1, len(onnx)):
        assert_not_loaded(raw, onnx[:length], "invalid_request", "truncated")


def test_a_deadline_stops_a_load_and_its_memory_comes_back(start_daemon):
    daemon = start_daemon()
    with contextlib.closing(RawClient(daemon)) as raw:
        onnx = doubling_calls(14) + function("F14", "a", [op("Softsign", "a", "r")], "r")
        assert (
            raw.refusal("load", {"name": "m", "onnx": onnx, "deadline_ms": 5})["code"] == "deadline_exceeded"
        )
        wait_until(lambda: raw.call("stats", {})["memory"]["used"] < 1 << 20)


def test_the_page_of_operators_is_current(build):
    command = [sys.executable, ROOT / "scripts/generate-models-doc", build, "--check"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
