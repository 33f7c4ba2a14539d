"""The code on the Python client's page runs."""

import re

from daemons import ROOT
from model_files import scaler


def test_the_page_runs_from_top_to_bottom(start_daemon, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TENSORD_ADDRESS", start_daemon("--shm-dir", tmp_path).address)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.onnx").write_bytes(scaler(2))
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {"shm_dir": tmp_path}
    exec("".join(blocks), names)
    names["client"].close()
    assert names["scores"].shape == (2, 2, 2)
    assert (names["y"][0], names["y"][-1]) == (0, 1)
    assert list(names["predictions"]) == [1, 4]
    assert "not_positive_definite" in capsys.readouterr().out


def test_the_array_api_page_runs(start_daemon, monkeypatch):
    monkeypatch.setenv("TENSORD_ADDRESS", start_daemon().address)
    names = {}
    exec(
        "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/array-api.md").read_text(), re.DOTALL)),
        names,
    )
    with names["scores"].device:
        assert abs(names["scores"].numpy().std(axis=0) - 1).max() < 1e-12


def test_the_asyncio_page_runs(shared_daemon, monkeypatch, capsys):
    monkeypatch.setenv("TENSORD_ADDRESS", shared_daemon.address)
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/asyncio.md").read_text(), re.DOTALL)), {})
    assert capsys.readouterr().out == "[99.  1.  2.]\n"
