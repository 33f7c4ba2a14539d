"""The client: a connection, with the daemon's ops and methods as Python methods."""

from __future__ import annotations

import builtins
import functools
import os
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, overload

from ._calls import plain_operands, plain_settings
from ._connection import Connection, Future
from ._control import NestedRecorder, Node
from ._dtypes import Array
from ._graph import Graph, Value
from ._handles import Device, Handle, Tensor
from ._inference import TypedGraph
from ._models import Model, read_model
from ._operands import Operand
from ._ops import Ops
from ._prepared import PreparedFunction, PreparedGraph
from ._reconnect import PAUSE_SECONDS, Patience
from ._recording import active, emit_all, is_tracing
from ._requests import Into, Order, Request, RequestBuilder, Store, bind_inputs, plain_request
from ._shared import SharedMemory
from ._trees import flatten, unflatten
from .errors import ConnectionFailed, Error, ShuttingDown


class Client(RequestBuilder, Device):
    """A connection to a daemon. Each op is a method that takes and gives NumPy arrays. Threads may share it.

    `address` is unix:PATH or HOST:PORT, by default TENSORD_ADDRESS or 127.0.0.1:7654. `token` defaults to the
    contents of `token_file`, or else TENSORD_TOKEN. `timeout` bounds each wait, in seconds.
    `reconnect` is how many seconds a call tries to open a lost connection again; True is 30.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        token_file: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        reconnect: bool | float = False,
    ) -> None:
        super().__init__(address, token, token_file, reconnect)
        self._timeout = timeout
        self._dialing = threading.RLock()
        self._connection = self._open(timeout)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<tensord.Client {self.address}{' closed' if self.closed else ''}>"

    def close(self) -> None:
        """Hangs up. The daemon frees the private names, and unanswered requests raise `ConnectionFailed`."""
        self._reconnect_seconds = 0
        self._connection.close()
        self._shared = ()

    # Ops and graphs

    def call(self, op: str, /, *inputs: Operand | None, **config: Any) -> Any:
        """An op by name: gives its output, or a tuple of several. Also takes the options of `using`."""
        if graph := self._loop_being_traced():
            return graph.call(op, *inputs, **config)
        return self._perform(lambda: self._work_request(op, inputs, config))

    def run(self, graph: Graph | PreparedGraph | str, /, *inputs: Operand, **named: Any) -> Any:
        """Runs a graph on inputs given by position or by name. Also takes the options of `using`.

        A string is the name of a prepared graph, whose inputs then go by name only. With `profile=True` the
        result is a pair: the outputs, and `{nodes, kernel, shapes, us}` for each step that ran.
        On the values of a trace, a prepared graph or a model does not run now, but as a node of that trace.
        """
        if isinstance(graph, PreparedGraph):
            for x in (*inputs, *named.values()):
                if type(x) is Value:
                    bound = bind_inputs(graph.inputs, inputs, named)
                    return x.graph._invoke(functools.partial(graph._call_in, x.graph, bound))
        return self._perform(lambda: self._graph_request(graph, inputs, named))

    def submit(
        self, work: str | Graph | PreparedGraph, /, *inputs: Operand | None, **named: Any
    ) -> Future[Any]:
        """`call` of an op or `run` of a graph, without waiting for the reply."""
        return self._start(lambda: self._work_request(work, inputs, named))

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

    def prepare(
        self, graph: Graph | Callable[..., Any], name: str | None = None, *, batch: int | None = None
    ) -> PreparedGraph:
        """Has the daemon check and keep a graph, or a function that `trace` accepts.

        Without a name or `batch`, the function may also look at dtypes and shapes. It is then traced when it
        is called, once for each set of them. `batch` declares that the rows along axis 0 are independent, so
        that waiting calls may run as one of up to that many rows.
        """
        if isinstance(graph, Graph):
            return self._prepare(graph, name, batch)
        traced = Graph()
        traced._device, traced._can_find_types = self, name is None and batch is None
        try:
            traced._trace(graph)
        except Exception:
            if traced._needs_types and traced._can_find_types:
                return PreparedFunction(self, self._temporary_name(), graph)
            raise
        prepared = self._prepare(traced, name, batch)
        if traced._can_find_types and any("%" not in own for own, _ in prepared._meetings):
            prepared._by_types = PreparedFunction(self, prepared.name, graph)
        return prepared

    def load(
        self, path: str | os.PathLike[str], name: str | None = None, *, batch: int | None = None
    ) -> Model:
        """Sends an ONNX file, with the external data that it names. The options are as for `prepare`."""
        model: Model = self._perform(lambda: self._load_request(read_model(Path(path)), name, batch))
        return model

    def model(self, name: str) -> Model:
        """A handle to a model or a graph that is already in the daemon, such as "/embed"."""
        return Model(self, name, self.describe(name))

    def describe(self, graph: PreparedGraph | str) -> dict[str, Any]:
        """`{"inputs": [{name, dtype, shape}], "outputs": [...]}`, and a classifier's `classes`."""
        return dict(self._perform(lambda: plain_request("describe", {"name": self._name_of(graph)})))

    # Resident tensors

    def put(
        self, tensor: Operand, name: str | None = None, *, ttl_ms: int | None = None, pack: bool = False
    ) -> Tensor:
        """Keeps a tensor in the daemon. A name that starts with / is shared by all connections.

        Without a name it lives as long as its handle. `pack` speeds up products with it on the right.
        """
        handle: Tensor = self._perform(lambda: self._put_request(tensor, name, ttl_ms, pack))
        return handle

    def get(self, tensor: Tensor | str, *, into: Array | None = None, order: Order | None = None) -> Array:
        """Fetches a resident tensor."""
        array: Array = self._perform(lambda: self._get_request(tensor, into, order))
        return array

    def tensor(self, name: str) -> Tensor:
        """A handle to a tensor that is already in the daemon."""
        handle: Tensor = self._perform(lambda: self._tensor_request(name))
        return handle

    def drop(self, what: Handle | str) -> bool:
        """Frees a resident tensor or a prepared graph, and says whether it was there."""
        if isinstance(what, PreparedFunction):
            return what.drop()
        return bool(self.request("drop", {"name": self._name_of(what)})["dropped"])

    def list(self, prefix: str | None = None) -> dict[str, Any]:
        """`{"tensors": [{name, dtype, shape, bytes}], "graphs": [name], "prepared": [{name, bytes}]}`"""
        return {"prepared": [], **self.request("list", {"prefix": prefix})}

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
        return self._perform(lambda: plain_request(method, body))

    def submit_request(self, method: str, body: object = None) -> Future[Any]:
        """`request` without waiting for the reply."""
        return self._start(lambda: plain_request(method, body))

    def notify(self, method: str, body: object = None) -> None:
        """`request` without any reply, even on failure."""
        self._live_connection().notify(method, {} if body is None else body)

    def _apply(self, op: str, inputs: Sequence[object], config: Mapping[str, object]) -> tuple[Array, ...]:
        return self._call_op(op, inputs, config, {})

    def _trace_and_run(self, build: Callable[[NestedRecorder], Any]) -> Any:
        return self._run_loop(build, {})

    def _call_op(
        self, op: str, inputs: Sequence[object], config: Mapping[str, object], options: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        if graph := self._loop_being_traced():
            return graph._apply(op, inputs, config)
        if options.get("store") is True and is_tracing() and any(isinstance(x, Tensor) for x in inputs):
            # Like an operator, it must see the tensor as it is at each run.
            return emit_all(op, *plain_operands(op, inputs), **plain_settings(op, config))
        return tuple(self._perform(lambda: self._op_request(op, inputs, config, tuple, options)))

    def _loop_being_traced(self) -> Graph | None:
        """In the functions of this client's own `cond`, `while_loop` or `scan`, its ops are the graph's."""
        graph = active.get()
        return graph if type(graph) is _OwnLoop and graph._device is self else None

    def _run_loop(self, build: Callable[[NestedRecorder], Any], options: Mapping[str, Any]) -> Any:
        if outer := self._loop_being_traced():
            return build(outer)
        graph = _OwnLoop(self, is_typed=False)
        leaves, skeleton = flatten(graph._trace_and_run(build))
        graph.output(leaves)
        return unflatten(skeleton, self.run(graph, **options))

    def _prepare(self, graph: Graph, name: str | None, batch: int | None = None) -> PreparedGraph:
        prepared: PreparedGraph = self._perform(lambda: self._prepare_request(graph, name, batch))
        return prepared

    def _store(
        self, nodes: builtins.list[Node], outputs: builtins.list[str], names: Sequence[str | None]
    ) -> builtins.list[Tensor]:
        return builtins.list(self._perform(lambda: self._store_request(nodes, outputs, names)))

    def _store_request(
        self, nodes: builtins.list[Node], outputs: builtins.list[str], names: Sequence[str | None]
    ) -> Request:
        method, body = "run", self._program(nodes, outputs)
        if len(nodes) == 1 and nodes[0]["outputs"] == outputs:
            node = body["nodes"][0]
            method, body = node["op"], {"inputs": node["inputs"], "config": node["config"]}
        store = [name or self._temporary_name() for name in names]
        owned = [label for name, label in zip(names, store, strict=True) if name is None]
        return self._outputs_request(method, body, len(store), tuple, store, owned=owned)

    def _resident(self, name: str, dtype: str, shape: Sequence[int]) -> Handle:
        return Tensor(self, name, dtype, shape)

    def _start(self, build: Callable[[], Request]) -> Future[Any]:
        connection = self._live_connection()
        method, body, convert, _ = build()
        return connection.submit(method, body, convert)

    def _perform(self, build: Callable[[], Request]) -> Any:
        """A request is built anew for each connection, because its handles are checked against that."""
        patience = None
        while True:
            connection = self._live_connection()
            method, body, convert, is_repeatable = build()
            try:
                return connection.call(method, body, convert)
            except (ConnectionFailed, ShuttingDown) as error:
                patience = patience or Patience(self._reconnect_seconds)
                if not (is_repeatable and patience.allows_repeat(error)):
                    raise
            time.sleep(PAUSE_SECONDS)

    def _open(self, timeout: float | None) -> Connection:
        connection = Connection(self.address, timeout)
        try:
            if self._token or self._reconnect_seconds:
                connection.call("hello", {"token": self._token}, dict)
        except BaseException:
            connection.close()
            raise
        connection.timeout = self._timeout
        return connection

    def _live_connection(self) -> Connection:
        if not self._reconnect_seconds or self._connection.is_alive():
            return self._connection
        patience = Patience(self._reconnect_seconds)
        while True:
            try:
                with self._dialing:
                    if self._reconnect_seconds and self._connection.closed:
                        self._connection, self._shared = self._open(patience.seconds_left), ()
                if not self._reconnect_seconds:  # another thread has closed the client meanwhile
                    self._connection.close()
                return self._connection
            except Error as error:
                if not patience.allows_dial(error):
                    raise
            time.sleep(PAUSE_SECONDS)


connect = Client


class _WithOptions(Ops[Any]):
    def __init__(self, client: Client, options: Mapping[str, Any]) -> None:
        self._client = client
        self._options = options

    def _apply(self, op: str, inputs: Sequence[object], config: Mapping[str, object]) -> tuple[Any, ...]:
        return self._client._call_op(op, inputs, config, self._options)

    def _trace_and_run(self, build: Callable[[NestedRecorder], Any]) -> Any:
        return self._client._run_loop(build, self._options)


class _OwnLoop(TypedGraph):
    """A branch or a loop that was called on a client, outside any trace."""
