"""The checks of an op method, for mistakes that only Python's types reveal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._operands import LITERALS, element_types, keep_integers_exact, plain_config, plain_inputs
from ._ops import NEVER_NONE, OTHER_ROLES
from .errors import DtypeMismatch, Error, InvalidConfig


def _blamed(op: str, kind: type[Error], message: str) -> Error:
    error = kind(f"{op}: {message}")
    error.op = op
    return error


def value_positions(op: str, operands: Sequence[object]) -> list[int]:
    """Of the inputs that must share a dtype."""
    others = OTHER_ROLES.get(op, ())
    return [at for at, x in enumerate(operands) if at not in others and x is not None]


def holds_floats(x: object) -> bool:
    if type(x) not in (list, tuple):
        return type(x) is float
    return any(issubclass(kind, float | np.floating) for kind in element_types(x))


def refuse_floats_beside(op: str, dtype: Any) -> None:
    """The daemon would take 255.0 for 255, and divide integers where the caller meant floats."""
    if dtype is not None and dtype.kind in "iu":
        advice = "ops never promote, so convert the tensor or pass an integer"
        raise _blamed(op, DtypeMismatch, f"a float stands beside {dtype}; {advice}")


def plain_operands(op: str, inputs: Sequence[object]) -> list[Any]:
    operands = plain_inputs(inputs)
    if LITERALS.isdisjoint(map(type, operands)):
        return operands
    positions = value_positions(op, operands)
    values = [operands[at] for at in positions]
    if any(map(holds_floats, values)):
        for x in values:
            # A value of a trace may not know its dtype, so the graph has the daemon check it.
            refuse_floats_beside(op, x.dtype if isinstance(x, np.ndarray) else getattr(x, "_dtype", None))
    else:
        for at, x in zip(positions, keep_integers_exact(values), strict=True):
            operands[at] = x
    return operands


def plain_settings(op: str, config: Mapping[str, object]) -> dict[str, object]:
    """None leaves a setting out, but in NumPy `axis=None` flattens, and elsewhere None means false."""
    for key in NEVER_NONE.get(op, ()):
        if config.get(key, ...) is None:
            advice = "; to work on all elements, reshape to -1 first" if key == "axis" else ""
            raise _blamed(op, InvalidConfig, f"{key} cannot be None{advice}")
    return plain_config(config)
