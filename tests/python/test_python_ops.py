"""Every op through its typed Python method: on arrays, on resident tensors and in a graph."""

import keyword
import subprocess
import sys

import numpy as np
import pytest
import tensord
from daemons import ROOT
from numpy.testing import assert_array_equal

X = np.array([[4.0, 1.5, 0.5], [1.5, 3.0, 0.25], [0.75, 0.25, 2.0]])
Y = X[::-1] / 2
N = np.array([2, 0, 1])

UNARY = """neg abs sign conj real imag sqrt rsqrt exp expm1 log log1p sin cos tan tanh floor ceil round erf
log2 log10 asin acos atan sinh cosh asinh acosh atanh trunc erfc erfinv lgamma is_inf signbit
sigmoid silu relu is_nan is_finite identity lu eig inv det slogdet"""
BINARY = """add sub mul div pow rem floor_divide remainder maximum minimum atan2 hypot logaddexp copysign
nextafter complex"""
REDUCTIONS = "reduce_sum reduce_prod reduce_max reduce_min reduce_mean logsumexp var std norm"
WINDOWS = {"index_vector_dim": 1}

# Inputs, and settings that differ from their defaults.
CASES = {
    **dict.fromkeys(UNARY.split(), ((X,), {})),
    **dict.fromkeys(BINARY.split(), ((X, Y), {})),
    **dict.fromkeys(REDUCTIONS.split(), ((X,), {"axes": [1], "keepdims": True})),
    **dict.fromkeys(["and", "or", "xor", "left_shift", "right_shift"], ((N, N + 1), {})),
    **dict.fromkeys(["argmax", "argmin"], ((X,), {"axis": 1, "keepdims": True})),
    **dict.fromkeys(["cumsum", "cumprod", "softmax", "log_softmax"], ((X,), {"axis": 0})),
    "searchsorted": ((np.sort(X[0]), X), {"side": "right"}),
    **dict.fromkeys(["sort", "argsort"], ((X,), {"axis": 0, "descending": True})),
    **dict.fromkeys(["zeros", "ones"], ((), {"shape": [2, 3], "dtype": "int8"})),
    **dict.fromkeys(["tril", "triu"], ((X,), {"k": 1})),
    **dict.fromkeys(["cholesky", "eigh"], ((X,), {"upper": True})),
    **dict.fromkeys(["qr", "svd"], ((X[:, :2],), {"full_matrices": True})),
    **dict.fromkeys(["fft", "ifft", "rfft", "irfft"], ((X,), {"n": 5, "axis": 0, "norm": "ortho"})),
    "not": ((N,), {}),
    "leaky_relu": ((-X,), {"alpha": 0.5}),
    "gelu": ((X,), {"approximate": "tanh"}),
    "compare": ((X, Y), {"direction": "ge"}),
    "select": ((X > 1, X, Y), {}),
    "clamp": ((X, Y, Y + 1), {}),
    "convert": ((X,), {"dtype": "int16"}),
    "convert_like": ((X, X.astype(np.float16)), {"in_place": True}),
    "promote": ((np.int8([1]), np.uint8([2])), {"kind": "int", "dtype": "int32", "exact": True}),
    "expect": ((X, Y), {"dtype": X.dtype.name, "shape": X.shape}),
    "layer_norm": ((X, Y, X), {"axis": 0, "epsilon": 0.5}),
    "top_k": ((X,), {"k": 2, "axis": 0, "largest": False}),
    "full": ((), {"shape": [2], "value": 7, "dtype": "uint8"}),
    "random_uniform": ((N[:1], N[2:]), {"shape": [3], "dtype": "float32", "low": 2, "high": 5}),
    "random_normal": ((N[:1], N[2:]), {"shape": [3], "dtype": "float32", "mean": 2, "std": 5}),
    "random_integers": ((N[:1], N[2:]), {"shape": [3], "dtype": "int8", "low": 2, "high": 5}),
    "iota": ((), {"shape": [2, 3], "axis": 1, "dtype": "float32"}),
    "eye": ((), {"n": 2, "dtype": "int32"}),
    "reshape": ((X,), {"shape": [-1, 1]}),
    "transpose": ((X[None],), {"perm": [1, 0, 2]}),
    "broadcast_in_dim": ((N,), {"shape": [3, 2], "dims": [0]}),
    "bitcast": ((np.float32([1, -2]),), {"dtype": "int32"}),
    "squeeze": ((X[None, None],), {"axes": [1]}),
    "unsqueeze": ((X,), {"axes": [1]}),
    "concatenate": ((X, Y, X), {"axis": 1}),
    "split": ((X,), {"sizes": [1, 2], "axis": 1}),
    "slice": ((X,), {"starts": [None], "ends": [0], "steps": [-1], "axes": [1]}),
    "pad": ((N, np.array(9)), {"low": [1], "high": [2], "interior": [1]}),
    "shape": ((X,), {}),
    "roll": ((X,), {"shifts": [1], "axes": [1]}),
    **dict.fromkeys(["nonzero", "unique", "unique_counts", "unique_all"], ((X,), {})),
    "compress": ((X, N), {"axis": 1}),
    "repeat": ((X, N), {"axis": 1}),
    "bincount": ((N, X[0]), {"minlength": 5}),
    "rms_norm": ((X, Y[0]), {"axis": 0, "epsilon": 2}),
    "linear": ((X, Y, X[0], Y), {"activation": "leaky_relu", "alpha": 0.5}),
    "attention": ((X, Y, X, Y), {"causal": True, "scale": 0.5}),
    "lstm": (
        (np.tile(X, 4)[:, None, None], np.tile(Y, 4)[None], X[:1, None], Y[:1, None]),
        {"reverse": True},
    ),
    "quantize": ((X, Y, N.astype(np.int8)), {}),
    "dequantize": ((N.astype(np.int8), Y, np.array(1, np.int8)), {}),
    "quantized_matmul": ((N.astype(np.int8), X.astype(np.uint8)), {}),
    "conv": ((X[None], Y[:2, :, None], X[0, :2]), {"pads": [[1, 0]], "activation": "tanh"}),
    **dict.fromkeys(["max_pool", "argmax_pool", "avg_pool"], ((X[None],), {"window": [2], "pads": [[1, 0]]})),
    "quantized_conv": ((np.uint8(X[None]), np.int8(X[:, :, None])), {"strides": [2]}),
    "resize": ((X,), {"sizes": [5], "mode": "linear"}),
    "grid_sample": ((X[None], Y[None, :, :1]), {"padding": "border"}),
    "roi_align": ((X[None, None], X.reshape(1, 9)[:, 1:5], N[1:2]), {"bins": [1, 2], "samples": 2}),
    "non_max_suppression": ((np.tile(X, 2)[None, :, :4], Y[None], X[0, 2:]), {"limit": 2}),
    "csr_matmul": ((X[0], N, np.array([0, 1, 3]), Y), {}),
    "nearest": ((X, Y, N > 0), {"k": 2, "metric": "l2"}),
    "tree_ensemble": ((X, np.int32([0, -3]), np.int32([[0, 1, -1, -2]]), X[1, :1], Y), {"aggregate": "max"}),
    "reverse": ((X,), {"axes": [1]}),
    "extract_diagonal": ((np.stack([X, Y]),), {"axis_a": 0, "axis_b": 1}),
    "embed_diagonal": ((X,), {"axis_a": 0, "axis_b": 1}),
    "index_select": ((X, N), {"axis": 1}),
    "index_add": ((X, N, Y), {"axis": 1, "combine": "mul"}),
    "take_along_axis": ((X, N[None]), {"axis": 0}),
    "dynamic_slice": ((X, N[1:]), {"sizes": [2, 1]}),
    "dynamic_update_slice": ((X, Y[:2, :2], N[1:]), {}),
    "gather": (
        (X, N[:, None]),
        {
            "offset_dims": [1],
            "collapsed_slice_dims": [0],
            "start_index_map": [0],
            "slice_sizes": [1, 2],
            **WINDOWS,
        },
    ),
    "scatter": (
        (X, N[:, None], Y),
        {
            "update_window_dims": [1],
            "inserted_window_dims": [0],
            "scatter_dims_to_operand_dims": [0],
            "combine": "max",
            **WINDOWS,
        },
    ),
    "matmul": ((X, Y), {"semiring": "max_plus"}),
    "gemm": ((X, Y, X), {"alpha": 2, "beta": 3, "trans_a": True, "trans_b": True}),
    "dot_general": (
        (X, Y),
        {
            "lhs_contracting_dims": [0],
            "rhs_contracting_dims": [1],
            "lhs_batch_dims": [1],
            "rhs_batch_dims": [0],
        },
    ),
    "einsum": ((X, Y, X), {"equation": "ij,jk,kl", "path": [[1, 2], [0, 1]], "semiring": "min_plus"}),
    "triangular_solve": (
        (X, Y),
        {"left_side": False, "lower": False, "transpose_a": True, "unit_diagonal": True},
    ),
    "solve": ((X, Y), {"vectors": True}),
    "lstsq": ((X, Y), {"vectors": True, "rcond": 0.5}),
}


def assert_outputs(actual, expected):
    assert isinstance(actual, tuple) == (len(expected) > 1)
    for got, wanted in zip(actual if len(expected) > 1 else [actual], expected, strict=True):
        assert_array_equal(np.asarray(got), wanted, strict=True)


def test_the_generated_methods_are_current(build):
    subprocess.run(
        [sys.executable, ROOT / "scripts/generate-python-ops", "--check", build / "tensord"], check=True
    )


def test_every_op_has_a_case_and_no_method_of_the_client_hides_it(client):
    names = {row["name"] for row in client.ops()}
    assert names == set(CASES)
    assert not names & {*vars(tensord.Client), *vars(tensord.Graph), *vars(client), *vars(tensord.Graph())}


@pytest.mark.parametrize("op", CASES)
def test_a_method_equals_the_plain_request(client, op):
    inputs, config = CASES[op]
    (row,) = client.ops(op)
    required = {key["name"]: config[key["name"]] for key in row["config"] if key["required"]}

    def apply(ops, operands, settings):
        method = getattr(ops, f"{op}_" if keyword.iskeyword(op) else op)
        if op == "einsum":
            return method(
                settings["equation"], *operands, **{key: settings[key] for key in settings.keys() - required}
            )
        return method(*operands, **settings)

    expected = client.request(op, {"inputs": inputs, "config": config})["outputs"]
    assert_outputs(apply(client, inputs, config), expected)
    assert_outputs(apply(client.resident, inputs, config), expected)
    graph = tensord.Graph()
    graph.output(apply(graph, [graph.input(f"x{at}") for at in range(len(inputs))], config))
    assert_outputs(client.run(graph, *inputs), expected)

    # The defaults in the signature are the daemon's, also where it then refuses these inputs.
    try:
        expected = client.request(op, {"inputs": inputs, "config": required})["outputs"]
    except tensord.ShapeMismatch as refusal:
        with pytest.raises(tensord.ShapeMismatch) as caught:
            apply(client, inputs, required)
        assert caught.value.message == refusal.message
    else:
        assert_outputs(apply(client, inputs, required), expected)
