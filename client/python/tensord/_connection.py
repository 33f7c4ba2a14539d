"""One socket with any number of requests in flight, shared by any number of threads.

There is no background thread: whoever waits for a reply, or for room to send, reads for everybody.

A signal handler may raise between any two steps here. So a lock is only ever held by `with`, which the
interpreter undoes by itself, and every change of state is either a single step or safe to make twice.
"""

from __future__ import annotations

import contextlib
import copy
import os
import select
import socket
import struct
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ._wire import Decoder, Encoder
from .errors import ConnectionFailed, Error, ProtocolError, Timeout, from_reply

T = TypeVar("T")

_MAX_BUFFERS_PER_SEND = 512
SEND_FLAGS = getattr(socket, "MSG_NOSIGNAL", 0)
_SOCKET_BUFFER_BYTES = 4 << 20
_PARTING_SECONDS = 2.0  # how long `close` waits for the daemon to finish notifications
_FOLLOWER_SECONDS = 0.1  # an interrupted reader may leave without waking the others


def _reset_on_close(stream: socket.socket, reset: bool) -> None:
    """A plain close of TCP looks to the daemon like the end of the input, after which it still answers."""
    with contextlib.suppress(OSError):
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))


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
    _reset_on_close(stream, True)  # also when this process is killed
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
        if self._done or self._connection.closed:
            return False
        return self._connection.call("cancel", {"id": self.id}, lambda result: bool(result["cancelled"]))

    def _claim(self) -> T:
        """`result` for a caller who asks only once: a timeout or an interrupt also cancels the request."""
        try:
            return self.result()
        finally:
            if not self._done:
                with contextlib.suppress(Error):
                    self._connection.abandon(self)

    def _settle(self, error: Error | None, result: object = None) -> None:
        if self._done:
            return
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
        self._readable = select.poll()  # for the reader
        self._readable.register(self._socket, select.POLLIN)
        self._encoder = Encoder()
        self._decoder = Decoder()
        self._last_id = 0
        self._last_answered: int | None = None
        self._in_flight: dict[int, Future[Any]] = {}
        self._deferred: list[tuple[str, object]] = []
        self._outgoing: tuple[int, list[int]] | None = None  # the size of a message, and the counts sent
        self._has_notified = False
        self._failure: Error | None = None
        self._make_locks()
        _connections.add(self)

    def _make_locks(self) -> None:
        self._sending = threading.Lock()
        self._electing = threading.Lock()
        self._reading = threading.Lock()  # each reader brings its own, already held
        self._followers: set[threading.Lock] = set()  # each waits for its lock to be released

    @property
    def closed(self) -> bool:
        return self._failure is not None

    def is_alive(self) -> bool:
        """Looks for a hang-up that nobody has read yet."""
        if not self._failure:
            self._read(0)
        return not self._failure

    def close(self) -> None:
        """Cancels the requests in flight. Notifications that were sent still take effect."""
        try:
            if self._failure is None:
                self._failure = ConnectionFailed(f"the connection to {self.address} is closed")
                with contextlib.suppress(OSError):
                    self._take_leave()
        finally:
            self._hang_up()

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
            if not self._has_notified:
                _reset_on_close(self._socket, False)  # a reset would destroy what is still on its way
                self._has_notified = True
            self._send(self._encoder.encode((2, method, (body,))))

    def abandon(self, future: Future[Any]) -> None:
        """Cancels a request without waiting to hear of it."""
        with self._sending:
            self._send([self._notices([("cancel", {"id": future.id})])])

    def defer(self, method: str, body: object) -> None:
        """Sends a notification ahead of the next message, and after an interrupt perhaps twice.

        Takes no lock, so a finalizer may call it.
        """
        self._deferred.append((method, body))

    def wait(self, future: Future[Any], timeout: float | None) -> bool:
        give_up = None if timeout is None else time.monotonic() + timeout
        while not future._done:
            if self._failure:
                future._settle(self._failure)
            elif not self._read(timeout, future):
                self._follow(timeout, future)
            if give_up is not None and (timeout := give_up - time.monotonic()) <= 0:
                break
        return future._done

    # Reading

    def _read(self, timeout: float | None, awaited: Future[Any] | None = None) -> bool:
        """Waits for replies and delivers them. False if another thread is doing that."""
        turn, is_reader = threading.Lock(), False
        try:
            with turn:
                with self._electing:
                    if self._reading.locked():
                        return False
                    self._reading, is_reader = turn, True
                if self._failure or (awaited and awaited._done):
                    return True
                milliseconds = None if timeout is None else max(timeout, 0) * 1000
                if self._decoder.has_backlog or self._readable.poll(milliseconds):
                    self._receive()
                return True
        finally:
            if self._followers and is_reader:
                self._wake_followers()

    def _follow(self, timeout: float | None, awaited: Future[Any] | None = None) -> None:
        """Waits for the reader to leave."""
        signal = threading.Lock()
        signal.acquire()
        self._followers.add(signal)
        if self._reading.locked() and not (awaited and awaited._done):
            seconds = _FOLLOWER_SECONDS if timeout is None else min(max(timeout, 0), _FOLLOWER_SECONDS)
            signal.acquire(timeout=seconds)
        self._followers.discard(signal)

    def _wake_followers(self) -> None:
        with contextlib.suppress(KeyError):
            while True:
                self._followers.pop().release()

    def _receive(self) -> None:
        """Reads until a message is complete or nothing more has arrived."""
        try:
            messages = self._decoder.receive(self._socket.recv_into)
            while messages:
                self._deliver(messages[0])
                messages.popleft()
        except BlockingIOError:
            pass
        except Error as fault:
            self._fail(fault)
        except EOFError:
            self._fail(self._lost("the daemon closed it"))
        except MemoryError:
            self._fail(self._lost("there is no memory for a reply"))
            raise
        except OSError as cause:
            if cause.errno is None:  # a signal handler's, such as a TimeoutError
                raise
            self._fail(self._lost(cause.strerror))

    def _deliver(self, message: object) -> None:
        if not (type(message) is list and len(message) == 4 and message[0] == 1 and type(message[1]) is int):
            raise ProtocolError(f"{self.address} sent {message!r:.80}, which is not a MessagePack-RPC reply")
        _, msgid, error, result = message
        failure = None if error is None else from_reply(error)
        if future := self._in_flight.get(msgid):
            future._settle(failure, result)
            self._last_answered = msgid
            self._in_flight.pop(msgid, None)
        elif msgid != self._last_answered:
            raise failure or ProtocolError(f"{self.address} answered msgid {msgid}, which is not in flight")

    # Sending

    def _notices(self, notices: list[tuple[str, object]]) -> bytes:
        return b"".join(self._encoder.encode((2, method, (body,)))[0] for method, body in notices)

    def _send(self, buffers: list[bytes | memoryview]) -> None:
        if self._outgoing:
            self._fail_if_half_sent()
        if self._failure:
            self._in_flight.pop(self._last_id, None)
            raise copy.copy(self._failure)
        if deferred := self._deferred[:]:
            buffers.insert(0, self._notices(deferred))
        try:
            self._send_all(buffers)
        except Timeout as stalled:
            self._fail(ConnectionFailed(stalled.message))
            raise
        except BaseException as cause:
            if not isinstance(cause, OSError) or cause.errno is None:
                self._fail_if_half_sent()
                raise
            # The daemon may have said why it hung up, and answered earlier requests.
            while not self._failure and self._poll(select.POLLIN, 0):
                self._read_or_yield()
            raise copy.copy(self._fail(self._lost(cause.strerror))) from cause
        if deferred:
            del self._deferred[: len(deferred)]

    def _send_all(self, buffers: list[bytes | memoryview]) -> None:
        counts: list[int] = []
        self._outgoing = (sum(map(len, buffers)), counts)
        at, end = 0, len(buffers)
        while at < end:
            try:
                # No signal handler can run between the send and the keeping of its count: both are C.
                if at == end - 1:
                    counts.extend(map(self._socket.send, (buffers[at],), (SEND_FLAGS,)))
                else:
                    batch = buffers[at : at + _MAX_BUFFERS_PER_SEND]
                    counts.extend(map(self._socket.sendmsg, (batch,), ((),), (SEND_FLAGS,)))
            except BlockingIOError:
                self._await_room()
                continue
            sent = counts[-1]
            while at < end and sent >= len(buffers[at]):
                sent -= len(buffers[at])
                at += 1
            if sent:
                buffers[at] = memoryview(buffers[at])[sent:]
        self._outgoing = None

    def _is_half_sent(self) -> bool:
        size, counts = self._outgoing or (0, [])
        return 0 < sum(counts) < size

    def _fail_if_half_sent(self) -> None:
        if self._is_half_sent():
            self._fail(
                ConnectionFailed("the connection was closed by an interrupt in the middle of a request")
            )

    def _await_room(self) -> None:
        """The daemon stops reading while too many of its replies are unread, so a sender must read too."""
        events = self._poll(select.POLLIN | select.POLLOUT, self.timeout)
        if not events:
            raise Timeout(f"{self.address} took no bytes for {self.timeout} s")
        if events & select.POLLIN:
            self._read_or_yield()

    def _read_or_yield(self) -> None:
        if not self._read(0):
            self._follow(0.001)

    def _poll(self, events: int, timeout: float | None) -> int:
        descriptor = self._socket.fileno()
        if descriptor < 0:
            return select.POLLHUP
        poller = select.poll()
        poller.register(descriptor, events)
        ready = poller.poll(None if timeout is None else max(timeout, 0) * 1000)
        return ready[0][1] if ready else 0

    # Ending

    def _lost(self, cause: str | None) -> Error:
        return ConnectionFailed(f"lost the connection to {self.address}: {cause}")

    def _fail(self, failure: Error) -> Error:
        """Ends the connection and everything in flight. The first failure is the one that everybody sees."""
        if self._failure is None:
            self._failure = failure
            self._hang_up()
        return self._failure

    def _take_leave(self) -> None:
        """Cancels each request by name, which passes through a proxy and spares the notifications."""
        if not self._in_flight:
            _reset_on_close(self._socket, False)
        if self._sending.locked() or self._is_half_sent():
            return
        unsent = self._notices([("cancel", {"id": msgid}) for msgid in reversed(list(self._in_flight))])
        if not self._has_notified:
            if unsent and self._socket.family != socket.AF_UNIX:
                self._socket.send(unsent, SEND_FLAGS)
            return
        # Closing with replies unread is a reset too. The daemon closes its side once it has done everything.
        give_up = time.monotonic() + _PARTING_SECONDS
        is_sending = True
        while (left := give_up - time.monotonic()) > 0:
            if is_sending and not unsent:
                self._socket.shutdown(socket.SHUT_WR)
                is_sending = False
            events = self._poll(select.POLLIN | (select.POLLOUT if is_sending else 0), left)
            with contextlib.suppress(BlockingIOError):
                if is_sending and events & select.POLLOUT:
                    unsent = unsent[self._socket.send(unsent, SEND_FLAGS) :]
                elif events and not self._socket.recv(1 << 20):
                    return

    def _hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes a thread in poll, which close does not
        self._socket.close()
        self._in_flight.clear()  # whoever waits for one of them finds the failure

    def _disown(self) -> None:
        """In a forked child. Closing only its own descriptor leaves the parent's connection as it is."""
        self._failure = self._failure or ConnectionFailed(
            f"the connection to {self.address} belongs to the process that this one was forked from: "
            "connect again"
        )
        self._make_locks()  # their holders were not forked
        self._socket.close()


_connections: weakref.WeakSet[Connection] = weakref.WeakSet()


def _disown_all() -> None:
    for connection in _connections:
        connection._disown()


os.register_at_fork(after_in_child=_disown_all)
