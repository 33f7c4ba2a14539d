"""Arithmetic by NumPy's rules, made of ops that know none of them."""

from __future__ import annotations

import math
import operator

import numpy as np

from ._dtypes import BY_NAME, DType
from ._operands import known_dtype
from ._promotion import (
    BOOL,
    COMPLEX,
    DEFAULT_DTYPES,
    FLOAT,
    INT,
    array_operand,
    converted,
    copied,
    fits,
    is_weak,
    kind_of,
    operand,
    promoted,
    with_dtype,
)
from ._recording import AnyArray, emit, operation

# What NumPy does with two bools.
_LOGICAL = {"add": "or", "mul": "and"}
_IN_INT8 = ("pow", "floor_divide", "remainder", "left_shift", "right_shift")


@operation
def binary(op: str, a: object, b: object, least: DType | None = None) -> AnyArray:
    """An elementwise op whose result has the dtype of its promoted inputs."""
    inputs, dtype = promoted(a, b, kind=FLOAT if op == "div" else BOOL, least=least)
    weak = is_weak(a) and is_weak(b)
    if dtype is not None and kind_of(dtype) == BOOL:
        if op in _IN_INT8:
            dtype = BY_NAME["int8"]
            inputs = [converted(x, dtype) for x in inputs]
        op = _LOGICAL.get(op, op)
    return with_dtype(emit(op, *inputs), dtype, weak=weak)


@operation
def unary(op: str, x: object) -> AnyArray:
    """An elementwise op that keeps the dtype."""
    x = array_operand(x)
    return with_dtype(emit(op, x), known_dtype(x), weak=is_weak(x))


@operation
def absolute(x: object) -> AnyArray:
    x = array_operand(x)
    dtype = known_dtype(x)
    if dtype is None or kind_of(dtype) == COMPLEX:
        return emit("abs", x)
    return copied(x) if kind_of(dtype) == BOOL else unary("abs", x)


@operation
def matmul(a: object, b: object) -> AnyArray:
    inputs, dtype = promoted(a, b)
    semiring = "or_and" if dtype is not None and kind_of(dtype) == BOOL else None
    return with_dtype(emit("matmul", *inputs, semiring=semiring), dtype)


@operation
def compare(direction: str, a: object, b: object) -> AnyArray:
    a, b = operand(a), operand(b)
    a, b = _within_reach(a, b), _within_reach(b, a)
    dtypes = [None if is_weak(x) else known_dtype(x) for x in (a, b)]
    if {getattr(dtype, "kind", None) for dtype in dtypes} == {"i", "u"} and np.dtype(np.uint64) in dtypes:
        result = _compare_across_signs(direction, a, b)
    else:
        result = emit("compare", *promoted(a, b, exact=True)[0], direction=direction)
    return with_dtype(result, DEFAULT_DTYPES[BOOL])


def _within_reach(x: AnyArray, other: AnyArray) -> AnyArray:
    """An integer beyond the other's dtype compares with every element as an infinity does."""
    dtype = known_dtype(other) if type(x) is int else None
    if dtype is None or kind_of(dtype) > INT:
        return x
    return x if fits(x, dtype if kind_of(dtype) == INT else DEFAULT_DTYPES[INT]) else math.inf * (x > 0 or -1)


def _compare_across_signs(direction: str, a: AnyArray, b: AnyArray) -> AnyArray:
    """No dtype holds both uint64 and a negative number."""
    left_is_signed = a.dtype.kind == "i"
    negative = emit("compare", a if left_is_signed else b, 0, direction="lt")
    if_negative = getattr(operator, direction)(not left_is_signed, left_is_signed)
    unsigned = [converted(x, BY_NAME["uint64"]) for x in (a, b)]
    return emit("select", negative, if_negative, emit("compare", *unsigned, direction=direction))
