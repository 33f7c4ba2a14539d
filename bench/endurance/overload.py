"""More work than the daemon can do."""

from __future__ import annotations

import contextlib
import random
import time
from collections.abc import Iterator

import numpy as np
import tensord

from .subject import Broken, Subject, milliseconds_since, require, start


def flood() -> Iterator[str]:
    """A minute of matmul 256³ at ten times the sustained rate, from 200 connections, within 512 MiB."""
    with start("--max-memory", "512M") as subject:
        load = "--op matmul --shape 256,256 --verify"
        sustained = subject.measure(f"{load} --connections 8 --duration 3")["requests_per_second"]
        report = subject.measure(f"{load} --connections 200 --rate {10 * sustained:.0f} --duration 60")
        ended = time.perf_counter()
        require(set(report["errors_by_code"]) <= {"overloaded"}, f"other errors: {report['errors_by_code']}")
        yield f"sustains {sustained:,.0f}/s, and {report['requests_per_second']:,.0f}/s under the flood"
        yield f"{report['requests_sent']:,} sent and answered, {report['errors']:,} of them `overloaded`"
        yield f"peak RSS {subject.mebibytes('VmHWM'):.0f} MiB"
        while subject.mebibytes() >= 50 and milliseconds_since(ended) < 60_000:
            time.sleep(0.1)
        yield f"RSS {subject.mebibytes():.0f} MiB after {milliseconds_since(ended) / 1000:.0f} s"


def _lateness(client: tensord.Client, op: str, *inputs: tensord.Tensor) -> float:
    sent = time.perf_counter()
    with contextlib.suppress(tensord.DeadlineExceeded):
        client.call(op, *inputs, deadline_ms=50)
        raise Broken(f"{op} finished, so it was no trial of a deadline")
    return milliseconds_since(sent) - 50


def _responsiveness(subject: Subject, matrix: tensord.Tensor, op: str) -> str:
    inputs = [matrix] * (2 if op == "matmul" else 1)
    running = _lateness(subject.client, op, *inputs)
    with subject.connect() as hog:
        work = [hog.submit(op, *inputs, store=True) for _ in range(200)]
        ping = subject.measure("--op ping --rate 1000 --duration 3")["latency_us"]
        queued = max(_lateness(subject.client, op, *inputs) for _ in range(20))
        require(subject.client.stats()["queued"] > 0, f"{len(work)} calls did not keep the workers busy")
    return (
        f"during `{op}` 3000²: ping p99 {ping['p99'] / 1000:.1f} ms; a deadline answered {running:.1f} ms "
        f"late while running, at worst {queued:.1f} ms while queued"
    )


def busy() -> Iterator[str]:
    """ping and deadlines while every worker is busy."""
    for op in ("matmul", "svd"):
        with start("--drain-timeout", 0) as subject:
            matrix = subject.client.put(np.random.default_rng(0).random((3000, 3000)), "/matrix")
            yield _responsiveness(subject, matrix, op)


def _fill(client: tensord.Client, floats: int) -> list[str]:
    """Puts tensors of one size until the daemon is full, and gives their names."""
    tensor, batch = np.ones(floats, np.float32), 1 + 50_000 // floats
    names: list[str] = []
    while True:
        wanted = [f"{floats}/{len(names) + i}" for i in range(min(batch, 200))]
        replies = [client.submit_request("put", {"name": name, "tensor": tensor}) for name in wanted]
        before = len(names)
        for name, reply in zip(wanted, replies, strict=True):
            with contextlib.suppress(tensord.Overloaded):
                reply.result()
                names.append(name)
        if len(names) - before < len(wanted):
            return names


def gaps() -> Iterator[str]:
    """256 MiB filled with tensors of one size after another, of which a random 80% are dropped each time."""
    rng = random.Random(0)
    for lengths in ((256, 1 << 18), (256, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 1 << 18)):
        with start("--max-memory", "256M") as subject:
            for floats in lengths:
                names = _fill(subject.client, floats)
                doomed = rng.sample(names, len(names) * 4 // 5)
                for reply in [subject.client.submit_request("drop", {"name": name}) for name in doomed]:
                    reply.result()
            yield f"{len(lengths)} sizes: peak RSS {subject.mebibytes('VmHWM'):.0f} MiB"
