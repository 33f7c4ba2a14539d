"""The standard's Fourier transform extension."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from numpy.typing import DTypeLike

from .._dtypes import BY_NAME, as_dtype
from .._promotion import array_operand, converted, promoted
from .._recording import AnyArray, emit
from .._views import resolved_axes
from ._creation import arange
from ._devices import function
from ._manipulation import Axes, listed, roll
from ._reductions import in_floats

__all__ = [
    "fft", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifftn", "ifftshift", "ihfft", "irfft", "irfftn",
    "rfft", "rfftfreq", "rfftn",
]  # fmt: skip

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Lengths: TypeAlias = Sequence[int] | None

_OPPOSITE_NORMS = {None: "forward", "backward": "forward", "forward": "backward"}


def _signal(x: object) -> AnyArray:
    return promoted(in_floats(x), least=BY_NAME["float32"])[0][0]


@function
def fft(x: AnyArray, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> AnyArray:
    return emit("fft", _signal(x), n=n, axis=axis, norm=norm)


@function
def ifft(x: AnyArray, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> AnyArray:
    return emit("ifft", _signal(x), n=n, axis=axis, norm=norm)


@function
def rfft(x: AnyArray, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> AnyArray:
    return emit("rfft", _signal(x), n=n, axis=axis, norm=norm)


@function
def irfft(x: AnyArray, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> AnyArray:
    return emit("irfft", _signal(x), n=n, axis=axis, norm=norm)


@function
def hfft(x: AnyArray, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> AnyArray:
    return emit("irfft", emit("conj", _signal(x)), n=n, axis=axis, norm=_OPPOSITE_NORMS.get(norm, norm))


@function
def ihfft(x: AnyArray, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> AnyArray:
    return emit("conj", emit("rfft", _signal(x), n=n, axis=axis, norm=_OPPOSITE_NORMS.get(norm, norm)))


def _passes(x: AnyArray, s: Lengths, axes: Axes | None) -> list[tuple[Any, int]]:
    """The length and the axis of each transform. A length of -1 is that of the axis."""
    along = listed(axes) if axes is not None else list(range(-(x.ndim if s is None else len(s)), 0))
    if s is None:
        return [(None, axis) for axis in along]
    if len(s) != len(along):
        raise ValueError(f"the lengths {s} and the axes {axes} differ in number")
    return [(x.shape[axis] if n == -1 else n, axis) for n, axis in zip(listed(s), along, strict=True)]


def _transformed(x: AnyArray, s: Lengths, axes: Axes | None, norm: Norm, op: str, last_op: str) -> AnyArray:
    x = array_operand(x)
    passes = [(op, n, axis) for n, axis in _passes(x, s, axes)]
    if passes:
        passes[-1] = (last_op, *passes[-1][1:])
    elif op != last_op:
        raise ValueError("a real transform needs an axis")
    result = emit("identity", _signal(x))
    for name, n, axis in passes if last_op == "irfft" else passes[::-1]:
        result = emit(name, result, n=n, axis=axis, norm=norm)
    return result


@function
def fftn(x: AnyArray, /, *, s: Lengths = None, axes: Axes | None = None, norm: Norm = "backward") -> AnyArray:
    return _transformed(x, s, axes, norm, "fft", "fft")


@function
def ifftn(
    x: AnyArray, /, *, s: Lengths = None, axes: Axes | None = None, norm: Norm = "backward"
) -> AnyArray:
    return _transformed(x, s, axes, norm, "ifft", "ifft")


@function
def rfftn(
    x: AnyArray, /, *, s: Lengths = None, axes: Axes | None = None, norm: Norm = "backward"
) -> AnyArray:
    return _transformed(x, s, axes, norm, "fft", "rfft")


@function
def irfftn(
    x: AnyArray, /, *, s: Lengths = None, axes: Axes | None = None, norm: Norm = "backward"
) -> AnyArray:
    return _transformed(x, s, axes, norm, "ifft", "irfft")


def _frequencies(bins: AnyArray, n: int, d: float, dtype: DTypeLike | None) -> AnyArray:
    result = bins * (1 / (operator.index(n) * d))
    return result if dtype is None else converted(result, as_dtype(dtype))


@function
def fftfreq(n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: Any = None) -> AnyArray:
    return _frequencies(roll(arange(-(n // 2), (n + 1) // 2), -(n // 2)), n, d, dtype)


@function
def rfftfreq(n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: Any = None) -> AnyArray:
    return _frequencies(arange(n // 2 + 1), n, d, dtype)


def _shifted(x: AnyArray, axes: Axes | None, direction: int) -> AnyArray:
    x = array_operand(x)
    along = list(range(x.ndim)) if axes is None else [resolved_axes(axis, x.ndim)[0] for axis in listed(axes)]
    return roll(x, [direction * (x.shape[axis] // 2) for axis in along], axis=along)


@function
def fftshift(x: AnyArray, /, *, axes: Axes | None = None) -> AnyArray:
    return _shifted(x, axes, 1)


@function
def ifftshift(x: AnyArray, /, *, axes: Axes | None = None) -> AnyArray:
    return _shifted(x, axes, -1)
