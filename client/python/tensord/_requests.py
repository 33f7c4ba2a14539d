"""What the blocking client and the asyncio one share: their settings, and the making of requests."""

from __future__ import annotations

import functools
import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ._calls import plain_operands, plain_settings
from ._connection import Connection
from ._control import Node
from ._dtypes import Array
from ._graph import Graph, Value, subgraphs
from ._handles import TEMPORARY_PREFIX, Handle
from ._models import Model
from ._operands import Operand, keep_integers_exact, plain_inputs
from ._ops import output_count
from ._prepared import PreparedGraph, arranged
from ._reconnect import DEFAULT_SECONDS
from ._shared import SharedMemory
from ._wire import to_array
from .errors import NotFound

DEFAULT_ADDRESS = "127.0.0.1:7654"

H = TypeVar("H", bound=Handle)
Order: TypeAlias = Literal["C", "F"]
Store: TypeAlias = Literal[True] | str | Sequence[str | None]
Into: TypeAlias = Array | Sequence[Array | None]

_OPTIONS = ("store", "into", "order", "deadline_ms")
_QUERIES = frozenset(("ping", "info", "stats", "ops", "list", "describe"))


class Request(NamedTuple):
    method: str
    body: object
    convert: Callable[[Any], Any]  # from the reply's result to the caller's
    is_repeatable: bool  # it changes no name


def plain_request(method: str, body: object) -> Request:
    return Request(method, {} if body is None else body, _with_arrays, method in _QUERIES)


class RequestBuilder(ABC):
    """A client but for the sending and the waiting."""

    _connection: Connection

    def __init__(
        self,
        address: str | None,
        token: str | None,
        token_file: str | os.PathLike[str] | None,
        reconnect: bool | float,
    ) -> None:
        if token is None:
            token = Path(token_file).read_text().rstrip("\r\n") if token_file else os.getenv("TENSORD_TOKEN")
        self.address = address or os.getenv("TENSORD_ADDRESS") or DEFAULT_ADDRESS
        self._token = token or None
        self._reconnect_seconds: float = DEFAULT_SECONDS if reconnect is True else max(reconnect, 0)
        self._shared: tuple[SharedMemory, ...] = ()
        self._temporary_numbers = itertools.count()

    @property
    def closed(self) -> bool:
        """True after `close`, and without `reconnect` once the connection is found lost. It stays so."""
        return self._connection.closed and not self._reconnect_seconds

    @abstractmethod
    def run(self, graph: Any, /, *inputs: Operand, **named: Any) -> Any: ...

    @abstractmethod
    def drop(self, what: Handle | str) -> Any: ...

    @abstractmethod
    def _resident(self, name: str, dtype: str, shape: Sequence[int]) -> Handle: ...

    def _put_request(self, tensor: object, name: str | None, ttl_ms: int | None, pack: bool) -> Request:
        body = {"tensor": self._tensors([tensor])[0], "ttl_ms": ttl_ms, "pack": pack}
        return self._binding_request(
            "put", name, body, lambda label, result: self._resident(label, result["dtype"], result["shape"])
        )

    def _get_request(self, tensor: Handle | str, into: Array | None, order: Order | None) -> Request:
        body = {"name": self._name_of(tensor)}
        return self._outputs_request("get", body, 1, _one_or_tuple, into=into, order=order)

    def _tensor_request(self, name: str) -> Request:
        def find(result: dict[str, Any]) -> Handle:
            for entry in result["tensors"]:
                if entry["name"] == name:
                    return self._resident(name, entry["dtype"], entry["shape"])
            raise NotFound(f"no resident tensor is called {name!r}")

        return Request("list", {"prefix": name}, find, True)

    def _load_request(self, files: dict[str, object], name: str | None, batch: int | None) -> Request:
        return self._binding_request("load", name, {"batch": batch, **files}, functools.partial(Model, self))

    def _prepare_request(self, graph: Graph, name: str | None, batch: int | None) -> Request:
        constants = dict(zip(graph.constants, map(self._tensor, graph.constants.values()), strict=True))
        body = {"constants": constants, **self._program(graph.nodes, graph.outputs)}
        if batch is not None:
            body["batch"] = batch
        return self._binding_request(
            "prepare", name, body, lambda label, result: PreparedGraph(self, label, graph, result["inputs"])
        )

    def _binding_request(
        self, method: str, name: str | None, body: dict[str, Any], make: Callable[[str, Any], Handle]
    ) -> Request:
        label = self._temporary_name() if name is None else name
        handles: dict[int, Handle] = {}

        def convert(result: Any) -> Handle:
            return _once(handles, 0, make(label, result), name is None)

        return Request(method, {"name": label, **body}, convert, False)

    def _work_request(
        self, work: str | Graph | PreparedGraph, inputs: Sequence[object], named: dict[str, Any]
    ) -> Request:
        if not isinstance(work, str):
            return self._graph_request(work, inputs, named)
        config = dict(named)
        return self._op_request(work, inputs, config, _one_or_tuple, _take_options(config))

    def _op_request(
        self,
        op: str,
        inputs: Sequence[object],
        config: Mapping[str, object],
        arrange: Callable[[list[Any]], Any],
        options: Mapping[str, Any],
    ) -> Request:
        body: dict[str, Any] = {"inputs": [self._tensor(x) for x in plain_operands(op, inputs)]}
        if config:
            body["config"] = plain_settings(op, config)
        return self._outputs_request(op, body, output_count(op, body.get("config", {})), arrange, **options)

    def _graph_request(
        self, graph: Graph | PreparedGraph | str, inputs: Sequence[object], named: dict[str, Any]
    ) -> Request:
        named = dict(named)
        options = _take_options(named)
        if type(named.get("profile")) is bool and "profile" not in getattr(graph, "inputs", ()):
            options["profile"] = named.pop("profile")
        if isinstance(graph, str):
            if inputs or options.get("store") is True:
                raise TypeError(
                    "a graph that is known by name alone needs named inputs, and names in `store`"
                )
            body = {"graph": graph, "inputs": self._named_tensors(named)}
            return self._outputs_request("run", body, 0, _one_or_tuple, **options)
        bound = bind_inputs(graph.inputs, inputs, named)
        if isinstance(graph, Graph):
            constants = {name: self._tensor(x) for name, x in graph.constants.items()}
            body = {"inputs": self._named_tensors(bound) | constants}
            body |= self._program(graph.nodes, graph.outputs)
        else:
            graph, needed = graph._for_inputs(bound)
            body = {"graph": graph._name_for(self), "inputs": self._named_tensors(needed)}
        arrange = functools.partial(arranged, graph)
        return self._outputs_request("run", body, len(graph.outputs), arrange, **options)

    def _outputs_request(
        self,
        method: str,
        body: dict[str, Any],
        count: int,
        arrange: Callable[[list[Any]], Any],
        store: Store | None = None,
        into: Into | None = None,
        order: Order | None = None,
        deadline_ms: int | None = None,
        profile: bool = False,
        owned: Sequence[str] = (),
    ) -> Request:
        """A request with `count` outputs, which `arrange` turns into what the caller gets."""
        if store is True:
            store = owned = [self._temporary_name() for _ in range(count)]
        if store is not None:
            body["store"] = store
        if profile:
            body["profile"] = True
        targets = [] if into is None else list(into) if isinstance(into, Sequence) else [into]
        if targets:
            if order is None and any(isinstance(x, np.ndarray) and x.flags.fnc for x in targets):
                order = "F"
            body["into"] = [self._destination(target, order) for target in targets]
        if order is not None:
            body["order"] = order
        if deadline_ms is not None:
            body["deadline_ms"] = deadline_ms

        handles: dict[int, Handle] = {}
        temporary = set(owned)

        def output(at: int, tensor: dict[str, Any]) -> object:
            if "ref" in tensor:
                handle = self._resident(tensor["ref"], tensor["dtype"], tensor["shape"])
                return _once(handles, at, handle, handle.name in temporary)
            if "shm" in tensor:
                return targets[at] if isinstance(targets[at], np.ndarray) else tensor
            return to_array(tensor)

        def convert(result: dict[str, Any]) -> object:
            outputs = arrange([output(*pair) for pair in enumerate(result["outputs"])])
            return (outputs, result["profile"]) if profile else outputs

        return Request(method, body, convert, store is None and not targets)

    def _program(self, nodes: list[Node], outputs: list[str]) -> dict[str, Any]:
        return {"nodes": [self._node(node) for node in nodes], "outputs": outputs}

    def _node(self, node: Node) -> Node:
        nested = {
            key: inner | self._program(inner["nodes"], inner["outputs"]) for key, inner in subgraphs(node)
        }
        return node | {"inputs": [self._tensor(x) for x in node["inputs"]], "config": node["config"] | nested}

    def _named_tensors(self, tensors: Mapping[str, object]) -> dict[str, object]:
        return dict(zip(tensors, self._tensors(list(tensors.values())), strict=True))

    def _tensors(self, inputs: Sequence[object]) -> list[object]:
        return [self._tensor(plain) for plain in keep_integers_exact(plain_inputs(inputs))]

    def _tensor(self, plain: object) -> object:
        if isinstance(plain, np.ndarray):
            return self._locate(plain) or plain
        if isinstance(plain, Handle):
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


def _once(handles: dict[int, H], at: int, handle: H, owned: bool) -> H:
    """A reply may be converted twice after an interrupt, and a second owner would drop the name."""
    handle = handles.setdefault(at, handle)
    handle._owned = owned
    return handle


def _take_options(named: dict[str, Any]) -> dict[str, Any]:
    return {key: named.pop(key) for key in _OPTIONS if key in named}


def bind_inputs(names: Sequence[str], inputs: Sequence[object], named: dict[str, Any]) -> dict[str, object]:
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
