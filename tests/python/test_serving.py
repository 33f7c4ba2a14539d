"""Loaded models: their signatures, the operator's files and SIGHUP, and the clients that drive them."""

import json
import signal
import threading

import numpy as np
import pytest
import tensord
from daemons import fetch, run, wait_until
from model_files import affine, initializer, model, operator, port, scaler
from raw import arrays, dense, node
from test_preload import WEIGHTS as SAFETENSORS
from tools import Tool

WEIGHTS = np.arange(6, dtype="float32").reshape(3, 2)
X = np.float32([[1, 0, 2], [0, 1, 1]])
SIGNATURE = {
    "inputs": [
        {"name": "x", "dtype": "float32", "shape": ["batch", 3]},
        {"name": "shift", "dtype": "float32", "shape": ["batch", None]},
    ],
    "outputs": [{"name": name, "dtype": "float32", "shape": ["batch", 2]} for name in "yz"],
}


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def test_a_model_is_described_and_its_outputs_are_named(raw):
    assert raw.call("load", {"name": "m", "onnx": affine(WEIGHTS)}) == SIGNATURE
    assert raw.call("describe", {"name": "m"}) == SIGNATURE
    result = raw.call("run", {"graph": "m", "inputs": {"shift": [[1]], "x": X.tolist()}})
    assert [(x["name"], x["dtype"]) for x in result["outputs"]] == [("y", "float32"), ("z", "float32")]
    np.testing.assert_array_equal(arrays(result), [X @ WEIGHTS, X @ WEIGHTS + 1])

    inputs = {"x": dense(X), "shift": result["outputs"][0]}  # an output goes back in as it came
    stored = raw.call("run", {"graph": "m", "inputs": inputs, "store": [None, "kept"]})["outputs"][1]
    assert (stored["name"], stored["ref"]) == ("z", "kept")
    np.testing.assert_array_equal(arrays(raw.call("get", {"name": "kept"}))[0], 2 * X @ WEIGHTS)


def test_any_prepared_graph_is_described(raw):
    nodes = [node("add", ["a", {"ref": "later"}], "b"), node("mul", "b two", "c")]
    raw.call("prepare", {"name": "g", "nodes": nodes, "outputs": ["c", "b"], "constants": {"two": 2}})
    ports = [{"name": name, "dtype": None, "shape": None} for name in "acb"]
    assert raw.call("describe", {"name": "g"}) == {"inputs": ports[:1], "outputs": ports[1:]}
    raw.call("put", {"name": "later", "tensor": 1})
    assert "name" not in raw.call("run", {"graph": "g", "inputs": {"a": 1}})["outputs"][0]
    assert "holds a tensor" in raw.refusal("describe", {"name": "later"})["message"]


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        ({"ex": [1]}, "invalid_request", 'no input "ex"; the model takes "x" float32["batch",3], "shift"'),
        ({"x": None}, "invalid_request", 'needs the input "x"; the model takes'),
        (
            {"x": dense(X.astype("f8"))},
            "dtype_mismatch",
            'float64[2,3], but the model expects float32["batch",3]',
        ),
        ({"x": dense(X[:, :2])}, "shape_mismatch", '"x" is float32[2,2], but the model expects'),
        ({"shift": 1}, "shape_mismatch", 'expects float32["batch",?]'),
        ({"shift": [[1e300]]}, "dtype_mismatch", '"shift": the value'),
        ({"shift": [[1], [2], [3]]}, "shape_mismatch", '"batch" is 2 in "x" but 3 in "shift"'),
        ({"x": {"ref": "ints"}}, "dtype_mismatch", '"x" is int64[2,3]'),
    ],
)
def test_a_wrong_input_is_refused_with_what_is_expected(raw, changes, code, words):
    raw.call("load", {"name": "m", "onnx": affine(WEIGHTS)})
    raw.call("put", {"name": "ints", "tensor": dense(X.astype("int64"))})
    error = raw.refusal("run", {"graph": "m", "inputs": {"x": dense(X), "shift": [[0]], **changes}})
    assert error["code"] == code and words in error["message"]


def test_long_literals_and_bools_take_the_declared_dtype(raw):
    ports = [port("pick", "bool", None), port("a", "uint8", None)]
    onnx = model(
        [operator("Where", "pick a zero", "y")],
        ports,
        [port("y", "uint8", None)],
        [initializer("zero", np.uint8([0]))],
    )
    raw.call("load", {"name": "m", "onnx": onnx})
    for count in (2, 300, 6000):
        inputs = {"pick": [True, False] * (count // 2), "a": [7] * count}
        (y,) = arrays(raw.call("run", {"graph": "m", "inputs": inputs}))
        assert y.dtype == "uint8" and y.tolist() == [7, 0] * (count // 2)


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"onnx": 1},
        {"onnx": scaler(1)[:-9]},
        {"onnx": scaler(1), "files": [1]},
        {"onnx": scaler(1), "files": {"a": 1}},
    ],
)
def test_a_failed_load_leaves_the_name_alone(raw, body):
    raw.call("load", {"name": "m", "onnx": affine(WEIGHTS)})
    assert not raw.refusal("load", {"name": "m", **body})["retryable"]
    assert raw.call("describe", {"name": "m"}) == SIGNATURE


def test_the_file_does_not_stay_beside_the_weights(start_daemon, tmp_path):
    table = np.ones((2048, 1024), "float32")
    onnx = model(
        [operator("Add", "x t", "y")],
        [port("x", "float32")],
        [port("y", "float32", 2048, 1024)],
        [initializer("t", table)],
    )
    client = start_daemon("--max-memory", "24M").connect()
    loaded = client.load(write(tmp_path / "m.onnx", onnx))
    assert client.stats()["memory"]["used"] < 1.3 * table.nbytes
    loaded.drop()
    assert client.stats()["memory"]["used"] < 0.3 * table.nbytes


# ---- Clients


@pytest.mark.parametrize("location", ["w.data", "weights/" + "w" * 107, "weights/" + "w" * 200])
def test_the_clients_find_external_data(client, shared_daemon, tmp_path, location):
    path = write(tmp_path / "model/m.onnx", affine(WEIGHTS, location))
    with pytest.raises(tensord.Error, match=location[:20]):
        client.load(path)
    (path.parent / location).parent.mkdir(exist_ok=True)
    (path.parent / location).symlink_to(write(tmp_path / "blob", WEIGHTS.tobytes()))
    loaded = client.load(path)
    assert (loaded.inputs, loaded.outputs, loaded.signature) == (("x", "shift"), ("y", "z"), SIGNATURE)
    np.testing.assert_array_equal(loaded(X, shift=[[1]]), [X @ WEIGHTS, X @ WEIGHTS + 1])

    ctl = Tool("tensorctl", shared_daemon.address, tmp_path)
    assert ctl.json("load", "external", "model/m.onnx") == SIGNATURE
    np.testing.assert_array_equal(client.model("/external")(X, [[0]])[0], X @ WEIGHTS)
    assert client.drop("/external")


def test_no_client_sends_a_file_from_outside_the_folder(client, shared_daemon, tmp_path):
    write(tmp_path / "secret", np.float32([3]).tobytes())
    path = write(tmp_path / "model/m.onnx", scaler(0, "../secret"))
    with pytest.raises(tensord.Error, match="secret"):
        client.load(path)
    assert "secret" in Tool("tensorctl", shared_daemon.address, tmp_path).fails(1, "load", "m", path)


def test_tensorctl_describes_and_runs_a_model(start_daemon, tmp_path):
    daemon = start_daemon("--preload", write(tmp_path / "affine.onnx", affine(WEIGHTS)))
    ctl = Tool("tensorctl", daemon.address, tmp_path)
    assert ctl("describe", "affine").splitlines()[1:3] == [
        "input\tshift\tfloat32\t[batch, ?]",
        "output\ty\tfloat32\t[batch, 2]",
    ]
    np.save(tmp_path / "x.npy", X[:1])
    words = ("run", "@affine", "x=x.npy", "shift=[[1]]")
    assert ctl(*words) == "y:\n[[ 8. 11.]]\n\nz:\n[[ 9. 12.]]\n"
    assert [output["name"] for output in ctl.json(*words)["outputs"]] == ["y", "z"]


def test_tensord_bench_makes_up_a_models_inputs(start_daemon, tmp_path):
    daemon = start_daemon("--preload", write(tmp_path / "affine.onnx", affine(WEIGHTS)))
    bench = Tool("tensord-bench", daemon.address, tmp_path)
    for words in (["@affine"], ["affine.onnx", "--shape", "x=5,3", "--connections", 2]):
        report = bench.json("--model", *words, "--requests", 20, "--verify")
        assert (report["replies_received"], report["errors"]) == (20, 0)
    assert "expects" in bench.fails(1, "--model", "affine.onnx", "--shape", "x=5,4")
    assert daemon.connect().list()["graphs"] == ["/affine"]


# ---- The operator's files


def graph_file(factor, **extra):
    return json.dumps(
        {"nodes": [node("mul", "x k", "y")], "outputs": ["y"], "constants": {"k": factor}, **extra}
    )


def factor_of(client, name):
    return client.run(name, x=[1])[0]


def reload(daemon):
    before = daemon.log().count(" reloaded")
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: daemon.log().count(" reloaded") > before)


def test_graph_files_are_preloaded_as_tensorctl_reads_them(start_daemon, tmp_path):
    (tmp_path / "plain").write_text(graph_file(2, inputs={"x": 5}))
    (tmp_path / "wide.json").write_text(graph_file(float("inf")), "utf-16")
    (tmp_path / "tied.json").write_text(graph_file({"ref": "/layer.bias"}), "utf-8-sig")
    files = [
        f"named/deep={tmp_path}/plain",
        tmp_path / "wide.json",
        tmp_path / "tied.json",
        write(tmp_path / "w", SAFETENSORS),
    ]
    client = start_daemon(*[f"--preload={file}" for file in files]).connect()
    assert [factor_of(client, name) for name in ("/named/deep", "/wide", "/tied")] == [2, np.inf, -1]


def test_a_folder_of_models_and_what_sighup_finds_in_it(start_daemon, tmp_path):
    files = {
        "flat.onnx": 1,
        "nested/model.onnx": 2,
        "triton/9/model.onnx": 9,
        "triton/10/model.onnx": 10,
        ".hidden.onnx": 0,
    }
    for path, factor in files.items():
        write(tmp_path / path, scaler(factor))
    write(tmp_path / "triton/config.pbtxt", b"")
    write(tmp_path / "triton/11/model.onnx.partial", b"")
    write(tmp_path / "notes/readme", b"")
    daemon = start_daemon("--model-dir", tmp_path)
    client = daemon.connect()

    def factors():
        return {name: factor_of(client, name) for name in client.list()["graphs"]}

    assert factors() == {"/flat": 1, "/nested": 2, "/triton": 10}
    write(tmp_path / "triton/11/model.onnx", scaler(11))
    write(tmp_path / "added.onnx", scaler(0, "added.data"))
    write(tmp_path / "added.data", np.float32([4]).tobytes())
    (tmp_path / "flat.onnx").unlink()
    reload(daemon)
    assert factors() == {"/added": 4, "/flat": 1, "/nested": 2, "/triton": 11}
    assert daemon.log().count("model_loaded") == 5 and "model_missing" in daemon.log()

    (tmp_path / "triton/11/model.onnx").unlink()
    write(tmp_path / "new.data", np.float32([5]).tobytes()).rename(tmp_path / "added.data")
    reload(daemon)
    assert factors() == {"/added": 5, "/flat": 1, "/nested": 2, "/triton": 10}


@pytest.mark.parametrize(
    ("suffix", "contents"), [("onnx", scaler), ("json", lambda k: graph_file(k).encode())]
)
def test_no_request_fails_while_a_model_is_replaced(start_daemon, tmp_path, suffix, contents):
    path = write(tmp_path / f"m.{suffix}", contents(1))
    daemon = start_daemon("--preload", path, "--http", "127.0.0.1:0")
    client, seen, is_done = daemon.connect(), [], threading.Event()

    def call():
        try:
            while not is_done.is_set():
                seen.append(factor_of(client, "/m"))
        except tensord.Error as error:
            seen.append(error)

    caller = threading.Thread(target=call)
    caller.start()
    try:
        for factor in range(2, 8):
            for data, expected in ((contents(factor)[: 3 * factor], factor - 1), (contents(factor), factor)):
                write(tmp_path / "next", data).rename(path)
                reload(daemon)
                assert factor_of(client, "/m") == expected
                assert f"tensord_reload_failed {int(expected != factor)}" in fetch(daemon, "/metrics")[1]
    finally:
        is_done.set()
        caller.join()
    assert seen and seen == sorted(seen)
    assert daemon.log().count("reload_failed") == 6


def test_batch_is_set_by_the_flag_and_by_each_client(start_daemon, tmp_path):
    path = write(tmp_path / "m.onnx", scaler(2))
    (tmp_path / "g.json").write_text(graph_file(2))
    daemon = start_daemon("--model-dir", tmp_path, "--batch", "m=8", "--batch", "/later=3")
    client, ctl = daemon.connect(), Tool("tensorctl", daemon.address, tmp_path)
    write(tmp_path / "later.onnx", scaler(2))
    reload(daemon)
    client.load(path, "/loaded", batch=4)
    ctl("prepare", "graph", "g.json", "--batch", 5)
    assert ctl("load", "tool", path, "--batch", 6).endswith("batch\t6\n")
    batches = {name: client.describe(name)["batch"] for name in client.list()["graphs"]}
    assert batches == {"/m": 8, "/later": 3, "/loaded": 4, "/graph": 5, "/tool": 6}
    report = Tool("tensord-bench", daemon.address, tmp_path).json(
        "--model", path, "--batch", 4, "--connections", 4, "--requests", 50, "--verify"
    )
    assert report["errors"] == report["mismatches"] == 0


def test_only_preloaded_models_have_metrics(start_daemon, tmp_path):
    (tmp_path / "g").write_text(graph_file(2))
    daemon = start_daemon("--preload", f'a"b\\\n={tmp_path}/g', "--http", "127.0.0.1:0")
    client = daemon.connect()
    client.prepare(lambda ops, x: ops.neg(x), "/own")(1)
    for _ in range(3):
        factor_of(client, '/a"b\\\n')
    with pytest.raises(tensord.InvalidRequest):
        client.run('/a"b\\\n', wrong=1)
    metrics, label = fetch(daemon, "/metrics")[1], r'model="a\"b\\\n"'
    assert f'tensord_model_requests_total{{{label},code="ok"}} 3\n' in metrics
    assert f'tensord_model_requests_total{{{label},code="invalid_request"}} 1\n' in metrics
    assert f"tensord_model_run_seconds_count{{{label}}} 3\n" in metrics
    assert f"tensord_model_loads_total{{{label}}} 1\n" in metrics
    assert 'model="own"' not in metrics


@pytest.mark.parametrize(
    ("files", "flag", "cause"),
    [
        ({"m.onnx": scaler(1)[:30]}, "--model-dir={}", "m.onnx: "),
        ({"m.onnx": scaler(1), "m/model.onnx": scaler(2)}, "--model-dir={}", 'would both be "/m"'),
        ({}, "--batch=m=2", 'no model or graph is preloaded as "/m"'),
        ({}, "--model-dir={}/none", "No such file"),
        ({}, "--preload=m={}/none.onnx", "No such file"),
        ({"g": b'{"nodes": [}'}, "--preload={}/g", "line 1, column 12"),
        ({"g": b'{"nodes": [], "output": []}'}, "--preload={}/g", 'the nearest is "outputs"'),
        ({"g": graph_file(1).replace("mul", "mull").encode()}, "--preload={}/g", "mull"),
        ({"g": graph_file({"ref": "/none"}).encode()}, "--preload={}/g", 'no shared tensor "/none"'),
    ],
)
def test_a_bad_file_stops_the_start(build, tmp_path, files, flag, cause):
    for name, data in files.items():
        write(tmp_path / name, data)
    result = run(build, "--listen", "127.0.0.1:0", flag.format(tmp_path))
    assert result.returncode == 1 and cause in result.stderr
