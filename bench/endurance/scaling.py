"""Time and memory as requests, graphs and crowds grow. Each size gets a new daemon."""

from __future__ import annotations

import contextlib
import resource
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import msgpack
import numpy as np
import tensord

from .subject import Subject, milliseconds_since, require, start


def _cost(subject: Subject, call: Callable[[], object]) -> str:
    before, times = subject.mebibytes(), []
    for _ in range(7):
        began = time.perf_counter()
        call()
        times.append(milliseconds_since(began))
    return f"{statistics.median(times):.1f} ms, {subject.mebibytes('VmHWM') - before:.1f} MiB"


def sizes() -> Iterator[str]:
    """reduce_sum of a tensor sent with the request."""
    for megabytes in (10, 100):
        with start() as subject:
            x = np.ones(megabytes * 250_000, np.float32)
            yield f"{megabytes} MB: {_cost(subject, partial(subject.client.reduce_sum, x))}"


def _chain(client: tensord.Client, length: int, elements: int) -> Callable[[], object]:
    """Every other node is one that cannot be fused."""
    client.put(np.ones(elements, np.float32), "x")
    nodes = [
        {"op": "softmax" if at % 2 else "neg", "inputs": [f"v{at}"], "outputs": [f"v{at + 1}"]}
        for at in range(length)
    ]
    body = {"inputs": {"v0": {"ref": "x"}}, "nodes": nodes, "outputs": [f"v{length}"], "store": "y"}
    return partial(client.request, "run", body)


def nodes() -> Iterator[str]:
    """A chain of nodes, sent, checked and run each time."""
    for length, elements in ((1000, 16), (10_000, 16), (1000, 1 << 20)):
        with start() as subject:
            cost = _cost(subject, _chain(subject.client, length, elements))
            yield f"{length:,} nodes on {4 * elements:,} bytes: {cost}"


def connections() -> Iterator[str]:
    """Connections that each make one call, and then stay idle."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for count in (1000, 10_000):
        with start("--max-connections", count + 10) as subject, contextlib.ExitStack() as crowd:
            before, began = subject.mebibytes(), time.perf_counter()
            for _ in range(count):
                connection = crowd.enter_context(socket.socket(socket.AF_UNIX))
                connection.connect(str(subject.socket))
                connection.sendall(msgpack.packb([0, 1, "add", [{"inputs": [1, 2]}]]))
                require(msgpack.unpackb(connection.recv(4096))[2] is None, "a connection was refused")
            took, cpu = milliseconds_since(began), subject.cpu_seconds()
            time.sleep(5)
            yield (
                f"{count:,}: {took:.0f} ms to open, {subject.mebibytes() - before:.1f} MiB, "
                f"{(subject.cpu_seconds() - cpu) * 1000:.1f} ms of CPU in 5 idle seconds"
            )
