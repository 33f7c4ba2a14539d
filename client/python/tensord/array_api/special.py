"""Special functions under SciPy's names. SciPy looks here before it computes one in its own process."""

from __future__ import annotations

import math

from .._recording import AnyArray, emit
from ._devices import function
from ._reductions import in_floats

__all__ = ["erf", "erfc", "erfinv", "expit", "gammaln", "ndtr"]


@function
def erf(x: AnyArray, /) -> AnyArray:
    return emit("erf", in_floats(x))


@function
def erfc(x: AnyArray, /) -> AnyArray:
    return emit("erfc", in_floats(x))


@function
def erfinv(x: AnyArray, /) -> AnyArray:
    return emit("erfinv", in_floats(x))


@function
def expit(x: AnyArray, /) -> AnyArray:
    return emit("sigmoid", in_floats(x))


@function
def gammaln(x: AnyArray, /) -> AnyArray:
    return emit("lgamma", in_floats(x))


@function
def ndtr(x: AnyArray, /) -> AnyArray:
    return emit("mul", emit("erfc", emit("mul", in_floats(x), -math.sqrt(0.5))), 0.5)
