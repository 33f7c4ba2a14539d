"""Python's operators and the array attributes, for resident tensors and for the values of a graph."""

from __future__ import annotations

import importlib
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import Any, TypeVar

from numpy.typing import DTypeLike

from ._arithmetic import absolute, binary, compare, matmul, unary
from ._dtypes import DType, as_dtype
from ._indexing import getitem, setitem
from ._operands import Int, Operand
from ._promotion import copied, with_dtype
from ._recording import BaseArray, emit, operation
from ._views import matrix_transpose, reshape, transpose, update

Self = TypeVar("Self", bound="Operators")
Method = Callable[[Self, Operand], Self]

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")


def _forms(op: str) -> tuple[Method[Any], Method[Any], Method[Any]]:
    """An operator, its reflection and its form in place."""
    return (
        lambda self, other: self._arithmetic(op, self, other),
        lambda self, other: self._arithmetic(op, other, self),
        lambda self, other: update(self, partial(self._arithmetic, op), other),
    )


def _relation(direction: str) -> Callable[[Any, Any], Any]:
    def method(self: Operators, other: object) -> Any:
        return NotImplemented if other is None or isinstance(other, str) else compare(direction, self, other)

    return method


class Operators(BaseArray):
    """Each operator gives NumPy 2's result, or raises."""

    __array_ufunc__ = None  # makes `array + self` our call instead of NumPy's

    @property
    @abstractmethod
    def dtype(self) -> DType: ...

    @property
    @abstractmethod
    def shape(self) -> Any: ...

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return int(math.prod(self.shape))

    def _arithmetic(self, op: str, a: Any, b: Any) -> Any:
        return matmul(a, b) if op == "matmul" else binary(op, a, b)

    __add__, __radd__, __iadd__ = _forms("add")
    __sub__, __rsub__, __isub__ = _forms("sub")
    __mul__, __rmul__, __imul__ = _forms("mul")
    __truediv__, __rtruediv__, __itruediv__ = _forms("div")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _forms("floor_divide")
    __mod__, __rmod__, __imod__ = _forms("remainder")
    __pow__, __rpow__, __ipow__ = _forms("pow")
    __matmul__, __rmatmul__, __imatmul__ = _forms("matmul")
    __and__, __rand__, __iand__ = _forms("and")
    __or__, __ror__, __ior__ = _forms("or")
    __xor__, __rxor__, __ixor__ = _forms("xor")
    __lshift__, __rlshift__, __ilshift__ = _forms("left_shift")
    __rshift__, __rrshift__, __irshift__ = _forms("right_shift")

    __lt__ = _relation("lt")
    __le__ = _relation("le")
    __gt__ = _relation("gt")
    __ge__ = _relation("ge")
    __eq__ = _relation("eq")
    __ne__ = _relation("ne")

    def __neg__(self: Self) -> Self:
        return unary("neg", self)  # type: ignore[no-any-return]

    def __pos__(self: Self) -> Self:
        return self.copy()

    def __abs__(self: Self) -> Self:
        return absolute(self)  # type: ignore[no-any-return]

    def __invert__(self: Self) -> Self:
        return unary("not", self)  # type: ignore[no-any-return]

    @property
    def T(self: Self) -> Self:
        return transpose(self)  # type: ignore[no-any-return]

    @property
    def mT(self: Self) -> Self:
        return matrix_transpose(self)  # type: ignore[no-any-return]

    def reshape(self: Self, *shape: Int | Sequence[Int]) -> Self:
        return reshape(self, shape[0] if len(shape) == 1 else shape)  # type: ignore[no-any-return]

    @operation
    def astype(self: Self, dtype: DTypeLike) -> Self:
        return with_dtype(emit("convert", self, dtype=dtype), as_dtype(dtype))  # type: ignore[no-any-return]

    @operation
    def copy(self: Self) -> Self:
        return copied(self)  # type: ignore[no-any-return]

    def __copy__(self: Self) -> Self:
        return self.copy()

    def __deepcopy__(self: Self, memo: object) -> Self:
        return self.copy()

    def __getitem__(self: Self, key: object, /) -> Self:
        return getitem(self, key)  # type: ignore[no-any-return]

    def __setitem__(self, key: object, value: Operand, /) -> None:
        setitem(self, key, value)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array with no axes has no length")
        return int(self.shape[0])

    def __iter__(self: Self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, item: Operand) -> bool:
        return bool(_any_equal(self, item))

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"tensord has the array API versions {API_VERSIONS}, not {api_version!r}")
        return importlib.import_module("tensord.array_api")


@operation
def _any_equal(x: Operators, item: object) -> object:
    return emit("reduce_max", compare("eq", x, item))
