"""Runs the built daemon for a test, and notices when it misbehaves behind the test's back."""

import contextlib
import http.client
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import tensord

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("TENSORD_BUILD", "build")).resolve()
PATIENCE_SECONDS = 120

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


def run(build, *flags, env=None):
    """For a daemon that ends by itself."""
    return subprocess.run(
        [build / "tensord", *map(str, flags)],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=60,
    )


def wait_until(condition):
    give_up = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.005)


def port_of(daemon, kind):
    return int(re.findall(rf"{kind} on (?:127\.0\.0\.1|\[::1\]):(\d+)", daemon.log())[0])


def fetch(daemon, path, method="GET", headers=None):
    with contextlib.closing(
        http.client.HTTPConnection("127.0.0.1", port_of(daemon, "HTTP"), timeout=30)
    ) as web:
        web.request(method, path, headers=headers or {})
        response = web.getresponse()
        return response.status, response.read().decode()


class Daemon:
    """A daemon on a private unix socket.

    A test that restarts the server on purpose sets `may_restart`; one that ends the daemon in another way
    than a clean stop sets `exit_codes` to what it accepts.
    """

    def __init__(self, *flags, env=None, launcher=()):
        self.may_restart = False
        self.exit_codes = {0}
        self.folder = Path(tempfile.mkdtemp(prefix="tensord-"))  # pytest's paths are too long for a socket
        self.socket_path = self.folder / "tensord.sock"
        self.address = f"unix:{self.socket_path}"
        self._clients = []
        self._instance = None
        flags = [str(flag) for flag in flags]
        env = {**os.environ, **(env or {})}
        env.pop("TENSORD_BUILD", None)
        self._token_file = env.get("TENSORD_TOKEN_FILE")
        if "--token-file" in flags:
            self._token_file = flags[flags.index("--token-file") + 1]
        with open(self.folder / "log", "wb") as log:
            self.process = subprocess.Popen(
                [*launcher, BUILD / "tensord", "--listen", self.address, *flags],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def connect(self, **options):
        """A new client, closed with the daemon. It has no token unless `token` is given."""
        client = tensord.connect(self.address, **{"timeout": PATIENCE_SECONDS, **options})
        self._clients.append(client)
        return client

    def log(self):
        """All that the daemon has printed."""
        return (self.folder / "log").read_text(errors="replace")

    def server_pid(self):
        """The process that serves; `process` is its supervisor."""
        pid = self.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def wait_until_ready(self):
        give_up = time.monotonic() + PATIENCE_SECONDS
        while self._instance is None:
            try:
                self._instance = self._current_instance()
            except tensord.ConnectionFailed:
                running = self.process.poll() is None
                assert running and time.monotonic() < give_up, f"the daemon did not start:\n{self.log()}"
                time.sleep(0.005)

    def stop(self):
        """Sends SIGTERM unless the daemon has ended, and gives its exit code."""
        for client in self._clients:
            client.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()

    def check(self):
        """Fails after a sanitizer report, a restart or a bad exit that the test did not announce."""
        assert not SANITIZER_REPORT.search(self.log()), f"a sanitizer reported:\n{self.log()}"
        code = self.process.poll()
        if code is not None:
            assert code in self.exit_codes, f"the daemon exited with {code}:\n{self.log()}"
        elif self._instance is not None and not self.may_restart:
            before, self._instance = self._instance, self._current_instance()
            assert self._instance == before, f"the daemon restarted:\n{self.log()}"

    def finish(self):
        try:
            for client in self._clients:
                client.close()
            self.check()
        finally:
            try:
                self.stop()
                self.check()
            finally:
                shutil.rmtree(self.folder)

    def _current_instance(self):
        token = Path(self._token_file).read_text().rstrip("\r\n") if self._token_file else None
        give_up = time.monotonic() + 5
        while True:
            try:
                with tensord.connect(self.address, token=token, timeout=PATIENCE_SECONDS) as client:
                    return client.info()["instance"]
            except tensord.Error as error:
                # Under --max-connections, the daemon may not have seen the test's clients leave yet.
                if self._instance is None or not error.retryable or time.monotonic() > give_up:
                    raise
                time.sleep(0.01)
