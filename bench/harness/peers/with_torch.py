"""PyTorch, eager and without autograd."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import opt_einsum
import torch

from ..cases import Array, Case

OPS: dict[str, Callable[..., Any]] = {
    "relu": torch.relu,
    "add": torch.add,
    "mul": torch.mul,
    "exp": torch.exp,
    "tanh": torch.tanh,
    "gelu": torch.nn.functional.gelu,
    "reduce_sum": lambda x, axes=None: x.sum(axes),
    "softmax": lambda x: x.softmax(-1),
    "layer_norm": lambda x, scale, bias: torch.nn.functional.layer_norm(x, scale.shape, scale, bias),
    "transpose": lambda x, perm: x.permute(perm).clone(memory_format=torch.contiguous_format),
    "matmul": torch.matmul,
    "cholesky": torch.linalg.cholesky,
    "solve": torch.linalg.solve,
    "svd": partial(torch.linalg.svd, full_matrices=False),
    "eigh": torch.linalg.eigh,
    "top_k": torch.topk,
    "index_select": lambda x, indices: x.index_select(0, indices),
    "random_normal": lambda seed, shape, dtype: torch.randn(shape, dtype=getattr(torch, dtype)),
}
OPS |= {
    op: lambda x, axis=-1, op=op: getattr(torch.fft, op)(x, dim=axis)
    for op in ["fft", "ifft", "rfft", "irfft"]
}


def load(case: Case, arrays: Sequence[Array], threads: int) -> Callable[[], Any] | None:
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    tensors = [torch.from_numpy(array).clone() for array in arrays]  # in PyTorch's own aligned memory
    last = case.nodes[-1]
    if last.op == "einsum":
        shapes = [array.shape for array in arrays]
        contract = opt_einsum.contract_expression(
            last.config["equation"], *shapes, optimize=last.config["path"]
        )
        return partial(contract, *tensors, backend="torch")
    if last.op == "csr_matmul":
        values, indices, indptr, x = tensors
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that sparse tensors are in beta
            matrix = torch.sparse_csr_tensor(indptr, indices, values, (len(indptr) - 1, len(x)))
        return partial(torch.matmul, matrix, x)
    if any(node.op not in OPS or "semiring" in node.config for node in case.nodes):
        return None
    return partial(case.function(OPS), *tensors)
