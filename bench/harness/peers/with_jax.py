"""JAX, with the whole case under one jit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ..cases import Array, Case
from .loops import with_jax


def _matmul(a: Any, b: Any, semiring: str = "plus_times") -> Any:
    return (a[:, :, None] + b).max(1) if semiring == "max_plus" else a @ b


OPS: dict[str, Callable[..., Any]] = {
    "relu": jax.nn.relu,
    "add": jnp.add,
    "mul": jnp.multiply,
    "exp": jnp.exp,
    "tanh": jnp.tanh,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "reduce_sum": lambda x, axes=None: x.sum(axes),
    "softmax": jax.nn.softmax,
    "layer_norm": lambda x, scale, bias: jax.nn.standardize(x, epsilon=1e-5) * scale + bias,
    "transpose": lambda x, perm: x.transpose(perm),
    "matmul": _matmul,
    "cholesky": partial(jnp.linalg.cholesky, symmetrize_input=False),
    "solve": jnp.linalg.solve,
    "svd": partial(jnp.linalg.svd, full_matrices=False),
    "eigh": partial(jnp.linalg.eigh, symmetrize_input=False),
    "top_k": jax.lax.top_k,
    "index_select": lambda x, indices: x.take(indices, 0, mode="clip"),
}


def load(case: Case, arrays: Sequence[Array], threads: int) -> Callable[[], Any] | None:
    """XLA takes its thread count from the process's affinity, which the harness has set."""
    loop = with_jax(jax).get(case.nodes[-1].op)
    if not loop and any(node.op not in OPS for node in case.nodes):
        return None
    jax.config.update("jax_enable_x64", True)
    inputs = [jnp.array(array) for array in arrays]
    compiled = jax.jit(loop or case.function(OPS)).lower(*inputs).compile()
    return lambda: jax.block_until_ready(compiled(*inputs))
