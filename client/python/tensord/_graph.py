"""Graphs: op calls that are recorded now and run later, all in one request."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from ._dtypes import Array
from ._operands import Dim, Operand, plain_config, plain_inputs
from ._operators import Operators
from ._ops import Ops, output_count


class Extents:
    """The shape of a graph's value. Its length is not known, but `shape[axis]` gives a `Dim`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getitem__(self, axis: int) -> Dim:
        if isinstance(axis, slice):
            self.__iter__()
        return Dim(self._name, axis)

    def __iter__(self) -> NoReturn:
        raise TypeError("a graph does not know the rank of its values: take extents one by one, as shape[0]")


class Value(Operators):
    """An input of a graph or an output of one of its nodes. Using it adds nodes."""

    __slots__ = ("graph", "name")

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph = graph
        self.name = name

    @property
    def shape(self) -> Extents:
        return Extents(self.name)

    def __repr__(self) -> str:
        return f"<tensord.Value {self.name}>"

    def __bool__(self) -> NoReturn:
        raise TypeError("a graph's value has no contents yet, so it cannot steer an `if`: use `select`")

    def _call(self, op: str, *inputs: object, **config: object) -> Value:
        return self.graph._apply(op, inputs, config)[0]


class Graph(Ops[Value]):
    """Records op calls. It belongs to no connection: pass it to `Client.run` or `Client.prepare`."""

    def __init__(self) -> None:
        self.inputs: list[str] = []
        self.constants: dict[str, Any] = {}
        self.nodes: list[dict[str, Any]] = []
        self.outputs: list[str] = []
        self._gives_tuple = True
        self._captured: dict[int, str] = {}

    def input(self, name: str) -> Value:
        """Declares the next input."""
        if name in self.inputs or name.startswith("%"):
            raise ValueError(f"the name {name!r} is taken")
        self.inputs.append(name)
        return Value(self, name)

    def constant(self, tensor: Operand) -> Value:
        """A tensor that `prepare` captures, to fold and pack whatever it can in advance."""
        (plain,) = plain_inputs([tensor])
        if isinstance(plain, np.ndarray):
            return Value(self, self._capture(plain))
        return Value(self, self._add_constant(plain))

    def output(self, values: Operand | Sequence[Value]) -> None:
        """Declares what a run gives: one value, or a tuple for a tuple or a list."""
        self._gives_tuple = isinstance(values, tuple | list)
        listed: Sequence[Any] = values if isinstance(values, tuple | list) else [values]
        self.outputs = [
            self._name_of(x if isinstance(x, Value) else self.call("identity", x)) for x in listed
        ]

    def _apply(self, op: str, inputs: Sequence[object], config: Mapping[str, object]) -> tuple[Value, ...]:
        settings = plain_config(config)
        operands = [self._node_input(operand) for operand in plain_inputs(inputs)]
        names = [f"%{len(self.nodes)}.{at}" for at in range(output_count(op, settings))]
        self.nodes.append({"op": op, "inputs": operands, "config": settings, "outputs": names})
        return tuple(Value(self, name) for name in names)

    def _node_input(self, operand: object) -> object:
        if isinstance(operand, Value):
            return self._name_of(operand)
        return self._capture(operand) if isinstance(operand, np.ndarray) else operand

    def _name_of(self, value: Value) -> str:
        if value.graph is not self:
            raise ValueError(f"{value!r} belongs to another graph")
        return value.name

    def _capture(self, array: Array) -> str:
        """An array that is used twice is sent once, unless it has changed in between."""
        name = self._captured.get(id(array))
        if name is None or not _identical(self.constants[name], array):
            name = self._captured[id(array)] = self._add_constant(array.copy(order="A"))
        return name

    def _add_constant(self, tensor: object) -> str:
        name = f"%constant{len(self.constants)}"
        self.constants[name] = tensor
        return name


def _identical(a: Array, b: Array) -> bool:
    return (a.dtype, a.shape) == (b.dtype, b.shape) and a.tobytes() == b.tobytes()


def trace(function: Callable[..., Any]) -> Graph:
    """Calls `function(ops, ...)` once, with a graph as `ops`, and gives that graph.

    Each further parameter without a default becomes an input of that name. The function returns a value or a
    tuple of values. Arrays that it uses become constants; resident tensors are looked up at each run.
    """
    graph = Graph()
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters:
        raise TypeError("a traced function takes the ops as its first parameter")
    by_position, by_name = [], {}
    for parameter in parameters[1:]:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise TypeError(f"cannot trace {parameter}: declare such inputs one by one, with Graph.input")
        if parameter.default is not parameter.empty:
            continue
        if parameter.kind is parameter.KEYWORD_ONLY:
            by_name[parameter.name] = graph.input(parameter.name)
        else:
            by_position.append(graph.input(parameter.name))
    outputs = function(graph, *by_position, **by_name)
    if outputs is None:
        raise TypeError("the traced function returned nothing")
    graph.output(outputs)
    return graph
