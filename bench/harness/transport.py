"""The rows about the way to the daemon and back, over a unix socket, and about the daemon's own overheads."""

from __future__ import annotations

import csv
import json
import socket
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgpack
import numpy as np

from . import daemon
from .cases import Array, Input, single
from .processes import BUILD, output_of, server
from .session import Figures, Row, Session
from .timing import OURS, Sampler, sampler, turn

LOAD_SECONDS = 0.3
RELU = single("relu", Input((10_000_000,)))


def _checked(figures: Figures, reference: str, ours: Array, theirs: Array) -> Figures:
    figures.check(reference, [ours], [theirs])
    return figures


def against_redis(session: Session, connections: int, pipeline: int) -> Figures:
    """Each server under its own load generator. Redis returns 64 bytes, as the daemon does."""

    def ours() -> float:
        load = [
            "--connections",
            connections,
            "--pipeline",
            pipeline,
            "--duration",
            LOAD_SECONDS,
            "--warmup",
            0.05,
        ]
        command = [BUILD / "tensord-bench", "--connect", session.daemon.address, "--op", "add", "--shape", 16]
        result = json.loads(output_of(*command, "--dtype", "float32", *load, "--verify", "--json"))
        if result["errors"]:
            raise RuntimeError(f"tensord-bench met errors: {result['errors']}")
        return 1 / float(result["requests_per_second"])

    def redis(test: str, requests: int) -> float:
        load = ["-c", connections, "-P", pipeline, "-n", requests]
        table = output_of("redis-benchmark", "-s", path, "-t", test, "-d", 64, *load, "--csv")
        return 1 / float(next(csv.DictReader(table.splitlines()))["rps"])

    path = session.folder / "redis.sock"
    with server(
        path, ["redis-server", "--port", 0, "--unixsocket", path, "--save", "", "--dir", session.folder]
    ):
        redis("set", 1024)
        requests = int(LOAD_SECONDS / redis("get", 2000 * pipeline))
        figures = session.race({OURS: ours, "Redis GET": lambda: redis("get", requests)})
    figures.note = " against ".join(f"{1 / seconds:,.0f}/s" for seconds in figures.seconds.values())
    return figures


def _reply_to(path: Path, request: bytes) -> bytes:
    with socket.socket(socket.AF_UNIX) as stream:
        stream.connect(str(path))
        stream.sendall(request)
        stream.shutdown(socket.SHUT_WR)
        return b"".join(iter(partial(stream.recv, 1 << 20), b""))


def against_echo(session: Session, op: str, count: int) -> Figures:
    """One bare client sends the same bytes to both."""
    function = {"add": np.add, "neg": np.negative}[op]
    arrays = [Input((count,)).make(seed) for seed in range(function.nin)]
    tensors = [{"dtype": "float32", "shape": [count], "data": x.tobytes()} for x in arrays]
    request = msgpack.packb([0, 1, op, [{"inputs": tensors}]])
    reply = _reply_to(session.daemon.socket, request)
    _, _, error, result = msgpack.unpackb(reply)
    if error:
        raise RuntimeError(error["message"])
    request_file, reply_file, path = (session.folder / name for name in ("request", "reply", "echo.sock"))
    request_file.write_bytes(request)
    reply_file.write_bytes(reply)

    def exchange(with_socket: Path, expected: Path) -> Sampler:
        return lambda: float(output_of(BUILD / "bench/exchange", with_socket, request_file, expected, 0.1))

    with server(path, [BUILD / "bench/echo", path, len(request)]):
        figures = session.race(
            {OURS: exchange(session.daemon.socket, reply_file), "libuv echo": exchange(path, request_file)}
        )
    return _checked(
        figures, "NumPy", np.frombuffer(result["outputs"][0]["data"], np.float32), function(*arrays)
    )


def against_service(session: Session, kind: str, title: str) -> Figures:
    from . import remote_numpy  # gRPC starts threads, so only these rows load it

    a, b = (Input((1_000_000,)).make(seed) for seed in range(2))
    path = session.folder / f"{kind}.sock"
    with (
        server(path, [sys.executable, "-m", remote_numpy.__name__, kind, path], is_peer=True),
        remote_numpy.connect(kind, path) as add,
        session.daemon.connect() as client,
    ):
        figures = session.race(
            {OURS: sampler(lambda: client.call("add", a, b)), title: sampler(lambda: add(a, b))}
        )
        return _checked(figures, title, client.call("add", a, b), add(a, b))


def shared_memory(session: Session) -> Figures:
    x = RELU.inputs[0].make(0)
    with session.daemon.connect() as client, client.shared_memory(session.folder, 2 * x.nbytes) as memory:
        resident = daemon.Call.on(client, RELU, [x])
        source, target = memory.array(x), memory.empty(x.shape, x.dtype)
        figures = session.race(
            {OURS: sampler(lambda: client.call("relu", source, into=target)), "resident": sampler(resident)}
        )
        return _checked(figures, "resident", target, resident.answer()[0])


def against_memcpy(session: Session) -> Figures:
    x = RELU.inputs[0].make(0)
    copy = x.copy()
    with session.daemon.connect() as client:
        call = daemon.Call.on(client, RELU, [x])
        figures = session.race(
            {OURS: lambda: turn(call.run_seconds), "memcpy": sampler(lambda: np.copyto(copy, x))}
        )
        before, calls = client.stats()["page_faults"], 50
        for _ in range(calls):
            call()
        figures.note = f"{(client.stats()['page_faults'] - before) / calls:.2f} page faults per call"
        return _checked(figures, "NumPy", call.answer()[0], np.maximum(x, 0))


def two_workers(session: Session) -> Figures:
    case = single("matmul", Input((1024, 1024)), Input((1024, 1024)))
    arrays = [spec.make(seed) for seed, spec in enumerate(case.inputs)]
    with (
        daemon.start(session.folder, "one", 1) as one,
        daemon.start(session.folder, "two", 2) as two,
        one.connect() as to_one,
        two.connect() as to_two,
    ):
        alone, together = daemon.Call.on(to_one, case, arrays), daemon.Call.on(to_two, case, arrays)
        figures = session.race({OURS: sampler(together), "one worker": sampler(alone)})
        if together.answer()[0].tobytes() != alone.answer()[0].tobytes():
            figures.disagreements.append("one worker: other bits")
        return figures


def rows() -> Iterator[Row]:
    transport = partial(Row, "transport")
    yield transport("echo", "`add` of 16, round trip", 1 / 1.5, lambda s: against_echo(s, "add", 16))
    yield transport("rate", "`add` of 16, one connection", 1.0, lambda s: against_redis(s, 1, 1))
    yield transport(
        "pipelined", "`add` of 16, 16 connections with 16 in flight", 0.7, lambda s: against_redis(s, 16, 16)
    )
    yield transport(
        "bulk", "`neg` of 16 MB, sent and returned", 1 / 1.3, lambda s: against_echo(s, "neg", 4 << 20)
    )
    yield transport(
        "msgpack",
        "`add` of 1M from Python",
        3,
        lambda s: against_service(s, "msgpack", "NumPy behind msgpack"),
    )
    yield transport(
        "grpc", "`add` of 1M from Python", 5, lambda s: against_service(s, "grpc", "NumPy behind gRPC")
    )
    yield transport("shm", "`relu` of 10M through shared memory", 1 / 1.3, shared_memory)
    yield Row("daemon", "memcpy", "`relu` 10M by the daemon's clock, against one thread", 1.0, against_memcpy)
    yield Row("daemon", "workers", "`matmul` 1024³ with two workers", 1.6, two_workers)
