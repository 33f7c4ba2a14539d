"""What an order of contraction costs in multiply-adds: a given path, and the one that the daemon finds."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from .processes import BUILD, output_of


class Network:
    """An explicit equation without an ellipsis. Like the daemon, it drops repeats and extents of 1."""

    def __init__(self, equation: str, shapes: Sequence[Sequence[int]]) -> None:
        operands, result = equation.split("->")
        terms = operands.split(",")
        self._extents = {
            label: extent
            for term, shape in zip(terms, shapes, strict=True)
            for label, extent in zip(term, shape, strict=True)
            if extent > 1
        }
        self._terms = [[x for x in dict.fromkeys(term) if x in self._extents] for term in (*terms, result)]

    def _joins(self, path: Iterable[Sequence[int]]) -> Iterator[Sequence[int]]:
        """opt_einsum names places in a shrinking list; a join names the tensors themselves."""
        alive = list(range(len(self._terms) - 1))
        for made, pair in enumerate(path, len(alive)):
            yield [alive.pop(place) for place in sorted(pair, reverse=True)]
            alive.append(made)

    def _products(self, joins: Iterable[Sequence[int]]) -> int:
        holders = Counter(label for term in self._terms for label in term)
        tensors, total = [set(term) for term in self._terms[:-1]], 0
        for left, right in joins:
            involved = tensors[left] | tensors[right]
            total += math.prod(self._extents[label] for label in involved)
            holders.subtract([*tensors[left], *tensors[right]])
            tensors.append({label for label in involved if holders[label]})
            holders.update(tensors[-1])
        return total

    def products_of(self, path: Iterable[Sequence[int]]) -> int:
        return self._products(self._joins(path))

    def search(self) -> tuple[int, float]:
        """The multiply-adds of the daemon's order, and the seconds that finding it takes."""
        numbers = {label: at for at, label in enumerate(self._extents)}
        terms = [x for term in self._terms for x in (len(term), *map(numbers.__getitem__, term))]
        sizes = [len(self._terms) - 1, len(numbers), *self._extents.values()]
        seconds, *joins = output_of(BUILD / "bench/order", *sizes, *terms).splitlines()
        return self._products([int(side) for side in join.split()] for join in joins), float(seconds)
