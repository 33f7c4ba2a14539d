"""A typed method for every op. Written by scripts/generate-python-ops from the daemon's op table."""

# fmt: off
from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

from numpy.typing import DTypeLike

from ._operands import Bounds, Int, Ints, Operand, Pairs, Scalar

T = TypeVar("T")

_OUTPUT_COUNTS: dict[str, int] = {}


def output_count(op: str, config: Mapping[str, object]) -> int:
    return _OUTPUT_COUNTS.get(op, 1)


def _given(*inputs: object) -> Sequence[object]:
    return _given(*inputs[:-1]) if inputs and inputs[-1] is None else inputs


class Ops(ABC, Generic[T]):
    """The ops. `T` is what they give: arrays from a client, handles from `resident`, values in a graph."""

    @abstractmethod
    def _apply(self, op: str, inputs: Sequence[object], config: Mapping[str, object]) -> tuple[T, ...]: ...

    def call(self, op: str, /, *inputs: Operand | None, **config: Any) -> Any:
        """An op by name. Gives its output, or a tuple of several."""
        outputs = self._apply(op, inputs, config)
        return outputs[0] if len(outputs) == 1 else outputs
