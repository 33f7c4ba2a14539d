"""A prepared graph is fused, and gives what its nodes give one by one."""

import ast
import itertools

import numpy as np
import pytest
from exact import assert_same_bits
from numpy.testing import assert_allclose
from raw import arrays, dense, graph, node


def normal(*shape, dtype="float32"):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def levels(*shape, dtype="int8"):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)


CONSTANTS = {
    "W": normal(24, 40),
    "NARROW": normal(24, 1),
    "B": normal(40),
    "G": normal(1, 24)[0],
    "F": normal(3, 2, 3, 3),
    "BYTES": levels(24, 40),
    "TURNED": levels(40, 24, dtype="uint8"),
    "STEPS": abs(normal(40)) / 200,
    "COLUMN": abs(normal(40, 1)) / 200,
    "U": np.uint8(120),
    "I": np.int8(0),
}


def nodes_of(formula):
    """Calls of ops, where capitals are constants, floats are float32 and integers are literals."""
    nodes, numbers = [], itertools.count()

    def visit(term, name=None):
        if isinstance(term, ast.NamedExpr):
            return visit(term.value, term.target.id)
        if isinstance(term, ast.Name):
            return CONSTANTS.get(term.id, term.id)
        if not isinstance(term, ast.Call):
            number = ast.literal_eval(term)
            return np.float32(number) if isinstance(number, float) else number
        inputs, name = [visit(argument) for argument in term.args], name or f"t{next(numbers)}"
        nodes.append(
            node(
                term.func.id, inputs, name, **{key.arg: ast.literal_eval(key.value) for key in term.keywords}
            )
        )
        return name

    visit(ast.parse(formula, mode="eval").body, "y")
    return nodes


def run_prepared(raw, **inputs):
    return raw.call(
        "run", {"graph": "fused", "inputs": {k: dense(x) for k, x in inputs.items()}, "profile": True}
    )


def check(raw, formula, op, **inputs):
    """`op` must be among the steps, or with a minus must not."""
    nodes = nodes_of(formula)
    inputs = {name: x for name, x in inputs.items() if any(name in each["inputs"] for each in nodes)}
    (expected,) = arrays(raw.call("run", graph(nodes, "y", **inputs)))
    raw.call("prepare", {"name": "fused", "nodes": nodes, "outputs": ["y"]})
    reply = run_prepared(raw, **inputs)
    (actual,) = arrays(reply)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert_allclose(actual, expected, rtol=2e-5, atol=2e-5)
    steps = [step for row in reply["profile"] for step in row["kernel"].split("/")[0].split("+")]
    assert (op.lstrip("-") in steps) != op.startswith("-"), steps
    return steps


@pytest.mark.parametrize(
    ("formula", "op"),
    [
        ("mul(mul(h := neg(x), add(erf(div(h, 1.4142135)), 1.0)), 0.5)", "gelu"),
        ("mul(add(1, erf(mul(0.70710678, h := neg(x)))), mul(0.5, h))", "gelu"),
        (
            "mul(mul(h := neg(x), 0.5), add(tanh(mul(add(h, mul(pow(h, 3), 0.044715)), 0.7978846)), 1))",
            "gelu",
        ),
        ("mul(mul(h := neg(x), add(erf(div(h, 1.414)), 1.0)), 0.5)", "-gelu"),
        ("mul(mul(h := neg(x), add(erf(div(h, 1.4142135)), [[[[1]]]])), 0.5)", "-gelu"),
        ("mul(sigmoid(x), x)", "silu"),
        ("mul(sigmoid(x), neg(x))", "-silu"),
    ],
)
def test_activations(raw, formula, op):
    check(raw, formula, op, x=normal(2, 5, 24))


def mean(x, axis=-1):
    return f"reduce_mean({x}, axes=[{axis}], keepdims=True)"


@pytest.mark.parametrize("width", [24, 1])
def test_norms(raw, width):
    x = normal(2, 5, width)
    for h in ("neg(x)", "add(x, G)"):
        layer = f"div(d := sub(h := {h}, {mean('h')}), sqrt(add({mean('pow(d, 2)')}, 1e-3)))"
        steps = check(raw, f"add(mul({layer}, G), G)", "layer_norm", x=x)
        assert ("mul" in steps) == (h == "neg(x)")
        check(raw, f"mul(G, mul(h := {h}, rsqrt(add({mean('mul(h, h)')}, 1e-3))))", "rms_norm", x=x)
    check(raw, f"div(h := neg(x), sqrt(add({mean('mul(h, h)', 1)}, 1e-3)))", "-rms_norm", x=x)
    check(
        raw, f"div(h := neg(x), sqrt(add({mean('mul(h, h)')}, 1)))", "-rms_norm", x=x * np.complex64(1 + 1j)
    )


def heads(x, perm="0, 2, 1, 3"):
    return f"transpose({x}, perm=[{perm}])"


@pytest.mark.parametrize(
    "weights",
    [
        "softmax(SCORES)",
        "softmax(add(m, div(SCORES, 3.0)))",
        "select(is_nan(p := softmax(add(mul(SCORES, 0.5), log(relu(m))))), 0, p)",
        "softmax(select(relu(m), SCORES, -1e999))",
        "softmax(select(relu(m), -3e38, SCORES))",
        "softmax(add(add(SCORES, m), exp(m)))",
    ],
)
def test_attention(raw, weights):
    scores = f"matmul(mul({heads('q')}, 0.7), {heads('k', '0, 2, 3, 1')})"
    formula = f"matmul({weights.replace('SCORES', scores)}, {heads('v')})"
    for queries, mask in [(5, (2, 1, 1, 7)), (5, (5, 7)), (1, (4, 1, 1, 6, 1))]:
        check(
            raw,
            formula,
            "attention",
            q=normal(2, queries, 3, 8),
            k=normal(2, 7, 3, 8),
            v=normal(2, 7, 1, 4),
            m=normal(*mask),
        )


def test_attention_is_not_seen_in_vectors_or_other_axes(raw):
    k = normal(3, 7, 8)
    formula = (
        "matmul(softmax(matmul(QUERY, transpose(k, perm=[0, 2, 1])), axis=AXIS), reshape(k, shape=[3, 7, 8]))"
    )
    check(raw, formula.replace("QUERY", "q").replace("AXIS", "-1"), "-attention", q=normal(8), k=k)
    check(
        raw,
        formula.replace("QUERY", "reshape(q, shape=[2, 8])").replace("AXIS", "1"),
        "-attention",
        q=normal(16),
        k=k,
    )


@pytest.mark.parametrize(
    "finish",
    [
        "P",
        "relu(add(B, P))",
        "gelu(add(add(P, B), r), approximate='tanh')",
        "leaky_relu(add(r, P), alpha=0.3)",
        "clamp(P, 0, 6)",
        "clamp(add(mul(P, 0.2), 0.5), 0, 1)",
        "mul(h := add(P, B), clamp(add(mul(h, 0.2), 0.5), 0, 1))",
        "mul(h := P, sigmoid(h))",
    ],
)
def test_finishes(raw, finish):
    quantized = "matmul(dequantize(quantize(x, 0.02, U), 0.02, U), {})"
    sums = "quantized_matmul(quantize(x, 0.02, U), BYTES, U)"
    products = {
        "matmul(x, W)": "linear",
        "matmul(x, NARROW)": "linear",
        quantized.format("dequantize(BYTES, STEPS, I)"): "quantized_matmul",
        quantized.format("transpose(dequantize(TURNED, COLUMN, U), perm=[1, 0])"): "quantized_matmul",
        f"mul(convert({sums}, dtype='float32'), mul(r, 1e-5))": "quantized_matmul",
    }
    for (product, op), (x, r) in itertools.product(
        products.items(), [((2, 5, 24), (5, 40)), ((24,), (3, 1))]
    ):
        steps = check(raw, finish.replace("P", product), op, x=normal(*x), r=normal(*r))
        assert not {"add", "relu", "gelu", "leaky_relu", "clamp", "silu", "convert", "dequantize"} & set(
            steps
        )


@pytest.mark.parametrize("residual", [(2, 3, 4, 1), (3, 1, 1), (2, 3, 4, 5)])
def test_conv_takes_a_residual_and_an_activation(raw, residual):
    steps = check(raw, "relu(add(r, conv(x, F)))", "conv", x=normal(2, 2, 6, 3), r=normal(*residual))
    assert not {"add", "relu"} & set(steps)


def test_what_another_node_reads_is_not_fused_away(raw):
    steps = check(raw, "sub(relu(h := add(matmul(x, W), B)), h)", "relu", x=normal(3, 24))
    assert steps.count("linear") == 1
    check(raw, "matmul(x, W, semiring='max_plus')", "-linear", x=normal(3, 24))


def test_weights_are_kept_once(raw):
    w = normal(1024, 1024)
    before = raw.call("stats", {})["memory"]["used"]
    raw.call("prepare", {"name": "once", "nodes": [node("matmul", ["x", w], "y")], "outputs": ["y"]})
    assert raw.call("stats", {})["memory"]["used"] - before < 1.6 * w.nbytes


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_rows_bits_do_not_depend_on_its_batch(raw, dtype):
    def weights(*shape):
        return normal(*shape, dtype=dtype) / 8

    for depth, columns in [(8, 8), (70, 1), (3000, 10), (1100, 200), (5, 3)]:
        w, b = weights(depth, columns), weights(columns)
        nodes = [
            node("matmul", ["x", w], "product"),
            node("gemm", ["x", w.T.copy(), b], "scaled", trans_b=True, alpha=0.5),
            node("matmul", ["x", w[:, 0].copy()], "dot"),
            node("matmul", ["x", w], "p"),
            node("add", ["p", b], "sum"),
            node("gelu", "sum", "layer"),
            *(node(op, "x", op) for op in ("softmax", "log_softmax", "layer_norm", "rms_norm")),
            *(
                node(op, "x", op, axes=[-1])
                for op in ("reduce_sum", "reduce_mean", "logsumexp", "norm", "var")
            ),
        ]
        outputs = [name for each in nodes for name in each["outputs"] if name not in ("p", "sum")]
        raw.call("prepare", {"name": "fused", "nodes": nodes, "outputs": outputs})
        x = normal(600, depth, dtype=dtype)
        whole = arrays(run_prepared(raw, x=x))
        assert_allclose(whole[2], x.astype(float) @ w[:, 0], atol=300 * np.finfo(dtype).eps)
        for rows in (1, 2, 3, 5, 7, 16, 33, 100):
            parts = arrays(run_prepared(raw, x=x[-rows:]))
            differing = [
                name
                for name, a, b in zip(outputs, parts, whole, strict=True)
                if a.tobytes() != b[-rows:].tobytes()
            ]
            assert not differing, (depth, columns, rows)


def test_a_column_of_weights_meets_rows_in_any_layout(raw):
    x, w = normal(1300, 70), normal(1300, 1)
    nodes = [node("transpose", "x", "t"), node("matmul", ["t", w], "y")]
    raw.call("prepare", {"name": "fused", "nodes": nodes, "outputs": ["y"]})
    (whole,), (part,) = (arrays(run_prepared(raw, x=x[:, :rows])) for rows in (70, 1))
    assert_allclose(whole, x.T.astype(float) @ w, atol=1e-4)
    assert_same_bits(part, whole[:1])


def test_a_long_rows_bits_do_not_depend_on_its_batch(client):
    x = normal(40, 300_000)
    for op in ("softmax", "layer_norm"):
        assert_same_bits(client.call(op, x[:1]), client.call(op, x)[:1])


def test_a_querys_bits_do_not_depend_on_the_others(client):
    q, k, v = normal(3, 150, 16), normal(3, 120, 16), normal(3, 120, 8)
    assert_same_bits(client.attention(q[1:2, 77:78], k[1:2], v[1:2]), client.attention(q, k, v)[1:2, 77:78])
