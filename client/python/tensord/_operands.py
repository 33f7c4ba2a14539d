"""What callers may pass as inputs and settings, and the plain forms that the protocol wants of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._dtypes import NAMES, as_dtype
from ._recording import BaseArray, Recorder, emit, needs_types


class Unknown:
    """A part of a shape that is not known while tracing. Python must not guess at it."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise needs_types("an extent is for settings only, so this use of a shape")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = __bool__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = __neg__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _refuse
    __index__ = __float__ = __array__ = __array_function__ = _refuse


@dataclass(frozen=True, eq=False)
class Dim(Unknown):
    """An extent of a graph's value, known only when the graph runs. It serves as an integer in a setting."""

    name: str
    axis: int


class Extents(Unknown):
    """The shape of a graph's value. Its length is not known, but `shape[axis]` gives a `Dim`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __getitem__(self, axis: int) -> Dim:
        if isinstance(axis, slice):
            self._refuse()
        return Dim(self.name, axis)

    __iter__ = __len__ = Unknown._refuse


class Named:
    """Something that lives in the daemon, and is sent as its name."""


Operand: TypeAlias = ArrayLike | BaseArray | Named | Mapping[str, Any]
Scalar: TypeAlias = complex | np.generic | Dim
Int: TypeAlias = int | np.integer[Any] | Dim | BaseArray
Ints: TypeAlias = Int | Sequence[Int] | Extents
Bounds: TypeAlias = Int | Sequence[Int | None]
Pairs: TypeAlias = Sequence[Sequence[int]]

_AS_THEY_ARE = (np.ndarray, bool, int, float, dict, type(None))
LITERALS = frozenset((bool, int, float, list, tuple))


def plain_inputs(inputs: Sequence[object]) -> list[Any]:
    """Leaves arrays, handles, literals and the protocol's own maps; makes arrays of everything else."""
    return [value if type(value) in _AS_THEY_ARE else _plain_input(value, inputs) for value in inputs]


def _plain_input(value: object, siblings: Sequence[object]) -> object:
    if isinstance(value, (BaseArray, Named)):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("tensord has no masked arrays: pass `filled()` or `data`")
    if isinstance(value, str | bytes):
        raise TypeError(f"{value!r:.80} is not a tensor; `client.tensor(name)` finds a resident one")
    if isinstance(value, Recorder):
        raise TypeError("a graph is not a tensor: the first parameter of a traced function gets the ops")
    is_complex = type(value) is complex
    if isinstance(value, list | tuple):
        kinds = element_types(value)
        if any(issubclass(kind, np.ndarray | BaseArray | Named) for kind in kinds):
            raise TypeError(
                "a list of tensors is not a tensor: pass them as separate inputs, as in `f(*tensors)`"
            )
        if any(issubclass(kind, Unknown) for kind in kinds):
            raise needs_types("a list of extents as an input")
        is_complex = any(issubclass(kind, complex | np.complexfloating) for kind in kinds)
        if not is_complex:
            return value if type(value) in LITERALS else list(value)
    # The protocol has no complex literal, so the client does the adapting.
    if is_complex and any(known_dtype(sibling) == np.complex64 for sibling in siblings):
        return np.asarray(value, np.complex64)
    return np.asarray(value)


def known_dtype(x: object) -> Any:
    """The dtype of an array, or None for a literal and for a value of a trace that does not know it."""
    if isinstance(x, BaseArray):
        return x._known_dtype()
    return x.dtype if isinstance(x, np.ndarray | np.generic) else None


def known_shape(x: object) -> tuple[int, ...] | None:
    return x._known_shape() if isinstance(x, BaseArray) else getattr(x, "shape", ())


def _rows(literal: Any) -> Iterator[Sequence[Any]]:
    """The innermost lists."""
    if not isinstance(literal, list | tuple):
        yield [literal]
    elif literal and isinstance(literal[0], list | tuple):
        for row in literal:
            yield from _rows(row)
    else:
        yield literal


def element_types(literal: object) -> set[type]:
    return set().union(*(map(type, row) for row in _rows(literal)))


def keep_integers_exact(inputs: list[Any]) -> list[Any]:
    """Literals with no tensor beside them become float64. Integers that it would round go as int64."""
    if not LITERALS.issuperset(map(type, inputs)):
        return inputs
    return [_integer_array(x) if _is_rounded(x) else x for x in inputs]


def _is_rounded(literal: object) -> bool:
    if not all(issubclass(kind, int | np.integer) for kind in element_types(literal)):
        return False
    large = (row for row in _rows(literal) if row and not -(2**53) <= min(row) <= max(row) <= 2**53)
    return any(float(number) != int(number) for row in large for number in row)


def _integer_array(literal: object) -> object:
    array = np.asarray(literal)
    if array.dtype.kind in "iu":
        return array
    if min(min(row) for row in _rows(literal) if row) < 0:
        raise OverflowError("no dtype holds all these integers")
    return np.asarray(literal, np.uint64)


def plain_config(config: Mapping[str, Any]) -> dict[str, object]:
    return {
        key: NAMES[as_dtype(value)] if key == "dtype" else _plain_setting(value)
        for key, value in config.items()
        if value is not None
    }


def _plain_setting(value: Any) -> object:
    if type(value) in (int, bool, float, str):
        return value
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, (list, tuple, range)):
        return [_plain_setting(item) for item in value]
    if isinstance(value, np.dtype | type):
        return NAMES[as_dtype(value)]
    if isinstance(value, complex):
        return [value.real, value.imag]
    if isinstance(value, Dim):
        return {"dim": [value.name, value.axis]}
    if isinstance(value, Extents):
        value = emit("shape", value.name)
    return value._as_setting() if isinstance(value, BaseArray) else value
