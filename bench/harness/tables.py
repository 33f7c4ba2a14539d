"""The rows about searching and changing a resident table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import tensord

from .cases import Array, Input, single
from .session import Figures, Row, Session
from .timing import OURS, sampler

ROWS, WIDTH, K = 200_000, 384, 10
SPECS = Input((256, WIDTH)), Input((ROWS, WIDTH))


@cache
def _arrays() -> tuple[Array, Array]:
    return SPECS[0].make(0), SPECS[1].make(1)


def _search(client: tensord.Client, queries: Array, *inputs: Any) -> Callable[[], Any]:
    return partial(client.nearest, queries, *inputs, k=K)


def _recall(found: Array, exact: Array) -> float:
    return float((found[:, :, None] == exact[:, None]).any(1).mean())


def flat(count: int, session: Session) -> Figures:
    queries, table = _arrays()[0][:count], _arrays()[1]
    with session.daemon.connect() as client:
        search = _search(client, queries, client.put(table))
        figures, answers = session.race_peers(
            single("nearest", *SPECS, k=K), [queries, table], ["FAISS"], search
        )
        for name, theirs in answers.items():
            figures.check(name, search()[:1], theirs[:1])  # rounding may swap two hits
        return figures


def quantized(session: Session) -> Figures:
    queries, table = _arrays()
    scales = abs(table).max(1) / np.float32(127)
    with session.daemon.connect() as client:
        inputs = client.put(np.rint(table / scales[:, None]).astype(np.int8)), None, client.put(scales)
        case = single("nearest", *SPECS, k=K, quantized=True)
        figures, _ = session.race_peers(
            case, [queries[:1], table], ["FAISS"], _search(client, queries[:1], *inputs)
        )
        recall = _recall(
            _search(client, queries, *inputs)()[1], _search(client, queries, client.put(table))()[1]
        )
    figures.note = f"recall at {K}: {recall:.3f}"
    if recall < 0.95:
        figures.disagreements.append("float32: the recall is under 0.95")
    return figures


def halves(session: Session) -> Figures:
    query = _arrays()[0][:1]
    with session.daemon.connect() as client:
        table = client.put(_arrays()[1])
        half, whole = _search(client, query, table.astype("float16")), _search(client, query, table)
        figures = session.race({OURS: sampler(half), "float32": sampler(whole)})
        figures.check("float32", [half()[0].astype(np.float16)], whole()[:1])
        return figures


def filtered(session: Session) -> Figures:
    query, rows, keep = _arrays()[0][:1], _arrays()[1], np.random.default_rng(2).random(ROWS) < 0.01
    with session.daemon.connect() as client:
        table = client.put(rows)
        some = _search(client, query, table, client.put(keep))
        figures = session.race({OURS: sampler(some), "no filter": sampler(_search(client, query, table))})
        figures.check("NumPy", some()[:1], [-np.sort(-query @ rows[keep].T)[:, :K]])
        return figures


def tenfold(session: Session) -> Figures:
    with session.daemon.connect() as client:
        large, small = (
            sampler(
                _search(
                    client,
                    _arrays()[0][:1],
                    client.resident.random_normal(0, shape=[rows, WIDTH], dtype="float32"),
                )
            )
            for rows in (10 * ROWS, ROWS)
        )
        return session.race({OURS: large, "ten of 200,000": lambda: 10 * small()})


def change(appends: bool, session: Session) -> Figures:
    row, names = _arrays()[0][:1], ["/vectors", "/ids"]
    with session.daemon.connect() as client:
        vectors, ids = client.put(_arrays()[1], names[0]), client.put(np.arange(ROWS), names[1])

        def both(ops: tensord.Graph, vector: tensord.Value, key: tensord.Value) -> Any:
            if appends:
                return ops.concatenate(vectors, vector), ops.concatenate(ids, key)
            return ops.dynamic_update_slice(vectors, vector, [777, 0]), ops.dynamic_update_slice(
                ids, key, [777]
            )

        prepared = client.prepare(both)
        figures = session.race({OURS: sampler(partial(prepared, row, np.array([-1]), store=names))})
        at = -1 if appends else 777
        figures.check(
            "the row", [client.get(client.tensor(name)[at]) for name in names], [row[0], np.array(-1)]
        )
        for name in names:
            client.drop(name)
    figures.note = "the target is 200 µs"
    return figures


def rows() -> Iterator[Row]:
    yield Row("tables", "search_1", "one query, float32", 1.7, partial(flat, 1))
    yield Row("tables", "search_256", "256 queries, float32", 1.3, partial(flat, 256))
    yield Row("tables", "search_int8", "one query, int8", 2, quantized)
    yield Row("tables", "search_float16", "one query, float16", 1 / 0.65, halves)
    yield Row("tables", "search_filter", "one query, keeping 1% of the rows", 10, filtered)
    yield Row("tables", "search_tenfold", "one query in 2,000,000 rows", 0.8, tenfold)
    yield Row("tables", "update_two", "setting a row and its id", None, partial(change, False))
    yield Row("tables", "append_two", "appending a row and its id", None, partial(change, True))
