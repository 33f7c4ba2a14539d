"""The daemon as its operator sees it: flags, addresses, signals, limits, HTTP and logs."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tensord
from daemons import fetch, port_of, run, wait_until
from raw import RawClient


def test_flags_win_over_variables(start_daemon):
    env = {
        "TENSORD_WORKERS": "3",
        "TENSORD_MAX_MEMORY": "1G",
        "TENSORD_ISA": "baseline",
        "TENSORD_DEBUG_OPS": "1",
    }
    client = start_daemon("--max-memory=1.5Gi", env=env).connect()
    info = client.info()
    assert (info["workers"], info["limits"]["max_memory"], info["isa"]) == (3, 3 << 29, "baseline")
    assert client.ops("debug_sleep")


def test_openblas_starts_no_threads(start_daemon):
    daemon = start_daemon("--workers", 3, env={"OPENBLAS_NUM_THREADS": "4", "OMP_NUM_THREADS": "4"})
    pid = daemon.connect().info()["pid"]
    variables = set(Path(f"/proc/{pid}/environ").read_text().split("\0"))
    assert {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", "OMP_PROC_BIND=false"} <= variables
    assert len(os.listdir(f"/proc/{daemon.process.pid}/task")) == 1


def test_every_flag_is_documented(build):
    flags = set(re.findall(r"^  (--[a-z-]+)", run(build, "--help").stdout, re.MULTILINE))
    root = Path(__file__).resolve().parents[2]
    assert len(flags) > 20
    for page in ("docs/daemon.md", "docs/man/tensord.8", "deploy/completion/tensord"):
        text = (root / page).read_text().replace("\\-", "-")
        assert not {flag for flag in flags if flag not in text}, page


@pytest.mark.parametrize(
    ("flags", "env", "status", "words"),
    [
        (["--worker", "2"], {}, 2, "nearest flag is --workers"),
        (["--workers", "65"], {}, 2, "from 1 to 64"),
        (["--batch", "m=0"], {}, 2, "as in embed=32"),
        (["--data-dir", "/dev/null"], {}, 1, "Not a directory"),
        (["--workers"], {}, 2, "needs a value"),
        ([], {"TENSORD_MAX_MEMORY": "lots"}, 2, 'TENSORD_MAX_MEMORY is "lots"'),
        (["--listen", "0.0.0.0:0"], {}, 1, "--no-auth"),
        (["--listen", "unix:/" + "x" * 200], {}, 1, "107 bytes"),
        (["--token-file", "/dev/null"], {}, 1, "empty"),
        (["--shm-dir", "/dev/null"], {}, 1, "Not a directory"),
    ],
)
def test_a_bad_start_says_why(build, flags, env, status, words):
    result = run(build, "--listen", "127.0.0.1:0", *flags, env=env)
    assert result.returncode == status and words in result.stderr


def test_a_live_socket_or_another_file_is_never_replaced(build, start_daemon):
    daemon = start_daemon("--socket-mode", "660")
    assert daemon.socket_path.stat().st_mode & 0o777 == 0o660
    assert "another process is listening" in run(build, "--listen", daemon.address).stderr
    assert "not a socket" in run(build, "--listen", f"unix:{daemon.folder}/log").stderr
    daemon.connect().ping()


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_tcp_has_no_shared_memory(start_daemon, tmp_path, host):
    try:
        socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        pytest.skip(f"this machine has no {host}")
    daemon = start_daemon("--listen", f"[{host}]:0" if ":" in host else f"{host}:0", "--shm-dir", tmp_path)
    with contextlib.closing(RawClient(address=(host, port_of(daemon, "RPC")))) as raw:
        assert raw.call("ping", {}) == "pong"
        assert "unix socket" in raw.refusal("shm_attach", {"name": "f"})["message"]


def test_systemd_is_told_when_it_is_ready_and_stopping(start_daemon):
    name = f"tensord-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" + name)
        manager.settimeout(30)
        daemon = start_daemon(env={"NOTIFY_SOCKET": "@" + name})
        assert manager.recv(100) == b"READY=1"
        assert daemon.stop() == 0
        assert manager.recv(100) == b"STOPPING=1"


@pytest.mark.parametrize("flags", [[], ["--no-supervisor"]])
def test_sighup_leaves_the_clients_alone(start_daemon, flags):
    daemon = start_daemon(*flags)
    client = daemon.connect()
    kept = client.put(np.arange(3))
    for count, pid in enumerate({daemon.process.pid, client.info()["pid"]}, 1):
        os.kill(pid, signal.SIGHUP)
        wait_until(lambda count=count: daemon.log().count("reloaded") == count)
        assert list(client.get(kept)) == [0, 1, 2]


@pytest.fixture
def unsanitized(build):
    if re.search(b"__[at]san_init", (build / "tensord").read_bytes()):
        pytest.skip("a sanitizer maps terabytes")


@pytest.mark.parametrize("limit", ["--as", "--data"])
def test_a_limit_on_address_space_sizes_the_daemon(start_daemon, unsanitized, limit):
    daemon = start_daemon("--workers", 16, "--max-memory", "8G", launcher=["prlimit", f"{limit}={900 << 20}"])
    client = daemon.connect()
    info = client.info()
    assert 1 < info["workers"] < 6 and info["limits"]["max_memory"] < 300 << 20
    assert "address_limit" in daemon.log()

    # A full budget must leave OpenBLAS its buffers.
    kept = []
    with pytest.raises(tensord.Error, match="--max-memory"):
        while True:
            kept.append(client.put(np.ones(1 << 19)))
    client.drop(kept.pop())
    matrices = np.tile(2 * np.eye(100), (8, 1, 1))
    np.testing.assert_array_equal(client.call("inv", matrices), matrices / 4)


def test_too_little_address_space_stops_the_start(build, unsanitized):
    command = ["prlimit", f"--as={200 << 20}", build / "tensord", "--listen", "127.0.0.1:0"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and "MiB too low for one worker" in result.stderr


def test_http(start_daemon):
    daemon = start_daemon("--http", "127.0.0.1:0", "--debug-ops")
    with contextlib.ExitStack() as cleanup:
        raw = cleanup.enter_context(contextlib.closing(RawClient(daemon)))
        for _ in range(100):  # idle clients must not lock a probe out
            cleanup.enter_context(socket.create_connection(("127.0.0.1", port_of(daemon, "HTTP"))))
        raw.call("neg", {"inputs": [1]})
        raw.refusal('evil"}\n', {})
        raw.refusal("debug_fault", {})
        lines = fetch(daemon, "/metrics?x=1")[1].splitlines()
        assert {
            'tensord_requests_total{op="neg",code="ok"} 1',
            'tensord_requests_total{op="unknown",code="unknown_op"} 1',
            'tensord_run_seconds_bucket{op="neg",le="+Inf"} 1',
            "tensord_faults_total 1",
        } <= set(lines)
        assert not [line for line in lines if "evil" in line]
        assert fetch(daemon, "/readyz") == (200, "ready\n")
        assert fetch(daemon, "/healthz", "HEAD") == (200, "")
        assert [fetch(daemon, "/")[0], fetch(daemon, "/metrics", "POST")[0]] == [404, 405]
        assert fetch(daemon, "/healthz", headers={"X": "x" * 9000})[0] == 431

        raw.send("debug_sleep", {"config": {"ms": 600_000}})
        raw.call("ping", {})
        daemon.process.terminate()
        wait_until(lambda: fetch(daemon, "/readyz") == (503, "draining\n"))
        assert fetch(daemon, "/healthz")[0] == 200
    assert daemon.process.wait(30) == 0


def test_json_logs_cannot_be_forged_or_flooded(start_daemon):
    daemon = start_daemon("--log-format", "json", "--log-level", "debug", "--slow-ms", 5, "--debug-ops")
    with contextlib.closing(RawClient(daemon)) as raw:
        raw.call("debug_sleep", {"config": {"ms": 10}})
        for _ in range(2000):
            raw.refusal(b'x"\n\x1b\xff', {})
        time.sleep(0.3)
        raw.refusal("x", {})
    lines = [json.loads(line) for line in daemon.log().splitlines()]
    assert len(lines) < 200 and "\x1b" not in daemon.log()
    assert any(line["event"] == "slow_request" and "debug_sleep" in line["message"] for line in lines)
    failures = [line for line in lines if line["event"] == "request_failed"]
    assert sum(1 + line.get("suppressed", 0) for line in failures) == 2001
