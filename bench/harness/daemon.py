"""tensord as a contender: resident inputs, stored outputs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensord

from .cases import Array, Case, numpy_dtype
from .processes import BUILD, server


@dataclass(frozen=True)
class Daemon:
    socket: Path

    @property
    def address(self) -> str:
        return f"unix:{self.socket}"

    def connect(self) -> tensord.Client:
        """What is put on a connection is freed with it."""
        return tensord.connect(self.address)


@contextlib.contextmanager
def start(folder: Path, name: str, workers: int) -> Iterator[Daemon]:
    path = folder / f"{name}.sock"
    command = [BUILD / "tensord", "--listen", f"unix:{path}", "--workers", workers, "--shm-dir", folder]
    with server(path, command):
        yield Daemon(path)


class Call:
    """A case as one request, on inputs that are resident under the given names."""

    def __init__(self, client: tensord.Client, case: Case, names: Sequence[str]) -> None:
        self._client = client
        self._outputs = [f"output{at}" for at in range(case.output_count)]
        self.body: dict[str, Any] = {"store": self._outputs}
        if len(case.nodes) == 1:
            self._method = case.nodes[0].op
            self.body |= {"inputs": [{"ref": name} for name in names], "config": dict(case.nodes[0].config)}
            return
        nodes = [
            {
                "op": node.op,
                "inputs": [f"v{value}" for value in node.inputs],
                "config": dict(node.config),
                "outputs": [f"v{at}"],
            }
            for at, node in enumerate(case.nodes, len(names))
        ]
        nodes[-1]["outputs"] = self._outputs
        client.request("prepare", {"name": "graph", "nodes": nodes, "outputs": self._outputs})
        self._method = "run"
        self.body |= {"graph": "graph", "inputs": {f"v{at}": {"ref": name} for at, name in enumerate(names)}}

    @classmethod
    def on(cls, client: tensord.Client, case: Case, arrays: Sequence[Array]) -> Call:
        names = [f"input{at}" for at in range(len(arrays))]
        for name, array, spec in zip(names, arrays, case.inputs, strict=True):
            client.request("put", {"name": name, "tensor": array, "pack": spec.constant})
        return cls(client, case, names)

    def __call__(self) -> None:
        self._client.request(self._method, self.body)

    def run_seconds(self) -> float:
        """Calls, and gives the time that the daemon says it ran."""
        return (
            float(self._client.request(self._method, self.body | {"timing": True})["timing"]["run_us"]) / 1e6
        )

    def fresh_run_seconds(self) -> float:
        """The same once the last result is freed, so that its memory can be used again, as NumPy's is."""
        for name in self._outputs:
            self._client.notify("drop", {"name": name})
        return self.run_seconds()

    def answer(self) -> list[Array]:
        arrays = [self._client.request("get", {"name": name})["outputs"][0] for name in self._outputs]
        return [x.view(numpy_dtype("bfloat16")) if x.dtype == tensord.bfloat16 else x for x in arrays]
