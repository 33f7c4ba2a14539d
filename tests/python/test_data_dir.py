"""--data-dir: what survives, what a full disk does, what stops the start, and the stored format."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import threading
import zlib
from pathlib import Path

import msgpack
import numpy as np
import pytest
import tensord
from daemons import fetch, run, wait_until
from model_files import scaler
from raw import dense, node
from test_preload import WEIGHTS

TABLE = np.arange(300 * 100, dtype="float32").reshape(300, 100)  # three chunks and a part


class Stored:
    """A daemon on a data folder, whose server can be killed."""

    def __init__(self, start_daemon, folder):
        self.start_daemon, self.folder = start_daemon, folder

    def start(self, *flags, **options):
        self.daemon = self.start_daemon("--data-dir", self.folder, *flags, **options)
        self.daemon.may_restart = True
        return self.daemon.connect()

    def kill(self):
        """Gives a connection to the next server."""
        before = self.daemon.log().count("restarting")
        os.kill(self.daemon.server_pid(), signal.SIGKILL)
        wait_until(lambda: self.daemon.log().count("restarting") > before)
        return self.daemon.connect()

    def stop(self):
        assert self.daemon.stop() == 0

    def sql(self, statement, *values):
        with contextlib.closing(
            sqlite3.connect(self.folder / "tensord.db", isolation_level=None)
        ) as database:
            return database.execute(statement, values).fetchall()


@pytest.fixture
def stored(start_daemon, tmp_path):
    return Stored(start_daemon, tmp_path / "data")


def contents(client):
    tensors = {entry["name"]: client.get(entry["name"]) for entry in client.list()["tensors"]}
    return {name: (x.dtype, x.shape, x.tobytes()) for name, x in tensors.items()}


def ref(name):
    return {"ref": name}


def test_shared_tensors_survive_and_the_others_do_not(stored):
    client = stored.start()
    values = [
        TABLE,
        np.asfortranarray(TABLE),
        np.zeros((0, 3), "int8"),
        np.complex128(1j),
        np.ones((1,) * 32, bool),
    ]
    for at, value in enumerate(values):
        client.put(value, f"/é\0{at}")
    client.put(TABLE, "/packed", pack=True)
    for name in ("/shrunk", "/dropped", "/expiring", "/graph"):
        client.put(TABLE, name)
    client.put(TABLE[:90], "/shrunk")
    client.prepare(lambda ops, x: ops.neg(x), "/graph")
    assert client.drop("/dropped") and not client.drop("/dropped")
    client.using(store=["/top", "private"]).top_k(TABLE, k=2)
    client.drop("private")
    expected, resident = contents(client), client.stats()["memory"]["resident"]
    client.put(1, "/expiring", ttl_ms=60_000)
    client.put(1, "private")
    del expected["/expiring"]

    client = stored.kill()
    assert contents(client) == expected and client.list()["graphs"] == ["/graph"]
    assert client.stats()["memory"]["resident"] == pytest.approx(resident - TABLE.nbytes, rel=0.05)
    stored.stop()
    assert contents(stored.start()) == expected


def test_any_series_of_updates_is_stored_as_it_is_in_memory(stored):
    client, random = stored.start(), np.random.default_rng(1)
    client.put(TABLE, "/a")
    client.put(TABLE, "/b", ttl_ms=60_000)
    for step in range(120):
        name, other = random.permutation(["/a", "/b"]).tolist()
        table, update = client.tensor(name), client.using(store=name)
        rows = random.random((random.choice([1, 3, 100]), 100), "float32")
        match random.integers(8):
            case 0:
                update.concatenate(table, rows, axis=0)
            case 1:
                update.index_add(table, random.integers(table.shape[0], size=len(rows)), rows, axis=0)
            case 2:
                update.dynamic_update_slice(table, rows[:1], [int(random.integers(table.shape[0])), 0])
            case 3:
                update.add(table, 1)
            case 4:
                update.slice(table, starts=[0], ends=[max(table.shape[0] - len(rows), 100)])
            case 5:
                update.reshape(client.tensor(other), shape=[-1, 100])
            case 6:
                nodes = [node("index_add", [ref(x), [7], rows[:1]], x, axis=0) for x in (name, other)]
                client.request("run", {"nodes": nodes, "outputs": [name, other], "store": [other, name]})
            case 7:
                with pytest.raises(tensord.IndexOutOfBounds):
                    update.index_add(table, [0, 10**6], TABLE[:2], axis=0)
        if step % 20 == 19:
            expected = contents(client)
            client = stored.kill()
            assert contents(client) == expected


def test_a_row_costs_about_a_chunk(stored):
    client = stored.start()
    table, update = client.put(np.zeros((20_000, 100), "float32"), "/table"), client.using(store="/table")
    threads = Path(f"/proc/{stored.daemon.server_pid()}/task").iterdir()
    (writer,) = [thread for thread in threads if (thread / "comm").read_text() == "tensord-writer\n"]

    def traffic():
        counts = dict(line.split(": ") for line in (writer / "io").read_text().splitlines())
        return int(counts["rchar"]) + int(counts["wchar"])

    before = traffic()
    for row in range(10):
        update.index_add(table, [row * 1000], TABLE[:1], axis=0)
        update.concatenate(table, TABLE[:1], axis=0)
    assert traffic() - before < 20 * 3 * 32768


def test_names_that_are_written_together_survive_together(stored):
    client = stored.start()
    client.put(np.zeros((0, 100), "float32"), "/rows")
    client.put(np.zeros(1, "int64"), "/count")
    nodes = [
        node("concatenate", [ref("/rows"), TABLE[:1]], "rows", axis=0),
        node("add", [ref("/count"), 1], "count"),
    ]
    body = {"nodes": nodes, "outputs": ["rows", "count"], "store": ["/rows", "/count"]}
    acknowledged = []

    def write(client):
        with contextlib.suppress(tensord.ConnectionFailed):
            while True:
                acknowledged.append(client.request("run", body)["outputs"][0]["shape"][0])

    for _ in range(4):
        writers = [threading.Thread(target=write, args=[stored.daemon.connect()]) for _ in range(3)]
        goal = len(acknowledged) + 30
        for writer in writers:
            writer.start()
        wait_until(lambda goal=goal: len(acknowledged) > goal)
        client = stored.kill()
        for writer in writers:
            writer.join()
        rows = client.get("/rows")
        assert len(rows) == client.get("/count")[0] >= max(acknowledged) and (rows == TABLE[0]).all()


def test_the_log_stays_short_under_servers_that_die_young(stored):
    client = stored.start()
    for step in range(5):
        client.put(np.full(9 << 20, step, "uint8"), "/large")
        client = stored.kill()
    assert (stored.folder / "tensord.db-wal").stat().st_size < 30 << 20
    assert (client.get("/large") == 4).all()


def test_graphs_and_models_survive_with_what_they_captured(stored, tmp_path):
    client = stored.start("--shm-dir", tmp_path)
    memory = client.shared_memory(tmp_path, 1 << 20)
    shared = memory.array(TABLE.T).T
    client.put(TABLE, "private")
    client.put(np.float32(1), "/offset")
    place = client._locate(shared)
    constants = {"none": None, "two": 2, "sent": TABLE, "named": ref("private"), "shared": place}
    nodes = [
        node("add", "sent named", "a"),
        node("add", ["shared", TABLE], "b"),
        node("mul", "x two", "c"),
        node("add", ["c", ref("/offset")], "d"),
    ]
    client.request(
        "prepare", {"name": "/g", "nodes": nodes, "outputs": ["a", "b", "d"], "constants": constants}
    )
    (tmp_path / "m.onnx").write_bytes(scaler(0, "factor"))
    (tmp_path / "factor").write_bytes(np.float32([3]).tobytes())
    signature = client.load(tmp_path / "m.onnx", "/m").signature
    client.prepare(lambda ops, x: ops.relu(x), "/batched", batch=4)
    client.put(np.float32(5), "/offset")
    shared[:] = 0

    client = stored.kill()
    a, b, d = client.run("/g", x=np.float32(1))
    assert (a == 2 * TABLE).all() and (b == 2 * TABLE).all() and d == 7
    assert client.describe("/m") == signature and client.run("/m", x=[2]) == 6
    assert client.describe("/batched")["batch"] == 4


def test_what_a_client_wrote_or_dropped_wins_over_a_file(stored, tmp_path):
    (tmp_path / "w").write_bytes(WEIGHTS)
    for name in "gh":
        (tmp_path / name).write_text(json.dumps({"nodes": [node("neg", "x", "y")], "outputs": ["y"]}))
    flags = [
        f"--preload={file}" for file in (tmp_path / "w", f"same={tmp_path}/w", tmp_path / "g", tmp_path / "h")
    ]
    client = stored.start(*flags)
    client.using(store="/layer.weight").index_add(client.tensor("/layer.weight"), [1], [[1, 1, 1]], axis=0)
    client.drop("/layer.bias")
    client.prepare(lambda ops, x: ops.abs(x), "/g")
    expected = contents(client)
    assert stored.sql("SELECT count(*) FROM names") == [(3,)]

    (tmp_path / "g").touch()
    stored.daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: " reloaded" in stored.daemon.log())
    assert client.run("/g", x=1) == 1
    client = stored.kill()
    assert contents(client) == expected and (client.run("/g", x=1), client.run("/h", x=1)) == (1, -1)
    assert stored.daemon.log().count("preload_overridden") == 4

    stored.stop()
    stored.sql("DELETE FROM names WHERE name LIKE '/layer%'")
    client = stored.start(*flags)
    assert client.get("/layer.bias") == -1 and client.get("/layer.weight")[1, 0] == 3


def test_a_write_that_the_disk_refuses_changes_nothing(stored):
    client = stored.start("--http", "127.0.0.1:0", launcher=["prlimit", f"--fsize={1 << 20}"])
    table, other = client.put(TABLE, "/table"), client.put(TABLE, "/other")
    client.prepare(lambda ops, x: ops.neg(x), "/g")
    expected, large = contents(client), np.ones((4000, 100), "float32")
    nodes = [
        node("index_add", [ref("/other"), [0], TABLE[:1]], "a", axis=0),
        node("concatenate", [ref("/table"), large], "b", axis=0),
    ]
    for write in (
        lambda: client.put(large, "/table"),
        lambda: client.put(large, "/new"),
        lambda: client.prepare(lambda ops, x: ops.add(x, large), "/g"),
        lambda: client.request("run", {"nodes": nodes, "outputs": ["a", "b"], "store": ["/other", "/table"]}),
    ):
        with pytest.raises(tensord.Overloaded, match=r"--data-dir.*too large") as refusal:
            write()
        assert refusal.value.details == {"cause": "disk"}
        assert contents(client) == expected and client.run("/g", x=1) == -1
    assert "tensord_disk_failures_total 4\n" in fetch(stored.daemon, "/metrics")[1]

    with pytest.raises(tensord.Overloaded):
        for _ in range(100):
            client.using(store="/table").concatenate(table, TABLE[:50], axis=0)
    assert other.drop()
    client.using(store="/table").concatenate(table, TABLE[:50], axis=0)
    expected = contents(client)
    assert contents(stored.kill()) == expected


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def flip_an_element(stored):
    path = stored.folder / "tensord.db"
    overwrite(path, path.read_bytes().index(TABLE[200, 5:7].tobytes()), b"\x01")


REFUSALS = {
    "chunk 2 is damaged": flip_an_element,
    "chunk 3 is damaged or missing": lambda stored: stored.sql("DELETE FROM chunks WHERE position = 3"),
    "its row is damaged": lambda stored: stored.sql("UPDATE names SET shape = '[100,300]'"),
    "newer format version 2": lambda stored: stored.sql("PRAGMA user_version = 2"),
    "not a store of tensord's": lambda stored: stored.sql("PRAGMA application_id = 1"),
    "damaged: it is empty": lambda stored: os.truncate(stored.folder / "tensord.db", 0),
    "damaged: file is not": lambda stored: overwrite(stored.folder / "tensord.db", 0, b"junk"),
    "db is damaged": lambda stored: os.truncate(stored.folder / "tensord.db", 40_000),
    "is damaged: ": lambda stored: overwrite(stored.folder / "tensord.db", 4096, bytes(4096)),
    "budget is too small": lambda stored: None,
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_store_that_cannot_be_served_stops_the_start_and_is_left_alone(build, stored, cause):
    client = stored.start()
    client.put(TABLE, "/table")
    client.put(np.zeros(3 << 20 if "budget" in cause else 1, "uint8"), "/more")
    stored.stop()
    REFUSALS[cause](stored)
    before = (stored.folder / "tensord.db").read_bytes()
    result = run(build, "--listen", "127.0.0.1:0", "--data-dir", stored.folder, "--max-memory", "3M")
    assert result.returncode == 1 and cause in result.stderr and str(stored.folder) in result.stderr
    assert (stored.folder / "tensord.db").read_bytes() == before


def test_a_second_daemon_is_refused(build, stored):
    client = stored.start()
    result = run(build, "--listen", "127.0.0.1:0", "--data-dir", stored.folder)
    assert result.returncode == 1 and "in use by another daemon" in result.stderr
    client.put(1, "/one")


def test_a_backup_of_a_running_daemon_can_be_served(stored, start_daemon, tmp_path):
    client = stored.start()
    client.put(TABLE, "/table")
    expected = contents(client)
    (tmp_path / "copy").mkdir()
    stored.sql("VACUUM INTO ?", str(tmp_path / "copy/tensord.db"))
    client.drop("/table")
    assert contents(start_daemon("--data-dir", tmp_path / "copy").connect()) == expected


def test_the_format_is_as_documented(stored):
    client = stored.start()
    client.put(TABLE, "/table")
    body = {"nodes": [node("add", "x k", "y")], "outputs": ["y"], "constants": {"k": dense(TABLE)}}
    client.request("prepare", {"name": "/g", **body})
    values = {}
    for owner, *columns, crc in stored.sql(
        "SELECT id, name, kind, dtype, shape, packed, bytes, crc FROM names"
    ):
        assert zlib.crc32(" ".join("" if x is None else str(x) for x in columns).encode()) == crc % 2**32
        chunks = stored.sql("SELECT position, crc, data FROM chunks WHERE owner = ? ORDER BY position", owner)
        assert all(zlib.crc32(data, position) == crc % 2**32 for position, crc, data in chunks)
        assert {len(data) for *_, data in chunks[:-1]} == {32768}
        values[tuple(columns[:4])] = b"".join(data for *_, data in chunks)
    assert values["/table", "tensor", "float32", "[300,100]"] == TABLE.tobytes()
    assert msgpack.unpackb(values["/g", "graph", None, None]) == [2, "prepare", [body]]


def test_a_store_of_version_1_opens(stored, tmp_path):
    """The file is never made again: each release must read what the first one wrote."""
    stored.folder.mkdir()
    shutil.copyfile(Path(__file__).with_name("stores") / "version1.db", stored.folder / "tensord.db")
    (tmp_path / "w").write_bytes(WEIGHTS)
    client = stored.start("--preload", tmp_path / "w")
    assert set(contents(client)) == {"/layer.weight", "/table", "/packed", "/scalar", "/empty"}
    np.testing.assert_array_equal(client.get("/table"), TABLE[:90])
    assert (client.get("/scalar"), client.get("/empty").shape) == (1j, (0, 3))
    np.testing.assert_array_equal(client.run("/graph", x=np.float32([[1, 0]])), [[1, 3]])
    assert client.run("/model", x=[2]) == 6 and client.describe("/model")["batch"] == 8
    client.using(store="/table").concatenate(client.tensor("/table"), TABLE[90:], axis=0)
    np.testing.assert_array_equal(stored.kill().get("/table"), TABLE)
