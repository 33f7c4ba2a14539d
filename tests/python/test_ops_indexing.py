"""The indexing ops against NumPy. tests/kernels/indexing has random windows against their definition."""

import itertools

import numpy as np
import pytest
import tensord
from exact import DTYPES, FLOATS, INTS, assert_refused, assert_same_bits, noise

HUGE = 2**63 - 1
COMBINE = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}

GATHER_ROWS = {"offset_dims": [1], "collapsed_slice_dims": [0], "start_index_map": [0], "index_vector_dim": 1}
SCATTER_ROWS = {
    "update_window_dims": [1],
    "inserted_window_dims": [0],
    "scatter_dims_to_operand_dims": [0],
    "index_vector_dim": 1,
}
SCATTER_WINDOWS = {**SCATTER_ROWS, "inserted_window_dims": []}


def added(x, indices, src, axis, combine="add"):
    """Single precision accumulates in double."""
    result = x.astype("float64" if x.dtype == "float32" else x.dtype)
    with np.errstate(all="ignore"):
        COMBINE[combine].at(result, (slice(None),) * axis + (indices,), src)
        return result.astype(x.dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_moves_in_every_dtype(client, dtype):
    rng = np.random.default_rng(0)
    for order, axis in itertools.product("CF", range(3)):
        x = np.asarray(noise((4, 5, 19), dtype), order=order)
        for shape in [(), (0,), (7,), (2, 3)]:
            indices = np.asarray(rng.integers(0, x.shape[axis], shape), order=order)
            assert_same_bits(client.call("index_select", x, indices, axis=axis), np.take(x, indices, axis))
        for shape in [[4, 5, 19], [1, 5, 1]]:
            shape[axis] = 6
            indices = rng.integers(0, x.shape[axis], shape)
            assert_same_bits(
                client.call("take_along_axis", x, indices, axis=axis), np.take_along_axis(x, indices, axis)
            )

        src = np.take(noise(x.shape, dtype, seed=1), [0, 1, 2], axis)
        expected = x.copy()
        expected[(slice(None),) * axis + ([0, 3],)] = np.take(src, [1, 2], axis)
        assert_same_bits(client.call("index_add", x, [3, 0, 3], src, axis=axis, combine="set"), expected)

        assert_same_bits(client.call("dynamic_slice", x, [-1, 9, 2], sizes=[2, 3, 11]), x[:2, 2:, 2:13])
        expected = x.copy()
        expected[1:3, :3, 16:] = src[:2, :3, :3]
        assert_same_bits(client.call("dynamic_update_slice", x, src[:2, :3, :3], [1, -HUGE, HUGE]), expected)


@pytest.mark.parametrize("dtype", INTS + FLOATS)
def test_every_index_dtype(client, dtype):
    x = noise((100, 2))
    indices = np.array([99, 0, 7], dtype)
    assert_same_bits(client.call("index_select", x, indices), x[[99, 0, 7]])
    assert_same_bits(client.call("gather", x, indices, slice_sizes=[1, 2], **GATHER_ROWS), x[[99, 0, 7]])


@pytest.mark.parametrize("dtype", [*INTS, "float32", "float64", "complex128"])
def test_repeats_apply_in_order(client, dtype):
    rng = np.random.default_rng(0)
    x, src = (rng.integers(0, 120, shape).astype(dtype) for shape in [(5, 37), (20, 37)])
    indices = rng.integers(0, 5, 20)
    for combine in ["add", "mul"] if dtype == "complex128" else COMBINE:
        expected = added(x, indices, src, 0, combine)
        assert_same_bits(client.call("index_add", x, indices, src, combine=combine), expected)
        assert_same_bits(client.call("index_add", x.T, indices, src.T, axis=1, combine=combine), expected.T)
        assert_same_bits(client.call("scatter", x, indices, src, combine=combine, **SCATTER_ROWS), expected)


def test_src_broadcasts(client):
    x, indices = np.arange(12).reshape(3, 4), [2, 2, 0]
    for src in (np.array(5), np.arange(4), np.arange(3)[:, None]):
        assert_same_bits(client.call("index_add", x, indices, src), added(x, indices, src, 0))


@pytest.mark.parametrize("combine", ["min", "max"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_wins(client, combine, dtype):
    x, src = np.array([np.nan, 1, 1], dtype), np.array([1, np.nan, 1], dtype)
    assert np.isnan(client.call("index_add", x, [0, 1, 1], src, combine=combine)).tolist() == [
        True,
        True,
        False,
    ]


def test_half_floats_round_once(client):
    ones = np.ones(5000, "float16")
    assert client.call("index_add", np.zeros(2, "float16"), np.ones(5000, "int8"), ones).tolist() == [0, 5000]
    overlapping = client.call(
        "scatter", ones[:3], np.arange(5000) % 2, np.ones((5000, 2), "float16"), **SCATTER_WINDOWS
    )
    assert_same_bits(overlapping, np.array([2501, 5001, 2501], "float16"))


def test_gather_clamps_windows(client):
    x = noise((5, 6))
    starts = np.array([[1, 2], [HUGE, -HUGE - 1], [-1, 4]])
    config = {
        "offset_dims": [0, 2],
        "collapsed_slice_dims": [],
        "start_index_map": [1, 0],
        "slice_sizes": [2, 3],
    }
    expected = np.stack([x[2:4, 1:4], x[:2, 3:], x[3:, :3]], axis=1)
    assert_same_bits(client.call("gather", x, starts, index_vector_dim=-1, **config), expected)
    assert_same_bits(client.call("gather", x, starts.T, index_vector_dim=0, **config), expected)


def test_scatter_skips_single_elements(client):
    updates = np.array([[1, 2], [10, 20], [100, 200], [7, 7], [7, 7]])
    result = client.call("scatter", np.zeros(4, int), [-1, 1, 3, HUGE, -HUGE], updates, **SCATTER_WINDOWS)
    assert result.tolist() == [2, 10, 20, 100]


def test_scatter_follows_the_row_major_order_of_updates(client):
    x, updates = np.zeros(3, int), np.array([[1, 2], [3, 4]])
    assert client.call("scatter", x, [0, 1], updates, combine="set", **SCATTER_WINDOWS).tolist() == [1, 3, 4]
    by_columns = {**SCATTER_WINDOWS, "update_window_dims": [0]}
    assert client.call("scatter", x, [0, 1], updates.T, combine="set", **by_columns).tolist() == [1, 2, 4]


def test_gather_undoes_scatter(client):
    rows, updates = np.random.default_rng(0).permutation(50)[:30], noise((30, 9))
    table = client.call("scatter", noise((50, 9), seed=1), rows, updates, combine="set", **SCATTER_ROWS)
    assert_same_bits(client.call("gather", table, rows, slice_sizes=[1, 9], **GATHER_ROWS), updates)


def test_empty_and_scalar_operands(client):
    empty, none = np.zeros((0, 3)), np.zeros(0, int)
    assert_same_bits(client.call("index_select", empty, none), empty)
    assert_same_bits(client.call("index_add", empty, none, 1), empty)
    assert_same_bits(client.call("scatter", empty, [0], np.ones((1, 3)), **SCATTER_ROWS), empty)
    assert_same_bits(client.call("gather", empty, none, slice_sizes=[0, 3], **GATHER_ROWS), empty)
    assert client.call("dynamic_update_slice", np.array(1), np.array(2), none) == 2
    unindexed = {**SCATTER_WINDOWS, "update_window_dims": [], "scatter_dims_to_operand_dims": []}
    assert client.call("scatter", np.array(1), np.zeros((3, 0), int), np.array([2, 3, 4]), **unindexed) == 10


def test_large_inputs_on_any_number_of_workers(worker_clients):
    rng = np.random.default_rng(0)
    x, src = rng.standard_normal((300, 257), "float32"), rng.standard_normal((900, 257), "float32")
    rows, each = rng.integers(0, 300, 900), rng.integers(0, 300, src.shape)
    summed = added(x, rows, src, 0)
    half_x, half_src = x.astype("float16"), src.astype("float16")
    half_summed = added(half_x.astype("float32"), rows, half_src.astype("float32"), 0).astype("float16")
    for client in worker_clients:
        assert_same_bits(client.call("index_select", x, rows), x[rows])
        assert_same_bits(client.call("index_select", np.asfortranarray(x), rows), x[rows])
        assert_same_bits(client.call("take_along_axis", x, each, axis=0), np.take_along_axis(x, each, 0))
        assert_same_bits(client.call("index_add", x, rows, src), summed)
        assert_same_bits(client.call("index_add", x.T, rows, src.T, axis=1), summed.T)
        assert_same_bits(client.call("scatter", x, rows, src, **SCATTER_ROWS), summed)
        assert_same_bits(client.call("index_add", half_x, rows, half_src), half_summed)


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float32"])
def test_many_indices_with_and_without_a_stray_one(client, dtype):
    indices = np.random.default_rng(0).integers(0, 200, (3, 17001))
    for x in (noise((200, 1), "uint8"), noise((200, 3), "int16"), noise((200, 20))):
        config = {**GATHER_ROWS, "offset_dims": [2], "index_vector_dim": 2, "slice_sizes": [1, x.shape[1]]}
        given = indices.astype(dtype)
        assert_same_bits(client.call("index_select", x, given), x[indices])
        assert_same_bits(client.call("index_select", x, np.asfortranarray(given)), x[indices])
        assert_same_bits(client.call("index_select", x.T, given, axis=1), x.T[:, indices])
        assert_same_bits(client.call("gather", x, given, **config), x[indices])
        given[2, 9000] = 200
        assert_refused(client, "index_select", [x, given], {}, "index_out_of_bounds", "position [2,9000]")
        assert_same_bits(client.call("gather", x, given, **config), x[given.astype(int).clip(max=199)])


def test_work_of_several_rounds_and_results_that_bypass_the_cache(client):
    x = noise((7, 1001), "int32")
    rows = np.random.default_rng(0).integers(0, 7, 4500)
    assert_same_bits(client.call("index_select", x, rows), x[rows])
    counts = np.bincount(rows).astype("int32")[:, None]
    assert_same_bits(client.call("index_add", x, rows, x[0]), x + counts * x[0])


def test_updates_in_place_are_all_or_nothing(client):
    expected, rows = np.zeros((1000, 64), "float32"), np.ones((2, 64), "float32")
    client.request("put", {"name": "table", "tensor": expected})
    table = {"ref": "table"}
    updates = [
        ("index_add", lambda last: (table, [3, last], rows), {}),
        ("scatter", lambda last: (table, [3, last], rows), SCATTER_ROWS),
        ("dynamic_update_slice", lambda last: (table, rows, [last, 0]), {}),
    ]
    for op, inputs, config in updates:
        client.call(op, *inputs(7), store=["table"], **config)
        bad = [np.array(item) if isinstance(item, list) else item for item in inputs(0.5)]
        with pytest.raises(tensord.Error, match="not a whole number"):
            client.call(op, *bad, store=["table"], **config)
    expected[3], expected[7:9] = 2, 1
    assert_same_bits(client.call("identity", table), expected)


@pytest.mark.parametrize("combine", ["add", "max"])
def test_a_deadline_stops_a_long_update_and_leaves_the_table(client, combine):
    client.request("put", {"name": "table", "tensor": np.zeros((3, 500_000), "float32")})
    table, indices = {"ref": "table"}, np.zeros(500_000, "int8")
    with pytest.raises(tensord.DeadlineExceeded):
        client.call("index_add", table, indices, 1, combine=combine, store=["table"], deadline_ms=30)
    assert not client.call("identity", table).any()


def test_an_update_may_read_the_table_that_it_changes(client):
    x = np.arange(4000.0)
    client.request("put", {"name": "table", "tensor": x})
    table = {"ref": "table"}
    client.call("index_add", table, np.arange(4000)[::-1], table, store=["table"])
    assert_same_bits(client.call("identity", table), x + x[::-1])


X = np.zeros((2, 3), "float32")
ROW = X[:1]
GATHER = {**GATHER_ROWS, "slice_sizes": [1, 3]}
REFUSALS = [
    (
        "index_select",
        [X, [[0, 1], [2, 5]]],
        {},
        "index_out_of_bounds",
        "index 2 at position [1,0] is outside [0, 2)",
    ),
    ("index_select", [X, [-1]], {}, "index_out_of_bounds", "index -1"),
    ("index_select", [X, np.array([2**64 - 1], "uint64")], {}, "index_out_of_bounds", "18446744073709551615"),
    ("index_select", [X[:, :0], [2]], {}, "index_out_of_bounds", "shape [2,0]"),
    ("index_select", [X, np.array([9, 0.5])], {}, "invalid_value", "index 0.5 at position [1]"),
    ("index_select", [X, np.array([np.inf])], {}, "invalid_value", "not a whole number"),
    ("index_select", [X, [0]], {"axis": 2}, "axis_out_of_bounds", "axis 2"),
    ("index_select", [X, np.zeros((1,) * 32, int)], {}, "limit_exceeded", "rank 33"),
    ("index_add", [X, [3], 1], {"axis": 1}, "index_out_of_bounds", "axis 1"),
    ("index_add", [X, [[0]], 1], {}, "shape_mismatch", "indices must have one axis"),
    ("index_add", [X, [0], X], {}, "shape_mismatch", "[2,3] does not broadcast to [1,3]"),
    ("index_add", [X > 0, [0], ROW > 0], {}, "unsupported_dtype", 'combine "add"'),
    ("index_add", [X + 0j, [0], 1], {"combine": "max"}, "unsupported_dtype", 'combine "max"'),
    ("take_along_axis", [X, [0]], {}, "shape_mismatch", "one rank"),
    ("take_along_axis", [X, [[0]] * 3], {}, "shape_mismatch", "[3,1]"),
    ("take_along_axis", [X, [[3]]], {}, "index_out_of_bounds", "[0, 3)"),
    ("dynamic_slice", [X, [0]], {"sizes": [1, 1]}, "shape_mismatch", "needs [2]"),
    ("dynamic_slice", [X, [0, 0]], {"sizes": [1]}, "shape_mismatch", "sizes [1]"),
    ("dynamic_slice", [X, np.array([0, np.nan])], {"sizes": [0, 0]}, "invalid_value", "of starts"),
    ("dynamic_update_slice", [X, X.T, [0, 0]], {}, "shape_mismatch", "[3,2] exceeds shape [2,3] on axis 0"),
    ("gather", [X, [0]], {**GATHER, "index_vector_dim": 2}, "axis_out_of_bounds", "index_vector_dim"),
    ("gather", [X, [0]], {**GATHER, "offset_dims": [2]}, "axis_out_of_bounds", "offset_dims"),
    ("gather", [X, [0]], {**GATHER, "start_index_map": [0, 0]}, "duplicate_axis", "start_index_map"),
    ("gather", [X, [0]], {**GATHER, "offset_dims": [2, 1]}, "invalid_config", "ascending"),
    ("gather", [X, [0]], {**GATHER, "offset_dims": []}, "shape_mismatch", "together need"),
    ("gather", [X, [[0, 0]]], GATHER, "shape_mismatch", "needs 2 entries"),
    ("gather", [X, [0]], {**GATHER, "slice_sizes": [2, 3]}, "shape_mismatch", "which is collapsed"),
    ("gather", [X, [0]], {**GATHER, "slice_sizes": [1, 4]}, "shape_mismatch", "exceeds"),
    ("gather", [X[:0], [0]], {**GATHER, "slice_sizes": [0, 3]}, "shape_mismatch", "has no elements"),
    ("scatter", [X, [0], X[0]], SCATTER_ROWS, "shape_mismatch", "call for 2 axes"),
    ("scatter", [X, [0], X], SCATTER_ROWS, "shape_mismatch", "as long as axis 0 of scatter_indices [1]"),
    ("scatter", [X.T, [0], ROW], SCATTER_ROWS, "shape_mismatch", "may not be longer than axis 1 of operand"),
]


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: f"{refusal[0]}: {refusal[-1]}")
def test_refusals(client, refusal):
    assert_refused(client, *refusal)


@pytest.mark.parametrize("count", [10, 700, 5000])
def test_sums_of_halves_with_few_or_many_indices_leave_the_rest_untouched(client, count):
    random = np.random.default_rng(count)
    table = np.full(1000, 0x7C01, "uint16").view("float16")  # a NaN that any arithmetic would change
    places = 2 * random.integers(-20, 520, count)
    inside = places[(places >= 0) & (places < 1000)]
    table[inside] = 1
    config = {"update_window_dims": [], "inserted_window_dims": [0], "scatter_dims_to_operand_dims": [0]}
    got = client.call("scatter", table, places, np.ones(count, "float16"), index_vector_dim=1, **config)
    table[inside] = 1 + np.bincount(inside)[inside]
    assert got.tobytes() == table.tobytes()
