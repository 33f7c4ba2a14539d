"""--read-token-file: a client that can use everything shared, and change none of it."""

import numpy as np
import pytest
from daemons import run
from model_files import scaler
from raw import RawClient, arrays, node

DOUBLE = {"nodes": [node("add", "x x", "y")], "outputs": ["y"]}
CHANGES = [
    ("put", {"name": "/w", "tensor": 0}),
    ("put", {"name": "/new", "tensor": [0.5] * 5000}),  # decoded on a worker
    ("drop", {"name": "/w"}),
    ("drop", {"name": "/absent"}),
    ("add", {"inputs": [{"ref": "/w"}, 1], "store": "/w"}),
    ("split", {"inputs": [{"ref": "/w"}], "config": {"sizes": [1, 1]}, "store": ["mine", "/w"]}),
    ("run", {**DOUBLE, "inputs": {"x": 1}, "store": ["/w"]}),
    ("run", {"graph": "/double", "inputs": {"x": 1}, "store": ["/w"]}),
    ("prepare", {"name": "/double", **DOUBLE}),
    ("load", {"name": "/double", "onnx": scaler(3)}),
]


@pytest.fixture
def flags(tmp_path):
    (tmp_path / "full").write_text("writer\n")
    (tmp_path / "read").write_text("reader\n")
    return ["--token-file", tmp_path / "full", "--read-token-file", tmp_path / "read"]


def test_the_read_token_changes_no_shared_name(start_daemon, flags):
    daemon = start_daemon(*flags)
    writer, reader = RawClient(daemon), RawClient(daemon)
    writer.call("hello", {"token": "writer"})
    writer.call("put", {"name": "/w", "tensor": [1, 2]})
    writer.call("prepare", {"name": "/double", **DOUBLE})
    assert reader.refusal("list", {})["code"] == "unauthenticated"
    reader.call("hello", {"token": "reader"})
    reader.call("hello", {})
    before = reader.call("list", {})
    for method, body in CHANGES:
        assert reader.refusal(method, body)["code"] == "permission_denied", method
    assert reader.call("list", {}) == before

    reader.call("run", {"graph": "/double", "inputs": {"x": {"ref": "/w"}}, "store": ["mine"]})
    np.testing.assert_array_equal(arrays(reader.call("get", {"name": "mine"})), [[2, 4]])
    assert reader.call("drop", {"name": "mine"}) == {"dropped": True}
    assert writer.call("drop", {"name": "/w"}) == {"dropped": True}
    writer.close()
    reader.close()


def test_the_two_tokens_must_differ(build, flags, tmp_path):
    result = run(build, "--listen", f"unix:{tmp_path}/s", *flags[:3], flags[1])
    assert result.returncode == 1
    assert "the same token" in result.stderr
