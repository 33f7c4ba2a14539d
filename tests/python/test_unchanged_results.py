"""An op that changes nothing shares its input's memory, which nobody may notice but by the saving."""

import contextlib
import mmap

import numpy as np
import pytest
from raw import RawClient, dense, to_array

UNCHANGED = [
    ("convert", "float32", {"dtype": "float32"}),
    ("convert", "complex64", {"dtype": "complex64"}),
    ("conj", "float16", {}),
    ("real", "int64", {}),
    ("abs", "uint8", {}),
    ("relu", "uint32", {}),
]


@pytest.fixture
def raw(start_daemon, tmp_path):
    with contextlib.closing(RawClient(start_daemon("--shm-dir", tmp_path))) as client:
        yield client


def fetch(raw, name):
    return to_array(raw.call("get", {"name": name})["outputs"][0])


@pytest.mark.parametrize(("op", "dtype", "config"), UNCHANGED)
@pytest.mark.parametrize(("updated", "kept"), ["xy", "yx"])
def test_the_memory_is_shared_until_one_name_is_updated(raw, op, dtype, config, updated, kept):
    x = (np.arange(1 << 20) % 100).astype(dtype)
    raw.call("put", {"name": "x", "tensor": dense(x)})
    used = raw.call("stats", {})["memory"]["used"]
    raw.call(op, {"inputs": [{"ref": "x"}], "config": config, "store": ["y"]})
    assert raw.call("stats", {})["memory"]["used"] - used < x.nbytes / 2

    raw.call("index_add", {"inputs": [{"ref": updated}, [0], dense(x[7:8])], "store": [updated]})
    assert fetch(raw, updated)[0] == 7
    np.testing.assert_array_equal(fetch(raw, kept), x)


def test_a_result_does_not_follow_shared_memory(raw, tmp_path):
    (tmp_path / "f").write_bytes(bytes([1, 2, 3, 4]))
    raw.call("shm_attach", {"name": "f"})
    raw.call("abs", {"inputs": [{"shm": "f", "dtype": "uint8", "shape": [4]}], "store": ["y"]})
    with open(tmp_path / "f", "r+b") as file, mmap.mmap(file.fileno(), 4) as memory:
        memory[:] = bytes(4)
    assert fetch(raw, "y").tolist() == [1, 2, 3, 4]


def test_a_true_bool_still_becomes_one(raw):
    x = {"dtype": "bool", "shape": [3], "data": bytes([0, 2, 255])}
    (y,) = raw.call("convert", {"inputs": [x], "config": {"dtype": "bool"}})["outputs"]
    assert y["data"] == bytes([0, 1, 1])


def test_a_literal_is_returned(raw):
    assert to_array(raw.call("conj", {"inputs": [[1.5, -2]]})["outputs"][0]).tolist() == [1.5, -2]
