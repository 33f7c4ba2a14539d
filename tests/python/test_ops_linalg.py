"""The linear algebra ops through the daemon, against NumPy."""

import itertools
import platform

import numpy as np
import pytest
import tensord

DTYPES = ["float32", "float64", "complex64", "complex128"]

# In the vector lanes, in one LAPACK call each, and shared by panels.
SQUARES = [(1, 1), (2, 3, 5, 5), (19, 16, 16), (3, 17, 17), (130, 130)]
RECTANGLES = [*SQUARES, (4, 7, 3), (4, 3, 7), (2, 40, 21), (100, 150)]

every_dtype = pytest.mark.parametrize("dtype", DTYPES)


def normal(shape, dtype, seed=0):
    random = np.random.default_rng(seed)
    values = random.standard_normal(shape) + 1j * random.standard_normal(shape)
    return (values if "complex" in dtype else values.real).astype(dtype)


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def definite(shape, dtype):
    x, n = normal(shape, dtype), shape[-1]
    return (x @ adjoint(x) / (2 * max(n, 1)) + 0.6 * np.eye(n)).astype(dtype)


def unsymmetric(shape, dtype):
    """Well conditioned, and in need of row swaps."""
    return np.roll(definite(shape, dtype) + 0.1 * np.triu(definite(shape, dtype)), 1, -2)


def assert_close(got, want, dtype=None):
    assert got.shape == np.shape(want)
    assert dtype is None or got.dtype == dtype
    tolerance = 1000 * np.finfo(got.dtype).eps
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * np.abs(want).max(initial=0))


@every_dtype
def test_cholesky(client, dtype):
    for shape in SQUARES:
        a = definite(shape, dtype)
        nans = np.triu(np.full_like(a, np.nan), 1)
        assert_close(client.call("cholesky", a + nans), np.linalg.cholesky(a), dtype)
        assert_close(
            client.call("cholesky", a + adjoint(nans), upper=True), adjoint(np.linalg.cholesky(a)), dtype
        )


@every_dtype
@pytest.mark.parametrize("n", [4, 20])
def test_triangular_solve_in_every_variant(client, dtype, n):
    a = normal((2, n, n), dtype) / n + np.eye(n, dtype=dtype) * 2
    names = ["left_side", "lower", "transpose_a", "conjugate_a", "unit_diagonal"]
    for flags in itertools.product([False, True], repeat=5):
        left, lower, transpose, conjugate, unit = flags
        used = np.tril(a) if lower else np.triu(a)
        used = np.where(np.eye(n, dtype=bool), 1, used) if unit else used
        used = used.swapaxes(-1, -2) if transpose else used
        inverse = np.linalg.inv(used.conj() if conjugate else used)
        b = normal((3, 1, n, 3) if left else (3, 1, 3, n), dtype, 1)
        x = client.call("triangular_solve", a, b, **dict(zip(names, flags, strict=True)))
        assert_close(x, inverse @ b if left else b @ inverse, dtype)


@every_dtype
def test_lu(client, dtype):
    for shape in RECTANGLES:
        a = normal(shape, dtype)
        p, lower, upper = client.call("lu", a)
        assert_close(lower @ upper, p @ a, dtype)
        assert set(p.ravel()) <= {0, 1} and (p.sum(-1) == 1).all() and (p.sum(-2) == 1).all()
        assert np.array_equal(lower, np.tril(lower)) and np.array_equal(upper, np.triu(upper))


@every_dtype
@pytest.mark.parametrize("full", [False, True])
def test_qr_has_the_signs_of_numpy(client, dtype, full):
    for shape in RECTANGLES:
        a = normal(shape, dtype)
        q, r = client.call("qr", a, full_matrices=full)
        want_q, want_r = np.linalg.qr(a, "complete" if full else "reduced")
        assert_close(r, want_r, dtype)
        assert_close(q, want_q, dtype)


@every_dtype
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_qr_of_zero_columns_and_extreme_scales(client, dtype, scale):
    a = np.stack(
        [np.triu(normal((5, 4), dtype)), np.where([1, 0, 1, 1], normal((5, 4), dtype), 0), np.zeros((5, 4))]
    )
    a = (a * scale).astype(dtype)
    for got, want in zip(client.call("qr", a), np.linalg.qr(a), strict=True):
        assert_close(got, want, dtype)


@every_dtype
@pytest.mark.parametrize("full", [False, True])
def test_svd(client, dtype, full):
    for shape in RECTANGLES:
        a, k = normal(shape, dtype), min(shape[-2:])
        u, s, vh = client.call("svd", a, full_matrices=full)
        want_u, want_s, want_vh = np.linalg.svd(a, full)
        assert (u.shape, vh.shape) == (want_u.shape, want_vh.shape)
        assert_close(s, want_s, want_s.dtype)
        assert_close(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a, dtype)
        assert_close(client.call("svd", a, compute_uv=False, full_matrices=full), want_s, want_s.dtype)


@every_dtype
@pytest.mark.parametrize("upper", [False, True])
def test_eigh(client, dtype, upper):
    for shape in SQUARES:
        a = definite(shape, dtype)
        nans = np.triu(np.full_like(a, np.nan), 1)
        w, v = client.call("eigh", a + (adjoint(nans) if upper else nans), upper=upper)
        assert_close(w, np.linalg.eigvalsh(a), a.real.dtype)
        assert_close(v * w[..., None, :] @ adjoint(v), a, dtype)


@every_dtype
def test_eig(client, dtype):
    for shape in SQUARES[:-1]:
        a = normal(shape, dtype)
        w, v = client.call("eig", a)
        assert_close(v * w[..., None, :], a @ v, np.result_type(dtype, "complex64"))
        assert_close(np.linalg.norm(v, axis=-2), np.ones(w.shape))
        assert_close(np.sort(abs(w)), np.sort(abs(np.linalg.eigvals(a))))


@every_dtype
def test_inv_det_and_slogdet(client, dtype):
    for shape in SQUARES:
        a = unsymmetric(shape, dtype)
        assert_close(client.call("inv", a), np.linalg.inv(a), dtype)
        assert_close(client.call("det", a), np.linalg.det(a), dtype)
        sign, logarithm = client.call("slogdet", a)
        assert_close(sign, np.linalg.slogdet(a)[0], dtype)
        assert_close(logarithm, np.linalg.slogdet(a)[1], a.real.dtype)


@pytest.mark.parametrize("op", ["solve", "lstsq"])
@pytest.mark.parametrize("n", [3, 18])
@every_dtype
def test_right_hand_sides_and_broadcasting(client, op, n, dtype):
    a = unsymmetric((2, 1, n, n), dtype)
    inverse = np.linalg.inv(a)
    for shape in [(n, 2), (5, n, 40), (4, 1, 5, n, 1)]:
        b = normal(shape, dtype, 1)
        assert_close(client.call(op, a, b), inverse @ b, dtype)
    assert_close(client.call(op, a, b[0, 0, 0, :, 0]), inverse @ b[0, 0, 0, :, 0], dtype)
    assert_close(client.call(op, a, b[..., 0], vectors=True), (inverse @ b)[..., 0], dtype)


@every_dtype
@pytest.mark.parametrize("shape", [(30, 4), (4, 30), (60, 50)])
def test_lstsq_without_full_rank(client, dtype, shape):
    a, b = normal(shape, dtype), normal((shape[0], 3), dtype, 1)
    a[:, 1], a[1] = 0, 0
    assert_close(client.call("lstsq", a, b), np.linalg.lstsq(a, b, rcond=None)[0], dtype)
    assert_close(client.call("lstsq", a, b, rcond=0.8), np.linalg.lstsq(a, b, rcond=0.8)[0], dtype)


def test_lstsq_does_not_square_the_condition_number(client):
    a = np.vander(np.linspace(0, 1, 40), 10)
    np.testing.assert_allclose(client.call("lstsq", a, a.sum(1)), 1, rtol=1e-8)


def test_literals(client):
    assert client.call("det", [[1, 2], [3, 4]]) == pytest.approx(-2)
    assert client.call("solve", np.float32([[2, 0], [0, 4]]), [1, 1]).tolist() == [0.5, 0.25]


def test_matrices_without_elements(client):
    def outputs(op, *shapes, **config):
        result = client.call(op, *[np.zeros(shape, "complex64") for shape in shapes], **config)
        return [
            x.tolist() if x.size else x.shape for x in (result if isinstance(result, tuple) else [result])
        ]

    eye = [[1, 0], [0, 1]]
    assert outputs("det", (2, 0, 0)) == [[1, 1]]
    assert outputs("slogdet", (0, 0)) == [1, 0]
    assert outputs("lu", (2, 0)) == [eye, (2, 0), (0, 0)]
    assert outputs("qr", (3, 2, 0), full_matrices=True) == [[eye] * 3, (3, 2, 0)]
    assert outputs("svd", (0, 2), full_matrices=True) == [(0, 0), (0,), eye]
    assert outputs("svd", (2**40, 0)) == [(2**40, 0), (0,), (0, 0)]
    assert outputs("lstsq", (0, 2), (0,)) == [[0, 0]]
    assert outputs("solve", (3, 3), (3, 0)) == [(3, 0)]
    assert outputs("eig", (0, 50_000, 50_000)) == [(0, 50_000), (0, 50_000, 50_000)]


def refusal(client, op, *inputs, **config):
    with pytest.raises(tensord.Error) as caught:
        client.call(op, *inputs, **config)
    return caught.value


@pytest.mark.parametrize(
    ("op", "shapes", "config", "words"),
    [
        ("qr", [(3,)], {}, "a has shape [3]; expected a matrix"),
        *[
            (op, [(2, 3)], {}, "[2,3]; expected square")
            for op in ["cholesky", "eigh", "eig", "inv", "det", "slogdet"]
        ],
        ("solve", [(2, 3), (2,)], {}, "expected square"),
        ("solve", [(2, 2), ()], {}, "b has shape []; expected a vector"),
        ("solve", [(2, 2), (3,)], {}, "b needs 2 entries in its last axis, but has shape [3]"),
        ("solve", [(5, 2, 2), (5, 2)], {}, "set vectors to true"),
        ("lstsq", [(5, 2), (2, 1)], {}, "b needs 5 rows"),
        ("lstsq", [(4, 5, 2), (3, 5, 1)], {}, "[4,5,2] and [3,5,1] do not broadcast"),
        ("triangular_solve", [(2, 2), (2,)], {}, "b has shape [2]; expected a matrix"),
        ("triangular_solve", [(2, 2), (2, 3)], {"left_side": False}, "b needs 2 columns"),
    ],
)
def test_shapes_that_do_not_fit(client, op, shapes, config, words):
    error = refusal(client, op, *map(np.ones, shapes), **config)
    assert error.code == "shape_mismatch" and words in error.message


def test_dtypes_and_config_that_do_not_fit(client):
    a = np.eye(2)
    assert refusal(client, "inv", a.astype("float16")).code == "unsupported_dtype"
    assert refusal(client, "solve", a, a.astype("float32")).code == "dtype_mismatch"
    error = refusal(client, "lstsq", a, a, rcond=np.nan)
    assert error.code == "invalid_config" and "rcond is NaN" in error.message


@pytest.mark.parametrize("op", ["cholesky", "lu", "qr", "svd", "eigh", "eig", "inv", "solve", "lstsq"])
@pytest.mark.parametrize("n", [3, 40])
def test_values_that_are_not_finite(client, op, n):
    for value in (np.nan, np.inf):
        inputs = [definite((3, n, n), "float64") for _ in range(2 if op in ("solve", "lstsq") else 1)]
        for name, x in reversed(list(zip("ab", inputs, strict=False))):
            x[2, n - 1, 0] = value
            error = refusal(client, op, *inputs)
            assert (error.code, error.details) == ("invalid_value", {"batch": 2})
            assert f"{name} at batch index 2 holds a NaN or an infinity" in error.message


@pytest.mark.parametrize("n", [3, 40])
def test_bad_pivots_name_their_place(client, n):
    a = np.tile(np.eye(n), (2, 3, 1, 1))
    a[1, 1:, 2, 2] = 0
    for op, inputs, code, words in [
        ("cholesky", [a], "not_positive_definite", "is not positive definite in float64: pivot 2"),
        ("inv", [a], "singular_matrix", "is singular: pivot 2 is zero"),
        ("solve", [a, a], "singular_matrix", "is singular: pivot 2 is zero"),
        ("triangular_solve", [a, a], "singular_matrix", "is singular: pivot 2 is zero"),
    ]:
        error = refusal(client, op, *inputs)
        assert (error.code, error.details) == (code, {"batch": 4, "pivot": 2})
        assert f"a at batch index 4 {words}" in error.message


def test_definiteness_is_judged_in_the_inputs_precision(client):
    a = np.array([[1, 1], [1, 1 + 1e-10]])
    assert client.call("cholesky", a)[1, 1] == pytest.approx(1e-5)
    assert refusal(client, "cholesky", a.astype("float32")).code == "not_positive_definite"


def test_a_size_past_lapacks_integers_is_refused(client):
    nodes = [
        {"op": "broadcast_in_dim", "inputs": ["x"], "config": {"shape": [2**30 + 1, 1]}, "outputs": ["a"]},
        {"op": "svd", "inputs": ["a"], "config": {"compute_uv": False}, "outputs": ["s"]},
    ]
    with pytest.raises(tensord.LimitExceeded):
        client.request("run", {"inputs": {"x": np.ones(1, "float32")}, "nodes": nodes, "outputs": ["s"]})


def every_call():
    for shape in [(700, 5, 5), (24, 20, 20), (1, 210, 210)]:
        a, b = definite(shape, "float64"), normal((*shape[:-1], 130), "float64")
        for op in ["cholesky", "lu", "qr", "svd", "eigh", "eig", "inv", "det", "slogdet"]:
            yield op, [a]
        for op in ["solve", "triangular_solve", "lstsq"]:
            yield op, [a, b[..., : 2 if shape[0] > 100 else None]]


def bits(result):
    return [x.tobytes() for x in (result if isinstance(result, tuple) else [result])]


def test_the_bits_do_not_depend_on_the_workers(worker_clients):
    for op, inputs in every_call():
        first, *others = (bits(client.call(op, *inputs)) for client in worker_clients)
        assert all(other == first for other in others), op


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 core")
def test_the_bits_do_not_depend_on_alignment(start_daemon, tmp_path):
    """OpenBLAS's oldest kernels are the ones that round differently at other alignments."""
    client = start_daemon("--shm-dir", tmp_path, env={"OPENBLAS_CORETYPE": "Prescott"}).connect()
    a = definite((3, 41, 41), "float64")
    with client.shared_memory(tmp_path, 2 * a.nbytes) as memory:
        shifted = memory.empty(a.size + 1)[1:].reshape(a.shape)
        shifted[...] = a
        for op in ["cholesky", "lu", "qr", "svd", "eigh", "eig", "inv", "det"]:
            assert bits(client.call(op, shifted)) == bits(client.call(op, a)), op


def awkward_symmetric_matrices(n):
    """Between them, the merge of the two halves deflates everything, nearly everything, some and nothing."""
    random = np.random.default_rng(n)
    beside = np.eye(n, k=1) + np.eye(n, k=-1)
    rotation = np.linalg.qr(random.standard_normal((n, n)))[0]
    yield np.eye(n)
    yield np.diag(random.standard_normal(n))
    yield np.ones((n, n))
    yield 2 * np.eye(n) - beside
    yield np.diag(np.abs(np.arange(n) - n // 2)) + beside  # Wilkinson's, whose values come in close pairs
    yield rotation * (np.arange(n) % 3) @ rotation.T
    yield rotation * np.logspace(-20, 0, n) @ rotation.T
    for size in (1, 2, 3, 4):  # only this many rows around the middle are coupled
        a = np.diag(np.arange(n, dtype=float))
        middle = slice(n // 2 - 1, n // 2 + size)
        a[middle, middle] += beside[middle, middle]
        yield a
    for scale in (1e-8, 1e7):
        yield (rotation + rotation.T) * scale


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("n", [130, 201])
def test_eigh_of_large_matrices_with_close_values(client, dtype, n):
    tolerance = 2 * n * np.finfo(dtype).eps
    for matrix in awkward_symmetric_matrices(n):
        a = ((matrix + matrix.T) / 2).astype(dtype)
        w, v = (x.astype("complex128") for x in client.call("eigh", a))
        expected = np.linalg.eigvalsh(a.astype("complex128"))
        size = np.abs(expected).max()
        assert np.all(np.diff(w.real) >= 0)
        assert np.abs(w - expected).max() <= tolerance * size
        assert np.abs(a @ v - v * w).max() <= tolerance * size
        assert np.abs(v.conj().T @ v - np.eye(n)).max() <= tolerance


def awkward_bidiagonal_matrices(n, eps):
    """The reduction leaves these as they are. A few times eps is too much to split one, but deflates."""
    random = np.random.default_rng(n)
    steps, ones, faint = np.arange(n), np.ones(n), np.full(n, 3 * eps)
    for diagonal, above in [
        (ones, ones),
        (ones, faint),  # a single root
        (-ones, faint),
        (faint, ones),
        (1 - steps / (2 * n), faint),
        *((1 - steps / (2 * n), np.where(np.abs(steps - n // 2) < size, 0.3, faint)) for size in (1, 2, 3)),
        ((1 + np.abs(steps - n // 2)) / n, ones / n),  # close pairs, one from each part
        (1 + steps % 7, np.where(steps % 7 == 6, np.sqrt(eps), 1)),  # glued copies
        (np.geomspace(1, 4 * eps, n), np.geomspace(1, 4 * eps, n)),
        (np.geomspace(4 * eps, 1, n), random.uniform(0.1, 1, n)),
        (steps % 5, steps % 3),
    ]:
        yield np.diag(diagonal) + np.diag(above[:-1], 1)


@every_dtype
@pytest.mark.parametrize("n", [97, 200])
def test_svd_of_large_matrices_with_close_values(client, dtype, n):
    eps = float(np.finfo(dtype).eps)
    for matrix in [*awkward_symmetric_matrices(n), *awkward_bidiagonal_matrices(n, eps)]:
        a = matrix.astype(dtype)
        u, s, vh = (x.astype("complex128") for x in client.call("svd", a))
        expected = np.linalg.svd(a.astype("complex128"), compute_uv=False)
        assert np.all(np.diff(s.real) <= 0) and s[-1].real >= 0
        assert np.abs(s - expected).max() <= 2 * n * eps * expected[0]
        assert np.abs(u * s @ vh - a).max() <= 2 * n * eps * expected[0]
        for factor in (u, vh):
            assert np.abs(factor @ adjoint(factor) - np.eye(n)).max() <= 2 * n * eps


@pytest.mark.parametrize("smallest", [1e-2, 3e-6, 3e-7, 0])
def test_lstsq_cuts_off_the_same_singular_values_by_either_method(client, smallest):
    random = np.random.default_rng(3)
    u, v = (np.linalg.qr(random.standard_normal((rows, 20)))[0] for rows in (50, 20))
    a, b = u * np.append(np.ones(19), smallest) @ v.T, random.standard_normal((50, 2))
    expected = np.linalg.lstsq(a, b, rcond=1e-6)[0]
    assert np.abs(client.call("lstsq", a, b, rcond=1e-6) - expected).max() <= 1e-8 * np.abs(expected).max()


@pytest.mark.parametrize("dtype", ["float64", "complex64", "complex128"])
@pytest.mark.parametrize("kind", ["dense", "partly triangular", "triangular", "badly scaled"])
def test_eig_of_large_matrices_that_balancing_permutes_or_scales(client, dtype, kind):
    n = 210
    a = normal((n, n), dtype)
    if kind == "badly scaled":
        scales = np.logspace(-3, 3, n)
        a = (a * scales / scales[:, None]).astype(dtype)
    elif kind != "dense":
        inner, order = slice(30, 180 if kind == "partly triangular" else 30), np.arange(n) * 11 % n
        whole, a = a, np.triu(a)
        a[inner, inner] = whole[inner, inner]
        a = a[order][:, order]
    w, v = (x.astype("complex128") for x in client.call("eig", a))
    tolerance = n * np.finfo(dtype).eps
    assert np.abs(a @ v - v * w).max() <= tolerance * np.abs(a).max()
    assert np.abs(np.linalg.norm(v, axis=0) - 1).max() <= tolerance
    assert abs(w.sum() - np.trace(a)) <= n * tolerance
    assert not v[np.abs(v).argmax(0), np.arange(n)].imag.any()
