"""What SciPy does better than NumPy: transforms on several threads, and sparse products."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import scipy.fft
import scipy.sparse

from ..cases import Array, Case


def load(case: Case, arrays: Sequence[Array], threads: int) -> Callable[[], Any] | None:
    if case.nodes[-1].op == "csr_matmul":
        values, indices, indptr, x = arrays
        matrix = scipy.sparse.csr_array((values, indices, indptr), (len(indptr) - 1, len(x)))
        return lambda: matrix @ x
    ops = {op: partial(getattr(scipy.fft, op), workers=threads) for op in ["fft", "ifft", "rfft", "irfft"]}
    if any(node.op not in ops for node in case.nodes):
        return None
    return partial(case.function(ops), *arrays)
