"""tree_ensemble against one walk at a time."""

import numpy as np
import pytest
from exact import assert_refused, assert_same_bits


def random_trees(rng, trees, dtype, width):
    """Branches point forwards, so the trees are of uneven depths and share their lower parts."""
    count, leaves = 40, 25
    onward = rng.integers(np.arange(count)[:, None] + 1, count + 15, (count, 2))
    onward = np.where(onward < count, onward, ~rng.integers(0, leaves, (count, 2)))
    branches = np.c_[rng.integers(0, 5, count), rng.integers(0, 16, count), onward].astype("int32")
    thresholds, values = (
        rng.integers(-1, 2, count).astype(dtype),
        rng.standard_normal((leaves, width)).astype(dtype),
    )
    return (
        rng.integers(-3, count, trees, "int32"),
        branches,
        thresholds,
        values,
        rng.integers(0, 5 - width, leaves, "int32"),
    )


def predict(x, roots, branches, thresholds, leaves, columns, aggregate):
    combine, start = {"sum": (np.add, 0), "min": (np.minimum, np.inf), "max": (np.maximum, -np.inf)}[
        aggregate
    ]
    out = np.full((len(x), 4), start, x.dtype)
    for row, result in zip(x, out, strict=True):
        for node in roots:
            while node >= 0:
                feature, when, *onward = branches[node]
                value, threshold = row[feature], thresholds[node]
                outcome = 8 if np.isnan(value) else 1 if value < threshold else 2 if value == threshold else 4
                node = onward[bool(when & outcome)]
            part = result[columns[~node] :][: leaves.shape[1]]
            combine(part, leaves[~node], part)
    return out


@pytest.mark.parametrize("aggregate", ["sum", "min", "max"])
@pytest.mark.parametrize(
    ("rows", "trees", "dtype", "width"),
    [(1, 2100, "float32", 1), (530, 5, "float32", 3), (70, 19, "float64", 2), (3, 0, "float64", 4)],
)
def test_the_bits_of_one_walk_at_a_time(worker_clients, rows, trees, dtype, width, aggregate):
    rng = np.random.default_rng(rows)
    x = np.asfortranarray(rng.choice([-1, 0, 0.5, 1, np.nan, np.inf], (rows, 5)), dtype)
    ensemble = random_trees(rng, trees, dtype, width)
    expected = predict(x, *ensemble, aggregate)
    for client in worker_clients:
        assert_same_bits(client.tree_ensemble(x, *ensemble, targets=4, aggregate=aggregate), expected)


STUMP = {
    "x": np.float32([[0], [2]]),
    "roots": [-1, 0],
    "branches": [[0, 1, -1, -2]],
    "thresholds": [1],
    "leaves": [[10], [20]],
    "columns": None,
}


def test_literals_and_no_columns(client):
    assert_same_bits(client.tree_ensemble(*STUMP.values()), np.float32([[30], [20]]))


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"branches": [[0, 1, 0, -1]]}, "invalid_value", "tree 1 loops"),
        ({"branches": [[0, 1, 7, -1]]}, "index_out_of_bounds", "tree 1 names branch 7"),
        ({"roots": [2**31 - 1]}, "index_out_of_bounds", "tree 0 names branch 2147483647"),
        ({"branches": [[-1, 1, -1, -1]]}, "index_out_of_bounds", "feature -1"),
        ({"branches": [[1, 1, -1, -1]]}, "index_out_of_bounds", "feature 1, which is not in [0, 1)"),
        ({"roots": [-(2**31)]}, "index_out_of_bounds", "leaf 2147483647"),
        ({"columns": [0, 1]}, "index_out_of_bounds", "tree 1 names column 1"),
        ({"columns": [-1, 0]}, "index_out_of_bounds", "tree 0 names column -1"),
        ({"columns": [0]}, "shape_mismatch", "2 leaves but 1 columns"),
        ({"thresholds": [1, 2]}, "shape_mismatch", "1 branches but 2 thresholds"),
        ({"branches": [[0, 1, -1]]}, "shape_mismatch", "four columns"),
        ({"leaves": [1, 2]}, "shape_mismatch", "leaves must have two axes"),
    ],
)
def test_refusals(client, change, code, words):
    assert_refused(client, "tree_ensemble", (STUMP | change).values(), {}, code, words)
