"""Fixtures that run the built daemon. TENSORD_BUILD names the build folder; the default is build/."""

import contextlib
import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "client" / "python"))

from daemons import BUILD, Daemon
from raw import RawClient

# The developer's own settings must not steer a test's daemons and clients.
for name in list(os.environ):
    if name.startswith("TENSORD_") and name not in ("TENSORD_BUILD", "TENSORD_ISA"):
        del os.environ[name]


@contextlib.contextmanager
def daemon_starter():
    with contextlib.ExitStack() as cleanup:

        def start(*flags, **options):
            daemon = Daemon(*flags, **options)
            cleanup.callback(daemon.finish)
            daemon.wait_until_ready()
            return daemon

        yield start


@pytest.fixture(scope="session")
def build():
    """The folder with the programs."""
    return BUILD


@pytest.fixture
def start_daemon():
    """`start_daemon(*flags, **options)` gives a `Daemon` that is checked and stopped after the test."""
    with daemon_starter() as start:
        yield start


@pytest.fixture(scope="session")
def start_session_daemon():
    """The same for fixtures of a wider scope: the daemon lives until the last test has run."""
    with daemon_starter() as start:
        yield start


@pytest.fixture(scope="session")
def shared_daemon(start_session_daemon):
    return start_session_daemon("--workers", 2)


@pytest.fixture
def client(shared_daemon):
    """A fresh connection to the daemon that most tests share."""
    with shared_daemon.connect() as connection:
        yield connection
    shared_daemon.check()


@pytest.fixture
def raw(shared_daemon):
    with contextlib.closing(RawClient(shared_daemon)) as connection:
        yield connection
    shared_daemon.check()


@pytest.fixture(scope="session")
def daemons_by_workers(start_session_daemon, shared_daemon):
    return [start_session_daemon("--workers", 1), shared_daemon, start_session_daemon("--workers", 5)]


@pytest.fixture
def worker_clients(daemons_by_workers):
    """Connections to daemons with 1, 2 and 5 workers, to show that the bits do not depend on their number."""
    with contextlib.ExitStack() as cleanup:
        yield [cleanup.enter_context(daemon.connect()) for daemon in daemons_by_workers]
    for daemon in daemons_by_workers:
        daemon.check()
