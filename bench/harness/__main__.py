"""The command line."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from . import processes, table
from .session import Session

DESCRIPTION = """Measures tensord beside its peers, checks that they agree, and prints a Markdown table.
`bench/run sweep --help` describes the sweep of every op beside NumPy."""


def _session(cleanup: contextlib.ExitStack, arguments: argparse.Namespace) -> Session:
    in_memory = os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 2 << 30
    folder = cleanup.enter_context(
        tempfile.TemporaryDirectory(prefix="bench-", dir="/dev/shm" if in_memory else None)
    )

    # Everything that is started from here on inherits the same CPUs.
    cpus = sorted(os.sched_getaffinity(0))[: arguments.threads]
    os.sched_setaffinity(0, cpus)
    return Session(cleanup, Path(folder), len(cpus), arguments.rounds, arguments.peers)


def main() -> int:
    sweeping = sys.argv[1:2] == ["sweep"]
    if sweeping:
        from . import sweep  # it loads SciPy, which would slow the start of every peer

        parser = argparse.ArgumentParser("bench/run sweep", description=sweep.__doc__)
        sweep.add_arguments(parser)
        parser.set_defaults(rounds=1, peers=[], threads=None)
    else:
        parser = argparse.ArgumentParser("bench/run", description=DESCRIPTION)
        table.add_arguments(parser)
        parser.add_argument("--threads", type=int, help="CPUs for each contender (default: all)")
    parser.add_argument("--no-build", action="store_true", help="use the build folder as it is")
    arguments = parser.parse_intermixed_args(sys.argv[1 + sweeping :])
    if arguments.rounds < 1 or (arguments.threads is not None and arguments.threads < 1):
        parser.error("--rounds and --threads are at least 1")

    rows = [] if sweeping else table.chosen_rows(arguments)
    if not sweeping and arguments.list:
        print("\n".join(f"{row.group:15}{row.name:18} {row.title}" for row in rows))
        return 0
    if not arguments.no_build:
        clients = (
            ["tensord-bench", "bench/echo", "bench/exchange"]
            if any(row.group in ("transport", "clients", "batches") for row in rows)
            else []
        )
        processes.build("tensord", "bench/limits", "bench/order", *clients)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with contextlib.ExitStack() as cleanup:
        session = _session(cleanup, arguments)
        return (
            0
            if (sweep.run(session, arguments) if sweeping else table.run(session, rows, arguments.chart))
            else 1
        )


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
