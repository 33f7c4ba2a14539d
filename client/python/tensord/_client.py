"""The client: a connection, with the daemon's ops and methods as Python methods."""

from __future__ import annotations

import builtins
import functools
import itertools
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar, overload

import numpy as np

from ._calls import plain_operands, plain_settings
from ._connection import Connection, Future
from ._control import NestedRecorder, Node
from ._dtypes import Array
from ._graph import Graph, Value, subgraphs
from ._handles import TEMPORARY_PREFIX, Device, Handle, Tensor
from ._inference import TypedGraph
from ._models import Model, read_model
from ._operands import Operand, keep_integers_exact, plain_inputs
from ._ops import Ops, output_count
from ._prepared import PreparedFunction, PreparedGraph, arranged
from ._recording import active, emit_all, is_tracing
from ._shared import SharedMemory
from ._trees import flatten, unflatten
from ._wire import to_array
from .errors import NotFound

DEFAULT_ADDRESS = "127.0.0.1:7654"

T = TypeVar("T")
H = TypeVar("H", bound=Handle)
Order: TypeAlias = Literal["C", "F"]
Store: TypeAlias = Literal[True] | str | Sequence[str | None]
Into: TypeAlias = Array | Sequence[Array | None]

_OPTIONS = ("store", "into", "order", "deadline_ms")


class Client(Device):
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
        if graph := self._loop_being_traced():
            return graph.call(op, *inputs, **config)
        return self.submit(op, *inputs, **config)._claim()

    def run(self, graph: Graph | PreparedGraph | str, /, *inputs: Operand, **named: Any) -> Any:
        """Runs a graph on inputs given by position or by name. Also takes the options of `using`.

        A string is the name of a prepared graph, whose inputs then go by name only. With `profile=True` the
        result is a pair: the outputs, and `{nodes, kernel, shapes, us}` for each step that ran.
        On the values of a trace, a prepared graph or a model does not run now, but as a node of that trace.
        """
        if isinstance(graph, PreparedGraph):
            for x in (*inputs, *named.values()):
                if type(x) is Value:
                    bound = _bind(graph.inputs, inputs, named)
                    return x.graph._invoke(functools.partial(graph._call_in, x.graph, bound))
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
        label = self._temporary_name() if name is None else name
        body = {"name": label, "batch": batch, **read_model(Path(path))}
        return self._bind_name("load", body, name is None, lambda result: Model(self, label, result))

    def model(self, name: str) -> Model:
        """A handle to a model or a graph that is already in the daemon, such as "/embed"."""
        return Model(self, name, self.describe(name))

    def describe(self, graph: PreparedGraph | str) -> dict[str, Any]:
        """`{"inputs": [{name, dtype, shape}], "outputs": [...]}`, and a classifier's `classes`."""
        return dict(self.request("describe", {"name": self._name_of(graph)}))

    # Resident tensors

    def put(
        self, tensor: Operand, name: str | None = None, *, ttl_ms: int | None = None, pack: bool = False
    ) -> Tensor:
        """Keeps a tensor in the daemon. A name that starts with / is shared by all connections.

        Without a name it lives as long as its handle. `pack` speeds up products with it on the right.
        """
        label = self._temporary_name() if name is None else name
        body = {"name": label, "tensor": self._tensors([tensor])[0], "ttl_ms": ttl_ms, "pack": pack}
        return self._bind_name(
            "put", body, name is None, lambda result: Tensor(self, label, result["dtype"], result["shape"])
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
        return self.submit_request(method, body)._claim()

    def submit_request(self, method: str, body: object = None) -> Future[Any]:
        """`request` without waiting for the reply."""
        return self._connection.submit(method, {} if body is None else body, _with_arrays)

    def notify(self, method: str, body: object = None) -> None:
        """`request` without any reply, even on failure."""
        self._connection.notify(method, {} if body is None else body)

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
        return self._submit_op(op, inputs, config, tuple, options)._claim()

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
        label = self._temporary_name() if name is None else name
        constants = dict(zip(graph.constants, map(self._tensor, graph.constants.values()), strict=True))
        body = {"name": label, "constants": constants, **self._program(graph.nodes, graph.outputs)}
        if batch is not None:
            body["batch"] = batch
        return self._bind_name(
            "prepare", body, name is None, lambda result: PreparedGraph(self, label, graph, result["inputs"])
        )

    def _bind_name(self, method: str, body: dict[str, Any], owned: bool, make: Callable[[Any], H]) -> H:
        handles: dict[int, H] = {}
        return self._connection.call(method, body, lambda result: _once(handles, 0, make(result), owned))

    def _store(
        self, nodes: builtins.list[Node], outputs: builtins.list[str], names: Sequence[str | None]
    ) -> builtins.list[Tensor]:
        method, body = "run", self._program(nodes, outputs)
        if len(nodes) == 1 and nodes[0]["outputs"] == outputs:
            node = body["nodes"][0]
            method, body = node["op"], {"inputs": node["inputs"], "config": node["config"]}
        store = [name or self._temporary_name() for name in names]
        owned = [label for name, label in zip(names, store, strict=True) if name is None]
        return builtins.list(self._submit(method, body, len(store), tuple, store, owned=owned)._claim())

    def _submit_op(
        self,
        op: str,
        inputs: Sequence[object],
        config: Mapping[str, object],
        arrange: Callable[[builtins.list[Any]], T],
        options: Mapping[str, Any],
    ) -> Future[T]:
        body: dict[str, Any] = {"inputs": [self._tensor(x) for x in plain_operands(op, inputs)]}
        if config:
            body["config"] = plain_settings(op, config)
        return self._submit(op, body, output_count(op, body.get("config", {})), arrange, **options)

    def _submit_graph(
        self, graph: Graph | PreparedGraph | str, inputs: Sequence[object], named: dict[str, Any]
    ) -> Future[Any]:
        options = _take_options(named)
        if type(named.get("profile")) is bool and "profile" not in getattr(graph, "inputs", ()):
            options["profile"] = named.pop("profile")
        if isinstance(graph, str):
            if inputs or options.get("store") is True:
                raise TypeError(
                    "a graph that is known by name alone needs named inputs, and names in `store`"
                )
            body = {"graph": graph, "inputs": self._named_tensors(named)}
            return self._submit("run", body, 0, _one_or_tuple, **options)
        bound = _bind(graph.inputs, inputs, named)
        if isinstance(graph, Graph):
            constants = {name: self._tensor(x) for name, x in graph.constants.items()}
            body = {"inputs": self._named_tensors(bound) | constants}
            body |= self._program(graph.nodes, graph.outputs)
        else:
            graph, needed = graph._for_inputs(bound)
            body = {"graph": graph._name_for(self), "inputs": self._named_tensors(needed)}
        arrange = functools.partial(arranged, graph)
        return self._submit("run", body, len(graph.outputs), arrange, **options)

    def _submit(
        self,
        method: str,
        body: dict[str, Any],
        count: int,
        arrange: Callable[[builtins.list[Any]], Any],
        store: Store | None = None,
        into: Into | None = None,
        order: Order | None = None,
        deadline_ms: int | None = None,
        profile: bool = False,
        owned: Sequence[str] = (),
    ) -> Future[Any]:
        """Sends a request with `count` outputs, which `arrange` turns into what the caller gets."""
        if store is True:
            store = owned = [self._temporary_name() for _ in range(count)]
        if store is not None:
            body["store"] = store
        if profile:
            body["profile"] = True
        targets = [] if into is None else builtins.list(into) if isinstance(into, Sequence) else [into]
        if targets:
            if order is None and any(isinstance(x, np.ndarray) and x.flags.fnc for x in targets):
                order = "F"
            body["into"] = [self._destination(target, order) for target in targets]
        if order is not None:
            body["order"] = order
        if deadline_ms is not None:
            body["deadline_ms"] = deadline_ms

        handles: dict[int, Tensor] = {}
        temporary = set(owned)

        def output(at: int, tensor: dict[str, Any]) -> object:
            if "ref" in tensor:
                handle = Tensor(self, tensor["ref"], tensor["dtype"], tensor["shape"])
                return _once(handles, at, handle, handle.name in temporary)
            if "shm" in tensor:
                return targets[at] if isinstance(targets[at], np.ndarray) else tensor
            return to_array(tensor)

        def convert(result: dict[str, Any]) -> object:
            outputs = arrange([output(*pair) for pair in enumerate(result["outputs"])])
            return (outputs, result["profile"]) if profile else outputs

        return self._connection.submit(method, body, convert)

    def _program(self, nodes: builtins.list[Node], outputs: builtins.list[str]) -> dict[str, Any]:
        return {"nodes": [self._node(node) for node in nodes], "outputs": outputs}

    def _node(self, node: Node) -> Node:
        nested = {
            key: inner | self._program(inner["nodes"], inner["outputs"]) for key, inner in subgraphs(node)
        }
        return node | {"inputs": [self._tensor(x) for x in node["inputs"]], "config": node["config"] | nested}

    def _named_tensors(self, tensors: Mapping[str, object]) -> dict[str, object]:
        return dict(zip(tensors, self._tensors(builtins.list(tensors.values())), strict=True))

    def _tensors(self, inputs: Sequence[object]) -> builtins.list[object]:
        return [self._tensor(plain) for plain in keep_integers_exact(plain_inputs(inputs))]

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
        return self._client._call_op(op, inputs, config, self._options)

    def _trace_and_run(self, build: Callable[[NestedRecorder], Any]) -> Any:
        return self._client._run_loop(build, self._options)


class _OwnLoop(TypedGraph):
    """A branch or a loop that was called on a client, outside any trace."""


def _once(handles: dict[int, H], at: int, handle: H, owned: bool) -> H:
    """A reply may be converted twice after an interrupt, and a second owner would drop the name."""
    handle = handles.setdefault(at, handle)
    handle._owned = owned
    return handle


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
