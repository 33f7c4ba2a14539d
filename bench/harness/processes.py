"""The programs that a run starts. None outlives it."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TENSORD_BUILD", "build")

_PR_SET_PDEATHSIG = 1
_LIBC = ctypes.CDLL(None)


def end_with_parent() -> None:
    """Called in a child. It also covers a harness that is killed, and a peer that is stopped at the time."""
    _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def build(*targets: str) -> None:
    if not (BUILD / "build.ninja").exists():
        subprocess.run(["meson", "setup", BUILD, ROOT], check=True, stdout=2)
    subprocess.run(["ninja", "--quiet", "-C", BUILD, *targets], check=True, stdout=2)


def _plain_environment() -> dict[str, str]:
    """Without the peers' tuning, and without settings that would steer the daemon."""
    hidden = ("MALLOC_", "OPENBLAS_THREAD", "TENSORD_")
    return {
        key: text for key, text in os.environ.items() if key == "TENSORD_ISA" or not key.startswith(hidden)
    }


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env=_plain_environment(), check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def _accepts(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


@contextlib.contextmanager
def server(path: Path, command: Sequence[object], *, is_peer: bool = False) -> Iterator[None]:
    """Runs a command that listens on a unix socket, and waits until it does."""
    log = path.with_suffix(".log")
    with log.open("wb") as sink:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=None if is_peer else _plain_environment(),
            stdout=sink,
            stderr=sink,
            preexec_fn=end_with_parent,
        )
    try:
        give_up = time.monotonic() + 60
        while not _accepts(path):
            if process.poll() is not None or time.monotonic() > give_up:
                raise RuntimeError(f"{command[0]} did not start: {log.read_text(errors='replace')}")
            time.sleep(0.01)
        yield
    finally:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
        process.kill()
        process.wait()
        path.unlink(missing_ok=True)
