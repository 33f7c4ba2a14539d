"""The image ops in NumPy, with the settings that the sweep gives them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..cases import Array


def _windows(x: Array, window: Sequence[int], strides: Sequence[int] = (1, 1)) -> Array:
    """[batch, channels, height, width, taps down, taps across]"""
    shape = (1, 1, *window)
    return sliding_window_view(x, shape)[:, :, :: strides[0], :: strides[1], 0, 0]


def _conv(x: Array, w: Array) -> Array:
    return np.tensordot(_windows(x, w.shape[2:]), w, ((1, 4, 5), (1, 2, 3))).transpose(0, 3, 1, 2)


def _argmax_pool(x: Array, window: Sequence[int], strides: Sequence[int]) -> Array:
    seen = _windows(x, window, strides)
    down, across = np.divmod(seen.reshape(*seen.shape[:4], -1).argmax(-1), window[1])
    rows, columns = np.indices(seen.shape[2:4])
    return np.asarray((rows * strides[0] + down) * x.shape[3] + columns * strides[1] + across)


def _bilinear(image: Array, down: Array, across: Array) -> Array:
    """Of [channels, height, width] at positions inside it."""
    top, left = down.astype(int), across.astype(int)
    bottom, right = np.minimum(top + 1, image.shape[1] - 1), np.minimum(left + 1, image.shape[2] - 1)
    upper, lower = (
        image[:, row, left] * (left + 1 - across) + image[:, row, right] * (across - left)
        for row in (top, bottom)
    )
    return np.asarray(upper * (top + 1 - down) + lower * (down - top), image.dtype)


def _resize(x: Array, sizes: Sequence[int], **_: Any) -> Array:
    down, across = (
        np.clip((np.arange(size) + 0.5) * extent / size - 0.5, 0, extent - 1)
        for extent, size in zip(x.shape[2:], sizes, strict=True)
    )
    return _bilinear(x[0], down[:, None], across)[None]


def _grid_sample(x: Array, grid: Array, **_: Any) -> Array:
    last = np.array(x.shape[:1:-1]) - 1
    positions = np.clip((grid[0] + 1) / 2 * last, 0, last)
    return _bilinear(x[0], positions[..., 1], positions[..., 0])[None]


def _roi_align(x: Array, boxes: Array, _images: Array, bins: Sequence[int], **_: Any) -> Array:
    """One sample in each bin."""
    left, top, right, bottom = boxes.T[:, :, None, None].astype(float)
    down = top + (bottom - top) * (np.arange(bins[0])[:, None] + 0.5) / bins[0]
    across = left + (right - left) * (np.arange(bins[1]) + 0.5) / bins[1]
    return _bilinear(x[0], down - 0.5, across - 0.5).swapaxes(0, 1)


def _suppress(boxes: Array, scores: Array, threshold: Array, limit: int) -> Array:
    corners = boxes[0].reshape(-1, 2, 2).astype(np.float32)
    low, high = corners.min(1), corners.max(1)
    areas, selected = (high - low).prod(1), []
    for kind, row in enumerate(scores[0].astype(np.float32)):
        for _ in range(limit):
            if row[best := row.argmax()] == -np.inf:
                break
            shared = (np.minimum(high, high[best]) - np.maximum(low, low[best])).clip(0).prod(1)
            row[shared > threshold * (areas + areas[best] - shared)] = row[best] = -np.inf
            selected.append([0, kind, best])
    return np.array(selected)


OPS: dict[str, Callable[..., Any]] = {
    "conv": _conv,
    "quantized_conv": lambda x, w: _conv(x.astype(np.float64), w).astype(np.int32),
    "max_pool": lambda x, window, strides: _windows(x, window, strides).max((4, 5)),
    "avg_pool": lambda x, window, strides: _windows(x, window, strides).mean((4, 5)),
    "argmax_pool": _argmax_pool,
    "resize": _resize,
    "grid_sample": _grid_sample,
    "roi_align": _roi_align,
    "non_max_suppression": _suppress,
}
