"""--data-dir under kills and on a full disk, and what it costs."""

from __future__ import annotations

import contextlib
import functools
import os
import random
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensord

from harness.processes import BUILD, end_with_parent

from .subject import Broken, milliseconds_since, require, start

WIDTH = 384
SLOTS = 64


class _Daemon:
    """One process, so that a kill takes all of it, and the next starts from the disk alone."""

    def __init__(self, folder: Path, *launcher: str) -> None:
        self.address = f"unix:{folder}/tensord.sock"
        flags = ["--no-supervisor", "--log-level=error", "--workers=2", f"--data-dir={folder}/data"]
        self._command = [*launcher, str(BUILD / "tensord"), f"--listen={self.address}", *flags]

    @contextlib.contextmanager
    def running(self) -> Iterator[tensord.Client]:
        with subprocess.Popen(self._command, preexec_fn=end_with_parent) as self.process:
            try:
                with self._first_client() as client:
                    yield client
            finally:
                self.process.kill()

    def _first_client(self) -> tensord.Client:
        while self.process.poll() is None:
            with contextlib.suppress(tensord.ConnectionFailed):
                client = tensord.connect(self.address, timeout=120)
                client.ping()
                return client
            time.sleep(0.001)
        raise Broken(f"the daemon did not start, and exited with {self.process.returncode}")


def _node(op: str, name: str, *inputs: object) -> dict[str, Any]:
    config = {} if op == "dynamic_update_slice" else {"axis": 0}
    return {"op": op, "inputs": [{"ref": name}, *inputs], "config": config, "outputs": [name]}


def _write(client: tensord.Client, *nodes: dict[str, Any]) -> None:
    names = [node["outputs"][0] for node in nodes]
    client.request("run", {"nodes": nodes, "outputs": names, "store": names})


class _Ledger:
    """Write number n appends n to /ids and a row of n to /rows, and adds n to a row of /sums."""

    def __init__(self, client: tensord.Client) -> None:
        self.acknowledged = 0
        client.put(np.zeros(0, np.int64), "/ids")
        client.put(np.zeros((0, 16), np.float32), "/rows")
        client.put(np.zeros((SLOTS, WIDTH), np.int64), "/sums")

    def write(self, client: tensord.Client) -> None:
        n = self.acknowledged
        _write(
            client,
            _node("concatenate", "/ids", [n]),
            _node("concatenate", "/rows", np.full((1, 16), n, np.float32)),
            _node("index_add", "/sums", [n % SLOTS], np.full((1, WIDTH), n)),
        )
        self.acknowledged += 1

    def check(self, client: tensord.Client, in_flight: int) -> None:
        ids, rows, sums = (client.get(name) for name in ("/ids", "/rows", "/sums"))
        require(
            0 <= len(ids) - self.acknowledged <= in_flight,
            f"{len(ids)} of {self.acknowledged} writes are there",
        )
        wanted = np.arange(len(ids))
        is_whole = np.array_equal(ids, wanted) and len(rows) == len(ids) and (rows == wanted[:, None]).all()
        totals = np.bincount(wanted % SLOTS, wanted, SLOTS)
        require(bool(is_whole and (sums == totals[:, None]).all()), f"write {len(ids)} is torn")
        self.acknowledged = len(ids)


class _Blob:
    """Write number n replaces all of /blob, which takes many chunks."""

    acknowledged = 0

    def write(self, client: tensord.Client) -> None:
        client.put(np.full(50_000, self.acknowledged + 1), "/blob")
        self.acknowledged += 1

    def check(self, client: tensord.Client) -> None:
        blob = client.get("/blob")
        require(bool((blob == blob[0]).all()), "a put is torn")
        require(0 <= blob[0] - self.acknowledged <= 1, f"put {self.acknowledged} was lost")
        self.acknowledged = int(blob[0])


def _keep_writing(address: str, write: Callable[[tensord.Client], None]) -> None:
    with contextlib.suppress(tensord.ConnectionFailed), tensord.connect(address) as client:
        while True:
            write(client)


def durability() -> Iterator[str]:
    """kill -9 under writes to --data-dir, 1,000 times."""
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        daemon, blob = _Daemon(Path(folder)), _Blob()
        with daemon.running() as client:
            ledger = _Ledger(client)
            blob.write(client)
        for kills in range(1000):
            with daemon.running() as client:
                ledger.check(client, in_flight=1)
                blob.check(client)
                ledger.write(client)  # the first may wait for a checkpoint
                writers = [
                    threading.Thread(target=_keep_writing, args=(daemon.address, x.write))
                    for x in (ledger, blob)
                ]
                for writer in writers:
                    writer.start()
                # The log is copied into the file a quarter of a second after the start.
                time.sleep(chance.uniform(0.24, 0.3) if kills % 10 == 0 else chance.uniform(0.002, 0.02))
                os.kill(daemon.process.pid, signal.SIGKILL)
                for writer in writers:
                    writer.join()
        with daemon.running() as client:
            ledger.check(client, in_flight=1)
            blob.check(client)
        yield f"1,000 kills; of {ledger.acknowledged + blob.acknowledged:,} writes none was lost or torn"


def _fill(client: tensord.Client, ledger: _Ledger) -> str:
    """Writes ever smaller tensors, each size until it is refused. Gives the last refusal."""
    names = (f"/filler/{number}" for number in range(10_000))
    for size in (1 << 20, 1 << 15, 1 << 12):
        with contextlib.suppress(tensord.Overloaded):
            for name in names:
                client.put(np.ones(size, np.uint8), name)
                ledger.write(client)
    try:
        for _ in range(100_000):
            ledger.write(client)
    except tensord.Overloaded as refusal:
        return str(refusal)
    raise Broken("the disk never became full")


def full_disk() -> Iterator[str]:
    """--data-dir on 16 MiB: a tmpfs where the system allows one, and a limit on file size."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        (Path(folder) / "mounted/data").mkdir(parents=True)
        daemons = [_Daemon(Path(folder), "prlimit", f"--fsize={16 << 20}")]
        # The mount lives in a namespace of this process, which each daemon enters.
        script = f"mount -t tmpfs -o size=16m tmpfs {folder}/mounted/data && echo mounted && exec cat"
        pipes: dict[str, Any] = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.DEVNULL,
        }
        holder = cleanup.enter_context(subprocess.Popen(["unshare", "-Urm", "sh", "-c", script], **pipes))
        if holder.stdout and holder.stdout.readline():
            daemons.append(
                _Daemon(
                    Path(folder) / "mounted",
                    "nsenter",
                    "--user",
                    "--mount",
                    "--preserve-credentials",
                    f"-t{holder.pid}",
                )
            )
        else:
            yield "no tmpfs: this system allows no user namespace"
        for daemon in daemons:
            with daemon.running() as client:
                ledger = _Ledger(client)
                refusal = _fill(client, ledger)
                ledger.check(client, in_flight=0)
            with daemon.running() as client:
                ledger.check(client, in_flight=0)
                require(client.drop("/filler/0"), "a filler was lost")
                for _ in range(100):
                    ledger.write(client)
            with daemon.running() as client:
                ledger.check(client, in_flight=0)
            yield f"nothing lost or torn, and writing again after a drop: {refusal}"


def _median_microseconds(call: Callable[[int], None]) -> str:
    times = []
    for number in range(2000):
        began = time.perf_counter()
        call(number)
        times.append(1000 * milliseconds_since(began))
    return f"{statistics.median(times):.0f} µs (p99 {statistics.quantiles(times, n=100)[-1]:.0f})"


def _time_writes(client: tensord.Client) -> str:
    rows, row = 200_000, np.ones((1, WIDTH), np.float32)
    client.put(np.random.default_rng(0).random((rows, WIDTH), np.float32), "/vectors")
    client.put(np.arange(rows), "/ids")
    time.sleep(3)  # for the disk to take the table
    write = functools.partial(_write, client)
    update = _median_microseconds(
        lambda n: write(
            _node("index_add", "/vectors", [n * 97], row), _node("index_add", "/ids", [n * 97], [1])
        )
    )
    append = _median_microseconds(
        lambda n: write(_node("concatenate", "/vectors", row), _node("concatenate", "/ids", [n]))
    )
    return f"update {update}, append {append}"


def storage() -> Iterator[str]:
    """A row written to two tensors of a 200,000 x 384 table, and that table served after a kill."""
    with start() as subject:
        yield f"in memory: {_time_writes(subject.client)}"
    with tempfile.TemporaryDirectory() as folder:
        daemon = _Daemon(Path(folder))
        with daemon.running() as client:
            yield f"with --data-dir: {_time_writes(client)}"
        starts = []
        for _ in range(5):
            began = time.perf_counter()
            with daemon.running() as client:
                require(client.tensor("/vectors").shape == (202_000, WIDTH), "rows were lost")
                starts.append(milliseconds_since(began))
        yield f"serving after {statistics.median(starts):.0f} ms, at worst {max(starts):.0f} ms"
