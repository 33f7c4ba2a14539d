"""Kernels that crash, and servers that are killed."""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import statistics
import threading
import time
from collections.abc import Iterator

import numpy as np
import tensord

from .subject import Broken, Subject, milliseconds_since, require, start


def _inject(subject: Subject, count: int) -> None:
    faults = itertools.product(("segv", "bus", "fpe", "ill", "abort", "stack"), ("worker", "loop"))
    for kind, where in itertools.islice(itertools.cycle(faults), count):
        with contextlib.suppress(tensord.KernelFault):
            subject.client.call("debug_fault", kind=kind, where=where)


def faults() -> Iterator[str]:
    """10,000 faults of six kinds, on workers and on the loop, beside checked load."""
    with start() as subject:
        with subject.load("--op matmul --shape 128,128 --connections 4 --verify --duration 20") as report:
            _inject(subject, 1000)
            early = subject.mebibytes()
            _inject(subject, 9000)
            late, stats = subject.mebibytes(), subject.client.stats()
        require(stats["connections"] > 4, "the load ended before the faults did")
        require((stats["faults"], stats["restarts"]) == (10_000, 0), f"not every fault was caught: {stats}")
        require(report["errors"] == report["mismatches"] == 0, f"the load suffered: {report}")
        yield f"10,000 faults answered; {report['replies_received']:,} other replies, all right"
        yield f"RSS {early:.1f} MiB after 1,000 faults, {late:.1f} MiB after 10,000"


def _keep_busy(subject: Subject, done: threading.Event) -> None:
    x = np.ones((256, 256), np.float32)
    while not done.is_set():
        with contextlib.suppress(tensord.ConnectionFailed), subject.connect() as client:
            while not done.is_set():
                client.matmul(x, x)


def _outage(subject: Subject) -> float:
    with subject.connect() as client:
        pid = client.info()["pid"]
    killed = time.perf_counter()
    os.kill(pid, signal.SIGKILL)
    while milliseconds_since(killed) < 10_000:
        client = subject.connect()  # a refusal would end the trial
        with contextlib.suppress(tensord.ConnectionFailed), client:
            if client.info()["pid"] != pid and client.add(1, 2) == 3:
                return milliseconds_since(killed)
    raise Broken("no new server answered within 10 s")


def kill() -> Iterator[str]:
    """kill -9 of the server under load, ten times."""
    with start() as subject:
        done = threading.Event()
        load = [threading.Thread(target=_keep_busy, args=(subject, done)) for _ in range(4)]
        for thread in load:
            thread.start()
        outages = []
        try:
            for _ in range(10):
                time.sleep(1.2)  # a server that dies younger is restarted with back-off
                outages.append(_outage(subject))
        finally:
            done.set()
            for thread in load:
                thread.join()
        yield f"serving again after {statistics.median(outages):.0f} ms, at worst {max(outages):.0f} ms"
