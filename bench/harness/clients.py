"""The round trips of the Go and Node clients, beside that of libtensord."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

from .processes import BUILD, ROOT, output_of
from .session import Figures, Row, Session
from .timing import OURS

SECONDS = 0.3


def _prepare(tool: str, client: str, *commands: list[str]) -> None:
    if not shutil.which(tool):
        subprocess.run([ROOT / "scripts/setup", f"examples-{tool}"], check=True, stdout=2)
    for command in commands:
        subprocess.run([tool, *command], cwd=ROOT / "client" / client, check=True, stdout=2)


def _go() -> list[object]:
    program = BUILD.resolve() / "round_trip_go"
    _prepare("go", "go", ["build", "-o", str(program), "../../bench/clients/round_trip.go"])
    return [program]


def _node() -> list[object]:
    _prepare("npm", "node", ["install", "--silent", "--no-audit"], ["run", "--silent", "prepack"])
    return ["node", ROOT / "bench/clients/round_trip.mjs"]


def against_c(build: Callable[[], list[object]], session: Session) -> Figures:
    command, address = build(), session.daemon.address

    def c_client() -> float:
        work = ["--op", "add", "--shape", 16, "--dtype", "float32", "--verify", "--json"]
        load = ["--connections", 1, "--pipeline", 1, "--duration", SECONDS, "--warmup", 0.05]
        result = json.loads(output_of(BUILD / "tensord-bench", "--connect", address, *work, *load))
        return 1 / float(result["requests_per_second"])

    return session.race({OURS: lambda: float(output_of(*command, address, SECONDS)), "C client": c_client})


def rows() -> Iterator[Row]:
    for name, build in (("Go", _go), ("Node", _node)):
        yield Row("clients", name.lower(), f"`add` of 16 from {name}", 1 / 1.5, partial(against_c, build))
