"""The loops of examples/loops, each one request on resident inputs, beside NumPy's loop and jitted JAX."""

from __future__ import annotations

import runpy
from collections.abc import Iterator
from functools import partial

from .cases import Case, Node
from .processes import ROOT
from .session import Figures, Row, Session

#: By row: the example, its function, and the title.
JOBS: dict[str, tuple[str, str, str]] = {
    "gradients": ("conjugate_gradients", "solve", "conjugate gradients, 200 unknowns"),
    "viterbi": ("viterbi", "decode", "Viterbi, 16 states over 20,000 steps"),
    "kalman": ("kalman", "track", "1,000 Kalman filters over 1,000 steps"),
}


def _measure(name: str, function: str, peer: str, session: Session) -> Figures:
    example = runpy.run_path(str(ROOT / f"examples/loops/{name}.py"))
    arrays = example["problem"]()
    with session.daemon.connect() as client:
        call = partial(client.prepare(example[function]), *map(client.put, arrays))
        figures, answers = session.race_peers(Case([], [Node(name, [], {})]), arrays, [peer], call)
        for theirs in answers.values():
            figures.check(peer, call()[:1], theirs)
    return figures


def rows() -> Iterator[Row]:
    for group, peer, target in (("loops_numpy", "NumPy", 3), ("loops_jax", "JAX", None)):
        for row, (name, function, title) in JOBS.items():
            yield Row(group, f"{row}_{peer.lower()}", title, target, partial(_measure, name, function, peer))
