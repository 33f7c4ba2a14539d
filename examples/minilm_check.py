"""Compares minilm.py's embeddings with those of the reference implementation, transformers on PyTorch.

pip install ./client/python torch transformers
python examples/minilm_check.py
"""

import sys

import minilm
import numpy as np
import tensord
import torch
import transformers

TOLERANCE = 1e-4
SENTENCES = [
    "A daemon serves tensor operations.",
    "",
    "Short.",
    "Zürich, 東京 and São Paulo are 3 of the world's cities!",
    "This one is cut off, as it goes on and on. " * 40,
    "The quick brown fox jumps over the lazy dog while the farmer sleeps in the shade of an old oak.",
]


def main() -> None:
    folder = minilm.download()
    tokenizer = transformers.AutoTokenizer.from_pretrained(minilm.MODEL)
    reference = transformers.AutoModel.from_pretrained(minilm.MODEL)
    differences = []
    with tensord.connect() as client, torch.no_grad():
        embed = client.prepare(minilm.load(folder))
        for batch in (SENTENCES[:1], SENTENCES[1:2], SENTENCES[:4], SENTENCES[5:] * 17, SENTENCES):
            tokens = tokenizer(
                batch, padding=True, truncation=True, max_length=minilm.MAX_TOKENS, return_tensors="pt"
            )
            mask = tokens["attention_mask"][..., None]
            mean = (reference(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)
            expected = torch.nn.functional.normalize(mean).numpy()
            differences.append(np.abs(embed(*minilm.tokenize(folder, batch)) - expected).max())
            print(f"{len(batch):2} x {mask.shape[1]:3} tokens: largest difference {differences[-1]:.1e}")
    if not np.max(differences) <= TOLERANCE:
        sys.exit(f"the embeddings differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
