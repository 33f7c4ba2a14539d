"""--listen http://: JSON calls, the inference protocol, access, and clients that misbehave."""

import base64
import contextlib
import http.client
import json
import re
import signal
import socket

import numpy as np
import pytest
from daemons import wait_until
from model_files import affine, model, operator, port, scaler
from raw import node

HTTP = ("--listen", "http://127.0.0.1:0", "--workers", 2, "--debug-ops")
WEIGHTS = np.arange(6, dtype="float32").reshape(3, 2)
DATATYPES = {"BOOL": "bool", "FP16": "float16", "FP32": "float32", "FP64": "float64"} | {
    f"{sign}int{bits}".upper(): f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
SLEEP = b'{"config": {"ms": 60000}}'


class Web:
    """One connection, which is never opened again."""

    def __init__(self, daemon):
        number = int(re.search(r"http://127\.0\.0\.1:(\d+)", daemon.log())[1])
        self.socket = socket.create_connection(("127.0.0.1", number), timeout=30)
        self.file = self.socket.makefile("rb")

    def close(self):
        self.file.close()
        self.socket.close()

    def send(self, path, body=b"", method="POST", **headers):
        headers = {"Host": "localhost", "Content_Length": len(body), **headers}
        lines = [f"{key.replace('_', '-')}: {value}" for key, value in headers.items() if value is not None]
        self.socket.sendall("\r\n".join([f"{method} {path} HTTP/1.1", *lines, "", ""]).encode() + body)

    def receive(self, has_body=True):
        status = int(self.file.readline().split()[1])
        self.headers = http.client.parse_headers(self.file)
        body = self.file.read(int(self.headers.get("Content-Length", 0))) if has_body else b""
        length = int(self.headers.get("Inference-Header-Content-Length", len(body)))
        self.binary = body[length:]
        return status, json.loads(body[:length] or "null")

    def post(self, path, body=b"", **headers):
        self.send(path, body if isinstance(body, bytes) else json.dumps(body).encode(), **headers)
        return self.receive()

    def get(self, path, **headers):
        return self.post(path, method="GET", **headers)

    def call(self, method, body=b"", **headers):
        status, result = self.post(f"/rpc/{method}", body, **headers)
        assert status == 200, result
        return result

    def refusal(self, path=None, body=b"", **headers):
        status, error = self.post(path, body, **headers) if path else self.receive()
        assert error["error"] == f"{error['code']}: {error['message']}"
        return status, error["code"]

    def has_ended(self):
        return self.file.read(1) == b""


@pytest.fixture
def connect():
    with contextlib.ExitStack() as cleanup:
        yield lambda daemon: cleanup.enter_context(contextlib.closing(Web(daemon)))


@pytest.fixture(scope="module")
def daemon(start_session_daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "affine" / "3").mkdir(parents=True)
    (folder / "affine" / "3" / "model.onnx").write_bytes(affine(WEIGHTS))
    return start_session_daemon(*HTTP, "--model-dir", folder)


@pytest.fixture
def web(daemon, connect):
    yield connect(daemon)
    daemon.check()


def encoded(data):
    return {"base64": base64.b64encode(data).decode()}


def tensor(name, array, **fields):
    datatype = next(key for key, dtype in DATATYPES.items() if dtype == array.dtype)
    return {"name": name, "datatype": datatype, "shape": array.shape, **(fields or {"data": array.tolist()})}


def affine_request(rows=1):
    return {"inputs": [tensor("x", np.ones((rows, 3), "f4")), tensor("shift", np.ones((rows, 2), "f4"))]}


def samples(dtype, count):
    bits = np.random.default_rng(1).integers(0, 256, count * np.dtype(dtype).itemsize, "uint8")
    if dtype == "bool":
        return bits > 127
    if np.dtype(dtype).kind != "f":
        return np.append(bits.view(dtype), np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype))
    limits = np.finfo(dtype)
    edges = [
        np.nan,
        np.inf,
        -np.inf,
        -0.0,
        0,
        1,
        0.1,
        1e-3,
        100,
        limits.max,
        limits.tiny,
        limits.smallest_subnormal,
    ]
    numbers = bits.view(dtype)
    return np.append(numbers[~np.isnan(numbers)], np.array(edges, dtype))


# ---- /rpc ----


def test_methods_take_and_give_json(web):
    assert web.call("add", {"inputs": [[1, 2], 10]}) == {
        "outputs": [{"dtype": "float64", "shape": [2], "values": [11, 12]}]
    }
    assert web.call("ping") == "pong"
    name = 'a "\\\n\u00e9\u20ac\U0001f600'
    assert (
        web.call("put", {"name": name, "tensor": {"dtype": "complex64", "values": [[0.1, -2]]}})["ref"]
        == name
    )
    assert web.call("get", {"name": name})["outputs"][0]["values"] == [[0.1, -2]]
    assert web.call("list", {"prefix": "nothing"}) == {"tensors": [], "graphs": []}


@pytest.mark.parametrize("method", ["ops", "info"])
def test_a_result_is_the_same_as_in_messagepack(web, daemon, method):
    assert web.call(method) == daemon.connect().request(method, {})


@pytest.mark.parametrize("dtype", DATATYPES.values())
def test_every_value_survives(web, dtype):
    x = samples(dtype, 20000)
    web.call("put", {"name": "x", "tensor": {"dtype": dtype, "values": x.tolist()}})
    assert web.call("get", {"name": "x", "tensors": "bytes"})["outputs"][0]["data"] == encoded(x.tobytes())
    assert np.array(web.call("get", {"name": "x"})["outputs"][0]["values"], dtype).tobytes() == x.tobytes()


def test_decimals_are_rounded_correctly(web):
    random = np.random.default_rng(2)
    texts = ["-0.0", "-0", "-18446744073709551616", "1844674407370955161.5", "1844674407370955161.6"]
    texts += [f"{2**52 + n}.{tail}" for n in range(4) for tail in ("5", "499", "501")]  # around a tie
    for digits in (
        random.integers(1, 2**64, 20000, "uint64") >> random.integers(0, 64, 20000, "uint64")
    ).tolist():
        places = int(random.integers(1, 30))
        texts.append(f"{digits // 10**places}.{digits % 10**places:0{places}}")
    web.call("put", b'{"name": "x", "tensor": [%s]}' % ",".join(texts).encode())
    data = web.call("get", {"name": "x", "tensors": "bytes"})["outputs"][0]["data"]
    assert data == encoded(np.float64([float(text) for text in texts]).tobytes())


def test_strict_json_can_spell_nan(web):
    web.call("put", {"name": "NaN", "tensor": {"dtype": "f32", "values": ["NaN", "-Infinity"]}})
    np.testing.assert_array_equal(web.call("get", {"name": "NaN"})["outputs"][0]["values"], [np.nan, -np.inf])


@pytest.mark.parametrize("length", [0, 1, 2, 3, 4095, 4096, 70001])
def test_bytes_are_base64(web, length):
    x = {"dtype": "uint8", "shape": [length], "data": encoded(samples("uint8", length)[:length].tobytes())}
    web.call("put", {"name": "x", "tensor": x})
    assert web.call("get", {"name": "x", "tensors": "bytes"})["outputs"] == [x]


@pytest.mark.parametrize(
    "body",
    [b"{", b"[1,]", b"[,1]", b'{"a" 1}', b"{a: 1}", b"01", b"1.", b"-", b"1e", b"1e999",
     b"{} x", b"{}\0", b"nul", b'"\\x"', b'"\\ud800"', b'"\\udc00\\udc00"', b'"\\u12', b'"\n"',
     b'{"base64": "*"}', b" ", b"0." + b"1" * 5000],
    ids=lambda body: repr(body[:20]),
)  # fmt: skip
def test_bad_json_is_refused_and_the_connection_goes_on(web, body):
    assert web.refusal("/rpc/add", body) == (400, "parse_error")
    assert web.call("ping") == "pong"


def test_errors_have_their_codes_and_statuses(web):
    assert web.refusal("/rpc/ad", {}) == (404, "unknown_op")
    assert web.refusal("/rpc/get", {"name": "absent"}) == (404, "not_found")
    assert web.refusal("/rpc/add", [1]) == (400, "invalid_request")
    assert web.refusal("/rpc/add", {"inputs": [[1, 2], [1, 2, 3]]}) == (400, "shape_mismatch")
    assert web.refusal("/rpc/cholesky", {"inputs": [[[-1]]]}) == (422, "not_positive_definite")
    assert web.refusal("/rpc/add", b"[" * 100000) == (413, "limit_exceeded")
    for padding in (b"", b" " * 10000):  # the second is decoded on a worker
        body = b'{"deadline_ms": 20, ' + SLEEP[1:] + padding
        assert web.refusal("/rpc/debug_sleep", body) == (504, "deadline_exceeded")
    assert web.refusal("/metrics", b"skipped") == (404, "not_found")
    assert web.refusal("/rpc/ping", b"x", Content_Encoding="gzip") == (400, "invalid_request")
    assert web.refusal("/rpc/ping", method="GET") == (405, "invalid_request")
    assert web.headers["Allow"] == "POST"


# ---- The inference protocol ----


def test_health_and_metadata(web):
    assert web.get("/v2/health/live") == (200, {"live": True})
    assert web.get("/v2/health/ready?x=1") == (200, {"ready": True})
    assert web.get("/v2")[1]["extensions"] == ["binary_tensor_data"]
    for path in ("/v2/models/affine", "/v2/models/%61ffine/versions/3"):
        assert web.get(f"{path}/ready") == (200, {"name": "affine", "ready": True})
        metadata = web.get(path)[1]
        assert metadata["versions"] == ["3"]
        assert metadata["inputs"][0] == {"name": "x", "datatype": "FP32", "shape": [-1, 3]}
        assert web.post(f"{path}/infer", affine_request())[1]["model_version"] == "3"
    for path in ("/v2/models/absent", "/v2/models/affine/versions/1/ready", "/v2/models/", "/v2/modelsx"):
        assert web.refusal(path, method="GET") == (404, "not_found")
    web.send("/v2", method="HEAD")
    assert web.receive(has_body=False)[0] == 200
    assert web.call("ping") == "pong"


@pytest.mark.parametrize("count", [5, 3000])
def test_every_datatype_goes_both_ways_in_both_forms(web, count):
    arrays = {name: samples(dtype, count) for name, dtype in DATATYPES.items()}
    nodes = [operator("Identity", name, name.lower()) for name in arrays]
    ports = [[port(case(name), x.dtype.name, "n") for name, x in arrays.items()] for case in (str, str.lower)]
    web.call("load", {"name": "/all/types", "onnx": encoded(model(nodes, *ports))})
    raw = b"".join(x.tobytes() for x in arrays.values())

    inputs = [tensor(name, x) for name, x in arrays.items()]
    path = "/v2/models/all/types/versions/1/infer"
    _, result = web.post(path, {"inputs": inputs, "parameters": {"binary_data_output": True}})
    assert [x["parameters"]["binary_data_size"] for x in result["outputs"]] == [
        x.nbytes for x in arrays.values()
    ]
    assert web.binary == raw

    inputs = [tensor(name, x, parameters={"binary_data_size": x.nbytes}) for name, x in arrays.items()]
    head = json.dumps({"inputs": inputs}).encode()
    _, result = web.post(path, head + raw, Inference_Header_Content_Length=len(head))
    assert b"".join(np.array(x["data"], DATATYPES[x["datatype"]]).tobytes() for x in result["outputs"]) == raw


def test_outputs_come_as_they_are_asked_for(web):
    outputs = [{"name": "z", "parameters": {"binary_data": True}}, {"name": "y"}]
    _, result = web.post("/v2/models/affine/infer", {**affine_request(), "id": "7", "outputs": outputs})
    assert result == {
        "model_name": "affine",
        "model_version": "3",
        "id": "7",
        "outputs": [
            {"name": "z", "datatype": "FP32", "shape": [1, 2], "parameters": {"binary_data_size": 8}},
            {"name": "y", "datatype": "FP32", "shape": [1, 2], "data": [6, 9]},
        ],
    }
    assert web.binary == np.float32([7, 10]).tobytes()


def test_any_shared_graph_is_a_model(web):
    web.call("prepare", {"name": "/double", "nodes": [node("add", "x x", "y")], "outputs": ["y"]})
    assert web.get("/v2/models/double")[1]["outputs"] == [{"name": "y", "datatype": "", "shape": [-1]}]
    _, result = web.post("/v2/models/double/infer", {"inputs": [tensor("x", np.int64([2**61 + 1]))]})
    assert result["outputs"] == [{"name": "y", "datatype": "INT64", "shape": [1], "data": [2**62 + 2]}]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"datatype": "BYTES"}, "invalid_tensor"),
        ({"datatype": "FP64"}, "dtype_mismatch"),
        ({"shape": [3], "data": [1, 2, 3]}, "shape_mismatch"),
        ({"shape": [2**62, 3]}, "invalid_tensor"),
        ({"shape": None}, "invalid_request"),
        ({"data": [1]}, "invalid_tensor"),
        ({"data": None}, "invalid_request"),
        ({"data": None, "parameters": {"binary_data_size": 12}}, "invalid_request"),
        ({"name": "shift"}, "invalid_request"),
        ({"name": "other"}, "invalid_request"),
    ],
)
def test_a_bad_input_is_refused(web, change, code):
    request = affine_request()
    request["inputs"][0].update(change)
    assert web.refusal("/v2/models/affine/infer", request) == (400, code)


def test_a_bad_inference_is_refused(web):
    path, good = "/v2/models/affine/infer", json.dumps(affine_request()).encode()
    classify = {"name": "y", "parameters": {"classification": 2}}
    for change in ({"inputs": {}}, {"inputs": [1]}, {"outputs": [{"name": "q"}]}, {"outputs": [classify]}):
        assert web.refusal(path, {**affine_request(), **change}) == (400, "invalid_request")
    for length in (len(good), len(good) + 2, -1, "9" * 30):
        assert web.refusal(path, good + b" ", Inference_Header_Content_Length=length) == (
            400,
            "invalid_request",
        )
    assert web.refusal(path) == (400, "parse_error")


def test_batched_requests_get_their_own_rows(web, daemon, connect):
    web.call("load", {"name": "/batched", "onnx": encoded(affine(WEIGHTS)), "batch": 10**6})
    clients = [connect(daemon) for _ in range(12)]
    for rows, client in enumerate(clients, 500):
        client.send("/v2/models/batched/infer", json.dumps(affine_request(rows)).encode())
    for rows, client in enumerate(clients, 500):
        assert client.receive()[1]["outputs"][1]["data"] == [7, 10] * rows


# ---- HTTP itself ----


def test_pipelined_requests_are_answered_in_order(web):
    web.send("/rpc/debug_sleep", b'{"config": {"ms": 30}}')
    for number in range(50):
        web.send("/rpc/neg", b'{"inputs": [%d]}' % number)
    web.send("/rpc/ping", Connection="close")
    assert web.receive()[0] == 200
    assert [web.receive()[1]["outputs"][0]["values"] for _ in range(50)] == [[-n] for n in range(50)]
    assert web.receive() == (200, "pong")
    assert web.has_ended()


def test_a_chunked_body_may_wait_for_leave_and_come_byte_by_byte(web):
    offer = {"Connection": "Upgrade", "Upgrade": "h2c"}
    web.send("/rpc/neg", Content_Length=None, Transfer_Encoding="chunked", Expect="100-continue", **offer)
    assert web.receive()[0] == 100
    web.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in b'5;x=y\r\n{"inp\r\na\r\nuts": [1]}\r\n0\r\nOrigin: trailer\r\n\r\n':
        web.socket.sendall(bytes([byte]))
    assert web.receive()[1]["outputs"][0]["values"] == [-1]
    assert web.call("ping") == "pong"


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        (b"Content-Length: 2000000000\r\nExpect: 100-continue\r\n\r\n", 413),
        (b"Content-Length: 18446744073709551615\r\n\r\n", 413),
        (b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
        (b"Transfer-Encoding: gzip\r\n\r\n", 400),
        (b"X: a\rxTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
        (b"X:\rxTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
        (b"X: a\nContent-Length: 2\r\n\r\n{}", 400),
        (b"Content-Length:\r\n 2\r\n\r\n{}", 400),
        (b"X: a\r\n\rx", 400),
        (b"Transfer-Encoding: chunked\r\n\r\n2;\rx{}\r\n0\r\n\r\n", 400),
        (b"Host: a\r\nHost: b\r\n\r\n", 400),
        (b"X: y\r\n" * 10000, 431),
        (b"Authorization: " + b"x" * 5000, 431),
        (b"Transfer-Encoding: chunked\r\n\r\n1;" + b"x" * 100000, 431),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_bad_http_ends_the_connection(web, rest, status):
    web.socket.sendall(b"POST /rpc/ping HTTP/1.1\r\n" + rest)
    assert web.refusal()[0] == status
    assert web.has_ended()


def test_stalls_and_limits(start_daemon, connect):
    daemon = start_daemon(*HTTP, "--io-timeout", "300ms", "--max-request-bytes", "6M", "--max-memory", "16M")
    idle, in_head, in_body, chunked = (connect(daemon) for _ in range(4))
    in_head.socket.sendall(b"POST /rpc/pi")
    in_body.send("/rpc/ping", b"{", Content_Length=100)
    chunked.send(
        "/rpc/ping", b"700000\r\n" + b" " * 0x700000, Content_Length=None, Transfer_Encoding="chunked"
    )
    assert chunked.refusal() == (413, "limit_exceeded")
    for client in (in_head, in_body):
        assert client.refusal() == (408, "deadline_exceeded")
        assert client.has_ended()
    floats = b'{"inputs": [[' + b"0.5," * 1500000 + b"1]]}"
    assert idle.refusal("/rpc/neg", floats)[1] == "limit_exceeded"
    many = {"config": {"shape": [5000000], "value": 200, "dtype": "uint8"}}
    assert idle.refusal("/rpc/full", many)[1] in ("limit_exceeded", "overloaded")
    wait_until(lambda: idle.call("stats")["memory"]["used"] < 1 << 20)


def test_a_client_past_the_limit_is_told_so(start_daemon, connect):
    daemon = start_daemon(*HTTP, "--max-connections", 1)
    wait_until(lambda: connect(daemon).post("/rpc/ping")[0] == 200)
    assert connect(daemon).refusal() == (503, "overloaded")


def test_what_is_put_over_http_is_kept(start_daemon, connect, tmp_path):
    first = start_daemon(*HTTP, "--data-dir", tmp_path)
    web, factors = connect(first), np.arange(2000.0)
    web.call("load", {"name": "/model", "onnx": encoded(affine(np.ones((3, 2000), "f4")))})
    graph = {"nodes": [node("mul", "x k", "y")], "outputs": ["y"], "constants": {"k": factors.tolist()}}
    web.call("prepare", {"name": "/graph", **graph})
    first.stop()
    web = connect(start_daemon(*HTTP, "--data-dir", tmp_path))
    assert web.get("/v2/models/model")[1]["outputs"][0]["shape"] == [-1, 2000]
    _, result = web.post("/v2/models/graph/infer", {"inputs": [tensor("x", np.float64([2]))]})
    assert result["outputs"][0]["data"] == (2 * factors).tolist()


def test_closing_cancels(web, daemon, connect):
    def cancelled():
        return web.call("stats")["errors_by_code"].get("cancelled", 0)

    before, client = cancelled(), connect(daemon)
    client.send("/rpc/debug_sleep", SLEEP)
    client.close()
    wait_until(lambda: cancelled() == before + 1)


def test_a_stop_finishes_what_has_begun(start_daemon, connect):
    daemon = start_daemon(*HTTP)
    busy, late = connect(daemon), connect(daemon)
    busy.send("/rpc/debug_sleep", b'{"config": {"ms": 1000}}')
    wait_until(lambda: late.call("stats")["running"] > 0)
    daemon.process.send_signal(signal.SIGTERM)
    wait_until(lambda: late.get("/v2/health/ready") == (503, {"ready": False}))
    assert late.refusal("/rpc/ping") == (503, "shutting_down")
    assert late.has_ended()
    assert busy.receive()[0] == 200
    assert daemon.process.wait(30) == 0


# ---- Access ----


def test_a_web_page_cannot_call(web):
    for origin in ("http://site.example", "null", "http://localhost:3000", "http://localhost.example", ""):
        assert web.refusal("/rpc/ping", Origin=origin) == (403, "permission_denied")
    for host in ("site.example", "localhost.example:80", "127.0.0.1.example", "192.0.2.1", ""):
        assert web.refusal("/rpc/ping", Host=host, Origin=f"http://{host}") == (403, "permission_denied")
    for host in ("LocalHost:8000", "127.0.0.1", "[::1]:1"):
        assert web.call("ping", Host=host, Origin=f"http://{host}") == "pong"


def test_each_request_needs_its_token(start_daemon, connect, tmp_path):
    for name in ("full", "read"):
        (tmp_path / name).write_text(name)
    web = connect(
        start_daemon(*HTTP, "--token-file", tmp_path / "full", "--read-token-file", tmp_path / "read")
    )
    full, read = {"Authorization": "Bearer full"}, {"Authorization": "bearer  read "}
    web.call("load", {"name": "/m", "onnx": encoded(scaler(2))}, **full, Host="any.example")
    web.call("put", {"name": "mine", "tensor": 1}, **full)
    for headers in ({}, {"Authorization": "Bearer ful"}, {"Authorization": "Basic full"}):
        assert web.refusal("/rpc/list", **headers) == (401, "unauthenticated")
        assert web.headers["WWW-Authenticate"] == "Bearer"
        assert web.refusal("/v2/models/m", method="GET", **headers) == (401, "unauthenticated")
    assert web.get("/v2/health/ready")[0] == 200
    assert web.refusal("/rpc/ping", b" " * 5000) == (413, "limit_exceeded")
    assert web.refusal("/rpc/ping", Origin="http://site.example", **full) == (403, "permission_denied")
    assert web.refusal("/rpc/drop", {"name": "/m"}, **read) == (403, "permission_denied")
    assert web.refusal("/rpc/get", {"name": "mine"}, **read) == (404, "not_found")
    assert web.get("/v2/models/m/ready", **read)[0] == 200
