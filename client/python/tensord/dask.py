"""Runs the blocks of Dask arrays on the daemon beside each worker. Needs the `dask` extra.

A worker finds its daemon through TENSORD_ADDRESS and TENSORD_TOKEN in its own environment.
"""

from __future__ import annotations

import asyncio
import functools
import itertools
import re
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import dask.array as da
import distributed
import numpy as np
from dask.delayed import delayed
from numpy.typing import DTypeLike

from ._client import Client
from ._dtypes import Array
from ._graph import Graph
from .errors import Error, NotFound

__all__ = ["drop_table", "local_client", "map_blocks", "matmul", "nearest", "put_table", "qr"]

T = TypeVar("T")

_RETRY_PAUSES_SECONDS = (0.05, 0.1, 0.2, 0.5, 1, 2, 4)
_thread = threading.local()


def local_client() -> Client:
    """The calling thread's connection to this worker's daemon, opened again after a loss or a fork."""
    client: Client | None = getattr(_thread, "client", None)
    if client is None or client.closed:
        client = _thread.client = Client()
    return client


def _retried(request: Callable[[Client], T]) -> T:
    """For a request that may be sent twice, so that it outlasts an overload or a restart."""
    pauses = iter(_RETRY_PAUSES_SECONDS)
    while True:
        try:
            return request(local_client())
        except Error as error:
            if not error.retryable or (pause := next(pauses, None)) is None:
                raise
        time.sleep(pause)


def _compute(work: str | Graph, *blocks: Any, **config: Any) -> Any:
    return _retried(lambda client: client.submit(work, *blocks, **config).result())


def map_blocks(
    work: str | Graph, *arrays: Any, dtype: DTypeLike, config: dict[str, Any] | None = None, **layout: Any
) -> da.Array:
    """Runs an op or a graph of one output on matching blocks of `arrays`.

    `dtype` is the result's. `layout` goes to `dask.array.map_blocks`: `chunks`, `drop_axis`, `new_axis`.
    """
    compute = functools.partial(_compute, work, **(config or {}))
    label = f"tensord-{work if isinstance(work, str) else 'graph'}"
    return da.map_blocks(compute, *arrays, token=label, dtype=dtype, meta=np.empty(0, dtype), **layout)


def _partial_product(a: Array, b: Array) -> Array:
    product: Array = _compute("matmul", a, b)
    return product[:, np.newaxis, :]


def _unchanged(block: Array, **_: object) -> Array:
    return block


def _sum(blocks: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    total: Array = _compute("reduce_sum", blocks, axes=axis, keepdims=keepdims)
    return total.astype(blocks.dtype, copy=False)  # a sum widens integers, and a product does not


def matmul(a: da.Array, b: da.Array) -> da.Array:
    """The product of two matrices of one dtype: a product per pair of blocks, then a tree of sums."""
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0]:
        raise ValueError(f"matmul needs matrices of shapes (m, k) and (k, n), not {a.shape} and {b.shape}")
    if a.dtype != b.dtype:
        raise TypeError(f"matmul needs one dtype, not {a.dtype} and {b.dtype}")
    partials = da.blockwise(
        _partial_product, "ikj", a, "ik", b, "kj", adjust_chunks={"k": 1}, meta=np.empty((0, 0, 0), a.dtype)
    )
    return da.reduction(partials, _unchanged, _sum, axis=1, dtype=a.dtype, meta=np.empty((0, 0), a.dtype))


def qr(a: da.Array) -> tuple[da.Array, da.Array]:
    """The reduced QR factorization of a tall matrix that is cut into rows only.

    Each block is factored where it lies. Their R factors, n rows from each, must fit one daemon together.
    """
    if a.ndim != 2 or a.numblocks[1] != 1 or not a.shape[0] >= a.shape[1]:
        raise ValueError(
            f"qr needs a tall matrix in one column of blocks, not {a.shape} in {a.numblocks} blocks"
        )
    columns = a.shape[1]
    task = functools.partial(delayed, _compute, pure=True)
    factors = [task(nout=2)("qr", block) for block in a.to_delayed().ravel()]
    mixing, r = task(nout=2)("qr", delayed(np.concatenate)([block_r for _, block_r in factors]))
    bounds = itertools.pairwise(itertools.accumulate((min(rows, columns) for rows in a.chunks[0]), initial=0))
    q_blocks = [
        da.from_delayed(task()("matmul", block_q, mixing[start:end]), (rows, columns), a.dtype)
        for (block_q, _), (start, end), rows in zip(factors, bounds, a.chunks[0], strict=True)
    ]
    return da.concatenate(q_blocks), da.from_delayed(r, (columns, columns), a.dtype)


# A table is cut into shards, each named NAME/START-END-ROWS, with /vectors and perhaps /scales after that.


class _Shard(NamedTuple):
    start: int
    end: int
    rows: int  # of the whole table
    has_scales: bool

    def prefix(self, name: str) -> str:
        return f"{name}/{self.start}-{self.end}-{self.rows}"


def _local_shards(name: str) -> list[_Shard]:
    names = {entry["name"] for entry in local_client().list(f"{name}/")["tensors"]}
    matches = (re.fullmatch(rf"({re.escape(name)}/(\d+)-(\d+)-(\d+))/vectors", each) for each in names)
    return [_Shard(int(m[2]), int(m[3]), int(m[4]), f"{m[1]}/scales" in names) for m in matches if m]


def _on_every_worker(task: Callable[[str], T]) -> dict[str, T]:
    """Calls a task with each worker's address. Unlike one of Dask's own, it fails if its worker leaves."""
    try:
        cluster = distributed.get_client()
    except ValueError:  # under a local scheduler all tasks use one daemon
        return {"": task("")}

    async def off_the_loop(dask_worker: Any) -> T:
        return await asyncio.to_thread(task, dask_worker.address)

    return dict(cluster.run(off_the_loop))


def _put_shard(prefix: str, vectors: Array, scales: Array | None) -> None:
    if scales is not None:  # first, so that no search finds the vectors alone
        _retried(lambda client: client.put(scales, f"{prefix}/scales"))
    _retried(lambda client: client.put(vectors, f"{prefix}/vectors"))


def _drop_shards(name: str) -> None:
    for shard in _local_shards(name):
        for part in ("vectors", "scales"):
            local_client().drop(f"{shard.prefix(name)}/{part}")


def _search_shard(name: str, shard: _Shard, queries: Array, keep: Array | None, **config: Any) -> Any:
    keep = None if keep is None else keep[shard.start : shard.end]
    table, scales = ({"ref": f"{shard.prefix(name)}/{part}"} for part in ("vectors", "scales"))
    scores, indices = _compute(
        "nearest", queries, table, keep, scales if shard.has_scales else None, **config
    )
    return scores, np.where(indices < 0, -1, indices + shard.start)


def put_table(table: da.Array, name: str, scales: da.Array | None = None) -> None:
    """Keeps each block of rows in the daemon of the worker that computes it.

    It replaces any table of that name, which is a shared one such as "/vectors".
    An int8 table needs `scales`, a float32 for each row.
    """
    if not name.startswith("/"):
        raise ValueError(f"a table needs a shared name, which starts with /, not {name!r}")
    if table.ndim != 2 or (scales is not None and scales.shape != table.shape[:1]):
        raise ValueError(
            f"a table needs two axes and a scale for each row or none; this has shape {table.shape}"
        )
    blocks = table.rechunk({1: -1}).to_delayed().ravel()
    factors = [None] * len(blocks) if scales is None else scales.rechunk(table.chunks[:1]).to_delayed()
    bounds = itertools.pairwise(itertools.accumulate(table.chunks[0], initial=0))
    prefixes = [_Shard(start, end, len(table), False).prefix(name) for start, end in bounds]
    drop_table(name)
    da.compute(*map(delayed(_put_shard), prefixes, blocks, factors))


def drop_table(name: str) -> None:
    """Frees a table of `put_table` in every worker's daemon."""
    _on_every_worker(lambda _: _drop_shards(name))


def nearest(
    queries: Array, name: str, keep: Array | None = None, *, k: int, metric: str = "dot"
) -> tuple[Array, Array]:
    """The op `nearest` on a table of `put_table`, with the same answer. The rows stay where they are."""
    listed = _on_every_worker(lambda _: _local_shards(name))
    holders = {shard: worker for worker, own in listed.items() for shard in own}
    shards = sorted(holders)
    if not shards or [0, *(x.end for x in shards)] != [*(x.start for x in shards), shards[0].rows]:
        raise NotFound(
            f"the workers' daemons do not hold one whole table {name!r}, but rows {[x[:2] for x in shards]}"
        )
    if keep is not None and len(keep) != shards[0].rows:
        raise ValueError(f"keep has {len(keep)} items, but the table has {shards[0].rows} rows")

    def search(worker: str) -> list[Any]:
        own = (shard for shard in shards if holders[shard] == worker)
        return [_search_shard(name, shard, queries, keep, k=k, metric=metric) for shard in own]

    hits = [each for own in _on_every_worker(search).values() for each in own]
    if len(hits) < len(shards):
        raise NotFound(f"a worker with rows of {name!r} left during the search")
    scores, indices = (np.concatenate(parts, axis=-1) for parts in zip(*hits, strict=True))
    best = np.lexsort((indices, scores if metric == "l2" else -scores, indices < 0))[..., :k]
    return np.take_along_axis(scores, best, -1), np.take_along_axis(indices, best, -1)
