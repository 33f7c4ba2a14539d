"""The Python programs that use msgpack alone: the protocol's first snippet and the example."""

import re
import sys

import msgpack
import pytest
from daemons import ROOT

SNIPPET = re.findall(r"```python\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.DOTALL)[0]
EXAMPLE = (ROOT / "examples/clients/python/example.py").read_text()


@pytest.mark.parametrize(
    ("program", "printed"), [(SNIPPET, "(3.0, 7.0)"), (EXAMPLE, "113.0, 155.5")], ids=["snippet", "example"]
)
def test_it_runs_and_takes_a_reply_of_over_100_mib(start_daemon, monkeypatch, capsys, program, printed):
    daemon = start_daemon("--listen", "127.0.0.1:0")
    port = re.findall(r"127\.0\.0\.1:([1-9]\d*)", daemon.log())[0]
    monkeypatch.setattr(sys, "argv", ["example"])
    names = {}
    exec(program.replace("7654", port), names)
    assert printed in capsys.readouterr().out
    with names["connection"] as connection:
        config = {"shape": [101 << 20], "dtype": "uint8"}
        connection.sendall(msgpack.packb([0, 2, "zeros", [{"config": config}]]))
        assert len(next(names["replies"])[3]["outputs"][0]["data"]) == 101 << 20
