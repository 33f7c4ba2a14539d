"""The functions that ask about dtypes, and the inspection API."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._client import Client
from .._dtypes import BY_NAME, DType, as_dtype
from .._operators import Operators
from .._promotion import BOOL, common_dtype, is_weak, kind_of, result_dtype, weak_kind
from ._devices import default_device

__all__ = [
    "__array_namespace_info__", "can_cast", "finfo", "iinfo", "isdtype", "result_type",
]  # fmt: skip

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "fV",
    "complex floating": "c",
    "numeric": "iufVc",
}
_MAX_RANK = 32


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(x: Any) -> DType:
    return as_dtype(x.dtype if isinstance(x, Operators | np.ndarray | np.generic) else x)


def can_cast(from_: Any, to: DType, /) -> bool:
    return common_dtype(_dtype_of(from_), as_dtype(to)) == as_dtype(to)


def finfo(type: Any, /) -> FloatInfo:
    info = np.finfo(_dtype_of(type))
    limits = (float(limit) for limit in (info.eps, info.max, info.min, info.smallest_normal))
    return FloatInfo(info.bits, *limits, info.dtype)  # type: ignore[call-arg, arg-type]


def iinfo(type: Any, /) -> IntegerInfo:
    info = np.iinfo(_dtype_of(type))
    return IntegerInfo(info.bits, info.max, info.min, info.dtype)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return bool(np.dtype(dtype) == kind)
    if kind not in _KINDS:
        raise ValueError(f"the kinds of dtype are {', '.join(map(repr, _KINDS))}, not {kind!r}")
    return np.dtype(dtype).kind in _KINDS[kind]


def result_type(*arrays_and_dtypes: Any) -> DType:
    if not arrays_and_dtypes:
        raise ValueError("result_type needs an array or a dtype")
    dtypes = [_dtype_of(x) for x in arrays_and_dtypes if not is_weak(x)]
    kind = max((weak_kind(x) for x in arrays_and_dtypes if is_weak(x)), default=BOOL)
    return result_dtype(sorted(dtypes, key=kind_of, reverse=True), kind)


class Info:
    """What `__array_namespace_info__` gives. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": _MAX_RANK}

    def default_device(self) -> Client:
        return default_device()

    def devices(self) -> list[Client]:
        """The default device. Any other client serves as a device too."""
        return [default_device()]

    def default_dtypes(self, *, device: object = None) -> dict[str, DType]:
        return {
            "real floating": BY_NAME["float64"],
            "complex floating": BY_NAME["complex128"],
            "integral": BY_NAME["int64"],
            "indexing": BY_NAME["int64"],
        }

    def dtypes(self, *, device: object = None, kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        """Those that the standard has, which leaves out the half floats."""
        return {
            name: dtype
            for name, dtype in BY_NAME.items()
            if not name.endswith("float16") and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:
    return Info()
