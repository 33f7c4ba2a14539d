"""A graph whose inputs have known dtypes and shapes. It asks the daemon for those of its other values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ._control import ArrayType, Node
from ._dtypes import NAMES, DType
from ._graph import Graph, Value
from ._operands import Dim
from ._ops import SHAPED_BY_DATA


def _names_in(setting: object, key: str) -> Iterator[str]:
    """Those in a config's `{dim: ...}` or `{value: ...}`."""
    if isinstance(setting, dict) and setting.keys() == {key} and not isinstance(setting[key], dict):
        named = setting[key][0] if key == "dim" else setting[key]
        yield from [named] if isinstance(named, str) else []
    elif isinstance(setting, dict | list):
        for item in setting.values() if isinstance(setting, dict) else setting:
            yield from _names_in(item, key)


def _node(op: str, inputs: list[object], output: str, **config: object) -> Node:
    return {"op": op, "inputs": inputs, "config": config, "outputs": [output]}


def _stand_in(name: str, dtype: DType, shape: Sequence[int]) -> list[Node]:
    """Ones, which take no memory."""
    one = {"dtype": NAMES[dtype], "values": [1, 0] if dtype.kind == "c" else True if dtype.kind == "b" else 1}
    return [_node("broadcast_in_dim", [one], name, shape=list(shape))]


class TypedGraph(Graph):
    """Only planning is asked of the daemon: the question's results are a shape and an empty tensor."""

    _can_find_types = True

    def __init__(self, device: Any, *, is_typed: bool) -> None:
        """Unless `is_typed`, operators do not ask, and leave promotion to the daemon."""
        super().__init__()
        self._device = device
        self._is_typed = is_typed
        self._types: dict[str, ArrayType] = {}
        self._rules: dict[str, Callable[[], ArrayType]] = {}
        self._producers: dict[str, tuple[int, Node]] = {}

    def _typed_input(self, name: str, dtype: DType, shape: tuple[int, ...], weak: bool) -> Value:
        value = self.input(name)
        self._record("expect", [value], {"dtype": dtype, "shape": shape})
        value._dtype, value._is_weak = dtype, weak
        self._types[name] = ArrayType(dtype, shape)
        return value

    def _add_node(
        self, op: str, inputs: Sequence[object], settings: dict[str, Any], count: int
    ) -> tuple[Value, ...]:
        values = super()._add_node(op, inputs, settings, count)
        for value in values:
            self._producers[value.name] = self._name_count, self._scopes[-1][-1]
        return values

    def _new_value(self, rule: Callable[[], ArrayType]) -> Value:
        value = super()._new_value(rule)
        self._rules[value.name] = rule
        return value

    def output(self, values: Any) -> None:
        super().output(values)
        self._rules.clear()  # they refer to the graph, and that cycle would keep its tensors alive

    def _shape_of(self, name: str) -> object:
        own = self._type_of(name)
        return own.shape if own.is_fixed else tuple(Dim(name, axis) for axis in range(len(own.shape)))

    def _type_of(self, name: str) -> ArrayType:
        if name not in self._types:
            self._types[name] = self._rules[name]() if name in self._rules else self._ask(name)
        return self._types[name]

    def _ask(self, wanted: str) -> ArrayType:
        nodes, is_fixed = self._ancestors(wanted)
        question = Graph()
        question.nodes += [
            *nodes,
            _node("shape", [wanted], "%shape"),
            _node("convert_like", [[], wanted], "%empty"),
        ]
        question.output((Value(question, "%shape"), Value(question, "%empty")))
        shape, empty = self._device.run(question)
        return ArrayType(empty.dtype, tuple(shape.tolist()), is_fixed or not len(shape))

    def _ancestors(self, wanted: str) -> tuple[list[Node], bool]:
        """The nodes that lead to a value from those of known type, and whether no data decides its shape."""
        nodes: dict[int, Node] = {}
        leaves: set[str] = set()
        is_fixed = True
        pending, seen = [(wanted, False)], set()
        while pending:
            name, is_read = visit = pending.pop()
            if visit in seen:
                continue
            seen.add(visit)
            if name not in self._producers or (name in self._types and not is_read):
                leaves.add(name)
                continue
            order, node = self._producers[name]
            nodes[order] = node
            read = list(_names_in(node["config"], "value"))
            inputs = [x for x in node["inputs"] if isinstance(x, str)]
            if node["op"] in (*SHAPED_BY_DATA, "call") and (
                node["op"] != "repeat" or len(node["inputs"]) > 1
            ):
                is_fixed = False
                for each in inputs:  # so that every question sees the same example
                    self._type_of(each)
            is_fixed &= not read
            pending += [(each, is_read and node["op"] != "shape") for each in inputs]
            pending += [(each, True) for each in read]
            pending += [(each, False) for each in _names_in(node["config"], "dim")]

        front: list[Node] = []
        for name in leaves - {name for node in nodes.values() for name in node["outputs"]}:
            constant = self.constants.get(name)
            if isinstance(constant, np.ndarray) and constant.size > 32:
                front += _stand_in(name, constant.dtype, constant.shape)
            elif name in self.constants:
                front.append(_node("identity", [constant], name))
            else:
                own = self._type_of(name)
                front += _stand_in(name, own.dtype, own.shape)
                is_fixed &= own.is_fixed
        return front + [nodes[order] for order in sorted(nodes)], is_fixed
