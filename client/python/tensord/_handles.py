"""Handles to what lives in the daemon: resident tensors and prepared graphs."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from ._dtypes import BY_NAME, Array, dtype_name
from ._graph import Graph
from ._operands import Operand
from ._operators import Operators

if TYPE_CHECKING:
    from ._client import Client

TEMPORARY_PREFIX = "~python."


class Handle:
    """A name in the daemon. One that the client made up is dropped once its handle is garbage."""

    def __init__(self, client: Client, name: str, owned: bool) -> None:
        self.client = client
        self.name = name
        self._owned = owned

    def __del__(self) -> None:
        if self._owned:
            self.client._connection.defer("drop", {"name": self.name})

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self!r} is tied to its connection, and cannot be copied or pickled")

    def drop(self) -> bool:
        """Frees it now, and says whether it was still there."""
        self._owned = False
        return self.client.drop(self.name)

    def _name_for(self, client: Client) -> str:
        if client is not self.client and not self.name.startswith("/"):
            raise ValueError(
                f"{self!r} is private to another client; only names that start with / are shared"
            )
        return self.name


class Tensor(Handle, Operators):
    """A resident tensor. Operators run in the daemon and give new resident tensors."""

    def __init__(self, client: Client, name: str, dtype: str, shape: list[int], owned: bool = False) -> None:
        super().__init__(client, name, owned)
        self.dtype = BY_NAME[dtype]
        self.shape = tuple(shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def numpy(self) -> Array:
        """Fetches the contents."""
        return self.client.get(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a resident tensor cannot become an array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"a tensor of {self.size} elements is neither true nor false")
        return bool(self.astype(bool).numpy())

    def __repr__(self) -> str:
        return f"<tensord.Tensor {self.name} {dtype_name(self.dtype)}{list(self.shape)}>"

    def _call(self, op: str, *inputs: object, **config: object) -> Tensor:
        return self.client.resident._apply(op, inputs, config)[0]


class PreparedGraph(Handle):
    """A graph that the daemon has checked and keeps. Calling it runs it, as `Client.run` does."""

    def __init__(self, client: Client, name: str, graph: Graph, needed: list[str], owned: bool) -> None:
        super().__init__(client, name, owned)
        self.inputs = tuple(graph.inputs)
        self.outputs = tuple(graph.outputs)
        self._needed = needed
        self._gives_tuple = graph._gives_tuple
        # The daemon looks these up at each run, so they must outlive the graph that named them.
        self._tensors = [x for node in graph.nodes for x in node["inputs"] if isinstance(x, Tensor)]

    def __call__(self, /, *inputs: Operand, **named: Any) -> Any:
        return self.client.run(self, *inputs, **named)

    def __repr__(self) -> str:
        return f"<tensord.PreparedGraph {self.name}({', '.join(self.inputs)})>"
