"""if, while, scan and settings from tensors, on the wire."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from raw import RawClient, arrays, dense, graph, node, subgraph

ZERO = np.int64(0)


@pytest.fixture(params=["once", "prepared"])
def run(request, raw):
    """Runs the body of a `run` as it is, or through `prepare` and then twice, for the cached plans."""

    def prepared(body):
        names = raw.call("prepare", {"name": "g", "nodes": body["nodes"], "outputs": body["outputs"]})[
            "inputs"
        ]
        inputs = {name: body["inputs"][name] for name in names}
        first, second = (raw.call("run", {"graph": "g", "inputs": inputs}) for _ in range(2))
        assert first == second
        return arrays(first)

    return prepared if request.param == "prepared" else lambda body: arrays(raw.call("run", body))


def counted(steps, state, body_nodes, results, outputs):
    """A `while` that runs the nodes `steps` times, with the counter `i` before the rest of the state."""
    cond = subgraph(f"i {state}", [node("compare", ["i", steps], "go", direction="lt")], "go")
    body = subgraph(f"i {state}", [*body_nodes, node("add", ["i", 1], "next")], f"next {results}")
    return node("while", [ZERO, *state.split()], f"count {outputs}", cond=cond, body=body)


def endless():
    forever = subgraph("s", [node("identity", [True], "go")], "go")
    return graph([node("while", [0], "y", cond=forever, body=subgraph("s", [], "s"))], "y")


# ---- if ----


@pytest.mark.parametrize(("predicate", "taken"), [(True, True), (0, False), (np.float32([[0.5]]), True)])
def test_if_gives_the_branch_that_is_taken_in_its_own_shape(run, predicate, taken):
    x = np.arange(6.0)
    branches = {
        "then": subgraph("", [node("reduce_sum", "x", "s")], "s x"),
        "else": subgraph("", [node("neg", "x", "s")], "s s"),
    }
    nodes = [node("if", "p", "a b", **branches), node("add", "a b", "y")]
    assert_array_equal(run(graph(nodes, "y", p=predicate, x=x))[0], 15 + x if taken else -2 * x)


def test_the_other_branch_does_not_run_and_need_not_fit(run):
    for wrong in (node("div", [np.int8(1), 0], "s"), node("reshape", "x", "s", shape=[7])):
        branches = {"then": subgraph("", [], "x"), "else": subgraph("", [wrong], "s")}
        assert run(graph([node("if", "p", "y", **branches)], "y", p=True, x=[3]))[0] == [3]


# ---- while ----


@pytest.mark.parametrize("steps", [0, 1, 2, 51])
def test_while_swaps_views_and_reads_the_names_around_it(run, steps):
    a, b, w = np.random.default_rng(0).integers(-3, 3, (3, 4, 4))
    body = [node("transpose", "a", "t"), node("add", "b w", "s")]
    got = run(graph([counted(steps, "a b", body, "s t", "p q")], "p q count a", a=a, b=b, w=w))
    p, q = a, b
    for _ in range(steps):
        p, q = q + w, p.T
    for result, expected in zip(got, [p, q, steps, a], strict=True):
        assert_array_equal(result, expected)


def test_a_state_that_is_also_read_from_outside_is_not_overwritten(run):
    x = np.ones(5000)
    loop = counted(3, "s", [node("add", "s x", "t")], "t", "y")
    loop["inputs"][1] = "x"
    assert_array_equal(run(graph([loop], "y", x=x))[0], 4 * x)


def test_a_loop_leaves_a_resident_tensor_alone(raw):
    raw.call("put", {"name": "t", "tensor": dense(np.zeros(4))})
    update = [node("unsqueeze", "i", "at", axes=0), node("dynamic_update_slice", ["t", [1], "at"], "u")]
    (got,) = arrays(raw.call("run", graph([counted(3, "t", update, "u", "y")], "y", t={"ref": "t"})))
    assert got.tolist() == [1, 1, 1, 0]
    assert not arrays(raw.call("get", {"name": "t"}))[0].any()


def test_steps_take_no_memory_and_update_their_state_in_place(start_daemon):
    """There is room for the 20 MB state once."""
    raw = RawClient(start_daemon("--max-memory", "32M"))
    update = [node("unsqueeze", "i", "at", axes=0), node("dynamic_update_slice", ["t", [1], "at"], "u")]
    nodes = [node("zeros", [], "t", shape=2_500_000), counted(50_000, "t", update, "u", "y")]
    assert arrays(raw.call("run", graph([*nodes, node("reduce_sum", "y", "sum")], "sum")))[0] == 50_000


def test_a_body_that_needs_a_new_plan_at_each_step_does_not_fill_the_cache(start_daemon):
    raw = RawClient(start_daemon())
    body = [node("slice", "x", "head", starts=0, ends={"value": "i"}), node("reduce_sum", "head", "part")]
    loop = counted(3000, "s", [*body, node("add", "s part", "t")], "t", "y")
    raw.call("prepare", {"name": "g", "nodes": [loop], "outputs": "y"})
    result = raw.call("run", {"graph": "g", "inputs": {"s": 0, "x": dense(np.ones(3000))}})
    assert arrays(result)[0] == sum(range(3000))
    assert raw.call("stats", {})["memory"]["cached"] < 4 << 20


def test_a_deadline_or_a_cancel_stops_an_endless_loop(start_daemon):
    raw = RawClient(start_daemon("--workers", 1))
    assert raw.refusal("run", {**endless(), "deadline_ms": 30})["code"] == "deadline_exceeded"
    loop = raw.send("run", endless())
    raw.send("cancel", {"id": loop})
    assert raw.receive()[2]["code"] == "cancelled"
    assert raw.receive()[3] == {"cancelled": True}
    assert arrays(raw.call("reduce_sum", {"inputs": [dense(np.ones(1 << 20))]}))[0] == 1 << 20


def test_long_graphs_give_way_to_a_short_request(start_daemon):
    daemon = start_daemon("--workers", 1, "--debug-ops")
    bulk, other = RawClient(daemon), RawClient(daemon)
    naps = [node("debug_sleep", [], f"s{i}", ms=20) for i in range(20_000)]
    bulk.send("run", graph(naps, " ".join(f"s{i}" for i in range(20_000))))
    bulk.send("run", endless())
    while other.call("stats", {})["running"] == 0:
        pass
    chain = [node("matmul", f"v{i} v{i}", f"v{i + 1}") for i in range(17)]
    for _ in range(3):
        assert_array_equal(arrays(other.call("run", graph(chain, "v17", v0=np.eye(4))))[0], np.eye(4))
    bulk.close()


# ---- scan ----


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("length", [0, 1, 7])
def test_scan_carries_and_stacks(run, length, reverse):
    xs = np.random.default_rng(1).normal(size=(2, 3, length)).astype(np.float32)
    ks = np.arange(length, dtype=np.float32)
    steps = [node("mul", "x k", "p"), node("add", "c p", "d"), node("transpose", "d", "t")]
    scan = node(
        "scan", "c0 xs ks", "c ts ks2", body=subgraph("c x k", steps, "d t k"), carries=1, reverse=reverse
    )
    start = np.ones((2, 3), np.float32)
    nodes = [node("transpose", "given", "xs", perm=[2, 0, 1]), scan]
    carry, stacked, echoed = run(graph(nodes, "c ts ks2", c0=start, given=xs, ks=ks))
    expected = np.empty((length, 3, 2), np.float32)
    for at in range(length)[:: -1 if reverse else 1]:
        start = start + xs[..., at] * ks[at]
        expected[at] = start.T
    assert_array_equal(carry, start, strict=True)
    assert_array_equal(stacked, expected, strict=True)
    assert_array_equal(echoed, ks, strict=True)


def test_control_flow_nests_to_its_limit(run, raw):
    def nested(depth):
        inner = nested(depth - 1) if depth > 1 else node("add", "c x", "d")
        return node("scan", "c xs", "d", body=subgraph("c x", [inner], "d"), carries=1)

    assert raw.call("info", {})["limits"]["max_subgraph_depth"] == 5
    assert run(graph([nested(5)], "d", c=0, xs=[1, 2]))[0] == 3 * 2**4
    error = raw.refusal("run", graph([nested(6)], "d", c=0, xs=[1, 2]))
    assert (error["code"], "limit of 5" in error["message"]) == ("limit_exceeded", True)


def test_shapes_from_data_inside_a_body(run):
    rows = np.array([[1, -2, 3], [-1, -1, -1], [4, 5, 6]])
    steps = [
        node("compare", ["x", 0], "keep", direction="gt"),
        node("reduce_sum", "keep", "n"),
        node("top_k", "x", "top at", k={"value": "n"}),
        node("reduce_sum", "top", "y"),
    ]
    scan = node("scan", "rows", "ys", body=subgraph("x", steps, "y"), carries=0)
    assert run(graph([scan], "ys", rows=rows))[0].tolist() == [4, 0, 15]


# ---- Errors ----

STEP = [node("neg", "s", "t")]
GO = subgraph("s", [node("identity", [False], "go")], "go")


def loop_of(body, cond=GO):
    return node("while", "x", "y", cond=cond, body=body)


@pytest.mark.parametrize(
    ("bad", "code", "message"),
    [
        (
            loop_of(subgraph("s", [node("concatenate", "s s", "t")], "t")),
            "shape_mismatch",
            "float64[4], but it replaces float64[2]",
        ),
        (
            loop_of(subgraph("s", [node("is_nan", "s", "t")], "t")),
            "dtype_mismatch",
            "body: output 0 is bool[2]",
        ),
        (
            loop_of(subgraph("s", STEP, "t"), subgraph("s", [], "s")),
            "shape_mismatch",
            "cond: the predicate must have one",
        ),
        (loop_of(subgraph("s u", STEP, "t")), "invalid_request", "body must have 1 inputs, not 2"),
        (loop_of(subgraph("s", STEP, "t t")), "invalid_request", "body must have 1 outputs, not 2"),
        (loop_of(subgraph("s", STEP, "go")), "invalid_request", '"go", which no input'),
        (
            loop_of(subgraph("s", [node("add", ["s", [1, 2, 3]], "t")], "t")),
            "shape_mismatch",
            "add: node 1: body: node 0: shapes",
        ),
        (node("while", "x", "y", body=subgraph("s", STEP, "t")), "invalid_config", "cond is missing"),
        (
            node("scan", ["x", [1, 2, 3]], "y", carries=0, body=subgraph("s u", STEP, "t")),
            "shape_mismatch",
            "has 2 and input 1 has 3",
        ),
        (node("scan", [1], "y", carries=0, body=subgraph("s", STEP, "t")), "shape_mismatch", "needs an axis"),
        (
            node("scan", "x", "y", carries=1, body=subgraph("s", STEP, "t")),
            "invalid_request",
            "at least one sequence",
        ),
        (
            node("scan", "x", "y", carries=0, body=subgraph("s", [node("index_select", "x s", "t")], "t")),
            "index_out_of_bounds",
            "body: node 0",
        ),
        (
            node("if", "x", "y", then=subgraph("", [], "x"), **{"else": subgraph("", [], "x")}),
            "shape_mismatch",
            "one element",
        ),
        (node("zeros", [], "y", shape={"value": "x"}), "dtype_mismatch", "the value for shape is float64[2]"),
        (
            node("zeros", [], "y", shape={"value": "n"}),
            "invalid_config",
            "shape must be 0 or more, but its value is -1",
        ),
        (
            node("softmax", "x", "y", axis={"value": "n"}),
            "shape_mismatch",
            "must be one integer, but is int64[2]",
        ),
        (node("softmax", "x", "y", axis={"value": "m"}), "invalid_request", 'value names "m"'),
    ],
)
def test_an_error_names_its_cause_and_its_node(raw, bad, code, message):
    body = graph([node("identity", "given", "x"), bad], "y", given=np.float64([1, 5]), n=np.int64([2, -1]))
    error = raw.refusal("run", body)
    assert (error["code"], error["details"]["node"]) == (code, 1)
    assert message in error["message"]


def test_what_follows_a_loop_is_checked_before_it_runs(raw):
    body = endless()
    body["nodes"].append(node("reshape", "y", "z", shape=[3]))
    assert raw.refusal("run", {**body, "outputs": "z"})["code"] == "shape_mismatch"


# ---- Settings from tensors ----


def test_a_setting_from_an_input_follows_each_run(raw):
    nodes = [
        node("top_k", "x", "top at", k={"value": "k"}),
        node("full", [], "f", shape=[], value={"value": "k"}),
    ]
    raw.call("prepare", {"name": "g", "nodes": nodes, "outputs": ["top", "f"]})
    for k in (1, 3, dense(np.uint8(2)), 1, dense(np.int32([0]))):
        top, count = arrays(raw.call("run", {"graph": "g", "inputs": {"x": [5, 9, 7], "k": k}}))
        assert top.tolist() == [9, 7, 5][: int(count)]
    assert raw.refusal("run", {"graph": "g", "inputs": {"x": [5], "k": 0.5}})["code"] == "dtype_mismatch"


def test_shape_arithmetic_is_done_by_the_plan(raw):
    nodes = [
        node("shape", "x", "s"),
        node("slice", "s", "lead", starts=0, ends=2),
        node("reduce_prod", "lead", "rows", keepdims=True),
        node("concatenate", ["rows", [-1]], "to"),
        node("reshape", "x", "flat", shape={"value": "to"}),
        node("convert", "rows", "scale", dtype="float64"),
        node("div", "flat scale", "y"),
    ]
    raw.call("prepare", {"name": "g", "nodes": nodes, "outputs": ["y", "to"]})
    for shape in [(2, 3, 4), (1, 5, 2), (2, 3, 4)]:
        x = np.random.default_rng(2).normal(size=shape)
        result = raw.call("run", {"graph": "g", "inputs": {"x": dense(x)}, "profile": True})
        assert_allclose(arrays(result)[0], x.reshape(-1, shape[2]) / (shape[0] * shape[1]))
        assert arrays(result)[1].tolist() == [shape[0] * shape[1], -1]
        assert [step["kernel"] for step in result["profile"]] == ["div"]


def test_an_output_whose_shape_follows_from_data_can_be_stored(raw):
    nodes = [node("reduce_sum", "x", "n"), node("iota", [], "y", shape=[{"value": "n"}, 2])]
    result = raw.call("run", {**graph(nodes, "y", x=np.int64([1, 2])), "store": "kept"})
    assert result["outputs"] == [{"ref": "kept", "dtype": "int64", "shape": [3, 2]}]
    assert arrays(raw.call("get", {"name": "kept"}))[0].tolist() == [[0, 0], [1, 1], [2, 2]]
