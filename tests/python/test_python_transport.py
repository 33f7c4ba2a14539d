"""The Python client's codec and connection, against peers that the tests script."""

import contextlib
import io
import itertools
import pickle
import random
import re
import signal
import socket
import tempfile
import threading
import tracemalloc

import msgpack
import numpy as np
import pytest
import tensord
from daemons import ROOT
from tensord import errors
from tensord._wire import LARGE_BYTES, Decoder, Encoder


@pytest.fixture
def connect_to():
    """`connect_to(serve)` gives a client whose peer is `serve(stream, requests)`, in a thread."""
    with contextlib.ExitStack() as cleanup:

        def connect(serve, timeout=30):
            path = cleanup.enter_context(tempfile.TemporaryDirectory()) + "/peer.sock"
            listener = cleanup.enter_context(socket.create_server(path, family=socket.AF_UNIX))

            def accept():
                with listener.accept()[0] as stream, stream.makefile("rb", buffering=0) as file:
                    serve(stream, msgpack.Unpacker(file))

            thread = threading.Thread(target=accept)
            thread.start()
            cleanup.callback(thread.join)
            return cleanup.enter_context(tensord.connect(f"unix:{path}", timeout=timeout))

        yield connect


def echo(stream, requests):
    for _, msgid, _, (body,) in requests:
        stream.sendall(msgpack.packb([1, msgid, None, {"outputs": body["inputs"]}]))


def decode(data, sizes):
    decoder, messages, stream = Decoder(), [], io.BytesIO(data)
    with contextlib.suppress(EOFError):
        while True:
            whole = decoder.receive(lambda space: stream.readinto(space[: next(sizes)]))
            messages += whole
            whole.clear()
    return messages


@pytest.mark.parametrize("most", [3, 1000, 100_000])
def test_messages_survive_any_split(most):
    generator = random.Random(most)
    numbers = [sign * 2**bits for bits in (0, 6, 7, 8, 15, 16, 31, 32, 63) for sign in (1, -1)]
    bins = [generator.randbytes(size) for size in (0, 255, 256, LARGE_BYTES - 1, LARGE_BYTES, 70_000)]
    texts = ["é" * size for size in (0, 15, 16, 200, 33_000)]
    messages = [
        [1, 2, None, True],
        numbers,
        2.5,
        bins,
        {},
        texts,
        dict.fromkeys("abcdefghijklmnopq", False),
    ] * 2
    data = b"".join(map(msgpack.packb, messages))
    decoded = decode(data, iter(lambda: generator.randint(1, most), None))
    assert b"".join(msgpack.packb(message, default=bytes) for message in decoded) == data


@pytest.mark.parametrize("order", "CF")
def test_a_large_array_is_sent_from_its_own_memory(order):
    array = np.arange(60_000.0).reshape((200, 300), order=order)
    buffers = Encoder().encode({"before": 1, "x": array, "after": 2})
    assert np.shares_memory(np.frombuffer(buffers[1], np.uint8), array)
    tensor = {"dtype": "float64", "shape": [200, 300], "order": order, "data": array.tobytes(order)}
    message = msgpack.unpackb(b"".join(buffers))
    assert {"order": "C", **message.pop("x")} == tensor
    assert message == {"before": 1, "after": 2}


def test_a_round_trip_allocates_only_the_result(client):
    array = np.ones(4 << 20, np.float32)
    tracemalloc.start()
    try:
        result = client.neg(array)
        _, peak = tracemalloc.get_traced_memory()
        assert (result == -1).all()
        del result
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert array.nbytes <= peak < 1.05 * array.nbytes
    assert kept < 0.05 * array.nbytes


def test_a_sender_reads_while_the_peer_waits_to_write(connect_to):
    client = connect_to(echo)
    futures = [client.submit("echo", np.full(1 << 17, number)) for number in range(24)]
    assert [future.result()[-1] for future in futures] == list(range(24))


def test_replies_may_come_in_any_order(connect_to):
    client = connect_to(lambda stream, requests: echo(stream, reversed(list(itertools.islice(requests, 3)))))
    futures = [client.submit("echo", np.array(number)) for number in range(3)]
    assert [future.result() for future in futures] == [0, 1, 2]


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 400 Bad Request\r\n\r\n",
        b"\xc1",
        b"\x94\x01\x01\xc0\xa2\xff\xfe",
        b"\x91" * 5000 + b"\x00",
        *map(
            msgpack.packb,
            [
                [1, 99, None, {}],
                [1, [1], None, {}],
                [1, 1, 7, None],
                [1, 1, None, None],
                [1, 1, None, {"outputs": [7]}],
                [1, 1, None, {"outputs": [{"dtype": "float32", "shape": [2], "data": b"1234"}]}],
                [1, 1, None, {"outputs": [{"dtype": "object", "shape": [1], "data": b"12345678"}]}],
            ],
        ),
    ],
    ids=lambda reply: reply[:12].hex(),
)
def test_a_malformed_reply_is_a_protocol_error(connect_to, reply):
    client = connect_to(lambda stream, requests: (next(requests), stream.sendall(reply)))
    with pytest.raises(tensord.ProtocolError):
        client.call("neg", 1)


def test_a_hang_up_fails_all_in_flight_but_keeps_what_was_answered(connect_to):
    def serve(stream, requests):
        echo(stream, list(itertools.islice(requests, 3))[:1])
        stream.sendall(msgpack.packb([1, 2, None, bytes(100_000)])[:50_000])

    client = connect_to(serve)
    answered, *lost = [client.submit("echo", np.array(5)) for _ in range(3)]
    for attempt in (lost[1].result, lost[0].result, client.ping):
        with pytest.raises(tensord.ConnectionFailed, match="lost the connection") as caught:
            attempt()
        assert caught.value.retryable
    assert answered.result() == 5
    assert client.closed


def test_an_error_for_no_request_is_the_reason_for_the_hang_up(connect_to):
    refusal = msgpack.packb([1, 0, {"code": "overloaded", "message": "too many", "retryable": True}, None])
    client = connect_to(lambda stream, _: stream.sendall(refusal))
    with pytest.raises(tensord.Overloaded, match="too many"):
        client.call("neg", np.zeros(4 << 20))


def test_a_timeout_cancels_the_call_and_keeps_the_connection(connect_to):
    def serve(stream, requests):
        first, notice, second = itertools.islice(requests, 3)
        stream.sendall(msgpack.packb([1, first[1], "cancelled: late", None]))
        stream.sendall(msgpack.packb([1, second[1], None, notice]))

    client = connect_to(serve, timeout=0.02)
    with pytest.raises(tensord.Timeout):
        client.ping()
    assert client.submit_request("ping").result(30) == [2, "cancel", [{"id": 1}]]


def test_a_peer_that_takes_no_bytes_times_out(connect_to):
    finished = threading.Event()
    client = connect_to(lambda *_: finished.wait(30), timeout=0.02)
    with pytest.raises(tensord.Timeout, match="took no bytes"):
        client.call("neg", np.zeros(4 << 20))
    finished.set()
    assert client.closed


def test_an_interrupt_in_the_middle_of_a_request_closes_the_connection(connect_to):
    finished = threading.Event()

    def serve(stream, _):
        stream.recv(1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        finished.wait(30)

    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        client = connect_to(serve)
        with pytest.raises(KeyboardInterrupt):
            client.call("neg", np.zeros(4 << 20))
    finally:
        signal.signal(signal.SIGUSR1, previous)
        finished.set()
    assert client.closed


def test_close_wakes_a_waiting_thread(connect_to):
    client = connect_to(lambda _, requests: list(requests))
    future = client.submit_request("ping")
    threading.Timer(0.02, client.close).start()
    with pytest.raises(tensord.ConnectionFailed, match="is closed"):
        future.result()


def test_what_cannot_be_sent_leaves_the_connection_usable(connect_to):
    client = connect_to(echo)
    large = np.zeros(LARGE_BYTES)
    for bad in (np.array(["text"]), object(), "name", [large, large], np.ma.array([1.0], mask=[True])):
        with pytest.raises(TypeError):
            client.call("echo", large, bad)
    with pytest.raises(tensord.LimitExceeded, match="shared memory"):
        client.call("echo", np.broadcast_to(0.0, 2**29))
    assert np.array_equal(client.call("echo", large + 1), large + 1)


@pytest.mark.parametrize("address", ["localhost", "host:port", ":7654", "/run/tensord.sock", "http://host:1"])
def test_a_malformed_address_is_explained(address):
    with pytest.raises(ValueError, match="unix:PATH"):
        tensord.connect(address)


def test_a_missing_daemon_is_named(tmp_path):
    with pytest.raises(tensord.ConnectionFailed, match=r"cannot connect to unix:.*none"):
        tensord.connect(f"unix:{tmp_path}/none")


def test_every_status_has_an_exported_exception_that_pickles():
    statuses = re.findall(r"TD_(\w+) = [1-9]\d?\b", (ROOT / "include/tensord/status.h").read_text())
    codes = [status.lower() for status in statuses if status != "MAX_RANK"]
    assert len(codes) >= 24
    for code in codes:
        sent = {"code": code, "message": "why", "op": "add", "retryable": True, "details": {"node": 3}}
        error = pickle.loads(pickle.dumps(errors.from_reply(sent)))
        assert type(error) is getattr(tensord, code.title().replace("_", ""))
        assert {key: getattr(error, key) for key in sent} == sent
        assert str(error) == "why"


def test_an_unknown_code_is_kept():
    error = errors.from_reply({"code": "from_the_future", "message": ""})
    assert (type(error), error.code) == (tensord.Error, "from_the_future")


def test_every_bfloat16_survives_a_round_trip():
    halves = np.arange(1 << 16, dtype="<u2").view(tensord.bfloat16)
    values = tensord.from_bfloat16(halves)
    again = tensord.to_bfloat16(values)
    assert np.array_equal(again[~np.isnan(values)], halves[~np.isnan(values)])
    assert np.array_equal(np.isnan(tensord.from_bfloat16(again)), np.isnan(values))


def test_bfloat16_is_rounded_once_with_ties_to_even():
    step = 2.0**-7
    cases = {1 + step / 2: 1, 1 + 3 * step / 2: 1 + 2 * step, 1 + step / 2 + 1e-12: 1 + step, 1e300: np.inf}
    cases |= {1 + 3 * step / 2 - 1e-12: 1 + step, -1e-300: 0}
    assert tensord.from_bfloat16(tensord.to_bfloat16(list(cases))).tolist() == list(cases.values())
