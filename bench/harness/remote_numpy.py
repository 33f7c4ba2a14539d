"""NumPy as a service, written as one would for speed: raw bytes, and no copy that can be avoided.

`python -m harness.remote_numpy msgpack|grpc SOCKET` is the server. Both carry the same MessagePack body, so
gRPC pays for no protobuf.
"""

from __future__ import annotations

import contextlib
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import msgpack
import numpy as np

from .cases import Array

_GRPC_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]


def _pack(*arrays: Array) -> bytes:
    return bytes(msgpack.packb([{"dtype": x.dtype.str, "shape": x.shape, "data": x.data} for x in arrays]))


def _unpack(message: Any) -> list[Array]:
    return [np.frombuffer(x["data"], x["dtype"]).reshape(x["shape"]) for x in msgpack.unpackb(message)]


def _add(message: Any) -> bytes:
    a, b = _unpack(message)
    return _pack(a + b)


class _Frames:
    """Messages with their length in front, so that each is read straight into one buffer."""

    def __init__(self, stream: socket.socket) -> None:
        self._stream = stream
        self._buffer = bytearray()

    def send(self, message: bytes) -> None:
        self._stream.sendall(len(message).to_bytes(4, "little"))
        self._stream.sendall(message)

    def receive(self) -> memoryview:
        """Empty at the end of the stream."""
        length = int.from_bytes(self._stream.recv(4, socket.MSG_WAITALL), "little")
        if length > len(self._buffer):
            self._buffer = bytearray(length)
        view = memoryview(self._buffer)[:length]
        return view[: self._stream.recv_into(view, length, socket.MSG_WAITALL)] if length else view


@contextlib.contextmanager
def connect(kind: str, path: Path) -> Iterator[Callable[[Array, Array], Array]]:
    """Gives a function that has the server add two arrays."""
    if kind == "grpc":
        with grpc.insecure_channel(
            f"unix:{path}", [*_GRPC_OPTIONS, ("grpc.enable_http_proxy", 0)]
        ) as channel:
            call = channel.unary_unary("/numpy/add")
            yield lambda a, b: _unpack(call(_pack(a, b)))[0]
        return
    with socket.socket(socket.AF_UNIX) as stream:
        stream.connect(str(path))
        frames = _Frames(stream)

        def add(a: Array, b: Array) -> Array:
            frames.send(_pack(a, b))
            return _unpack(frames.receive())[0]

        yield add


def _serve(kind: str, path: str) -> None:
    if kind == "grpc":
        add = grpc.unary_unary_rpc_method_handler(lambda message, _: _add(message))
        server = grpc.server(
            ThreadPoolExecutor(1),
            [grpc.method_handlers_generic_handler("numpy", {"add": add})],
            options=_GRPC_OPTIONS,
        )
        server.add_insecure_port(f"unix:{path}")
        server.start()
        server.wait_for_termination()
        return
    with socket.create_server(path, family=socket.AF_UNIX) as listener:
        while True:
            with listener.accept()[0] as stream:
                frames = _Frames(stream)
                while message := frames.receive():
                    frames.send(_add(message))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
