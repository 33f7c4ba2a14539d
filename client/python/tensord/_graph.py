"""Graphs: op calls that are recorded now and run later, all in one request."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from ._calls import holds_floats, plain_operands, plain_settings, refuse_floats_beside, value_positions
from ._control import ArrayType, NestedRecorder, Node
from ._dtypes import Array, DType
from ._operands import Extents, Operand, keep_integers_exact, known_dtype, plain_config, plain_inputs
from ._operators import Operators
from ._ops import Ops, output_count
from ._promotion import FLOAT, converted_like, is_weak, weak_kind
from ._recording import AnyArray, BaseArray, needs_types
from ._trees import flatten
from ._views import taken_again


class Value(Operators):
    """An input of a graph or an output of one of its nodes. Using it adds nodes."""

    _dtype: DType | None = None

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph = graph
        self.name = name
        self._scope = graph._scopes[-1]

    @property
    def dtype(self) -> DType:
        return self.graph._type_of(self.name).dtype if self._dtype is None else self._dtype

    @property
    def shape(self) -> Any:
        """A tuple if the trace knows its shapes. Otherwise only `shape[axis]` works, and gives a `Dim`."""
        return self.graph._shape_of(self.name)

    @property
    def device(self) -> Any:
        return self.graph._device or self.graph

    def to_device(self, device: object, /, *, stream: None = None) -> Value:
        if device is not self.device:
            raise ValueError("a graph's value cannot move to another device")
        return self

    def __repr__(self) -> str:
        return f"<tensord.Value {self.name}>"

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a graph's value has no contents yet, so it cannot steer an `if`: use `select` or `cond`"
        )

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            f"{self!r} has no contents yet, so neither NumPy nor Python can compute with it: "
            "use the ops or tensord.array_api"
        )

    __array__ = __array_function__ = __float__ = __int__ = __complex__ = __index__ = _refuse
    __hash__ = None  # type: ignore[assignment]

    def _recorder(self) -> Graph:
        return self.graph

    def _known_dtype(self) -> DType | None:
        return self.dtype if self.graph._is_typed else self._dtype

    def _known_shape(self) -> tuple[int, ...] | None:
        own = self.graph._type_of(self.name) if self.graph._is_typed else None
        return own.shape if own and own.is_fixed else None

    def _replace(self, value: AnyArray) -> None:
        if self._scope is not self.graph._scopes[-1]:
            raise TypeError(
                "a branch or a loop cannot update a value from outside it: make it part of the state"
            )
        self.name = self.graph._name_of(value)
        self._version += 1
        self._view = self._view and self._view.renewed()

    def _as_setting(self) -> object:
        return {"value": self.graph._name_of(self)}


class Graph(Ops[Value], NestedRecorder):
    """Records op calls. It belongs to no connection: pass it to `Client.run` or `Client.prepare`."""

    #: The client that it is being traced for.
    _device: Any = None
    #: The dtype and shape of every value can be looked up.
    _is_typed = False

    def __init__(self) -> None:
        self.inputs: list[str] = []
        self.constants: dict[str, Any] = {}
        self.nodes: list[Node] = []
        self.outputs: list[str] = []
        self._skeleton: Any = ()
        self._scopes = [self.nodes]
        self._name_count = 0
        self._captured: dict[int, str] = {}
        self._pinned: list[BaseArray] = []
        self._callees: list[Any] = []  # the handles of the graphs that it calls, which keep those alive

    def input(self, name: str) -> Value:
        """Declares the next input."""
        if name in self.inputs or name.startswith("%"):
            raise ValueError(f"the name {name!r} is taken")
        self.inputs.append(name)
        return Value(self, name)

    def constant(self, tensor: Operand) -> Value:
        """A tensor that `prepare` captures, to fold and pack whatever it can in advance."""
        (plain,) = keep_integers_exact(plain_inputs([tensor]))
        if isinstance(plain, Value):
            return plain
        value = Value(
            self, self._capture(plain) if isinstance(plain, np.ndarray) else self._add_constant(plain)
        )
        value._dtype = plain.dtype if isinstance(plain, np.ndarray) else None
        return value

    def output(self, values: Any) -> None:
        """Declares what a run gives: one value, or tuples and dicts of them. A list gives a tuple."""
        if isinstance(values, list):
            values = tuple(values)

        def is_literal(tree: object) -> bool:
            is_outermost = tree is values and isinstance(tree, tuple)
            return not is_outermost and not any(isinstance(x, BaseArray) for x in flatten(tree)[0])

        leaves, self._skeleton = flatten(values, is_literal)
        self.outputs = [
            self._name_of(x if isinstance(x, Value) else self.call("identity", x)) for x in leaves
        ]

    def _apply(self, op: str, inputs: Sequence[object], config: Mapping[str, object]) -> tuple[Value, ...]:
        def record() -> tuple[Value, ...]:
            operands = plain_operands(op, inputs)
            self._fit_numbers(op, operands)
            return self._record(op, operands, plain_settings(op, config))

        return self._invoke(record)

    def _fit_numbers(self, op: str, operands: list[Any]) -> None:
        """Treats Python numbers as a client's op method does, also where they are inputs or state."""
        positions = value_positions(op, operands)
        values = [operands[at] for at in positions]
        tensors = [x for x in values if isinstance(x, BaseArray | np.ndarray) and not is_weak(x)]
        has_float = any(holds_floats(x) or (is_weak(x) and weak_kind(x) == FLOAT) for x in values)
        floats: list[object] = [0.5] if has_float else []  # and the inputs, which may turn out to be floats
        if not self._is_typed:
            floats += [x for x in tensors if isinstance(x, Value) and x.name in self.inputs]
        for tensor in tensors:
            dtype = known_dtype(tensor)
            for number in floats:
                if dtype is not None and type(number) is float:
                    refuse_floats_beside(op, dtype)
                elif number is not tensor and (dtype is None or dtype.kind in "iu"):
                    self._record("expect", [tensor, number], {})
        for at in positions if tensors else ():
            if isinstance(operands[at], Value) and is_weak(operands[at]):
                operands[at] = converted_like(operands[at], tensors[0])

    def _record(self, op: str, inputs: Sequence[object], config: Mapping[str, object]) -> tuple[Value, ...]:
        settings = plain_config(config)
        return self._add_node(op, inputs, settings, output_count(op, settings))

    def _add_node(
        self, op: str, inputs: Sequence[object], settings: dict[str, Any], count: int
    ) -> tuple[Value, ...]:
        operands = [self._node_input(operand) for operand in inputs]
        stem = self._new_name()
        names = [f"{stem}.{at}" for at in range(count)]
        self._scopes[-1].append({"op": op, "inputs": operands, "config": settings, "outputs": names})
        return tuple([Value(self, name) for name in names])

    def _new_name(self) -> str:
        self._name_count += 1
        return f"%{self._name_count - 1}"

    def _node_input(self, operand: object) -> object:
        if isinstance(operand, Value):
            return self._name_of(operand)
        return self._capture(operand) if isinstance(operand, np.ndarray) else operand

    def _name_of(self, value: Value) -> str:
        if value.graph is not self:
            raise ValueError(f"{value!r} belongs to another graph")
        if value._scope is not self.nodes and not any(value._scope is scope for scope in self._scopes):
            raise ValueError(f"{value!r} belongs to a branch or a loop, and can leave it only as its result")
        view = value._view
        if view and view.is_stale and isinstance(view.base, Value):
            return str(self._invoke(lambda: taken_again(view)).name)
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

    def _pin(self, tensor: BaseArray, dtype: DType, shape: tuple[int, ...]) -> None:
        if not any(tensor is other for other in self._pinned):
            self._pinned.append(tensor)
            config = plain_config({"dtype": dtype, "shape": shape})
            self.nodes.append(
                {"op": "expect", "inputs": [tensor], "config": config, "outputs": [self._new_name()]}
            )

    def _type_of(self, name: str) -> ArrayType:
        raise needs_types("this function")

    def _shape_of(self, name: str) -> object:
        return Extents(name)

    def _trace_and_run(self, build: Callable[[NestedRecorder], Any]) -> Any:
        return self._invoke(lambda: build(self))

    def _nested(self, function: Callable[[], Any]) -> tuple[Any, list[Node]]:
        nodes: list[Node] = []
        self._scopes.append(nodes)
        try:
            return function(), nodes
        finally:
            self._scopes.pop()

    def _adopt(self, nodes: list[Node], values: Sequence[Value] = ()) -> None:
        self._scopes[-1] += nodes
        for value in values:
            value._scope = self._scopes[-1]

    def _new_value(self, rule: Callable[[], ArrayType]) -> Value:
        return Value(self, self._new_name())

    def _trace(self, function: Callable[..., Any], declare: Callable[[str], Value] | None = None) -> None:
        outputs = self._invoke(lambda: apply_to_inputs(function, self, declare or self.input))
        if outputs is None:
            raise TypeError("the traced function returned nothing")
        self._invoke(lambda: self.output(outputs))
        if self._needs_types:
            raise needs_types("the traced function")


def _identical(a: Array, b: Array) -> bool:
    return (a.dtype, a.shape) == (b.dtype, b.shape) and a.tobytes() == b.tobytes()


def subgraphs(node: Node) -> Iterator[tuple[str, Node]]:
    return ((key, item) for key, item in node["config"].items() if type(item) is dict and "nodes" in item)


def all_nodes(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        for _, subgraph in subgraphs(node):
            yield from all_nodes(subgraph["nodes"])


def input_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters:
        raise TypeError("a traced function takes the ops as its first parameter")
    for parameter in parameters[1:]:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise TypeError(f"cannot trace {parameter}: declare such inputs one by one, with Graph.input")
    return [parameter for parameter in parameters[1:] if parameter.default is parameter.empty]


def apply_to_inputs(function: Callable[..., Any], graph: Graph, input_named: Callable[[str], object]) -> Any:
    by_position, by_name = [], {}
    for parameter in input_parameters(function):
        if parameter.kind is parameter.KEYWORD_ONLY:
            by_name[parameter.name] = input_named(parameter.name)
        else:
            by_position.append(input_named(parameter.name))
    return function(graph, *by_position, **by_name)


def trace(function: Callable[..., Any]) -> Graph:
    """Calls `function(ops, ...)` with a graph as `ops`, and gives that graph.

    Each further parameter without a default becomes an input of that name. The function returns a value, or
    tuples and dicts of them. Arrays that it uses become constants; resident tensors are looked up at each
    run.
    """
    graph = Graph()
    graph._trace(function)
    return graph
