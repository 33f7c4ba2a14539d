"""ONNX models beside ONNX Runtime: a request, the way from the file to the first answer, and batches."""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .cases import Array, Case, Node
from .daemon import Daemon
from .processes import BUILD, output_of, server
from .session import Figures, Row, Session
from .timing import OURS

PEER = "ONNX Runtime"
CALLERS = 64
#: Roundings that fall the other way change every later layer, so these agree only roughly.
QUANTIZED = re.compile("_(int8|qdq)$")

#: Prints its seconds from the file to the first answer, and the growth of its RSS ten answers later.
PEER_START = """
import sys, time, numpy, onnxruntime
def rss(): return 4096 * int(open("/proc/self/statm").read().split()[1])
feed, options = dict(numpy.load(sys.argv[2])), onnxruntime.SessionOptions()
options.intra_op_num_threads = int(sys.argv[3])
before, start = rss(), time.perf_counter()
session = onnxruntime.InferenceSession(sys.argv[1], options)
session.run(None, feed)
seconds = time.perf_counter() - start
for _ in range(10): session.run(None, feed)
print(seconds, rss() - before)
"""


def _distance(ours: Array, theirs: Array) -> float:
    if ours.shape != theirs.shape:
        return np.inf
    return float(np.linalg.norm((ours - theirs).ravel()) / (np.linalg.norm(theirs.ravel()) or 1))


def request(model: Path, inputs: Path, session: Session) -> Figures:
    feed = dict(np.load(inputs))
    case = Case([], [Node("model", [], {"path": str(model), "names": list(feed)})])
    with session.daemon.connect() as client:
        loaded = client.load(model)
        call = partial(client.request, "run", {"graph": loaded.name, "inputs": feed})
        figures, answers = session.race_peers(case, list(feed.values()), [PEER], call)
        for theirs in answers.values():
            error = max(map(_distance, call()["outputs"], theirs))
            if not error <= (0.2 if QUANTIZED.search(model.parent.name) else 1e-3):
                figures.disagreements.append(f"{PEER}: a relative error of {error:.2g}")
    return figures


def start(model: Path, inputs: Path, session: Session) -> Figures:
    """The daemon's time includes starting its process, and its RSS is all of the server's."""
    daemon, feed = Daemon(session.folder / "start.sock"), dict(np.load(inputs))
    flags = ["--listen", daemon.address, "--workers", session.threads, "--preload", f"model={model}"]
    sizes: dict[str, float] = {}

    def ours() -> float:
        began = time.perf_counter()
        with server(daemon.socket, [BUILD / "tensord", *flags]), daemon.connect() as client:
            client.run("/model", **feed)
            seconds = time.perf_counter() - began
            for _ in range(10):
                client.run("/model", **feed)
            sizes[OURS] = 4096 * int(Path(f"/proc/{client.info()['pid']}/statm").read_text().split()[1])
        return seconds

    def theirs() -> float:
        seconds, sizes[PEER] = map(
            float, output_of(sys.executable, "-c", PEER_START, model, inputs, session.threads).split()
        )
        return seconds

    figures = session.race({OURS: ours, PEER: theirs})
    figures.note = f"RSS {sizes[OURS] / 2**20:.0f} MiB against {sizes[PEER] / 2**20:.0f}"
    return figures


def batches(model: Path, session: Session) -> Figures:
    """Seconds per request under a closed loop, and then the latency at shares of the rate without `batch`."""
    daemon = Daemon(session.folder / "batch.sock")
    flags = ["--listen", daemon.address, "--workers", session.threads, "--batch", f"batched={CALLERS}"]
    preloads = ["--preload", f"batched={model}", "--preload", f"alone={model}"]

    def load(name: str, *options: object) -> Any:
        command = [BUILD / "tensord-bench", "--connect", daemon.address, "--model", f"@{name}", "--json"]
        report = json.loads(output_of(*command, "--connections", CALLERS, "--duration", 1, *options))
        if report["errors"]:
            raise RuntimeError(f"tensord-bench met errors: {report['errors_by_code']}")
        return report

    with server(daemon.socket, [BUILD / "tensord", *flags, *preloads]):
        figures = session.race(
            {
                OURS: lambda: 1 / load("batched")["requests_per_second"],
                "without `batch`": lambda: 1 / load("alone")["requests_per_second"],
            }
        )
        notes = []
        for share in (0.25, 0.5, 0.9, 2):
            rate = round(share / figures.seconds["without `batch`"])
            batched, alone = (
                load(name, "--rate", rate, "--pipeline", 4)["latency_us"] for name in ("batched", "alone")
            )
            pairs = (f"{batched[key]:,.0f} against {alone[key]:,.0f}" for key in ("p50", "p99"))
            notes.append("at {:,}/s, p50 {} µs and p99 {}".format(rate, *pairs))
    figures.note = "; ".join(notes)
    return figures


def rows(folder: Path, batched: Sequence[str]) -> Iterator[Row]:
    """The folder has NAME/model.onnx, and its inputs in NAME/CASE.npz."""
    models = {model: sorted(model.parent.glob("*.npz")) for model in sorted(folder.glob("*/model.onnx"))}
    for model, cases in models.items():
        for inputs in cases:
            name = f"{model.parent.name}_{inputs.stem}"
            yield Row(
                "models", name, f"{model.parent.name}, {inputs.stem}", 0.85, partial(request, model, inputs)
            )
    for model, cases in models.items():
        smallest = min(cases, key=lambda inputs: inputs.stat().st_size)
        yield Row(
            "starts", f"start_{model.parent.name}", model.parent.name, 1, partial(start, model, smallest)
        )
    for model in (model for model in models if model.parent.name in batched):
        yield Row("batches", f"batch_{model.parent.name}", model.parent.name, 3, partial(batches, model))
