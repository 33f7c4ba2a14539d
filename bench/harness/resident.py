"""The rows about what keeping data in the daemon saves: each way against the plainer one."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from . import daemon
from .cases import Case, Input, Node, single
from .session import Figures, Row, Session
from .timing import OURS, sampler


def packed(session: Session) -> Figures:
    x = Input((16, 1024))
    cases = [single("matmul", x, Input((1024, 4096), constant=constant)) for constant in (True, False)]
    arrays = [spec.make(seed) for seed, spec in enumerate(cases[0].inputs)]
    with session.daemon.connect() as one, session.daemon.connect() as other:
        ready, plain = daemon.Call.on(one, cases[0], arrays), daemon.Call.on(other, cases[1], arrays)
        figures = session.race({OURS: sampler(ready), "unpacked": sampler(plain)})
        figures.check("unpacked", ready.answer(), plain.answer(), "matmul")
        return figures


def fused(session: Session) -> Figures:
    nodes = [Node("mul", [0, 1]), Node("add", [4, 2]), Node("relu", [5]), Node("mul", [6, 3])]
    case = Case([Input((10_000_000,))] * 4, nodes)
    with session.daemon.connect() as client:
        graph = daemon.Call.on(client, case, [spec.make(seed) for seed, spec in enumerate(case.inputs)])

        def one_by_one() -> None:
            for at, node in enumerate(nodes, len(case.inputs)):
                inputs = [{"ref": f"input{value}"} for value in node.inputs]
                client.request(node.op, {"inputs": inputs, "store": f"input{at}"})

        figures = session.race({OURS: sampler(graph), "four calls": sampler(one_by_one)})
        figures.check("four calls", graph.answer(), client.request("get", {"name": "input7"})["outputs"])
        return figures


def row_update(session: Session) -> Figures:
    row, table = np.arange(1024, dtype=np.float32)[None], {"ref": "/table"}
    with session.daemon.connect() as client:
        client.request("zeros", {"config": {"shape": [65536, 1024], "dtype": "float32"}, "store": "/table"})
        body = {"inputs": [table, row, [777, 0]], "store": "/table"}
        figures = session.race({OURS: sampler(lambda: client.request("dynamic_update_slice", body))})
        if client.call("reduce_sum", table) != row.sum():
            figures.disagreements.append("the row: the table has another sum")
        client.drop("/table")
        return figures


def rows() -> Iterator[Row]:
    yield Row("daemon", "packing", "`matmul` 16×1024 by packed 1024×4096", 1.3, packed)
    yield Row("daemon", "fusion", "`relu(a*b+c)*d` 10M as a graph", 1.8, fused)
    yield Row("daemon", "row_update", "setting one row of a 256 MB shared table", None, row_update)
