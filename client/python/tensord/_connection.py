"""One socket with any number of requests in flight, shared by any number of threads.

There is no background thread: whoever waits for a reply, or for room to send, reads for everybody.
"""

from __future__ import annotations

import contextlib
import copy
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ._wire import Decoder, Encoder
from .errors import ConnectionFailed, Error, ProtocolError, Timeout, from_reply

T = TypeVar("T")

_MAX_BUFFERS_PER_SEND = 512
_SEND_FLAGS = getattr(socket, "MSG_NOSIGNAL", 0)
_SOCKET_BUFFER_BYTES = 4 << 20


def _open_socket(address: str, timeout: float | None) -> socket.socket:
    if address.startswith("unix:"):
        stream = socket.socket(socket.AF_UNIX)
        try:
            stream.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER_BYTES)
            stream.settimeout(timeout)
            stream.connect(address.removeprefix("unix:"))
        except OSError:
            stream.close()
            raise
        return stream
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"an address is unix:PATH, HOST:PORT or [IPV6]:PORT, not {address!r}")
    stream = socket.create_connection((host.strip("[]"), int(port)), timeout)
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return stream


class Future(Generic[T]):
    """A request that has been sent. `id` is its msgid."""

    __slots__ = ("_connection", "_convert", "_done", "_error", "_value", "id")

    def __init__(self, connection: Connection, msgid: int, convert: Callable[[Any], T]) -> None:
        self.id = msgid
        self._connection = connection
        self._convert = convert
        self._done = False
        self._error: Error | None = None
        self._value: T

    def done(self) -> bool:
        """Whether the reply has arrived. Never blocks."""
        return self._connection.wait(self, 0)

    def result(self, timeout: float | None = None) -> T:
        """Waits for the reply, by default for the client's timeout. May be tried again after `Timeout`."""
        if not self._done:
            seconds = self._connection.timeout if timeout is None else timeout
            if not self._connection.wait(self, seconds):
                raise Timeout(f"no reply from {self._connection.address} within {seconds} s")
        if self._error:
            # The original would tie this future, the traceback and the caller's arrays in a cycle.
            raise copy.copy(self._error)
        return self._value

    def cancel(self) -> bool:
        """Asks the daemon to stop the request. If that was in time, `result` raises `Cancelled`."""
        if self._done:
            return False
        return self._connection.call("cancel", {"id": self.id}, lambda result: bool(result["cancelled"]))

    def _claim(self) -> T:
        """`result` for a caller who asks only once: a timeout or an interrupt also cancels the request."""
        try:
            return self.result()
        finally:
            if not self._done:
                with contextlib.suppress(Error):
                    self._connection.notify("cancel", {"id": self.id})

    def _settle(self, error: Error | None, result: object = None) -> None:
        if error is None:
            try:
                self._value = self._convert(result)
            except Error as fault:
                error = fault
            except (LookupError, TypeError, ValueError) as cause:
                error = ProtocolError(f"the reply has an unexpected form: {cause!r}")
        self._error = error
        self._done = True


class Connection:
    def __init__(self, address: str, timeout: float | None) -> None:
        self.address = address
        self.timeout = timeout
        try:
            self._socket = _open_socket(address, timeout)
        except OSError as cause:
            raise ConnectionFailed(f"cannot connect to {address}: {cause.strerror or cause}") from cause
        self._socket.setblocking(False)
        self._readable = select.poll()  # for whoever holds `_reading`
        self._readable.register(self._socket, select.POLLIN)
        self._encoder = Encoder()
        self._decoder = Decoder()
        self._last_id = 0
        self._in_flight: dict[int, Future[Any]] = {}
        self._deferred: deque[tuple[str, object]] = deque()
        self._failure: Error | None = None
        self._sending = threading.Lock()
        self._reading = threading.Lock()
        self._reader_left = threading.Condition(threading.Lock())
        self._followers = 0

    @property
    def closed(self) -> bool:
        return self._failure is not None

    def close(self) -> None:
        self._fail(ConnectionFailed(f"the connection to {self.address} is closed"))

    def submit(self, method: str, body: object, convert: Callable[[Any], T]) -> Future[T]:
        """Sends a request. On return the daemon's socket has all its bytes."""
        with self._sending:
            self._last_id = self._last_id % 0xFFFFFFFF + 1  # 0 is for errors that belong to no request
            buffers = self._encoder.encode((0, self._last_id, method, (body,)))
            future = self._in_flight[self._last_id] = Future(self, self._last_id, convert)
            self._send(buffers)
        return future

    def call(self, method: str, body: object, convert: Callable[[Any], T]) -> T:
        return self.submit(method, body, convert)._claim()

    def notify(self, method: str, body: object) -> None:
        with self._sending:
            self._send(self._encoder.encode((2, method, (body,))))

    def defer(self, method: str, body: object) -> None:
        """Sends a notification ahead of the next message. Takes no lock, so a finalizer may call it."""
        self._deferred.append((method, body))

    def wait(self, future: Future[Any], timeout: float | None) -> bool:
        give_up = None if timeout is None else time.monotonic() + timeout
        while not future._done:
            if self._reading.acquire(blocking=False):
                try:
                    milliseconds = None if timeout is None else max(timeout, 0) * 1000
                    if not future._done and (self._socket.fileno() < 0 or self._readable.poll(milliseconds)):
                        self._receive()
                finally:
                    self._stop_reading()
            else:
                self._follow(future, timeout)
            if give_up is not None and (timeout := give_up - time.monotonic()) <= 0:
                break
        return future._done

    def _follow(self, future: Future[Any], timeout: float | None) -> None:
        with self._reader_left:
            self._followers += 1
            try:
                if self._reading.locked() and not future._done:
                    self._reader_left.wait(timeout)
            finally:
                self._followers -= 1

    def _stop_reading(self) -> None:
        self._reading.release()
        if self._followers:
            with self._reader_left:
                self._reader_left.notify_all()

    def _poll(self, events: int, timeout: float | None) -> int:
        descriptor = self._socket.fileno()
        if descriptor < 0:
            return select.POLLHUP
        poller = select.poll()
        poller.register(descriptor, events)
        ready = poller.poll(None if timeout is None else max(timeout, 0) * 1000)
        return ready[0][1] if ready else 0

    def _send(self, buffers: list[bytes | memoryview]) -> None:
        if self._failure:
            self._fail(self._failure)
            raise copy.copy(self._failure)
        if self._deferred:
            notices = [self._deferred.popleft() for _ in range(len(self._deferred))]
            buffers.insert(0, b"".join(self._encoder.encode((2, name, (body,)))[0] for name, body in notices))
        try:
            self._send_all(buffers)
        except Timeout as stalled:
            self._fail(ConnectionFailed(stalled.message))
            raise
        except OSError as cause:
            # The daemon may have said why it hung up, and answered earlier requests.
            while not self._failure and self._poll(select.POLLIN, 0):
                self._receive_unless_busy()
            raise copy.copy(self._fail(self._lost(cause))) from cause
        except BaseException:
            self._fail(
                ConnectionFailed("the connection was closed by an interrupt in the middle of a request")
            )
            raise

    def _send_all(self, buffers: list[bytes | memoryview]) -> None:
        at, end = 0, len(buffers)
        while at < end:
            try:
                if at == end - 1:
                    sent = self._socket.send(buffers[at], _SEND_FLAGS)
                else:
                    sent = self._socket.sendmsg(buffers[at : at + _MAX_BUFFERS_PER_SEND], (), _SEND_FLAGS)
            except BlockingIOError:
                self._await_room()
                continue
            while at < end and sent >= len(buffers[at]):
                sent -= len(buffers[at])
                at += 1
            if sent:
                buffers[at] = memoryview(buffers[at])[sent:]

    def _await_room(self) -> None:
        """The daemon stops reading while too many of its replies are unread, so a sender must read too."""
        events = self._poll(select.POLLIN | select.POLLOUT, self.timeout)
        if not events:
            raise Timeout(f"{self.address} took no bytes for {self.timeout} s")
        if events & select.POLLIN:
            self._receive_unless_busy()

    def _receive_unless_busy(self) -> None:
        if self._reading.acquire(timeout=0.001):
            try:
                self._receive()
            finally:
                self._stop_reading()

    def _receive(self) -> None:
        """Reads until a message is complete or nothing more has arrived."""
        try:
            delivered = False
            while not delivered:
                count = self._socket.recv_into(self._decoder.space())
                if count == 0:
                    raise ConnectionResetError("the daemon closed it")
                for message in self._decoder.advance(count):
                    self._deliver(message)
                    delivered = True
        except BlockingIOError:
            pass
        except Error as fault:
            self._fail(fault)
        except OSError as cause:
            self._fail(self._lost(cause))
        except BaseException:
            self._fail(ConnectionFailed("the connection was closed by an interrupt in the middle of a reply"))
            raise

    def _deliver(self, message: object) -> None:
        if not (type(message) is list and len(message) == 4 and message[0] == 1 and type(message[1]) is int):
            raise ProtocolError(f"{self.address} sent {message!r:.80}, which is not a MessagePack-RPC reply")
        _, msgid, error, result = message
        failure = None if error is None else from_reply(error)
        future = self._in_flight.pop(msgid, None)
        if future is None:
            raise failure or ProtocolError(f"{self.address} answered msgid {msgid}, which is not in flight")
        future._settle(failure, result)

    def _lost(self, cause: OSError) -> Error:
        return ConnectionFailed(f"lost the connection to {self.address}: {cause.strerror or cause}")

    def _fail(self, failure: Error) -> Error:
        """Ends the connection and everything in flight. The first failure is the one that everybody sees."""
        failure = self._failure = self._failure or failure
        with contextlib.suppress(KeyError):
            while True:
                self._in_flight.popitem()[1]._settle(failure)
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes a thread in poll, which close does not
        self._socket.close()
        return failure
