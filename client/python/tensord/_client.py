"""The client: op calls and the daemon's other methods."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from ._connection import Connection, Future
from ._dtypes import dtype_name
from ._wire import to_array

DEFAULT_ADDRESS = "127.0.0.1:7654"


def _decoded(result: Any) -> Any:
    if isinstance(result, dict) and isinstance(result.get("outputs"), list):
        result["outputs"] = [to_array(output) if "data" in output else output for output in result["outputs"]]
    return result


def _outputs(result: Any) -> Any:
    outputs = _decoded(result)["outputs"]
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _setting(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, np.dtype | type):
        return dtype_name(value)
    if isinstance(value, complex):
        return [value.real, value.imag]
    return list(value) if isinstance(value, range) else value


class Client:
    """A connection to a daemon. Threads may share it."""

    def __init__(
        self, address: str | None = None, *, token: str | None = None, timeout: float | None = None
    ) -> None:
        self._connection = Connection(
            address or os.environ.get("TENSORD_ADDRESS") or DEFAULT_ADDRESS, timeout
        )
        if token := token or os.environ.get("TENSORD_TOKEN"):
            self.request("hello", {"token": token})

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def request(self, method: str, body: object = None) -> Any:
        """Any method with a body as the protocol has it. Arrays stand for dense tensors, both ways."""
        return self._connection.call(method, {} if body is None else body, _decoded)

    def submit_request(self, method: str, body: object = None) -> Future[Any]:
        """`request` without waiting."""
        return self._connection.submit(method, {} if body is None else body, _decoded)

    def notify(self, method: str, body: object = None) -> None:
        """`request` without a reply, even on failure."""
        self._connection.notify(method, {} if body is None else body)

    def call(self, op: str, /, *inputs: object, **config: Any) -> Any:
        """Runs an op by name. Gives its output, or a tuple if there are several."""
        return self.submit(op, *inputs, **config).result()

    def submit(self, op: str, /, *inputs: object, **config: Any) -> Future[Any]:
        """`call` without waiting."""
        body = {key: config.pop(key) for key in ("store", "into", "order", "deadline_ms") if key in config}
        body["inputs"] = [np.asarray(x) if isinstance(x, np.generic | complex) else x for x in inputs]
        body["config"] = {key: _setting(value) for key, value in config.items()}
        return self._connection.submit(op, body, _outputs)

    def ping(self) -> None:
        self.request("ping")

    def info(self) -> dict[str, Any]:
        return dict(self.request("info"))

    def stats(self) -> dict[str, Any]:
        return dict(self.request("stats"))


connect = Client
