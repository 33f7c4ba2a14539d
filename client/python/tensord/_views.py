"""Views and updates in place, as NumPy has them.

The daemon's tensors never share elements, so a view is a copy that knows its place in its base. A write to
it also goes to the base, and after a write to the base it is taken again before its next use.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._layout import Layout
from ._operands import Unknown, known_dtype, known_shape
from ._promotion import array_operand, converted, is_number, kind_of, with_dtype
from ._recording import AnyArray, BaseArray, View, emit, is_tracing, needs_types, operation
from .errors import AxisOutOfBounds, DtypeMismatch, DuplicateAxis, ShapeMismatch


def static_integers(items: Any) -> list[int] | None:
    """None if one of them is known only when the graph runs."""
    late = (Unknown, BaseArray) if is_tracing() else Unknown
    if isinstance(items, late) or any(isinstance(item, late) for item in items):
        return None
    return list(map(operator.index, items))


def resolved_axes(axes: int | Sequence[int], rank: int) -> list[int]:
    listed = list(map(operator.index, axes if isinstance(axes, Sequence) else [axes]))
    for axis in listed:
        if not -rank <= axis < rank:
            raise AxisOutOfBounds(f"axis {axis} is out of bounds for rank {rank}")
    resolved = [axis % rank for axis in listed]
    if len(set(resolved)) < len(resolved):
        raise DuplicateAxis(f"{listed} names an axis twice")
    return resolved


def place_of(x: BaseArray) -> View:
    if x._view:
        return x._view
    shape = x._known_shape()
    return View(x, None if shape is None else Layout.dense(shape), x._version)


def as_view(result: AnyArray, x: AnyArray, change: Callable[[Layout], Layout | None] | None) -> AnyArray:
    """Makes `result` a view of `x`. `change` gives None for a copy, and is None if it is not known yet."""
    with_dtype(result, known_dtype(x))
    if not isinstance(x, BaseArray):
        return result
    place = place_of(x)
    layout = change(place.layout) if change and place.layout else None
    if layout or not (change and place.layout):
        result._view = View(place.base, layout, place.base._version)
    return result


@operation
def transpose(x: AnyArray, axes: Sequence[int] | None = None) -> AnyArray:
    def change(layout: Layout) -> Layout:
        rank = len(layout.shape)
        return layout.permuted(range(rank)[::-1] if axes is None else resolved_axes(axes, rank))

    x = array_operand(x)
    return as_view(emit("transpose", x, perm=axes), x, change)


@operation
def matrix_transpose(x: AnyArray) -> AnyArray:
    def change(layout: Layout) -> Layout:
        rank = len(layout.shape)
        if rank < 2:
            raise ShapeMismatch(f"a matrix transpose needs two axes, not the shape {layout.shape}")
        return layout.permuted([*range(rank - 2), -1, -2])

    x = array_operand(x)
    shape = known_shape(x)
    if shape is None or len(shape) < 2:
        return as_view(emit("einsum", x, equation="...ij->...ji"), x, change)
    return transpose(x, [*range(len(shape) - 2), -1, -2])


def static_shape(shape: Any) -> list[int] | None:
    is_listed = isinstance(shape, Sequence) or (
        isinstance(shape, BaseArray | np.ndarray) and known_shape(shape)
    )
    return static_integers(shape if is_listed else [shape])


@operation
def reshape(x: AnyArray, shape: Any) -> AnyArray:
    extents = static_shape(shape)

    def change(layout: Layout) -> Layout | None:
        size, given = math.prod(layout.shape), abs(math.prod(extents or ()))
        whole = [size // max(given, 1) if extent == -1 else extent for extent in extents or ()]
        is_valid = math.prod(whole) == size and min(whole, default=0) >= 0  # else the daemon says why not
        return layout.reshaped(whole) if is_valid else None

    x = array_operand(x)
    result = emit("reshape", x, shape=shape if extents is None else extents)
    return as_view(result, x, None if extents is None else change)


def _positions(layout: Layout) -> AnyArray:
    """The index of each element in the flattened base."""
    total: AnyArray = np.array(layout.offset, np.int64)
    for extent, stride in zip(layout.shape, layout.strides, strict=True):
        steps = emit("mul", emit("iota", shape=[extent]), stride)
        total = emit("add", emit("unsqueeze", total, axes=[-1]), steps)
    return total


def _check_base(base: AnyArray, layout: Layout) -> None:
    if base.shape != layout.whole:
        raise ShapeMismatch(
            f"the view is of a tensor of shape {layout.whole}, whose name now has {base.shape}"
        )


def taken_again(view: View) -> AnyArray:
    if view.layout is None:
        raise needs_types("reading an array after an update in place of one that it overlaps")
    _check_base(view.base, view.layout)
    return emit("index_select", emit("reshape", view.base, shape=[-1]), _positions(view.layout))


def scattered(x: AnyArray, positions: AnyArray, values: AnyArray) -> AnyArray:
    """`x` with the values at these positions of its flattened form."""
    flat = [emit("reshape", each, shape=[-1]) for each in (x, positions, values)]
    return emit("reshape", emit("index_add", *flat, combine="set"), shape=x.shape)


def write(base: AnyArray, layout: Layout, values: AnyArray) -> None:
    """Puts values of the layout's shape and the base's dtype in their place."""
    if not layout.is_writable:
        raise ValueError("the array is a read-only view, such as a broadcast or a diagonal: copy it first")
    _check_base(base, layout)
    if 0 in layout.shape:
        updated = emit("identity", base)
    elif layout.is_everything():
        updated = emit("reshape", values, shape=layout.whole)
    elif window := layout.window():
        starts, extents = window
        block = emit("reshape", values, shape=extents)
        updated = emit("dynamic_update_slice", base, block, np.array(starts, np.int64))
    else:
        updated = scattered(base, _positions(layout), values)
    base._replace(updated)


def assign(x: AnyArray, value: AnyArray) -> None:
    """Gives `x` new contents of its own dtype and shape."""
    view = x._view
    if view and view.layout:
        write(view.base, view.layout, value)
    elif view:
        # What the base now holds cannot be told. It may never be read again, so only that is refused.
        view.base._replace(value)
        view.base._view, x._view = View(view.base, None, -1), None
    x._replace(value)


@operation
def update(x: AnyArray, compute: Callable[[AnyArray, Any], AnyArray], other: object) -> AnyArray:
    """An operator in place. As in NumPy, the result may lose width, but not kind, and keeps the shape."""
    result = compute(x, other)
    if x._is_weak:
        return result
    dtype, new = known_dtype(x), known_dtype(result)
    if dtype is None or new is None or not is_number(other):
        result = emit("convert_like", result, x, in_place=True)
    elif kind_of(new) > kind_of(dtype) or (new.kind, dtype.kind) == ("i", "u"):
        raise DtypeMismatch(f"a result of dtype {new} cannot go in place into {dtype}")
    else:
        result = converted(result, dtype)
    assign(x, result)
    return x
