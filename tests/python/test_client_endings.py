"""What forks, interrupts and hang-ups do to the bundled clients and to their work in the daemon."""

import contextlib
import gc
import itertools
import os
import random
import re
import signal
import socket
import struct
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import msgpack
import numpy as np
import pytest
import tensord
from daemons import PATIENCE_SECONDS
from raw import RawClient
from tools import Tool

FOREVER_MS = 600_000


@pytest.fixture(scope="module")
def daemon(start_session_daemon):
    return start_session_daemon("--listen", "127.0.0.1:0", "--debug-ops", "--workers", 2)


@pytest.fixture(params=["unix", "tcp"])
def address(daemon, request):
    return (
        daemon.address if request.param == "unix" else re.findall(r"127\.0\.0\.1:[1-9]\d*", daemon.log())[0]
    )


@pytest.fixture
def client(daemon):
    with daemon.connect() as connection:
        yield connection
    daemon.check()


def await_running(client, count):
    give_up = time.monotonic() + 30
    while client.stats()["running"] != count:
        assert time.monotonic() < give_up
        time.sleep(0.002)


def in_child(work):
    if (pid := os.fork()) == 0:
        try:
            signal.alarm(PATIENCE_SECONDS)
            work()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == 0


def test_a_child_leaves_its_parents_connection_alone(client, address):
    parent = tensord.connect(address, timeout=PATIENCE_SECONDS)
    kept = [parent.put(np.arange(3.0))]
    pending = parent.submit("add", 1, 1)

    def child():
        assert parent.closed
        for attempt in (pending.result, parent.ping, kept[0].numpy, lambda: parent.notify("ping")):
            with pytest.raises(tensord.ConnectionFailed, match="forked"):
                attempt()
        kept.clear()
        gc.collect()
        parent.close()
        with tensord.connect(address) as own:
            assert own.add(1000, 1) == 1001

    with parent:
        in_child(child)
        assert pending.result() == 2
        assert kept[0].numpy().tolist() == [0, 1, 2]


def test_a_child_does_not_inherit_a_threads_wait(client):
    sleeping = client.submit("debug_sleep", ms=FOREVER_MS)

    def child():
        with pytest.raises(tensord.ConnectionFailed), client:
            sleeping.result()

    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(sleeping.result)
        await_running(client, 1)
        in_child(child)
        assert sleeping.cancel()
        assert isinstance(waiter.exception(), tensord.Cancelled)


@contextlib.contextmanager
def interrupt_at(step):
    """Raises where the interpreter looks for signals: on entering a function, and after a call of C."""
    steps, outcome = itertools.count(), []

    def profile(frame, event, _):
        is_finalizer = frame.f_code.co_name in ("__del__", "<genexpr>")  # which would swallow it
        is_ours = "tensord" in frame.f_globals["__name__"] and not is_finalizer
        if event in ("call", "c_return") and is_ours and next(steps) == step:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        yield outcome
    except KeyboardInterrupt:
        outcome.append("interrupted")
    finally:
        sys.setprofile(None)


def test_a_small_call_can_be_interrupted_at_every_step(client):
    kept = client.put(np.array([7.0]))
    for step in itertools.count():
        client.put(1)  # garbage, whose drop goes ahead of the next message
        with interrupt_at(step) as interrupted:
            assert client.add(np.array([step]), 1) == step + 1
        assert kept.numpy() == 7
        if not interrupted:
            break
    assert step > 30
    assert [entry["name"] for entry in client.list("~")["tensors"]] == [kept.name]


def test_a_wait_can_be_interrupted_at_every_step_and_tried_again(client):
    lengths = [3, 20_000, 1, 1000]
    for step in itertools.count():
        futures = [client.submit("iota", shape=[length], dtype="int32") for length in lengths]
        stored = client.submit("neg", np.array([step]), store=True)
        with interrupt_at(step) as interrupted:
            for future in (stored, *futures):
                future.result()
        for future, length in zip(futures, lengths, strict=True):
            assert np.array_equal(future.result(), np.arange(length))
        assert stored.result().numpy() == -step
        if not interrupted:
            break
    assert step > 100


@pytest.mark.parametrize("exception", [KeyboardInterrupt, TimeoutError])
def test_real_signals_hang_neither_this_thread_nor_another(client, exception):
    kept, generator, finished = client.put(np.array([7.0])), random.Random(0), threading.Event()

    def strike(*_):
        raise exception

    def bystander():
        for number in iter(lambda: finished.is_set() or generator.random(), True):
            assert client.neg(np.array(number)) == -number

    previous = signal.signal(signal.SIGALRM, strike)
    with ThreadPoolExecutor() as pool:
        other = pool.submit(bystander)
        try:
            for _ in range(300):
                with contextlib.suppress(exception):
                    signal.setitimer(signal.ITIMER_REAL, generator.uniform(1e-5, 1e-3))
                    for length in itertools.cycle([1, 2, 3, 30_000]):
                        assert client.call("iota", shape=[length], dtype="int32")[-1] == length - 1
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
            finished.set()
        other.result()
    assert kept.numpy() == 7


@pytest.mark.parametrize("notifies", [False, True])
def test_close_cancels_requests_and_keeps_notifications(client, address, notifies):
    leaving = tensord.connect(address)
    sleeping = leaving.submit("debug_sleep", ms=FOREVER_MS)
    leaving.submit("iota", shape=[1 << 20], dtype="int32")  # a reply that is never read
    await_running(client, 1)
    if notifies:
        leaving.notify("put", {"name": "/sent", "tensor": np.ones(1 << 20)})
        leaving.notify("cumsum", {"inputs": [{"ref": "/sent"}], "store": "/sent"})
    leaving.close()
    with pytest.raises(tensord.ConnectionFailed, match="is closed"):
        sleeping.result()
    await_running(client, 0)
    if notifies:
        assert client.get("/sent")[-1] == 1 << 20
        client.drop("/sent")


def test_the_end_of_a_process_cancels_its_requests(client, address):
    def child():
        leaving = tensord.connect(address)
        leaving.submit("debug_sleep", ms=FOREVER_MS)
        await_running(leaving, 1)
        os._exit(0)

    in_child(child)
    await_running(client, 0)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_end_of_tensorctl_cancels_its_request(client, address, tmp_path, ending):
    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    tool = Tool("tensorctl", address, tmp_path)
    with tool.start("debug_sleep", f"ms={FOREVER_MS}", preexec_fn=heed_interrupts) as process:
        await_running(client, 1)
        process.send_signal(ending)
    await_running(client, 0)


def test_what_arrived_before_a_reset_is_served(daemon, client, address):
    raw = RawClient(daemon) if address.startswith("unix:") else RawClient(address=tuple(address.split(":")))
    raw.send("ping", {})
    raw.socket.recv(1, socket.MSG_PEEK)  # left unread, it makes the close of a unix socket a reset too
    raw.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    os.kill(daemon.server_pid(), signal.SIGSTOP)
    try:
        request = msgpack.packb([0, 2, "debug_sleep", [{"config": {"ms": FOREVER_MS}}]])
        raw.socket.sendall(request + msgpack.packb([2, "put", [{"name": "/last", "tensor": 5}]]))
        raw.close()
    finally:
        os.kill(daemon.server_pid(), signal.SIGCONT)
    give_up = time.monotonic() + 30
    while not client.drop("/last"):
        assert time.monotonic() < give_up
    await_running(client, 0)
