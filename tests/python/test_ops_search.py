"""nearest against scoring every row in NumPy."""

import numpy as np
import pytest
import tensord
from exact import assert_refused, assert_same_bits
from numpy.testing import assert_allclose, assert_array_equal

METRICS = ["dot", "cosine", "l2"]


def all_scores(queries, table, metric):
    queries, table = np.asarray(queries, np.longdouble), np.asarray(table, np.longdouble)
    if metric == "l2":
        return np.sqrt(((queries[:, None] - table) ** 2).sum(-1))
    if metric == "cosine":
        lengths = [np.sqrt((x * x).sum(-1, keepdims=True)) for x in (queries, table)]
        queries, table = (x / np.where(n == 0, 1, n) for x, n in zip((queries, table), lengths, strict=True))
    return queries @ table.T


def best(scores, k, metric):
    order = np.argsort(scores if metric == "l2" else -scores, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(scores, order, 1), order


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("stored", [None, "float16", "bfloat16", "int8"])
def test_every_dtype_with_a_filter(client, stored, dtype, metric):
    rng = np.random.default_rng(0)
    queries, whole = rng.standard_normal((6, 37)).astype(dtype), rng.integers(-127, 128, (900, 37))
    scales = rng.uniform(-0.02, 0.02, 900).astype("float32") if stored == "int8" else None
    table = client.resident.convert(whole, dtype=stored or dtype)
    keep = rng.random(900) < 0.3
    scores, indices = client.nearest(queries, table, keep, scales, k=7, metric=metric)
    rows = whole if scales is None else whole * scales[:, None].astype("float64")
    expected, order = best(all_scores(queries, rows[keep], metric), 7, metric)
    assert scores.dtype == dtype
    assert_array_equal(indices, np.flatnonzero(keep)[order], strict=True)
    assert_allclose(scores, expected.astype("float64"), 8 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("rows", "count", "k"), [(70_000, 1, 5), (40_000, 3, 5000), (300, 70, 300), (9000, 9, 1)]
)
def test_ties_go_to_the_lower_index(client, rows, count, k):
    rng = np.random.default_rng(1)
    queries, table = (rng.integers(-2, 3, (n, 4)).astype("float32") for n in (count, rows))
    for got, expected in zip(
        client.nearest(queries, table, k=k), best(queries @ table.T, k, "dot"), strict=True
    ):
        assert_array_equal(got, expected)


@pytest.mark.parametrize("metric", METRICS)
def test_bits_depend_neither_on_workers_nor_on_company(worker_clients, metric):
    rng = np.random.default_rng(2)
    queries, table = (rng.standard_normal((n, 50), "float32") + 8 for n in (11, 12_000))
    together = worker_clients[0].nearest(queries, table, k=20, metric=metric)
    for client, part in zip(worker_clients, (slice(3, 4), slice(None), slice(2, 9)), strict=True):
        for got, expected in zip(
            client.nearest(queries[part], table, k=20, metric=metric), together, strict=True
        ):
            assert_same_bits(got, expected[part])


def test_waiting_queries_share_a_pass(client):
    rng = np.random.default_rng(3)
    queries, table = (
        rng.standard_normal((40, 1, 64), "float32"),
        client.put(rng.standard_normal((20_000, 64), "float32")),
    )
    search = client.prepare(lambda ops, query: ops.nearest(query, table, k=3), batch=16)
    answers = [client.submit(search, query) for query in queries]
    for answer, query in zip(answers, queries, strict=True):
        for got, expected in zip(answer.result(), client.nearest(query, table, k=3), strict=True):
            assert_same_bits(got, expected)


@pytest.mark.parametrize("metric", ["cosine", "l2"])
def test_near_neighbours_far_from_the_origin(client, metric):
    rng = np.random.default_rng(4)
    query = 1000 * rng.standard_normal((1, 384), "float32")
    table = query + np.arange(30, dtype="float32")[::-1, None] * rng.standard_normal(384, "float32")
    scores, indices = client.nearest(query, table, k=30, metric=metric)
    assert indices.tolist() == [list(range(30))[::-1]]
    assert scores[0, 0] == (metric == "cosine")
    expected = all_scores(query, table[::-1], metric).astype("float64")
    assert_allclose(scores, expected, 2**-24 if metric == "cosine" else 2e-7)


@pytest.mark.parametrize(("dtype", "far"), [("float32", 1e30), ("float64", 1e250)])
def test_cosines_of_zero_tiny_and_huge_vectors(client, dtype, far):
    table = np.array([[0, 0], [-3 * far, -4 * far], [4 / far, 3 / far], [4, -3]], dtype)
    scores, indices = client.nearest(
        np.array([[3 * far, 4 * far], [3 / far, 4 / far], [0, 0]], dtype), table[:3], k=3, metric="cosine"
    )
    assert indices.tolist() == [[2, 0, 1], [2, 0, 1], [0, 1, 2]]
    assert_allclose(scores, [[0.96, 0, -1], [0.96, 0, -1], [0, 0, 0]], 1e-6)


def test_what_is_no_hit(client):
    table = np.float32([[np.nan], [-np.inf], [2], [3]])
    scores, indices = client.nearest(np.float32([1]), table, [True, True, True, False], k=5)
    assert (scores.tolist(), indices.tolist()) == ([2, *[-np.inf] * 4], [2, 1, -1, -1, -1])
    for queries, rows in [(np.float32([np.nan]), table), (np.float32([1]), table[:0])]:
        scores, indices = client.nearest(queries, rows, k=2, metric="l2")
        assert (scores.tolist(), indices.tolist()) == ([np.inf] * 2, [-1, -1])


def test_shapes_views_and_literals(client):
    table = np.arange(12, dtype="float32").reshape(4, 3)
    assert client.nearest(np.ones((2, 5, 3), "float32"), table, k=0)[1].shape == (2, 5, 0)
    assert client.nearest(table[:1, :0], table[:, :0], k=2)[1].tolist() == [[0, 1]]
    assert_same_bits(client.nearest([1, 0, 0.5], table, k=1)[0], np.float32([14.5]))
    assert_same_bits(client.nearest(table[0], [[1, 1, 1]], k=1)[0], np.float32([3]))
    views = tensord.trace(
        lambda ops, x: (ops.nearest(x.T, x.T, k=1)[1], ops.nearest(x, ops.reverse(x, axes=0), k=1)[1])
    )
    assert [x.ravel().tolist() for x in client.run(views, table)] == [[2] * 3, [0] * 4]


F = np.ones((2, 3), "float32")


@pytest.mark.parametrize(
    ("inputs", "code", "words"),
    [
        ([F, F.astype("float64")], "dtype_mismatch", "convert the queries"),
        ([F, F.astype("int8")], "dtype_mismatch", "needs scales"),
        ([F, F, None, F[:, 0]], "dtype_mismatch", "scales are for a table of int8"),
        ([F, F.astype("int32")], "unsupported_dtype", "int32"),
        ([F, F[0]], "shape_mismatch", "two axes"),
        ([F.T, F], "shape_mismatch", "[3,2]"),
        ([F, F, F[0] > 0], "shape_mismatch", "the table has 2 rows"),
    ],
)
def test_refusals(client, inputs, code, words):
    assert_refused(client, "nearest", inputs, {"k": 1}, code, words)
