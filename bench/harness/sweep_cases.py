"""What the sweep runs: each op in several layouts, at about `n` elements."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from .cases import Case, Fill, Input, Node, Shape, single

Layouts: TypeAlias = Iterator[tuple[str, Case]]


def transposed(case: Case) -> Case:
    """The same case with its first input stored the other way round, and transposed by a node in front."""
    first, (node,) = case.inputs[0], case.nodes
    rank = len(first.shape)
    perm = [*range(rank - 2), rank - 1, rank - 2]
    inputs = [dataclasses.replace(first, shape=tuple(first.shape[axis] for axis in perm)), *case.inputs[1:]]
    turned = dataclasses.replace(node, inputs=[len(inputs), *node.inputs[1:]])
    return Case(inputs, [Node("transpose", [0], {"perm": perm}), turned])


class Sizes:
    """Builds the cases of one size and dtype."""

    def __init__(self, n: int, dtype: str) -> None:
        self.n = n
        self.dtype = dtype
        self.side = math.isqrt(n - 1) + 1
        self.square = (self.side, -(-n // self.side))
        self.narrow = (-(-n // 4), min(n, 4))

    def x(self, shape: Shape, fill: Fill = "signed") -> Input:
        return Input(shape, self.dtype, fill)

    def index(self, shape: Shape, bound: int) -> Input:
        return Input(shape, "int64", "index", bound)

    def plain(self, case: Case) -> Layouts:
        yield "contiguous", case
        yield "transposed", transposed(case)

    def along(self, make: Callable[[Shape, int], Case]) -> Layouts:
        yield "inner axis", make(self.square, 1)
        yield "outer axis", make(self.square, 0)
        yield "short inner axis", make(self.narrow, 1)
        yield "long outer axis", make(self.narrow, 0)
        yield "transposed", transposed(make(self.square, 1))

    def unary(self, op: str) -> Layouts:
        fill: Fill = (
            "positive"
            if op in ("sqrt", "rsqrt", "log", "log1p", "log2", "log10", "tan", "lgamma")
            else "signed"
        )
        scale = {"asin": 0.6, "acos": 0.6, "atanh": 0.6, "erfinv": 0.6, "acosh": 2.5}.get(op)
        x = Input(self.square, self.dtype, "positive", scale) if scale else self.x(self.square, fill)
        return self.plain(single(op, x))

    def binary(self, op: str) -> Layouts:
        fills: dict[str, tuple[Fill, Fill]] = {
            "pow": ("positive", "small"),
            "div": ("positive", "positive"),
            "rem": ("signed", "positive"),
            "floor_divide": ("signed", "positive"),
            "remainder": ("signed", "positive"),
            "left_shift": ("signed", "small"),
            "right_shift": ("signed", "small"),
        }
        left, right = fills.get(op, ("signed", "signed"))
        config = {"direction": "eq" if "complex" in self.dtype else "lt"} if op == "compare" else {}

        def case(shape: Shape, other: Shape) -> Case:
            inputs = [self.x(shape, left), self.x(other, right)]
            if op == "select":
                inputs.insert(0, Input(shape, "bool"))
            if op == "clamp":
                inputs.append(self.x(other, "positive"))
            return single(op, *inputs, **config)

        yield from self.plain(case(self.square, self.square))
        yield "scalar", case(self.square, ())
        yield "row broadcast", case(self.square, self.square[1:])
        yield "column broadcast", case(self.square, (self.square[0], 1))
        yield "short rows broadcast", case(self.narrow, self.narrow[1:])

    def convert(self, op: str) -> Layouts:
        for dtype in (
            "bool",
            "uint8",
            "int32",
            "int64",
            "float16",
            "bfloat16",
            "float32",
            "float64",
            "complex64",
        ):
            if dtype != self.dtype:
                yield f"to {dtype}", single(op, self.x(self.square, "positive"), dtype=dtype)

    def promotion(self, op: str) -> Layouts:
        beside = self.x((), "positive")
        yield "unchanged", single(op, self.x(self.square, "positive"), beside)
        if op != "expect":
            yield (
                "from uint8",
                single(op, dataclasses.replace(self.x(self.square, "positive"), dtype="uint8"), beside),
            )

    def reduction(self, op: str) -> Layouts:
        fill: Fill = (
            "near_one"
            if op == "reduce_prod"
            else "positive"
            if op in ("reduce_sum", "reduce_mean")
            else "signed"
        )
        yield "all", single(op, self.x(self.square, fill))
        yield from self.along(lambda shape, axis: single(op, self.x(shape, fill), axes=[axis]))

    def on_axis(self, op: str) -> Layouts:
        def case(shape: Shape, axis: int) -> Case:
            config = {"k": min(10, max(shape[axis] // 2, 1))} if op == "top_k" else {}
            return single(op, self.x(shape, "near_one" if op == "cumprod" else "signed"), axis=axis, **config)

        yield "one row", case((self.n,), 0)
        yield from self.along(case)

    def search(self, op: str) -> Layouts:
        for layout, length in {"short vector": self.side, "long vector": self.n}.items():
            yield layout, single(op, self.x((length,), "sorted"), self.x((self.n,)))

    def layer_norm(self, op: str) -> Layouts:
        square, narrow = (
            single(op, self.x(s), self.x(s[1:]), self.x(s[1:])) for s in (self.square, self.narrow)
        )
        yield from self.plain(square)
        yield "short inner axis", narrow

    def creation(self, op: str) -> Layouts:
        shape = list(self.square)
        if op == "iota":
            yield "inner axis", single(op, shape=shape, axis=1, dtype=self.dtype)
            yield "outer axis", single(op, shape=shape, axis=0, dtype=self.dtype)
        elif op == "eye":
            yield "contiguous", single(op, n=self.side, dtype=self.dtype)
        else:
            value = {"value": True if self.dtype == "bool" else 3} if op == "full" else {}
            yield "contiguous", single(op, shape=shape, dtype=self.dtype, **value)

    def random(self, op: str) -> Layouts:
        bound = {"high": 100} if op == "random_integers" else {}
        yield (
            "contiguous",
            single(op, self.index((), 1000), shape=list(self.square), dtype=self.dtype, **bound),
        )

    def rearranging(self, op: str) -> Layouts:
        rows, columns = self.square
        starts, half = self.index((2,), max(columns // 8, 1)), [-(-rows * 3 // 4), -(-columns * 3 // 4)]
        configs: dict[str, dict[str, Any]] = {
            "reshape": {"shape": [-1]},
            "unsqueeze": {"axes": [1]},
            "bitcast": {"dtype": "uint" + "".join(filter(str.isdigit, self.dtype))},
            "pad": {"low": [1, 2], "high": [2, 1]},
            "dynamic_slice": {"sizes": half},
        }
        others = {"dynamic_slice": [starts], "dynamic_update_slice": [self.x(tuple(half)), starts]}
        shapes = {
            "squeeze": (1, rows, columns),
            "extract_diagonal": (self.narrow[0], 2, 2),
            "embed_diagonal": (self.narrow[0], 2),
        }
        return self.plain(
            single(op, self.x(shapes.get(op, self.square)), *others.get(op, []), **configs.get(op, {}))
        )

    def transpose(self, op: str) -> Layouts:
        edge = round(self.n ** (1 / 3)) + 1
        yield "square", single(op, self.x(self.square))
        yield "tall", single(op, self.x(self.narrow))
        yield "wide", single(op, self.x(self.narrow[::-1]))
        yield "outer axes", single(op, self.x((edge,) * 3), perm=[1, 0, 2])
        yield "three axes", single(op, self.x((edge,) * 3))

    def broadcast(self, op: str) -> Layouts:
        yield "row broadcast", single(op, self.x(self.square[1:]), shape=list(self.square))
        yield "column broadcast", single(op, self.x((self.square[0], 1)), shape=list(self.square))
        yield "short rows broadcast", single(op, self.x(self.narrow[1:]), shape=list(self.narrow))

    def cutting(self, op: str) -> Layouts:
        def case(shape: Shape, axis: int) -> Case:
            x, extent = self.x(shape), shape[axis]
            places = self.index((extent,), extent)
            return {
                "concatenate": single(op, x, x, axis=axis),
                "split": single(op, x, sizes=[extent // 2, extent - extent // 2], axis=axis),
                "slice": single(op, x, starts=[0, 0], ends=list(shape), steps=[2 - axis, 1 + axis]),
                "roll": single(op, x, shifts=[extent // 3], axes=[axis]),
                "reverse": single(op, x, axes=[axis]),
                "index_select": single(op, x, places, axis=axis),
                "index_add": single(op, x, places, x, axis=axis),
                "take_along_axis": single(op, x, self.index(shape, extent), axis=axis),
            }[op]

        return self.along(case)

    def windows(self, op: str) -> Layouts:
        for layout, shape in {"rows": self.square, "short rows": self.narrow, "elements": (self.n,)}.items():
            x, places, window = self.x(shape), self.index(shape[:1], shape[0]), list(range(1, len(shape)))
            if op == "gather":
                config = {
                    "offset_dims": window,
                    "collapsed_slice_dims": [0],
                    "start_index_map": [0],
                    "slice_sizes": [1, *shape[1:]],
                }
                yield layout, single(op, x, places, index_vector_dim=1, **config)
            else:
                config = {
                    "update_window_dims": window,
                    "inserted_window_dims": [0],
                    "scatter_dims_to_operand_dims": [0],
                }
                yield layout, single(op, x, places, x, index_vector_dim=1, **config)

    def product(self, op: str) -> Layouts:
        """Large operands meet thin ones, so that the work stays in proportion to `n`."""
        rows, columns = self.square

        def case(a: Shape, b: Shape) -> Case:
            configs: dict[str, dict[str, Any]] = {
                "einsum": {"equation": "...ij,...jk->...ik"},
                "dot_general": {"lhs_contracting_dims": [1], "rhs_contracting_dims": [0]},
            }
            bias = [self.x(b[1:])] if op == "gemm" else []
            return single(op, self.x(a), self.x(b), *bias, **configs.get(op, {}))

        on_blas = self.dtype in ("float32", "float64", "complex64", "complex128")
        yield from self.plain(case(self.square, (columns, min(rows, 320 if on_blas else 8))))
        yield "by a vector", case(self.square, (columns, 1))
        yield "a vector by it", case((1, rows), self.square)
        yield "short rows", case(self.narrow, (self.narrow[1], 4))
        if op in ("matmul", "einsum"):
            yield "batch of 4×4", case((-(-self.n // 16), 4, 4), (-(-self.n // 16), 4, 4))

    def selection(self, op: str) -> Layouts:
        if op in ("compress", "repeat"):
            dtype = "bool" if op == "compress" else "int64"

            def case(shape: Shape, axis: int) -> Case:
                return single(op, self.x(shape), Input((shape[axis],), dtype, "index", 3), axis=axis)

            yield "one row", case((self.n,), 0)
            yield from self.along(case)
        elif op == "bincount":
            for layout, bins in {"few bins": self.side, "many bins": self.n}.items():
                weights = [] if self.dtype == "int64" else [self.x((self.n,))]
                yield layout, single(op, self.index((self.n,), bins), *weights)
        else:
            yield from self.plain(single(op, self.x(self.square)))

    def sparse(self, op: str) -> Layouts:
        for layout, rows in {"long rows": self.side, "short rows": self.narrow[0]}.items():
            indptr = Input((rows + 1,), "int64", "indptr", self.n)
            matrix = [self.x((self.n,)), self.index((self.n,), rows), indptr]
            yield f"{layout} by a vector", single(op, *matrix, self.x((rows,)))
            yield f"{layout} by a matrix", single(op, *matrix, self.x((rows, 6)))

    def table(self, op: str) -> Layouts:
        for layout, (rows, width) in {"long rows": self.square, "short rows": self.narrow}.items():
            yield layout, single(op, self.x((1, width)), self.x((rows, width)), k=min(rows, 5))

    def trees(self, op: str) -> Layouts:
        roots, branches = Input((10,), "int32", "index", 7), Input((255, 4), "int32", "tree", self.narrow[1])
        for layout, width in {"one value": 1, "ten values": 10}.items():
            yield (
                layout,
                single(op, self.x(self.narrow), roots, branches, self.x((255,)), self.x((256, width))),
            )

    def layer(self, op: str) -> Layouts:
        x, (rows, columns) = self.x(self.square), self.square
        zero, scale = Input((), "int8", "small"), Input((), "float32", "positive")
        inputs = {
            "rms_norm": [x, self.x((columns,))],
            "linear": [x, self.x((columns, 64)), self.x((64,))],
            "attention": [self.x((-(-columns // 64), rows, 64), "near_one")] * 2 + [self.x((rows, 64))],
            "lstm": [
                self.x((rows, -(-columns // 128), 2, 64)),
                Input((2, 16, 64), self.dtype, "signed", 0.1),
            ],
            "quantize": [x, self.x((), "near_one"), zero],
            "dequantize": [x, scale, self.x((), "small")],
            "quantized_matmul": [x, Input((columns, 64), "int8", "signed")],
        }[op]
        yield "contiguous", single(op, *inputs)

    def images(self, op: str) -> Layouts:
        for layout, channels in {"few channels": 3, "many channels": 64}.items():
            side = max(3, math.isqrt(self.n // channels))
            x = self.x((1, channels, side, side))
            if op == "conv":
                yield layout, single(op, x, self.x((channels, channels, 3, 3)))
            elif op == "quantized_conv":
                yield layout, single(op, x, Input((64, channels, 3, 3), "int8", "signed"))
            elif op == "resize":
                yield layout, single(op, x, sizes=[2 * side, 2 * side], mode="linear")
            elif op == "grid_sample":
                yield layout, single(op, x, self.x((1, side, side, 2)), padding="border", units="centers")
            elif op == "roi_align":
                yield (
                    layout,
                    single(
                        op,
                        x,
                        Input((side, 4), self.dtype, "positive", side / 2.5),
                        self.index((side,), 1),
                        bins=[7, 7],
                        samples=1,
                    ),
                )
            elif op == "non_max_suppression":
                boxes, scores = self.x((1, side**2, 4)), self.x((1, channels, side**2))
                yield layout, single(op, boxes, scores, Input((), self.dtype, "near_one", 0.5), limit=10)
            else:
                yield layout, single(op, x, window=[3, 3], strides=[2, 2])

    def linear_algebra(self, op: str) -> Layouts:
        """Factorizations cost far more per element than other ops, so their sizes are capped."""
        iterative = op in ("svd", "eigh", "eig", "lstsq")
        if self.n > (100_000 if iterative else 1_000_000):
            return

        def case(*shape: int) -> Case:
            a = self.x(shape, "signed" if op in ("svd", "qr", "lu") else "definite")
            if op in ("det", "slogdet"):
                a = dataclasses.replace(a, scale=1 / (3 * shape[-1] ** 0.5))
            return single(op, a, *[self.x((*shape[:-1], 3))] * (op in ("solve", "triangular_solve", "lstsq")))

        yield from self.plain(case(self.side, self.side))
        for order in (4, 12, 40):
            if self.n >= order**2 and (self.n <= 100_000 or op not in ("lu", "qr", "triangular_solve")):
                yield f"batch of {order}×{order}", case(-(-self.n // order**2), order, order)


_FAMILIES: dict[Callable[[Sizes, str], Layouts], str] = {
    Sizes.unary: "neg abs sign conj real imag sqrt rsqrt exp expm1 log log1p sin cos tan tanh floor "
    "ceil round erf sigmoid silu relu leaky_relu gelu is_nan is_finite not log2 log10 asin acos atan "
    "sinh cosh asinh acosh atanh trunc erfc erfinv lgamma is_inf signbit",
    Sizes.binary: "add sub mul div pow rem maximum minimum atan2 complex and or xor compare select clamp "
    "floor_divide remainder hypot logaddexp copysign nextafter left_shift right_shift",
    Sizes.convert: "convert",
    Sizes.promotion: "promote convert_like expect",
    Sizes.reduction: "reduce_sum reduce_prod reduce_max reduce_min reduce_mean logsumexp var std norm",
    Sizes.on_axis: "argmax argmin cumsum cumprod softmax log_softmax sort argsort top_k fft ifft rfft irfft",
    Sizes.layer_norm: "layer_norm",
    Sizes.search: "searchsorted",
    Sizes.creation: "zeros ones full iota eye",
    Sizes.random: "random_uniform random_normal random_integers",
    Sizes.rearranging: "identity shape reshape squeeze unsqueeze pad tril triu extract_diagonal "
    "bitcast embed_diagonal dynamic_slice dynamic_update_slice",
    Sizes.transpose: "transpose",
    Sizes.broadcast: "broadcast_in_dim",
    Sizes.cutting: "concatenate split slice roll reverse index_select index_add take_along_axis",
    Sizes.windows: "gather scatter",
    Sizes.product: "matmul gemm dot_general einsum",
    Sizes.selection: "nonzero compress repeat bincount unique unique_counts unique_all",
    Sizes.layer: "rms_norm linear attention lstm quantize dequantize quantized_matmul",
    Sizes.sparse: "csr_matmul",
    Sizes.table: "nearest",
    Sizes.trees: "tree_ensemble",
    Sizes.images: "conv quantized_conv max_pool argmax_pool avg_pool resize grid_sample roi_align "
    "non_max_suppression",
    Sizes.linear_algebra: "cholesky triangular_solve lu qr svd eigh eig solve inv det slogdet lstsq",
}

LAYOUTS = {op: family for family, ops in _FAMILIES.items() for op in ops.split()}
