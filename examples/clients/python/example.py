"""tensord from Python with msgpack alone: python3 example.py [HOST:PORT]"""

import socket
import struct
import sys
from typing import Any

import msgpack

host, _, port = (sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:7654").rpartition(":")
connection = socket.create_connection((host, int(port)))
# By default msgpack refuses a value of over 100 MiB, and a tensor may have up to 4 GiB.
replies = msgpack.Unpacker(connection.makefile("rb", buffering=0), max_buffer_size=2**33)


class Refused(Exception):
    pass


def call(op: str, *inputs: object) -> Any:
    connection.sendall(msgpack.packb([0, 1, op, [{"inputs": inputs}]]))
    _, _, error, result = next(replies)
    if error:
        raise Refused(f"{error['code']}: {error['message']}")
    return result["outputs"][0]


def tensor(shape: list[int], values: list[float]) -> dict[str, object]:
    return {"dtype": "float32", "shape": shape, "data": struct.pack(f"<{len(values)}f", *values)}


a = tensor([2, 3], [1, 2, 3, 4, 5, 6])
b = tensor([3, 2], [0.5, 8, 9, 10, 11, 12.25])

product = call("matmul", a, b)
print(product["dtype"], product["shape"], [value for (value,) in struct.iter_unpack("<f", product["data"])])

try:
    call("add", a, b)
except Refused as refusal:
    print(refusal)
