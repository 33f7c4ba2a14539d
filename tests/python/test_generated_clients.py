"""The Go and Node clients keep up with the daemon. scripts/check-clients runs them."""

import re
import subprocess
import sys

import pytest
import tensord
from daemons import ROOT


@pytest.mark.parametrize("language", ["go", "node"])
def test_the_ops_are_current(build, language):
    subprocess.run(
        [sys.executable, ROOT / f"scripts/generate-{language}-ops", "--check", build / "tensord"], check=True
    )


@pytest.mark.parametrize("source", ["go/errors.go", "node/src/errors.ts"])
def test_every_error_code_has_a_name(source):
    codes = {kind.code for kind in tensord.Error.__subclasses__()} - {tensord.Timeout.code}
    assert codes <= set(re.findall(r'"(\w+)"', (ROOT / "client" / source).read_text()))
