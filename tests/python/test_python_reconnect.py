"""Both Python clients across a restart of the server."""

import asyncio
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import tensord
import tensord.aio
from daemons import wait_until
from test_python_aio import endless


@pytest.fixture
def daemon(start_daemon):
    started = start_daemon("--workers", 2)
    started.may_restart = True
    return started


def test_the_blocking_client_repeats_only_what_changes_no_name(daemon):
    client, idle, plain = daemon.connect(reconnect=True), daemon.connect(reconnect=True), daemon.connect()
    x, loop = client.put([1, 2], "x"), client.prepare(endless, "/endless")
    with ThreadPoolExecutor() as threads:
        read, write = threads.submit(loop, 1.0), threads.submit(loop, 1.0, store="y")
        wait_until(lambda: len(client._connection._in_flight) == 2)
        client.ping()
        os.kill(daemon.server_pid(), signal.SIGKILL)
        assert type(write.exception()) is tensord.ConnectionFailed
        assert type(read.exception()) is tensord.NotFound
    assert idle.put(3).item() == 3
    client.put([3, 4], "x")
    for use in (x.numpy, x.drop, lambda: x + 1):
        with pytest.raises(tensord.StaleHandle):
            use()
    with pytest.raises(tensord.ConnectionFailed):
        plain.ping()
    assert (plain.closed, client.closed) == (True, False)


def test_the_asyncio_client_repeats_only_what_changes_no_name(daemon):
    async def main():
        async with tensord.aio.connect(daemon.address, reconnect=True) as client:
            x, loop = await client.put([1, 2], "x"), await client.prepare(endless, "/endless")
            calls = asyncio.gather(loop(1.0), loop(1.0, store="y"), return_exceptions=True)
            await asyncio.gather(client.ping())
            os.kill(daemon.server_pid(), signal.SIGKILL)
            assert list(map(type, await calls)) == [tensord.NotFound, tensord.ConnectionFailed]
            await client.put([3, 4], "x")
            with pytest.raises(tensord.StaleHandle):
                await x.numpy()

    asyncio.run(main())


def test_patience_ends_and_so_does_a_closed_client(daemon):
    client = tensord.connect(daemon.address, reconnect=0.2)
    daemon.stop()
    with pytest.raises(tensord.ConnectionFailed, match="cannot connect"):
        client.ping()
    client.close()
    assert client.closed
