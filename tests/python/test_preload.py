"""--preload, with files that are whole, sharded and damaged."""

import json
import os
import signal
import struct

import numpy as np
import pytest
from daemons import run, wait_until


def safetensors(header, data):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


HEADER = {
    "__metadata__": {"format": "pt"},
    "layer.bias": {"dtype": "I8", "shape": [1], "data_offsets": [24, 25]},
    "layer.weight": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]},
}
DATA = np.arange(6, dtype="<f4").tobytes() + b"\xff"
WEIGHTS = safetensors(HEADER, DATA)


def test_preloaded_weights_come_back_after_a_restart(start_daemon, tmp_path):
    (tmp_path / "w").write_bytes(WEIGHTS)
    daemon = start_daemon("--preload", tmp_path / "w", "--preload", f"model={tmp_path}/w")
    daemon.may_restart = True
    client = daemon.connect()
    client.drop("/layer.bias")
    os.kill(client.info()["pid"], signal.SIGKILL)
    wait_until(lambda: "restarting" in daemon.log())
    client = daemon.connect()
    np.testing.assert_array_equal(client.get("/model/layer.weight"), np.arange(6).reshape(2, 3))
    assert client.get("/layer.bias") == [-1]


def with_bias(**changes):
    return safetensors({**HEADER, "layer.bias": {**HEADER["layer.bias"], **changes}}, DATA)


DAMAGE = {
    "ends too early": b"abc",
    "it is truncated": WEIGHTS[:-1],
    "the file has 26": WEIGHTS + b"x",
    "not a safetensors file": b"\x93NUMPY" + bytes(100),
    "git lfs pull": b"version 1 of a pointer\n",
    "not valid JSON": WEIGHTS.replace(b"{", b"(", 1),
    'no dtype "F4"': with_bias(dtype="F4"),
    "F8_E5M2[2] does not match": with_bias(dtype="F8_E5M2", shape=[2]),
    "its name has a NUL": WEIGHTS.replace(b"layer.", b"\\u0000", 1),
    "it has no weight_map": b'{"hidden_size": 768}',
    'shard "gone": No such file': b'{"weight_map": {"a": "gone"}}',
    'it lacks "other"': b'{"weight_map": {"layer.bias": "good", "other": "good"}}',
    "outside the index's folder": b'{"weight_map": {"a": "../good"}}',
    'shard "bad": it is truncated or not': b'{"weight_map": {"a": "bad"}}',
    "does not match its 1 bytes": with_bias(shape=[2**62, 4]),
    "the one before ends at 24": with_bias(data_offsets=[23, 24]),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_file_stops_the_start(build, tmp_path, cause):
    (tmp_path / "bad").write_bytes(DAMAGE[cause])
    (tmp_path / "good").write_bytes(WEIGHTS)
    result = run(build, "--listen", "127.0.0.1:0", "--preload", tmp_path / "bad")
    assert result.returncode == 1 and cause in result.stderr and str(tmp_path / "bad") in result.stderr


def bytes_file(metadata=None, dtype="U8", **tensors):
    header, data = {"__metadata__": metadata or {}}, b""
    for name, values in tensors.items():
        offsets = [len(data), len(data) + len(values)]
        header[name] = {"dtype": dtype, "shape": [len(values)], "data_offsets": offsets}
        data += bytes(values)
    return safetensors(header, data)


def test_an_index_loads_its_shards_and_any_number_of_files_may_be_given(start_daemon, tmp_path):
    flags = []
    for i in range(100):
        (tmp_path / f"shard{i}").write_bytes(bytes_file(**{f"w{i}": [i], "tied": [i]}))
        flags.append(f"--preload=single{i}={tmp_path}/shard{i}")
    weight_map = {"tied": "shard7", **{f"w{i}": f"shard{i}" for i in range(100)}}
    (tmp_path / "index.json").write_text(json.dumps({"metadata": {}, "weight_map": weight_map}, indent=2))
    client = start_daemon(*flags, "--preload", f"model={tmp_path}/index.json").connect()
    assert client.stats()["tensors"] == 200 + 101
    assert [client.get(name)[0] for name in ("/model/w99", "/model/tied", "/single98/tied")] == [99, 7, 98]


def test_metadata_may_hold_anything(start_daemon, tmp_path):
    (tmp_path / "nul").write_bytes(bytes_file({"a\0b": "c\0d"}, **{"\\u0000": [1]}))
    (tmp_path / "brace").write_bytes(struct.pack("<Q", ord("{")) + b"{}".ljust(ord("{")))
    client = start_daemon("--preload", tmp_path / "nul", "--preload", tmp_path / "brace").connect()
    assert client.get("/\\u0000") == [1]


def ladder(smallest, steps):
    """The first 128 values of a float format: the spacing doubles after each `steps` normal ones."""
    spacings = smallest * 2.0 ** np.maximum(np.arange(127) // steps - 1, 0)
    positive = np.concatenate([[0], np.cumsum(spacings)])
    return np.concatenate([positive, -positive])


def test_8_bit_floats_are_widened_exactly(start_daemon, tmp_path):
    expected = {
        "F8_E4M3": ladder(2**-9, 8),
        "F8_E4M3FNUZ": ladder(2**-10, 8),
        "F8_E5M2": ladder(2**-16, 4),
        "F8_E5M2FNUZ": ladder(2**-17, 4),
        "F8_E8M0": 2.0 ** np.arange(-127, 129),
    }
    assert [np.max(values[:124]) for values in expected.values()] == [352, 176, 57344, 28672, 2**-4]
    expected["F8_E4M3"][[127, 255]] = expected["F8_E8M0"][255] = np.nan
    expected["F8_E4M3FNUZ"][128] = expected["F8_E5M2FNUZ"][128] = np.nan
    expected["F8_E5M2"][124:128] = expected["F8_E5M2"][252:] = np.nan
    expected["F8_E5M2"][[124, 252]] = np.inf, -np.inf
    for dtype in expected:
        (tmp_path / dtype).write_bytes(bytes_file(dtype=dtype, **{dtype: range(256)}))
    client = start_daemon(*[f"--preload={tmp_path / dtype}" for dtype in expected]).connect()
    for dtype, values in expected.items():
        found = client.call("convert", {"ref": f"/{dtype}"}, dtype="float64")
        np.testing.assert_array_equal(found, values)
        assert (np.signbit(found) == np.signbit(values))[values == 0].all()
