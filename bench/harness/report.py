"""A run as Markdown."""

from __future__ import annotations

import contextlib
import importlib.metadata
import platform
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .session import Figures, Row
from .timing import OURS

#: Each group's heading, and the geometric mean of its ratios that is aimed at.
GROUPS: dict[str, tuple[str, float | None]] = {
    "transport": ("Transport", None),
    "clients": ("Clients", None),
    "http": ("HTTP with keep-alive and JSON", None),
    "daemon": ("Inside the daemon", None),
    "kernels": ("Kernels", 1.5),
    "odd": ("Kernels at odd sizes", None),
    "scientific": ("Transforms, random numbers and sparse products", 1.2),
    "scientific_odd": ("The same in other shapes", None),
    "loops_numpy": ("Loops, against NumPy", None),
    "loops_jax": ("Loops, against jitted JAX", 1),
    "tables": ("A table of 200,000×384", None),
    "einsum": ("Contractions with a given path", 1.3),
    "planner": ("Contractions without a path", None),
    "transposes": ("Transposes", 2),
    "models": ("Models", 1.1),
    "starts": ("From a model's file to its first answer", None),
    "batches": ("Single rows from 64 callers, with `batch`", None),
}


def duration(seconds: float) -> str:
    unit, scale = ("s", 1.0) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:#.3g}".rstrip(".") + f" {unit}"


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def machine(info: Mapping[str, Any], rounds: int) -> str:
    names = [x for x in Path("/proc/cpuinfo").read_text().splitlines() if x.startswith("model name")]
    cpu = names[0].partition(":")[2].strip() if names else platform.machine()
    versions = []
    for package in (
        "numpy",
        "scipy",
        "torch",
        "jax",
        "onnxruntime",
        "faiss-cpu",
        "opt_einsum",
        "grpcio",
        "fastapi",
    ):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{package} {importlib.metadata.version(package)}")
    return (
        f"tensord {info['version']} ({info['isa']}) on {cpu}, {info['workers']} threads, medians of {rounds} "
        f"rounds. Peers: {', '.join(versions)}. A ratio is the best peer's time over tensord's."
    )


def heading(group: str) -> str:
    columns = ["case", OURS, "best peer", "ratio", "target", "of the limit", "other peers, notes"]
    return f"\n### {GROUPS[group][0]}\n\n{line(columns)}\n|---|--:|--:|--:|--:|--:|---|"


def _misses(row: Row, figures: Figures) -> bool:
    return row.target is not None and figures.ratio is not None and figures.ratio < row.target


def row_line(row: Row, figures: Figures) -> str:
    best, ours = figures.best_peer, figures.seconds[OURS]
    others = sorted((seconds, name) for name, seconds in figures.seconds.items() if name not in (OURS, best))
    notes = [f"{name} {duration(seconds)}" for seconds, name in others]
    notes += [figures.note] if figures.note else []
    notes += [f"**disagrees with {fault}**" for fault in figures.disagreements]
    return line(
        [
            row.title,
            duration(ours),
            f"{best} {duration(figures.seconds[best])}" if best else "",
            f"{figures.ratio:.2f}" if figures.ratio else "",
            "" if row.target is None else f"{round(row.target, 2):g}" + " **missed**" * _misses(row, figures),
            f"{figures.limit / ours:.0%}" if figures.limit else "",
            ", ".join(notes),
        ]
    )


def summary(group: str, results: Sequence[tuple[Row, Figures]]) -> str:
    ratios = [figures.ratio for _, figures in results if figures.ratio]
    sentences = []
    if len(ratios) > 1 and group not in ("transport", "clients", "http", "daemon", "tables"):
        aim = f" (target {GROUPS[group][1]})" if GROUPS[group][1] else ""
        sentences.append(
            f"Geometric mean of {len(ratios)} ratios: **{statistics.geometric_mean(ratios):.2f}**{aim}."
        )
    if judged := [_misses(row, figures) for row, figures in results if row.target and figures.ratio]:
        sentences.append(f"Targets met: {judged.count(False)} of {len(judged)}.")
    return "\n" + " ".join(sentences)
