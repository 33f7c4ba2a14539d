"""Indexing, assignment and views of tensors and traced values, against NumPy on random cases."""

import numpy as np
import pytest
import tensord
from numpy2 import assert_like_numpy, outcome

X = np.arange(60.0).reshape(3, 4, 5)


def random_key(random, shape, *, advanced):
    def bound(extent):
        return random.choice([None, int(random.integers(-extent - 1, extent + 2))])

    def part(extent):
        kind = random.integers(8 if advanced else 4)
        if kind == 0:
            return int(random.integers(-extent, extent + (random.random() < 0.1)))
        if kind < 4:
            return slice(bound(extent), bound(extent), random.choice([None, None, 1, 2, -1, -2]))
        if kind == 4:
            return random.random(extent) < 0.6
        size = [(), (2,), (1,), (3, 1), (3, 2), (0,)][random.integers(6)]
        return np.array(random.integers(-extent, extent + (random.random() < 0.1), size), "i2")

    parts = [part(max(extent, 1)) for extent in shape]
    if advanced and len(shape) > 1 and random.random() < 0.2:
        at = random.integers(len(shape) - 1)
        parts[at : at + 2] = [random.random(shape[at : at + 2]) < 0.3]
    start, end = sorted(random.integers(len(parts) + 1, size=2))
    if random.random() < 0.4:
        parts[start:end] = [...]
    elif random.random() < 0.4:
        del parts[end:]
    for extra in (None, None, True if advanced else None):
        if random.random() < 0.15:
            parts.insert(random.integers(len(parts) + 1), extra)
    return tuple(parts)


def resident(client, key):
    return tuple(client.put(part) if isinstance(part, np.ndarray) else part for part in key)


@pytest.mark.parametrize("advanced", [False, True])
def test_reading(client, advanced):
    random, x = np.random.default_rng(1), client.put(X)
    for _ in range(250):
        key = random_key(random, X.shape, advanced=advanced)
        expected = outcome(X.__getitem__, key)
        actual = outcome(x.__getitem__, resident(client, key))
        if isinstance(actual, IndexError) and not isinstance(expected, Exception) and not expected.size:
            continue  # NumPy does not look at the indices of an empty result
        assert_like_numpy(actual, expected, str(key))
        traced = outcome(lambda: client.prepare(lambda ops, x: x[key])(X))  # noqa: B023
        assert_like_numpy(traced, expected, str(key))


@pytest.mark.parametrize("advanced", [False, True])
def test_assignment(client, advanced):
    def assigned(x, key, value):
        x[key] = value
        return x

    random = np.random.default_rng(2)
    for _ in range(200):
        key = random_key(random, X.shape, advanced=advanced)
        target = outcome(X.__getitem__, key)
        if isinstance(target, Exception) or not target.size:
            continue
        value = random.integers(100, size=target.shape[random.integers(target.ndim + 1) :])
        value = value if value.ndim else 7
        expected = assigned(X.copy(), key, value)
        assert_like_numpy(assigned(client.put(X), resident(client, key), value), expected, str(key))
        if random.random() < 0.3:
            traced = client.prepare(lambda ops, x: assigned(x, key, value))  # noqa: B023
            assert_like_numpy(traced(X), expected, str(key))


def random_program(seed, x):
    """Takes views of views and updates them. Gives every array that it made."""
    random, arrays = np.random.default_rng(seed), [x]
    for step in range(10):
        array = arrays[random.integers(len(arrays))]
        key = random_key(random, array.shape, advanced=False)
        is_valid = not isinstance(outcome(np.empty(array.shape).__getitem__, key), Exception)
        action = random.integers(7)
        if action == 0:
            arrays.append(array.T)
        elif action == 1:
            arrays.append(array.reshape((2, -1) if array.size and array.size % 2 == 0 else (array.size,)))
        elif action == 2:
            array += 100 * step
        elif action == 3 and is_valid:
            array[key] = -step
        elif action == 4 and is_valid:
            array[key] *= 2
        elif is_valid and np.empty(array.shape)[key].ndim:
            arrays.append(array[key])
    return arrays


def test_views_share_updates_where_numpy_does(client):
    for seed in range(60):
        expected = random_program(seed, X.copy())
        results = [random_program(seed, client.put(X))]
        if seed % 3 == 0:
            results.append(client.prepare(lambda ops, x: random_program(seed, x))(X))  # noqa: B023
        for arrays in results:
            for actual, wanted in zip(arrays, expected, strict=True):
                assert_like_numpy(actual, wanted, f"seed {seed}")


def test_a_trace_without_shapes_refuses_only_the_reads_that_it_would_get_wrong(client):
    def update_a_row(ops, x, read_again=False):
        row = x[0]
        row += 1
        return x if read_again else row

    assert_like_numpy(client.run(tensord.trace(update_a_row), X), X[0] + 1)
    with pytest.raises(TypeError, match="overlaps"):
        tensord.trace(lambda ops, x: update_a_row(ops, x, True))


def test_a_prepared_graph_sees_an_update_through_a_view(client):
    w = client.put(X[0])
    transposed = w.T
    prepared = client.prepare(lambda ops, x: x @ transposed)
    w *= 2
    assert_like_numpy(prepared(X[1]), X[1] @ (2 * X[0]).T)


def test_a_view_does_not_write_into_another_tensor_of_the_same_name(client):
    row = client.put(X, "table")[1]
    client.put(X.T, "table")
    with pytest.raises(tensord.ShapeMismatch, match="whose name now has"):
        row += 1


def test_traced_indices_need_no_shapes(client):
    pick = tensord.trace(lambda ops, x, i, j: (x[i], x[..., j], x[i, 1:, j]))
    for actual, expected in zip(
        client.run(pick, X, np.int8(-1), 2), (X[-1], X[..., 2], X[-1, 1:, 2]), strict=True
    ):
        assert_like_numpy(actual, expected)
    for i in (np.array([0, 1]), np.array(True), np.array(0.5), -4):
        with pytest.raises(tensord.Error):
            client.run(pick, X, i, 2)


def test_bad_indices(client):
    x = client.put(X)
    for key in (3, -4, (0, 0, 0, 0), (..., ...), 1.0, [0.0], "a", [True], ([0], [4]), ([0], [-5]), 10**30):
        with pytest.raises(IndexError):
            x[key]
        with pytest.raises(IndexError):
            x[key] = 0
    with pytest.raises(ValueError, match=r"broadcast|extent"):
        x[0] = np.ones(3)
    with pytest.raises(TypeError, match="complex"):
        x[0] = 1j
    assert_like_numpy(x, X)
