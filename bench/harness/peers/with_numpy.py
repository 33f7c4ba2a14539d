"""Every op of the daemon, as a NumPy user would write it. SciPy fills in where NumPy has nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import opt_einsum
import scipy.linalg
import scipy.sparse
import scipy.special

from ..cases import Array, Case, numpy_dtype
from . import numpy_images, numpy_layers
from .loops import WITH_NUMPY

_SAME_NAME = (
    "abs sign conj sqrt exp expm1 log log1p sin cos tan tanh floor ceil add maximum minimum pow atan2 "
    "log2 log10 asin acos atan sinh cosh asinh acosh atanh trunc signbit floor_divide remainder hypot "
    "logaddexp copysign nextafter left_shift right_shift"
)
_UFUNCS = {name: name for name in _SAME_NAME.split()} | {
    "neg": "negative",
    "round": "rint",
    "is_nan": "isnan",
    "is_inf": "isinf",
    "is_finite": "isfinite",
    "sub": "subtract",
    "mul": "multiply",
    "rem": "fmod",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "not": "invert",
}
_COMPARISONS = {"eq": np.equal, "lt": np.less}


def _reduction(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, axes=None: method(x, axis=axes and tuple(axes))


def _gelu(x: Array) -> Any:
    return 0.5 * x * (1 + scipy.special.erf(x * 0.5**0.5))


def _random(method: Callable[..., Array]) -> Callable[..., Array]:
    """NumPy has no generator of half floats."""

    def draw(seed: Array, shape: Sequence[int], dtype: str, **bounds: int) -> Array:
        drawn = "float32" if dtype.endswith("float16") else dtype
        values = method(np.random.default_rng(int(seed)), *bounds.values(), size=shape, dtype=drawn)
        return values.astype(numpy_dtype(dtype), copy=False)

    return draw


def _complex(re: Array, im: Array) -> Array:
    z = np.empty(re.shape, np.result_type(re.dtype, np.complex64))
    z.real, z.imag = re, im
    return z


def _softmax(x: Array, axis: int = -1) -> Array:
    y: Array = x - x.max(axis, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(axis, keepdims=True)
    return y


def _log_softmax(x: Array, axis: int = -1) -> Any:
    y = x - x.max(axis, keepdims=True)
    return y - np.log(np.exp(y).sum(axis, keepdims=True))


def _logsumexp(x: Array, axis: Any) -> Any:
    top = x.max(axis, keepdims=True)
    return np.log(np.exp(x - top).sum(axis)) + top.squeeze(axis)


def _layer_norm(x: Array, scale: Array, bias: Array) -> Array:
    y: Array = x - x.mean(-1, keepdims=True)
    y /= np.sqrt(np.square(y).mean(-1, keepdims=True) + 1e-5)
    y *= scale
    y += bias
    return y


def _top_k(x: Array, k: int, axis: int = -1) -> tuple[Array, Array]:
    chosen = np.argpartition(x, -k, axis).take(range(-k, 0), axis)
    order = np.flip(np.argsort(np.take_along_axis(x, chosen, axis), axis), axis)
    indices = np.take_along_axis(chosen, order, axis)
    return np.take_along_axis(x, indices, axis), indices


def _embed_diagonal(x: Array) -> Array:
    y = np.zeros((*x.shape, x.shape[-1]), x.dtype)
    y.reshape(*x.shape[:-1], -1)[..., :: x.shape[-1] + 1] = x
    return y


def _index_add(x: Array, indices: Array, source: Array, axis: int = 0) -> Array:
    y = x.copy()
    where: Any = (slice(None),) * axis + (indices,)
    np.add.at(y, where, source)
    return y


def _bincount(x: Array, weights: Array | None = None) -> Any:
    if weights is not None and weights.dtype.kind == "c":
        return np.bincount(x, weights.real) + 1j * np.bincount(x, weights.imag)
    return np.bincount(x, weights)


def _window(starts: Array, sizes: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))


def _update(x: Array, update: Array, starts: Array) -> Array:
    y = x.copy()
    y[_window(starts, update.shape)] = update
    return y


def _matmul(a: Array, b: Array, semiring: str = "plus_times") -> Any:
    if semiring == "max_plus":
        return np.stack([(row[:, None] + b).max(0) for row in a])
    return a @ b


def _einsum(*operands: Array, equation: str, path: Any = None) -> Any:
    if path is None:
        return np.einsum(equation, *operands, optimize=True)
    return opt_einsum.contract(equation, *operands, optimize=path)


def _lu(a: Array) -> tuple[Array, Array, Array]:
    p, lower, upper = scipy.linalg.lu(a)
    return p.swapaxes(-1, -2), lower, upper


def _lstsq(a: Array, b: Array) -> Any:
    return np.linalg.lstsq(a, b)[0] if a.ndim == 2 else np.linalg.pinv(a) @ b


# The daemon's results are row-major, so the elementwise ones are asked for in that order.
def _nearest(queries: Array, table: Array, k: int) -> tuple[Array, Array]:
    scores = queries @ table.T
    best = np.argpartition(-scores, k - 1)[:, :k]
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)
    return np.take_along_axis(scores, best, 1), best


def _tree_ensemble(x: Array, roots: Array, branches: Array, thresholds: Array, leaves: Array) -> Any:
    """For branches that all test for less."""
    nodes = np.tile(roots, (len(x), 1))
    while (nodes >= 0).any():
        at = np.maximum(nodes, 0)
        holds = np.take_along_axis(x, branches[at, 0], 1) < thresholds[at]
        nodes = np.where(nodes < 0, nodes, branches[at, 2 + holds])
    return leaves[~nodes].sum(1)


OPS: dict[str, Callable[..., Any]] = {
    op: partial(getattr(np, name), order="C") for op, name in _UFUNCS.items()
}
OPS |= {
    "real": np.real,
    "imag": np.imag,
    "rsqrt": lambda x: np.reciprocal(np.sqrt(x)),
    "erf": scipy.special.erf,
    "erfc": scipy.special.erfc,
    "erfinv": scipy.special.erfinv,
    "lgamma": scipy.special.gammaln,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "relu": lambda x: np.maximum(x, 0, order="C"),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "gelu": _gelu,
    "div": lambda a, b: (np.floor_divide if a.dtype.kind in "iu" else np.divide)(a, b, order="C"),
    "complex": _complex,
    "compare": lambda a, b, direction: _COMPARISONS[direction](a, b, order="C"),
    "select": np.where,
    "clamp": np.clip,
    "convert": lambda x, dtype: (x if "complex" in dtype else x.real).astype(numpy_dtype(dtype), order="C"),
    "reduce_sum": _reduction(np.sum),
    "reduce_prod": _reduction(np.prod),
    "reduce_max": _reduction(np.max),
    "reduce_min": _reduction(np.min),
    "reduce_mean": _reduction(np.mean),
    "logsumexp": _reduction(_logsumexp),
    "argmax": np.argmax,
    "argmin": np.argmin,
    "cumsum": np.cumsum,
    "cumprod": np.cumprod,
    "var": _reduction(np.var),
    "std": _reduction(np.std),
    "norm": _reduction(lambda x, axis: np.linalg.vector_norm(x, axis=axis)),
    "searchsorted": np.searchsorted,
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "layer_norm": _layer_norm,
    "sort": np.sort,
    "argsort": partial(np.argsort, stable=True),
    "top_k": _top_k,
    "identity": lambda x: x,
    "zeros": lambda shape, dtype: np.zeros(shape, numpy_dtype(dtype)),
    "ones": lambda shape, dtype: np.ones(shape, numpy_dtype(dtype)),
    "full": lambda shape, value, dtype: np.full(shape, value, numpy_dtype(dtype)),
    "iota": lambda shape, axis, dtype: np.broadcast_to(
        np.indices(shape, sparse=True)[axis].astype(numpy_dtype(dtype)), shape
    ),
    "eye": lambda n, dtype: np.eye(n, dtype=numpy_dtype(dtype)),
    "random_uniform": _random(np.random.Generator.random),
    "random_normal": _random(np.random.Generator.standard_normal),
    "random_integers": _random(np.random.Generator.integers),
    "reshape": lambda x, shape: x.reshape(shape),
    "transpose": lambda x, perm=None: x.transpose(perm),
    "broadcast_in_dim": lambda x, shape: np.broadcast_to(x, shape),
    "squeeze": np.squeeze,
    "bitcast": lambda x, dtype: x.view(dtype),
    "unsqueeze": lambda x, axes: np.expand_dims(x, axes),
    "concatenate": lambda *parts, axis: np.concatenate(parts, axis),
    "split": lambda x, sizes, axis: np.split(x, np.cumsum(sizes[:-1]), axis),
    "slice": lambda x, starts, ends, steps: x[tuple(map(slice, starts, ends, steps))],
    "pad": lambda x, low, high: np.pad(x, list(zip(low, high, strict=True))),
    "nonzero": np.argwhere,
    "compress": lambda x, mask, axis: x.compress(mask, axis),
    "repeat": np.repeat,
    "bincount": _bincount,
    "unique": np.unique,
    "unique_counts": np.unique_counts,
    "unique_all": np.unique_all,
    "shape": lambda x: np.array(x.shape),
    "roll": lambda x, shifts, axes: np.roll(x, shifts, axes),
    "reverse": lambda x, axes: np.flip(x, axes),
    "tril": np.tril,
    "triu": np.triu,
    "extract_diagonal": lambda x: x.diagonal(0, -2, -1),
    "embed_diagonal": _embed_diagonal,
    "index_select": lambda x, indices, axis=0: x.take(indices, axis),
    "index_add": _index_add,
    "take_along_axis": np.take_along_axis,
    "dynamic_slice": lambda x, starts, sizes: x[_window(starts, sizes)],
    "dynamic_update_slice": _update,
    # These three know only the forms that the sweep uses: whole rows, and one contracted pair of axes.
    "gather": lambda x, indices, **_: x.take(indices, 0),
    "scatter": lambda x, indices, updates, **_: _index_add(x, indices, updates),
    "dot_general": lambda a, b, lhs_contracting_dims, rhs_contracting_dims: np.tensordot(
        a, b, (lhs_contracting_dims, rhs_contracting_dims)
    ),
    "matmul": _matmul,
    "gemm": lambda a, b, c: a @ b + c,
    "einsum": _einsum,
    "triangular_solve": partial(scipy.linalg.solve_triangular, lower=True, check_finite=False),
    "lu": _lu,
    "svd": partial(np.linalg.svd, full_matrices=False),
    "lstsq": _lstsq,
    "csr_matmul": lambda values, indices, indptr, x: (
        scipy.sparse.csr_array((values, indices, indptr), (len(indptr) - 1, len(x))) @ x
    ),
}
OPS |= numpy_images.OPS | numpy_layers.OPS | {"nearest": _nearest, "tree_ensemble": _tree_ensemble}
OPS |= {name: getattr(np.fft, name) for name in ["fft", "ifft", "rfft", "irfft"]}
OPS |= {
    name: getattr(np.linalg, name)
    for name in ["cholesky", "qr", "eigh", "eig", "solve", "inv", "det", "slogdet"]
}

_VIEWS = {
    "real",
    "imag",
    "identity",
    "reshape",
    "transpose",
    "broadcast_in_dim",
    "squeeze",
    "bitcast",
    "unsqueeze",
    "split",
}
_VIEWS |= {"iota", "slice", "reverse", "extract_diagonal", "dynamic_slice"}


def load(case: Case, arrays: Sequence[Array], threads: int = 0) -> Callable[[], Any] | None:
    """Like a stored output, the result is row-major and is no view of an input."""
    op = case.nodes[-1].op
    if op in WITH_NUMPY:
        return partial(WITH_NUMPY[op], *arrays)
    if op == "einsum" and (path := case.nodes[-1].config.get("path")):
        shapes = [array.shape for array in arrays]
        return partial(
            opt_einsum.contract_expression(case.nodes[-1].config["equation"], *shapes, optimize=path), *arrays
        )
    if any(node.op not in OPS for node in case.nodes):
        return None
    function = case.function(OPS)
    own = partial(np.array, order="C", copy=True if op in _VIEWS else None)
    if case.output_count > 1:
        return lambda: [own(output) for output in function(*arrays)]
    return lambda: [own(function(*arrays))]
