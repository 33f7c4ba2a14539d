"""The code on the Python client's page runs."""

import re

from daemons import ROOT


def test_the_page_runs_from_top_to_bottom(start_daemon, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TENSORD_ADDRESS", start_daemon("--shm-dir", tmp_path).address)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {"shm_dir": tmp_path}
    exec("".join(blocks), names)
    names["client"].close()
    assert names["scores"].shape == (2, 2, 2)
    assert (names["y"][0], names["y"][-1]) == (0, 1)
    assert "not_positive_definite" in capsys.readouterr().out
