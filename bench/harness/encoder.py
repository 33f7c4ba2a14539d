"""all-MiniLM-L6-v2: one ONNX file in the daemon and in ONNX Runtime."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .cases import Case, Node
from .session import Figures, Row, Session

PEER = "ONNX Runtime"


def _measure(onnx: Path, batch: int, length: int, session: Session) -> Figures:
    ids = np.random.default_rng(0).integers(1000, 30000, (batch, length))
    mask = np.ones_like(ids)
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    model = Case([], [Node("model", [], {"path": str(onnx), "names": list(feed)})])
    with session.daemon.connect() as client:
        embed = partial(client.load(onnx), **feed)
        figures, answers = session.race_peers(model, list(feed.values()), [PEER], embed)
        for expected in answers.values():
            figures.check(PEER, [embed()], expected)
    return figures


def rows(onnx: Path) -> Iterator[Row]:
    for batch, length in ((1, 16), (8, 128)):
        measure = partial(_measure, onnx, batch, length)
        yield Row("minilm", f"minilm_{batch}x{length}", f"{batch}×{length} tokens", 1.0, measure)
