"""Operators and array functions are written once, as steps that are recorded into the active graph.

In a trace that is the traced graph. On resident tensors it is a graph of one call, which then runs.
"""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeAlias, TypeVar

from ._dtypes import DType
from ._layout import Layout

P = ParamSpec("P")
R = TypeVar("R")

#: A resident tensor or a graph's value. As an argument it may also be a NumPy array or a Python number.
AnyArray: TypeAlias = Any


class Recorder(ABC):
    """What operators need of a graph."""

    #: It holds one call, and runs as soon as that returns.
    _is_single_call = False
    #: It can ask the daemon for dtypes and shapes, or have its function traced again with them.
    _can_find_types = False
    _needs_types = False

    @abstractmethod
    def _record(self, op: str, inputs: Sequence[object], config: Mapping[str, object]) -> tuple[Any, ...]: ...

    @abstractmethod
    def _pin(self, tensor: BaseArray, dtype: DType, shape: tuple[int, ...]) -> None:
        """Makes a run fail if the tensor's name has come to hold another dtype or shape."""

    def _invoke(self, function: Callable[[], R]) -> R:
        """Calls a function while this is the active graph."""
        token = active.set(self)
        try:
            return function()
        finally:
            active.reset(token)


active: ContextVar[Recorder | None] = ContextVar("tensord_recorder", default=None)


@dataclass(frozen=True)
class View:
    """Where an array lies in `base`, if that is known, and which version of `base` its contents show."""

    base: BaseArray
    layout: Layout | None
    version: int

    @property
    def is_stale(self) -> bool:
        return self.version != self.base._version

    def renewed(self) -> View:
        return View(self.base, self.layout, self.base._version)


class BaseArray:
    """What resident tensors and the values of a graph have in common. An ABC would slow `isinstance`."""

    _view: View | None = None
    #: Counts the updates in place.
    _version = 0
    #: It stands for a Python number, and so takes the width of the arrays beside it.
    _is_weak = False

    @abstractmethod
    def _recorder(self) -> Recorder:
        """The graph for an operation on it outside any trace."""

    @abstractmethod
    def _known_dtype(self) -> DType | None: ...

    @abstractmethod
    def _known_shape(self) -> tuple[int, ...] | None: ...

    @abstractmethod
    def _replace(self, value: AnyArray) -> None:
        """Makes it hold a value of the active graph, of the same dtype and shape."""

    @abstractmethod
    def _as_setting(self) -> object: ...


def is_tracing() -> bool:
    recorder = active.get()
    return recorder is not None and not recorder._is_single_call


def can_find_types() -> bool:
    recorder = active.get()
    return recorder is not None and recorder._can_find_types


def needs_types(what: str) -> TypeError:
    """The error for a question that a trace cannot answer. The graph remembers, in case it is swallowed."""
    if recorder := active.get():
        recorder._needs_types = True
    return TypeError(
        f"{what} needs the rank, shape or dtype of a value, which this graph does not know; "
        "`client.prepare(function)` without a name traces the function for each call's own"
    )


def emit_all(op: str, /, *inputs: object, **config: object) -> tuple[AnyArray, ...]:
    """Records an op as it is, with no promotion, and gives its outputs."""
    recorder = active.get()
    assert recorder is not None
    return recorder._record(op, inputs, config)


def emit(op: str, /, *inputs: object, **config: object) -> AnyArray:
    return emit_all(op, *inputs, **config)[0]


def require(op: str, /, *inputs: object, **config: object) -> None:
    """Makes the daemon refuse the graph where it would refuse this op, which never runs."""
    emit("expect", emit(op, *inputs, **config))


def recorder_for(arguments: Iterable[object]) -> Recorder | None:
    """The graph of any value among the arguments, or else a new one for the first tensor."""
    found = None
    for argument in arguments:
        if isinstance(argument, BaseArray):
            recorder: Recorder | None = argument._recorder()
        elif isinstance(argument, list | tuple):
            recorder = recorder_for(argument)
        else:
            continue
        if recorder and not recorder._is_single_call:
            return recorder
        found = found or recorder
    return found


def operation(function: Callable[P, R]) -> Callable[P, R]:
    """Lets a function that emits ops be called on tensors and on values."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        recorder = None if active.get() else recorder_for(args)
        if recorder is None:
            return function(*args, **kwargs)
        return recorder._invoke(lambda: function(*args, **kwargs))

    return call
