"""Ranks sentences against a query with all-MiniLM-L6-v2, run by the daemon as one prepared graph.

pip install ./client/python huggingface_hub safetensors tokenizers
python examples/minilm.py "How do I keep a server running?" "Restart it when it fails." "Cats sleep a lot."
"""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensord
from numpy.typing import NDArray
from tensord import Graph, Value

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 256

Weights = Mapping[str, NDArray[np.float32]]


def download() -> Path:
    """The folder with the model's files, fetched from the hub unless they are in its cache."""
    from huggingface_hub import hf_hub_download

    paths = [hf_hub_download(MODEL, name) for name in ("config.json", "tokenizer.json", "model.safetensors")]
    return Path(paths[0]).parent


def tokenize(folder: Path, sentences: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Token ids, padded to the longest sentence, and a mask that is 0 on the padding."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()
    encodings = tokenizer.encode_batch(list(sentences))
    return np.array([each.ids for each in encodings]), np.array([each.attention_mask for each in encodings])


def load(folder: Path) -> Graph:
    """The graph for the model in `folder`."""
    from safetensors.numpy import load_file

    return encoder(load_file(folder / "model.safetensors"), json.loads((folder / "config.json").read_text()))


def encoder(weights: Weights, config: Mapping[str, Any]) -> Graph:
    """A BERT with mean pooling: `ids` and `mask` of shape (batch, length) to unit vectors (batch, width)."""
    width, heads = config["hidden_size"], config["num_attention_heads"]
    graph = Graph()
    ids, mask = graph.input("ids"), graph.input("mask").astype(np.float32)
    batch, length = ids.shape[0], ids.shape[1]
    padding = graph.select(mask, np.float32(0), -math.inf)[:, None, None, :]

    def linear(x: Value, name: str, scale: float = 1) -> Value:
        return x @ (weights[f"{name}.weight"].T * scale) + weights[f"{name}.bias"] * scale

    def normalize(x: Value, name: str) -> Value:
        scale, bias = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return graph.layer_norm(x, scale, bias, epsilon=config["layer_norm_eps"])

    def attend(x: Value, name: str) -> Value:
        def by_head(part: str, perm: list[int], scale: float = 1) -> Value:
            projected = linear(x, f"{name}.{part}", scale)
            return graph.transpose(projected.reshape(batch, length, heads, width // heads), perm=perm)

        query = by_head("query", [0, 2, 1, 3], scale=1 / math.sqrt(width // heads))
        attention = graph.softmax(query @ by_head("key", [0, 2, 3, 1]) + padding)
        context = attention @ by_head("value", [0, 2, 1, 3])
        return graph.transpose(context, perm=[0, 2, 1, 3]).reshape(batch, length, width)

    # Every token is of type 0, so that type's row is part of each position's.
    positions = weights["embeddings.position_embeddings.weight"]
    positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
    words = graph.index_select(weights["embeddings.word_embeddings.weight"], ids)
    x = normalize(words + graph.constant(positions)[:length], "embeddings")

    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        attended = linear(attend(x, f"{layer}.attention.self"), f"{layer}.attention.output.dense")
        x = normalize(attended + x, f"{layer}.attention.output")
        hidden = graph.gelu(linear(x, f"{layer}.intermediate.dense"))
        x = normalize(linear(hidden, f"{layer}.output.dense") + x, f"{layer}.output")

    total = (mask[:, None, :] @ x)[:, 0]  # as good as the mean, since only its direction is kept
    graph.output(total * graph.rsqrt(graph.reduce_sum(total * total, axes=-1, keepdims=True)))
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description="Ranks sentences by how near their meaning is to a query.")
    parser.add_argument("query")
    parser.add_argument("sentences", nargs="+")
    parser.add_argument("--connect", metavar="ADDR", help="the daemon's address")
    parser.add_argument(
        "--model", type=Path, metavar="FOLDER", help="the model's files, instead of a download"
    )
    arguments = parser.parse_args()

    with tensord.connect(arguments.connect) as client:
        folder = arguments.model or download()
        embed = client.prepare(load(folder))
        vectors = embed(*tokenize(folder, [arguments.query, *arguments.sentences]))
    for similarity, sentence in sorted(
        zip(vectors[1:] @ vectors[0], arguments.sentences, strict=True), reverse=True
    ):
        print(f"{similarity:6.3f}  {sentence}")


if __name__ == "__main__":
    main()
