"""`bench/run`: the table of tensord against its peers."""

from __future__ import annotations

import argparse
import fnmatch
import itertools
from collections.abc import Sequence
from pathlib import Path

import tensord

from . import (
    chart,
    clients,
    kernels,
    loops,
    models,
    peers,
    report,
    resident,
    scientific,
    tables,
    transport,
    web,
    workloads,
)
from .session import Figures, Row, Session

PEER_FLAGS = dict(zip(("numpy", "torch", "jax", "ort", "scipy", "faiss"), peers.MODULES, strict=True))


def _peer_names(text: str) -> list[str]:
    try:
        return [] if text == "none" else [PEER_FLAGS[flag] for flag in text.split(",")]
    except KeyError as unknown:
        raise argparse.ArgumentTypeError(f"{unknown} is not one of {', '.join(PEER_FLAGS)}") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rows", nargs="*", help="names of rows or groups, with * as a wildcard (default: all)"
    )
    parser.add_argument(
        "--list", action="store_true", help="print the rows' groups and names, and run nothing"
    )
    parser.add_argument("--rounds", type=int, default=7, help="turns per contender (default: 7)")
    parser.add_argument(
        "--peers",
        type=_peer_names,
        default=list(peers.MODULES),
        help="some of numpy,torch,jax,ort,scipy,faiss, or none",
    )
    parser.add_argument(
        "--einsum", type=Path, metavar="FILE", help="JSON lines of {name, equation, shapes, dtype, path}"
    )
    parser.add_argument("--transposes", type=Path, metavar="FILE", help="JSON lines of {name, shape, perm}")
    parser.add_argument(
        "--models", type=Path, metavar="FOLDER", help="NAME/model.onnx, with inputs in NAME/CASE.npz"
    )
    parser.add_argument(
        "--batch", action="append", default=[], metavar="NAME", help="one of them to time in batches"
    )
    parser.add_argument(
        "--chart", type=Path, metavar="FILE", help="draw the rows of the kernels or the models as an SVG"
    )


def chosen_rows(arguments: argparse.Namespace) -> list[Row]:
    rows = [*transport.rows(), *resident.rows(), *kernels.rows(), *scientific.rows(), *loops.rows()]
    rows += clients.rows()
    rows += [*tables.rows(), *web.rows()]
    if arguments.einsum:
        rows += workloads.einsum_rows(arguments.einsum)
    if arguments.transposes:
        rows += workloads.transpose_rows(arguments.transposes)
    if arguments.models:
        rows += models.rows(arguments.models, arguments.batch)

    def matches(row: Row, pattern: str) -> bool:
        return pattern == row.group or fnmatch.fnmatchcase(row.name, pattern)

    for pattern in arguments.rows:
        if not any(matches(row, pattern) for row in rows):
            raise SystemExit(
                f"no row or group matches {pattern!r}; see --list (a workload's rows need its file)"
            )
    return [row for row in rows if any(matches(row, pattern) for pattern in arguments.rows or ["*"])]


def run(session: Session, rows: Sequence[Row], chart_path: Path | None) -> bool:
    """False if a row failed or its answers disagreed; a missed target is no failure."""
    with session.daemon.connect() as client:
        print(report.machine(client.info(), session.rounds))
    sound = True
    measured: dict[str, list[tuple[Row, Figures]]] = {}
    for group, members in itertools.groupby(rows, lambda row: row.group):
        print(report.heading(group), flush=True)
        results = measured[group] = []
        for row in members:
            try:
                figures = row.measure(session)
            except (tensord.Error, RuntimeError) as error:
                print(
                    report.line([row.title, *[""] * 5, f"**failed**: {' '.join(str(error).split())}"]),
                    flush=True,
                )
                sound = False
                continue
            print(report.row_line(row, figures), flush=True)
            results.append((row, figures))
            sound &= not figures.disagreements
        print(report.summary(group, results))
    if chart_path:
        drawn = measured.get("kernels") or measured.get("models", [])
        if not any(figures.ratio for _, figures in drawn):
            raise SystemExit("the chart needs a row of the group kernels or models, and a peer")
        chart_path.write_text(chart.svg(drawn, session.threads))
    return sound
