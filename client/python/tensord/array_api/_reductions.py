"""The statistical and utility functions, which work along axes."""

from __future__ import annotations

import operator
from typing import Any

from numpy.typing import DTypeLike

from .._arithmetic import binary
from .._dtypes import as_dtype
from .._operands import known_dtype, known_shape
from .._promotion import (
    BOOL,
    DEFAULT_DTYPES,
    FLOAT,
    INT,
    array_operand,
    converted,
    copied,
    promoted,
    with_dtype,
)
from .._recording import AnyArray, emit, require
from .._views import resolved_axes
from ._devices import function
from ._manipulation import Axes, concat, flattened, listed

__all__ = [
    "all", "any", "count_nonzero", "cumulative_prod", "cumulative_sum", "diff", "max", "mean", "min", "prod",
    "std", "sum", "var",
]  # fmt: skip

_BOOL = DEFAULT_DTYPES[BOOL]


def in_floats(x: object) -> AnyArray:
    """Integers and bools become float64."""
    return promoted(x, kind=FLOAT)[0][0]


def sliced(x: AnyArray, axis: int, start: int | None, end: int | None) -> AnyArray:
    return with_dtype(emit("slice", x, starts=[start], ends=[end], axes=[axis]), known_dtype(x))


def _in_dtype(x: object, dtype: DTypeLike | None) -> AnyArray:
    return array_operand(x) if dtype is None else converted(array_operand(x), as_dtype(dtype))


def _total(op: str, x: object, dtype: DTypeLike | None, **config: object) -> AnyArray:
    """The ops add and multiply integers in 64 bits, which wrap as a narrower dtype does."""
    x = _in_dtype(x, dtype)
    own = known_dtype(x)
    if own is not None and own.kind not in "biu":
        return with_dtype(emit(op, x, **config), own)
    return _in_dtype(emit(op, x, **config), dtype)


@function
def sum(
    x: AnyArray, /, axis: Axes | None = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
) -> AnyArray:
    return _total("reduce_sum", x, dtype, axes=axis, keepdims=keepdims)


@function
def prod(
    x: AnyArray, /, axis: Axes | None = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
) -> AnyArray:
    return _total("reduce_prod", x, dtype, axes=axis, keepdims=keepdims)


@function
def mean(x: AnyArray, /, axis: Axes | None = None, *, keepdims: bool = False) -> AnyArray:
    x = in_floats(x)
    return with_dtype(emit("reduce_mean", x, axes=axis, keepdims=keepdims), known_dtype(x))


@function
def var(
    x: AnyArray, /, axis: Axes | None = None, *, correction: float = 0.0, keepdims: bool = False
) -> AnyArray:
    return emit("var", in_floats(x), axes=axis, correction=correction, keepdims=keepdims)


@function
def std(
    x: AnyArray, /, axis: Axes | None = None, *, correction: float = 0.0, keepdims: bool = False
) -> AnyArray:
    return emit("std", in_floats(x), axes=axis, correction=correction, keepdims=keepdims)


def _extreme(op: str, x: object, axis: Axes | None, keepdims: bool) -> AnyArray:
    """The ops give the dtype's end for no elements, where NumPy raises."""
    x = array_operand(x)
    shape = known_shape(x)
    if shape is None:
        for along in [0] if axis is None else listed(axis):
            require("top_k", flattened(x) if axis is None else x, k=1, axis=along)
    elif 0 in (shape if axis is None else [shape[at] for at in resolved_axes(listed(axis), len(shape))]):
        raise ValueError(f"an array of shape {shape} has no extreme along axis {axis}")
    return with_dtype(emit(op, x, axes=axis, keepdims=keepdims), known_dtype(x))


@function
def max(x: AnyArray, /, axis: Axes | None = None, *, keepdims: bool = False) -> AnyArray:
    return _extreme("reduce_max", x, axis, keepdims)


@function
def min(x: AnyArray, /, axis: Axes | None = None, *, keepdims: bool = False) -> AnyArray:
    return _extreme("reduce_min", x, axis, keepdims)


@function
def all(x: AnyArray, /, axis: Axes | None = None, *, keepdims: bool = False) -> AnyArray:
    return with_dtype(emit("reduce_min", _in_dtype(x, _BOOL), axes=axis, keepdims=keepdims), _BOOL)


@function
def any(x: AnyArray, /, axis: Axes | None = None, *, keepdims: bool = False) -> AnyArray:
    return with_dtype(emit("reduce_max", _in_dtype(x, _BOOL), axes=axis, keepdims=keepdims), _BOOL)


@function
def count_nonzero(x: AnyArray, /, axis: Axes | None = None, *, keepdims: bool = False) -> AnyArray:
    return with_dtype(
        emit("reduce_sum", _in_dtype(x, _BOOL), axes=axis, keepdims=keepdims), DEFAULT_DTYPES[INT]
    )


def _running(
    ops: tuple[str, str], x: object, axis: int | None, dtype: DTypeLike | None, initial: bool
) -> AnyArray:
    x = array_operand(x)
    shape = known_shape(x)
    if shape == ():
        x = flattened(x)
    elif axis is None and shape is None:
        require("transpose", x, perm=[0])  # that rank
    elif axis is None and shape and len(shape) > 1:
        raise ValueError(f"an array of shape {shape} needs an axis")
    axis = 0 if axis is None else axis
    result = _total(ops[0], x, dtype, axis=axis)
    if not initial:
        return result
    of_nothing = _total(ops[1], sliced(x, axis, 0, 0), dtype, axes=[axis], keepdims=True)
    return with_dtype(emit("concatenate", of_nothing, result, axis=axis), result._dtype)


@function
def cumulative_sum(
    x: AnyArray, /, axis: int | None = None, *, dtype: DTypeLike | None = None, include_initial: bool = False
) -> AnyArray:
    return _running(("cumsum", "reduce_sum"), x, axis, dtype, include_initial)


@function
def cumulative_prod(
    x: AnyArray, /, axis: int | None = None, *, dtype: DTypeLike | None = None, include_initial: bool = False
) -> AnyArray:
    return _running(("cumprod", "reduce_prod"), x, axis, dtype, include_initial)


@function
def diff(x: AnyArray, /, n: int = 1, axis: int = -1, *, prepend: Any = None, append: Any = None) -> AnyArray:
    def edge(values: object) -> AnyArray:
        array = array_operand(values)
        if known_shape(array) != ():
            return array
        shape = list(x.shape)
        shape[axis] = 1
        return with_dtype(emit("broadcast_in_dim", array, shape=shape), known_dtype(array))

    if operator.index(n) < 0:
        raise ValueError(f"n must not be negative, but is {n}")
    result = x = array_operand(x)
    if prepend is not None or append is not None:
        before, after = ([] if values is None else [edge(values)] for values in (prepend, append))
        result = concat([*before, x, *after], axis=axis)
    for _ in range(n):
        op = "xor" if known_dtype(result) == _BOOL else "sub"
        result = binary(op, sliced(result, axis, 1, None), sliced(result, axis, None, -1))
    return copied(x) if result is x else result
