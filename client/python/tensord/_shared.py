"""Memory that both the client and the daemon have mapped, so that tensors need not cross the socket."""

from __future__ import annotations

import contextlib
import math
import mmap
import os
from collections.abc import Sequence
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._dtypes import BY_NAME, NAMES, Array, dtype_name
from .errors import ConnectionFailed

_ALIGNMENT = 64


class _Owner(Protocol):
    """What shared memory needs of its client."""

    _shared: tuple[SharedMemory, ...]

    def request(self, method: str, body: object = None) -> Any: ...


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


class SharedMemory:
    """An attached file. The client passes any contiguous array that lies in `buffer` by reference."""

    def __init__(self, client: _Owner, path: str | os.PathLike[str]) -> None:
        self.name = os.path.basename(path)
        with open(path, "r+b") as file:
            self.buffer: Array = np.frombuffer(mmap.mmap(file.fileno(), 0), np.uint8)
        self._client = client
        self._start = _address(self.buffer)
        self._allotted = 0
        client.request("shm_attach", {"name": self.name})
        client._shared = (*client._shared, self)

    def __enter__(self) -> SharedMemory:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Detaches the daemon. The arrays stay valid, and from now on are sent like any others."""
        if self in self._client._shared:
            self._client._shared = tuple(other for other in self._client._shared if other is not self)
            with contextlib.suppress(ConnectionFailed):
                self._client.request("shm_detach", {"name": self.name})

    def empty(
        self, shape: int | Sequence[int], dtype: DTypeLike = "float64", order: Literal["C", "F"] = "C"
    ) -> Array:
        """An array in the next unused bytes. They are never handed out again, so reuse the array."""
        extents = tuple(int(extent) for extent in np.atleast_1d(shape))
        element = BY_NAME[dtype_name(dtype)]
        start = -(-self._allotted // _ALIGNMENT) * _ALIGNMENT
        end = start + math.prod(extents) * element.itemsize
        if end > self.buffer.size:
            left = max(self.buffer.size - start, 0)
            raise MemoryError(f"the array needs {end - start} bytes, and the shared memory has {left} left")
        array: Array = np.ndarray(extents, element, self.buffer, start, order=order)
        self._allotted = end
        return array

    def array(self, values: ArrayLike) -> Array:
        """A copy of `values` in the next unused bytes."""
        source = np.asarray(values)
        copy = self.empty(source.shape, source.dtype)
        copy[...] = source.view(copy.dtype) if dtype_name(source.dtype) == "bfloat16" else source
        return copy

    def _locate(self, array: Array) -> dict[str, Any] | None:
        """The protocol's form of an array that the daemon can use where it lies."""
        offset = _address(array) - self._start
        inside = 0 <= offset <= self.buffer.size - array.nbytes
        if not (inside and array.flags.forc and array.dtype in NAMES and offset % array.itemsize == 0):
            return None
        tensor = {"shm": self.name, "offset": offset, "dtype": NAMES[array.dtype], "shape": array.shape}
        return {**tensor, "order": "F"} if array.flags.fnc else tensor
