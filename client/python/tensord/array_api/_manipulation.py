"""The functions that rearrange elements. Those that give a view in NumPy give one here."""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _views
from .._indexing import getitem
from .._layout import Layout
from .._operands import known_dtype, known_shape
from .._promotion import array_operand, copied, is_number, operand, promoted, with_dtype
from .._recording import AnyArray, BaseArray, emit
from .._views import as_view, resolved_axes, static_shape
from ..errors import ShapeMismatch
from ._devices import function

__all__ = [
    "broadcast_arrays", "broadcast_to", "concat", "expand_dims", "flip", "matrix_transpose", "moveaxis",
    "permute_dims", "repeat", "reshape", "roll", "squeeze", "stack", "tile", "unstack",
]  # fmt: skip

Axes: TypeAlias = int | Sequence[int]


def listed(items: Any) -> list[int]:
    is_many = isinstance(items, Sequence) or getattr(items, "ndim", 0) > 0
    return [operator.index(item) for item in (items if is_many else [items])]


def flattened(x: AnyArray) -> AnyArray:
    return with_dtype(emit("reshape", x, shape=[-1]), known_dtype(x))


@function
def broadcast_to(x: AnyArray, /, shape: Any) -> AnyArray:
    x, extents = array_operand(x), static_shape(shape)
    if extents is None:
        return as_view(emit("broadcast_in_dim", x, shape=shape), x, None)
    return as_view(emit("broadcast_in_dim", x, shape=extents), x, lambda layout: layout.broadcast(extents))


@function
def broadcast_arrays(*arrays: AnyArray) -> list[AnyArray]:
    items = [array_operand(x) for x in arrays]
    shape = np.broadcast_shapes(*(tuple(x.shape) for x in items))
    return [x if x.shape == shape and isinstance(x, BaseArray) else broadcast_to(x, shape) for x in items]


@function
def concat(arrays: Sequence[AnyArray], /, axis: int | None = 0) -> AnyArray:
    if not len(arrays):
        raise ValueError("there are no arrays to join")
    inputs, dtype = promoted(*map(array_operand, arrays))
    if axis is None:
        inputs, axis = list(map(flattened, inputs)), 0
    return with_dtype(emit("concatenate", *inputs, axis=axis), dtype)


@function
def stack(arrays: Sequence[AnyArray], /, axis: int = 0) -> AnyArray:
    items = map(array_operand, arrays)
    return concat([with_dtype(emit("unsqueeze", x, axes=[axis]), known_dtype(x)) for x in items], axis=axis)


@function
def unstack(x: AnyArray, /, axis: int = 0) -> tuple[AnyArray, ...]:
    x = array_operand(x)
    (axis,) = resolved_axes(axis, x.ndim)
    return tuple(getitem(x, (*[slice(None)] * axis, at)) for at in range(x.shape[axis]))


@function
def expand_dims(x: AnyArray, /, axis: Axes = 0) -> AnyArray:
    def change(layout: Layout) -> Layout:
        rank = len(layout.shape) + len(axes)
        added = resolved_axes(axes, rank)
        return layout.indexed([None if at in added else slice(None) for at in range(rank)])

    x, axes = array_operand(x), listed(axis)
    return as_view(emit("unsqueeze", x, axes=axes), x, change)


@function
def squeeze(x: AnyArray, /, axis: Axes | None = None) -> AnyArray:
    def change(layout: Layout) -> Layout | None:
        every = range(len(layout.shape))
        dropped = every if axis is None else resolved_axes(listed(axis), len(every))
        return layout.reshaped([n for at, n in enumerate(layout.shape) if n != 1 or at not in dropped])

    x = array_operand(x)
    return as_view(emit("squeeze", x, axes=axis), x, change)


@function
def flip(x: AnyArray, /, axis: Axes | None = None) -> AnyArray:
    def change(layout: Layout) -> Layout:
        every = range(len(layout.shape))
        turned = every if axis is None else resolved_axes(listed(axis), len(every))
        return layout.indexed([slice(None, None, -1 if at in turned else 1) for at in every])

    x = array_operand(x)
    return as_view(emit("reverse", x, axes=axis), x, change)


@function
def permute_dims(x: AnyArray, /, axes: Sequence[int]) -> AnyArray:
    return _views.transpose(x, listed(axes))


@function
def matrix_transpose(x: AnyArray, /) -> AnyArray:
    return _views.matrix_transpose(x)


@function
def moveaxis(x: AnyArray, source: Axes, destination: Axes, /) -> AnyArray:
    x = array_operand(x)
    sources, destinations = (resolved_axes(listed(axes), x.ndim) for axes in (source, destination))
    if len(sources) != len(destinations):
        raise ValueError(f"the axes {source} cannot move to {destination}: their numbers differ")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(place, axis)
    return _views.transpose(x, order)


@function
def reshape(x: AnyArray, /, shape: Any, *, copy: bool | None = None) -> AnyArray:
    result = _views.reshape(x, shape)
    if copy is False and result._view is None:
        raise ShapeMismatch(f"the elements cannot take the shape {shape} without a copy")
    if copy:
        result._view = None
    return result


@function
def roll(x: AnyArray, /, shift: Axes, axis: Axes | None = None) -> AnyArray:
    x, shifts = array_operand(x), listed(shift)
    if axis is None:
        return with_dtype(emit("roll", x, shifts=[sum(shifts)]), known_dtype(x))
    shape, totals = known_shape(x), Counter[int]()
    for each, along in zip(*np.broadcast_arrays(shifts, listed(axis)), strict=True):
        totals[int(along) if shape is None else resolved_axes(along, len(shape))[0]] += int(each)
    result = emit("roll", x, shifts=list(totals.values()), axes=list(totals)) if totals else copied(x)
    return with_dtype(result, known_dtype(x))


@function
def repeat(x: AnyArray, repeats: Any, /, axis: int | None = None) -> AnyArray:
    x, counts = array_operand(x), operand(repeats)
    if is_number(counts) or (isinstance(counts, np.ndarray) and counts.size == 1):
        result = emit("repeat", x, count=np.reshape(counts, ()), axis=axis)
    else:
        if known_shape(counts) in ((), (1,)):
            extent = x.size if axis is None else x.shape[resolved_axes(axis, x.ndim)[0]]
            counts = emit("broadcast_in_dim", counts, shape=[extent])
        result = emit("repeat", x, counts, axis=axis)
    return with_dtype(result, known_dtype(x))


@function
def tile(x: AnyArray, repetitions: Axes, /) -> AnyArray:
    x, counts = array_operand(x), listed(repetitions)
    rank = max(x.ndim, len(counts))
    shape, counts = ([1] * (rank - len(items)) + list(items) for items in (x.shape, counts))
    pairs = list(zip(counts, shape, strict=True))
    spread = emit("reshape", x, shape=[n for _, extent in pairs for n in (1, extent)])
    copies = emit("broadcast_in_dim", spread, shape=[n for pair in pairs for n in pair])
    return with_dtype(emit("reshape", copies, shape=list(map(math.prod, pairs))), known_dtype(x))
