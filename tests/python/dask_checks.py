"""tensord.dask on Dask's threads. scripts/check-python-package installs Dask and runs this."""

import os
import signal

import dask
import dask.array as da
import numpy as np
import pytest
import tensord
import tensord.dask
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def daemon(start_daemon, monkeypatch):
    started = start_daemon()
    monkeypatch.setenv("TENSORD_ADDRESS", started.address)
    with dask.config.set(scheduler="synchronous"):
        yield started
    tensord.dask.local_client().close()


@pytest.mark.parametrize("dtype", ["int8", "float32", "complex128"])
@pytest.mark.parametrize("inner_chunk", [1, 7, 50])
def test_matmul_with_blocks_that_do_not_line_up(dtype, inner_chunk):
    a, b = RANDOM.integers(-9, 9, (11, 50)).astype(dtype), RANDOM.integers(-9, 9, (50, 6)).astype(dtype)
    product = tensord.dask.matmul(da.from_array(a, (4, inner_chunk)), da.from_array(b, (50, 4)))
    assert (product.shape, product.dtype) == ((11, 6), dtype)
    assert_array_equal(product.compute(), a @ b, strict=True)


@pytest.mark.parametrize("rows", [(40,), (20, 17, 3), (2,) * 20])
def test_qr_with_blocks_shorter_than_they_are_wide(rows):
    a = RANDOM.standard_normal((40, 5))
    q, r = da.compute(*tensord.dask.qr(da.from_array(a, (rows, 5))))
    assert_allclose(q @ r, a, atol=1e-13)
    assert_allclose(q.T @ q, np.eye(5), atol=1e-13)
    assert_array_equal(r, np.triu(r))


def test_map_blocks_with_settings_and_a_new_layout():
    x = np.arange(24.0).reshape(6, 4)
    blocks = da.from_array(x, (4, 4))
    sums = tensord.dask.map_blocks("reduce_sum", blocks, dtype=x.dtype, config={"axes": 1}, drop_axis=1)
    assert_array_equal(sums.compute(), x.sum(1))
    graphs = [tensord.trace(lambda ops, x, factor=factor: x * factor) for factor in (2, 3)]
    twice, thrice = da.compute(*(tensord.dask.map_blocks(graph, blocks, dtype=x.dtype) for graph in graphs))
    assert_array_equal([twice, thrice], [2 * x, 3 * x])


def test_forked_workers_do_not_share_the_parents_connection():
    parent = tensord.dask.local_client()
    x = np.arange(400.0).reshape(100, 4)
    negated = tensord.dask.map_blocks("neg", da.from_array(x, (1, 4)), dtype=x.dtype)
    with dask.config.set({"multiprocessing.context": "fork"}):
        assert_array_equal(negated.compute(scheduler="processes", num_workers=3), -x)
    assert parent.add(1, 1) == 2


@pytest.mark.parametrize("metric", ["dot", "cosine", "l2"])
@pytest.mark.parametrize("k", [4, 40])
def test_a_cut_table_gives_the_hits_of_the_whole(metric, k):
    table, scales = RANDOM.integers(-1, 2, (30, 3), "int8"), RANDOM.integers(1, 3, 30).astype("float32")
    queries, keep = RANDOM.standard_normal((5, 3), "float32"), RANDOM.random(30) < 0.7
    tensord.dask.put_table(da.ones((50, 3), chunks=9), "/t")
    tensord.dask.put_table(da.from_array(table, ((2, 17, 11), 2)), "/t", da.from_array(scales, 8))
    whole = tensord.dask.local_client().nearest(queries, table, keep, scales, k=k, metric=metric)
    for got, expected in zip(
        tensord.dask.nearest(queries, "/t", keep, k=k, metric=metric), whole, strict=True
    ):
        assert_array_equal(got, expected, strict=True)


def test_a_table_with_a_lost_part_is_not_searched():
    tensord.dask.put_table(da.ones((6, 2), chunks=2), "/t")
    tensord.dask.local_client().drop("/t/4-6-6/vectors")
    with pytest.raises(tensord.NotFound, match=r"\[\(0, 2\), \(2, 4\)\]"):
        tensord.dask.nearest(np.ones(2), "/t", k=1)
    tensord.dask.drop_table("/t")
    assert tensord.dask.local_client().list()["tensors"] == []


def test_refusals():
    ones = da.ones((6, 4), chunks=2)
    with pytest.raises(ValueError, match="shapes"):
        tensord.dask.matmul(ones, ones)
    with pytest.raises(TypeError, match="one dtype"):
        tensord.dask.matmul(ones, ones.T.astype("float32"))
    with pytest.raises(ValueError, match="one column of blocks"):
        tensord.dask.qr(ones)
    with pytest.raises(tensord.SingularMatrix):
        tensord.dask.map_blocks("inv", ones, dtype=ones.dtype).compute()


def test_a_block_outlasts_a_restart(daemon):
    daemon.may_restart = True
    os.kill(tensord.dask.local_client().info()["pid"], signal.SIGKILL)
    assert tensord.dask.map_blocks("neg", da.ones(4, chunks=2), dtype="float64").sum().compute() == -4
