"""A blocked product, a tall-skinny QR and a search on two Dask workers, each with a daemon of its own.

pip install "./client/python[dask]"
python examples/dask_cluster.py build/tensord
"""

from __future__ import annotations

import contextlib
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import dask.array as da
import distributed
import numpy as np
import tensord
import tensord.dask


@contextlib.contextmanager
def daemon(program: str) -> Iterator[tensord.Client]:
    with tempfile.TemporaryDirectory() as folder:
        address = f"unix:{folder}/tensord.sock"
        with subprocess.Popen([program, "--listen", address, "--workers=1", "--log-level=warn"]) as process:
            try:
                while not (client := try_to_connect(address)):
                    if process.poll() is not None:
                        sys.exit(f"{program} did not start")
                    time.sleep(0.01)
                with client:
                    yield client
            finally:
                process.terminate()


def try_to_connect(address: str) -> tensord.Client | None:
    try:
        return tensord.connect(address)
    except tensord.ConnectionFailed:
        return None


def cluster(addresses: list[str]) -> Any:
    """On real machines, set TENSORD_ADDRESS in the environment of each `dask worker` instead."""
    quiet = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    workers = {
        number: {
            "cls": distributed.Nanny,
            "options": {
                **quiet,
                "nthreads": 1,
                "silence_logs": logging.WARNING,
                "env": {"TENSORD_ADDRESS": address},
            },
        }
        for number, address in enumerate(addresses)
    }
    return distributed.SpecCluster(
        workers, {"cls": distributed.Scheduler, "options": quiet}, silence_logs=logging.WARNING
    )


def report(what: str, result: Any, expected: Any) -> None:
    error = np.abs(result - expected).max() / np.abs(expected).max()
    print(f"{what:32} differs from NumPy by {error:.1e}")
    if not error < 1e-12:
        sys.exit("that is too much")


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else "tensord"
    with (
        daemon(program) as first,
        daemon(program) as second,
        cluster([first.address, second.address]) as workers,
        distributed.Client(workers),
    ):
        random = da.random.RandomState(0)
        a = random.standard_normal((1500, 1000), chunks=400)
        b = random.standard_normal((1000, 1200), chunks=400)
        report(
            "product of 1500 x 1000 x 1200", tensord.dask.matmul(a, b).compute(), a.compute() @ b.compute()
        )

        tall = random.standard_normal((100_010, 32), chunks=(10_000, 32))
        q, r = da.compute(*tensord.dask.qr(tall))
        expected_q, expected_r = np.linalg.qr(tall.compute())
        signs = np.sign(np.diag(r) * np.diag(expected_r))  # QR leaves the sign of each column open
        report("Q of 100,010 x 32", q * signs, expected_q)
        report("R of 100,010 x 32", r * signs[:, None], expected_r)

        squash = tensord.trace(lambda ops, x: ops.tanh(x * 2 + 1))
        squashed = tensord.dask.map_blocks(squash, a, dtype=a.dtype)
        report("a graph on each block", squashed.compute(), np.tanh(a.compute() * 2 + 1))

        tensord.dask.put_table(tall, "/tall")
        queries = np.random.default_rng(0).standard_normal((3, 32))
        scores, rows = tensord.dask.nearest(queries, "/tall", k=10)
        every_score = queries @ tall.compute().T
        report("scores of the 10 nearest rows", scores, -np.sort(-every_score)[:, :10])
        report("their indices", rows, np.argsort(-every_score)[:, :10])

        print("blocks of the table per daemon:", *(len(each.list()["tensors"]) for each in (first, second)))
        print("requests per daemon:", first.stats()["requests"], "and", second.stats()["requests"])


if __name__ == "__main__":
    main()
