"""Searching, sorting, picking by index, and sets."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from .._indexing import from_the_front
from .._operands import known_dtype
from .._promotion import DEFAULT_DTYPES, FLOAT, INT, array_operand, kind_of, promoted, with_dtype
from .._recording import AnyArray, emit, emit_all, is_tracing
from ..errors import InvalidValue
from ._devices import function
from ._manipulation import flattened

__all__ = [
    "argmax", "argmin", "argsort", "nonzero", "searchsorted", "sort", "take", "take_along_axis", "unique_all",
    "unique_counts", "unique_inverse", "unique_values", "where",
]  # fmt: skip

_INT64 = DEFAULT_DTYPES[INT]


class UniqueAllResult(NamedTuple):
    values: AnyArray
    indices: AnyArray
    inverse_indices: AnyArray
    counts: AnyArray


class UniqueCountsResult(NamedTuple):
    values: AnyArray
    counts: AnyArray


class UniqueInverseResult(NamedTuple):
    values: AnyArray
    inverse_indices: AnyArray


def _along(x: object, axis: int | None) -> tuple[AnyArray, int]:
    """As in NumPy, no axis means the flattened array."""
    x = array_operand(x)
    return (flattened(x), 0) if axis is None else (x, axis)


@function
def _extreme_index(op: str, x: AnyArray, axis: int | None, keepdims: bool, may_hold_nan: bool) -> AnyArray:
    x = array_operand(x)
    dtype = known_dtype(x)
    if not may_hold_nan or dtype is None or kind_of(dtype) != FLOAT:
        return with_dtype(emit(op, x, axis=axis, keepdims=keepdims), _INT64)
    line, along = _along(x if op == "argmax" else emit("neg", x), axis)
    index = emit_all("top_k", line, k=1, axis=along)[1]
    if not keepdims:
        index = emit("squeeze", index, axes=[along])
    elif axis is None:
        index = emit("reshape", index, shape=[1] * x.ndim)
    return with_dtype(index, _INT64)


def _search(op: str, x: AnyArray, axis: int | None, keepdims: bool) -> AnyArray:
    """NumPy gives the index of the first NaN. The ops refuse one, and top_k, which does not, is slower."""
    try:
        return _extreme_index(op, x, axis, keepdims, is_tracing())
    except InvalidValue:
        return _extreme_index(op, x, axis, keepdims, True)


def argmax(x: AnyArray, /, axis: int | None = None, *, keepdims: bool = False) -> AnyArray:
    return _search("argmax", x, axis, keepdims)


def argmin(x: AnyArray, /, axis: int | None = None, *, keepdims: bool = False) -> AnyArray:
    return _search("argmin", x, axis, keepdims)


@function
def nonzero(x: AnyArray, /) -> tuple[AnyArray, ...]:
    x = array_operand(x)
    if not x.ndim:
        raise ValueError("an array with no axes has no indices")
    rows = emit("nonzero", x)
    return tuple(with_dtype(emit("index_select", rows, axis, axis=1), _INT64) for axis in range(x.ndim))


@function
def searchsorted(
    x1: AnyArray, x2: AnyArray, /, *, side: Literal["left", "right"] = "left", sorter: AnyArray = None
) -> AnyArray:
    ordered = x1 if sorter is None else take(x1, sorter)
    inputs, _ = promoted(array_operand(ordered), array_operand(x2))
    return with_dtype(emit("searchsorted", *inputs, side=side), _INT64)


@function
def where(condition: AnyArray, x1: AnyArray = None, x2: AnyArray = None, /) -> AnyArray:
    if x1 is None and x2 is None:  # NumPy's short form, which scikit-learn uses
        return nonzero(condition)
    inputs, dtype = promoted(x1, x2)
    return with_dtype(emit("select", array_operand(condition), *inputs), dtype)


@function
def sort(x: AnyArray, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True) -> AnyArray:
    x, axis = _along(x, axis)
    return with_dtype(emit("sort", x, axis=axis, descending=descending), known_dtype(x))


@function
def argsort(
    x: AnyArray, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> AnyArray:
    x, axis = _along(x, axis)
    return with_dtype(emit("argsort", x, axis=axis, descending=descending), _INT64)


def _pick(op: str, x: object, indices: object, axis: int | None) -> AnyArray:
    x, axis = _along(x, axis)
    indices = (
        np.array([], _INT64) if isinstance(indices, list | tuple) and not indices else array_operand(indices)
    )
    return with_dtype(emit(op, x, from_the_front(indices, x, axis), axis=axis), known_dtype(x))


@function
def take(x: AnyArray, indices: AnyArray, /, axis: int | None = None) -> AnyArray:
    return _pick("index_select", x, indices, axis)


@function
def take_along_axis(x: AnyArray, indices: AnyArray, /, axis: int | None = -1) -> AnyArray:
    return _pick("take_along_axis", x, indices, axis)


@function
def unique_all(x: AnyArray, /) -> UniqueAllResult:
    return UniqueAllResult(*emit_all("unique_all", array_operand(x)))


@function
def unique_counts(x: AnyArray, /) -> UniqueCountsResult:
    return UniqueCountsResult(*emit_all("unique_counts", array_operand(x)))


@function
def unique_inverse(x: AnyArray, /) -> UniqueInverseResult:
    found = unique_all(x)
    return UniqueInverseResult(found.values, found.inverse_indices)


@function
def unique_values(x: AnyArray, /) -> AnyArray:
    return emit("unique", array_operand(x))
