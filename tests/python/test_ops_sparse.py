"""csr_matmul against sums of products in NumPy."""

import numpy as np
import pytest
from exact import assert_refused, assert_same_bits


def small_integers(rng, shape, dtype):
    """Their sums are exact in every dtype, or wrap, so the order does not matter."""
    x = rng.integers(-3, 4, shape)
    return (x + 1j * rng.integers(-3, 4, shape) if "complex" in dtype else x).astype(dtype)


def matrix(rng, lengths, columns, dtype="float32", index_dtype="int32"):
    indptr = np.cumsum([0, *lengths]).astype(index_dtype)
    count = int(indptr[-1])
    return small_integers(rng, count, dtype), rng.integers(0, columns, count).astype(index_dtype), indptr


def product(values, indices, indptr, x):
    dense = np.zeros((len(indptr) - 1, len(x)), values.dtype)
    np.add.at(dense, (np.repeat(range(len(dense)), np.diff(indptr).astype(int)), indices.astype(int)), values)
    return dense @ x


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64", "complex64", "complex128"])
def test_every_dtype_by_vectors_and_matrices(client, dtype):
    rng = np.random.default_rng(0)
    for index_dtype, columns in [("int32", ()), ("int64", (1,)), ("uint16", (7,)), ("float64", (383,))]:
        sparse = matrix(rng, [0, *rng.integers(0, 40, 60), 2500, 0], 50, dtype, index_dtype)
        x = np.asfortranarray(small_integers(rng, (50, *columns), dtype))
        np.testing.assert_array_equal(client.call("csr_matmul", *sparse, x), product(*sparse, x), strict=True)


@pytest.mark.parametrize("columns", [(), (5,)])
def test_uneven_rows_give_the_same_bits_with_any_workers(worker_clients, columns):
    rng = np.random.default_rng(1)
    lengths = [3, 100_000, *[0] * 70_000, 65_536, 65_537, *rng.integers(0, 9, 20_000), 1024, 1025, 0]
    values, indices, indptr = matrix(rng, lengths, 11)
    x = small_integers(rng, (11, *columns), "float32")
    got = worker_clients[1].call("csr_matmul", values, indices, indptr, x)
    np.testing.assert_array_equal(got, product(values, indices, indptr, x), strict=True)
    first, *others = (client.call("csr_matmul", values / 7, indices, indptr, x) for client in worker_clients)
    for other in others:
        assert_same_bits(other, first)


@pytest.mark.parametrize("columns", [(), (2,)])
def test_a_long_row_stays_accurate(client, columns):
    n = 1_000_000
    values, x = np.full(n, 0.1, "float32"), np.ones((1, *columns), "float32")
    np.testing.assert_allclose(
        client.call("csr_matmul", values, np.zeros(n, "int8"), [0, n], x), n / 10, 2e-5
    )


def test_only_stored_entries_meet_a_nan(client):
    got = client.call("csr_matmul", [2, 0], [0, 1], [0, 1, 2, 2], [3, np.nan])
    np.testing.assert_array_equal(got, [6, np.nan, 0])


def test_empty_tensors(client):
    none = np.zeros(0, "int32")
    assert client.call("csr_matmul", none, none, [0, 0, 0], none).tolist() == [0, 0]
    assert client.call("csr_matmul", none, none, [0], np.ones((4, 3), "int32")).shape == (0, 3)
    assert client.call("csr_matmul", [1], [3], [0, 1], np.ones((4, 0))).shape == (1, 0)


def test_the_first_bad_index_is_named(client):
    rng = np.random.default_rng(2)
    values, indices, indptr = matrix(rng, [5] * 10_000 + [80_000] + [5] * 10_000, 9)
    for position in [179_999, 120_000, 49_999, 3]:
        indices[position] = 9
        inputs = [values, indices, indptr, np.ones(9, "float32")]
        assert_refused(client, "csr_matmul", inputs, {}, "index_out_of_bounds", f"indices[{position}] is 9")


V, X = [1, 2, 3], [1, 1]
REFUSALS = [
    ([V, [0, 2, 1], [0, 3], X], "index_out_of_bounds", "indices[1] is 2, but must be in [0, 2)"),
    ([V, [0, 0, -1], [0, 3], X], "index_out_of_bounds", "indices[2] is -1"),
    ([V, [0, 0, 2**62], [0, 3], np.ones((2, 0))], "index_out_of_bounds", f"indices[2] is {2**62}"),
    ([V, [0, 0, 0], [0, 3], np.ones(0)], "index_out_of_bounds", "[0, 0)"),
    ([V, np.array([0, 0.5, 1]), [0, 3], X], "invalid_value", "indices[1] is 0.5, but must be a whole number"),
    ([V, [0, 0, 0], [1, 3], X], "invalid_value", "indptr[0] is 1, but must be 0"),
    ([V, [0, 0, 0], [0, 2, 1, 3], X], "invalid_value", "indptr[2] is 1, but must not be less than the 2"),
    ([V, [0, 0, 0], [0, 2], X], "invalid_value", "indptr[1] is 2, but must be 3"),
    ([V, [0, 0, 0], [0], X], "invalid_value", "indptr[0] is 0, but must be 3"),
    ([V, [0, 0, 0], [0, 4], X], "index_out_of_bounds", "indptr[1] is 4, but must be from 0 to 3"),
    ([V, [0, 0, 0], [0, -1, 3], X], "index_out_of_bounds", "indptr[1] is -1"),
    ([V, [0, 0], [0, 3], X], "shape_mismatch", "3 values but 2 indices"),
    ([V, [0, 0, 0], np.zeros(0, int), X], "shape_mismatch", "indptr is empty"),
    ([V, [[0, 0, 0]], [0, 3], X], "shape_mismatch", "indices must have one axis"),
    ([V, [0, 0, 0], [0, 3], 1], "shape_mismatch", "x must have one or two axes"),
    ([np.ones(3, "float32"), [0, 0, 0], [0, 3], np.ones(2)], "dtype_mismatch", "float32"),
]


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: refusal[-1])
def test_refusals(client, refusal):
    inputs, code, words = refusal
    assert_refused(client, "csr_matmul", inputs, {}, code, words)
