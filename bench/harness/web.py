"""A small model over HTTP, beside FastAPI with ONNX Runtime. wrk sends both the same requests."""

from __future__ import annotations

import contextlib
import http.client
import itertools
import json
import re
import socket
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .cases import Array, Input
from .processes import BUILD, output_of, server
from .session import Figures, Row, Session
from .timing import OURS

PEER = "FastAPI"
PATH = "/v2/models/model/infer"
WIDTHS = (32, 128, 128, 10)


def _write_model(path: Path) -> None:
    import onnx
    from onnx import helper, numpy_helper

    nodes, weights, value = [], [], "x"
    for at, shape in enumerate(itertools.pairwise(WIDTHS)):
        weights.append(numpy_helper.from_array(Input(shape).make(at) / np.float32(8), f"w{at}"))
        nodes.append(helper.make_node("MatMul", [value, f"w{at}"], [f"h{at}"]))
        nodes.append(helper.make_node("Relu", [f"h{at}"], [value := f"y{at}"]))
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", WIDTHS[0]])
    y = helper.make_tensor_value_info(value, onnx.TensorProto.FLOAT, ["batch", WIDTHS[-1]])
    graph = helper.make_graph(nodes, "perceptron", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _answer(port: int, body: str) -> Array:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", PATH, body, {"Content-Type": "application/json"})
        return np.array(json.load(connection.getresponse())["outputs"][0]["data"], np.float32)


def _seconds(port: int, script: Path, connections: int) -> float:
    report = output_of(
        "wrk", "-t1", f"-c{connections}", "-d1s", "-s", script, f"http://127.0.0.1:{port}{PATH}"
    )
    rate = re.search(r"Requests/sec:\s*(\S+)", report)
    if not rate or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"wrk met errors: {report}")
    return 1 / float(rate[1])


def against_fastapi(connections: int, session: Session) -> Figures:
    """FastAPI has a process for each CPU, on uvloop and httptools. The servers share the CPUs with wrk."""
    model, script = session.folder / "web.onnx", session.folder / "web.lua"
    _write_model(model)
    x = Input((WIDTHS[0],)).make(9)
    body = json.dumps(
        {"inputs": [{"name": "x", "datatype": "FP32", "shape": [1, x.size], "data": x.tolist()}]}
    )
    script.write_text(
        f"wrk.method, wrk.body = 'POST', '{body}'\nwrk.headers['Content-Type'] = 'application/json'\n"
    )

    ours, theirs = session.folder / "web.sock", session.folder / "fastapi.sock"
    ports = {OURS: _free_port(), PEER: _free_port()}
    flags = [
        "--listen",
        f"http://127.0.0.1:{ports[OURS]}",
        "--listen",
        f"unix:{ours}",
        "--preload",
        f"model={model}",
    ]
    peer = [sys.executable, "-m", f"{__package__}.remote_onnx", model, ports[PEER], session.threads, theirs]
    with (
        server(ours, [BUILD / "tensord", "--workers", session.threads, *flags]),
        server(theirs, peer, is_peer=True),
    ):
        answers = {name: _answer(port, body) for name, port in ports.items()}
        figures = session.race(
            {name: partial(_seconds, port, script, connections) for name, port in ports.items()}
        )
    figures.check(PEER, [answers[OURS]], [answers[PEER]])
    figures.note = " against ".join(f"{1 / seconds:,.0f}/s" for seconds in figures.seconds.values())
    return figures


def rows() -> Iterator[Row]:
    title = f"a perceptron of {'×'.join(map(str, WIDTHS))}"
    yield Row("http", "http_one", f"{title}, one connection", 5, partial(against_fastapi, 1))
    yield Row("http", "http_many", f"{title}, 16 connections", 5, partial(against_fastapi, 16))
