"""What other languages' libraries send, and what the daemon says when it cannot help."""

import itertools
import time

import mixed_load
import msgpack
import numpy as np
import pytest
from raw import dense, to_array

X = dense(np.array([[1, 2], [3, 4]], "int16"))
UNDEFINED = msgpack.ExtType(0, b"\0")
RECORD = msgpack.ExtType(0x72, b"@")


def as_bins(value):
    if isinstance(value, dict):
        return {as_bins(key): as_bins(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_bins(item) for item in value]
    return value.encode() if isinstance(value, str) else value


SUM = {"inputs": [X], "config": {"axes": [1]}}
SPELLINGS = {
    "bins": as_bins([0, 1, "reduce_sum", [SUM]]),
    "str data": [0, 1, "reduce_sum", [{**SUM, "inputs": [{**X, "data": X["data"].decode()}]}]],
    "byte list": [0, 1, "reduce_sum", [{**SUM, "inputs": [{**X, "data": list(X["data"])}]}]],
    "floats": [0.0, 1.0, "reduce_sum", [{"inputs": [{**X, "shape": [2.0, 2.0]}], "config": {"axes": 1.0}}]],
    "nils": [
        0,
        1,
        "reduce_sum",
        [{**SUM, "store": None, "into": UNDEFINED, "order": None, "deadline_ms": None}],
    ],
    "empty lists": [0, 1, "reduce_sum", [{**SUM, "store": [], "into": []}]],
    "capitals": [
        0,
        1,
        "reduce_sum",
        [{"Inputs": [{k.title(): v for k, v in X.items()}], "CONFIG": {"Axes": [1]}}],
    ],
}


@pytest.mark.parametrize("message", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_of_one_request(raw, message):
    assert raw.exchange(msgpack.packb(message)) == [1, 1, None, {"outputs": [dense(np.array([3, 7]))]}]


@pytest.mark.parametrize("params", [[], [None], [[]], [{}], None])
def test_spellings_of_an_empty_body(raw, params):
    assert raw.exchange(msgpack.packb([0, 2**32 - 1, "ping", params])) == [1, 2**32 - 1, None, "pong"]


def test_replies_use_the_shortest_encodings(raw):
    raw.send("neg", {"inputs": [dense(np.zeros(300, "int8"))]})
    expected = msgpack.packb([1, 1, None, {"outputs": [dense(np.zeros(300, "int8"))]}])
    assert raw.socket.recv(1000) == expected


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ([[X], {}], "invalid_request", "to_vec_named"),
        ({"inputs": [["int16", [2, 2], X["data"]]]}, "invalid_tensor", "to_vec_named"),
        ({"inputs": [{**X, "data": {}}]}, "invalid_tensor", "ArrayBuffer"),
        (RECORD, "invalid_request", "useRecords: false"),
        ({"inputs": [RECORD]}, "invalid_tensor", "useRecords: false"),
        ({"input": [X]}, "invalid_request", 'nearest known key is "inputs"'),
        ({"inputs": [X], "Inputs": [X]}, "invalid_request", "twice"),
        ({"inputs": [X], 5: 5}, "invalid_request", "must be strings"),
        ({"inputs": [X], "config": {"dim": 0}}, "invalid_config", '"axes"'),
        ({"inputs": [X], "config": {"keepdim": True}}, "invalid_config", '"keepdims"'),
        ({"inputs": [{**X, "dtype": "c64"}]}, "invalid_tensor", "complex128"),
        ({"inputs": [{**X, "dtype": ">i2"}]}, "invalid_tensor", "little-endian"),
        ({"inputs": [{**X, "shape": [3]}]}, "invalid_tensor", "int16[3] needs 6 bytes of data, but has 8"),
        ({"inputs": [{"dtype": "u8", "values": [256]}]}, "invalid_tensor", "256"),
        ({"inputs": [{**X, "shape": [1] * 33}]}, "limit_exceeded", "rank 33"),
        ({"inputs": [X], "store": "n" * 257}, "limit_exceeded", "256"),
        ({"inputs": [X], "store": b"\xff\x1b"}, "invalid_request", r"\xff\x1b"),
        ({"inputs": ["x"]}, "invalid_tensor", '{"ref": name}'),
    ],
)
def test_a_refusal_names_the_cure(raw, body, code, words):
    error = raw.refusal("reduce_sum", body)
    assert (error["code"], error["op"], error["retryable"]) == (code, "reduce_sum", False)
    assert words in error["message"]
    assert raw.call("ping", {}) == "pong"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("sum", "reduce_sum"), ("MatMul", "matmul"), ("where", "select"), ("gt", "compare"), ("stat", "stats")],
)
def test_an_unknown_op_gets_the_nearest(raw, typed, meant):
    assert f'"{meant}"' in raw.refusal(typed, {})["message"]


def test_http_on_the_rpc_port(raw):
    _, msgid, error, _ = raw.exchange(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
    assert (msgid, error["code"]) == (0, "parse_error") and "HTTP" in error["message"]
    assert raw.receive() is None


def test_notifications_are_carried_out_and_never_answered(raw):
    for method, body in [("nonsense", {}), ("neg", {}), ("put", {"name": "x", "tensor": 5})]:
        raw.socket.sendall(msgpack.packb([2, method, [body]]))
    assert to_array(raw.call("get", {"name": "x"})["outputs"][0]) == 5


def test_values_and_text_errors_per_request_and_per_connection(raw):
    z = {"inputs": [{"dtype": "complex64", "values": [[1, 2]]}]}
    conjugate = {"dtype": "complex64", "shape": [1], "values": [[1, -2]]}
    assert raw.call("conj", {**z, "tensors": "values"})["outputs"] == [conjugate]
    assert raw.refusal("nonsense", {"errors": "text"}).startswith("unknown_op: ")
    assert raw.refusal("neg", {"oops": 1, "errors": "text"}).startswith("invalid_request: neg: ")
    raw.call("hello", {"tensors": "values", "errors": "text"})
    assert raw.call("conj", z)["outputs"] == [conjugate]
    assert raw.refusal("neg", {}).startswith("invalid_request: ")
    assert raw.refusal("neg", {"errors": "map"})["code"] == "invalid_request"


@pytest.mark.parametrize("size", [4095, 4096, 70_000])
def test_a_request_that_arrives_in_pieces(raw, size):
    x = np.arange(size).astype("int8")
    message = msgpack.packb([0, 1, "add", [{"inputs": [dense(x), {**dense(x), "data": list(x.tobytes())}]}]])
    cuts = sorted({*range(70), *range(size, size + 130), len(message) - 1})
    for start, end in itertools.pairwise(cuts):
        raw.socket.sendall(message[start:end])
        time.sleep(0.0003)
    np.testing.assert_array_equal(to_array(raw.exchange(message[-1:])[3]["outputs"][0]), x + x)


def test_the_limit_on_plain_values_leaves_bytes_out(raw):
    def request(*tensors):
        head = msgpack.packb([0, 1, "concatenate", [{"store": "x", "inputs": [None] * len(tensors)}]])
        return head[: -len(tensors)] + b"".join(tensors)

    def zeros(key, count):
        return (
            msgpack.packb({"dtype": "u8", "shape": count, key: None})[:-1]
            + b"\xdd"
            + count.to_bytes(4, "big")
            + bytes(count)
        )

    assert raw.exchange(request(zeros("data", 2**24 + 1)))[2] is None
    assert raw.exchange(request(zeros("values", 2**24 + 1)))[2]["code"] == "limit_exceeded"
    assert (
        raw.exchange(request(zeros("values", 2**10), zeros("values", 2**24 - 1023)))[2]["code"]
        == "limit_exceeded"
    )
    assert raw.call("ping", {}) == "pong"


def test_mixed_load_leaves_no_memory_behind(start_daemon):
    daemon = start_daemon("--workers", 3, "--debug-ops")
    client = daemon.connect()
    idle = client.stats()["memory"]["used"]
    assert mixed_load.run(daemon, 2) > 0
    give_up = time.monotonic() + 30
    while True:
        for name in ("/table", "/scratch", *mixed_load.PREPARED):
            client.drop(name)
        if client.stats()["memory"]["used"] <= idle:
            break
        assert time.monotonic() < give_up
        time.sleep(0.01)
