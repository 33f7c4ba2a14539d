"""Messages to bytes and back. Large tensors bypass msgpack, so only the socket calls copy them."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator
from typing import Any

import msgpack
import numpy as np

from ._dtypes import BY_NAME, NAMES, Array, dtype_name
from .errors import LimitExceeded, ProtocolError

LARGE_BYTES = 16 * 1024
_CHUNK_BYTES = 64 * 1024

# Stands in for a large array while msgpack packs the rest. It is random, so no payload can imitate it.
_HOLE = msgpack.ExtType(0, os.urandom(16))
_PACKED_HOLE: bytes = msgpack.packb(_HOLE)


class Encoder:
    """Packs messages that may hold NumPy arrays anywhere. Not for two threads at once."""

    def __init__(self) -> None:
        self._packer = msgpack.Packer(default=self._plain)
        self._large: list[memoryview] = []

    def encode(self, message: object) -> list[bytes | memoryview]:
        """The buffers to send, in order. They refer to the message's arrays."""
        try:
            packed: bytes = self._packer.pack(message)
            if not self._large:
                return [packed]
            *heads, tail = packed.split(_PACKED_HOLE)
            buffers: list[bytes | memoryview] = []
            for head, payload in zip(heads, self._large, strict=True):
                buffers += (head + b"\xc6" + len(payload).to_bytes(4, "big"), payload)
            return [*buffers, tail] if tail else buffers
        finally:
            self._large.clear()

    def _plain(self, value: object) -> object:
        if isinstance(value, np.ndarray):
            return self._dense(value)
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"cannot send {value!r:.80}, of type {type(value).__name__}")

    def _dense(self, array: Array) -> dict[str, object]:
        name = NAMES.get(array.dtype)
        if name is None:
            name = dtype_name(array.dtype)
            array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        if array.nbytes >= 2**32:
            raise LimitExceeded(f"a tensor of {array.nbytes} bytes does not fit a message: use shared memory")
        tensor: dict[str, object] = {"dtype": name, "shape": array.shape}
        if array.flags.fnc:
            tensor["order"] = "F"
            array = array.T
        if array.nbytes < LARGE_BYTES:
            tensor["data"] = array.tobytes()
        else:
            tensor["data"] = _HOLE
            self._large.append(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        return tensor


def to_array(tensor: dict[str, Any]) -> Array:
    """The writable, aligned array for a dense tensor of a reply."""
    try:
        data = tensor["data"]
        flat = np.frombuffer(bytearray(data) if type(data) is bytes else data, BY_NAME[tensor["dtype"]])
        return flat.reshape(tensor["shape"], order=tensor.get("order", "C"))
    except (KeyError, TypeError, ValueError) as cause:
        raise ProtocolError(f"cannot make an array of the reply's tensor: {cause}") from cause


# By first byte: the size of a number, and the width of the length of a bin, a str, an array and a map.
_NUMBER_BYTES = dict(zip(range(0xCA, 0xD4), (4, 8, 1, 2, 4, 8, 1, 2, 4, 8), strict=True))
_BIN = {0xC4: 1, 0xC5: 2, 0xC6: 4}
_STR = {0xD9: 1, 0xDA: 2, 0xDB: 4}
_ARRAY = {0xDC: 2, 0xDD: 4}
_MAP = {0xDE: 2, 0xDF: 4}
_LENGTH_BYTES = _BIN | _STR | _ARRAY | _MAP


class Decoder:
    """Turns a byte stream into messages: receive into `space()`, then iterate over `advance(count)`.

    msgpack alone unpacks the messages that arrive whole in one chunk. Any other is scanned, so that its large
    bins can be received straight into their arrays.
    """

    def __init__(self) -> None:
        self._chunk = memoryview(bytearray(_CHUNK_BYTES))
        self._unread = self._chunk[:0]
        self._unfilled = self._chunk[:0]
        self._scan: Generator[None, None, object] | None = None
        self._unpacker = self._new_unpacker()

    def space(self) -> memoryview:
        return self._unfilled or self._chunk

    def advance(self, count: int) -> Iterator[object]:
        if self._unfilled:
            self._unfilled = self._unfilled[count:]
        else:
            self._unread = self._chunk[:count]
        try:
            while self._scan or self._unread:
                if self._scan is None:
                    yield from self._whole_messages()
                    continue
                try:
                    next(self._scan)
                    return
                except StopIteration as finished:
                    self._scan = None
                    yield finished.value
        except (ValueError, TypeError, msgpack.UnpackException) as cause:
            raise ProtocolError(f"the reply is not MessagePack: {cause!r}") from cause

    @staticmethod
    def _new_unpacker() -> Any:
        return msgpack.Unpacker(read_size=_CHUNK_BYTES, max_array_len=2**24, max_map_len=2**24)

    def _whole_messages(self) -> Iterator[object]:
        unpacker = self._unpacker
        start = end = unpacker.tell()
        unpacker.feed(self._unread)
        for message in unpacker:
            end = unpacker.tell()
            yield message
        self._unread = self._unread[end - start :]
        if self._unread:
            self._unpacker = self._new_unpacker()
            self._scan = self._scan_message()

    def _scan_message(self) -> Generator[None, None, object]:
        """Yields whenever it needs more bytes, and returns the message."""
        rest = bytearray()
        arrays: list[Array] = []
        missing_values = 1
        while missing_values:
            missing_values -= 1
            yield from self._move(1, rest)
            tag = rest[-1]
            if width := _LENGTH_BYTES.get(tag):
                yield from self._move(width, rest)
                length = int.from_bytes(rest[-width:], "big")
                if tag in _ARRAY or tag in _MAP:
                    missing_values += length * (2 if tag in _MAP else 1)
                elif tag in _BIN and length >= LARGE_BYTES:
                    rest[-1 - width :] = _PACKED_HOLE
                    arrays.append(np.empty(length, np.uint8))
                    yield from self._fill(arrays[-1].data)
                else:
                    yield from self._move(length, rest)
            elif tag in _NUMBER_BYTES:
                yield from self._move(_NUMBER_BYTES[tag], rest)
            elif 0x80 <= tag < 0xA0:
                missing_values += (tag & 15) * (2 if tag < 0x90 else 1)
            elif 0xA0 <= tag < 0xC0:
                yield from self._move(tag & 31, rest)
            elif 0xC0 < tag < 0xE0 and tag not in (0xC2, 0xC3):
                raise ValueError(f"no reply has the type byte {tag:#x}")
        arrays.reverse()
        return msgpack.unpackb(rest, ext_hook=lambda _code, _data: arrays.pop())

    def _take(self, most: int) -> memoryview:
        piece, self._unread = self._unread[:most], self._unread[most:]
        return piece

    def _move(self, count: int, into: bytearray) -> Iterator[None]:
        goal = len(into) + count
        into += self._take(count)
        while len(into) < goal:
            yield
            into += self._take(goal - len(into))

    def _fill(self, target: memoryview) -> Iterator[None]:
        head = self._take(len(target))
        target[: len(head)] = head
        self._unfilled = target[len(head) :]
        while self._unfilled:
            yield
        self._unfilled = self._chunk[:0]  # even an empty slice would keep the array alive
