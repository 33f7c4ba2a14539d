"""Whether two contenders computed the same thing."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .cases import Array

# Shares of the answer's largest magnitude. They leave room for the peers, which sum in the input's precision.
TOLERANCES = {
    "float16": 4e-3,
    "bfloat16": 3e-2,
    "float32": 2e-4,
    "complex64": 2e-4,
    "float64": 1e-9,
    "complex128": 1e-9,
}


def _unique_parts(op: str, outputs: Sequence[Array]) -> Sequence[Array]:
    """Factors are unique only up to signs and order, so their values and their product are compared."""
    if op.startswith("random_"):
        return []  # each generator has its own numbers
    if op == "svd":
        u, s, vh = outputs
        return [s, u * s[..., None, :] @ vh]
    if op == "eigh":
        w, v = outputs
        return [w, v * w[..., None, :] @ v.conj().swapaxes(-1, -2)]
    if op == "eig":
        w, v = outputs
        return [np.sort(abs(w)), v * w[..., None, :] @ np.linalg.inv(v)]
    if op == "qr":
        return [abs(outputs[1]), outputs[0] @ outputs[1]]
    if op == "lu":
        return [outputs[0].swapaxes(-1, -2) @ outputs[1] @ outputs[2]]
    return outputs


def difference(op: str, ours: Sequence[Array], theirs: Sequence[Array]) -> str | None:
    """What is wrong, or None."""
    if [x.shape for x in ours] != [x.shape for x in theirs]:
        return f"shapes {[x.shape for x in ours]} against {[x.shape for x in theirs]}"
    for got, want in zip(_unique_parts(op, ours), _unique_parts(op, theirs), strict=True):
        if np.array_equal(got, want):
            continue
        tolerance = TOLERANCES.get(got.dtype.name)
        if tolerance is None:
            return f"{np.count_nonzero(got != want)} of {got.size} elements differ"
        if got.itemsize == 2:
            got, want = got.astype(np.float32), want.astype(got.dtype).astype(np.float32)
        with np.errstate(all="ignore"):
            want = want.astype(got.dtype, copy=False)
            error = np.max(abs(got - want), where=got != want, initial=0)
            size = np.max(abs(want), where=np.isfinite(want), initial=np.finfo(got.dtype).tiny)
        if not error <= tolerance * size:
            return f"off by {error / size:.1e} of the largest value"
    return None
