"""Many kinds of clients at once, each checking its own replies: mixed_load.py SECONDS"""

import contextlib
import random
import socket
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "client" / "python"))

import tensord
from daemons import Daemon
from raw import RawClient, dense, graph, node, subgraph, to_array

TABLE = {"ref": "/table"}
ROW_LENGTH = 4096

# Adds `x` up `n` times, in enough steps to be paused. An `if` picks the sign, which is always +.
BRANCHES = {key: subgraph("", [node(op, "s x", "u")], "u") for key, op in [("then", "add"), ("else", "sub")]}
STEP = [
    node("add", ["i", 1], "next"),
    node("if", "next", "t", **BRANCHES),
]
GOES_ON = subgraph("i s", [node("compare", "i n", "go", direction="lt")], "go")
LOOP = node("while", [np.int64(1), "x"], "count y", cond=GOES_ON, body=subgraph("i s", STEP, "next t"))

# For each row, the sum of as many of its first elements as its first says: the shapes follow from the data.
HEAD = [
    node("index_select", ["row", 0], "length"),
    node("slice", "row", "head", starts=0, ends={"value": "length"}),
    node("reduce_sum", "head", "sum"),
]
SCAN = node("scan", "rows", "y", body=subgraph("row", HEAD, "sum"), carries=0)

PREPARED = {"/twice": node("mul", ["x", 2], "y"), "/loop": LOOP, "/scan": SCAN}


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


def prepare(client, name):
    client.request("prepare", {"name": name, "nodes": [PREPARED[name]], "outputs": "y"})


def run_graph(client, rng, name, **inputs):
    """Mostly by its shared name, whose plans others use, and which they replace, at the same time."""
    if rng.random() < 0.1:
        prepare(client, name)
    body = {"graph": name} if rng.random() < 0.7 else {"nodes": [PREPARED[name]], "outputs": "y"}
    return client.request("run", {**body, "inputs": inputs, "profile": rng.random() < 0.2})["outputs"][0]


def run_straight(client, rng):
    x = np.ones(rng.choice(range(1, 200_000, 7000)))
    assert np.array_equal(run_graph(client, rng, "/twice", x=x), 2 * x)


def run_loop(client, rng):
    length, steps = rng.choice([(3, 5), (3, 3000), (100_000, 20)])
    assert (run_graph(client, rng, "/loop", x=np.ones(length), n=np.array(steps)) == steps).all()


def run_shaped_by_data(client, rng):
    rows = np.ones((rng.choice([1, 40]), 300), np.int64)
    rows[:, 0] = rng.choices(range(1, 300), k=len(rows))
    assert np.array_equal(run_graph(client, rng, "/scan", rows=rows), 2 * rows[:, 0] - 1)
    mask = np.arange(rng.choice([10, 300_000])) % rng.randint(1, 9) == 0
    assert np.array_equal(client.call("nonzero", mask), np.argwhere(mask))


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
            ("run", {"graph": "/loop", "inputs": {"x": [1, 2], "n": dense(np.array(1000))}, "store": "x"}),
            ("debug_sleep", {"config": {"ms": 3}}),
            ("index_add", {"inputs": [TABLE, list(range(64)), 0], "store": "/table"}),
        ]
        sent = []
        if rng.random() < 0.5:
            endless = graph([LOOP], "y", x=np.ones(rng.choice([3, 30_000])), n=np.int64(2**62))
            sent.append(raw.send("run", {**endless, "deadline_ms": rng.choice([5, 50])}))
        for method, body in rng.choices(bodies, k=12):
            sent.append(raw.send(method, {**body, "deadline_ms": rng.choice([None, 1, 5])}))
            if rng.random() < 0.3:
                sent.append(raw.send("cancel", {"id": rng.choice(sent)}))
        if rng.random() < 0.5:
            raw.socket.sendall(msgpack.packb([0, 0, "neg", [{"inputs": [dense(np.ones(9000))]}]])[:-100])
            return
        raw.socket.shutdown(socket.SHUT_WR)
        assert sorted(reply[1] for reply in raw.replies_until_closed()) == sent


ACTIONS = [compute, update, update, read, run_straight, run_loop, run_shaped_by_data, fault, be_impatient]


def visit(daemon, seed, until):
    rng = random.Random(seed)
    rows = rounds = 0
    with daemon.connect() as client:
        while time.monotonic() < until:
            action = rng.choice(ACTIONS)
            rows += action(daemon if action is be_impatient else client, rng) or 0
            rounds += 1
    return rows, rounds


def run(daemon, seconds, clients=6):
    """Gives the number of rounds that the clients made."""
    with contextlib.closing(RawClient(daemon)) as raw, daemon.connect() as client:
        raw.call("zeros", {"config": {"shape": [64, ROW_LENGTH]}, "store": "/table"})
        for name in PREPARED:
            prepare(client, name)
        until = time.monotonic() + seconds
        with ThreadPoolExecutor(clients) as pool:
            totals = np.sum(list(pool.map(lambda seed: visit(daemon, seed, until), range(clients))), axis=0)
        assert to_array(raw.call("reduce_sum", {"inputs": [TABLE]})["outputs"][0]) == totals[0] * ROW_LENGTH
    return totals[1]


def main():
    # With few workers jobs queue and pause; with many, helpers crowd into every parallel loop.
    for workers, is_durable in ((2, False), (32, False), (2, True)):
        with tempfile.TemporaryDirectory() as folder:
            daemon = Daemon("--workers", workers, "--debug-ops", *["--data-dir", folder] * is_durable)
            try:
                daemon.wait_until_ready()
                rounds = run(daemon, float(sys.argv[1]) / 3)
            finally:
                daemon.finish()
        print(
            f"{workers} workers{' and --data-dir' * is_durable}: {rounds} rounds of mixed load, and no report"
        )


if __name__ == "__main__":
    main()
