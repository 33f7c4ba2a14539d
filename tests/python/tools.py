"""Runs tensorctl and tensord-bench for a test."""

import io
import json
import os
import subprocess

import numpy as np
from daemons import BUILD, PATIENCE_SECONDS, SANITIZER_REPORT


class Tool:
    """A program that runs in `folder` and finds its daemon through TENSORD_ADDRESS."""

    def __init__(self, name, address, folder):
        self.program = BUILD / name
        self.folder = folder
        self.env = {**os.environ, "TENSORD_ADDRESS": address}

    def start(self, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([self.program, *map(str, words)], cwd=self.folder, env=self.env, **options)

    def run(self, *words, stdin=b"", **options):
        """`stdin` is bytes, text, or an array to send as .npy."""
        if isinstance(stdin, np.ndarray | np.generic):
            saved = io.BytesIO()
            np.save(saved, stdin)
            stdin = saved.getvalue()
        finished = subprocess.run(
            [self.program, *map(str, words)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            timeout=PATIENCE_SECONDS,
            **options,
        )
        finished.stderr = finished.stderr.decode()
        assert not SANITIZER_REPORT.search(finished.stderr), finished.stderr
        return finished

    def output(self, *words, **options):
        finished = self.run(*words, **options)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    def __call__(self, *words, **options):
        return self.output(*words, **options).decode()

    def json(self, *words, **options):
        return json.loads(self.output(*words, "--json", **options))

    def array(self, *words, **options):
        return np.load(io.BytesIO(self.output(*words, "-o", "-", **options)))

    def fails(self, code, *words, **options):
        """Checks the exit code, and gives the message."""
        finished = self.run(*words, **options)
        assert finished.returncode == code, (finished.stdout, finished.stderr)
        return finished.stderr
