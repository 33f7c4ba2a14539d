"""Runs the blocks of Dask arrays on the daemon beside each worker. Needs the `dask` extra.

A worker finds its daemon through TENSORD_ADDRESS and TENSORD_TOKEN in its own environment.
"""

from __future__ import annotations

import functools
import itertools
import threading
import time
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed
from numpy.typing import DTypeLike

from ._client import Client
from ._dtypes import Array
from ._graph import Graph
from .errors import Error

__all__ = ["local_client", "map_blocks", "matmul", "qr"]

_RETRY_PAUSES_SECONDS = (0.05, 0.1, 0.2, 0.5, 1, 2, 4)
_thread = threading.local()


def local_client() -> Client:
    """The calling thread's connection to this worker's daemon, opened again after a loss or a fork."""
    client: Client | None = getattr(_thread, "client", None)
    if client is None or client.closed:
        client = _thread.client = Client()
    return client


def _compute(work: str | Graph, *blocks: Any, **config: Any) -> Any:
    """A block's result depends on nothing in the daemon, so it can outlast an overload or a restart."""
    pauses = iter(_RETRY_PAUSES_SECONDS)
    while True:
        try:
            return local_client().submit(work, *blocks, **config).result()
        except Error as error:
            if not error.retryable or (pause := next(pauses, None)) is None:
                raise
        time.sleep(pause)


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
