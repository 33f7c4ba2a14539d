"""Every recipe in docs/differences.md."""

import numpy as np
import pytest
import tensord
from numpy.testing import assert_allclose, assert_array_equal

A, B = np.array([7, -7, 7, -7, 6, 0]), np.array([2, 2, -2, -2, -3, 5])
X = np.random.default_rng(0).standard_normal((2, 3, 4))


def refused(code, call, *arguments):
    with pytest.raises(tensord.Error) as caught:
        call(*arguments)
    return caught.value.code == code


def test_promotion(client):
    call = client.call
    assert refused("dtype_mismatch", call, "add", A, B / 2)
    assert refused("unsupported_dtype", call, "exp", A)
    a, b = (call("convert", x, dtype="float64") for x in (A, B))
    assert_array_equal(call("add", call("promote", A, B / 2), call("promote", B / 2, A)), A + B / 2)
    assert_allclose(call("exp", a), np.exp(A))
    assert_array_equal(call("div", a, b), A / B)


def test_floored_division(client):
    call = client.call
    assert_array_equal(call("rem", A, B), np.fmod(A, B))
    assert_array_equal(call("remainder", A, B), A % B)
    assert_array_equal(call("floor_divide", A, B), A // B)


def test_division_by_zero(client):
    call, a, b = client.call, np.array([6, 6]), np.array([0, 3])
    assert refused("invalid_value", call, "div", a, b)
    with np.errstate(divide="ignore"):
        assert_array_equal(call("select", b, call("div", a, call("select", b, b, 1)), 0), a // b)


def test_negative_indices(client):
    call, i = client.call, np.array([-1, 2, -6])
    assert refused("index_out_of_bounds", call, "index_select", A, i)
    wrapped = call("select", call("compare", i, 0, direction="lt"), call("add", i, len(A)), i)
    assert_array_equal(call("index_select", A, wrapped), A[i])
    assert_array_equal(call("take_along_axis", A, wrapped), A[i])


def test_flattening(client):
    flat = client.call("reshape", X, shape=[-1])
    assert_array_equal(client.call("index_select", flat, [17]), np.take(X, [17]))
    assert_allclose(client.call("cumsum", flat), np.cumsum(X))


def test_extremes_of_nan_and_of_nothing(client):
    x = np.array([1, np.nan, 9, np.nan])
    assert refused("invalid_value", client.call, "argmax", x)
    assert client.call("argmax", client.call("is_nan", x)) == np.argmax(x) == np.argmin(x)
    assert client.call("reduce_max", x[:0]) == -np.inf


def test_diagonal_and_split(client):
    diagonal = client.call("extract_diagonal", X, axis_a=0, axis_b=1)
    assert_array_equal(client.call("transpose", diagonal), np.diagonal(X))
    parts = client.call("split", A, sizes=np.diff([0, 1, 4, len(A)]).tolist())
    assert [part.tolist() for part in parts] == [part.tolist() for part in np.split(A, [1, 4])]


def test_selection_and_roll(client):
    x = np.array([[0, np.nan, 2], [np.nan, 2, 0]])
    assert_array_equal(client.call("transpose", client.call("nonzero", x)), np.nonzero(x))
    mask = client.call("pad", [True, False, True], low=[0], high=[3])
    kept = client.call("compress", client.call("reshape", x, shape=[-1]), mask)
    assert_array_equal(kept, np.compress([True, False, True], x))
    assert_array_equal(client.call("slice", client.call("unique", x), starts=[0], ends=[-1]), np.unique(x))
    assert_array_equal(client.call("roll", x, shifts=[1 + 3], axes=[1]), np.roll(x, (1, 3), (1, 1)))


def test_factorizations(client):
    factors = client.call("svd", X[0], full_matrices=True)
    assert [factor.shape for factor in factors] == [factor.shape for factor in np.linalg.svd(X[0])]
    a = X[0] @ X[0].T
    w, v = (client.call("real", output) for output in client.call("eig", a))
    assert_allclose(np.sort(w), np.sort(np.linalg.eig(a)[0]))
    assert_allclose(a @ v, v * w)


def test_onnx_reductions(client):
    call, x = client.call, np.array([[2**30, 1], [2**30, 2]], "int32")
    assert_array_equal(call("reduce_sum", X, axes=[]), X)
    assert_allclose(call("reduce_sum", X, keepdims=True), X.sum(keepdims=True))
    assert_array_equal(call("convert", call("reduce_sum", x, axes=[0]), dtype="int32"), x.sum(0, "int32"))
    assert_array_equal(call("argmax", X, axis=0, keepdims=True), X.argmax(0)[None])


def test_onnx_scatter_pad_and_reshape(client):
    config = {"update_window_dims": [], "inserted_window_dims": [0], "scatter_dims_to_operand_dims": [0]}
    result = client.call("scatter", A[:3], [[2], [0]], [5, 6], index_vector_dim=1, combine="set", **config)
    assert result.tolist() == [6, -7, 5]
    pads = [0, 1, 2, 3, 0, 1]
    assert_array_equal(
        client.call("pad", X, low=pads[:3], high=pads[3:]), np.pad(X, [(0, 3), (1, 0), (2, 1)])
    )
    node = {"op": "reshape", "inputs": ["x"], "config": {"shape": [{"dim": ["x", 0]}, -1]}, "outputs": ["y"]}
    reply = client.request("run", {"inputs": {"x": X}, "nodes": [node], "outputs": ["y"]})
    assert reply["outputs"][0].shape == (2, 12)


def test_scipy_conventions(client):
    call, a = client.call, np.array([[1.0, 2, 9], [8, 1, 1], [2, 7, 3]])
    p, lower, upper = call("lu", a)
    assert not np.allclose(p @ lower @ upper, a)
    assert_allclose(call("transpose", p) @ lower @ upper, a)
    column = call("unsqueeze", a[0], axes=[-1])
    assert_allclose(np.tril(a) @ call("triangular_solve", a, column), column)
    assert_allclose(np.triu(a) @ call("triangular_solve", a, column, lower=False), column)
    whole = call("reshape", call("softmax", call("reshape", X, shape=[-1])), shape=X.shape)
    assert_allclose(whole, np.exp(X) / np.exp(X).sum())


def test_tenferro_layouts(client):
    call = client.call
    lhs = {"dtype": "float64", "shape": X.shape, "data": X.tobytes("F"), "order": "F"}
    batch = {"lhs_batch_dims": [2], "rhs_batch_dims": [2]}
    product = call("dot_general", lhs, lhs, lhs_contracting_dims=[1], rhs_contracting_dims=[1], **batch)
    trailing = call("transpose", product, perm=[1, 2, 0], order="F")
    assert trailing.flags.f_contiguous
    assert_allclose(trailing, np.einsum("ikb,jkb->ijb", X, X))
    inverses = call("transpose", call("inv", call("transpose", trailing, perm=[2, 0, 1])), perm=[1, 2, 0])
    assert_allclose(inverses[:, :, 3], np.linalg.inv(trailing[:, :, 3]))


def test_oxmera_functions(client):
    call, x = client.call, np.array([-1.5, np.nan, 2])
    cubic = np.sqrt(2 / np.pi) * (X + 0.044715 * X**3)
    assert_allclose(call("gelu", X, approximate="tanh"), X / 2 * (1 + np.tanh(cubic)))
    assert np.isnan(call("relu", x)[1]) and np.isnan(call("reduce_max", x))
    assert_array_equal(call("select", call("is_nan", x), 0, call("relu", x)), np.fmax(x, 0))
    assert call("reduce_max", call("select", call("is_nan", x), -np.inf, x)) == np.nanmax(x)
    y = np.array([np.nan, 3, 1])
    unless_y = call("select", call("is_nan", y), x, call("maximum", x, y))
    assert_array_equal(call("select", call("is_nan", x), y, unless_y), np.fmax(x, y))


def test_numpys_cutoff_in_lstsq(client):
    a, b = np.diag([1, 1e-17]), np.ones(2)
    assert client.call("lstsq", a, b) == pytest.approx([1, 1e17])
    want = np.linalg.lstsq(a, b, rcond=None)[0]
    assert client.call("lstsq", a, b, rcond=2 * np.finfo(float).eps).tolist() == want.tolist()
