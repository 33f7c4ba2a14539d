"""The standard's linear algebra extension."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from numpy.typing import DTypeLike

from .. import _arithmetic
from .._layout import Layout
from .._operands import known_dtype
from .._promotion import BOOL, FLOAT, array_operand, converted_like, copied, kind_of, promoted, with_dtype
from .._recording import AnyArray, emit, emit_all, require
from .._views import as_view
from ..errors import ShapeMismatch
from . import _reductions
from ._creation import eye
from ._devices import function
from ._elementwise import conj
from ._manipulation import Axes, listed, matrix_transpose, moveaxis
from ._reductions import in_floats, sliced
from ._searching import where
from ._types import finfo

__all__ = [
    "cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "matmul",
    "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "outer", "pinv", "qr", "slogdet",
    "solve", "svd", "svdvals", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip


class EigenResult(NamedTuple):
    eigenvalues: AnyArray
    eigenvectors: AnyArray


class QRResult(NamedTuple):
    Q: AnyArray
    R: AnyArray


class SlogdetResult(NamedTuple):
    sign: AnyArray
    logabsdet: AnyArray


class SVDResult(NamedTuple):
    U: AnyArray
    S: AnyArray
    Vh: AnyArray


# Products


@function
def matmul(x1: AnyArray, x2: AnyArray, /) -> AnyArray:
    return _arithmetic.matmul(x1, x2)


@function
def outer(x1: AnyArray, x2: AnyArray, /) -> AnyArray:
    a, b = array_operand(x1), array_operand(x2)
    for vector in (a, b):
        require("transpose", vector, perm=[0])  # that rank
    return _arithmetic.binary("mul", with_dtype(emit("unsqueeze", a, axes=[1]), known_dtype(a)), b)


@function
def tensordot(x1: AnyArray, x2: AnyArray, /, *, axes: int | Sequence[Axes] = 2) -> AnyArray:
    if isinstance(axes, Sequence):
        left, right = map(listed, axes)
    elif operator.index(axes) < 0:
        raise ValueError(f"axes must not be negative, but is {axes}")
    else:
        left, right = list(range(-axes, 0)), list(range(axes))
    inputs, dtype = promoted(array_operand(x1), array_operand(x2))
    semiring = "or_and" if dtype is not None and kind_of(dtype) == BOOL else None
    product = emit(
        "dot_general", *inputs, lhs_contracting_dims=left, rhs_contracting_dims=right, semiring=semiring
    )
    return with_dtype(product, dtype)


@function
def vecdot(x1: AnyArray, x2: AnyArray, /, *, axis: int = -1) -> AnyArray:
    a, b = (array_operand(x) if axis == -1 else moveaxis(x, axis, -1) for x in (x1, x2))
    rows = with_dtype(emit("unsqueeze", conj(a), axes=[-2]), known_dtype(a))
    columns = with_dtype(emit("unsqueeze", b, axes=[-1]), known_dtype(b))
    require("unsqueeze", b, axes=[-2])
    product = matmul(rows, columns)
    return with_dtype(emit("squeeze", product, axes=[-2, -1]), product._dtype)


@function
def cross(x1: AnyArray, x2: AnyArray, /, *, axis: int = -1) -> AnyArray:
    def turned(x: AnyArray, places: int) -> AnyArray:
        require("split", x, sizes=[3], axis=axis)  # that extent
        return emit("roll", x, shifts=[-places], axes=[axis])

    (a, b), dtype = promoted(array_operand(x1), array_operand(x2))
    if axis >= 0 and array_operand(x1).ndim != array_operand(x2).ndim:
        raise ShapeMismatch("between arrays of different rank, the axis must count from the end")
    terms = (emit("mul", turned(a, places), turned(b, 3 - places)) for places in (1, 2))
    return with_dtype(emit("sub", *terms), dtype)


@function
def matrix_power(x: AnyArray, n: int, /) -> AnyArray:
    x, n = array_operand(x), operator.index(n)
    require("einsum", x, equation="...ii->...")  # square
    if n == 0:
        identity = converted_like(eye(x.shape[-1]), x)
        return with_dtype(emit("broadcast_in_dim", identity, shape=x.shape), known_dtype(x))
    square, result = inv(x) if n < 0 else x, None
    for bit in reversed(bin(abs(n))[2:]):
        if bit == "1":
            result = square if result is None else matmul(result, square)
        square = matmul(square, square)
    return copied(result)


# Diagonals and norms


@function
def diagonal(x: AnyArray, /, *, offset: int = 0) -> AnyArray:
    def change(layout: Layout) -> Layout | None:
        if len(layout.shape) < 2:
            return None
        batch = [slice(None)] * (len(layout.shape) - 2)
        return layout.indexed([*batch, slice(row, None), slice(column, None)]).diagonal()

    x, row, column = array_operand(x), max(-offset, 0), max(offset, 0)
    corner = sliced(sliced(x, -2, row, None), -1, column, None)
    return as_view(emit("extract_diagonal", corner), x, change)


@function
def trace(x: AnyArray, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> AnyArray:
    return _reductions.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


@function
def vector_norm(
    x: AnyArray, /, *, axis: Axes | None = None, keepdims: bool = False, ord: float = 2
) -> AnyArray:
    if ord == -math.inf:  # the op would give infinity for no elements, where NumPy raises
        return _reductions.min(_arithmetic.absolute(in_floats(x)), axis=axis, keepdims=keepdims)
    return emit("norm", in_floats(x), axes=axis, keepdims=keepdims, p=ord)


@function
def matrix_norm(
    x: AnyArray, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> AnyArray:
    if ord in ("fro", None):
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord in ("nuc", 2, -2):
        sizes = svdvals(x)
    elif ord in (1, -1, math.inf, -math.inf):
        sizes = vector_norm(x, axis=-2 if ord in (1, -1) else -1, ord=1)
    else:
        raise ValueError(f"a matrix has no norm of order {ord!r}")
    result = vector_norm(sizes, axis=-1, ord=1 if isinstance(ord, str) else math.copysign(math.inf, ord or 0))
    return emit("unsqueeze", result, axes=[-2, -1]) if keepdims else result


# Factorizations and solvers


@function
def cholesky(x: AnyArray, /, *, upper: bool = False) -> AnyArray:
    return emit("cholesky", in_floats(x), upper=upper)


@function
def det(x: AnyArray, /) -> AnyArray:
    return emit("det", in_floats(x))


@function
def slogdet(x: AnyArray, /) -> SlogdetResult:
    return SlogdetResult(*emit_all("slogdet", in_floats(x)))


@function
def eig(x: AnyArray, /) -> EigenResult:
    """Both results are always complex."""
    return EigenResult(*emit_all("eig", in_floats(x)))


@function
def eigvals(x: AnyArray, /) -> AnyArray:
    return eig(x).eigenvalues


@function
def eigh(x: AnyArray, /) -> EigenResult:
    return EigenResult(*emit_all("eigh", in_floats(x)))


@function
def eigvalsh(x: AnyArray, /) -> AnyArray:
    return eigh(x).eigenvalues


@function
def inv(x: AnyArray, /) -> AnyArray:
    return emit("inv", in_floats(x))


@function
def solve(x1: AnyArray, x2: AnyArray, /) -> AnyArray:
    return emit("solve", *promoted(in_floats(x1), in_floats(x2), kind=FLOAT)[0])


@function
def qr(x: AnyArray, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    if mode not in ("reduced", "complete"):
        raise ValueError(f"mode must be 'reduced' or 'complete', not {mode!r}")
    return QRResult(*emit_all("qr", in_floats(x), full_matrices=mode == "complete"))


@function
def svd(x: AnyArray, /, *, full_matrices: bool = True) -> SVDResult:
    return SVDResult(*emit_all("svd", in_floats(x), full_matrices=full_matrices))


@function
def svdvals(x: AnyArray, /) -> AnyArray:
    return emit("svd", in_floats(x), compute_uv=False)


def _are_significant(values: AnyArray, x: AnyArray, rtol: Any) -> AnyArray:
    """Which singular values of `x` lie above `rtol` times the largest."""
    if rtol is None:
        rtol = max(x.shape[-2:]) * finfo(in_floats(x)).eps
    if not isinstance(rtol, int | float):
        rtol = emit("unsqueeze", array_operand(rtol), axes=[-1])
    return values > sliced(values, -1, 0, 1) * rtol


@function
def matrix_rank(x: AnyArray, /, *, rtol: Any = None) -> AnyArray:
    x = array_operand(x)
    return _reductions.count_nonzero(_are_significant(svdvals(x), x, rtol), axis=-1)


@function
def pinv(x: AnyArray, /, *, rtol: Any = None) -> AnyArray:
    x = array_operand(x)
    u, values, vh = svd(x, full_matrices=False)
    inverses = where(_are_significant(values, x, rtol), 1 / values, 0)
    return conj(matrix_transpose((u * emit("unsqueeze", inverses, axes=[-2])) @ vh))
