"""Updates of resident tensors: in place, all or nothing, and beside readers.

Each daemon has room for its tables and for no copy of one.
"""

import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from raw import RawClient, arrays, dense, graph, node, subgraph

ROWS, WIDTH = 20_000, 128  # 20 MB of float64
TABLE, IDS = {"ref": "/table"}, {"ref": "/ids"}


@pytest.fixture
def daemon(start_daemon):
    daemon = start_daemon("--max-memory", "30M", "--workers", 2, "--debug-ops")
    client = RawClient(daemon)
    client.call("iota", {"config": {"shape": [ROWS, WIDTH], "dtype": "float64"}, "store": "/table"})
    client.call("iota", {"config": {"shape": ROWS}, "store": "/ids"})
    return daemon


@pytest.fixture
def raw(daemon):
    return RawClient(daemon)


def total(raw, tensor=TABLE):
    return arrays(raw.call("reduce_sum", {"inputs": [tensor]}))[0]


FIRST_TOTAL = WIDTH * sum(range(ROWS))
WINDOWS = {"update_window_dims": [1], "inserted_window_dims": [0], "scatter_dims_to_operand_dims": [0, 1]}
UPDATES = {
    "rows": (node("index_add", [TABLE, [7, 19_999, 7], 1], "t"), 3 * WIDTH),
    "columns": (node("index_add", [TABLE, [5], 2], "t", axis=1), None),
    "window": (node("dynamic_update_slice", [TABLE, np.full((3, 2), 9.0), [0, 126]], "t"), 54 - 6),
    "scatter": (
        node(
            "scatter",
            [TABLE, [[1, 500, -4], [126, -1, 0]], np.ones((3, 4))],
            "t",
            index_vector_dim=0,
            **WINDOWS,
        ),
        2 + 3,
    ),
    "append": (node("concatenate", [TABLE, np.ones((1000, WIDTH))], "t"), 1000 * WIDTH),
}


@pytest.mark.parametrize("kind", ["rows", "window", "scatter", "append"])
def test_two_tensors_change_in_place_and_all_or_nothing(raw, kind):
    update, gain = UPDATES[kind]

    def request(index):
        nodes = [update, node("reduce_sum", "t", "sum"), node("index_add", [IDS, [index], 1], "i")]
        return {**graph(nodes, "t i sum"), "store": ["/table", "/ids", None]}

    assert raw.refusal("run", request(ROWS))["code"] == "index_out_of_bounds"
    assert (total(raw), total(raw, IDS)) == (FIRST_TOTAL, sum(range(ROWS)))
    assert raw.call("run", request(3))["outputs"][2]["data"] == np.float64(FIRST_TOTAL + gain).tobytes()
    assert (total(raw), total(raw, IDS)) == (FIRST_TOTAL + gain, sum(range(ROWS)) + 1)


def test_a_name_may_be_read_before_its_update(raw):
    nodes = [node("reduce_sum", [TABLE], "old"), UPDATES["append"][0]]
    raw.call("run", {**graph(nodes, "old t"), "store": [None, "/table"]})
    assert total(raw) == FIRST_TOTAL + UPDATES["append"][1]


def test_a_refusal_for_the_undo_record_changes_nothing(raw):
    nodes = [UPDATES["columns"][0], node("reduce_sum", "t", "sum")]
    assert (
        "--max-memory" in raw.refusal("run", {**graph(nodes, "t sum"), "store": ["/table", None]})["message"]
    )
    assert total(raw) == FIRST_TOTAL


def test_a_deadline_undoes_the_updates_of_a_loop(raw):
    forever = subgraph("t", [node("identity", [True], "go")], "go")
    loop = node(
        "while", [TABLE], "y", cond=forever, body=subgraph("t", [node("index_add", ["t", [3], 1], "u")], "u")
    )
    error = raw.refusal("run", {**graph([loop], "y"), "store": "/table", "deadline_ms": 100})
    assert (error["code"], total(raw)) == ("deadline_exceeded", FIRST_TOTAL)


def test_the_old_value_can_still_be_read_after_its_update(start_daemon):
    raw = RawClient(start_daemon())
    raw.call("zeros", {"config": {"shape": 100_000}, "store": "/table"})
    nodes = [node("index_add", [TABLE, [0], 1], "t"), node("reduce_sum", [TABLE], "old")]
    assert raw.call("run", {**graph(nodes, "t old"), "store": ["/table", None]})["outputs"][1][
        "data"
    ] == bytes(8)


def test_a_tensor_grows_from_nothing_row_by_row(raw):
    raw.call("zeros", {"config": {"shape": [0, 100]}, "store": "log"})
    resident = raw.call("stats", {})["memory"]["resident"]
    for at in range(3000):
        raw.send(
            "concatenate", {"inputs": [{"ref": "log"}, dense(np.full((1, 100), float(at)))], "store": "log"}
        )
        assert raw.receive()[2] is None
    assert_array_equal(
        arrays(raw.call("get", {"name": "log"}))[0], np.repeat(np.arange(3000.0), 100).reshape(-1, 100)
    )
    assert raw.call("stats", {})["memory"]["resident"] == resident + 3000 * 800


def test_readers_see_whole_moments_and_nobody_fails_or_starves(daemon, raw):
    sums, is_done = [[], []], threading.Event()

    def read(seen):
        reader = RawClient(daemon)
        nodes = [node("reduce_sum", [TABLE], "a"), node("reduce_sum", [IDS], "b")]
        while not is_done.is_set() or len(seen) < 5:
            seen.append(arrays(reader.call("run", graph(nodes, "a b"))))

    readers = [threading.Thread(target=read, args=(seen,)) for seen in sums]
    for reader in readers:
        reader.start()
    try:
        for at in range(40):
            if at % 2:
                nodes = [node("index_add", [TABLE, [at], 1], "t"), node("index_add", [IDS, [at], 1], "i")]
            else:
                nodes = [
                    node("concatenate", [TABLE, np.ones((1, WIDTH))], "t"),
                    node("concatenate", [IDS, [1]], "i"),
                ]
            raw.call("run", {**graph(nodes, "t i"), "store": ["/table", "/ids"]})
    finally:
        is_done.set()
        for reader in readers:
            reader.join()
    assert all(len(seen) >= 5 and all(table == WIDTH * ids for table, ids in seen) for seen in sums)
    assert total(raw) == FIRST_TOTAL + 40 * WIDTH


def test_a_writer_behind_a_slow_reader_lets_other_readers_pass(daemon, raw):
    slow, writer = RawClient(daemon), RawClient(daemon)
    nodes = [node("debug_sleep", [], "nap", ms=60_000), node("reduce_sum", [TABLE], "sum")]
    reading = slow.send("run", graph(nodes, "nap sum"))
    while raw.call("stats", {})["running"] == 0:
        pass
    writer.send("index_add", {"inputs": [TABLE, [0], 1], "store": "/table"})
    for _ in range(3):
        assert total(raw) == FIRST_TOTAL
    slow.send("cancel", {"id": reading})
    assert writer.receive()[2] is None
    assert total(raw) == FIRST_TOTAL + WIDTH
