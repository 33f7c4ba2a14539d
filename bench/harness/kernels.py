"""The kernel rows: a round size with a target, and an odd one to show that the speed is no accident."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .cases import Case, Input, Node, Shape, numpy_dtype, single
from .session import Figures, Row, Session


@dataclass(frozen=True)
class Kernel:
    """The machine's limit for it is the slower of its arithmetic and one pass over its memory."""

    title: str
    case: Case
    reads: int = 0  # buffers of `elements`
    writes: int = 0
    elements: int = 0
    flops: float = 0

    def measure(self, session: Session) -> Figures:
        figures = session.compare(self.case)
        size = numpy_dtype(self.case.inputs[0].dtype).itemsize
        limits = []
        if self.flops:
            limits.append(session.limit("flops", 1e9) * self.flops / 1e9 * size / 4)
        if self.reads:
            limits.append(session.limit("stream", self.elements * size, self.reads, self.writes))
        figures.limit = max(limits, default=None)
        return figures


def _count(n: int) -> str:
    return f"{n // 10**6}M" if n % 10**6 == 0 else f"{n:,}"


def _size(shape: Shape) -> str:
    return _count(shape[0]) if len(shape) == 1 else "×".join(map(str, shape))


def _marked(title: str, dtype: str) -> str:
    return title if dtype == "float32" else f"{title} {dtype}"


def streaming(op: str, *shape: int, inputs: int = 1, **config: Any) -> Kernel:
    case = single(op, *[Input(shape)] * inputs, **config)
    return Kernel(f"`{op}` {_size(shape)}", case, inputs, 1, math.prod(shape))


def total(*shape: int, **config: Any) -> Kernel:
    case = single("reduce_sum", Input(shape, fill="positive"), **config)
    return Kernel(f"`reduce_sum` {'axis 0 of ' * bool(config)}{_size(shape)}", case, 1, 0, math.prod(shape))


def layer_norm(rows: int, width: int) -> Kernel:
    case = single("layer_norm", Input((rows, width)), Input((width,)), Input((width,)))
    return Kernel(f"`layer_norm` {rows}×{width}", case, 1, 1, rows * width)


def fused(n: int) -> Kernel:
    nodes = [Node("mul", [0, 1]), Node("add", [4, 2]), Node("tanh", [5]), Node("mul", [6, 3])]
    return Kernel(f"graph `tanh(a*b+c)*d` {_count(n)}", Case([Input((n,))] * 4, nodes), 4, 1, n)


def product(m: int, k: int, n: int, dtype: str = "float32", semiring: str = "") -> Kernel:
    config = {"semiring": semiring} if semiring else {}
    case = single("matmul", Input((m, k), dtype), Input((k, n), dtype), **config)
    size = f"{m}³" if m == k == n else f"{m}×{k}×{n}"
    return Kernel(
        _marked(f"`matmul` {semiring + ' ' if semiring else ''}{size}", dtype), case, flops=2 * m * k * n
    )


def packed_product(m: int, k: int, n: int) -> Kernel:
    case = single("matmul", Input((m, k)), Input((k, n), constant=True))
    return Kernel(f"`matmul` {m}×{k} by packed {k}×{n}", case, 1, 0, k * n, 2 * m * k * n)


def small(op: str, count: int, n: int, dtype: str) -> Kernel:
    shape = (count, n, n)
    inputs = {
        "matmul": [Input(shape, dtype)] * 2,
        "cholesky": [Input(shape, dtype, "definite")],
        "solve": [Input(shape, dtype, "definite"), Input((count, n, 1), dtype)],
    }[op]
    reads, writes = (2 if op == "matmul" else 1), int(op != "solve")
    return Kernel(
        _marked(f"`{op}` {count:,} × {n}×{n}", dtype), single(op, *inputs), reads, writes, count * n * n
    )


def spectral(op: str, *shape: int) -> Kernel:
    case = single(op, Input(shape, "float64", "definite" if op == "eigh" else "signed"))
    return Kernel(f"`{op}` {_size(shape)} float64", case)


def top_k(k: int, n: int) -> Kernel:
    return Kernel(f"`top_k` {k} of {_count(n)}", single("top_k", Input((n,)), k=k), 1, 0, n)


def index_select(count: int, rows: int, width: int) -> Kernel:
    case = single("index_select", Input((rows, width)), Input((count,), "int64", "index", rows))
    return Kernel(f"`index_select` {count:,} of {rows:,}×{width}", case, 1, 1, count * width)


def _both(make: Callable[..., Kernel], *first: Any, **config: Any) -> tuple[Kernel, Kernel]:
    return make(*first, 10_000_000, **config), make(*first, 3_333_331, **config)


KERNELS: dict[str, tuple[float, Kernel, Kernel]] = {
    "relu": (1.1, *_both(streaming, "relu")),
    "add": (1.2, *_both(streaming, "add", inputs=2)),
    "exp": (1.0, *_both(streaming, "exp")),
    "tanh": (1.0, *_both(streaming, "tanh")),
    "gelu": (1.1, *_both(streaming, "gelu")),
    "sum": (0.8, *_both(total)),
    "sum_axis0": (1.0, total(4096, 2048, axes=[0]), total(3001, 1999, axes=[0])),
    "softmax": (0.9, streaming("softmax", 4096, 1024), streaming("softmax", 5003, 771)),
    "layer_norm": (1.3, layer_norm(4096, 1024), layer_norm(5003, 771)),
    "fused": (1.1, *_both(fused)),
    "transpose": (
        2,
        streaming("transpose", 4096, 4096, perm=[1, 0]),
        streaming("transpose", 3001, 2999, perm=[1, 0]),
    ),
    "matmul": (0.95, product(1024, 1024, 1024), product(1001, 997, 1013)),
    "matmul_f64": (0.95, product(1024, 1024, 1024, "float64"), product(701, 997, 803, "float64")),
    "matmul_packed": (1.05, packed_product(16, 1024, 4096), packed_product(13, 1001, 4099)),
    "matmul_small": (3, small("matmul", 10_000, 8, "float32"), small("matmul", 10_007, 11, "float64")),
    "cholesky": (5, small("cholesky", 10_000, 8, "float64"), small("cholesky", 10_007, 13, "float32")),
    "solve": (3, small("solve", 10_000, 8, "float64"), small("solve", 10_007, 13, "float32")),
    "svd": (0.75, spectral("svd", 512, 512), spectral("svd", 601, 333)),
    "eigh": (0.75, spectral("eigh", 512, 512), spectral("eigh", 451, 451)),
    "max_plus": (3, product(512, 512, 512, semiring="max_plus"), product(401, 499, 523, semiring="max_plus")),
    "top_k": (3, top_k(10, 1_000_000), top_k(37, 1_234_567)),
    "index_select": (1.5, index_select(100_000, 200_000, 128), index_select(77_777, 150_001, 101)),
}


def rows() -> Iterator[Row]:
    for name, (target, kernel, _) in KERNELS.items():
        yield Row("kernels", name, kernel.title, target, kernel.measure)
    for name, (_, _, kernel) in KERNELS.items():
        yield Row("odd", f"{name}_odd", kernel.title, None, kernel.measure)
