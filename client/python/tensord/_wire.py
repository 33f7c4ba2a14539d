"""Messages to bytes and back. Large tensors bypass msgpack, so only the socket calls copy them."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import msgpack
import numpy as np

from ._dtypes import BY_NAME, NAMES, Array, dtype_name
from .errors import LimitExceeded, ProtocolError

LARGE_BYTES = 16 * 1024
_CHUNK_BYTES = 64 * 1024

# Stands in for a large array while msgpack packs the rest. It is random, so no payload can imitate it.
_HOLE = msgpack.ExtType(0, os.urandom(16))
_PACKED_HOLE: bytes = msgpack.packb(_HOLE)


class Blob:
    """Bytes that go as a bin without being copied."""

    def __init__(self, data: bytes) -> None:
        if len(data) >= 2**32:
            raise LimitExceeded(f"a file of {len(data)} bytes does not fit a message: use --preload")
        self.data = data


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
        if isinstance(value, Blob):
            if len(value.data) < LARGE_BYTES:
                return value.data
            self._large.append(memoryview(value.data))
            return _HOLE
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


class _Partial(NamedTuple):
    """The start of a message. An interrupted scan leaves more in `packed` and `arrays` than is counted."""

    packed: bytearray  # with a hole for each large bin
    arrays: list[Array]
    size: int = 0
    array_count: int = 0
    missing_values: int = 1
    missing_bytes: int = 0  # of the last value
    header: bytes = b""  # of the next value, as far as it has come
    unfilled: memoryview = memoryview(b"")  # of the last array


class Decoder:
    """Turns a byte stream into messages.

    msgpack alone unpacks the messages that arrive whole in one chunk. Any other is scanned, so that its large
    bins can be received straight into their arrays.

    An interrupt may strike anywhere. So the state changes in single steps, and the work between two of them
    can be done again.
    """

    def __init__(self) -> None:
        self._chunk = memoryview(bytearray(_CHUNK_BYTES))
        self._unpacker: Any = None
        # The messages to deliver, the start of the next, and the count of a read that is not yet decoded.
        self._state: tuple[deque[object], _Partial | None, list[int]] = (deque(), None, [])

    @property
    def has_backlog(self) -> bool:
        """Whether `receive` has something to go on with that the stream no longer holds."""
        return bool(self._state[0] or self._state[2])

    def receive(self, read_into: Callable[[memoryview], int]) -> deque[object]:
        """Reads until a message is whole. Each stays in the result until the caller removes it."""
        messages, partial, counts = self._state
        while not messages:
            if not counts:
                # No signal handler can run between the read and the keeping of its count: both are C.
                counts.extend(map(read_into, ((partial and partial.unfilled) or self._chunk,)))
            if counts[0] == 0:
                raise EOFError
            try:
                messages, partial, counts = self._state = (*self._decode(partial, counts[0]), [])
            except (ValueError, TypeError, msgpack.UnpackException) as cause:
                raise ProtocolError(f"the reply is not MessagePack: {cause!r}") from cause
        return messages

    def _decode(self, partial: _Partial | None, count: int) -> tuple[deque[object], _Partial | None]:
        messages: deque[object] = deque()
        data = self._chunk[:count]
        if partial:
            if partial.unfilled:
                partial, data = partial._replace(unfilled=partial.unfilled[count:]), data[:0]
            if partial.unfilled:
                return messages, partial
            partial, data = _scan(partial, data, messages)
        while data:
            if data := self._unpack_whole(data, messages):
                partial, data = _scan(_Partial(bytearray(), []), data, messages)
        return messages, partial

    def _unpack_whole(self, data: memoryview, messages: deque[object]) -> memoryview:
        """Gives what is left. The unpacker is kept only if it ends up empty."""
        unpacker, self._unpacker = self._unpacker, None
        if unpacker is None:
            unpacker = msgpack.Unpacker(read_size=_CHUNK_BYTES, max_array_len=2**24, max_map_len=2**24)
        start = end = unpacker.tell()
        unpacker.feed(data)
        for message in unpacker:
            end = unpacker.tell()
            messages.append(message)
        if end - start == len(data):
            self._unpacker = unpacker
        return data[end - start :]


def _scan(partial: _Partial, data: memoryview, messages: deque[object]) -> tuple[_Partial | None, memoryview]:
    """Goes on with a message. Gives how far it has come, or None once it is in `messages`, and the rest."""
    packed, arrays, size, array_count, missing_values, at, header, unfilled = partial
    del packed[size:], arrays[array_count:]
    if header:
        data = memoryview(header + data)
    copied = 0
    while missing_values and at < len(data):
        tag = data[at]
        body = at + 1 + _LENGTH_BYTES.get(tag, 0)
        if body > len(data):
            break
        length = int.from_bytes(data[at + 1 : body], "big")
        if tag in _BIN and length >= LARGE_BYTES:
            packed += data[copied:at]
            packed += _PACKED_HOLE
            arrays.append(np.empty(length, np.uint8))
            head = data[body : body + length]
            arrays[-1].data[: len(head)] = head
            unfilled = arrays[-1].data[len(head) :]
            copied = at = body + len(head)
            missing_values -= 1
        else:
            items, body_bytes = _contents(tag, length)
            missing_values += items - 1
            at = body + body_bytes
    packed += data[copied:at]
    if missing_values or unfilled or at > len(data):
        progress = (len(packed), len(arrays), missing_values, max(at - len(data), 0), bytes(data[at:]))
        return _Partial(packed, arrays, *progress, unfilled), data[:0]
    holes = iter(arrays)
    messages.append(msgpack.unpackb(packed, ext_hook=lambda _code, _data: next(holes)))
    return None, data[at:]


def _contents(tag: int, length: int) -> tuple[int, int]:
    """The values and the bytes that follow a header."""
    if tag in _ARRAY or tag in _MAP:
        return length * (2 if tag in _MAP else 1), 0
    if tag in _LENGTH_BYTES:
        return 0, length
    if tag in _NUMBER_BYTES:
        return 0, _NUMBER_BYTES[tag]
    if 0x80 <= tag < 0xA0:
        return (tag & 15) * (2 if tag < 0x90 else 1), 0
    if 0xA0 <= tag < 0xC0:
        return 0, tag & 31
    if 0xC0 < tag < 0xE0 and tag not in (0xC2, 0xC3):
        raise ValueError(f"no reply has the type byte {tag:#x}")
    return 0, 0
