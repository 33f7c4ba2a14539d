"""Where the elements of a view lie among those of a row-major array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple


def _dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Layout(NamedTuple):
    """An offset and strides count elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    #: The shape of the array that it lies in.
    whole: tuple[int, ...]
    offset: int = 0
    is_writable: bool = True

    @classmethod
    def dense(cls, shape: Sequence[int]) -> Layout:
        return cls(tuple(shape), _dense_strides(shape), tuple(shape))

    def indexed(self, parts: Sequence[int | slice | None]) -> Layout:
        """There is an integer or a slice for every axis."""
        shape, strides, offset = [], [], self.offset
        axes = zip(self.shape, self.strides, strict=True)
        for part in parts:
            extent, stride = (1, 0) if part is None else next(axes)
            chosen = range(extent)[slice(None) if part is None else part]
            if isinstance(chosen, range):
                shape.append(len(chosen))
                strides.append(stride * chosen.step if len(chosen) > 1 else 0)
                chosen = chosen.start
            offset += chosen * stride
        return self._replace(shape=tuple(shape), strides=tuple(strides), offset=offset)

    def permuted(self, axes: Sequence[int]) -> Layout:
        shape, strides = (tuple(items[axis] for axis in axes) for items in (self.shape, self.strides))
        return self._replace(shape=shape, strides=strides)

    def reshaped(self, shape: Sequence[int]) -> Layout | None:
        """None if no strides give the elements that shape, which is where NumPy copies."""
        if 0 in shape:
            return self._replace(shape=tuple(shape), strides=(0,) * len(shape))
        axes = [
            (extent, stride) for extent, stride in zip(self.shape, self.strides, strict=True) if extent > 1
        ]
        strides: list[int] = []
        left, step = 1, 1  # of the run of evenly spaced elements that is being cut into axes
        for extent in reversed(shape):
            while left % extent:
                more, stride = axes.pop()
                if left == 1:
                    step = stride
                elif stride != step * left:
                    return None
                left *= more
            strides.insert(0, step)
            left, step = left // extent, step * extent
        return self._replace(shape=tuple(shape), strides=tuple(strides))

    def broadcast(self, shape: Sequence[int]) -> Layout:
        kept = tuple(stride * (extent > 1) for extent, stride in zip(self.shape, self.strides, strict=True))
        return Layout(tuple(shape), (0,) * (len(shape) - len(kept)) + kept, self.whole, self.offset, False)

    def diagonal(self) -> Layout:
        """That of the last two axes."""
        shape, strides = (
            (*self.shape[:-2], min(self.shape[-2:])),
            (*self.strides[:-2], sum(self.strides[-2:])),
        )
        return self._replace(shape=shape, strides=strides, is_writable=False)

    def is_everything(self) -> bool:
        """Whether it has all the elements, in their order."""
        size = math.prod(self.whole)
        flat = self.reshaped([size]) if size == math.prod(self.shape) else None
        return flat is not None and flat.strides == (1,)

    def window(self) -> tuple[list[int], list[int]] | None:
        """The starts and extents on each axis, if it is a box of the elements, in their order."""
        axes = [
            (extent, stride) for extent, stride in zip(self.shape, self.strides, strict=True) if extent > 1
        ]
        starts, extents = [], []
        for limit, stride in zip(self.whole, _dense_strides(self.whole), strict=True):
            starts.append(self.offset // stride % limit)
            extents.append(axes.pop(0)[0] if limit > 1 and axes and axes[0][1] == stride else 1)
            if starts[-1] + extents[-1] > limit:
                return None
        return None if axes else (starts, extents)
