"""NumPy 2's promotion. It is done here where the dtypes are known, and by the op `promote` elsewhere."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._dtypes import BY_NAME, Array, DType, as_dtype, bfloat16, to_bfloat16
from ._operands import known_dtype, plain_inputs
from ._recording import AnyArray, BaseArray, can_find_types, emit

BOOL, INT, FLOAT, COMPLEX = range(4)
_KIND_NAMES = ("bool", "int", "float", "complex")
_KINDS = {"b": BOOL, "i": INT, "u": INT, "f": FLOAT, "V": FLOAT, "c": COMPLEX}
NUMBER_KINDS = {bool: BOOL, int: INT, float: FLOAT, complex: COMPLEX}
DEFAULT_DTYPES = tuple(BY_NAME[name] for name in ("bool", "int64", "float64", "complex128"))
HALF = BY_NAME["float16"]


def kind_of(dtype: DType) -> int:
    return _KINDS[dtype.kind]


@functools.cache
def common_dtype(a: DType, b: DType) -> DType:
    """bfloat16 counts as float16, and the two together give float32."""
    if bfloat16 not in (a, b):
        return np.promote_types(a, b)
    other = b if a == bfloat16 else a
    if other == bfloat16 or other.itemsize == 1:
        return bfloat16
    return np.promote_types(other, np.float32)


def raised_to_kind(dtype: DType, kind: int) -> DType:
    """What a Python number of that kind makes of a dtype: it has a say in the kind, but not in the width."""
    if kind <= kind_of(dtype):
        return dtype
    return common_dtype(dtype, BY_NAME["complex64"]) if kind_of(dtype) == FLOAT else DEFAULT_DTYPES[kind]


def is_number(x: object) -> bool:
    return type(x) in NUMBER_KINDS


def is_weak(x: object) -> bool:
    return type(x) in NUMBER_KINDS or (isinstance(x, BaseArray) and x._is_weak)


def weak_kind(x: Any) -> int:
    return NUMBER_KINDS[type(x)] if is_number(x) else kind_of(x.dtype)


def operand(x: Any) -> AnyArray:
    """An array or a Python number. As in NumPy, a list is an array with a dtype of its own."""
    if isinstance(x, BaseArray) or is_number(x):
        return x
    if isinstance(x, Mapping):
        return emit("identity", dict(x))
    if isinstance(x, int | float) and not isinstance(x, np.generic):
        return int(x) if isinstance(x, int) else float(x)
    array = np.asarray(plain_inputs([x])[0])
    dtype = as_dtype(array.dtype)
    return array.view(dtype) if dtype == bfloat16 else array.astype(dtype, copy=False)


def array_operand(x: object) -> AnyArray:
    """The same, but a Python number becomes an array of its default dtype."""
    x = operand(x)
    return number_array(x, DEFAULT_DTYPES[weak_kind(x)]) if is_number(x) else x


def number_array(number: Any, dtype: DType) -> Array:
    if dtype == bfloat16:
        return to_bfloat16(float(number))
    if kind_of(dtype) == INT and not fits(int(number), dtype):
        raise OverflowError(f"Python integer {int(number)} is out of bounds for {dtype}")
    return np.array(number, dtype)


def fits(number: int, dtype: DType) -> bool:
    bits = 8 * dtype.itemsize
    return 0 <= number < 1 << bits if dtype.kind == "u" else -(1 << bits - 1) <= number < 1 << bits - 1


def with_dtype(value: AnyArray, dtype: DType | None, *, weak: bool = False) -> AnyArray:
    """Notes the dtype of an op's result, which saves its users from leaving promotion to the daemon."""
    value._dtype, value._is_weak = dtype, weak and dtype is not None
    return value


def assumed_dtype(x: AnyArray, likely: DType) -> DType:
    """For steps that the daemon refuses if the guess is wrong. A trace that can find out does so."""
    dtype: DType | None = x.dtype if can_find_types() else known_dtype(x)
    return likely if dtype is None else dtype


def converted(x: AnyArray, dtype: DType) -> AnyArray:
    """It is `x` itself if that has the dtype."""
    if is_number(x):
        return number_array(x, dtype)
    own = known_dtype(x)
    return x if own is not None and own == dtype else with_dtype(emit("convert", x, dtype=dtype), dtype)


def converted_like(x: AnyArray, like: AnyArray) -> AnyArray:
    dtype = known_dtype(like)
    return emit("convert_like", array_operand(x), like) if dtype is None else converted(x, dtype)


def copied(x: AnyArray) -> AnyArray:
    return with_dtype(emit("identity", x), known_dtype(x))


def result_dtype(dtypes: Sequence[DType], kind: int, least: DType | None = None) -> DType:
    """Of arrays with these dtypes and Python numbers up to that kind."""
    dtypes = dtypes or [DEFAULT_DTYPES[kind]]
    if least is not None:
        dtypes = [common_dtype(dtype, least) for dtype in dtypes]
    return raised_to_kind(functools.reduce(common_dtype, dtypes), kind)


def promoted(
    *operands: object, kind: int = BOOL, least: DType | None = None, exact: bool = False
) -> tuple[list[AnyArray], DType | None]:
    """The operands in their common dtype, and that dtype if it is known. The settings are `promote`'s."""
    items = [operand(x) for x in operands]
    arrays = [x for x in items if not is_weak(x)]
    own_kind = max((weak_kind(x) for x in items if is_weak(x)), default=BOOL)
    dtypes = [known_dtype(x) for x in arrays]
    if all(dtype is not None for dtype in dtypes):
        if own_kind > max(map(kind_of, dtypes), default=COMPLEX):
            dtypes = [raised_to_kind(dtype, own_kind) for dtype in dtypes]
        dtype = result_dtype(dtypes, max(kind, own_kind), least)
        return [_fitted(x, dtype) for x in items], dtype

    kind = max(kind, own_kind)
    config = {"kind": _KIND_NAMES[kind] if kind else None, "dtype": least, "exact": exact or None}
    if least is not None and own_kind:  # the number's kind comes first: int8 and 1.0 give float64
        arrays[0] = emit("promote", arrays[0], kind=_KIND_NAMES[kind])
    first = arrays[0]
    if len(arrays) == 1 and (len(items) > 1 or any(config.values())):
        first = emit("promote", first, **config)
    for other in arrays[1:]:
        first = emit("promote", first, other, **config)
    leader = next(at for at, x in enumerate(items) if not is_weak(x))
    return [first if at == leader else _fitted_to(x, first) for at, x in enumerate(items)], None


def _fitted(x: AnyArray, dtype: DType) -> AnyArray:
    if isinstance(x, BaseArray) and x._is_weak and kind_of(dtype) == INT and dtype != known_dtype(x):
        return with_dtype(emit("promote", x, np.zeros(0, dtype), weak=True), dtype)
    return converted(x, dtype)


def _fitted_to(x: AnyArray, like: AnyArray) -> AnyArray:
    # The protocol has no complex literal, and refuses one that float32 would round to 0 or infinity.
    if type(x) is complex or (type(x) is float and math.isfinite(x) and x and not 1e-37 < abs(x) < 1e38):
        return converted_like(x, like)
    return x if is_number(x) else emit("promote", x, like, weak=is_weak(x) or None)
