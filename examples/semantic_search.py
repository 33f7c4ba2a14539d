"""Searches sentences by their meaning, in a daemon that keeps the encoder and the table across restarts.

pip install ./client/python huggingface_hub tokenizers
tensord --data-dir data &
python examples/semantic_search.py create
python examples/semantic_search.py add 1 "Restart it when it fails." "Cats sleep a lot." "Watch its logs."
python examples/semantic_search.py delete 3
kill %1; wait; tensord --data-dir data &
python examples/semantic_search.py search "How do I keep a server running?"
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import minilm
import numpy as np
import tensord
from numpy.typing import NDArray
from tensord import Graph, Value

Integers = NDArray[np.int64]

#: A row of each for every sentence. A request changes all three or none.
COLUMNS = ["/sentences/vectors", "/sentences/keys", "/sentences/keep"]
HITS = 5


def create(client: tensord.Client, encoder_file: Path) -> None:
    """Makes an empty table, and the graphs that work on it."""
    encoder = client.load(encoder_file, "/sentences/encoder")
    width = encoder.signature["outputs"][0]["shape"][-1]
    empty = np.empty((0, width), np.float32), np.empty(0, np.int64), np.empty(0, bool)
    vectors, keys, keep = map(client.put, empty, COLUMNS)

    def embed(ops: Graph, ids: Value, mask: Value) -> Value:
        """The sum of the tokens' vectors. Its length is of no account to a cosine."""
        tokens = encoder(input_ids=ids, attention_mask=mask, token_type_ids=ops.mul(ids, 0))
        return ops.einsum("bt,btw->bw", ops.convert(mask, "float32"), tokens)

    def with_rows(ops: Graph, new_keys: Value, ids: Value, mask: Value) -> Any:
        rows = [new_keys.shape[0]]
        return (
            ops.concatenate(vectors, ops.reshape(embed(ops, ids, mask), [*rows, width])),
            ops.concatenate(keys, new_keys),
            ops.concatenate(keep, ops.ones(rows, dtype=bool)),
        )

    def without_key(ops: Graph, key: Value) -> Value:
        return ops.and_(keep, ops.compare(keys, key, "ne"))

    def best_rows(ops: Graph, ids: Value, mask: Value) -> Any:
        scores, rows = ops.nearest(embed(ops, ids, mask), vectors, keep, k=HITS, metric="cosine")
        keys_by_row = ops.concatenate([-1], keys)  # the row is -1 where too few are left
        return scores, ops.index_select(keys_by_row, ops.add(rows, 1))

    client.prepare(with_rows, "/sentences/add")
    client.prepare(without_key, "/sentences/delete")
    client.prepare(best_rows, "/sentences/search", batch=32)


def add(client: tensord.Client, keys: Integers, ids: Integers, mask: Integers) -> None:
    client.run("/sentences/add", new_keys=keys, ids=ids, mask=mask, store=COLUMNS)


def delete(client: tensord.Client, key: int) -> None:
    client.run("/sentences/delete", key=key, store=COLUMNS[2])


def search(client: tensord.Client, ids: Integers, mask: Integers) -> list[list[tuple[int, float]]]:
    """Each query's keys and cosines, best first, from one request."""
    scores, keys = client.run("/sentences/search", ids=ids, mask=mask)
    return [
        [(int(key), float(score)) for key, score in zip(*hits, strict=True) if np.isfinite(score)]
        for hits in zip(keys, scores, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Keeps sentences in a daemon, and searches them by meaning.")
    parser.add_argument("--connect", metavar="ADDR", help="the daemon's address")
    parser.add_argument(
        "--model", type=Path, metavar="FOLDER", help="the model's files, instead of a download"
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("create", help="start with an empty table")
    adding = commands.add_parser("add", help="add sentences, with keys that count up from the given one")
    adding.add_argument("key", type=int)
    adding.add_argument("sentences", nargs="+")
    commands.add_parser("delete", help="delete a key's sentence").add_argument("key", type=int)
    commands.add_parser("search", help="print the nearest sentences' keys").add_argument("query")
    arguments = parser.parse_args()

    folder = arguments.model or minilm.download()
    with tensord.connect(arguments.connect) as client:
        if arguments.command == "create":
            create(client, folder / "onnx/model.onnx")
        elif arguments.command == "add":
            keys = arguments.key + np.arange(len(arguments.sentences))
            add(client, keys, *minilm.tokenize(folder, arguments.sentences))
        elif arguments.command == "delete":
            delete(client, arguments.key)
        else:
            for key, score in search(client, *minilm.tokenize(folder, [arguments.query]))[0]:
                print(f"{score:6.3f}  {key}")


if __name__ == "__main__":
    main()
