"""Bursts of small calls that are alike, which the daemon decodes and plans only once."""

import os
import signal

import msgpack
import numpy as np
from raw import RawClient, dense, to_array


def message(msgid, method, *inputs, **body):
    tensors = [dense(x) if isinstance(x, np.ndarray) else x for x in inputs]
    return msgpack.packb([0, msgid, method, [{"inputs": tensors, **body}]])


def burst(raw, messages):
    """The (error, result) of each msgid."""
    raw.socket.sendall(b"".join(messages))
    return {reply[1]: reply[2:] for reply in (raw.receive() for _ in messages)}


def output(reply):
    assert reply[0] is None
    return to_array(reply[1]["outputs"][0])


def test_each_call_gets_its_own_answer(raw):
    """More forms than are kept, of which several differ in one byte only, and ids of every width."""
    random = np.random.default_rng(1)
    forms = [
        ("add", (2, 3), "int32", lambda a, b: ([a, b], {}, a + b)),
        ("sub", (2, 3), "int32", lambda a, b: ([a, b], {}, a - b)),
        ("add", (3, 2), "int32", lambda a, b: ([a, b], {}, a + b)),
        ("add", (2, 3), "int16", lambda a, b: ([a, b], {}, a + b)),
        ("add", (0, 3), "int16", lambda a, b: ([a, b], {}, a + b)),
        ("add", (1000,), "int32", lambda a, b: ([a, b], {}, a + b)),
        ("add", (1100,), "int32", lambda a, b: ([a, b], {}, a + b)),
        ("mul", (5,), "int64", lambda a, _: ([a, 2], {}, a * 2)),
        ("mul", (5,), "int64", lambda a, _: ([a, 3], {}, a * 3)),
        ("reduce_sum", (3, 3), "int64", lambda a, _: ([a], {"axes": [0]}, a.sum(0))),
        ("reduce_sum", (3, 3), "int64", lambda a, _: ([a], {"axes": [1]}, a.sum(1))),
        ("transpose", (2, 3), "int8", lambda a, _: ([a], {}, a.T)),
        ("identity", (4,), "int8", lambda a, _: ([a], {}, a)),
        ("matmul", (3, 3), "float64", lambda a, b: ([a, b], {}, a @ b)),
    ]
    for ids in (range(100), range(200, 300), range(65500, 65600), range(2**32 - 100, 2**32)):
        for variety in (1, 3, len(forms)):
            first, messages, expected = random.integers(len(forms)), [], {}
            for msgid in ids:
                method, shape, dtype, make = forms[(first + random.integers(variety)) % len(forms)]
                inputs, config, expected[msgid] = make(*random.integers(-9, 9, (2, *shape)).astype(dtype))
                messages.append(message(msgid, method, *inputs, config=config))
            for msgid, reply in burst(raw, messages).items():
                np.testing.assert_array_equal(output(reply), expected[msgid], strict=True)


def test_any_byte_is_true_every_time(raw):
    flags = [{"dtype": "bool", "shape": [2], "data": bytes([byte, 0])} for byte in range(1, 50)]
    replies = burst(raw, [message(at, "reduce_sum", x) for at, x in enumerate(flags)])
    assert [output(reply) for reply in replies.values()] == [1] * len(flags)


def test_one_that_fails_is_counted_and_spoils_no_other(start_daemon):
    daemon = start_daemon()
    client, raw = daemon.connect(), RawClient(daemon)
    raw.call("ping", {})
    before = client.stats()
    replies = burst(raw, [message(at, "div", np.int32([12]), np.int32([at % 4])) for at in range(40)])
    for at, reply in replies.items():
        assert output(reply) == 12 // (at % 4) if at % 4 else reply[0]["code"] == "invalid_value"
    after = client.stats()
    assert (after["requests"] - before["requests"], after["errors"] - before["errors"]) == (41, 10)
    assert client.stats()["memory"]["used"] == before["memory"]["used"]
    raw.close()


def test_a_name_is_looked_up_every_time(raw):
    messages = []
    for at in range(0, 40, 2):
        messages += [message(at, "neg", np.int8([at]), store="x"), message(at + 1, "neg", {"ref": "x"})]
    replies = burst(raw, messages)
    assert [output(replies[at + 1])[0] for at in range(0, 40, 2)] == list(range(0, 40, 2))


def test_a_call_that_arrives_in_parts(raw):
    first, second = (message(at, "neg", np.int8([at, 7])) for at in (1, 2))
    for cut in range(1, len(second)):
        assert list(output(raw.exchange(first + second[:cut])[2:])) == [-1, -7]
        assert list(output(raw.exchange(second[cut:])[2:])) == [-2, -7]


def test_connections_keep_their_own_token_and_settings(start_daemon, tmp_path):
    (tmp_path / "token").write_text("a token that is long enough")
    daemon = start_daemon("--token-file", tmp_path / "token")
    plain, with_values, stranger = connections = [RawClient(daemon) for _ in range(3)]
    plain.call("hello", {"token": "a token that is long enough"})
    with_values.call("hello", {"token": "a token that is long enough", "tensors": "values"})
    stranger.call("ping", {})

    server = daemon.server_pid()
    os.kill(server, signal.SIGSTOP)  # so that one turn of the loop finds all three
    for connection in connections:
        connection.socket.sendall(message(9, "neg", np.int8([5])))
    os.kill(server, signal.SIGCONT)
    assert plain.receive()[3]["outputs"][0]["data"] == np.int8([-5]).tobytes()
    assert with_values.receive()[3]["outputs"][0]["values"] == [-5]
    assert stranger.receive()[2]["code"] == "unauthenticated"
    for connection in connections:
        connection.close()
