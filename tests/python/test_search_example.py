"""examples/semantic_search.py, with an encoder that only looks its tokens up."""

import runpy

import numpy as np
import pytest
from daemons import ROOT
from model_files import initializer, model, operator, port


def test_adding_deleting_and_searching_across_a_restart(start_daemon, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    example = runpy.run_path(str(ROOT / "examples/semantic_search.py"))
    inputs = [port(name, "int64", "b", "t") for name in ("input_ids", "attention_mask", "token_type_ids")]
    encoder = model(
        [operator("Gather", "words input_ids", "tokens")],
        inputs,
        [port("tokens", "float32", "b", "t", 4)],
        [initializer("words", np.eye(4, dtype="float32"))],
    )
    (tmp_path / "model.onnx").write_bytes(encoder)

    def tokens(*sentences):
        return np.array(sentences), np.int64(np.array(sentences) > 0)

    def hits(client):
        before = client.stats()["requests"]
        (found,) = example["search"](client, *tokens([1, 0]))
        assert client.stats()["requests"] - before == 2
        return [key for key, _ in found], [score for _, score in found]

    daemon = start_daemon("--data-dir", tmp_path / "data")
    client = daemon.connect()
    example["create"](client, tmp_path / "model.onnx")
    assert hits(client) == ([], [])
    example["add"](client, np.array([10, 20]), *tokens([2, 3], [1, 2]))
    example["add"](client, np.array([30]), *tokens([1, 1, 0]))
    assert hits(client) == ([30, 20, 10], pytest.approx([1, 0.5**0.5, 0]))
    with pytest.raises(example["tensord"].ShapeMismatch):
        example["add"](client, np.array([40, 50]), *tokens([1]))
    example["delete"](client, 30)
    assert daemon.stop() == 0

    client = start_daemon("--data-dir", tmp_path / "data").connect()
    assert hits(client)[0] == [20, 10]
    example["add"](client, np.array([40]), *tokens([1, 1, 3]))
    assert hits(client)[0] == [40, 20, 10]
