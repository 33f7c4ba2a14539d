"""all-MiniLM-L6-v2: the graph of examples/minilm.py against ONNX Runtime on the model's ONNX export."""

from __future__ import annotations

import runpy
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .cases import Case, Node
from .processes import ROOT
from .session import Figures, Row, Session

PEER = "ONNX Runtime"


def _measure(folder: Path, onnx: Path, batch: int, length: int, session: Session) -> Figures:
    ids = np.random.default_rng(0).integers(1000, 30000, (batch, length))
    mask = np.ones_like(ids)
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    model = Case([], [Node("model", [], {"path": str(onnx), "names": list(feed)})])
    with session.daemon.connect() as client:
        embed = partial(
            client.prepare(runpy.run_path(str(ROOT / "examples/minilm.py"))["load"](folder)), ids, mask
        )
        figures, answers = session.race_peers(model, list(feed.values()), [PEER], embed)
        # The export ends before the pooling, so only the daemon is timed with that step.
        for (tokens,) in answers.values():
            total = tokens.sum(1)
            figures.check(PEER, [embed()], [total / np.linalg.norm(total, axis=1, keepdims=True)])
    return figures


def rows(folder: Path, onnx: Path) -> Iterator[Row]:
    for batch, length in ((1, 16), (8, 128)):
        measure = partial(_measure, folder, onnx, batch, length)
        yield Row("minilm", f"minilm_{batch}x{length}", f"{batch}×{length} tokens", 1.0, measure)
