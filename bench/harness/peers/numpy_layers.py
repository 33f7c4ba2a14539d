"""The layers of neural networks in NumPy, as far as the sweep uses them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _attention(q: NDArray[Any], k: NDArray[Any], v: NDArray[Any]) -> Any:
    wide: Any = np.float64 if q.dtype == np.float64 else np.float32
    scores = q.astype(wide, copy=False) @ k.astype(wide, copy=False).swapaxes(-1, -2) * q.shape[-1] ** -0.5
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return (weights @ v.astype(wide, copy=False) / weights.sum(-1, keepdims=True)).astype(q.dtype, copy=False)


def _rms_norm(x: NDArray[Any], scale: NDArray[Any]) -> Any:
    wide: Any = x.astype(np.float64 if x.dtype == np.float64 else np.float32, copy=False)
    return (wide / np.sqrt((wide * wide).mean(-1, keepdims=True) + 1e-5) * scale).astype(x.dtype, copy=False)


def _lstm(gates: NDArray[Any], r: NDArray[Any]) -> Any:
    y = np.empty((*gates.shape[:3], r.shape[1]), gates.dtype)
    h, c = np.zeros((2, len(r), gates.shape[1], r.shape[1]), gates.dtype)
    for way in range(len(r)):
        for step in range(len(gates))[:: -1 if way else 1]:
            *shut, cell = np.split(gates[step, :, way] + h[way] @ r[way], 4, -1)
            taken, shown, kept = (1 / (1 + np.exp(-gate)) for gate in shut)
            c[way] = kept * c[way] + taken * np.tanh(cell)
            y[step, :, way] = h[way] = shown * np.tanh(c[way])
    return y, h, c


OPS: dict[str, Callable[..., Any]] = {
    "attention": _attention,
    "lstm": _lstm,
    "rms_norm": _rms_norm,
    "linear": lambda x, w, bias: x @ w + bias,
    "quantize": lambda x, scale, zero: (np.rint(x / scale) + zero).clip(-128, 127).astype(np.int8),
    "dequantize": lambda x, scale, zero: (x.astype(np.float32) - zero) * scale,
    "quantized_matmul": lambda a, b: (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int32),
}
