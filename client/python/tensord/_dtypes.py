"""NumPy dtypes and their names on the wire."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

#: NumPy has no bfloat16. A record holds its bits, so that NumPy refuses arithmetic instead of doing it wrong.
bfloat16: DType = np.dtype([("bfloat16", "<u2")])

_NATIVE = ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16")
BY_NAME: dict[str, DType] = {np.dtype(code).name: np.dtype("<" + code) for code in _NATIVE}
BY_NAME["bfloat16"] = bfloat16
NAMES = {dtype: name for name, dtype in BY_NAME.items()}

# The daemon counts bits in these, and NumPy bytes.
_AMBIGUOUS = {"i8": "int8 or int64", "u8": "uint8 or uint64", "f16": "float16"}
_SHORT_NAMES = {
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint", "float") for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "c128": "complex128",
}


def dtype_name(dtype: DTypeLike) -> str:
    """The wire name of a dtype of either byte order; ml_dtypes' bfloat16 goes by its own name."""
    resolved = bfloat16 if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype)
    name = NAMES.get(resolved) or resolved.name
    if name not in BY_NAME:
        raise TypeError(f"tensord has no dtype {resolved}; it has {', '.join(BY_NAME)}")
    return name


def as_dtype(dtype: DTypeLike) -> DType:
    """The dtype for any spelling of NumPy's or the daemon's, unless the two read it differently."""
    if isinstance(dtype, np.dtype) and dtype in NAMES:
        return dtype
    if isinstance(dtype, str):
        if dtype in _AMBIGUOUS:
            raise TypeError(f"NumPy and tensord read {dtype!r} differently: write {_AMBIGUOUS[dtype]}")
        dtype = _SHORT_NAMES.get(dtype, dtype)
    return BY_NAME[dtype_name(dtype)]


def to_bfloat16(values: ArrayLike) -> Array:
    """Rounds real values to the nearest `tensord.bfloat16`, ties to even."""
    source = np.asarray(values)
    wide = source.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore"):
        single = wide.astype(np.float32)
        # Rounding to odd on the way through float32 keeps the second rounding from meeting a false tie.
        bits = (single.view(np.uint32) - (np.abs(single) > np.abs(wide.astype(np.float64)))) | (
            single != wide
        )
    rounded = (bits + np.uint32(0x7FFF) + ((bits >> 16) & 1)) >> 16
    quiet_nan = (single.view(np.uint32) >> 16) | 0x40
    return np.where(np.isnan(single), quiet_nan, rounded).astype("<u2").view(bfloat16).reshape(source.shape)


def from_bfloat16(values: Array) -> NDArray[np.float32]:
    """The exact `float32` values of a bfloat16 array."""
    if dtype_name(values.dtype) != "bfloat16":
        raise TypeError(f"expected bfloat16, got {values.dtype}")
    bits = values.reshape(-1).view("<u2").astype(np.uint32) << np.uint32(16)
    return bits.view(np.float32).reshape(values.shape)
