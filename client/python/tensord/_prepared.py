"""Handles to prepared graphs."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._dtypes import as_dtype
from ._graph import Graph, all_nodes, apply_to_inputs, input_parameters
from ._handles import Device, Handle, Owner, Tensor
from ._inference import TypedGraph
from ._operands import LITERALS, Operand, keep_integers_exact, plain_inputs
from ._promotion import array_operand, is_number
from ._trees import unflatten

_KEPT_TRACES = 32


def _meetings(graph: Graph) -> set[tuple[frozenset[str], frozenset[str]]]:
    """For each computed value that is promoted with another, the inputs that the two come from."""
    sources = {name: frozenset([name]) for name in graph.inputs}
    elsewhere = frozenset(["%"])
    pairs = set()
    for node in all_nodes(graph.nodes):
        named = [x for x in node["inputs"] if type(x) not in LITERALS]
        own = [sources.get(x, elsewhere) if isinstance(x, str) else elsewhere for x in named]
        sources |= dict.fromkeys(node["outputs"], frozenset().union(*own) or elsewhere)
        if node["op"] == "promote" and len(own) == 2:
            computed = [isinstance(x, str) and x not in graph.inputs for x in named]
            pairs |= {(own[at], own[1 - at]) for at in (0, 1) if computed[at]}
    return pairs


class PreparedGraph(Handle):
    """A graph that the daemon has checked and keeps. Calling it runs it, as `Client.run` does."""

    def __init__(self, client: Owner, name: str, graph: Graph, needed: list[str]) -> None:
        super().__init__(client, name)
        self.inputs = tuple(graph.inputs)
        self.outputs = tuple(graph.outputs)
        self._needed = needed
        self._skeleton = graph._skeleton
        # The daemon looks these up at each run, so they must outlive the graph that named them.
        self._tensors = [
            x for node in all_nodes(graph.nodes) for x in node["inputs"] if isinstance(x, Handle)
        ]
        self._callees: list[PreparedGraph] = list(graph._callees)
        self._views: list[Tensor] = [x for x in self._tensors if isinstance(x, Tensor) and x._view]
        self._views += [view for callee in self._callees for view in callee._views]
        self._meetings = _meetings(graph)
        self._by_types: PreparedFunction | None = None

    def __call__(self, /, *inputs: Operand, **named: Any) -> Any:
        return self.client.run(self, *inputs, **named)

    def __repr__(self) -> str:
        return f"<tensord.PreparedGraph {self.name}({', '.join(self.inputs)})>"

    def _for_inputs(self, inputs: Mapping[str, Any]) -> tuple[PreparedGraph, dict[str, Any]]:
        """The graph to run, and what to send it."""
        if self._by_types and self._computes_with_numbers(inputs):
            return self._by_types._for_inputs(inputs)
        for view in self._views:
            view._name_for(self.client)
        return self, {name: inputs[name] for name in self._needed}

    def _call_in(self, caller: Graph, inputs: Mapping[str, Any]) -> Any:
        """Adds a `call` node."""
        if self._by_types and self._computes_with_numbers(inputs):
            return self._by_types._call_in(caller, inputs)
        caller._callees.append(self)
        operands = keep_integers_exact(plain_inputs([inputs[name] for name in self._needed]))
        config = {"graph": self._name_for(caller._device or self.client)}
        return arranged(self, list(caller._add_node("call", operands, config, len(self.outputs))))

    def _computes_with_numbers(self, inputs: Mapping[str, Any]) -> bool:
        """The daemon knows a Python number only as it arrives, so `1 - alpha` would be a float64 tensor."""
        numbers = {name for name, x in inputs.items() if is_number(x)}
        return bool(numbers) and any(own <= numbers and not other <= numbers for own, other in self._meetings)


class PreparedFunction(PreparedGraph):
    """A function that looks at its inputs' dtypes or shapes. It has a graph for each set that it meets."""

    client: Device

    def __init__(self, client: Device, name: str, function: Callable[..., Any]) -> None:
        signature = Graph()
        for parameter in input_parameters(function):
            signature.input(parameter.name)
        super().__init__(client, name, signature, [])
        self._function = function
        self._graphs: OrderedDict[object, PreparedGraph] = OrderedDict()
        self._lock = threading.RLock()

    def drop(self) -> bool:
        with self._lock:
            graphs, self._graphs = self._graphs, OrderedDict()
        return any([graph.drop() for graph in graphs.values()])

    def _for_inputs(self, inputs: Mapping[str, Any]) -> tuple[PreparedGraph, dict[str, Any]]:
        if any(isinstance(x, Mapping) for x in inputs.values()):
            raise TypeError("this function looks at its inputs' dtypes or shapes, so pass arrays or tensors")
        arrays = {name: array_operand(inputs[name]) for name in self.inputs}
        types = {name: (as_dtype(x.dtype), x.shape, is_number(inputs[name])) for name, x in arrays.items()}
        key = tuple(types.values())
        with self._lock:
            prepared = self._graphs.pop(key, None) or self._trace(types)
            self._graphs[key] = prepared
            if len(self._graphs) > _KEPT_TRACES:
                self._graphs.popitem(last=False)
        return prepared._for_inputs(arrays)

    def _call_in(self, caller: Graph, inputs: Mapping[str, Any]) -> Any:
        """There is no one graph to call, so the function's steps become the caller's."""
        return apply_to_inputs(self._function, caller, inputs.__getitem__)

    def _trace(self, types: Mapping[str, tuple[np.dtype[Any], tuple[int, ...], bool]]) -> PreparedGraph:
        graph = TypedGraph(self.client, is_typed=True)
        graph._trace(self._function, lambda name: graph._typed_input(name, *types[name]))
        prepared: PreparedGraph = self.client._prepare(graph, None)
        return prepared


def arranged(graph: Graph | PreparedGraph, outputs: list[Any]) -> Any:
    """The outputs in the form in which the graph declared them."""
    return tuple(outputs) if graph._skeleton == () else unflatten(graph._skeleton, outputs)
