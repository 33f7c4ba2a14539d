"""tensorctl against a real daemon: calls, printing, output files, commands and exit codes."""

import io
import json
import os
import pty
import re
import resource
import signal
import socket
import subprocess
import tempfile

import msgpack
import numpy as np
import pytest
from tools import Tool

GRAPH = {
    "constants": {"two": 2},
    "inputs": {"x": [1, 2]},
    "nodes": [{"op": "mul", "inputs": ["x", "two"], "outputs": ["y"]}],
    "outputs": ["y"],
}


@pytest.fixture
def ctl(shared_daemon, tmp_path):
    return Tool("tensorctl", shared_daemon.address, tmp_path)


def test_a_call_from_file_to_file(ctl, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(6, dtype="float32").reshape(2, 3))
    assert ctl("reduce_sum", "x.npy", "axes=1", "-o", "y.npy") == ""
    expected = io.BytesIO()
    np.save(expected, np.array([3, 12], "float32"))
    assert (tmp_path / "y.npy").read_bytes() == expected.getvalue()


@pytest.mark.parametrize(
    ("words", "printed"),
    [
        ("add 1 -2.5", "-1.5"),
        ("add -.5 -- -1", "-1.5"),
        ("neg -inf", "inf"),
        ("div 7 2 --dtype int8", "3"),
        ("add [18446744073709551614] 1 --dtype uint64", "[18446744073709551615]"),
        ("div 1 [-0,0,NaN]", "[-inf  inf  nan]"),
        ("not [True,false]", "[False  True]"),
        ("ones shape=1,2 dtype=int32", "[[1 1]]"),
        ("ones shape=(2,)", "[1. 1.]"),
        ("ones shape=[]", "1.0"),
        ("slice [1,2,3] starts=None, ends=0 steps=-1", "[3. 2.]"),
        ("einsum [1,2] [3,4] equation=i,i->", "11.0"),
        ("reduce_sum [1,2] keepdims=True", "[3.]"),
        ("top_k [1,3,2] k=1", "[3.]\n\n[1]"),
        ("div [1] 3 --precision 3", "[0.333]"),
        ("div [1] 3 --dtype bf16", "[0.334]"),
    ],
)
def test_literals_and_settings(ctl, words, printed):
    assert ctl(*words.split()) == printed + "\n"


def printable_arrays():
    random = np.random.default_rng(1)
    special = [0.0, -0.0, np.nan, np.inf, -np.inf, 1.5]
    for dtype in ["float16", "float32", "float64"]:
        for shape, scale in [((), 1), ((), 1e-6), ((30,), 10), ((2, 3, 9), 1e-3), ((40, 40), 1e4)]:
            yield (random.uniform(-1, 1, shape) * scale).astype(dtype)
        yield (1 + random.random((3, 20))).round(2).astype(dtype)
        yield np.array(special, dtype)
        yield np.array([*special, 1e-5], dtype)
    for dtype in ["complex64", "complex128"]:
        yield (random.random((2, 7)) + 1j * random.normal(size=(2, 7)).round(1)).astype(dtype)
        yield np.array([complex(np.nan, 1), complex(1e10, np.inf), -1j], dtype)
        yield from (np.array(value, dtype) for value in [2j, 1 - 0.1j, complex(1e20, np.nan)])
    yield from map(np.array, [[1e-300, 1e5], [1e100], 1e16, 123456789.0, [99999999.0], [0.1, 100.0], True])
    yield np.array([16777216, 33554450], "float32")
    yield np.array([[True, False], [True, True]])
    yield np.array([0, 2**64 - 1], "uint64")
    yield np.arange(-700, 700)
    yield np.arange(7 * 2 * 100).reshape(7, 2, 100)
    yield np.zeros((3, 0))
    yield np.ones((1,) * 30 + (20,))


def test_prints_as_numpy_does(ctl):
    for array in printable_arrays():
        assert ctl("identity", "-", stdin=array) == f"{array!s}\n"
    matrix = np.arange(1200).reshape(30, 40)
    with np.printoptions(threshold=matrix.size):
        assert ctl("identity", "-", "--full", "--column-major", stdin=matrix) == f"{matrix}\n"


@pytest.mark.parametrize(
    "array",
    [
        np.array([[0.1, np.nan], [np.inf, -np.inf], [-0.0, 5e-324]]),
        np.array([0.1, 3e38], "float32"),
        np.array([2**64 - 1], "uint64"),
        np.array([-(2**63)]),
        np.array([1 + 0.1j], "complex64"),
        np.array(True),
        np.zeros((0, 2), "float16"),
    ],
    ids=lambda array: array.dtype.name,
)
def test_json_is_strict_and_reads_back_exactly(ctl, array):
    printed = ctl("identity", "-", "--json", stdin=array)
    (output,) = json.loads(printed, parse_constant=pytest.fail)["outputs"]
    assert (output["dtype"], tuple(output["shape"])) == (array.dtype.name, array.shape)
    again = ctl.array("identity", "-", stdin=printed)
    assert (again.dtype, again.shape, again.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_each_output_goes_where_it_is_sent(ctl, tmp_path):
    ctl("svd", "[[3,0],[0,4],[0,0]]", "-o", "/dev/null", "-o", "@singular", "-o", "vh.npy", "--column-major")
    assert ctl("get", "singular") == "[4. 3.]\n"
    vh = np.load(tmp_path / "vh.npy")
    assert np.isfortran(vh) and abs(vh).tolist() == [[0, 1], [1, 0]]
    ctl("drop", "singular")


def test_an_output_file_keeps_its_mode_and_its_links(ctl, tmp_path):
    target = tmp_path / "target.npy"
    target.touch(0o600)
    (tmp_path / "link.npy").symlink_to(target)
    ctl("neg", "1", "-o", "link.npy")
    assert np.load(target) == -1 and target.stat().st_mode & 0o777 == 0o600


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("add [1,2] [1,2,3]", 1),
        ("top_k [1] k=1", 2),
        ("neg 1 --connect unix:absent", 3),
        ("neg 1 --dtype bfloat16", 4),
        ("ones shape=1000", 4),
        ("top_k [1] k=1 -o /dev/full", 4),
    ],
)
def test_a_failure_leaves_an_existing_output_alone(ctl, tmp_path, words, code):
    (tmp_path / "y.npy").write_text("precious")
    ctl.fails(code, "-o", "y.npy", *words.split(), preexec_fn=limit_file_size)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("y.npy", "precious")]


def test_resident_tensors(ctl):
    assert "ref: /ctl/x" in ctl("put", "ctl/x", "[[1,2]]", "--dtype", "f32", "--pack", "--ttl-ms", "600000")
    assert ctl("add", "@ctl/x", "@/ctl/x") == "[[2. 4.]]\n"
    assert ctl("list", "ctl/") == "/ctl/x\tfloat32\t[1, 2]\t8 bytes\n"
    assert ctl.json("drop", "@ctl/x") == {"dropped": True}
    assert "not_found" in ctl.fails(1, "get", "ctl/x")


def test_graphs(ctl, tmp_path):
    (tmp_path / "graph.json").write_text(json.dumps(GRAPH))
    assert ctl("run", "graph.json") == "[2. 4.]\n"
    assert ctl("run", "graph.json", "x=-", stdin="5\n6\n") == "[10. 12.]\n"
    assert ctl.json("prepare", "scale", "graph.json", "two=3") == {"inputs": ["x"]}
    assert ctl("run", "@scale", "x=[7]") == "[21.]\n"
    (prepared,) = ctl.json("list", "scale")["prepared"]
    assert ctl("list", "scale") == f"/scale\tgraph\t\t{prepared['bytes']} bytes\n"
    ctl("drop", "scale")


def test_a_graph_file_with_a_loop_and_its_profile(ctl, tmp_path):
    test = {"op": "compare", "inputs": ["s", "limit"], "config": {"direction": "lt"}, "outputs": ["go"]}
    step = {"op": "mul", "inputs": ["t", 2], "outputs": ["next"]}
    cond = {"inputs": ["s"], "nodes": [test], "outputs": ["go"]}
    body = {"inputs": ["t"], "nodes": [step], "outputs": ["next"]}
    loop = {"op": "while", "inputs": ["x"], "config": {"cond": cond, "body": body}, "outputs": ["y"]}
    (tmp_path / "loop.json").write_text(json.dumps({"nodes": [loop], "outputs": ["y"]}))
    run = ["run", "loop.json", "x=3", "limit=100"]
    assert ctl(*run) == "192.0\n"
    assert ctl(*run, "--profile").startswith("192.0\n\n") and "#" * 20 in ctl(*run, "--profile")
    assert {"nodes", "kernel", "shapes", "us"} <= set(ctl.json(*run, "--profile")["profile"][0])
    assert ctl.array(*run, "--profile") == 192


def test_null_leaves_out_an_optional_input(ctl):
    assert ctl("layer_norm", "[1,3]", "null", "[5,5]", "epsilon=0", "--dtype", "float32") == "[4. 6.]\n"


def test_a_profile_is_a_table_with_bars_slowest_first(tmp_path):
    inner = [{"nodes": [0], "kernel": "add", "shapes": [[3]], "us": 15.0, "calls": 2}]
    steps = [
        {"nodes": [0, 1, 2, 5], "kernel": "scan", "shapes": [[2, 3], []], "us": 25.0, "steps": inner},
        {"nodes": [3], "kernel": "gemm\x1b[m", "shapes": [[2, 3], [3, 4]], "us": 75.0},
        {"nodes": [4], "kernel": "view", "shapes": [], "us": 0.0},
    ]
    with tempfile.TemporaryDirectory() as folder:
        tool = Tool("tensorctl", f"unix:{folder}/peer", tmp_path)
        with (
            socket.create_server(f"{folder}/peer", family=socket.AF_UNIX) as listener,
            tool.start("run", "@model", "--profile") as process,
            listener.accept()[0] as stream,
        ):
            _, msgid, _, (body,) = msgpack.unpackb(stream.recv(4096))
            stream.sendall(msgpack.packb([1, msgid, None, {"outputs": [], "profile": steps}]))
            printed = process.stdout.read().decode()
    assert body == {"graph": "/model", "profile": True}
    assert [line.rstrip() for line in printed.splitlines()] == [
        "",
        "          us   share                        kernel   nodes       shapes",
        "        75.0   75.0%  ####################  gemm?[m  3           [2,3] [3,4]",
        "        25.0   25.0%  #######               scan     0-2,5       [2,3] []",
        "        15.0   15.0%  ####                    add    0           [3], 2 times",
        "         0.0    0.0%                        view     4",
        "       100.0  in all",
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_graph_as_windows_saves_it(ctl, tmp_path, encoding):
    (tmp_path / "graph.json").write_text(json.dumps(GRAPH, indent=2), encoding, newline="\r\n")
    assert ctl("run", "graph.json") == "[2. 4.]\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"inputs": {"x": [NaN, NaN]},\n "a": [NaN, oops]}', "line 2, column 13: invalid JSON"),
        ('{"nodes": [], "nodes": []}', "line 1, column 15: invalid JSON: duplicate"),
        ('{"nodes": [], "outputs": [], "inptus": {}}', 'the nearest is "inputs"'),
        ('{"nodes": [], "outputs": [], "inputs": [1]}', "from names to tensors"),
        (json.dumps({**GRAPH, "constants": {"x": 1}}), "both an input and a constant"),
        ("[]", 'an object with "nodes"'),
    ],
)
def test_a_faulty_graph_file(ctl, text, message):
    assert message in ctl.fails(2, "run", "-", stdin=text)


def test_questions_about_the_daemon(ctl, client):
    assert ctl("ping") == "pong\n"
    assert ctl.json("info") == client.info()
    assert "\nmemory:\n  used: " in ctl("stats")
    assert {op["name"] for op in ctl.json("ops")["ops"]} <= set(ctl("ops").split())
    explained = ctl("ops", "top_k")
    assert explained.startswith("Usage: tensorctl top_k x k=... [axis=...] [largest=...]\n")
    assert "Outputs: values, indices" in explained and "axis: int, default -1" in explained
    assert "\n  indices: indices, of an int or a float dtype\n" in ctl("ops", "index_select")
    assert "\n  like: any dtype; only its dtype and shape are read\n" in ctl("ops", "convert_like")
    assert re.search(r"\n  seed: .*\bint64", ctl("ops", "random_normal"))
    assert set(ctl.json("neg", "1", "--timing")["timing"]) == {"queue_us", "run_us"}


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("add [1,2] [1,2,3]", 1, "shape_mismatch: add:"),
        ("matmull 1 1", 1, "matmul"),
        ("", 2, "give an op"),
        ("neg 1 --profile", 2, "--profile is for run"),
        ("neg 1 --bogus", 2, "--bogus"),
        ("neg absent.npy", 2, "absent.npy: No such file"),
        ("neg [1,", 2, "invalid JSON"),
        ("neg [1,000]", 2, "invalid JSON"),
        ("neg [1e999]", 2, "overflow"),
        ("add 1 1 --dtype float", 2, "not a dtype"),
        ("ones shape=1 --dtype int8", 2, "dtype=NAME"),
        ("ones shape=1 shape=2", 2, "set twice"),
        ("put x", 2, "usage: tensorctl put NAME INPUT"),
        ("ping -o x.npy", 2, "returns no tensor"),
        ("neg 1 -o y.csv", 2, "-o writes .npy"),
        ("ping --connect 7654", 2, "HOST:PORT"),
        ("ping --connect unix:absent", 3, "cannot connect to unix:absent"),
        ("neg 1 -o absent/y.npy", 4, "cannot write absent/y.npy"),
    ],
)
def test_exit_codes(ctl, words, code, message):
    assert message in ctl.fails(code, *words.split())


def test_a_refusal_as_json(ctl):
    finished = ctl.run("inv", "[[0]]", "--json")
    error = json.loads(finished.stdout)["error"]
    assert (finished.returncode, error["code"], error["retryable"]) == (1, "singular_matrix", False)


def test_the_token(start_daemon, tmp_path):
    (tmp_path / "token").write_text("a long enough secret\r\n")
    ctl = Tool("tensorctl", start_daemon("--token-file", tmp_path / "token").address, tmp_path)
    assert "--token-file" in ctl.fails(1, "neg", "1")
    assert ctl("neg", "1", "--token-file", "token") == "-1.0\n"
    ctl.env["TENSORD_TOKEN"] = "a long enough secret"
    assert ctl("neg", "1") == "-1.0\n"


def test_waiting_shows_on_a_terminal_and_can_be_cut_short(start_daemon, tmp_path):
    ctl = Tool("tensorctl", start_daemon("--debug-ops").address, tmp_path)
    assert "deadline_exceeded" in ctl.fails(1, "debug_sleep", "ms=60000", "--deadline-ms", "10")
    assert "within 50 ms" in ctl.fails(3, "debug_sleep", "ms=60000", "--timeout", "0.05")
    screen, terminal = pty.openpty()
    with ctl.start("debug_sleep", "ms=60000", stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        shown = os.read(screen, 100)
        process.kill()
    os.close(screen)
    assert b"waiting for the daemon" in shown
