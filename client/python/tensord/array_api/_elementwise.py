"""The elementwise functions. Most are one op after promotion, and differ only in how they promote."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from .._arithmetic import absolute, binary, compare, unary
from .._dtypes import BY_NAME
from .._operands import known_dtype
from .._promotion import (
    BOOL,
    DEFAULT_DTYPES,
    FLOAT,
    HALF,
    INT,
    array_operand,
    assumed_dtype,
    converted,
    copied,
    fits,
    kind_of,
    operand,
    promoted,
    with_dtype,
)
from .._recording import AnyArray, emit
from ._devices import function

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "ceil",
    "clip",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "equal",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "hypot",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "real",
    "reciprocal",
    "remainder",
    "round",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
]  # fmt: skip

Unary: TypeAlias = Callable[[AnyArray], AnyArray]
Binary: TypeAlias = Callable[[AnyArray, AnyArray], AnyArray]

_BOOL = DEFAULT_DTYPES[BOOL]


def _of_one(compute: Callable[..., AnyArray], *leading: object) -> Unary:
    def steps(x: AnyArray, /) -> AnyArray:
        return compute(*leading, x)

    return function(steps)


def _of_two(compute: Callable[..., AnyArray], *leading: object, **settings: object) -> Binary:
    def steps(x1: AnyArray, x2: AnyArray, /) -> AnyArray:
        return compute(*leading, x1, x2, **settings)

    return function(steps)


def _in_floats(op: str, x: object) -> AnyArray:
    inputs, dtype = promoted(x, least=HALF)
    return with_dtype(emit(op, *inputs), dtype)


def _test(op: str, x: object) -> AnyArray:
    return with_dtype(emit(op, *promoted(x, least=HALF)[0]), _BOOL)


def _rounding(op: str, x: object) -> AnyArray:
    x = array_operand(x)
    return copied(x) if kind_of(assumed_dtype(x, DEFAULT_DTYPES[FLOAT])) <= INT else unary(op, x)


def _bools_as_int8(x: object) -> AnyArray:
    x = array_operand(x)
    return converted(x, BY_NAME["int8"]) if known_dtype(x) == _BOOL else x


def _part(op: str, x: object) -> AnyArray:
    x = array_operand(x)
    return converted(emit(op, _bools_as_int8(x)), _BOOL) if known_dtype(x) == _BOOL else emit(op, x)


def _logical(op: str, *operands: object) -> AnyArray:
    return with_dtype(emit(op, *(converted(operand(x), _BOOL) for x in operands)), _BOOL)


acos = _of_one(_in_floats, "acos")
acosh = _of_one(_in_floats, "acosh")
asin = _of_one(_in_floats, "asin")
asinh = _of_one(_in_floats, "asinh")
atan = _of_one(_in_floats, "atan")
atanh = _of_one(_in_floats, "atanh")
cos = _of_one(_in_floats, "cos")
cosh = _of_one(_in_floats, "cosh")
exp = _of_one(_in_floats, "exp")
expm1 = _of_one(_in_floats, "expm1")
log = _of_one(_in_floats, "log")
log1p = _of_one(_in_floats, "log1p")
log2 = _of_one(_in_floats, "log2")
log10 = _of_one(_in_floats, "log10")
sin = _of_one(_in_floats, "sin")
sinh = _of_one(_in_floats, "sinh")
sqrt = _of_one(_in_floats, "sqrt")
tan = _of_one(_in_floats, "tan")
tanh = _of_one(_in_floats, "tanh")

isfinite = _of_one(_test, "is_finite")
isinf = _of_one(_test, "is_inf")
isnan = _of_one(_test, "is_nan")
signbit = _of_one(_test, "signbit")

ceil = _of_one(_rounding, "ceil")
floor = _of_one(_rounding, "floor")
round = _of_one(_rounding, "round")
trunc = _of_one(_rounding, "trunc")

abs = _of_one(absolute)
bitwise_invert = _of_one(unary, "not")
conj = _of_one(_part, "conj")
imag = _of_one(_part, "imag")
negative = _of_one(unary, "neg")
real = _of_one(_part, "real")

add = _of_two(binary, "add")
bitwise_and = _of_two(binary, "and")
bitwise_left_shift = _of_two(binary, "left_shift")
bitwise_or = _of_two(binary, "or")
bitwise_right_shift = _of_two(binary, "right_shift")
bitwise_xor = _of_two(binary, "xor")
divide = _of_two(binary, "div")
floor_divide = _of_two(binary, "floor_divide")
maximum = _of_two(binary, "maximum")
minimum = _of_two(binary, "minimum")
multiply = _of_two(binary, "mul")
pow = _of_two(binary, "pow")
remainder = _of_two(binary, "remainder")
subtract = _of_two(binary, "sub")

atan2 = _of_two(binary, "atan2", least=HALF)
copysign = _of_two(binary, "copysign", least=HALF)
hypot = _of_two(binary, "hypot", least=HALF)
logaddexp = _of_two(binary, "logaddexp", least=HALF)
nextafter = _of_two(binary, "nextafter", least=HALF)

equal = _of_two(compare, "eq")
greater = _of_two(compare, "gt")
greater_equal = _of_two(compare, "ge")
less = _of_two(compare, "lt")
less_equal = _of_two(compare, "le")
not_equal = _of_two(compare, "ne")

logical_and = _of_two(_logical, "and")
logical_not = _of_one(_logical, "not")
logical_or = _of_two(_logical, "or")
logical_xor = _of_two(_logical, "xor")


@function
def positive(x: AnyArray, /) -> AnyArray:
    return copied(array_operand(x))


@function
def sign(x: AnyArray, /) -> AnyArray:
    signs = unary("sign", x)
    return with_dtype(emit("add", signs, 0), signs._dtype)  # the op keeps the sign of a zero


@function
def square(x: AnyArray, /) -> AnyArray:
    x = _bools_as_int8(x)
    return with_dtype(emit("mul", x, x), known_dtype(x))


@function
def reciprocal(x: AnyArray, /) -> AnyArray:
    x = _bools_as_int8(x)
    return with_dtype(emit("div", 1, x), known_dtype(x))


@function
def clip(x: AnyArray, /, min: Any = None, max: Any = None) -> AnyArray:
    """The result has the dtype of `x`, unless a bound is of a higher kind."""
    x = array_operand(x)
    own = known_dtype(x)
    if own is not None and kind_of(own) == INT:  # a bound beyond the dtype's range limits nothing
        min = None if type(min) is int and min < 0 and not fits(min, own) else min
        max = None if type(max) is int and max > 0 and not fits(max, own) else max
    bounds = [bound for bound in (min, max) if bound is not None]
    if not bounds:
        return copied(x)
    inputs, dtype = promoted(x, *bounds)
    op = "clamp" if len(bounds) == 2 else "minimum" if min is None else "maximum"
    result = with_dtype(emit(op, *inputs), dtype)
    return converted(result, own) if dtype is not None and kind_of(dtype) == kind_of(own) else result


for _name in __all__:
    globals()[_name].__name__ = globals()[_name].__qualname__ = _name
