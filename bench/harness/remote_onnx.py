"""ONNX Runtime behind FastAPI, with no validation and no thread pool: MODEL PORT PROCESSES READY_SOCKET."""

from __future__ import annotations

import json
import os
import socket
import sys

import fastapi
import numpy as np
import onnxruntime
import uvicorn

from .processes import end_with_parent


def application(path: str) -> fastapi.FastAPI:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]

    async def infer(name: str, request: fastapi.Request) -> fastapi.Response:
        inputs = json.loads(await request.body())["inputs"]
        feed = {x["name"]: np.array(x["data"], np.float32).reshape(x["shape"]) for x in inputs}
        outputs = [
            {"name": output, "datatype": "FP32", "shape": y.shape, "data": y.ravel().tolist()}
            for output, y in zip(names, session.run(None, feed), strict=True)
        ]
        return fastapi.responses.JSONResponse({"model_name": name, "outputs": outputs})

    app = fastapi.FastAPI()
    app.add_api_route("/v2/models/{name}/infer", infer, methods=["POST"])
    return app


def main(model: str, port: str, processes: str, ready: str) -> None:
    # A socket each, so that the kernel spreads the connections.
    listeners = [
        socket.create_server(("127.0.0.1", int(port)), reuse_port=True) for _ in range(int(processes))
    ]
    with socket.create_server(ready, family=socket.AF_UNIX):
        while len(listeners) > 1 and os.fork() == 0:
            end_with_parent()
            listeners.pop()
        config = uvicorn.Config(application(model), loop="uvloop", http="httptools", log_level="warning")
        uvicorn.Server(config).run(listeners[-1:])


if __name__ == "__main__":
    main(*sys.argv[1:])
