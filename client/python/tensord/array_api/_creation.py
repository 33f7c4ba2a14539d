"""The functions that make arrays."""

from __future__ import annotations

import math
import operator
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from .._dtypes import BY_NAME, DType, as_dtype, bfloat16
from .._handles import Tensor
from .._operands import Dim, element_types, known_dtype
from .._promotion import (
    COMPLEX,
    DEFAULT_DTYPES,
    FLOAT,
    INT,
    array_operand,
    converted,
    converted_like,
    copied,
    fits,
    is_number,
    is_weak,
    kind_of,
    number_array,
    operand,
    with_dtype,
)
from .._recording import AnyArray, BaseArray, emit, is_tracing
from ._devices import function
from ._manipulation import stack

__all__ = [
    "arange", "asarray", "astype", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like",
    "linspace", "meshgrid", "ones", "ones_like", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip

_INT64, _FLOAT64 = DEFAULT_DTYPES[INT], DEFAULT_DTYPES[FLOAT]


def _dtype_or(dtype: DTypeLike | None, default: DType) -> DType:
    return default if dtype is None else as_dtype(dtype)


def _moved(x: BaseArray, device: Any) -> AnyArray:
    return x.to_device(device) if isinstance(x, Tensor) and device is not None and not is_tracing() else x


def _cast(x: AnyArray, dtype: DTypeLike | None, device: object, copy: bool | None) -> AnyArray:
    result = _moved(x, device)
    if dtype is not None:
        result = converted(result, as_dtype(dtype))
    if result is x:
        return copied(x) if copy or is_weak(x) else x
    if copy is False and known_dtype(x) is not None:
        raise ValueError("another dtype or device needs a copy")
    return result


@function
def asarray(
    obj: Any, /, dtype: DTypeLike | None = None, *, device: Any = None, copy: bool | None = None
) -> AnyArray:
    if isinstance(obj, BaseArray):
        return _cast(obj, dtype, device, copy)
    if copy is False:
        raise ValueError(f"a {type(obj).__name__} cannot reach the daemon without a copy")
    if isinstance(obj, list | tuple) and any(issubclass(kind, BaseArray) for kind in element_types(obj)):
        return stack([asarray(item, dtype=dtype, device=device) for item in obj])
    if dtype is None:
        return copied(array_operand(np.asarray(obj) if isinstance(obj, list | tuple) else obj))
    dtype = as_dtype(dtype)
    if is_number(obj):
        return copied(number_array(obj, dtype))
    if bfloat16 in (dtype, getattr(obj, "dtype", None)):
        return copied(converted(array_operand(obj), dtype))
    return copied(np.asarray(obj, dtype))


@function
def astype(x: AnyArray, dtype: DTypeLike, /, *, copy: bool = True, device: Any = None) -> AnyArray:
    return asarray(x, dtype=dtype, device=device, copy=copy or None)


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> AnyArray:
    if isinstance(x, BaseArray):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError(f"a {type(x).__name__} cannot reach the daemon without a copy")
    return asarray(x if isinstance(x, np.ndarray) else np.from_dlpack(x), device=device)


def _filled(shape: Any, value: AnyArray) -> AnyArray:
    return with_dtype(emit("broadcast_in_dim", value, shape=shape), known_dtype(value))


@function
def full(shape: Any, fill_value: Any, dtype: DTypeLike | None = None, *, device: Any = None) -> AnyArray:
    value = array_operand(fill_value) if dtype is None else converted(operand(fill_value), as_dtype(dtype))
    return _filled(shape, value)


@function
def zeros(shape: Any, dtype: DTypeLike | None = None, *, device: Any = None) -> AnyArray:
    dtype = _dtype_or(dtype, _FLOAT64)
    return with_dtype(emit("zeros", shape=shape, dtype=dtype), dtype)


@function
def ones(shape: Any, dtype: DTypeLike | None = None, *, device: Any = None) -> AnyArray:
    return full(shape, 1.0, dtype=dtype)


@function
def full_like(
    x: AnyArray, /, fill_value: Any, dtype: DTypeLike | None = None, *, device: Any = None
) -> AnyArray:
    x, value = array_operand(x), operand(fill_value)
    return _filled(x.shape, converted_like(value, x) if dtype is None else converted(value, as_dtype(dtype)))


@function
def zeros_like(x: AnyArray, /, dtype: DTypeLike | None = None, *, device: Any = None) -> AnyArray:
    return full_like(x, 0, dtype=dtype)


@function
def ones_like(x: AnyArray, /, dtype: DTypeLike | None = None, *, device: Any = None) -> AnyArray:
    return full_like(x, 1, dtype=dtype)


# The daemon never shows what its memory held before.
empty, empty_like = zeros, zeros_like


def _number(x: Any) -> Any:
    return x.item() if isinstance(x, Tensor | np.ndarray | np.generic) else x


def _ramp(count: int, start: AnyArray, step: AnyArray) -> AnyArray:
    return emit("add", emit("mul", emit("iota", shape=[count], dtype=start.dtype), step), start)


@function
def arange(
    start: Any, /, stop: Any = None, step: Any = 1, dtype: DTypeLike | None = None, *, device: Any = None
) -> AnyArray:
    start, stop, step = map(_number, (0, start, step) if stop is None else (start, stop, step))
    if isinstance(stop, Dim | BaseArray) and (start, step) == (0, 1):
        dtype = _dtype_or(dtype, _INT64)
        return with_dtype(emit("iota", shape=[stop], dtype=dtype), dtype)
    is_whole = all(isinstance(number, int) for number in (start, stop, step))
    count = max(0, -((start - stop) // step) if is_whole else math.ceil((stop - start) / step))
    dtype = _dtype_or(dtype, _INT64 if is_whole else _FLOAT64)
    if kind_of(dtype) != INT:
        # Like NumPy, this steps by the distance between the first two elements.
        values = _ramp(count, np.array(float(start)), np.array(float((start + step) - start)))
        return converted(with_dtype(values, _FLOAT64), dtype)
    start, step = int(start), int(start + step) - int(start)
    if count and not (fits(start, dtype) and fits(start + (count - 1) * step, dtype)):
        raise OverflowError(f"{count} numbers from {start} in steps of {step} do not fit {dtype}")
    wrapped = (np.array(number % 2**64, np.uint64) for number in (start, step))
    return converted(with_dtype(_ramp(count, *wrapped), BY_NAME["uint64"]), dtype)


@function
def linspace(
    start: Any,
    stop: Any,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
    endpoint: bool = True,
) -> AnyArray:
    start, stop, num = _number(start), _number(stop), operator.index(num)
    wide = DEFAULT_DTYPES[COMPLEX if isinstance(stop - start, complex) else FLOAT]
    ends_at_stop = endpoint and num > 1
    steps = num - 1 if ends_at_stop else num
    step = (stop / 2 - start / 2) / steps * 2 if steps > 1 else 0  # in halves, which cannot overflow
    values = _ramp(steps, np.array(start, wide), np.array(step, wide))
    if ends_at_stop:
        values = emit("concatenate", values, np.array([stop], wide))
    dtype = _dtype_or(dtype, wide)
    return converted(with_dtype(emit("floor", values) if kind_of(dtype) == INT else values, wide), dtype)


@function
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: Any = None,
) -> AnyArray:
    rows = emit("iota", shape=[n_rows, 1])
    columns = emit("iota", shape=[n_rows if n_cols is None else n_cols])
    diagonal = emit("compare", rows, emit("sub", columns, operator.index(k)), direction="eq")
    return converted(diagonal, _dtype_or(dtype, _FLOAT64))


@function
def meshgrid(*arrays: AnyArray, indexing: Literal["xy", "ij"] = "xy") -> list[AnyArray]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    lines = [emit("reshape", array_operand(x), shape=[-1]) for x in arrays]
    shape = [Dim(lines[axis].name, 0) for axis in axes]
    return [
        emit("broadcast_in_dim", line, shape=shape, dims=[axis])
        for line, axis in zip(lines, axes, strict=True)
    ]


@function
def tril(x: AnyArray, /, *, k: int = 0) -> AnyArray:
    return emit("tril", array_operand(x), k=k)


@function
def triu(x: AnyArray, /, *, k: int = 0) -> AnyArray:
    return emit("triu", array_operand(x), k=k)
