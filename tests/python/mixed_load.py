"""Many kinds of clients at once, each checking its own replies: mixed_load.py SECONDS"""

import contextlib
import random
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "client" / "python"))

import tensord
from daemons import Daemon
from raw import RawClient, dense, to_array

TABLE = {"ref": "/table"}
ROW_LENGTH = 4096


def compute(client, rng):
    a = np.full((rng.choice([4, 90, 260]),) * 2, 2, rng.choice(["float32", "int32"]))
    assert (client.call("matmul", a, a) == 4 * len(a)).all()
    assert client.call("reduce_sum", client.call("add", np.ones(300_000), 1)) == 600_000
    assert client.call("einsum", *[np.eye(3)] * 5, equation="ab,bc,cd,de,ea->") == 3


def update(client, rng):
    """Adds 1 to some whole rows; gives how many."""
    rows = list(range(rng.choice([1, 16, 64])))
    client.request("index_add", {"inputs": [TABLE, rows, 1], "store": "/table"})
    return len(rows)


def read(client, rng):
    assert client.call("reduce_sum", TABLE) % ROW_LENGTH == 0


def run_prepared(client, rng):
    if rng.random() < 0.1:
        prepare(client)
    x = np.ones(rng.choice(range(1, 200_000, 7000)))
    assert np.array_equal(client.run("/twice", x=x), 2 * x)


def prepare(client):
    nodes = [{"op": "mul", "inputs": ["x", 2], "outputs": "y"}]
    client.request("prepare", {"name": "/twice", "nodes": nodes, "outputs": "y"})


def fault(client, rng):
    try:
        client.call("debug_fault", kind=rng.choice(["segv", "fpe"]), where=rng.choice(["worker", "loop"]))
    except tensord.Error as error:
        assert error.code == "kernel_fault"
    else:
        raise AssertionError("no fault")


def be_impatient(daemon, rng):
    """Pipelines work with short deadlines and cancels, and may leave in the middle."""
    with contextlib.closing(RawClient(daemon)) as raw:
        bodies = [
            ("ones", {"config": {"shape": [300_000]}, "store": "x"}),
            ("put", {"name": "x", "tensor": list(range(5000))}),
            ("exp", {"inputs": [{"ref": "x"}], "store": "/scratch"}),
            ("neg", {"inputs": [dense(np.ones(50_000))], "tensors": "values"}),
            ("debug_sleep", {"config": {"ms": 3}}),
            ("index_add", {"inputs": [TABLE, list(range(64)), 0], "store": "/table"}),
        ]
        sent = []
        for method, body in rng.choices(bodies, k=12):
            sent.append(raw.send(method, {**body, "deadline_ms": rng.choice([None, 1, 5])}))
            if rng.random() < 0.3:
                sent.append(raw.send("cancel", {"id": rng.choice(sent)}))
        if rng.random() < 0.5:
            raw.socket.sendall(msgpack.packb([0, 0, "neg", [{"inputs": [dense(np.ones(9000))]}]])[:-100])
            return
        raw.socket.shutdown(socket.SHUT_WR)
        assert sorted(reply[1] for reply in raw.replies_until_closed()) == sent


def visit(daemon, seed, until):
    rng = random.Random(seed)
    rows = rounds = 0
    with daemon.connect() as client:
        while time.monotonic() < until:
            action = rng.choice([compute, update, update, read, run_prepared, fault, be_impatient])
            rows += action(daemon if action is be_impatient else client, rng) or 0
            rounds += 1
    return rows, rounds


def run(daemon, seconds, clients=6):
    """Gives the number of rounds that the clients made."""
    with contextlib.closing(RawClient(daemon)) as raw, daemon.connect() as client:
        raw.call("zeros", {"config": {"shape": [64, ROW_LENGTH]}, "store": "/table"})
        prepare(client)
        until = time.monotonic() + seconds
        with ThreadPoolExecutor(clients) as pool:
            totals = np.sum(list(pool.map(lambda seed: visit(daemon, seed, until), range(clients))), axis=0)
        assert to_array(raw.call("reduce_sum", {"inputs": [TABLE]})["outputs"][0]) == totals[0] * ROW_LENGTH
    return totals[1]


def main():
    # With few workers jobs queue and pause; with many, helpers crowd into every parallel loop.
    for workers in (2, 32):
        daemon = Daemon("--workers", workers, "--debug-ops")
        try:
            daemon.wait_until_ready()
            rounds = run(daemon, float(sys.argv[1]) / 2)
        finally:
            daemon.finish()
        print(f"{workers} workers: {rounds} rounds of mixed load, and no report")


if __name__ == "__main__":
    main()
