"""A connection whose socket is watched by an event loop."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from ._connection import SEND_FLAGS, Connection, Future


class AsyncConnection(Connection):
    """Its constructor blocks. Everything else belongs to the loop's thread, and never does."""

    def __init__(self, address: str, timeout: float | None, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(address, timeout)
        self._loop = loop
        self._descriptor: int | None = None  # while the loop watches it
        self._unsent: deque[deque[bytes | memoryview]] = deque()  # the buffers of each message
        self._is_blocked = False
        self._waiters: dict[int, asyncio.Future[None]] = {}

    def watch(self) -> None:
        self._descriptor = self._socket.fileno()
        self._loop.add_reader(self._descriptor, self._on_readable)

    async def exchange(self, method: str, body: object, convert: Callable[[Any], Any]) -> Any:
        """Sends before it first yields, so requests go in the order in which their tasks start."""
        future = self.submit(method, body, convert)
        buffers = self._unsent[-1] if self._unsent else deque()
        if not self._failure:
            self._waiters[future.id] = waiter = self._loop.create_future()
            try:
                await waiter
            except asyncio.CancelledError:
                self._give_up(future, buffers)
                raise
            finally:
                del self._waiters[future.id]
        if self._failure:
            future._settle(self._failure)
        return future.result()

    def _give_up(self, future: Future[Any], buffers: deque[bytes | memoryview]) -> None:
        for _ in range(len(buffers)):  # the caller's arrays are its own again
            buffers.append(bytes(buffers.popleft()))
        if not future._done and not self._failure:
            self.abandon(future)

    def _on_readable(self) -> None:
        if not self._failure:
            self._receive()

    def _deliver(self, message: Any) -> None:
        super()._deliver(message)
        if (waiter := self._waiters.get(message[1])) and not waiter.done():
            waiter.set_result(None)

    def _send(self, buffers: list[bytes | memoryview]) -> None:
        if self._failure:
            self._in_flight.clear()
            return
        if deferred := self._deferred[:]:
            buffers.insert(0, self._notices(deferred))
            del self._deferred[: len(deferred)]
        self._unsent.append(deque(buffers))
        if not self._is_blocked:
            self._flush()

    def _flush(self) -> None:
        try:
            while self._unsent:
                buffers = self._unsent[0]
                sent = self._socket.send(buffers[0], SEND_FLAGS)
                if sent < len(buffers[0]):
                    buffers[0] = memoryview(buffers[0])[sent:]
                    break
                buffers.popleft()
                if not buffers:
                    self._unsent.popleft()
        except BlockingIOError:
            pass
        except OSError as cause:
            self._receive()  # the daemon may have said why it hung up
            self._fail(self._lost(cause.strerror))
        if self._descriptor is not None and self._is_blocked != bool(self._unsent):
            self._is_blocked = bool(self._unsent)
            if self._is_blocked:
                self._loop.add_writer(self._descriptor, self._flush)
            else:
                self._loop.remove_writer(self._descriptor)

    def _is_half_sent(self) -> bool:
        return bool(self._unsent)

    def _hang_up(self) -> None:
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)
            self._loop.remove_writer(self._descriptor)
            self._descriptor = None
        super()._hang_up()
        self._unsent.clear()
        for waiter in self._waiters.values():
            if not waiter.done():
                waiter.set_result(None)
