"""What callers may pass as inputs and settings, and the plain forms that the protocol wants of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._dtypes import dtype_name
from ._operators import Operators


@dataclass(frozen=True)
class Dim:
    """An extent of a graph's value, known only when the graph runs. It serves as an integer in a setting."""

    name: str
    axis: int


Operand: TypeAlias = ArrayLike | Operators | Mapping[str, Any]
Scalar: TypeAlias = complex | np.generic | Dim
Int: TypeAlias = int | np.integer[Any] | Dim
Ints: TypeAlias = Int | Sequence[Int]
Bounds: TypeAlias = Int | Sequence[Int | None]
Pairs: TypeAlias = Sequence[Sequence[int]]

_AS_THEY_ARE = (np.ndarray, bool, int, float, dict, type(None))


def plain_inputs(inputs: Sequence[object]) -> list[Any]:
    """Leaves arrays, handles, literals and the protocol's own maps; makes arrays of everything else."""
    return [value if type(value) in _AS_THEY_ARE else _plain_input(value, inputs) for value in inputs]


def _plain_input(value: object, siblings: Sequence[object]) -> object:
    if isinstance(value, Operators):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("tensord has no masked arrays: pass `filled()` or `data`")
    if isinstance(value, str | bytes):
        raise TypeError(f"{value!r:.80} is not a tensor; `client.tensor(name)` finds a resident one")
    if isinstance(value, Dim):
        raise TypeError("an extent is for settings only; `full((), extent)` makes a tensor of it")
    is_complex = type(value) is complex
    if isinstance(value, list | tuple):
        is_complex = _holds_complex(value)
        if not is_complex:
            return value
    # The protocol has no complex literal, so the client does the adapting.
    if is_complex and any(getattr(sibling, "dtype", None) == np.complex64 for sibling in siblings):
        return np.asarray(value, np.complex64)
    return np.asarray(value)


def _holds_complex(literal: Sequence[object]) -> bool:
    kinds = set(map(type, literal))
    if any(issubclass(kind, np.ndarray | Operators) for kind in kinds):
        raise TypeError(
            "a list of tensors is not a tensor: pass them as separate inputs, as in `f(*tensors)`"
        )
    if list in kinds or tuple in kinds:
        return any(_holds_complex(row) for row in literal if isinstance(row, list | tuple))
    return any(issubclass(kind, complex | np.complexfloating) for kind in kinds)


def plain_config(config: Mapping[str, object]) -> dict[str, object]:
    return {key: _plain_setting(value) for key, value in config.items() if value is not None}


def _plain_setting(value: Any) -> object:
    if type(value) in (int, bool, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain_setting(item) for item in value]
    if isinstance(value, np.dtype | type):
        return dtype_name(value)
    if isinstance(value, complex):
        return [value.real, value.imag]
    if isinstance(value, Dim):
        return {"dim": [value.name, value.axis]}
    return value
