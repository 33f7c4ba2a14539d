"""matmul, gemm, dot_general and einsum through the daemon, against NumPy."""

import functools

import numpy as np
import pytest
import tensord
from raw import arrays, dense, node

INTS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
INEXACT = ["float16", "float32", "float64", "complex64", "complex128"]
SEMIRINGS = {  # sum, product, zero
    "max_plus": (np.maximum, np.add, -np.inf),
    "min_plus": (np.minimum, np.add, np.inf),
    "max_times": (np.maximum, np.multiply, 0),
    "max_min": (np.maximum, np.minimum, -np.inf),
    "log_sum_exp": (np.logaddexp, np.add, -np.inf),
}


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def whole(rng, shape, dtype="float64"):
    """Integers of any size, or floats so small and whole that their sums are exact in any order."""
    if np.dtype(dtype).kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    values = rng.integers(-3, 4, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.integers(-3, 4, shape)
    return np.asarray(values).astype(dtype)


def assert_same(got, want):
    np.testing.assert_array_equal(got, np.asarray(want), strict=True)


def label(number):
    return chr(0x4E00 + number)


@pytest.mark.parametrize("dtype", INTS + INEXACT)
def test_matmul_takes_vectors_and_broadcasts_batches(client, rng, dtype):
    for left, right in [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 4, 5), (5,)),
        ((37, 41), (41, 43)),
        ((3, 1, 4, 5), (2, 5, 6)),
        ((4, 0), (0, 3)),
        ((0, 2, 4), (4, 3)),
    ]:
        a, b = whole(rng, left, dtype), whole(rng, right, dtype)
        assert_same(client.call("matmul", a, b), a @ b)
        assert_same(client.call("matmul", np.asfortranarray(a), np.asfortranarray(b)), a @ b)


def test_half_floats_are_rounded_once(client):
    ones = np.ones(4096, "float16")  # a float16 sum would stall at 2048
    assert client.call("matmul", ones, ones) == 4096
    big = np.full((1, 2), 300, "float16")  # the product is past float16's range
    assert client.call("gemm", big, big, trans_b=True, alpha=0.25) == np.float16(45000)
    small = np.full(2, 2**-10, "float16")
    assert client.call("einsum", big[0], big[0], small, equation="i,i,i", path=[[0, 1], [0, 1]]) == 175.75
    brain = tensord.to_bfloat16(np.ones(1024, "float32"))
    assert tensord.from_bfloat16(client.call("matmul", brain, brain)) == 1024


@pytest.mark.parametrize("size", [1, 9, 200])
def test_nan_passes_through_a_zero(client, size):
    a, b = np.zeros((size, size)), np.ones((size, size))
    b[-1, 0] = np.inf
    for got in [client.call("matmul", a, b), client.call("gemm", a, b, alpha=0)]:
        assert np.isnan(got[:, 0]).all() and (got[:, 1:] == 0).all()


@pytest.mark.parametrize("semiring", SEMIRINGS)
def test_semirings(client, rng, semiring):
    add, multiply, zero = SEMIRINGS[semiring]
    a, b, c = rng.random((19, 33)), rng.random((33, 21)), rng.random((21, 2))
    a[3], b[5, 2] = zero, np.nan
    with np.errstate(invalid="ignore"):
        want = add.reduce(multiply(a[:, :, None], b), axis=1)
        chained = add.reduce(multiply(want[:, 3:, None], c[3:]), axis=(1, 2))
    dims = {"lhs_contracting_dims": [0], "rhs_contracting_dims": [0]}
    close = functools.partial(np.testing.assert_allclose, rtol=1e-13)
    close(client.call("matmul", a, b, semiring=semiring), want)
    close(client.call("dot_general", a.T, b, semiring=semiring, **dims), want)
    close(client.call("einsum", a, b[:, 3:], c[3:], equation="ij,jk,kl->i", semiring=semiring), chained)
    close(client.call("matmul", a[:, :0], b[:0], semiring=semiring), np.full((19, 21), zero))


def test_or_and_is_reachability(client, rng):
    edges = rng.random((70, 70)) < 0.03
    assert_same(client.call("matmul", edges, edges, semiring="or_and"), edges @ edges)
    got = client.call("einsum", edges, edges, edges, equation="ab,bc,cd->a", semiring="or_and")
    assert_same(got, (edges @ edges @ edges).any(axis=1))


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("addend", [(), (7,), (5, 1), (5, 7)])
def test_gemm(client, rng, dtype, addend):
    a, b, c = whole(rng, (5, 6), dtype), whole(rng, (6, 7), dtype), whole(rng, addend, dtype)
    assert_same(client.call("gemm", a, b), a @ b)
    assert_same(client.call("gemm", a.T, b, c, trans_a=True), a @ b + c)
    want = (0.5 * (a @ b) - 2 * c).astype(dtype)
    assert_same(client.call("gemm", a, b.T, c, trans_b=True, alpha=0.5, beta=-2), want)
    assert_same(client.call("gemm", a, b, np.full_like(c, np.nan), beta=0), a @ b)


def test_dot_general_orders_batch_then_free_axes(client, rng):
    lhs, rhs = whole(rng, (2, 3, 4, 5, 6)), whole(rng, (6, 7, 4, 2, 3))
    got = client.call(
        "dot_general",
        lhs,
        rhs,
        lhs_contracting_dims=[-1, 1],
        rhs_contracting_dims=[0, 4],
        lhs_batch_dims=[2, 0],
        rhs_batch_dims=[2, 3],
    )
    assert_same(got, np.einsum("akbil,ljbak->baij", lhs, rhs))


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "complex128"])
def test_packed_weights_serve_every_product(client, rng, dtype):
    weights, batch = whole(rng, (40, 50), dtype), whole(rng, (3, 40, 50), dtype)
    x = whole(rng, (3, 7, 40), dtype)
    for name, tensor in [("w", weights), ("batch", batch)]:
        client.request("put", {"name": name, "tensor": tensor, "pack": True})
        for left in [x, x[0], x[0, 0], x[:2, None]]:
            assert_same(client.call("matmul", left, {"ref": name}), left @ tensor)
    w, y = {"ref": "w"}, whole(rng, (7, 50), dtype)
    assert_same(client.call("einsum", x, w, equation="bik,kj->jbi"), (x @ weights).transpose(2, 0, 1))
    assert_same(client.call("einsum", y, w, equation="ij,kj"), y @ weights.T)
    assert_same(client.call("einsum", y[0], w, equation="j,kj->kj"), y[0] * weights)
    dims = {"lhs_contracting_dims": [2], "rhs_contracting_dims": [0]}
    assert_same(client.call("dot_general", x, w, **dims), x @ weights)
    if dtype != "int8":
        assert_same(client.call("gemm", x[0], w, y), x[0] @ weights + y)
        assert_same(client.call("gemm", y, w, trans_b=True), y @ weights.T)


@pytest.mark.parametrize("trans_b", [False, True])
def test_a_constant_is_packed_for_gemm_and_the_profile_names_the_driver(raw, rng, trans_b):
    x, weights = whole(rng, (7, 40), "float32"), whole(rng, (40, 50), "float32")
    constants = {"w": dense(weights.T.copy() if trans_b else weights)}
    nodes = [node("gemm", "x w", "y", trans_b=trans_b)]
    raw.call("prepare", {"name": "layer", "nodes": nodes, "outputs": ["y"], "constants": constants})
    result = raw.call("run", {"graph": "layer", "inputs": {"x": dense(x)}, "profile": True})
    assert_same(arrays(result)[0], x @ weights)
    assert "gemm_packed" in result["profile"][0]["kernel"]


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ji", [(3, 4)]),
        ("ii", [(4, 4)]),
        ("iji->ji", [(4, 3, 4)]),
        ("i...->...", [(2, 3, 4)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...j, j... -> ...i", [(2, 3, 4), (4, 1)]),
        ("ij,ij->j", [(1, 4), (3, 4)]),
        ("aB,Bb", [(2, 3), (3, 4)]),
        (",,", [(), (), ()]),
        ("ij,jk,kl->il", [(2, 0), (0, 3), (3, 4)]),
        ("ij,j->i", [(2, 0), (1,)]),
    ],
)
def test_einsum_grammar(client, rng, equation, shapes):
    operands = [whole(rng, shape) for shape in shapes]
    assert_same(client.call("einsum", *operands, equation=equation), np.einsum(equation, *operands))


def test_einsum_labels_beyond_letters(client, rng):
    a, b = whole(rng, (2, 3)), whole(rng, (3, 4))
    assert_same(client.call("einsum", a, b, equation="😀é,é7"), (a @ b).T)


def test_einsum_sums_complex_infinities_part_by_part(client):
    assert client.call("einsum", np.array([complex(np.inf, 1), 2j]), equation="i->") == complex(np.inf, 3)


def test_einsum_agrees_with_a_naive_loop(client, rng):
    for _ in range(300):
        extents = dict(zip("abcdefg", rng.integers(1, 5, 7), strict=True))
        terms = ["".join(rng.choice(list(extents), rng.integers(5))) for _ in range(rng.integers(1, 8))]
        used = sorted(set("".join(terms)))
        equation = ",".join(terms) + "->" + "".join(rng.permutation(used)[: rng.integers(4)])
        dtype = rng.choice(["int8", "uint64", "float64", "complex128"])
        operands = [whole(rng, [extents[name] for name in term], dtype) for term in terms]
        want = np.einsum(equation, *operands)
        path = [rng.choice(left, 2, replace=False).tolist() for left in range(len(terms), 1, -1)]
        assert_same(client.call("einsum", *operands, equation=equation), want)
        assert_same(client.call("einsum", *operands, equation=equation, path=[[0], *path]), want)


def test_einsum_follows_the_path(client):
    huge, tiny = np.array([1e300]), np.array([1e-300])
    got = [
        client.call("einsum", huge, huge, tiny, equation="i,i,i", path=[first, [0, 1]])
        for first in ([0, 1], [2, 1])
    ]
    assert got == [np.inf, pytest.approx(1e300)]


def test_einsum_finds_an_order_for_a_shuffled_grid(client, rng):
    """Counts the Ising states of a 10 x 10 grid. Taken as given, the operands would need 2^100 elements."""
    side, bond = 10, np.array([[2.0, 1], [1, 2]])
    edges = [(i, i + 1) for i in range(side * side) if (i + 1) % side]
    edges += [(i, i + side) for i in range(side * side - side)]
    equation = ",".join(label(i) + label(j) for i, j in rng.permutation(edges)) + "->"
    spins = np.arange(2**side)[:, None] >> np.arange(side) & 1
    row = bond[spins[:, :-1], spins[:, 1:]].prod(axis=1)
    between, state = functools.reduce(np.kron, [bond] * side), row
    for _ in range(side - 1):
        state = row * (between @ state)
    searched, recalled = (client.call("einsum", *[bond] * len(edges), equation=equation) for _ in range(2))
    assert searched == recalled == pytest.approx(state.sum(), rel=1e-12)


def test_einsum_of_ten_thousand_operands(client):
    count, shear = 10000, np.array([[1, 1], [0, 1]])
    chain = ",".join(label(i) + label(i + 1) for i in range(count))
    assert_same(client.call("einsum", *[shear] * count, equation=chain), np.array([[1, count], [0, 1]]))
    star = ",".join(label(0) + label(1 + i // 2) for i in range(count)) + "->" + label(0)
    assert_same(client.call("einsum", *[np.eye(2)] * count, equation=star), np.ones(2))


def test_einsum_remembers_more_networks_than_it_keeps(client):
    for size in [*range(2, 80), 2, 79]:
        operands = [np.ones((2, size)), np.ones((size, 3)), np.ones((3, 2)), np.ones(2)]
        assert client.call("einsum", *operands, equation="ab,bc,cd,d->") == 12 * size


def test_einsum_gives_intermediates_back_and_refuses_what_cannot_fit(start_daemon):
    with start_daemon("--max-memory", 64 << 20).connect() as client:
        column, count = np.ones(1000), 40  # each of 39 intermediates has 8 MB
        path = [[0, 1]] + [[0, left - 1] for left in range(count - 1, 1, -1)]
        equation = ",".join("ij" * (count // 2)) + "->"
        assert client.call("einsum", *[column] * count, equation=equation, path=path) == 1e6
        with pytest.raises(tensord.Error) as refusal:
            client.call("einsum", *[column] * 8, equation=",".join("ijklijkl"), path=[[0, 1]] * 7)
        assert refusal.value.code == "limit_exceeded"
        assert "--max-memory" in refusal.value.message


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk", [(300, 520), (520, 310)]),
        ("ij,jk", [(9, 70000), (70000, 11)]),
        ("i,i", [(700001,), (700001,)]),
        ("i,ij", [(900,), (900, 1100)]),
        ("bij,bjk->bik", [(4000, 7, 8), (4000, 8, 9)]),
        ("ab,bc,cd,da,ac->", [(90, 80), (80, 70), (70, 60), (60, 90), (90, 70)]),
    ],
)
def test_the_bits_do_not_depend_on_the_workers(worker_clients, rng, equation, shapes):
    operands = [rng.random(shape, "float32") for shape in shapes]
    results = [client.call("einsum", *operands, equation=equation) for client in worker_clients]
    assert len({result.tobytes() for result in results}) == 1
    want = np.einsum(equation, *[x.astype("float64") for x in operands], optimize=True)
    np.testing.assert_allclose(results[0], want, rtol=1e-5)


def dims(lhs, rhs, lhs_batch=(), rhs_batch=()):
    names = ["lhs_contracting_dims", "rhs_contracting_dims", "lhs_batch_dims", "rhs_batch_dims"]
    return dict(zip(names, map(list, [lhs, rhs, lhs_batch, rhs_batch]), strict=True))


ALL_PAIRS = ",".join(label(i) + label(j) for i in range(70) for j in range(i)) + "->"
REFUSALS = [
    ("matmul", [(), (2,)], {}, "shape_mismatch", "[] and [2] must both have an axis"),
    ("matmul", [(2, 3), (4, 2)], {}, "shape_mismatch", "inner extents 3 and 4"),
    ("matmul", [(2, 1, 1), (3, 1, 1)], {}, "shape_mismatch", "[2,1,1] and [3,1,1] do not broadcast"),
    ("matmul", [(2,), (2,)], {"semiring": "or_and"}, "unsupported_dtype", "or_and, float64 is not"),
    ("matmul", [(2,), (2,)], {"semiring": "max_times"}, "invalid_value", "input 0 holds -1"),
    ("gemm", [(2,), (2, 2)], {}, "shape_mismatch", "rank 2"),
    ("gemm", [(2, 3), (3, 4)], {"trans_a": True}, "shape_mismatch", "[2,3] (transposed) and [3,4]"),
    ("gemm", [(1, 2), (2, 2), (2, 2)], {}, "shape_mismatch", "[2,2], which does not broadcast to"),
    ("dot_general", [(2,), (2,)], dims([0], []), "invalid_config", "must pair up"),
    ("dot_general", [(2,), (2,)], dims([0, 0], [0, 1]), "axis_out_of_bounds", "rhs_contracting_dims"),
    ("dot_general", [(2, 2), (2, 2)], dims([0, -2], [0, 1]), "duplicate_axis", "axis 0 twice"),
    ("dot_general", [(2, 2), (2, 2)], dims([0], [1], [1], [1]), "axis_role_conflict", "rhs_batch_dims"),
    ("dot_general", [(2,), (1,)], dims([], [], [0], [0]), "shape_mismatch", "batch axis 0 of lhs [2]"),
    ("dot_general", [(1,) * 17] * 2, dims([], []), "limit_exceeded", "rank 34"),
    ("einsum", [(2,)], {"equation": "i$"}, "invalid_config", 'byte 1, where it reads "$"'),
    ("einsum", [(2,)], {"equation": "..i"}, "invalid_config", "byte 0"),
    ("einsum", [(2,)], {"equation": "...i..."}, "invalid_config", "a second ellipsis"),
    ("einsum", [(2,)], {"equation": "i->i,i"}, "invalid_config", "a second output"),
    ("einsum", [(2,)], {"equation": "i->é"}, "invalid_config", '"é" is in no input'),
    ("einsum", [(2,)], {"equation": "i->ii"}, "invalid_config", '"i" twice'),
    ("einsum", [(2,)], {"equation": "i,i"}, "invalid_request", "terms for 2 inputs"),
    ("einsum", [(2,)], {"equation": "ij"}, "shape_mismatch", "has 2 labels"),
    ("einsum", [(2, 1)], {"equation": "ii"}, "shape_mismatch", 'repeats label "i"'),
    ("einsum", [(2,), (3,)], {"equation": "i,i"}, "shape_mismatch", '"i" has extent 3'),
    ("einsum", [(2,), (3,)], {"equation": "...,..."}, "shape_mismatch", "the ellipsis has extent 3"),
    ("einsum", [(2, 2)], {"equation": "...i->i"}, "shape_mismatch", "the output needs one too"),
    ("einsum", [(2,)] * 2, {"equation": "i,i", "path": [[0, 2]]}, "invalid_config", "positions 0 to 1"),
    ("einsum", [(2,)] * 3, {"equation": "i,i,i", "path": [[0, 1]]}, "invalid_config", "leaves 2"),
    ("einsum", [(1,)] * 33, {"equation": ",".join(map(label, range(33)))}, "limit_exceeded", "rank 33"),
    ("einsum", [(2, 2)] * 2415, {"equation": ALL_PAIRS}, "limit_exceeded", "needs an intermediate"),
]


@pytest.mark.parametrize(("op", "shapes", "config", "code", "words"), REFUSALS, ids=[r[-1] for r in REFUSALS])
def test_refusals(client, op, shapes, config, code, words):
    with pytest.raises(tensord.Error) as refusal:
        client.call(op, *[np.full(shape, -1.0) for shape in shapes], **config)
    assert refusal.value.code == code
    assert words in refusal.value.message


@pytest.mark.parametrize(("dtype", "rows"), [("float64", 1201), ("complex128", 1030), ("float32", 2300)])
def test_a_left_operand_too_large_to_transpose_first(client, rng, dtype, rows):
    """BLAS takes it, and its odd number of tiles is made even."""
    a, b = whole(rng, (1001, rows), dtype), whole(rng, (1001, 1100), dtype)
    assert np.array_equal(client.call("einsum", a, b, equation="ki,kj->ij"), a.T @ b)
