"""Handles to what lives in the daemon, and the graphs of one call that operators on them become."""

from __future__ import annotations

import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ._connection import Connection
from ._control import Node
from ._dtypes import BY_NAME, Array, DType, bfloat16, dtype_name, from_bfloat16
from ._graph import Graph, Value
from ._inference import TypedGraph
from ._operands import Named, Operand
from ._operators import Operators
from ._ops import Ops
from ._recording import AnyArray, active, emit, is_tracing
from ._trees import flatten, unflatten
from ._views import taken_again
from .errors import DtypeMismatch, NotFound, ShapeMismatch, StaleHandle

R = TypeVar("R")

TEMPORARY_PREFIX = "~python."
_PLAIN_OPS = ("add", "sub", "mul", "div")
_DLPACK_CPU = (1, 0)


class Owner(Protocol):
    """What any handle needs of its client. The methods of an asyncio client give awaitables."""

    _reconnect_seconds: float

    @property
    def _connection(self) -> Connection: ...

    def run(self, graph: Any, /, *inputs: Operand, **named: Any) -> Any: ...

    def drop(self, what: Handle | str) -> Any: ...


class Device(Ops[Array]):
    """What tensors with operators need of their client."""

    address: str
    _connection: Connection
    _reconnect_seconds: float

    @abstractmethod
    def run(self, graph: Any, /, *inputs: Operand, **named: Any) -> Any: ...

    @abstractmethod
    def put(self, tensor: Operand) -> Tensor: ...

    @abstractmethod
    def get(self, tensor: Tensor | str) -> Array: ...

    @abstractmethod
    def tensor(self, name: str) -> Tensor: ...

    @abstractmethod
    def drop(self, what: Handle | str) -> bool: ...

    @abstractmethod
    def _prepare(self, graph: Graph, name: str | None) -> Any: ...

    @abstractmethod
    def _store(self, nodes: list[Node], outputs: list[str], names: Sequence[str | None]) -> list[Tensor]:
        """Runs nodes, and keeps each output under its name. One with none gets a handle that owns it."""


class Handle(Named):
    """A name in the daemon. One that the client made up is dropped once its handle is garbage."""

    _owned = False

    def __init__(self, client: Owner, name: str) -> None:
        self.client = client
        self.name = name
        self._connection = client._connection

    def __del__(self) -> None:
        if self._owned:
            self._connection.defer("drop", {"name": self.name})

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self!r} is tied to its connection, and cannot be pickled")

    def drop(self) -> Any:
        """Frees it now, and says whether it was still there."""
        self._owned = False
        return self.client.drop(Handle._name_for(self, self.client))

    def _name_for(self, client: Owner) -> str:
        if self.name.startswith("/"):
            return self.name
        if client is not self.client:
            raise ValueError(
                f"{self!r} is private to another client; only names that start with / are shared"
            )
        if client._reconnect_seconds and self._connection.closed:
            raise StaleHandle(f"{self!r} went with a connection that was lost, as when the daemon restarts")
        return self.name


class Tensor(Handle, Operators):
    """A resident tensor. Operators run in the daemon and give new resident tensors."""

    client: Device

    def __init__(self, client: Device, name: str, dtype: str, shape: Sequence[int]) -> None:
        super().__init__(client, name)
        self._dtype = BY_NAME[dtype]
        self._shape = tuple(shape)

    @property
    def dtype(self) -> DType:
        self._rely_on_type()
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        self._rely_on_type()
        return self._shape

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def device(self) -> Device:
        return self.client

    def to_device(self, device: Device, /, *, stream: None = None) -> Tensor:
        """The tensor on another client. Its contents pass through this process."""
        if not isinstance(device, Device) or stream is not None:
            raise ValueError(f"a device is a tensord client, which has no streams, not {device!r}")
        return self if device is self.client else device.put(self._contents())

    def numpy(self) -> Array:
        """Fetches the contents."""
        return self.client.get(self)

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise TypeError(f"a tensor of shape {self._shape} is not one number")
        return self._numbers().item()

    def tolist(self) -> Any:
        return self._numbers().tolist()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a resident tensor cannot become an array without a copy")
        return np.asarray(self._contents(), dtype)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a copy, since the elements are in another process."""
        if copy is False or dl_device not in (None, _DLPACK_CPU):
            raise BufferError("a resident tensor can only be exported as a copy in this process's memory")
        versions: dict[str, Any] = {} if max_version is None else {"max_version": max_version}
        return self._contents().__dlpack__(stream=stream, **versions)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"a tensor of {self.size} elements is neither true nor false")
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self._shape or self._dtype.kind not in "iu":
            raise TypeError(f"{self!r} is not an integer")
        return operator.index(self.item())

    def __hash__(self) -> int:
        if not self._shape:
            raise TypeError("a tensor is not equal to its number in a set or a dict: use `item()`")
        return object.__hash__(self)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        return f"<tensord.Tensor {self.name} {dtype_name(self._dtype)}{list(self._shape)}>"

    def _contents(self) -> Array:
        if is_tracing():
            raise TypeError(
                f"a graph looks {self!r} up at each run, so its contents cannot be used while tracing; "
                "`numpy()` gives them as they are now"
            )
        return self.numpy()

    def _numbers(self) -> Array:
        array = self._contents()
        return from_bfloat16(array) if array.dtype == bfloat16 else array

    def _rely_on_type(self) -> None:
        """Anybody may bind a name of the user's again."""
        if not self._owned and (recorder := active.get()):
            recorder._pin(self, self._dtype, self._shape)

    def _has_fixed_type(self) -> bool:
        return self._owned or isinstance(active.get(), TypedGraph | None)

    def _known_dtype(self) -> DType | None:
        return self.dtype if self._has_fixed_type() else None

    def _known_shape(self) -> tuple[int, ...] | None:
        return self.shape if self._has_fixed_type() else None

    def _arithmetic(self, op: str, a: Any, b: Any) -> Any:
        """The commonest operators need no promotion, and building a graph would double their cost here."""
        other = b if a is self else a
        if type(other) is Tensor:
            is_plain = other._owned and other._dtype is self._dtype
        else:
            is_plain = type(other) in (int, float) and 1e-30 < abs(other) < 1e15
        if is_plain and op in _PLAIN_OPS and self._owned and self._dtype.char in "fd" and not active.get():
            return self.client.call(op, a, b, store=True)
        return super()._arithmetic(op, a, b)

    def _recorder(self) -> SingleCall:
        return SingleCall(self.client)

    def _replace(self, value: AnyArray) -> None:
        call = active.get()
        if not isinstance(call, SingleCall):
            raise TypeError(f"a graph cannot update {self!r} in place: return the new value, and `store` it")
        call._updates.append((self, value))

    def _as_setting(self) -> object:
        return emit("identity", self)._as_setting() if is_tracing() else self.tolist()

    def _name_for(self, client: Owner) -> str:
        view = self._view
        if view and view.is_stale:
            SingleCall(self.client)._invoke(lambda: self._replace(taken_again(view)))
        return super()._name_for(client)


class SingleCall(TypedGraph):
    """The steps of one operator or array function on resident tensors. They are one request."""

    _is_single_call = True

    def __init__(self, device: Device) -> None:
        super().__init__(device, is_typed=False)
        self._updates: list[tuple[Tensor, Value]] = []

    def _node_input(self, operand: object) -> object:
        if isinstance(operand, Value):
            return self._name_of(operand)
        if isinstance(operand, Tensor) and operand.client.address != self._device.address:
            raise ValueError(f"{operand!r} is on another device, {operand.client!r}: use `to_device`")
        return operand

    def _invoke(self, function: Callable[[], R]) -> R:
        if active.get() is self:
            return function()
        try:
            return self._finish(super()._invoke(function))  # type: ignore[no-any-return]
        except (DtypeMismatch, ShapeMismatch, IndexError):
            if not any([self._learn_type(tensor) for tensor in self._pinned]):
                raise
        return SingleCall(self._device)._invoke(function)

    @staticmethod
    def _learn_type(tensor: Any) -> bool:
        """Brings a handle up to date with its name, and says whether that changed it."""
        old = tensor._dtype, tensor._shape
        try:
            current = tensor.client.tensor(tensor.name)
        except NotFound:
            return False
        tensor._dtype, tensor._shape = current._dtype, current._shape
        return old != (current._dtype, current._shape)

    def _finish(self, result: Any) -> Any:
        leaves, skeleton = ([result], ...) if isinstance(result, Value) else flatten(result)
        values = [x for x in leaves if isinstance(x, Value)]
        updates, self._updates = self._updates, []  # a cycle through them would keep tensors alive
        if not values and not updates:
            return result
        outputs = [self._name_of(x) for x in values + [value for _, value in updates]]
        names = [None] * len(values) + [tensor.name for tensor, _ in updates]
        try:
            tensors = iter(self._device._store(self.nodes, outputs, names))
        finally:  # a request that timed out may still have been carried out
            for tensor, _ in updates:
                tensor._version += 1
        for at, value in enumerate(leaves):
            if isinstance(value, Value):
                leaves[at] = next(tensors)
                if value._view and isinstance(value._view.base, Tensor):
                    leaves[at]._view = value._view
        for tensor, _ in updates:
            tensor._view = tensor._view and tensor._view.renewed()
        return unflatten(skeleton, leaves)
