"""NumPy's indexing, for reading and for assignment."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ._dtypes import Array
from ._operands import Dim, Unknown, known_dtype, known_shape
from ._promotion import (
    BOOL,
    COMPLEX,
    DEFAULT_DTYPES,
    INT,
    assumed_dtype,
    converted,
    converted_like,
    is_number,
    kind_of,
    operand,
    with_dtype,
)
from ._recording import AnyArray, BaseArray, can_find_types, emit, needs_types, operation, require
from ._views import as_view, assign, place_of, scattered, static_integers, write
from .errors import IndexOutOfBounds

_INT64 = DEFAULT_DTYPES[INT]
_ALL = slice(None)


def _is_array(part: object) -> bool:
    return isinstance(part, BaseArray | np.ndarray)


def _is_mask(part: object) -> bool:
    return _is_array(part) and kind_of(assumed_dtype(part, _INT64)) == BOOL


def _part(part: Any) -> Any:
    """An integer, a slice, None, an ellipsis, or an array of integers or bools."""
    if part is None or part is Ellipsis or type(part) is int:
        return part
    if isinstance(part, slice):
        return slice(*(_bound(bound) for bound in (part.start, part.stop, part.step)))
    if isinstance(part, Unknown):
        operator.index(part)
    if not isinstance(part, BaseArray):
        if not isinstance(part, bool | np.bool_ | np.ndarray) and hasattr(part, "__index__"):
            return operator.index(part)
        part = np.asarray(part, _INT64 if isinstance(part, list) and not np.size(part) else None)
    if assumed_dtype(part, _INT64).kind not in "biu":
        raise IndexError(f"cannot index with {part.dtype}: an index array holds integers or bools")
    return part


def _bound(bound: Any) -> Any:
    static = None if bound is None else static_integers([bound])
    return max(-(2**62), min(static[0], 2**62)) if static else bound


def _parts(key: object) -> list[Any]:
    parts = [_part(part) for part in (key if isinstance(key, tuple) else (key,))]
    if sum(part is Ellipsis for part in parts) > 1:
        raise IndexError("an index can have only one ellipsis")
    return parts


def _spelled_out(parts: list[Any], shape: tuple[Any, ...]) -> list[Any]:
    """With slices in place of the ellipsis and of what is left off the end, and integers checked."""
    widths = [0 if part is None or part is Ellipsis else part.ndim if _is_mask(part) else 1 for part in parts]
    if sum(widths) > len(shape):
        raise IndexError(f"{sum(widths)} indices are too many for the shape {shape}")
    gap = next((at for at, part in enumerate(parts) if part is Ellipsis), len(parts))
    filling = len(shape) - sum(widths)
    parts = [*parts[:gap], *[_ALL] * filling, *parts[gap + 1 :]]
    axis = 0
    for part, width in zip(parts, [*widths[:gap], *[1] * filling, *widths[gap + 1 :]], strict=True):
        extents = shape[axis : axis + width]
        if type(part) is int and type(extents[0]) is int and not -extents[0] <= part < extents[0]:
            raise IndexOutOfBounds(f"index {part} is out of bounds for axis {axis} of extent {extents[0]}")
        if _is_mask(part) and any(
            type(a) is type(b) is int and a not in (b, 0) for a, b in zip(part.shape, extents, strict=True)
        ):
            raise IndexError(f"a mask of shape {part.shape} does not fit the extents {extents}")
        axis += width
    return parts


def _is_static(parts: list[Any]) -> bool:
    """Whether a layout can follow these indices."""
    bounds = (b for part in parts if isinstance(part, slice) for b in (part.start, part.stop, part.step))
    return not any(map(_is_array, parts)) and all(bound is None or type(bound) is int for bound in bounds)


def _numbered(parts: list[Any]) -> dict[int, Any]:
    """Numbers the parts, from the end after an ellipsis: a graph does not know its values' ranks."""
    gap = next((at for at, part in enumerate(parts) if part is Ellipsis), len(parts))
    return {at if at < gap else at - len(parts): part for at, part in enumerate(parts) if at != gap}


def _sliced(x: AnyArray, parts: list[Any]) -> AnyArray:
    """Applies slices, integers and None. The axes of other parts stay whole."""
    taken = _numbered([part for part in parts if part is not None])
    windows = {
        axis: (part, part + 1 or None, 1) if type(part) is int else _window(part)
        for axis, part in taken.items()
        if not _is_array(part)
    }
    dropped = [axis for axis, part in taken.items() if type(part) is int]
    added = [at for at, part in _numbered([p for p in parts if type(p) is not int]).items() if part is None]
    result = x
    if windows:
        starts, ends, steps = zip(*windows.values(), strict=True)
        result = emit("slice", result, starts=starts, ends=ends, steps=steps, axes=list(windows))
    if dropped:
        result = emit("squeeze", result, axes=dropped)
    return emit("unsqueeze", result, axes=added) if added else result


def _window(part: slice) -> tuple[object, object, object]:
    return part.start, part.stop, 1 if part.step is None else part.step


def from_the_front(indices: AnyArray, x: AnyArray, axis: int) -> AnyArray:
    """Indices along an axis of `x`, with the negative ones counted from its end."""
    dtype = known_dtype(indices)
    if dtype is None:
        require("index_select", x, indices, axis=axis)  # no bools
        indices = emit("promote", indices, dtype=_INT64)
    elif dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {dtype}")
    elif dtype.kind == "u" or (isinstance(indices, np.ndarray) and indices.min(initial=0) >= 0):
        return indices
    else:
        indices = converted(indices, _INT64)
    shape = known_shape(x)
    if shape is not None and -len(shape) <= axis < len(shape):
        extent = shape[axis]
    else:
        whole = emit("identity", x)
        extent = converted_like(emit("full", shape=(), value=Dim(whole.name, axis), dtype=_INT64), indices)
    return emit("select", emit("compare", indices, 0, direction="lt"), emit("add", indices, extent), indices)


def _picked(x: AnyArray, indices: AnyArray, axis: int, like: AnyArray | None = None) -> AnyArray:
    return emit("index_select", x, from_the_front(indices, x if like is None else like, axis), axis=axis)


def _axis_by_axis(x: AnyArray, parts: list[Any]) -> AnyArray:
    """Right for one array among slices, and for any number of scalars. It needs no shapes."""
    result = _sliced(x, parts)
    picks = [
        item for item in _numbered([p for p in parts if type(p) is not int]).items() if _is_array(item[1])
    ]
    for axis, indices in sorted(picks, key=lambda pick: -abs(pick[0])):
        result = _picked(result, indices, axis)
    return result


def _gathered(x: AnyArray, shape: tuple[Any, ...], parts: list[Any], is_adjacent: bool) -> AnyArray:
    """NumPy's advanced indexing: the indexed axes become one, and each index tuple one position on it."""
    basic: list[Any] = []
    picks: list[tuple[list[int], AnyArray]] = []  # the axes after slicing, and their index
    extents: list[Any] = []  # of the indexed axes
    source = 0
    for part in parts:
        if type(part) is int:
            part = np.array(part, _INT64)
        if not _is_array(part):
            basic.append(part)
            source += part is not None
            continue
        width = part.ndim if _is_mask(part) else 1
        picks.append((list(range(len(basic), len(basic) + max(width, 1))), part))
        basic += [_ALL] * width or [None]
        extents += shape[source : source + width] or [1]
        source += width
    result = x if all(part is _ALL for part in basic) else _sliced(x, basic)
    axes = [axis for own, _ in picks for axis in own]
    place = axes[0] if is_adjacent else 0
    if not is_adjacent:
        result = emit("transpose", result, perm=axes + [a for a in range(len(basic)) if a not in axes])
    if len(axes) > 1:
        before, after = range(place), range(place + len(axes), len(basic))
        result = emit("identity", result)
        merged = [
            *(Dim(result.name, a) for a in before),
            math.prod(extents),
            *(Dim(result.name, a) for a in after),
        ]
        result = emit("reshape", result, shape=merged)

    (_, first), *others = picks
    if not others and _is_mask(first) and known_shape(first) != () and 0 not in (known_shape(first) or ()):
        return emit("compress", result, emit("reshape", first, shape=[-1]), axis=place)
    positions: AnyArray = np.array(0, _INT64)
    for own, part in picks:
        size = math.prod(extents[: len(own)])
        del extents[: len(own)]
        if _is_mask(part):
            offsets = emit("reshape", emit("nonzero", emit("reshape", part, shape=[-1])), shape=[-1])
        else:
            # Picking from a range checks each index against its own axis.
            offsets = _picked(emit("iota", shape=[size]), part, 0, like=_empty_of(size))
        positions = emit("add", emit("mul", positions, size), offsets)
    return emit("index_select", result, positions, axis=place)


def _empty_of(extent: int) -> Array:
    return np.empty((extent, 0))


def _are_adjacent(parts: list[Any]) -> bool:
    places = [at for at, part in enumerate(parts) if _is_array(part) or type(part) is int]
    return places[-1] - places[0] < len(places)


def _needs_shapes(parts: list[Any]) -> bool:
    """Whether `_axis_by_axis` cannot serve. A trace that cannot find out has the daemon insist on scalars."""
    arrays = [part for part in parts if _is_array(part)]
    if any(map(_is_mask, arrays)):
        return True
    if len(arrays) == 1 and _are_adjacent(parts):
        return False
    shapes = [() if getattr(part, "_is_weak", False) else known_shape(part) for part in arrays]
    if any(shapes) or (None in shapes and can_find_types()):
        return True
    for part, shape in zip(arrays, shapes, strict=True):
        if shape is None:
            emit("expect", part, shape=[])
    return False


def _advanced(x: AnyArray, parts: list[Any], shape: tuple[int, ...] | None) -> AnyArray:
    if not _needs_shapes(parts):
        return _axis_by_axis(x, parts if shape is None else _spelled_out(parts, shape))
    extents = x.shape if shape is None else shape
    if not isinstance(extents, tuple):
        raise needs_types("an index with a mask or with several arrays")
    return _gathered(x, extents, _spelled_out(parts, extents), _are_adjacent(parts))


@operation
def getitem(x: AnyArray, key: object) -> AnyArray:
    parts, shape = _parts(key), known_shape(x)
    arrays = [part for part in parts if _is_array(part)]
    if arrays:
        result = _advanced(x, parts, shape)
        # NumPy would give a view if these were the Python integers that they stand for.
        is_view = all(getattr(part, "_is_weak", False) for part in arrays)
        return as_view(result, x, None) if is_view else with_dtype(result, known_dtype(x))
    spelled = parts if shape is None else _spelled_out(parts, shape)
    result = _sliced(x, spelled)
    result = emit("identity", x) if result is x else result
    if shape is not None and len(shape) == len(parts) and all(type(part) is int for part in parts):
        return with_dtype(result, known_dtype(x))
    is_known = shape is not None and _is_static(parts)
    return as_view(result, x, (lambda layout: layout.indexed(spelled)) if is_known else None)


def _stretched(value: AnyArray, shape: object, rank: int) -> AnyArray:
    """NumPy lets an assigned value have further leading axes of extent 1."""
    spare = len(known_shape(value) or ()) - rank
    return emit(
        "broadcast_in_dim", emit("squeeze", value, axes=range(spare)) if spare > 0 else value, shape=shape
    )


@operation
def setitem(x: AnyArray, key: object, value: object) -> None:
    parts, value, dtype = _parts(key), operand(value), x.dtype
    shape = x.shape
    if not isinstance(shape, tuple) or any(isinstance(extent, Unknown) for extent in shape):
        raise needs_types("an assignment to elements")
    if type(value) is complex and kind_of(dtype) not in (BOOL, COMPLEX):
        raise TypeError(f"cannot assign a complex number to {dtype}")
    spelled, place = _spelled_out(parts, shape), place_of(x)
    if _is_static(parts) and place.layout:
        layout = place.layout.indexed(spelled)
        source = getattr(value, "_view", None)
        if not (source and source.base is place.base and source.layout == layout):  # as after `x[key] += 1`
            write(place.base, layout, _stretched(converted(value, dtype), layout.shape, len(layout.shape)))
        return
    is_scalar = is_number(value) or known_shape(value) == ()
    value = converted(value, dtype)
    first, *rest = spelled or [None]
    by_rows = _is_array(first) and all(
        part is _ALL or (type(part) is slice and part == _ALL) for part in rest
    )
    if by_rows and is_scalar and _is_mask(first) and known_shape(first) == shape[: first.ndim]:
        mask = emit("reshape", first, shape=[*first.shape, *[1] * len(rest)])
        assign(x, emit("select", mask, value, x))
    elif by_rows and not _is_mask(first) and first.ndim <= 1 and static_integers(first.shape) is not None:
        extents = (*first.shape, *shape[1:])
        rows = emit("reshape", _stretched(value, extents, len(extents)), shape=[first.size, *shape[1:]])
        indices = emit("reshape", from_the_front(first, x, 0), shape=[-1])
        assign(x, emit("index_add", x, indices, rows, combine="set"))
    else:
        every = emit("reshape", emit("iota", shape=[math.prod(shape)]), shape=shape)
        positions = _advanced(every, parts, shape) if any(map(_is_array, parts)) else _sliced(every, spelled)
        values = _stretched(value, emit("shape", positions), _rank(spelled))
        assign(x, scattered(x, positions, values))


def _rank(parts: list[Any]) -> int:
    """Of the result of an index."""
    picked = max((1 if _is_mask(part) else part.ndim for part in parts if _is_array(part)), default=0)
    return picked + sum(part is None or isinstance(part, slice) for part in parts)
