"""The client: a connection, with the daemon's ops and methods as Python methods."""

from __future__ import annotations

import builtins
import itertools
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar, overload

import numpy as np

from ._connection import Connection, Future
from ._dtypes import Array
from ._graph import Graph, Value, trace
from ._handles import TEMPORARY_PREFIX, Handle, PreparedGraph, Tensor
from ._operands import Operand, plain_config, plain_inputs
from ._ops import Ops, output_count
from ._shared import SharedMemory
from ._wire import to_array
from .errors import NotFound

DEFAULT_ADDRESS = "127.0.0.1:7654"

T = TypeVar("T")
Order: TypeAlias = Literal["C", "F"]
Store: TypeAlias = Literal[True] | str | Sequence[str | None]
Into: TypeAlias = Array | Sequence[Array | None]

_OPTIONS = ("store", "into", "order", "deadline_ms")


class Client(Ops[Array]):
    """A connection to a daemon. Each op is a method that takes and gives NumPy arrays. Threads may share it.

    `address` is unix:PATH or HOST:PORT, by default TENSORD_ADDRESS or 127.0.0.1:7654. `token` defaults to the
    contents of `token_file`, or else TENSORD_TOKEN. `timeout` bounds each wait, in seconds.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        token_file: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
    ) -> None:
        if token is None:
            token = Path(token_file).read_text().rstrip("\r\n") if token_file else os.getenv("TENSORD_TOKEN")
        self.address = address or os.getenv("TENSORD_ADDRESS") or DEFAULT_ADDRESS
        self._connection = Connection(self.address, timeout)
        self._shared: tuple[SharedMemory, ...] = ()
        self._temporary_numbers = itertools.count()
        if token:
            try:
                self.request("hello", {"token": token})
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<tensord.Client {self.address}{' closed' if self.closed else ''}>"

    @property
    def closed(self) -> bool:
        """True after `close`, and once the connection is found lost. A closed client stays closed."""
        return self._connection.closed

    def close(self) -> None:
        """Hangs up. The daemon frees the private names, and unanswered requests raise `ConnectionFailed`."""
        self._connection.close()
        self._shared = ()

    # Ops and graphs

    def call(self, op: str, /, *inputs: Operand | None, **config: Any) -> Any:
        """An op by name: gives its output, or a tuple of several. Also takes the options of `using`."""
        return self.submit(op, *inputs, **config)._claim()

    def run(self, graph: Graph | PreparedGraph | str, /, *inputs: Operand, **named: Any) -> Any:
        """Runs a graph on inputs given by position or by name. Also takes the options of `using`.

        A string is the name of a prepared graph, whose inputs then go by name only.
        """
        return self._submit_graph(graph, inputs, named)._claim()

    def submit(
        self, work: str | Graph | PreparedGraph, /, *inputs: Operand | None, **named: Any
    ) -> Future[Any]:
        """`call` of an op or `run` of a graph, without waiting for the reply."""
        if not isinstance(work, str):
            return self._submit_graph(work, inputs, named)
        options = _take_options(named)
        return self._submit_op(work, inputs, named, _one_or_tuple, options)

    @overload
    def using(
        self, *, store: Literal[True] | str | Sequence[str], deadline_ms: int | None = None
    ) -> Ops[Tensor]: ...

    @overload
    def using(
        self, *, into: Into | None = None, order: Order | None = None, deadline_ms: int | None = None
    ) -> Ops[Array]: ...

    def using(
        self,
        *,
        store: Store | None = None,
        into: Into | None = None,
        order: Order | None = None,
        deadline_ms: int | None = None,
    ) -> Ops[Any]:
        """The ops, with options: `client.using(deadline_ms=50).svd(a)`.

        `store` keeps the outputs in the daemon under these names, or under temporary ones if True. `into` has
        them written to these arrays in shared memory. `order="F"` gives column-major arrays.
        """
        return _WithOptions(self, {"store": store, "into": into, "order": order, "deadline_ms": deadline_ms})

    @property
    def resident(self) -> Ops[Tensor]:
        """The ops, with outputs that stay in the daemon as long as their handles live."""
        return self.using(store=True)

    def prepare(self, graph: Graph | Callable[..., Any], name: str | None = None) -> PreparedGraph:
        """Has the daemon check and keep a graph, or a function that `trace` accepts."""
        built = graph if isinstance(graph, Graph) else trace(graph)
        label = self._temporary_name() if name is None else name
        body = {"name": label, "constants": self._named_tensors(built.constants), **self._program(built)}
        return self._connection.call(
            "prepare", body, lambda result: PreparedGraph(self, label, built, result["inputs"], name is None)
        )

    # Resident tensors

    def put(
        self, tensor: Operand, name: str | None = None, *, ttl_ms: int | None = None, pack: bool = False
    ) -> Tensor:
        """Keeps a tensor in the daemon. A name that starts with / is shared by all connections.

        Without a name it lives as long as its handle. `pack` speeds up products with it on the right.
        """
        label = self._temporary_name() if name is None else name
        body = {"name": label, "tensor": self._tensors([tensor])[0], "ttl_ms": ttl_ms, "pack": pack}
        return self._connection.call(
            "put", body, lambda result: Tensor(self, label, result["dtype"], result["shape"], name is None)
        )

    def get(self, tensor: Tensor | str, *, into: Array | None = None, order: Order | None = None) -> Array:
        """Fetches a resident tensor."""
        body = {"name": self._name_of(tensor)}
        arrays: tuple[Array, ...] = self._submit("get", body, 1, tuple, into=into, order=order)._claim()
        return arrays[0]

    def tensor(self, name: str) -> Tensor:
        """A handle to a tensor that is already in the daemon."""
        for entry in self.list(name)["tensors"]:
            if entry["name"] == name:
                return Tensor(self, name, entry["dtype"], entry["shape"])
        raise NotFound(f"no resident tensor is called {name!r}")

    def drop(self, what: Tensor | PreparedGraph | str) -> bool:
        """Frees a resident tensor or a prepared graph, and says whether it was there."""
        return bool(self.request("drop", {"name": self._name_of(what)})["dropped"])

    def list(self, prefix: str | None = None) -> dict[str, Any]:
        """`{"tensors": [{name, dtype, shape, bytes}], "graphs": [name]}`"""
        return dict(self.request("list", {"prefix": prefix}))

    # Shared memory

    def shared_memory(
        self, folder: str | os.PathLike[str], nbytes: int, *, mode: int = 0o600
    ) -> SharedMemory:
        """Creates and attaches memory in the daemon's --shm-dir. Widen `mode` if its user differs."""
        # Once both sides have mapped the file it needs no name, and without one no crash can leave it behind.
        with tempfile.NamedTemporaryFile(dir=folder, prefix="python-") as file:
            os.fchmod(file.fileno(), mode)
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, nbytes)  # fails now, rather than with SIGBUS later
            else:
                file.truncate(nbytes)
            return self.attach(file.name)

    def attach(self, path: str | os.PathLike[str]) -> SharedMemory:
        """Maps and attaches a file that is already in the daemon's --shm-dir."""
        return SharedMemory(self, path)

    # The daemon

    def ping(self) -> None:
        self.request("ping")

    def info(self) -> dict[str, Any]:
        """The daemon's version, instance, workers, instruction set and limits."""
        return dict(self.request("info"))

    def stats(self) -> dict[str, Any]:
        """The daemon's counts of requests, errors and connections, and its use of memory."""
        return dict(self.request("stats"))

    def ops(self, name: str | None = None) -> builtins.list[dict[str, Any]]:
        """The daemon's description of every op, or of one."""
        return builtins.list(self.request("ops", {"name": name})["ops"])

    # The protocol as it is

    def request(self, method: str, body: object = None) -> Any:
        """Any method, with a body as the protocol has it. Arrays stand for dense tensors, both ways."""
        return self.submit_request(method, body)._claim()

    def submit_request(self, method: str, body: object = None) -> Future[Any]:
        """`request` without waiting for the reply."""
        return self._connection.submit(method, {} if body is None else body, _with_arrays)

    def notify(self, method: str, body: object = None) -> None:
        """`request` without any reply, even on failure."""
        self._connection.notify(method, {} if body is None else body)

    def _apply(self, op: str, inputs: Sequence[object], config: Mapping[str, object]) -> tuple[Array, ...]:
        return self._submit_op(op, inputs, config, tuple, {})._claim()

    def _submit_op(
        self,
        op: str,
        inputs: Sequence[object],
        config: Mapping[str, object],
        arrange: Callable[[builtins.list[Any]], T],
        options: Mapping[str, Any],
    ) -> Future[T]:
        body: dict[str, Any] = {"inputs": self._tensors(inputs)}
        if config:
            body["config"] = plain_config(config)
        return self._submit(op, body, output_count(op, body.get("config", {})), arrange, **options)

    def _submit_graph(
        self, graph: Graph | PreparedGraph | str, inputs: Sequence[object], named: dict[str, Any]
    ) -> Future[Any]:
        options = _take_options(named)
        if isinstance(graph, str):
            if inputs or options.get("store") is True:
                raise TypeError(
                    "a graph that is known by name alone needs named inputs, and names in `store`"
                )
            body = {"graph": graph, "inputs": self._named_tensors(named)}
            return self._submit("run", body, 0, _one_or_tuple, **options)
        bound = _bind(graph.inputs, inputs, named)
        if isinstance(graph, Graph):
            body = {"inputs": self._named_tensors(bound | graph.constants), **self._program(graph)}
        else:
            needed = {name: bound[name] for name in graph._needed}
            body = {"graph": graph._name_for(self), "inputs": self._named_tensors(needed)}
        return self._submit(
            "run", body, len(graph.outputs), tuple if graph._gives_tuple else _one_or_tuple, **options
        )

    def _submit(
        self,
        method: str,
        body: dict[str, Any],
        count: int,
        arrange: Callable[[builtins.list[Any]], T],
        store: Store | None = None,
        into: Into | None = None,
        order: Order | None = None,
        deadline_ms: int | None = None,
    ) -> Future[T]:
        """Sends a request with `count` outputs, which `arrange` turns into what the caller gets."""
        if store is not None:
            body["store"] = [self._temporary_name() for _ in range(count)] if store is True else store
        targets = [] if into is None else builtins.list(into) if isinstance(into, Sequence) else [into]
        if targets:
            if order is None and any(isinstance(x, np.ndarray) and x.flags.fnc for x in targets):
                order = "F"
            body["into"] = [self._destination(target, order) for target in targets]
        if order is not None:
            body["order"] = order
        if deadline_ms is not None:
            body["deadline_ms"] = deadline_ms

        def output(at: int, tensor: dict[str, Any]) -> object:
            if "ref" in tensor:
                return Tensor(self, tensor["ref"], tensor["dtype"], tensor["shape"], store is True)
            if "shm" in tensor:
                return targets[at] if isinstance(targets[at], np.ndarray) else tensor
            return to_array(tensor)

        return self._connection.submit(
            method, body, lambda result: arrange([output(*pair) for pair in enumerate(result["outputs"])])
        )

    def _program(self, graph: Graph) -> dict[str, Any]:
        nodes = [{**node, "inputs": [self._tensor(x) for x in node["inputs"]]} for node in graph.nodes]
        return {"nodes": nodes, "outputs": graph.outputs}

    def _named_tensors(self, tensors: Mapping[str, object]) -> dict[str, object]:
        return dict(zip(tensors, self._tensors(builtins.list(tensors.values())), strict=True))

    def _tensors(self, inputs: Sequence[object]) -> builtins.list[object]:
        return [self._tensor(plain) for plain in plain_inputs(inputs)]

    def _tensor(self, plain: object) -> object:
        if isinstance(plain, np.ndarray):
            return self._locate(plain) or plain
        if isinstance(plain, Tensor):
            return {"ref": plain._name_for(self)}
        if isinstance(plain, Value):
            raise TypeError(f"{plain!r} is part of a graph: call the graph's ops on it, not the client's")
        return plain

    def _locate(self, array: Array) -> dict[str, Any] | None:
        for memory in self._shared:
            if place := memory._locate(array):
                return place
        return None

    def _destination(self, target: object, order: Order | None) -> object:
        if not isinstance(target, np.ndarray):
            return target
        place = self._locate(target)
        if place is None or not target.flags[order or "C"] or not target.flags.writeable:
            raise ValueError(
                f"`into` needs a writable {order or 'C'}-contiguous array in attached shared memory"
            )
        place.pop("order", None)
        return place

    def _name_of(self, what: Handle | str) -> str:
        return what if isinstance(what, str) else what._name_for(self)

    def _temporary_name(self) -> str:
        return f"{TEMPORARY_PREFIX}{next(self._temporary_numbers)}"


connect = Client


class _WithOptions(Ops[Any]):
    def __init__(self, client: Client, options: Mapping[str, Any]) -> None:
        self._client = client
        self._options = options

    def _apply(self, op: str, inputs: Sequence[object], config: Mapping[str, object]) -> tuple[Any, ...]:
        return self._client._submit_op(op, inputs, config, tuple, self._options)._claim()


def _take_options(named: dict[str, Any]) -> dict[str, Any]:
    return {key: named.pop(key) for key in _OPTIONS if key in named}


def _bind(names: Sequence[str], inputs: Sequence[object], named: dict[str, Any]) -> dict[str, object]:
    if len(inputs) > len(names) or named.keys() != set(names[len(inputs) :]):
        raise TypeError(
            f"the graph takes ({', '.join(names)}), and got {len(inputs)} inputs and {list(named)}"
        )
    return dict(zip(names, inputs, strict=False)) | named


def _one_or_tuple(outputs: list[Any]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _with_arrays(result: Any) -> Any:
    if isinstance(result, dict) and isinstance(result.get("outputs"), list):
        result["outputs"] = [to_array(output) if "data" in output else output for output in result["outputs"]]
    return result
