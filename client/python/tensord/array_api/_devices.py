"""A device is a client. This finds the one that a function runs on."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from .._client import Client
from .._handles import Device, SingleCall
from .._recording import Recorder, active, recorder_for

P = ParamSpec("P")
R = TypeVar("R")

_clients: dict[str | None, Client] = {}
_lock = threading.Lock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def default_device() -> Client:
    """The connection to TENSORD_ADDRESS. It is opened on first use, and again once it is closed."""
    address = os.getenv("TENSORD_ADDRESS")
    with _lock:
        if address not in _clients or _clients[address].closed:
            _clients[address] = Client(address)
        return _clients[address]


def _recorder_on(device: object) -> Recorder:
    if isinstance(device, Device):
        return SingleCall(device)
    if isinstance(device, Recorder):
        return device
    raise ValueError(f"a device is a tensord client, not {device!r}")


def function(steps: Callable[P, R]) -> Callable[P, R]:
    """Runs a function that emits ops: in the trace, on `device`, where its arrays are, or by default."""

    @functools.wraps(steps)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if active.get():
            return steps(*args, **kwargs)
        if (device := kwargs.get("device")) is not None:
            recorder = _recorder_on(device)
        else:
            recorder = recorder_for((*args, *kwargs.values())) or SingleCall(default_device())
        return recorder._invoke(lambda: steps(*args, **kwargs))

    return call
