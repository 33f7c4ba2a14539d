"""tensord-bench: that it sends what it says, and that its figures mean what they say."""

import json
import os
import signal
import socket
import struct
import threading
import time

import msgpack
import pytest
from daemons import PATIENCE_SECONDS
from tools import Tool

ADD = ("--op", "add", "--shape", "16")
GRAPH = {"nodes": [{"op": "matmul", "inputs": ["x", "w"], "outputs": ["y"]}], "outputs": ["y"]}


@pytest.fixture(scope="module")
def daemon(start_session_daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shm")
    started = start_session_daemon("--workers", 2, "--debug-ops", "--shm-dir", folder)
    started.shm_folder = folder
    return started


@pytest.fixture
def bench(daemon, tmp_path):
    (tmp_path / "graph.json").write_text(json.dumps({**GRAPH, "constants": {"w": [[1], [2]]}}))
    return Tool("tensord-bench", daemon.address, tmp_path)


def finish(process):
    report = json.loads(process.communicate(timeout=PATIENCE_SECONDS)[0])
    return process.returncode, report


def wait_for_load(daemon):
    with daemon.connect() as client:
        asked, before = 0, client.stats()["requests"]
        while client.stats()["requests"] < before + (asked := asked + 1) + 50:
            assert asked < 200 * PATIENCE_SECONDS
            time.sleep(0.005)


@pytest.mark.parametrize("mode", [("--pipeline", 8), ("--rate", 5000)])
def test_its_count_is_the_daemons(bench, daemon, mode):
    with daemon.connect() as client:
        before = client.stats()["requests"]
        report = bench.json(*ADD, *mode, "--connections", 5, "--threads", 2, "--duration", 0.2, "--verify")
        counted = client.stats()["requests"] - before - 1
    assert report["requests_sent"] == report["replies_received"] == counted - report["setup_requests"] > 0
    assert report["errors"] == report["mismatches"] == 0
    assert report["requests_per_second"] * report["seconds"] <= report["requests_sent"]
    latency = report["latency_us"]
    assert 0 < latency["p50"] <= latency["p99"] <= latency["p99.99"] <= latency["max"]
    if "--rate" in mode:
        assert report["requests_sent"] + report["requests_unsent"] == 1100


def test_a_paused_daemon_shows_in_every_request_that_it_held_up(start_daemon, tmp_path):
    daemon = start_daemon()
    bench = Tool("tensord-bench", daemon.address, tmp_path)
    processes = [daemon.process.pid, daemon.server_pid()]
    # One request in flight: counted from the real send time, only that one would be slow.
    process = bench.start(*ADD, "--rate", 2000, "--pipeline", 1, "--requests", 3000, "--json")
    wait_for_load(daemon)
    try:
        for each in processes:
            os.kill(each, signal.SIGSTOP)
        time.sleep(1)
    finally:
        for each in processes:
            os.kill(each, signal.SIGCONT)
    code, report = finish(process)
    assert (code, report["replies_received"]) == (0, 3000)
    assert report["latency_us"]["p99"] > 900_000 and report["latency_us"]["p90"] > 700_000


def test_a_rate_beyond_the_daemon_is_accounted_for(bench):
    report = bench.json(
        *("--op", "debug_sleep", "ms=2", "--rate", 20000, "--connections", 20, "--pipeline", 2),
        *("--duration", 0.2, "--warmup", 0),
    )
    assert report["requests_sent"] == report["replies_received"] < 2000
    assert report["requests_sent"] + report["requests_unsent"] == 4000


@pytest.mark.parametrize(
    "words",
    [
        "--op ping",
        "--op matmul --shape 3x4 --shape 4,5 --dtype int32 semiring=plus_times --verify",
        "--op mul --shape 100000 2.5 --pipeline 4 --verify",
        "--op index_select --shape 9,4 --shape 50 axis=0 --resident",
        "--op select --shape 8 --resident --store",
        "--op svd --shape 4,4 --shm-dir SHM",
        "--op relu --shape 8 --shm-dir SHM --store",
        "--graph graph.json --shape x=3,2 --verify",
        "--graph graph.json x=[[1,2]] --store",
    ],
)
def test_kinds_of_load(bench, daemon, words):
    words = words.replace("SHM", str(daemon.shm_folder)).split()
    report = bench.json(*words, "--connections", 2, "--requests", 20)
    assert (report["replies_received"], report["errors"]) == (20, 0)
    assert sum(bar["count"] for bar in report["histogram"]) == 20
    assert not list(daemon.shm_folder.iterdir())


def test_a_mix_keeps_its_weights_and_errors_are_counted_by_code(bench, tmp_path):
    mix = [
        {"weight": 7, "op": "reduce_sum", "shapes": [[2, 3]], "config": {"axes": [1]}},
        {"weight": 2, "graph": "graph.json", "shapes": ["x=3,2"], "dtype": "float64"},
        {"op": "inv", "inputs": ["[[0]]"]},
    ]
    (tmp_path / "mix.json").write_text(json.dumps(mix))
    assert "singular_matrix" in bench.fails(1, "--mix", "mix.json")
    report = bench.json("--mix", "mix.json", "--requests", 1000, "--pipeline", 8, "--keep-going")
    assert report["sent_by_entry"] == pytest.approx([700, 200, 100], abs=3)
    assert report["errors_by_code"] == {"singular_matrix": report["errors"]}
    assert report["errors"] == report["sent_by_entry"][2]


def test_the_report_for_people(bench):
    text = bench("--op", "debug_sleep", "ms=2", "--requests", 5, "--timing")
    assert "5 sent, 5 replies, 0 errors" in text and "p99.99" in text and "#" in text
    assert float(text.split("run us")[1].split()[1]) >= 2000


def test_the_sweep_ends_between_a_pass_and_a_failure(bench):
    sleeping = ("--op", "debug_sleep", "ms=5", "--duration", 0.05, "--pipeline", 1, "--rate", 40)
    report = bench.json(*sleeping, "--sweep-p99", 60_000_000)
    passed = [trial["offered_rate"] for trial in report["sweep"] if trial["passed"]]
    assert report["highest_rate"] == report["offered_rate"] == max(passed) < 300
    assert min(trial["offered_rate"] for trial in report["sweep"] if not trial["passed"]) <= 1.05 * max(
        passed
    )
    assert json.loads(bench.run(*sleeping, "--sweep-p99", 1000, "--json").stdout)["highest_rate"] == 0


def test_an_interrupt_ends_the_run_with_a_report(bench, daemon):
    process = bench.start(*ADD, "--duration", 600, "--warmup", 0, "--json")
    wait_for_load(daemon)
    process.send_signal(signal.SIGINT)
    code, report = finish(process)
    assert code == 0 and report["requests_sent"] == report["replies_received"] > 0


@pytest.fixture
def against_impostor(tmp_path):
    """Runs the tool against a server that answers `count` requests, each with another value."""

    def serve(listener, count, hangs_up):
        with listener.accept()[0] as peer, peer.makefile("rb", buffering=0) as stream:
            for index, (_, msgid, _, _) in enumerate(msgpack.Unpacker(stream)):
                output = {"dtype": "int32", "shape": [], "data": struct.pack("<i", index)}
                if index < count:
                    peer.sendall(msgpack.packb([1, msgid, None, {"outputs": [output]}]))
                elif hangs_up:
                    return

    def run(count, hangs_up, *words):
        name = f"/tmp/tensord-impostor-{os.getpid()}"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(name)
            listener.listen()
            threading.Thread(target=serve, args=(listener, count, hangs_up), daemon=True).start()
            try:
                return finish(Tool("tensord-bench", f"unix:{name}", tmp_path).start(*ADD, *words, "--json"))
            finally:
                os.unlink(name)

    return run


def test_verify_notices_replies_that_differ(against_impostor):
    code, report = against_impostor(100, True, "--requests", 10, "--verify")
    assert (code, report["mismatches"]) == (1, 10)


@pytest.mark.parametrize(("hangs_up", "error"), [(True, "connection_lost"), (False, "timed_out")])
def test_a_daemon_that_stops_answering(against_impostor, hangs_up, error):
    code, report = against_impostor(5, hangs_up, "--duration", 600, "--timeout", 60 if hangs_up else 0.5)
    assert (code, report["errors_by_code"]) == (3, {error: 1})
    assert (report["requests_sent"], report["replies_received"]) == (4, 3)


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("", 2, "give one of"),
        ("--op add", 2, "add needs 2 inputs"),
        ("--op add --shape 2,x", 2, "not a shape"),
        ("--op add --shape 1 --rate fast", 2, "--rate takes a number"),
        ("--op add --shape 1 --threads 2", 2, "at least as many"),
        ("--op add --shape 1 --verify --store", 2, "--verify needs"),
        ("--mix graph.json", 2, "a mix is a list"),
        ("--op addd --shape 1", 1, "unknown_op"),
        ("--op add --shape 1 --connect unix:absent", 3, "cannot connect"),
        ("--op add --shape 1 --shm-dir absent", 4, "cannot make shared memory"),
    ],
)
def test_exit_codes(bench, words, code, message):
    assert message in bench.fails(code, *words.split())
