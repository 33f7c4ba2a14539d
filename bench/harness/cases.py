"""A computation, described so that the daemon and every peer can run it on the same seeded inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Fill: TypeAlias = Literal[
    "signed", "positive", "near_one", "small", "index", "indptr", "definite", "sorted", "tree"
]


def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


@dataclass(frozen=True)
class Input:
    """`scale` multiplies float values, and is the exclusive bound of an index and the end of an `indptr`."""

    shape: Shape
    dtype: str = "float32"
    fill: Fill = "signed"
    scale: float = 1
    constant: bool = False  # a weight, which a contender may prepare in advance

    def make(self, seed: int) -> Array:
        random = np.random.default_rng(seed)
        dtype = numpy_dtype(self.dtype)
        if self.fill == "sorted":
            return np.sort(Input(self.shape, self.dtype).make(seed))
        if self.fill == "tree":  # the branches of a balanced tree that tests `scale` features
            count = self.shape[0]
            children = np.arange(1, 2 * count + 1).reshape(count, 2)
            onward = np.where(children < count, children, count - 1 - children)
            return np.asarray(
                np.c_[random.integers(0, int(self.scale), count), np.ones(count), onward], dtype
            )
        if self.fill == "indptr":
            rows = self.shape[0] - 1
            lengths = np.bincount(random.integers(1, rows + 1, int(self.scale)), minlength=rows + 1)
            return np.asarray(np.cumsum(lengths), dtype)
        if self.fill == "index" or dtype.kind == "b":
            return np.asarray(
                random.integers(0, 2 if dtype.kind == "b" else int(self.scale), self.shape), dtype
            )
        if dtype.kind in "iu":
            low = -100 if self.fill == "signed" and dtype.kind == "i" else 1
            return np.asarray(random.integers(low, 4 if self.fill == "small" else 100, self.shape, dtype))
        values = self._floats(random)
        if dtype.kind == "c":
            values = values + 1j * (self._floats(random) - (self.fill == "near_one"))
        if self.fill == "definite":
            order = self.shape[-1]
            values = (values + values.conj().swapaxes(-1, -2)) / 2 + 3 * order**0.5 * np.eye(order)
        return np.asarray(values * self.scale if self.scale != 1 else values, dtype, order="C")

    def _floats(self, random: np.random.Generator) -> Array:
        width = np.float64 if self.dtype in ("float64", "complex128") else np.float32
        if self.fill == "signed":
            return np.asarray(random.standard_normal(self.shape, width))
        uniform: Array = np.asarray(random.random(self.shape, width))
        spread = {"near_one": 1e-3, "definite": 2}.get(self.fill, 1)
        return np.asarray((uniform - 0.5) * spread + (self.fill != "definite"))


@dataclass(frozen=True)
class Node:
    """An op of the daemon. Its inputs number the case's inputs first, and then the earlier nodes."""

    op: str
    inputs: Sequence[int]
    config: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    """The outputs of the last node are the answer."""

    inputs: Sequence[Input]
    nodes: Sequence[Node]

    @property
    def output_count(self) -> int:
        last = self.nodes[-1]
        if last.op == "split":
            return len(last.config["sizes"])
        if last.op in ("unique_counts", "unique_all"):
            return 2 if last.op == "unique_counts" else 4
        return {
            "lu": 3,
            "lstm": 3,
            "svd": 3,
            "qr": 2,
            "eigh": 2,
            "eig": 2,
            "slogdet": 2,
            "top_k": 2,
            "nearest": 2,
        }.get(last.op, 1)

    def function(self, ops: Mapping[str, Callable[..., Any]]) -> Callable[..., Any]:
        """The case as a function of its inputs, given a library's version of each op."""
        steps = [(ops[node.op], node.inputs, node.config) for node in self.nodes]
        last_use = {value: at for at, node in enumerate(self.nodes) for value in node.inputs}

        def run(*inputs: Any) -> Any:
            values = list(inputs)
            for at, (op, operands, config) in enumerate(steps):
                values.append(op(*[values[i] for i in operands], **config))
                for i in operands:
                    if last_use[i] == at:
                        values[i] = None
            return values[-1]

        return run


def single(op: str, *inputs: Input, **config: Any) -> Case:
    return Case(inputs, [Node(op, range(len(inputs)), config)])
