"""The asyncio client."""

import asyncio

import numpy as np
import pytest
import tensord
import tensord.aio
from daemons import port_of
from model_files import scaler


def endless(ops, x):
    return ops.while_loop(lambda state: state != 0, lambda state: -state, x)


def with_client(address, check):
    async def main():
        async with tensord.aio.connect(address) as client:
            await asyncio.wait_for(check(client), 120)

    asyncio.run(main())


def test_ops_names_graphs_and_models(shared_daemon, tmp_path):
    (tmp_path / "model.onnx").write_bytes(scaler(2))

    async def check(client):
        x = await client.put(np.float32([1, 9, 5]))
        values, indices = await client.top_k(await client.resident.add(x, 1), 2)
        assert (values.tolist(), indices.tolist()) == ([10, 6], [1, 2])
        assert [entry["name"] for entry in (await client.list("~"))["tensors"]] == [x.name]
        model = await client.load(tmp_path / "model.onnx")
        assert (await model(x)).tolist() == [2, 18, 10]
        square = await client.prepare(lambda ops, y: y * y)
        assert (await square(x)).tolist() == [1, 81, 25]
        assert await x.drop()
        with pytest.raises(tensord.NotFound):
            await x.numpy()

    with_client(shared_daemon.address, check)


def test_tasks_pipeline_in_order_behind_a_large_request(shared_daemon):
    async def check(client):
        large, count = np.arange(5_000_000, dtype=np.int32), await client.put(0, "count")
        steps = [client.call("add", count, 1, store="count") for _ in range(2000)]
        negated, *_, total = await asyncio.gather(client.neg(large), *steps, count.numpy())
        assert total == 2000
        assert np.array_equal(negated, -large)

    with_client(shared_daemon.address, check)


def test_a_deadline_a_cancel_and_close_stop_the_work(start_daemon):
    daemon = start_daemon("--listen", "127.0.0.1:0", "--workers", 2)
    other = daemon.connect()

    async def check(client):
        loop = await client.prepare(endless)
        with pytest.raises(tensord.DeadlineExceeded):
            await loop(1.0, deadline_ms=20)
        for error in (asyncio.CancelledError, tensord.ConnectionFailed):
            running = asyncio.ensure_future(loop(1.0, store="/turn"))
            await asyncio.gather(client.ping())
            if error is asyncio.CancelledError:
                running.cancel()
            else:
                await client.close()
            with pytest.raises(error):
                await running
            other.put(1, "/turn")  # it waits for as long as the loop runs

    with_client(f"127.0.0.1:{port_of(daemon, 'RPC')}", check)
