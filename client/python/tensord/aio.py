"""The client for asyncio.

async with tensord.aio.connect("unix:/run/tensord/tensord.sock") as client:
    product = await client.matmul(a, b)
"""

from __future__ import annotations

import asyncio
import builtins
import os
from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._async_connection import AsyncConnection
from ._async_ops import AsyncOps
from ._dtypes import BY_NAME, Array, dtype_name
from ._graph import Graph, trace
from ._handles import Handle
from ._models import Model, read_model
from ._operands import Operand
from ._prepared import PreparedGraph
from ._reconnect import PAUSE_SECONDS, Patience
from ._requests import Order, Request, RequestBuilder, Store, plain_request
from .errors import ConnectionFailed, Error, ShuttingDown, Timeout

__all__ = ["AsyncOps", "Client", "Tensor", "connect"]


class Tensor(Handle):
    """A resident tensor. It has no operators, which could not be awaited: use `client.resident`."""

    client: Client

    def __init__(self, client: Client, name: str, dtype: str, shape: Sequence[int]) -> None:
        super().__init__(client, name)
        self.dtype = self._dtype = BY_NAME[dtype]
        self.shape = tuple(shape)

    def __repr__(self) -> str:
        return f"<tensord.aio.Tensor {self.name} {dtype_name(self.dtype)}{list(self.shape)}>"

    async def numpy(self) -> Array:
        """Fetches the contents."""
        return await self.client.get(self)


class Client(RequestBuilder, AsyncOps[Array]):
    """`tensord.Client` for one event loop. It connects when it is awaited, or entered by `async with`.

    The calls of all tasks are in flight together. Cancelling one stops its work in the daemon.
    """

    _connection: AsyncConnection

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        token_file: str | os.PathLike[str] | None = None,
        reconnect: bool | float = False,
    ) -> None:
        super().__init__(address, token, token_file, reconnect)
        self._dialing = asyncio.Lock()
        self._dialers = 0

    def __await__(self) -> Generator[Any, None, Client]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Client:
        if not hasattr(self, "_connection"):
            self._connection = await self._open(None)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Hangs up. The daemon frees the private names, and unanswered requests raise `ConnectionFailed`."""
        self._reconnect_seconds = 0
        self._connection.close()

    async def call(self, op: str, /, *inputs: Operand | None, **config: Any) -> Any:
        """An op by name: gives its output, or a tuple of several. Also takes the options of `using`."""
        return await self._perform(lambda: self._work_request(op, inputs, config))

    async def run(self, graph: Graph | PreparedGraph | str, /, *inputs: Operand, **named: Any) -> Any:
        """Runs a graph on inputs given by position or by name. Also takes the options of `using`."""
        return await self._perform(lambda: self._graph_request(graph, inputs, named))

    def using(
        self, *, store: Store | None = None, order: Order | None = None, deadline_ms: int | None = None
    ) -> AsyncOps[Any]:
        """The ops, with options: `await client.using(deadline_ms=50).svd(a)`."""
        return _AsyncWithOptions(self, {"store": store, "order": order, "deadline_ms": deadline_ms})

    @property
    def resident(self) -> AsyncOps[Tensor]:
        """The ops, with outputs that stay in the daemon as long as their handles live."""
        return self.using(store=True)

    async def prepare(
        self, graph: Graph | Callable[..., Any], name: str | None = None, *, batch: int | None = None
    ) -> PreparedGraph:
        """Has the daemon keep a graph, or a function that `trace` accepts. Await the handle's calls."""
        traced = graph if isinstance(graph, Graph) else trace(graph)
        prepared: PreparedGraph = await self._perform(lambda: self._prepare_request(traced, name, batch))
        return prepared

    async def load(
        self, path: str | os.PathLike[str], name: str | None = None, *, batch: int | None = None
    ) -> Model:
        """Sends an ONNX file, with the external data that it names. Await the handle's calls."""
        files = await asyncio.to_thread(read_model, Path(path))
        model: Model = await self._perform(lambda: self._load_request(files, name, batch))
        return model

    async def model(self, name: str) -> Model:
        """A handle to a model or a graph that is already in the daemon."""
        return Model(self, name, await self.describe(name))

    async def describe(self, graph: PreparedGraph | str) -> dict[str, Any]:
        return dict(await self._perform(lambda: plain_request("describe", {"name": self._name_of(graph)})))

    async def put(
        self, tensor: Operand, name: str | None = None, *, ttl_ms: int | None = None, pack: bool = False
    ) -> Tensor:
        """Keeps a tensor in the daemon. Without a name it lives as long as its handle."""
        handle: Tensor = await self._perform(lambda: self._put_request(tensor, name, ttl_ms, pack))
        return handle

    async def get(self, tensor: Tensor | str, *, order: Order | None = None) -> Array:
        """Fetches a resident tensor."""
        array: Array = await self._perform(lambda: self._get_request(tensor, None, order))
        return array

    async def tensor(self, name: str) -> Tensor:
        """A handle to a tensor that is already in the daemon."""
        handle: Tensor = await self._perform(lambda: self._tensor_request(name))
        return handle

    async def drop(self, what: Handle | str) -> bool:
        """Frees a resident tensor or a prepared graph, and says whether it was there."""
        return bool((await self.request("drop", {"name": self._name_of(what)}))["dropped"])

    async def list(self, prefix: str | None = None) -> dict[str, Any]:
        return {"prepared": [], **await self.request("list", {"prefix": prefix})}

    async def ping(self) -> None:
        await self.request("ping")

    async def info(self) -> dict[str, Any]:
        return dict(await self.request("info"))

    async def stats(self) -> dict[str, Any]:
        return dict(await self.request("stats"))

    async def ops(self, name: str | None = None) -> builtins.list[dict[str, Any]]:
        return builtins.list((await self.request("ops", {"name": name}))["ops"])

    async def request(self, method: str, body: object = None) -> Any:
        """Any method, with a body as the protocol has it. Arrays stand for dense tensors, both ways."""
        return await self._perform(lambda: plain_request(method, body))

    async def _apply(
        self, op: str, inputs: Sequence[object], config: Mapping[str, object]
    ) -> tuple[Any, ...]:
        return await _AsyncWithOptions(self, {})._apply(op, inputs, config)

    def _resident(self, name: str, dtype: str, shape: Sequence[int]) -> Handle:
        return Tensor(self, name, dtype, shape)

    async def _perform(self, build: Callable[[], Request]) -> Any:
        patience = None
        while True:
            if self._reconnect_seconds and (self._dialers or not self._connection.is_alive()):
                await self._reconnect()
            method, body, convert, is_repeatable = build()
            try:
                return await self._connection.exchange(method, body, convert)
            except (ConnectionFailed, ShuttingDown) as error:
                patience = patience or Patience(self._reconnect_seconds)
                if not (is_repeatable and patience.allows_repeat(error)):
                    raise
            await asyncio.sleep(PAUSE_SECONDS)

    async def _reconnect(self) -> None:
        """Calls pass the lock in the order in which they came, and later ones queue behind them."""
        patience = Patience(self._reconnect_seconds)
        self._dialers += 1
        try:
            async with self._dialing:
                while self._reconnect_seconds and self._connection.closed:
                    try:
                        self._connection = await self._open(patience.seconds_left)
                    except Error as error:
                        if not patience.allows_dial(error):
                            raise
                        await asyncio.sleep(PAUSE_SECONDS)
        finally:
            self._dialers -= 1
        if not self._reconnect_seconds:  # another task has closed the client meanwhile
            self._connection.close()

    async def _open(self, timeout: float | None) -> AsyncConnection:
        loop = asyncio.get_running_loop()
        connection = await asyncio.to_thread(AsyncConnection, self.address, timeout, loop)
        try:
            connection.watch()
            await asyncio.wait_for(connection.exchange("hello", {"token": self._token}, dict), timeout)
        except BaseException as cause:
            connection.close()
            if isinstance(cause, asyncio.TimeoutError):
                raise Timeout(f"no reply from {self.address} within {timeout} s") from None
            raise
        return connection


connect = Client


class _AsyncWithOptions(AsyncOps[Any]):
    def __init__(self, client: Client, options: Mapping[str, Any]) -> None:
        self._client = client
        self._options = options

    async def _apply(
        self, op: str, inputs: Sequence[object], config: Mapping[str, object]
    ) -> tuple[Any, ...]:
        client = self._client
        return tuple(
            await client._perform(lambda: client._op_request(op, inputs, config, tuple, self._options))
        )
