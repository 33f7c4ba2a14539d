"""Python's operators, for resident tensors and for the values of a graph."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import DTypeLike

if TYPE_CHECKING:
    from ._operands import Int, Operand

Self = TypeVar("Self", bound="Operators")


class Operators(ABC):
    __slots__ = ()
    __array_ufunc__ = None  # makes `array + self` our call instead of NumPy's
    __iter__ = None  # __getitem__ alone would make Python iterate without end

    @abstractmethod
    def _call(self: Self, op: str, *inputs: object, **config: object) -> Self: ...

    def __add__(self: Self, other: Operand) -> Self:
        return self._call("add", self, other)

    def __radd__(self: Self, other: Operand) -> Self:
        return self._call("add", other, self)

    def __sub__(self: Self, other: Operand) -> Self:
        return self._call("sub", self, other)

    def __rsub__(self: Self, other: Operand) -> Self:
        return self._call("sub", other, self)

    def __mul__(self: Self, other: Operand) -> Self:
        return self._call("mul", self, other)

    def __rmul__(self: Self, other: Operand) -> Self:
        return self._call("mul", other, self)

    def __truediv__(self: Self, other: Operand) -> Self:
        return self._call("div", self, other)

    def __rtruediv__(self: Self, other: Operand) -> Self:
        return self._call("div", other, self)

    def __pow__(self: Self, other: Operand) -> Self:
        return self._call("pow", self, other)

    def __rpow__(self: Self, other: Operand) -> Self:
        return self._call("pow", other, self)

    def __matmul__(self: Self, other: Operand) -> Self:
        return self._call("matmul", self, other)

    def __rmatmul__(self: Self, other: Operand) -> Self:
        return self._call("matmul", other, self)

    def __and__(self: Self, other: Operand) -> Self:
        return self._call("and", self, other)

    def __or__(self: Self, other: Operand) -> Self:
        return self._call("or", self, other)

    def __xor__(self: Self, other: Operand) -> Self:
        return self._call("xor", self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __neg__(self: Self) -> Self:
        return self._call("neg", self)

    def __abs__(self: Self) -> Self:
        return self._call("abs", self)

    def __invert__(self: Self) -> Self:
        return self._call("not", self)

    def __lt__(self: Self, other: Operand) -> Self:
        return self._call("compare", self, other, direction="lt")

    def __le__(self: Self, other: Operand) -> Self:
        return self._call("compare", self, other, direction="le")

    def __gt__(self: Self, other: Operand) -> Self:
        return self._call("compare", self, other, direction="gt")

    def __ge__(self: Self, other: Operand) -> Self:
        return self._call("compare", self, other, direction="ge")

    def __eq__(self, other: object) -> Any:
        return self._call("compare", self, other, direction="eq")

    def __ne__(self, other: object) -> Any:
        return self._call("compare", self, other, direction="ne")

    __hash__ = object.__hash__

    @property
    def T(self: Self) -> Self:
        return self._call("transpose", self)

    def reshape(self: Self, *shape: Int | Sequence[Int]) -> Self:
        return self._call("reshape", self, shape=shape[0] if len(shape) == 1 else shape)

    def astype(self: Self, dtype: DTypeLike) -> Self:
        return self._call("convert", self, dtype=dtype)

    def __getitem__(self: Self, key: object) -> Self:
        """NumPy's basic indexing: integers, slices, None and one ellipsis."""
        parts = key if isinstance(key, tuple) else (key,)
        if sum(part is Ellipsis for part in parts) > 1:
            raise IndexError("an index can have only one ellipsis")
        taken = _axes([part for part in parts if part is not None])
        windows = {axis: _window(part) for axis, part in taken.items()}
        dropped = [axis for axis, part in taken.items() if not isinstance(part, slice)]
        kept = _axes([part for part in parts if part is None or part is Ellipsis or isinstance(part, slice)])
        added = [axis for axis, part in kept.items() if part is None]

        result = self
        if windows:
            starts, ends, steps = zip(*windows.values(), strict=True)
            result = self._call("slice", self, starts=starts, ends=ends, steps=steps, axes=list(windows))
        if dropped:
            result = self._call("squeeze", result, axes=dropped)
        if added:
            result = self._call("unsqueeze", result, axes=added)
        return result


def _axes(parts: list[Any]) -> dict[int, Any]:
    """Numbers the parts, from the end after an ellipsis: a graph does not know its values' ranks."""
    gap = next((at for at, part in enumerate(parts) if part is Ellipsis), len(parts))
    return {at if at < gap else at - len(parts): part for at, part in enumerate(parts) if at != gap}


def _window(part: Any) -> tuple[object, object, object]:
    if isinstance(part, slice):
        return part.start, part.stop, 1 if part.step is None else part.step
    if isinstance(part, bool) or getattr(part, "ndim", 0) > 0 or not hasattr(part, "__index__"):
        raise TypeError(f"cannot index with a {type(part).__name__}: use index_select, gather or select")
    index = operator.index(part)
    return index, index + 1 or None, 1
