"""FAISS's exhaustive indexes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..cases import Array, Case


def load(case: Case, arrays: Sequence[Array], threads: int) -> Callable[[], Any] | None:
    """With `quantized` in the config, it makes its own 8-bit codes of the table."""
    node = case.nodes[-1]
    if node.op != "nearest":
        return None
    import faiss

    faiss.omp_set_num_threads(threads)
    queries, table = arrays
    index: Any = faiss.IndexFlatIP(table.shape[1])
    if node.config.get("quantized"):
        index = faiss.IndexScalarQuantizer(
            table.shape[1], faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
        )
    index.train(table)
    index.add(table)
    return lambda: index.search(queries, node.config["k"])
