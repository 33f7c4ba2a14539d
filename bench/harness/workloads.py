"""The rows that come from files: contractions, transposes and a sentence encoder."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .cases import Case, Input, single
from .daemon import Call
from .orders import Network
from .report import duration
from .session import Figures, Row, Session
from .timing import OURS, sampler

MOST_EXCESS = 3
MOST_PLANNING_SECONDS = 1


def _records(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def _against_eager(case: Case, session: Session) -> Figures:
    return session.compare(case, ["NumPy", "PyTorch"])


def _contraction(record: dict[str, Any], **config: Any) -> Case:
    # Positive values cannot cancel, and at this scale a network's result stays near 1 however many it has.
    inputs = [
        Input(tuple(shape), record["dtype"], "positive", math.prod(shape) ** -0.5)
        for shape in record["shapes"]
    ]
    return single("einsum", *inputs, equation=record["equation"], **config)


def _with_path(record: dict[str, Any]) -> Case:
    return _contraction(record, path=[tuple(pair) for pair in record["path"]])


def _planned(record: dict[str, Any], session: Session) -> Figures:
    given, free = _with_path(record), _contraction(record)
    arrays = [spec.make(seed) for seed, spec in enumerate(given.inputs)]
    with session.daemon.connect() as first, session.daemon.connect() as second:
        ours, theirs = Call.on(first, free, arrays), Call.on(second, given, arrays)
        ours.body["deadline_ms"] = 60_000
        ours()
        figures = session.race({OURS: sampler(ours), "the given path": sampler(theirs)})
        figures.check("the given path", ours.answer(), theirs.answer(), "einsum")
    network = Network(record["equation"], record["shapes"])
    products, seconds = network.search()
    excess = products / network.products_of(record["path"])
    figures.note = f"{excess:.2g}× its multiply-adds, found in {duration(seconds)}"
    if excess > MOST_EXCESS or seconds >= MOST_PLANNING_SECONDS:
        figures.note += " **missed**"
    return figures


def einsum_rows(path: Path) -> Iterator[Row]:
    """Each line of the file is {name, equation, shapes, dtype, path}."""
    records = _records(path)
    for record in records:
        yield Row("einsum", record["name"], record["name"], 0.8, partial(_against_eager, _with_path(record)))
    for record in records:
        if len(record["shapes"]) > 2:
            yield Row("planner", f"{record['name']}_planned", record["name"], None, partial(_planned, record))


def _transposed(record: dict[str, Any], session: Session) -> Figures:
    case = single("transpose", Input(tuple(record["shape"]), "float64", "positive"), perm=record["perm"])
    figures = _against_eager(case, session)
    if record["perm"] == sorted(record["perm"]):
        figures.comparable = False
        figures.note = "nothing moves, so the daemon shares the buffer where the peers copy it"
    return figures


def transpose_rows(path: Path) -> Iterator[Row]:
    """Each line of the file is {name, shape, perm}."""
    for record in _records(path):
        yield Row("transposes", record["name"], record["name"], None, partial(_transposed, record))
