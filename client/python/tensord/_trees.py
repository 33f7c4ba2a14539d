"""Nested tuples, lists and dicts of arrays, taken apart and put together again."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def map_leaves(
    function: Callable[[Any], Any], tree: Any, is_leaf: Callable[[Any], bool] | None = None
) -> Any:
    """None holds no leaf, and a dict's come in the order of its keys."""
    if tree is None:
        return None
    if not isinstance(tree, tuple | list | dict) or (is_leaf and is_leaf(tree)):
        return function(tree)
    if isinstance(tree, dict):
        mapped = {key: map_leaves(function, tree[key], is_leaf) for key in sorted(tree)}
        return {key: mapped[key] for key in tree}
    items = [map_leaves(function, item, is_leaf) for item in tree]
    return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)


def flatten(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> tuple[list[Any], Any]:
    """The leaves, and the tree with `...` in place of each."""
    leaves: list[Any] = []

    def take(leaf: object) -> object:
        leaves.append(leaf)
        return ...

    return leaves, map_leaves(take, tree, is_leaf)


def unflatten(skeleton: Any, leaves: Iterable[Any]) -> Any:
    remaining = iter(leaves)
    return map_leaves(lambda _: next(remaining), skeleton)
