"""Matrices that are singular, nearly singular, badly scaled, or at the ends of their dtype's range."""

import itertools

import numpy as np
import pytest
import tensord
from test_ops_linalg import bits, definite, every_dtype, normal, refusal, unsymmetric

# In the vector lanes, in one LAPACK call, and shared by panels.
every_path = pytest.mark.parametrize("n", [3, 16, 17, 110])


def assert_near(got, want, epsilons=100):
    """Element by element, however their sizes differ."""
    np.testing.assert_allclose(got, want, rtol=epsilons * np.finfo(got.dtype).eps)


def powers_of_two(shape, dtype, seed):
    """The product of two of them stays in range."""
    most = np.finfo(dtype).maxexp * 2 // 5
    return np.exp2(np.random.default_rng(seed).integers(-most, most, shape)).astype(dtype)


def rescaled(a):
    return a * powers_of_two((*a.shape[:-1], 1), a.dtype, 1) * powers_of_two(a.shape[-1], a.dtype, 2)


def hilbert(n):
    return 1 / (1 + np.arange(n) + np.arange(n)[:, None])


# ---- Singular or not ----


@pytest.mark.parametrize(
    "rows",
    [
        [[3, 6], [5, 10]],
        [[1, 2, 3], [4, 5, 6], [7, 8, 9]],
        [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]],
        [[5, 10, 0], [0, 1, 1], [3, 6, 0]],  # what rounding leaves is in L, and the pivot is its product
        hilbert(20),
    ],
)
@every_dtype
def test_a_pivot_that_rounding_left_over_is_singular(client, rows, dtype):
    a = np.array(rows, dtype)
    assert refusal(client, "inv", a).code == "singular_matrix"
    assert refusal(client, "solve", a, a[0]).code == "singular_matrix"


@every_path
@every_dtype
def test_rank_deficient_matrices_are_singular_at_any_scale(client, dtype, n):
    count = 1000 // n
    edges = np.triu(np.abs(normal((count, n, n), dtype)), 1) * (np.arange(n) - np.arange(n)[:, None] < 3)
    edges = (edges + edges.swapaxes(1, 2)).astype(dtype)
    laplacians = edges.sum(2, keepdims=True) * np.eye(n, dtype=dtype) - edges
    products = [normal((count, n, k), dtype, 1) @ normal((count, k, n), dtype, 2) for k in (1, n - 1)]
    for a in [laplacians, *products]:
        assert np.isnan(client.call("inv", a, on_error="nan")).all()
        assert np.isnan(client.call("inv", rescaled(a), on_error="nan")).all()


@pytest.mark.parametrize(("dtype", "n"), [("float64", 10), ("complex128", 11), ("float32", 5)])
def test_ill_conditioned_matrices_are_solved(client, dtype, n):
    a = hilbert(n).astype(dtype)
    np.testing.assert_allclose(client.call("solve", a, a.sum(1)), 1, rtol=0.1)
    assert np.isfinite(client.call("inv", rescaled(a))).all()
    close = np.array([[1, 1], [1, 1 + 32 * np.finfo(dtype).eps]], dtype)
    assert client.call("solve", close, close[:, 1]).tolist() == [0, 1]


@every_path
@every_dtype
def test_the_scale_of_rows_and_columns_does_not_matter(client, dtype, n):
    rows, columns = powers_of_two((n, 1), dtype, 1), powers_of_two(n, dtype, 2)
    banded = (3 * np.eye(n) + np.eye(n, k=1) - np.eye(n, k=-1)).astype(dtype)
    for a in (unsymmetric((n, n), dtype), banded):
        scaled, b = a * rows * columns, normal((2, n, 5), dtype)
        inverse, tolerance = np.linalg.inv(a), 1000 * np.finfo(dtype).eps
        x = client.call("solve", scaled, b * rows)
        np.testing.assert_allclose(x * columns[:, None], inverse @ b, atol=tolerance)
        np.testing.assert_allclose(
            client.call("inv", scaled) * columns[:, None] * rows.T, inverse, atol=tolerance
        )
        size = (
            np.linalg.slogdet(a)[1]
            + np.log(rows.real, dtype=float).sum()
            + np.log(columns.real, dtype=float).sum()
        )
        assert client.call("slogdet", scaled)[1] == pytest.approx(size, abs=10 * tolerance * n)


@every_path
@every_dtype
def test_a_triangle_with_a_tiny_pivot_is_not_singular(client, dtype, n):
    lower = np.tril(np.ones((n, n), dtype))
    lower[1, 1], lower[2, 0] = 2.0**-70, 2
    for a in (lower, lower.T):
        want = client.call("triangular_solve", a, np.eye(n, dtype=dtype), lower=a is lower)
        assert_near(client.call("inv", a), want)
        assert_near(client.call("solve", a, np.eye(n, dtype=dtype)[:, 0]), want[:, 0])


def test_a_diagonal_of_any_scale(client):
    a = np.diag([1e-200, 1e200])
    assert_near(client.call("inv", a), np.diag([1e200, 1e-200]))
    assert_near(client.call("solve", a, [1e100, 1e-100]), [1e300, 1e-300])


# ---- The ends of the range ----


@every_path
@every_dtype
def test_a_subnormal_pivot(client, dtype, n):
    tiny = np.finfo(dtype).tiny / 1024
    a = np.eye(n, dtype=dtype)
    a[1, 1], a[0, 1] = tiny, 1
    assert client.call("det", a) == tiny
    assert_near(client.call("slogdet", a)[1], np.log(tiny))
    assert [x.tolist() for x in client.call("lu", a)] == [np.eye(n).tolist()] * 2 + [a.tolist()]
    assert_near(np.matmul(*client.call("qr", a)), a)
    assert_near(client.call("cholesky", a), np.diag(np.sqrt(np.diag(a))))
    for matrix, sides in itertools.product([a, a[::-1]], [1, 6]):
        x = np.ones((n, sides), dtype)
        assert_near(client.call("solve", matrix, matrix @ x), x)
        assert_near(client.call("lstsq", np.diag(np.diag(a)), np.diag(a)[:, None] * x), x)
        assert_near(client.call("triangular_solve", a, a @ x, lower=False), x)
        flags = {"lower": False, "left_side": False, "transpose_a": True, "conjugate_a": True}
        assert_near(client.call("triangular_solve", a, (a @ x).T, **flags), x.T)


@every_path
@every_dtype
def test_overflow_on_the_way(client, dtype, n):
    huge = float(np.finfo(dtype).max) * 0.6
    turn, x = np.eye(n, dtype=dtype), np.zeros((n, 5), dtype)
    turn[:2, :2], x[1] = [[1, 1], [-1, 1]], huge
    large = (turn * huge).astype(dtype)
    for op in ("solve", "lstsq"):
        np.testing.assert_allclose(client.call(op, turn, turn @ x) / huge, x / huge, atol=1e-6)
        np.testing.assert_allclose(client.call(op, large, turn @ x), x / huge, atol=1e-6)
    assert_near(client.call("slogdet", large)[1], n * np.log(huge) + np.log(2))
    r = client.call("qr", large)[1]
    assert_near(np.abs(np.diag(r)[:2]), huge * 2**0.5)

    steps = np.eye(n, dtype=dtype)
    signs = np.where(np.arange(n) < 2, -1, 1).astype(dtype)[:, None]
    steps[2, :3], x[:3] = [1, 1, 4], huge
    for sides in (1, 5):
        assert_near(client.call("triangular_solve", steps, x[:, :sides] * signs)[2], huge * 0.75)


@every_path
@every_dtype
def test_underflow_on_the_way(client, dtype, n):
    big = 2.0 ** (np.finfo(dtype).maxexp * 3 // 4)
    a = np.eye(n, dtype=dtype)
    a[:2, :2] = [[big, big], [1 / big, 2 / big]]
    assert client.call("det", a) == 1
    assert_near(client.call("solve", a, a.sum(1)), 1)
    a[:2, :2] = [[1, 1 / big], [1 / big, 0]]
    assert_near(client.call("slogdet", a)[1], -2 * np.log(big))


# ---- Least squares ----


@pytest.mark.parametrize("rows", [25, 5000, 200_000])
@every_dtype
def test_lstsq_finds_a_line_through_the_years(client, dtype, rows):
    years = 2000 + np.arange(rows) % 25
    a, y = np.stack([np.ones(rows), years], 1).astype(dtype), (3 * years - 5990).astype(dtype)
    np.testing.assert_allclose(client.call("lstsq", a, y), [-5990, 3], rtol=1e-6)
    np.testing.assert_allclose(client.call("lstsq", a[:, [0, 1, 1]], y), [-5990, 1.5, 1.5], rtol=1e-5)
    cut = np.linalg.lstsq(a, y, rcond=1e-5)[0]
    assert abs(cut[0]) < 1
    np.testing.assert_allclose(client.call("lstsq", a, y, rcond=1e-5), cut, rtol=1e-5)


@pytest.mark.parametrize("shape", [(7, 7), (60, 9), (3000, 40)])
@every_dtype
def test_lstsq_in_any_units(client, dtype, shape):
    a, b = normal(shape, dtype), normal((shape[0], 2), dtype, 1)
    units, want = powers_of_two(shape[1], dtype, 2), np.linalg.lstsq(a, b, rcond=None)[0]
    tolerance = 1000 * np.finfo(dtype).eps
    np.testing.assert_allclose(client.call("lstsq", a * units, b) * units[:, None], want, atol=tolerance)

    # Twice the first column takes twice its share.
    x = client.call("lstsq", np.hstack([a * units, 2 * a[:, :1] * units[0]]), b)
    shortest = np.vstack([want[:1] / 5, want[1:], want[:1] * 2 / 5])
    np.testing.assert_allclose(x * np.append(units, units[0])[:, None], shortest, atol=tolerance)


@pytest.mark.parametrize(("m", "n", "rank"), [(5, 3, 2), (2000, 30, 11), (6, 50, 4), (6, 50, 6), (4, 4, 0)])
@every_dtype
def test_lstsq_gives_the_shortest_solution(client, dtype, m, n, rank):
    a = normal((m, rank), dtype) @ normal((rank, n), dtype, 1) * np.geomspace(1, 30, n).astype(dtype)
    b, eps = normal((m, 3), dtype, 2), np.finfo(dtype).eps
    want = np.linalg.lstsq(a, b, rcond=100 * eps)[0]
    np.testing.assert_allclose(client.call("lstsq", a, b), want, atol=1000 * eps * np.abs(want).max())


# ---- on_error ----


@pytest.mark.parametrize("n", [3, 20])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_bad_matrix_spoils_only_its_own_results(client, dtype, n):
    good, b = definite((41, n, n), dtype), normal((41, n, 2), dtype)
    a = good.copy()
    a[7], a[22, 1, 0] = 0, np.nan
    spoilt = {op: [22] for op in ("lu", "qr", "svd", "eigh", "eig", "lstsq")}
    spoilt |= {op: [7, 22] for op in ("cholesky", "inv", "solve")}
    spoilt |= {"triangular_solve": [7], "det": [22], "slogdet": [22]}
    for op, bad in spoilt.items():
        others = [b] if op in ("solve", "triangular_solve", "lstsq") else []
        got, want = client.call(op, a, *others, on_error="nan"), client.call(op, good, *others)
        for x, y in zip(*[r if isinstance(r, tuple) else [r] for r in (got, want)], strict=True):
            assert np.isnan(x[bad]).all(), op
            assert bits(np.delete(x, [7, 22], 0)) == bits(np.delete(y, [7, 22], 0)), op


@pytest.mark.parametrize("n", [3, 20])
def test_on_error_with_one_matrix_for_many_sides(client, n):
    a, b = definite((n, n), "float64"), normal((3, n, 1), "float64")
    b[0, 0] = np.inf
    x = client.call("solve", a, b, on_error="nan")
    assert np.isnan(x[0]).all()
    np.testing.assert_allclose(a @ x[1:], b[1:])
    assert np.isnan(client.call("solve", np.ones((n, n)), b, on_error="nan")).all()
    with pytest.raises(tensord.InvalidValue):
        client.call("solve", a, b, on_error="error")
