"""deploy/'s files under the real HAProxy and Prometheus, on loopback. deploy/check runs this."""

import collections
import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import threading
import time
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensord
from daemons import ROOT

DEPLOY = ROOT / "deploy"
TOKEN = "a-token-for-this-check"


def free_addresses(count):
    with contextlib.ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{probe.getsockname()[1]}" for probe in probes]


def fetch(address, path):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://{address}{path}"
    ) as reply:
        return reply.read()


def eventually(attempt):
    """The first true result, past failures to connect."""
    give_up = time.monotonic() + 60
    while time.monotonic() < give_up:
        with contextlib.suppress(OSError):
            if result := attempt():
                return result
        time.sleep(0.05)
    pytest.fail("nothing happened for a minute")


@pytest.fixture
def spawn():
    with contextlib.ExitStack() as cleanup:

        def start(*command, **env):
            process = cleanup.enter_context(subprocess.Popen(command, env={**os.environ, **env}))
            cleanup.callback(process.terminate)

        yield start


def test_promtool_accepts_the_rules_and_they_fire_as_meant():
    for command in (
        "check rules --lint-fatal alerts.yml",
        "test rules alerts_test.yml",
        "check config prometheus.yml",
    ):
        subprocess.run(["promtool", *command.split()], cwd=DEPLOY / "prometheus", check=True)


def test_prometheus_scrapes_every_metric_that_the_rules_use(start_daemon, spawn, tmp_path):
    http, web = free_addresses(2)
    client = start_daemon("--http", http, "--debug-ops").connect()
    for _ in range(7):
        client.add(1, 2)
    with pytest.raises(tensord.KernelFault):
        client.call("debug_fault", kind="segv")
    subprocess.run(["promtool", "check", "metrics"], input=fetch(http, "/metrics"), check=True)

    rules = DEPLOY / "prometheus/alerts.yml"
    config = (DEPLOY / "prometheus/prometheus.yml").read_text()
    config = config.replace("127.0.0.1:9654", http).replace("15s", "200ms").replace("alerts.yml", str(rules))
    assert http in config
    (tmp_path / "prometheus.yml").write_text(config)
    spawn(
        "prometheus",
        f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/data",
        f"--web.listen-address={web}",
        "--log.level=warn",
    )

    def query(expression):
        return json.loads(fetch(web, f"/api/v1/query?query={urllib.parse.quote(expression)}"))["data"][
            "result"
        ]

    (added,) = eventually(lambda: query('tensord_requests_total{op="add",code="ok"}'))
    assert added["value"][1] == "7"
    metrics = set(re.findall(r"tensord_\w+", rules.read_text()))
    assert metrics and [metric for metric in metrics if not query(metric)] == []

    def health():
        (group,) = json.loads(fetch(web, "/api/v1/rules"))["data"]["groups"]
        return {rule["health"] for rule in group["rules"]}

    eventually(lambda: health() == {"ok"})


def keep_asking(address, seed, stop, tally):
    """A client that retries retryable errors and lost connections, and checks every answer."""
    random = np.random.default_rng(seed)
    client = None
    while not stop.is_set():
        a = random.integers(-9, 9, (64, 64)).astype(np.float64)
        tally["asked"] += 1
        for attempt in range(10):
            try:
                client = client or tensord.connect(address, token=TOKEN, timeout=60)
                tally["right"] += np.array_equal(client.matmul(a, a), a @ a)
                break
            except tensord.Error as error:
                assert error.retryable, error
                tally[f"retried after {error.code}"] += 1
                client = client and client.close()
                time.sleep(0.01 * 2**attempt)
    client.close()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_haproxy_loses_no_request_when_a_daemon_stops(start_daemon, spawn, tmp_path, how):
    tunnel, balancer, *addresses = free_addresses(6)
    (tmp_path / "token").write_text(TOKEN)
    daemons, settings = [], {}
    for number in (1, 2):
        rpc, http = addresses.pop(), addresses.pop()
        daemons.append(start_daemon("--listen", rpc, "--http", http, "--token-file", tmp_path / "token"))
        settings |= {f"DAEMON_{number}": rpc, f"HTTP_PORT_{number}": http.split(":")[1]}
    pem = str(tmp_path / "tensord.pem")
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=localhost"
    subprocess.run(
        ["openssl", *request.split(), "-out", pem, "-keyout", f"{pem}.key"], check=True, capture_output=True
    )
    spawn(
        "haproxy", "-f", DEPLOY / "haproxy/balancer.cfg", LISTEN=balancer, CERTIFICATE_AND_KEY=pem, **settings
    )
    spawn("haproxy", "-f", DEPLOY / "haproxy/tunnel.cfg", LISTEN=tunnel, BALANCER=balancer, AUTHORITY=pem)
    eventually(lambda: tensord.connect(tunnel, token=TOKEN).close() is None)

    def wait_until_served(daemon, count):
        with daemon.connect(token=TOKEN) as client:
            goal = client.stats()["requests"] + count
            eventually(lambda: client.stats()["requests"] >= goal)

    stopped, survivor = daemons
    stopped.exit_codes = {0 if how == signal.SIGTERM else -how}
    stop, tallies = threading.Event(), [collections.Counter() for _ in range(8)]
    with ThreadPoolExecutor(len(tallies)) as pool:
        clients = [pool.submit(keep_asking, tunnel, seed, stop, tally) for seed, tally in enumerate(tallies)]
        try:
            wait_until_served(stopped, 2000)
            stopped.process.send_signal(how)
            stopped.process.wait(60)
            wait_until_served(survivor, 4000)
        finally:
            stop.set()
    for finished in clients:
        finished.result()
    total = sum(tallies, collections.Counter())
    print(dict(total))
    assert total["right"] == total["asked"]
    assert any(key.startswith("retried") for key in total), "no client was on the daemon that stopped"
