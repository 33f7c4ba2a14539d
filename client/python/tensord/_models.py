"""ONNX models: their files, and handles to them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from ._graph import Graph
from ._handles import Owner
from ._prepared import PreparedGraph
from ._wire import Blob

# A tensor's external_data entry (field 13) whose key is "location", up to the length of its value. Searching
# for that finds tensors at any depth, and needs no protobuf library.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x00-\x7f]|[\x80-\xff][\x00-\x7f])")
_EXTERNAL_DATA = 0x6A


class Model(PreparedGraph):
    """A model in the daemon. Calling it gives its output, or a tuple of them in the model's order.

    `signature` is what `Client.describe` gives, and `classes` has a classifier's labels.
    """

    def __init__(self, client: Owner, name: str, signature: dict[str, Any]) -> None:
        names = [port["name"] for port in signature["inputs"]]
        super().__init__(client, name, Graph(), names)
        self.inputs = tuple(names)
        self.outputs = tuple(port["name"] for port in signature["outputs"])
        self.signature = signature
        self.classes = tuple(signature.get("classes", ()))
        self._skeleton = ... if len(self.outputs) == 1 else ()

    def __repr__(self) -> str:
        return f"<tensord.Model {self.name}({', '.join(self.inputs)}) -> {', '.join(self.outputs)}>"


def read_model(path: Path) -> dict[str, object]:
    """The keys `onnx` and `files`. A data file that is missing or outside is left for the daemon to name."""
    onnx = path.read_bytes()
    files = {}
    for location in set(_locations(onnx)):
        stated = PurePosixPath(location)
        if not stated.is_absolute() and ".." not in stated.parts and (path.parent / stated).is_file():
            files[location] = Blob((path.parent / stated).read_bytes())
    return {"onnx": Blob(onnx), "files": files or None}


def _locations(onnx: bytes) -> Iterator[str]:
    for match in _LOCATION.finditer(onnx):
        length = sum((byte & 0x7F) << 7 * at for at, byte in enumerate(match[1]))
        tag = match.start() - (2 if len(match[0]) + length < 0x80 else 3)
        if tag >= 0 and onnx[tag] == _EXTERNAL_DATA:
            yield onnx[match.end() : match.end() + length].decode(errors="replace")
