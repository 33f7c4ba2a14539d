"""Branches and loops that run in the daemon, with JAX's arguments."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from ._dtypes import DType
from ._operands import Int, Operand, known_dtype
from ._promotion import (
    BOOL,
    DEFAULT_DTYPES,
    array_operand,
    converted,
    converted_like,
    copied,
    is_number,
    is_weak,
    operand,
    raised_to_kind,
    weak_kind,
    with_dtype,
)
from ._recording import AnyArray, Recorder, emit
from ._trees import flatten, map_leaves, unflatten

Node = dict[str, Any]
Step = Callable[[list[AnyArray]], list[AnyArray]]


class ArrayType(NamedTuple):
    dtype: DType
    shape: tuple[int, ...]
    #: False if the extents depend on data. They are then those of one example.
    is_fixed: bool = True


class NestedRecorder(Recorder):
    """What branches and loops need of a graph."""

    @abstractmethod
    def _nested(self, function: Callable[[], Any]) -> tuple[Any, list[Node]]:
        """Calls a function, and keeps the nodes that it adds apart."""

    @abstractmethod
    def _adopt(self, nodes: list[Node], values: Sequence[AnyArray] = ()) -> None:
        """Adds finished nodes, and makes these of their values usable here."""

    @abstractmethod
    def _new_value(self, rule: Callable[[], ArrayType]) -> AnyArray:
        """A value that no op's node defines. `rule` gives its type, if that is ever wanted."""

    @abstractmethod
    def _name_of(self, value: AnyArray) -> str: ...

    @abstractmethod
    def _type_of(self, name: str) -> ArrayType: ...


class ControlFlow(ABC):
    """A state, an operand or a result is an array, a number, or nested tuples, lists and dicts of them.

    The functions are traced, and may use the values around them.
    """

    @abstractmethod
    def _trace_and_run(self, build: Callable[[NestedRecorder], Any]) -> Any: ...

    def cond(
        self, pred: Operand, true_fun: Callable[..., Any], false_fun: Callable[..., Any], *operands: Any
    ) -> Any:
        """`true_fun(*operands)` if `pred` is true, or else `false_fun(*operands)`. Only one of them runs."""
        return self._trace_and_run(lambda graph: _cond(graph, pred, (true_fun, false_fun), operands))

    def while_loop(
        self, cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], Any], init_val: Any
    ) -> Any:
        """Replaces the state by `body_fun(state)` while `cond_fun(state)` is true, and gives the last one."""
        return self._trace_and_run(lambda graph: _while_loop(graph, cond_fun, body_fun, init_val))

    def scan(
        self,
        f: Callable[[Any, Any], tuple[Any, Any]],
        init: Any,
        xs: Any = None,
        length: Int | None = None,
        reverse: bool = False,
        unroll: int | bool = 1,
    ) -> tuple[Any, Any]:
        """Calls `carry, y = f(carry, x)` for each `x` along axis 0 of `xs`, or `length` times with None.

        Gives the last carry and the stacked `y`. `unroll` has no effect, since a body is planned only once.
        """
        carry, ys = self._trace_and_run(lambda graph: _scan(graph, f, init, xs, length, reverse))
        return carry, ys


def _own_value(x: object) -> AnyArray:
    """A new value, which an update in place of the original does not reach, nor the other way round."""
    x = operand(x)
    value = copied(array_operand(x))
    return with_dtype(value, known_dtype(value), weak=is_weak(x) and weak_kind(x) != BOOL)


def _like(
    graph: NestedRecorder, model: AnyArray, change: Callable[[ArrayType], ArrayType] | None = None
) -> Any:
    """A value that enters or leaves a subgraph."""
    name = graph._name_of(model)
    value = graph._new_value(lambda: (change or (lambda same: same))(graph._type_of(name)))
    return with_dtype(value, model._dtype, weak=model._is_weak and change is None)


def _subgraph(
    graph: NestedRecorder, inputs: Callable[[], list[AnyArray]], step: Step
) -> tuple[Node, list[Any]]:
    def build() -> tuple[list[str], list[AnyArray]]:
        values = inputs()
        names = [graph._name_of(value) for value in values]
        return names, [_own_value(result) for result in step(values)]

    (names, results), nodes = graph._nested(build)
    graph._adopt([], results)
    return {"inputs": names, "nodes": nodes, "outputs": [x.name for x in results]}, results


def _add_node(graph: NestedRecorder, op: str, inputs: list[Any], config: Node, outputs: list[Any]) -> None:
    names = [[graph._name_of(value) for value in values] for values in (inputs, outputs)]
    graph._adopt([{"op": op, "inputs": names[0], "config": config, "outputs": names[1]}])


def _leaves_as(tree: object, skeleton: object, what: str) -> list[Any]:
    leaves, own = flatten(tree)
    if _shape_of(own) != _shape_of(skeleton):
        raise TypeError(f"{what} has the structure {own} where {skeleton} is needed".replace("Ellipsis", "*"))
    return leaves


def _shape_of(skeleton: object) -> object:
    """Tuples and lists may stand for each other."""
    if isinstance(skeleton, dict):
        return {key: _shape_of(item) for key, item in skeleton.items()}
    return [_shape_of(item) for item in skeleton] if isinstance(skeleton, tuple | list) else skeleton


def _gives_way(x: AnyArray, other: AnyArray) -> bool:
    """Whether `x` stands for a Python number whose dtype `other` would change."""
    return is_weak(x) and not (is_weak(other) and weak_kind(other) <= weak_kind(x))


def _widened(number: AnyArray, beside: AnyArray) -> AnyArray:
    """A value that stands for a Python number, in the dtype that it takes beside an array."""
    dtype = known_dtype(beside)
    if dtype is not None:
        dtype = raised_to_kind(dtype, weak_kind(number))
    model = beside if dtype is None else emit("zeros", shape=[0], dtype=dtype)
    return with_dtype(emit("promote", number, model, weak=True), dtype, weak=is_weak(beside))


def _settled(graph: NestedRecorder, leaves: list[Any], step: Step) -> list[AnyArray]:
    """The initial state. A Python number gets the dtype that it would have after some steps in NumPy.

    To find that, a step is traced outside the loop. Only its dtypes are read, so it never runs.
    """
    state = [_own_value(leaf) for leaf in leaves]
    is_changing = True
    while is_changing and any(map(is_weak, state)):
        results, nodes = graph._nested(lambda: [_own_value(x) for x in step([_own_value(x) for x in state])])
        is_changing = False
        for at, (old, new) in enumerate(zip(state, results, strict=False)):
            if not _gives_way(old, new):
                continue
            if known_dtype(new) is None:
                graph._adopt(nodes, results)
                nodes = []
            state[at] = _widened(old, new)
            is_changing = True
    return state


def _as_state(results: list[Any], state: list[AnyArray]) -> list[AnyArray]:
    return [
        converted_like(new, old) if is_weak(new) else new for new, old in zip(results, state, strict=True)
    ]


def _either(graph: NestedRecorder, first: AnyArray, second: AnyArray) -> AnyArray:
    """An output of a branch."""
    names = first.name, second.name

    def rule() -> ArrayType:
        a, b = map(graph._type_of, names)
        if (a.dtype, len(a.shape)) != (b.dtype, len(b.shape)):
            raise TypeError(f"the branches give {a.dtype}{list(a.shape)} and {b.dtype}{list(b.shape)}")
        return a._replace(is_fixed=a.is_fixed and a == b)

    is_agreed = first._dtype is not None and second._dtype is not None and first._dtype == second._dtype
    weak = is_weak(first) and is_weak(second)
    return with_dtype(graph._new_value(rule), first._dtype if is_agreed else None, weak=weak)


def _cond(graph: NestedRecorder, pred: object, functions: Sequence[Callable[..., Any]], operands: Any) -> Any:
    skeletons: list[Any] = []

    def call(side: int, _: object = None) -> list[AnyArray]:
        result = functions[side](*map_leaves(lambda x: x if is_number(x) else _own_value(x), operands))
        skeletons.append(flatten(result)[1])
        return _leaves_as(result, skeletons[0], "the second branch's result")

    def widen_numbers(side: int) -> None:
        own, other = results[side], results[1 - side]
        numbers = [at for at, x in enumerate(own) if _gives_way(x, other[at])]
        if any(known_dtype(other[at]) is None for at in numbers):
            other = call(1 - side)  # only its dtypes are read, so this copy never runs
        for at in numbers:
            own[at] = _widened(own[at], other[at])

    branches, results = zip(*(_subgraph(graph, list, partial(call, side)) for side in (0, 1)), strict=True)
    for side, branch in enumerate(branches):
        branch["nodes"] += graph._nested(partial(widen_numbers, side))[1]
        branch["outputs"] = [x.name for x in results[side]]
        graph._adopt([], results[side])
    outputs = [_either(graph, *pair) for pair in zip(*results, strict=True)]
    truth = converted(_own_value(pred), DEFAULT_DTYPES[BOOL])
    _add_node(graph, "if", [truth], {"then": branches[0], "else": branches[1]}, outputs)
    return unflatten(skeletons[0], outputs)


def _while_loop(
    graph: NestedRecorder, test: Callable[[Any], Any], body: Callable[[Any], Any], init: Any
) -> Any:
    leaves, skeleton = flatten(init)

    def step(values: list[AnyArray]) -> list[AnyArray]:
        return _leaves_as(body(unflatten(skeleton, values)), skeleton, "the body's result")

    def goes_on(values: list[AnyArray]) -> list[AnyArray]:
        return [converted(array_operand(test(unflatten(skeleton, values))), DEFAULT_DTYPES[BOOL])]

    def fresh() -> list[AnyArray]:
        return [_like(graph, x) for x in state]

    state = _settled(graph, leaves, step)
    config = {
        "cond": _subgraph(graph, fresh, goes_on)[0],
        "body": _subgraph(graph, fresh, lambda values: _as_state(step(values), state))[0],
    }
    outputs = fresh()
    _add_node(graph, "while", state, config, outputs)
    return unflatten(skeleton, outputs)


def _scan(
    graph: NestedRecorder, f: Callable[..., Any], init: Any, xs: Any, length: Any, reverse: bool
) -> Any:
    leaves, skeleton = flatten(init)
    rows, xs_skeleton = flatten(xs)
    sequences = [_own_value(x) for x in rows]
    if length is not None:
        sequences.append(emit("zeros", shape=[length, 0], dtype=bool))
    if not sequences:
        raise ValueError("scan needs `xs` or `length`")
    ys_skeletons = []

    def step(carries: list[AnyArray], slices: list[AnyArray]) -> list[AnyArray]:
        carry, y = f(unflatten(skeleton, carries), unflatten(xs_skeleton, slices))
        ys, ys_skeleton = flatten(y)
        ys_skeletons.append(ys_skeleton)
        return _leaves_as(carry, skeleton, "the body's carry") + ys

    def first_step(carries: list[AnyArray]) -> list[AnyArray]:
        return step(
            carries, [with_dtype(emit("index_select", x, 0), x._dtype) for x in sequences[: len(rows)]]
        )

    def inputs() -> list[AnyArray]:
        slices = [_like(graph, x, lambda whole: whole._replace(shape=whole.shape[1:])) for x in sequences]
        return [_like(graph, x) for x in state] + slices

    def body(values: list[AnyArray]) -> list[AnyArray]:
        results = step(values[: len(state)], values[len(state) :])
        return _as_state(results[: len(state)], state) + results[len(state) :]

    def stacked(one: ArrayType) -> ArrayType:
        steps = graph._type_of(sequences[0].name)
        return ArrayType(one.dtype, (steps.shape[0], *one.shape), one.is_fixed and steps.is_fixed)

    state = _settled(graph, leaves, first_step)
    subgraph, results = _subgraph(graph, inputs, body)
    carries, ys = [_like(graph, x) for x in state], [_like(graph, y, stacked) for y in results[len(state) :]]
    config = {"body": subgraph, "carries": len(state), "reverse": bool(reverse)}
    _add_node(graph, "scan", state + sequences, config, carries + ys)
    return unflatten(skeleton, carries), unflatten(ys_skeletons[-1], ys)
