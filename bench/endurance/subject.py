"""The daemon under trial, and what the system says about it."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensord

from harness.processes import BUILD, end_with_parent, server


class Broken(Exception):
    """The daemon broke a promise, so the trial has no figure."""


def require(promise: bool, otherwise: str) -> None:
    if not promise:
        raise Broken(otherwise)


@dataclass(frozen=True)
class Subject:
    socket: Path
    client: tensord.Client
    pid: int

    def connect(self) -> tensord.Client:
        return tensord.connect(f"unix:{self.socket}", timeout=120)

    def mebibytes(self, field: str = "VmRSS") -> float:
        """Of the server process. VmHWM is the peak."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.pid}/task").iterdir()
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    @contextlib.contextmanager
    def load(self, options: str) -> Iterator[dict[str, Any]]:
        """Runs tensord-bench beside the block, and fills in its report when both have ended."""
        report: dict[str, Any] = {}
        command = [str(BUILD / "tensord-bench"), "-c", f"unix:{self.socket}", "--json", *options.split()]
        with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=end_with_parent) as tool:
            try:
                yield report
                output = tool.communicate()[0]
            finally:
                tool.kill()
        require(tool.returncode == 0, f"tensord-bench {options} exited with {tool.returncode}")
        report.update(json.loads(output))
        require(report["requests_sent"] == report["replies_received"], f"replies are missing: {report}")

    def measure(self, options: str) -> dict[str, Any]:
        with self.load(options) as report:
            return report


@contextlib.contextmanager
def start(*flags: object) -> Iterator[Subject]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tensord.sock"
        workers = min(2, len(os.sched_getaffinity(0)))
        command = [BUILD / "tensord", "--listen", f"unix:{path}", "--workers", workers, "--debug-ops", *flags]
        with server(path, command), tensord.connect(f"unix:{path}", timeout=120) as client:
            yield Subject(path, client, client.info()["pid"])


def milliseconds_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000
