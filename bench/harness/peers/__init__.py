"""The libraries that tensord is compared with, each in a process of its own.

A peer's module has `load(case, arrays, threads)`, which gives a function that computes the case to the end,
or None if the library has no such op.
"""

from __future__ import annotations

import contextlib
import importlib
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from ..cases import Array, Case
from ..processes import end_with_parent
from ..timing import timed, turn

MODULES = {
    "NumPy": "with_numpy",
    "PyTorch": "with_torch",
    "JAX": "with_jax",
    "ONNX Runtime": "with_onnx",
    "SciPy": "with_scipy",
    "FAISS": "with_faiss",
}


class _Runner:
    """The peer's side. Arrays travel as files."""

    def __init__(self, name: str, threads: int) -> None:
        self._module = importlib.import_module(f".{MODULES[name]}", __name__)
        self._threads = threads
        self._call: Callable[[], Any] | None = None
        self._result: Any = None

    def load(self, case: Case, paths: Sequence[Path]) -> bool:
        self.unload()
        self._call = self._module.load(case, [np.load(path) for path in paths], self._threads)
        return self._call is not None

    def unload(self) -> None:
        self._call = self._result = None

    def sample(self) -> float:
        return turn(lambda: timed(self._run))

    def save_answer(self, path: Path) -> None:
        results = self._result if isinstance(self._result, tuple | list) else [self._result]
        np.savez(path, *([list(row.values()) for row in x] if isinstance(x, list) else x for x in results))

    def _run(self) -> None:
        assert self._call is not None
        self._result = None  # so that its memory can be used again
        self._result = self._call()


def _serve(name: str, threads: int, pipe: Connection) -> None:
    end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    runner = _Runner(name, threads)
    while True:
        method, arguments = pipe.recv()
        try:
            pipe.send(getattr(runner, method)(*arguments))
        except Exception:
            pipe.send(RuntimeError(f"{name} failed:\n{traceback.format_exc()}"))


class Peer:
    """The harness's side. Between its turns a peer is stopped, because its idle threads would spin."""

    def __init__(self, pid: int, pipe: Connection) -> None:
        self._pid = pid
        self._pipe = pipe

    def load(self, case: Case, paths: Sequence[Path]) -> bool:
        return bool(self._ask("load", case, paths))

    def unload(self) -> None:
        self._ask("unload")

    def sample(self) -> float:
        return float(self._ask("sample"))

    def answer(self, folder: Path) -> list[Array]:
        """That of the last sample."""
        path = folder / "answer.npz"
        self._ask("save_answer", path)
        with np.load(path) as saved:
            return list(saved.values())

    def _ask(self, method: str, *arguments: object) -> Any:
        os.kill(self._pid, signal.SIGCONT)
        self._pipe.send((method, arguments))
        reply = self._pipe.recv()
        os.kill(self._pid, signal.SIGSTOP)
        if isinstance(reply, Exception):
            raise reply
        return reply


@contextlib.contextmanager
def start(name: str, threads: int) -> Iterator[Peer]:
    os.environ.update(OMP_NUM_THREADS=str(threads), OPENBLAS_NUM_THREADS=str(threads), JAX_PLATFORMS="cpu")
    os.environ.pop("OPENBLAS_THREAD_TIMEOUT", None)
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(name, threads, theirs))
    process.start()
    theirs.close()
    try:
        assert process.pid is not None
        yield Peer(process.pid, ours)
    finally:
        process.kill()
        process.join()
