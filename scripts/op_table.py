"""What the generators share: the op table of a built daemon, and the writing or checking of a file."""

from __future__ import annotations

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgpack

ROOT = Path(__file__).resolve().parents[1]
WIDTH = 110

Row = dict[str, Any]


def fetch_rows(daemon: Path) -> list[Row]:
    """Speaks the protocol itself: a client cannot be used while its generated part is broken."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as stream:
        path = f"{folder}/tensord.sock"
        command = [str(daemon.resolve()), "--listen", f"unix:{path}"]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL, env={})
        try:
            while stream.connect_ex(path):
                if process.poll() is not None:
                    sys.exit(f"{daemon} exited with {process.returncode}")
                time.sleep(0.01)
            stream.sendall(msgpack.packb([0, 1, "ops", []]))
            with stream.makefile("rb", buffering=0) as replies:
                return list(next(msgpack.Unpacker(replies))[3]["ops"])
        finally:
            process.terminate()
            process.wait()


def pascal_case(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def camel_case(name: str) -> str:
    return name[0].lower() + pascal_case(name)[1:]


def keep_current(path: Path, text: str, check: bool) -> None:
    if not check:
        path.write_text(text, encoding="utf-8")
    elif path.read_text(encoding="utf-8") != text:
        sys.exit(f"{path} is stale: run scripts/{Path(sys.argv[0]).name}")


def generate(description: str | None, files: Mapping[str, Callable[[list[Row]], str]]) -> None:
    """The command line of a generator. Each file is rendered from the rows, in the order of their names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("daemon", nargs="?", type=Path, default=ROOT / "build/tensord")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is stale")
    arguments = parser.parse_args()
    rows = sorted(fetch_rows(arguments.daemon), key=lambda row: row["name"])
    for path, render in files.items():
        keep_current(ROOT / path, render(rows), arguments.check)
