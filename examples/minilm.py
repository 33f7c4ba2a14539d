"""Ranks sentences against a query with all-MiniLM-L6-v2, which the daemon loads from its ONNX file.

pip install ./client/python huggingface_hub tokenizers
python examples/minilm.py "How do I keep a server running?" "Restart it when it fails." "Cats sleep a lot."
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensord
from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256


def download() -> Path:
    """The folder with the model's files, fetched from the hub unless they are in its cache."""
    from huggingface_hub import hf_hub_download

    paths = [hf_hub_download(MODEL, name) for name in ("tokenizer.json", "onnx/model.onnx")]
    return Path(paths[0]).parent


def tokenize(folder: Path, sentences: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Token ids, padded to the longest sentence, and a mask that is 0 on the padding."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()
    encodings = tokenizer.encode_batch(list(sentences))
    return np.array([each.ids for each in encodings]), np.array([each.attention_mask for each in encodings])


def embed(model: tensord.Model, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> NDArray[np.float32]:
    """A unit vector for each sentence, in the direction of the mean of its tokens."""
    tokens = model(input_ids=ids, attention_mask=mask, token_type_ids=np.zeros_like(ids))
    total = np.einsum("bt,btw->bw", mask.astype(np.float32), tokens)
    vectors: NDArray[np.float32] = total / np.linalg.norm(total, axis=1, keepdims=True)
    return vectors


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
        model = client.load(folder / "onnx/model.onnx")
        vectors = embed(model, *tokenize(folder, [arguments.query, *arguments.sentences]))
    for similarity, sentence in sorted(
        zip(vectors[1:] @ vectors[0], arguments.sentences, strict=True), reverse=True
    ):
        print(f"{similarity:6.3f}  {sentence}")


if __name__ == "__main__":
    main()
