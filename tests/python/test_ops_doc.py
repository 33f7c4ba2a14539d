"""docs/ops.md is generated, and must match the daemon."""

import subprocess
import sys

from daemons import ROOT


def check(build, *flags):
    command = [sys.executable, ROOT / "scripts/generate-ops-doc", build / "tensord", "--check", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_page_is_current(build):
    result = check(build)
    assert result.returncode == 0, result.stderr


def test_a_stale_page_is_noticed(build, tmp_path):
    page = tmp_path / "ops.md"
    page.write_bytes((ROOT / "docs/ops.md").read_bytes().replace(b"### gather", b"### gathers"))
    result = check(build, "--page", page)
    assert result.returncode == 1
    assert "is stale" in result.stderr
