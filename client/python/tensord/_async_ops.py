"""A typed coroutine for every op. Written by scripts/generate-python-ops from the daemon's op table."""

# fmt: off
from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar, overload

from numpy.typing import DTypeLike

from ._operands import Bounds, Int, Ints, Operand, Pairs, Scalar
from ._ops import (
    Activation,
    Aggregate,
    Approximate,
    Auto_Pad,
    Combine,
    Coordinates,
    Direction,
    Kind,
    Metric,
    Mode,
    Norm,
    On_Error,
    Padding,
    Pooling,
    Rounding,
    Semiring,
    Side,
    Units,
    _given,
)

T = TypeVar("T")


class AsyncOps(ABC, Generic[T]):
    """The ops. `T` is what they give: arrays from a client, and handles from `resident`."""

    @abstractmethod
    async def _apply(
        self, op: str, inputs: Sequence[object], config: Mapping[str, object]
    ) -> tuple[T, ...]: ...

    async def abs(self, x: Operand) -> T:
        """The magnitude of each element. A complex input gives the float dtype of its parts. The lowest
        value of a signed dtype wraps to itself.
        """
        return (await self._apply("abs", [x], {}))[0]

    async def acos(self, x: Operand) -> T:
        """The inverse cosine, from 0 to pi. A float outside [-1, 1] gives NaN, and a complex input the
        principal value.
        """
        return (await self._apply("acos", [x], {}))[0]

    async def acosh(self, x: Operand) -> T:
        """The inverse hyperbolic cosine. A float below 1 gives NaN, and a complex input the principal
        value.
        """
        return (await self._apply("acosh", [x], {}))[0]

    async def add(self, a: Operand, b: Operand) -> T:
        """`a + b`. Integers wrap. The inputs broadcast."""
        return (await self._apply("add", [a, b], {}))[0]

    async def and_(self, a: Operand, b: Operand) -> T:
        """The logical and of bools, or the bitwise and of integers. The inputs broadcast."""
        return (await self._apply("and", [a, b], {}))[0]

    async def argmax(self, x: Operand, *, axis: Int | None = None, keepdims: bool = False) -> T:
        """The int64 index of the largest element, the first among equals. A NaN or an empty axis is
        invalid_value.

        axis: The axis to search. Without it the index counts through the whole tensor in row-major order.
        keepdims: Leave each reduced axis in place, with extent 1.
        """
        return (await self._apply("argmax", [x], {"axis": axis, "keepdims": keepdims}))[0]

    async def argmax_pool(
        self,
        x: Operand,
        window: Ints,
        *,
        strides: Ints = (),
        dilations: Ints = (),
        pads: Pairs = (),
        auto_pad: Auto_Pad = "none",
        ceil_mode: bool = False,
    ) -> T:
        """Where max_pool finds each result: the row-major position among the spatial axes, as int64. Of
        equal elements it is the first, and for a window of padding alone -1.

        window: For each spatial axis, how many taps the window has.
        strides: For each spatial axis, how far the window moves; if empty, 1.
        dilations: For each spatial axis, how far apart the window's taps are; if empty, 1.
        pads: For each spatial axis, the padding [before, after]; if empty, none.
        auto_pad: In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes
            after (same_upper) or before (same_lower).
        ceil_mode: Keeps a last window that reaches past the padding, if it starts before the input's end.
        """
        return (await self._apply("argmax_pool", [x], {
            "window": window,
            "strides": strides,
            "dilations": dilations,
            "pads": pads,
            "auto_pad": auto_pad,
            "ceil_mode": ceil_mode,
        }))[0]

    async def argmin(self, x: Operand, *, axis: Int | None = None, keepdims: bool = False) -> T:
        """The int64 index of the smallest element, the first among equals. A NaN or an empty axis is
        invalid_value.

        axis: The axis to search. Without it the index counts through the whole tensor in row-major order.
        keepdims: Leave each reduced axis in place, with extent 1.
        """
        return (await self._apply("argmin", [x], {"axis": axis, "keepdims": keepdims}))[0]

    async def argsort(self, x: Operand, *, axis: Int = -1, descending: bool = False) -> T:
        """The int64 indices that put an axis in order. Among equal elements the lower index comes first,
        in both directions. NaN counts as the largest.

        axis: The axis to order.
        descending: Put the largest first.
        """
        return (await self._apply("argsort", [x], {"axis": axis, "descending": descending}))[0]

    async def asin(self, x: Operand) -> T:
        """The inverse sine, from -pi/2 to pi/2. A float outside [-1, 1] gives NaN, and a complex input the
        principal value.
        """
        return (await self._apply("asin", [x], {}))[0]

    async def asinh(self, x: Operand) -> T:
        """The inverse hyperbolic sine. A complex input gives the principal value."""
        return (await self._apply("asinh", [x], {}))[0]

    async def atan(self, x: Operand) -> T:
        """The inverse tangent, from -pi/2 to pi/2. A complex input gives the principal value."""
        return (await self._apply("atan", [x], {}))[0]

    async def atan2(self, a: Operand, b: Operand) -> T:
        """The angle of the point with height `a` and abscissa `b`, from -pi to pi. The inputs broadcast."""
        return (await self._apply("atan2", [a, b], {}))[0]

    async def atanh(self, x: Operand) -> T:
        """The inverse hyperbolic tangent: infinite at -1 and 1, NaN for a float beyond them, and the
        principal value for a complex input.
        """
        return (await self._apply("atanh", [x], {}))[0]

    async def attention(
        self,
        q: Operand,
        k: Operand,
        v: Operand,
        mask: Operand | None = None,
        *,
        scale: float | None = None,
        hidden_score: float | None = None,
        causal: bool = False,
        offset: Int = 0,
        grouped: bool = False,
        trans_k: bool = False,
        zero_nans: bool = False,
    ) -> T:
        """softmax(scale * q @ k' + mask) @ v, for q [..., queries, depth], k [..., keys, depth] and v
        [..., keys, width], whose leading axes broadcast. The mask broadcasts with the scores, [...,
        queries, keys]; one of bool hides the keys where it is false. The scores are never stored, so
        memory grows with the lengths and not with their product.

        scale: By default 1 / sqrt(depth).
        hidden_score: The score of a key that a mask of bool hides. By default -inf.
        causal: Query i sees only the keys up to i + offset.
        offset: For causal: the number of keys that come from a cache.
        grouped: Along the axis before their matrices, k and v may have fewer heads than q. Each then
            serves a run of q's.
        trans_k: k is [..., depth, keys].
        zero_nans: A query whose weights would be NaN, as when it sees no key, gives zeros.
        """
        given = _given(q, k, v, mask)
        return (await self._apply("attention", given, {
            "scale": scale,
            "hidden_score": hidden_score,
            "causal": causal,
            "offset": offset,
            "grouped": grouped,
            "trans_k": trans_k,
            "zero_nans": zero_nans,
        }))[0]

    async def avg_pool(
        self,
        x: Operand,
        window: Ints,
        *,
        strides: Ints = (),
        dilations: Ints = (),
        pads: Pairs = (),
        auto_pad: Auto_Pad = "none",
        ceil_mode: bool = False,
        count_padding: bool = False,
        divisor: Int = 0,
    ) -> T:
        """The mean of the elements under a window that pools over x, of shape [batch, channels,
        spatial...] with 1 to 3 spatial axes. The mean of none is NaN.

        window: For each spatial axis, how many taps the window has.
        strides: For each spatial axis, how far the window moves; if empty, 1.
        dilations: For each spatial axis, how far apart the window's taps are; if empty, 1.
        pads: For each spatial axis, the padding [before, after]; if empty, none.
        auto_pad: In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes
            after (same_upper) or before (same_lower).
        ceil_mode: Keeps a last window that reaches past the padding, if it starts before the input's end.
        count_padding: Counts the padding as zeros, where otherwise it is left out.
        divisor: Unless it is 0, every sum is divided by this; so 1 gives the sums.
        """
        return (await self._apply("avg_pool", [x], {
            "window": window,
            "strides": strides,
            "dilations": dilations,
            "pads": pads,
            "auto_pad": auto_pad,
            "ceil_mode": ceil_mode,
            "count_padding": count_padding,
            "divisor": divisor,
        }))[0]

    async def bincount(self, x: Operand, weights: Operand | None = None, *, minlength: Int = 0) -> T:
        """How often each number from 0 to the largest occurs in the vector x, as int64; a negative one is
        invalid_value. With weights, each bin is the sum of its weights instead, in their dtype, as
        accurate as index_add's.

        minlength: The fewest bins to give.
        """
        given = _given(x, weights)
        return (await self._apply("bincount", given, {"minlength": minlength}))[0]

    async def bitcast(self, x: Operand, dtype: DTypeLike) -> T:
        """Reads the bits of each element as another dtype of the same size, as NumPy's view does.

        dtype: The result's dtype.
        """
        return (await self._apply("bitcast", [x], {"dtype": dtype}))[0]

    async def broadcast_in_dim(self, x: Operand, shape: Ints, *, dims: Ints | None = None) -> T:
        """Repeats a tensor to fill a larger shape. Each axis of x must have extent 1 or that of the axis
        it becomes.

        shape: The result's extents.
        dims: Axis i of x becomes axis dims[i] of the result; without it, the last axes line up.
        """
        return (await self._apply("broadcast_in_dim", [x], {"shape": shape, "dims": dims}))[0]

    async def ceil(self, x: Operand) -> T:
        """Rounds up to a whole number, in the same dtype."""
        return (await self._apply("ceil", [x], {}))[0]

    async def cholesky(self, a: Operand, *, upper: bool = False, on_error: On_Error = "error") -> T:
        """The lower triangular L with a = L L^H, for each matrix in the last two axes. Only the lower
        triangle is read. A matrix that is not positive definite in its own precision is
        not_positive_definite, with details.batch and details.pivot. A NaN or an infinity in what is read
        is invalid_value.

        upper: Read the upper triangle, and give the upper factor U with a = U^H U.
        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        return (await self._apply("cholesky", [a], {"upper": upper, "on_error": on_error}))[0]

    async def clamp(self, x: Operand, lower: Operand, upper: Operand) -> T:
        """Limits `x` to a range, as `minimum(maximum(x, lower), upper)`: a NaN in any input gives NaN, and
        `upper` wins where the bounds cross. The inputs broadcast.
        """
        return (await self._apply("clamp", [x, lower, upper], {}))[0]

    async def compare(self, a: Operand, b: Operand, direction: Direction) -> T:
        """A bool tensor, true where the relation holds. With a NaN only `ne` holds. Complex inputs take
        only `eq` and `ne`. The inputs broadcast.

        direction: The relation to test: `lt` is `a < b`, `ge` is `a >= b`, and so on.
        """
        return (await self._apply("compare", [a, b], {"direction": direction}))[0]

    async def complex(self, re: Operand, im: Operand) -> T:
        """Builds complex numbers from their parts: `complex64` from `float32`, and `complex128` from
        `float64`. The inputs broadcast.
        """
        return (await self._apply("complex", [re, im], {}))[0]

    async def compress(self, x: Operand, mask: Operand, *, axis: Int = 0) -> T:
        """Keeps the slices along an axis where the mask is not zero. The mask is a vector of any dtype,
        exactly as long as the axis.

        axis: The axis whose slices are kept or dropped.
        """
        return (await self._apply("compress", [x, mask], {"axis": axis}))[0]

    async def concatenate(self, *x: Operand, axis: Int = 0) -> T:
        """Joins tensors along an axis. Their other extents must be equal.

        axis: The axis to join along.
        """
        return (await self._apply("concatenate", x, {"axis": axis}))[0]

    async def conj(self, x: Operand) -> T:
        """The complex conjugate. A real input is unchanged."""
        return (await self._apply("conj", [x], {}))[0]

    async def conv(
        self,
        x: Operand,
        w: Operand,
        bias: Operand | None = None,
        residual: Operand | None = None,
        *,
        strides: Ints = (),
        dilations: Ints = (),
        pads: Pairs = (),
        auto_pad: Auto_Pad = "none",
        groups: Int = 1,
        transposed: bool = False,
        output_padding: Ints = (),
        output_shape: Ints = (),
        activation: Activation = "none",
        alpha: float = 0.0,
        beta: float = 0.0,
    ) -> T:
        """Convolves x, of shape [batch, channels, spatial...] with 1 to 3 spatial axes, as neural networks
        do: w is [outputs, channels / groups, taps...] and is not flipped, and the padding is zeros. Then
        it adds bias, one for each output channel, and residual, which broadcasts as in add. It is faster
        in a prepared graph in which w is constant.

        strides: For each spatial axis, how far the window moves; if empty, 1.
        dilations: For each spatial axis, how far apart the window's taps are; if empty, 1.
        pads: For each spatial axis, the padding [before, after]; if empty, none.
        auto_pad: In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes
            after (same_upper) or before (same_lower).
        groups: Cuts the channels and the outputs into this many groups, each convolved alone.
        transposed: Each input adds its window to the output, from which the padding is then cut. w is
            [channels, outputs / groups, taps...], and auto_pad gives extent * stride outputs.
        output_padding: If transposed: for each spatial axis, how many more outputs there are at the end.
        output_shape: If transposed: the spatial extents of the result, in place of pads. An odd element of
            padding goes before, unless auto_pad is same_upper.
        activation: Applied last. clamp is from alpha to beta, leaky_relu has the slope alpha, hard_sigmoid
            is alpha * x + beta clamped from 0 to 1, and hard_swish is x times that.
        alpha: See activation.
        beta: See activation.
        """
        given = _given(x, w, bias, residual)
        return (await self._apply("conv", given, {
            "strides": strides,
            "dilations": dilations,
            "pads": pads,
            "auto_pad": auto_pad,
            "groups": groups,
            "transposed": transposed,
            "output_padding": output_padding,
            "output_shape": output_shape,
            "activation": activation,
            "alpha": alpha,
            "beta": beta,
        }))[0]

    async def convert(self, x: Operand, dtype: DTypeLike) -> T:
        """Changes the dtype. A float becomes an integer by dropping its fraction and stopping at the ends
        of the range, with 0 for NaN. Between integers the value wraps. A real dtype takes the real part of
        a complex number, and bool takes `x != 0`. A float result is the one nearest to the source.

        dtype: The dtype of the result.
        """
        return (await self._apply("convert", [x], {"dtype": dtype}))[0]

    async def convert_like(self, x: Operand, like: Operand, *, in_place: bool = False) -> T:
        """Converts `x` to the dtype of `like`, as `convert` does.

        in_place: Refuse what NumPy's `like += ...` refuses: another shape, or a cast to a lower kind.
        """
        return (await self._apply("convert_like", [x, like], {"in_place": in_place}))[0]

    async def copysign(self, a: Operand, b: Operand) -> T:
        """The magnitude of `a` with the sign bit of `b`. The inputs broadcast."""
        return (await self._apply("copysign", [a, b], {}))[0]

    async def cos(self, x: Operand) -> T:
        """The cosine of an angle in radians."""
        return (await self._apply("cos", [x], {}))[0]

    async def cosh(self, x: Operand) -> T:
        """The hyperbolic cosine."""
        return (await self._apply("cosh", [x], {}))[0]

    async def csr_matmul(self, values: Operand, indices: Operand, indptr: Operand, x: Operand) -> T:
        """A sparse matrix, in SciPy's compressed rows, times a dense vector or matrix x. Row i has the
        values from position indptr[i] up to indptr[i + 1], in the columns that indices gives. A row's
        indices may come in any order and may repeat. indptr must rise from 0 to the number of values, and
        an index that names no row of x is index_out_of_bounds.
        """
        return (await self._apply("csr_matmul", [values, indices, indptr, x], {}))[0]

    async def cumprod(self, x: Operand, *, axis: Int = -1) -> T:
        """The running product along an axis, each element included. Its dtype is that of reduce_prod, and
        as there, a float result is not spoilt by an earlier one that overflowed or underflowed.

        axis: The axis to work along.
        """
        return (await self._apply("cumprod", [x], {"axis": axis}))[0]

    async def cumsum(self, x: Operand, *, axis: Int = -1) -> T:
        """The running sum along an axis, each element included. Its dtype and accuracy are those of
        reduce_sum.

        axis: The axis to work along.
        """
        return (await self._apply("cumsum", [x], {"axis": axis}))[0]

    async def dequantize(self, x: Operand, scale: Operand, zero_point: Operand) -> T:
        """`(x - zero_point) * scale` in the dtype of `scale`. The difference is exact. The inputs
        broadcast.
        """
        return (await self._apply("dequantize", [x, scale, zero_point], {}))[0]

    async def det(self, a: Operand, *, on_error: On_Error = "error") -> T:
        """The determinant of each square matrix; that of a 0 by 0 matrix is 1. The product of the pivots
        overflows only if the result does. NaNs and infinities propagate.

        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        return (await self._apply("det", [a], {"on_error": on_error}))[0]

    async def div(self, a: Operand, b: Operand) -> T:
        """`a / b`. An integer quotient is rounded toward zero, the lowest value divided by -1 wraps, and
        an integer divisor of 0 is `invalid_value`. The inputs broadcast.
        """
        return (await self._apply("div", [a, b], {}))[0]

    async def dot_general(
        self,
        lhs: Operand,
        rhs: Operand,
        lhs_contracting_dims: Ints,
        rhs_contracting_dims: Ints,
        *,
        lhs_batch_dims: Ints = (),
        rhs_batch_dims: Ints = (),
        semiring: Semiring = "plus_times",
    ) -> T:
        """Sums products over pairs of axes, as StableHLO's dot_general does. The result has the batch axes
        in the order given, then the other axes of lhs, then those of rhs. Nothing broadcasts, and no axis
        may be both a batch and a contracting one.

        lhs_contracting_dims: The axes of lhs to sum over.
        rhs_contracting_dims: The axes of rhs that pair with them, in order and of equal extents.
        lhs_batch_dims: The axes of lhs that run in step with axes of rhs.
        rhs_batch_dims: The axes of rhs that pair with them, in order and of equal extents.
        semiring: What stands for + and *. plus_times takes numeric dtypes, or_and takes bool, and the rest
            take floats. log_sum_exp sums by log(exp(a) + exp(b)) and multiplies by +. max_times refuses
            negative values. An empty sum is the semiring's zero, and NaN propagates.
        """
        return (await self._apply("dot_general", [lhs, rhs], {
            "lhs_contracting_dims": lhs_contracting_dims,
            "rhs_contracting_dims": rhs_contracting_dims,
            "lhs_batch_dims": lhs_batch_dims,
            "rhs_batch_dims": rhs_batch_dims,
            "semiring": semiring,
        }))[0]

    async def dynamic_slice(self, x: Operand, starts: Operand, sizes: Ints) -> T:
        """Takes a window whose position is a tensor. starts has one index for each axis, and each is
        clamped so that the window lies inside x; a negative one means 0.

        sizes: The window's extent on each axis, at most that of x.
        """
        return (await self._apply("dynamic_slice", [x, starts], {"sizes": sizes}))[0]

    async def dynamic_update_slice(self, x: Operand, update: Operand, starts: Operand) -> T:
        """Returns x with a window replaced by update. starts has one index for each axis, and each is
        clamped so that the window lies inside x; a negative one means 0. Stored back to the name of its
        first input, which nothing else holds, it costs only the update.
        """
        return (await self._apply("dynamic_update_slice", [x, update, starts], {}))[0]

    async def eig(self, a: Operand, *, on_error: On_Error = "error") -> tuple[T, T]:
        """Eigenvalues and right eigenvectors of each square matrix, in no set order. Both outputs are
        always complex, and the columns of V have length 1. A NaN or an infinity in what is read is
        invalid_value.

        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        outputs = await self._apply("eig", [a], {"on_error": on_error})
        return outputs[0], outputs[1]

    async def eigh(self, a: Operand, *, upper: bool = False, on_error: On_Error = "error") -> tuple[T, T]:
        """Eigenvalues and eigenvectors of each symmetric or Hermitian matrix, of which only the lower
        triangle is read. w is real and ascending, and the columns of V are orthonormal. A NaN or an
        infinity in what is read is invalid_value.

        upper: Read the upper triangle in place of the lower.
        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        outputs = await self._apply("eigh", [a], {"upper": upper, "on_error": on_error})
        return outputs[0], outputs[1]

    async def einsum(
        self,
        equation: str,
        *x: Operand,
        path: Pairs | None = None,
        semiring: Semiring = "plus_times",
    ) -> T:
        """Multiplies up to 10,000 tensors and sums over the labels that the result lacks, as NumPy's
        einsum does. A label repeated in one term takes a diagonal, and an extent of 1 broadcasts between
        terms. The tensors are contracted in pairs; an intermediate that cannot fit is limit_exceeded.

        equation: A term per input, such as "ij,jk->ik". Letters, digits and characters beyond ASCII are
            labels, "..." stands for the axes that have none, and spaces are ignored. Without "->" the
            result has the ellipsis, then the labels that occur once, in the order of their code points.
        path: The order of contraction, as opt_einsum writes it: each pair names two positions in the list
            of operands, which leave the list while their product joins its end. Without it the daemon
            searches for an order, for about as long as the contraction takes and under a second, and
            remembers it.
        semiring: What stands for + and *. plus_times takes numeric dtypes, or_and takes bool, and the rest
            take floats. log_sum_exp sums by log(exp(a) + exp(b)) and multiplies by +. max_times refuses
            negative values. An empty sum is the semiring's zero, and NaN propagates.
        """
        return (await self._apply("einsum", x, {"equation": equation, "path": path, "semiring": semiring}))[0]

    async def embed_diagonal(self, x: Operand, *, axis_a: Int = -1, axis_b: Int = -1) -> T:
        """Adds an axis as long as axis_a, and puts x on the diagonal of the two with zeros elsewhere. With
        the defaults, vectors become diagonal matrices.

        axis_a: The axis of x that goes on the diagonal.
        axis_b: Where the new axis is in the result.
        """
        return (await self._apply("embed_diagonal", [x], {"axis_a": axis_a, "axis_b": axis_b}))[0]

    async def erf(self, x: Operand) -> T:
        """The error function."""
        return (await self._apply("erf", [x], {}))[0]

    async def erfc(self, x: Operand) -> T:
        """`1 - erf(x)`, without the loss of digits for a large `x`."""
        return (await self._apply("erfc", [x], {}))[0]

    async def erfinv(self, x: Operand) -> T:
        """The inverse of `erf`: infinite at -1 and 1, and NaN beyond them."""
        return (await self._apply("erfinv", [x], {}))[0]

    async def exp(self, x: Operand) -> T:
        """e to the power of each element."""
        return (await self._apply("exp", [x], {}))[0]

    async def expect(
        self,
        x: Operand,
        beside: Operand | None = None,
        *,
        dtype: DTypeLike | None = None,
        shape: Ints | None = None,
    ) -> T:
        """Returns `x`, or refuses it before anything runs. Integers are refused if `beside` is a literal
        with a number that was encoded as a float. It also guards a graph that does not use its output.

        dtype: The dtype that x must have.
        shape: The shape that x must have.
        """
        given = _given(x, beside)
        return (await self._apply("expect", given, {"dtype": dtype, "shape": shape}))[0]

    async def expm1(self, x: Operand) -> T:
        """`exp(x) - 1`, without the loss of digits near 0."""
        return (await self._apply("expm1", [x], {}))[0]

    async def extract_diagonal(self, x: Operand, *, axis_a: Int = -2, axis_b: Int = -1) -> T:
        """Takes the elements that have the same index on two axes. The diagonal is as long as the shorter
        of the two.

        axis_a: The axis that the diagonal replaces.
        axis_b: The axis that is dropped.
        """
        return (await self._apply("extract_diagonal", [x], {"axis_a": axis_a, "axis_b": axis_b}))[0]

    async def eye(self, n: Int, *, dtype: DTypeLike = "float64") -> T:
        """The identity matrix.

        n: The number of rows and of columns.
        dtype: The result's dtype.
        """
        return (await self._apply("eye", [], {"n": n, "dtype": dtype}))[0]

    async def fft(self, x: Operand, *, n: Int | None = None, axis: Int = -1, norm: Norm = "backward") -> T:
        """The discrete Fourier transform along an axis: y[k] is the sum of x[j] * exp(-2 pi i j k / n).
        The result is complex, in the precision of x. It takes O(n log n) time at any length.

        n: The length that the axis is cut to, or padded to with zeros; without it, its extent.
        axis: The axis to transform.
        norm: Which direction divides by n: the inverse (backward) or the forward one. With ortho, both
            divide by its square root.
        """
        return (await self._apply("fft", [x], {"n": n, "axis": axis, "norm": norm}))[0]

    async def floor(self, x: Operand) -> T:
        """Rounds down to a whole number, in the same dtype."""
        return (await self._apply("floor", [x], {}))[0]

    async def floor_divide(self, a: Operand, b: Operand) -> T:
        """The exact quotient `a / b`, rounded down to a whole number, like Python's `//`. With an infinite
        input it is `a / b`. The lowest integer divided by -1 wraps, and an integer divisor of 0 is
        `invalid_value`. The inputs broadcast.
        """
        return (await self._apply("floor_divide", [a, b], {}))[0]

    async def full(self, shape: Ints, value: Scalar, *, dtype: DTypeLike = "float64") -> T:
        """A tensor that holds one value everywhere. A value that the dtype cannot hold, such as 1.5 or 300
        for uint8, is dtype_mismatch; floats are rounded.

        shape: The result's extents.
        value: A bool, a number, or [re, im].
        dtype: The result's dtype.
        """
        return (await self._apply("full", [], {"shape": shape, "value": value, "dtype": dtype}))[0]

    async def gather(
        self,
        operand: Operand,
        start_indices: Operand,
        offset_dims: Ints,
        collapsed_slice_dims: Ints,
        start_index_map: Ints,
        index_vector_dim: Int,
        slice_sizes: Ints,
    ) -> T:
        """StableHLO's gather: takes one window of operand for each index vector in start_indices. Starts
        are clamped so that the window lies inside. For ONNX's Gather or NumPy's take, use index_select.

        offset_dims: The axes of the result that run through a window, ascending. The others run through
            the batch.
        collapsed_slice_dims: The axes of operand, of slice size 1, that the result leaves out.
        start_index_map: The axis of operand that each element of an index vector is a start on; on the
            other axes, windows start at 0.
        index_vector_dim: The axis of the indices that holds each index vector, or their rank if every
            vector is a single index.
        slice_sizes: The window's extent on each axis of operand.
        """
        return (await self._apply("gather", [operand, start_indices], {
            "offset_dims": offset_dims,
            "collapsed_slice_dims": collapsed_slice_dims,
            "start_index_map": start_index_map,
            "index_vector_dim": index_vector_dim,
            "slice_sizes": slice_sizes,
        }))[0]

    async def gelu(self, x: Operand, *, approximate: Approximate = "none") -> T:
        """The Gaussian error linear unit, `x * (1 + erf(x / sqrt(2))) / 2`. At -inf it is NaN. Its error
        is a few units in the last place of `x`, so the tiny results far below zero have few correct
        digits.

        approximate: `tanh` computes `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2` instead.
        """
        return (await self._apply("gelu", [x], {"approximate": approximate}))[0]

    async def gemm(
        self,
        a: Operand,
        b: Operand,
        c: Operand | None = None,
        *,
        alpha: float = 1.0,
        beta: float = 1.0,
        trans_a: bool = False,
        trans_b: bool = False,
    ) -> T:
        """alpha * a @ b + beta * c for two matrices, with an optional c that broadcasts to the result. It
        is faster when b was put with pack and is not transposed.

        alpha: Scales the product. A NaN in the product stays NaN when this is 0.
        beta: Scales c, which is not read when this is 0.
        trans_a: Transposes a first, without conjugating.
        trans_b: Transposes b first, without conjugating.
        """
        given = _given(a, b, c)
        return (await self._apply("gemm", given, {
            "alpha": alpha,
            "beta": beta,
            "trans_a": trans_a,
            "trans_b": trans_b,
        }))[0]

    async def grid_sample(
        self,
        x: Operand,
        grid: Operand,
        *,
        mode: Mode = "linear",
        padding: Padding = "zeros",
        units: Units = "edges",
    ) -> T:
        """Samples x, of shape [batch, channels, spatial...], at the points of grid, [batch, points...,
        coordinates], and gives [batch, channels, points...]. A point's first coordinate is along the last
        axis of x.

        mode: Takes the nearest pixel, or interpolates between two or four along each axis.
        padding: What lies beyond the image's edge.
        units: -1 and 1 are the image's edges, or the centers of its outer pixels (PyTorch's
            align_corners). With pixels, a coordinate is an index.
        """
        return (await self._apply("grid_sample", [x, grid], {
            "mode": mode,
            "padding": padding,
            "units": units,
        }))[0]

    async def hypot(self, a: Operand, b: Operand) -> T:
        """`sqrt(a^2 + b^2)`, without overflow or underflow on the way. An infinity wins over a NaN. The
        inputs broadcast.
        """
        return (await self._apply("hypot", [a, b], {}))[0]

    async def identity(self, x: Operand) -> T:
        """Returns its input. Use it to turn a literal into a tensor, or to store a tensor under another
        name.
        """
        return (await self._apply("identity", [x], {}))[0]

    async def ifft(self, x: Operand, *, n: Int | None = None, axis: Int = -1, norm: Norm = "backward") -> T:
        """The inverse of fft.

        n: The length that the axis is cut to, or padded to with zeros; without it, its extent.
        axis: The axis to transform.
        norm: Which direction divides by n: the inverse (backward) or the forward one. With ortho, both
            divide by its square root.
        """
        return (await self._apply("ifft", [x], {"n": n, "axis": axis, "norm": norm}))[0]

    async def imag(self, x: Operand) -> T:
        """The imaginary part, in the float dtype of the parts. A real input gives zeros."""
        return (await self._apply("imag", [x], {}))[0]

    async def index_add(
        self,
        x: Operand,
        indices: Operand,
        src: Operand,
        *,
        axis: Int = 0,
        combine: Combine = "add",
    ) -> T:
        """Returns x with slice i of src combined into slice indices[i] along an axis. indices has one
        axis, src broadcasts, and repeated indices apply in order. An index that is negative or past the
        end is index_out_of_bounds. Stored back to the name of its first input, which nothing else holds,
        it costs only the update.

        axis: The axis of x that is indexed.
        combine: How an update meets the element that is there. Bool has no add or mul, and complex no min
            or max; in min and max a NaN wins. Sums and products of floats are as accurate as reduce_sum
            and reduce_prod.
        """
        return (await self._apply("index_add", [x, indices, src], {"axis": axis, "combine": combine}))[0]

    async def index_select(self, x: Operand, indices: Operand, *, axis: Int = 0) -> T:
        """Picks slices along an axis, as NumPy's take does: the axes of indices, of any rank, take that
        axis's place. An index that is negative or past the end is index_out_of_bounds.

        axis: The axis of x that is indexed.
        """
        return (await self._apply("index_select", [x, indices], {"axis": axis}))[0]

    async def inv(self, a: Operand, *, on_error: On_Error = "error") -> T:
        """The inverse of each square matrix. A matrix that is singular to within the rounding of its
        elements is singular_matrix, with details.batch and details.pivot. The scale of its rows and
        columns does not matter. A NaN or an infinity in what is read is invalid_value.

        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        return (await self._apply("inv", [a], {"on_error": on_error}))[0]

    async def iota(self, shape: Ints, *, axis: Int = 0, dtype: DTypeLike = "int64") -> T:
        """A tensor whose elements are their own index along one axis. Integers wrap, floats are rounded,
        and a bool is true from index 1 on.

        shape: The result's extents.
        axis: The axis to count along.
        dtype: The result's dtype.
        """
        return (await self._apply("iota", [], {"shape": shape, "axis": axis, "dtype": dtype}))[0]

    async def irfft(self, x: Operand, *, n: Int | None = None, axis: Int = -1, norm: Norm = "backward") -> T:
        """The inverse of rfft: a real signal of length n. It ignores the imaginary part of term 0 and, if
        n is even, that of term n / 2.

        n: The length of the result; without it, 2 * (extent - 1). The axis is cut or padded to n / 2 + 1.
        axis: The axis to transform.
        norm: Which direction divides by n: the inverse (backward) or the forward one. With ortho, both
            divide by its square root.
        """
        return (await self._apply("irfft", [x], {"n": n, "axis": axis, "norm": norm}))[0]

    async def is_finite(self, x: Operand) -> T:
        """A bool tensor, false where the element, or either part of it, is NaN or infinite."""
        return (await self._apply("is_finite", [x], {}))[0]

    async def is_inf(self, x: Operand) -> T:
        """A bool tensor, true where the element, or either part of it, is infinite."""
        return (await self._apply("is_inf", [x], {}))[0]

    async def is_nan(self, x: Operand) -> T:
        """A bool tensor, true where the element, or either part of it, is NaN."""
        return (await self._apply("is_nan", [x], {}))[0]

    async def layer_norm(
        self,
        x: Operand,
        scale: Operand | None = None,
        bias: Operand | None = None,
        *,
        axis: Int = -1,
        epsilon: float = 1e-05,
    ) -> T:
        """(x - mean) / sqrt(variance + epsilon) * scale + bias, with the mean and the population variance
        taken over axis and all later axes. scale and bias broadcast to x. It stays accurate when the mean
        is far larger than the spread.

        axis: The first of the trailing axes that are normalized together.
        epsilon: Added under the square root; not negative.
        """
        given = _given(x, scale, bias)
        return (await self._apply("layer_norm", given, {"axis": axis, "epsilon": epsilon}))[0]

    async def leaky_relu(self, x: Operand, *, alpha: float = 0.01) -> T:
        """`alpha * x` where `x` is negative, and `x` elsewhere.

        alpha: The slope below zero.
        """
        return (await self._apply("leaky_relu", [x], {"alpha": alpha}))[0]

    async def left_shift(self, a: Operand, b: Operand) -> T:
        """Moves the bits of `a` up by `b` places. A `b` that is negative, or at least the dtype's width,
        gives 0. The inputs broadcast.
        """
        return (await self._apply("left_shift", [a, b], {}))[0]

    async def lgamma(self, x: Operand) -> T:
        """The natural logarithm of the magnitude of the gamma function. It is +inf at 0, at the negative
        integers and at both infinities.
        """
        return (await self._apply("lgamma", [x], {}))[0]

    async def linear(
        self,
        x: Operand,
        w: Operand,
        bias: Operand | None = None,
        residual: Operand | None = None,
        *,
        activation: Activation = "none",
        alpha: float = 0.0,
        beta: float = 0.0,
    ) -> T:
        """A dense layer: activation(x @ w + bias + residual), for x [..., inputs] and w [inputs, outputs].
        bias is one row, and both it and residual broadcast with the product. A prepared graph turns matmul
        by a constant matrix, and what follows it, into this.

        activation: Applied last. clamp is from alpha to beta, leaky_relu has the slope alpha, hard_sigmoid
            is alpha * x + beta clamped from 0 to 1, and hard_swish is x times that.
        alpha: See activation.
        beta: See activation.
        """
        given = _given(x, w, bias, residual)
        return (await self._apply("linear", given, {
            "activation": activation,
            "alpha": alpha,
            "beta": beta,
        }))[0]

    async def log(self, x: Operand) -> T:
        """The natural logarithm: -inf at 0, NaN for a negative float, and the principal value for a
        complex input.
        """
        return (await self._apply("log", [x], {}))[0]

    async def log10(self, x: Operand) -> T:
        """The logarithm to base 10, with the special values of `log`."""
        return (await self._apply("log10", [x], {}))[0]

    async def log1p(self, x: Operand) -> T:
        """`log(1 + x)`, without the loss of digits near 0."""
        return (await self._apply("log1p", [x], {}))[0]

    async def log2(self, x: Operand) -> T:
        """The logarithm to base 2, with the special values of `log`."""
        return (await self._apply("log2", [x], {}))[0]

    async def log_softmax(self, x: Operand, *, axis: Int = -1) -> T:
        """x minus its logsumexp along an axis. An element of -inf stays -inf. A line that holds NaN, +inf
        or only -inf gives NaN throughout.

        axis: The axis to work along.
        """
        return (await self._apply("log_softmax", [x], {"axis": axis}))[0]

    async def logaddexp(self, a: Operand, b: Operand) -> T:
        """`log(exp(a) + exp(b))`, without overflow or underflow on the way. The inputs broadcast."""
        return (await self._apply("logaddexp", [a, b], {}))[0]

    async def logsumexp(self, x: Operand, *, axes: Ints | None = None, keepdims: bool = False) -> T:
        """log(sum(exp(x))) over axes, shifted by the maximum so that nothing overflows. Of nothing, or of
        only -inf, it is -inf.

        axes: The axes to reduce. Without it all are reduced; an empty list reduces none.
        keepdims: Leave each reduced axis in place, with extent 1.
        """
        return (await self._apply("logsumexp", [x], {"axes": axes, "keepdims": keepdims}))[0]

    async def lstm(
        self,
        gates: Operand,
        r: Operand,
        h: Operand | None = None,
        c: Operand | None = None,
        *,
        reverse: bool = False,
    ) -> tuple[T, T, T]:
        """The steps of an LSTM in one or two directions, of which the second goes the other way. gates is
        [steps, batch, directions, 4 * size]: the layer's input after its weights and bias, in the order
        input, output, forget, cell. Each step adds h @ r, for r [directions, size, 4 * size]. h and c are
        [directions, batch, size], and start as zeros if they are left out. y is [steps, batch, directions,
        size].

        reverse: The first direction starts at the last step.
        """
        given = _given(gates, r, h, c)
        outputs = await self._apply("lstm", given, {"reverse": reverse})
        return outputs[0], outputs[1], outputs[2]

    async def lstsq(
        self,
        a: Operand,
        b: Operand,
        *,
        vectors: bool = False,
        rcond: float | None = None,
        on_error: On_Error = "error",
    ) -> T:
        """The x that minimizes the length of a x - b, for m by n matrices a of any rank; of several, the
        shortest. The batch axes broadcast. It is computed in double precision. A NaN or an infinity in
        what is read is invalid_value.

        vectors: b is a batch of vectors, not of matrices. A 1-D b is always a vector.
        rcond: Singular values up to this share of the largest count as zero. As in NumPy, a value that is
            not between 0 and 1 means the rounding unit. Without it, a column counts as dependent only if
            it is a combination of the others to within rounding, whatever their units and the number of
            rows.
        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        return (await self._apply("lstsq", [a, b], {
            "vectors": vectors,
            "rcond": rcond,
            "on_error": on_error,
        }))[0]

    async def lu(self, a: Operand, *, on_error: On_Error = "error") -> tuple[T, T, T]:
        """Factors each m by n matrix as P a = L U, with partial pivoting. With k = min(m, n), P is an m by
        m permutation, L is m by k and lower triangular with a unit diagonal, and U is k by n and upper
        triangular. A singular matrix is no error. A NaN or an infinity in what is read is invalid_value.

        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        outputs = await self._apply("lu", [a], {"on_error": on_error})
        return outputs[0], outputs[1], outputs[2]

    async def matmul(self, a: Operand, b: Operand, *, semiring: Semiring = "plus_times") -> T:
        """The matrix product over the last two axes; the axes before them broadcast. A vector on the left
        is a row and one on the right a column, and the result lacks that axis. Integers wrap, and half
        floats are summed in float32 and rounded once. It is faster when b was put with pack.

        semiring: What stands for + and *. plus_times takes numeric dtypes, or_and takes bool, and the rest
            take floats. log_sum_exp sums by log(exp(a) + exp(b)) and multiplies by +. max_times refuses
            negative values. An empty sum is the semiring's zero, and NaN propagates.
        """
        return (await self._apply("matmul", [a, b], {"semiring": semiring}))[0]

    async def max_pool(
        self,
        x: Operand,
        window: Ints,
        *,
        strides: Ints = (),
        dilations: Ints = (),
        pads: Pairs = (),
        auto_pad: Auto_Pad = "none",
        ceil_mode: bool = False,
    ) -> T:
        """The largest element under a window that pools over x, of shape [batch, channels, spatial...]
        with 1 to 3 spatial axes. A NaN wins. Padding never does, and a window of padding alone gives the
        dtype's lowest value.

        window: For each spatial axis, how many taps the window has.
        strides: For each spatial axis, how far the window moves; if empty, 1.
        dilations: For each spatial axis, how far apart the window's taps are; if empty, 1.
        pads: For each spatial axis, the padding [before, after]; if empty, none.
        auto_pad: In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes
            after (same_upper) or before (same_lower).
        ceil_mode: Keeps a last window that reaches past the padding, if it starts before the input's end.
        """
        return (await self._apply("max_pool", [x], {
            "window": window,
            "strides": strides,
            "dilations": dilations,
            "pads": pads,
            "auto_pad": auto_pad,
            "ceil_mode": ceil_mode,
        }))[0]

    async def maximum(self, a: Operand, b: Operand) -> T:
        """The larger of `a` and `b`, or NaN if either is. +0 is larger than -0. The inputs broadcast."""
        return (await self._apply("maximum", [a, b], {}))[0]

    async def minimum(self, a: Operand, b: Operand) -> T:
        """The smaller of `a` and `b`, or NaN if either is. -0 is smaller than +0. The inputs broadcast."""
        return (await self._apply("minimum", [a, b], {}))[0]

    async def mul(self, a: Operand, b: Operand) -> T:
        """`a * b`, element by element. Integers wrap. The inputs broadcast."""
        return (await self._apply("mul", [a, b], {}))[0]

    async def nearest(
        self,
        queries: Operand,
        table: Operand,
        keep: Operand | None = None,
        scales: Operand | None = None,
        *,
        k: Int,
        metric: Metric = "dot",
    ) -> tuple[T, T]:
        """The k rows of a table that are nearest to each query, best first, by exact search. A query lies
        along the last axis. The table has the queries' dtype, or is float16, bfloat16, or int8 whose rows
        are multiplied by scales. Only the rows where keep is true are read. A row that scores NaN is never
        a hit, and ties go to the lower index. Where fewer than k rows remain, the index is -1 and the
        score is the worst infinity.

        k: How many rows to give for each query.
        metric: The inner product or the cosine, highest first, or the Euclidean distance, lowest first.
            The cosine with a vector of zeros is 0.
        """
        given = _given(queries, table, keep, scales)
        outputs = await self._apply("nearest", given, {"k": k, "metric": metric})
        return outputs[0], outputs[1]

    async def neg(self, x: Operand) -> T:
        """Negates each element. Integers wrap, unsigned ones too."""
        return (await self._apply("neg", [x], {}))[0]

    async def nextafter(self, a: Operand, b: Operand) -> T:
        """The dtype's next value after `a` in the direction of `b`, or `b` if they are equal. The inputs
        broadcast.
        """
        return (await self._apply("nextafter", [a, b], {}))[0]

    async def non_max_suppression(
        self,
        boxes: Operand,
        scores: Operand,
        iou_threshold: Operand,
        score_threshold: Operand | None = None,
        *,
        limit: Int | None = None,
    ) -> T:
        """For each image and class, selects boxes from the best score down, and skips one whose
        intersection over union with a selected one is above iou_threshold. boxes is [batch, n, 4], two
        opposite corners each, and scores is [batch, classes, n]; only scores above score_threshold count.
        Gives int64 rows [image, class, box]. It computes in float32.

        limit: The most boxes for each class of each image; without it, any number.
        """
        given = _given(boxes, scores, iou_threshold, score_threshold)
        return (await self._apply("non_max_suppression", given, {"limit": limit}))[0]

    async def nonzero(self, x: Operand) -> T:
        """The indices of the elements that are not zero, in row-major order, as int64 [n, rank]: NumPy's
        argwhere. A NaN is not zero.
        """
        return (await self._apply("nonzero", [x], {}))[0]

    async def norm(
        self,
        x: Operand,
        *,
        axes: Ints | None = None,
        keepdims: bool = False,
        p: float = 2.0,
    ) -> T:
        """The vector norm sum(abs(x)^p)^(1/p) of all the elements along axes, so over two axes the default
        is Frobenius's. It is real, and overflows or underflows only by its final value.

        axes: The axes to reduce. Without it all are reduced; an empty list reduces none.
        keepdims: Leave each reduced axis in place, with extent 1.
        p: The order, which is any number. Infinity gives the largest magnitude, minus infinity the
            smallest, and 0 counts the elements that are not zero.
        """
        return (await self._apply("norm", [x], {"axes": axes, "keepdims": keepdims, "p": p}))[0]

    async def not_(self, x: Operand) -> T:
        """Negates a bool, and flips every bit of an integer."""
        return (await self._apply("not", [x], {}))[0]

    async def ones(self, shape: Ints, *, dtype: DTypeLike = "float64") -> T:
        """A tensor of ones.

        shape: The result's extents.
        dtype: The result's dtype.
        """
        return (await self._apply("ones", [], {"shape": shape, "dtype": dtype}))[0]

    async def or_(self, a: Operand, b: Operand) -> T:
        """The logical or of bools, or the bitwise or of integers. The inputs broadcast."""
        return (await self._apply("or", [a, b], {}))[0]

    async def pad(
        self,
        x: Operand,
        value: Operand | None = None,
        *,
        low: Ints,
        high: Ints,
        interior: Ints | None = None,
    ) -> T:
        """Puts a scalar, zero unless value is given, around and between the elements, as StableHLO's pad
        does. The interior padding comes first, so cropping can remove some of it.

        low: For each axis, how many elements to put in front; a negative number removes that many.
        high: The same at the end of each axis.
        interior: For each axis, how many elements to put between neighbours; without it, none.
        """
        given = _given(x, value)
        return (await self._apply("pad", given, {"low": low, "high": high, "interior": interior}))[0]

    async def pow(self, a: Operand, b: Operand) -> T:
        """`a` to the power `b`. Integers wrap, and a negative integer exponent is `invalid_value`. The
        inputs broadcast.
        """
        return (await self._apply("pow", [a, b], {}))[0]

    async def promote(
        self,
        x: Operand,
        other: Operand | None = None,
        *,
        kind: Kind = "bool",
        dtype: DTypeLike = "bool",
        weak: bool = False,
        exact: bool = False,
    ) -> T:
        """Converts `x` to the dtype in which NumPy 2 would combine it with `other`. A literal number has a
        say only in the kind, as a Python number has, and here it matters whether it was encoded as an
        integer or as a float. `bfloat16` counts as `float16`, and the two together give `float32`.

        kind: Also promote with a Python number of this kind: `float` takes integers to float64 and leaves
            float32 alone.
        dtype: First promote each tensor with this dtype: `float16` gives what NumPy's `exp` computes in.
        weak: Treat `x` as a Python number.
        exact: Refuse `uint64` beside a signed dtype, which only float64 could hold, and not exactly.
        """
        given = _given(x, other)
        return (await self._apply("promote", given, {
            "kind": kind,
            "dtype": dtype,
            "weak": weak,
            "exact": exact,
        }))[0]

    async def qr(
        self,
        a: Operand,
        *,
        full_matrices: bool = False,
        on_error: On_Error = "error",
    ) -> tuple[T, T]:
        """Factors each m by n matrix as a = Q R. With k = min(m, n), Q is m by k with orthonormal columns,
        and R is k by n and upper triangular. A NaN or an infinity in what is read is invalid_value.

        full_matrices: Give Q as m by m and R as m by n.
        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        outputs = await self._apply("qr", [a], {"full_matrices": full_matrices, "on_error": on_error})
        return outputs[0], outputs[1]

    async def quantize(self, x: Operand, scale: Operand, zero_point: Operand) -> T:
        """`round(x / scale) + zero_point` in the dtype of `zero_point`, limited to its range. A half
        rounds to even, and NaN gives the lowest value. The inputs broadcast.
        """
        return (await self._apply("quantize", [x, scale, zero_point], {}))[0]

    async def quantized_conv(
        self,
        x: Operand,
        w: Operand,
        x_zero: Operand | None = None,
        w_zero: Operand | None = None,
        scale: Operand | None = None,
        bias: Operand | None = None,
        *,
        strides: Ints = (),
        dilations: Ints = (),
        pads: Pairs = (),
        auto_pad: Auto_Pad = "none",
    ) -> T:
        """The conv of x - x_zero and w - w_zero for bytes, with one group, summed in int32 as in
        quantized_matmul. With a scale, the result is sum * scale + bias in float32. x_zero is one number,
        and the others may also have one for each output channel.

        strides: For each spatial axis, how far the window moves; if empty, 1.
        dilations: For each spatial axis, how far apart the window's taps are; if empty, 1.
        pads: For each spatial axis, the padding [before, after]; if empty, none.
        auto_pad: In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes
            after (same_upper) or before (same_lower).
        """
        given = _given(x, w, x_zero, w_zero, scale, bias)
        return (await self._apply("quantized_conv", given, {
            "strides": strides,
            "dilations": dilations,
            "pads": pads,
            "auto_pad": auto_pad,
        }))[0]

    async def quantized_matmul(
        self,
        a: Operand,
        b: Operand,
        a_zero: Operand | None = None,
        b_zero: Operand | None = None,
        scale: Operand | None = None,
        bias: Operand | None = None,
        residual: Operand | None = None,
        *,
        activation: Activation = "none",
        alpha: float = 0.0,
        beta: float = 0.0,
    ) -> T:
        """(a - a_zero) @ (b - b_zero) for bytes, summed in int32, where nothing saturates: the sums are
        exact up to an inner extent of 33,025, and may wrap beyond. The shapes are matmul's, but b is not a
        vector. A zero point has its matrix's dtype, and is one for all, for each row of a or for each
        column of b. With a scale, the result is activation(sum * scale + bias + residual) in float32, as
        for linear.

        activation: Applied last. clamp is from alpha to beta, leaky_relu has the slope alpha, hard_sigmoid
            is alpha * x + beta clamped from 0 to 1, and hard_swish is x times that.
        alpha: See activation.
        beta: See activation.
        """
        given = _given(a, b, a_zero, b_zero, scale, bias, residual)
        return (await self._apply("quantized_matmul", given, {
            "activation": activation,
            "alpha": alpha,
            "beta": beta,
        }))[0]

    async def random_integers(
        self,
        seed: Operand,
        stream: Operand | None = None,
        *,
        shape: Ints,
        dtype: DTypeLike = "int64",
        low: Scalar = 0.0,
        high: Scalar | None = None,
    ) -> T:
        """Random integers from `low` to `high - 1`, all equally likely. `seed` and `stream` are one
        integer each, and the stream is 0 if left out. The same pair always gives the same numbers, and
        another pair gives independent ones.

        shape: The result's extents.
        dtype: The result's dtype.
        low: The least integer.
        high: One more than the greatest integer. Without it, the range ends with the dtype's.
        """
        given = _given(seed, stream)
        return (await self._apply("random_integers", given, {
            "shape": shape,
            "dtype": dtype,
            "low": low,
            "high": high,
        }))[0]

    async def random_normal(
        self,
        seed: Operand,
        stream: Operand | None = None,
        *,
        shape: Ints,
        dtype: DTypeLike = "float64",
        mean: float = 0.0,
        std: float = 1.0,
    ) -> T:
        """Random floats from a normal distribution. `seed` and `stream` are one integer each, and the
        stream is 0 if left out. The same pair always gives the same numbers, and another pair gives
        independent ones.

        shape: The result's extents.
        dtype: The result's dtype.
        mean: The distribution's mean.
        std: Its standard deviation.
        """
        given = _given(seed, stream)
        return (await self._apply("random_normal", given, {
            "shape": shape,
            "dtype": dtype,
            "mean": mean,
            "std": std,
        }))[0]

    async def random_uniform(
        self,
        seed: Operand,
        stream: Operand | None = None,
        *,
        shape: Ints,
        dtype: DTypeLike = "float64",
        low: float = 0.0,
        high: float = 1.0,
    ) -> T:
        """Random floats, spread evenly from `low` up to `high`, which they never reach. `seed` and
        `stream` are one integer each, and the stream is 0 if left out. The same pair always gives the same
        numbers, and another pair gives independent ones.

        shape: The result's extents.
        dtype: The result's dtype.
        low: No element is below this.
        high: Every element is below this.
        """
        given = _given(seed, stream)
        return (await self._apply("random_uniform", given, {
            "shape": shape,
            "dtype": dtype,
            "low": low,
            "high": high,
        }))[0]

    async def real(self, x: Operand) -> T:
        """The real part, in the float dtype of the parts. A real input is unchanged."""
        return (await self._apply("real", [x], {}))[0]

    async def reduce_max(self, x: Operand, *, axes: Ints | None = None, keepdims: bool = False) -> T:
        """The largest element over axes, or NaN if there is one. Of nothing it is -inf, or the dtype's
        lowest value.

        axes: The axes to reduce. Without it all are reduced; an empty list reduces none.
        keepdims: Leave each reduced axis in place, with extent 1.
        """
        return (await self._apply("reduce_max", [x], {"axes": axes, "keepdims": keepdims}))[0]

    async def reduce_mean(self, x: Operand, *, axes: Ints | None = None, keepdims: bool = False) -> T:
        """The mean over axes, summed as accurately as in reduce_sum. The mean of nothing is NaN.

        axes: The axes to reduce. Without it all are reduced; an empty list reduces none.
        keepdims: Leave each reduced axis in place, with extent 1.
        """
        return (await self._apply("reduce_mean", [x], {"axes": axes, "keepdims": keepdims}))[0]

    async def reduce_min(self, x: Operand, *, axes: Ints | None = None, keepdims: bool = False) -> T:
        """The smallest element over axes, or NaN if there is one. Of nothing it is +inf, or the dtype's
        highest value.

        axes: The axes to reduce. Without it all are reduced; an empty list reduces none.
        keepdims: Leave each reduced axis in place, with extent 1.
        """
        return (await self._apply("reduce_min", [x], {"axes": axes, "keepdims": keepdims}))[0]

    async def reduce_prod(self, x: Operand, *, axes: Ints | None = None, keepdims: bool = False) -> T:
        """The product over axes. Bool and signed integers give int64 and unsigned ones uint64, which wrap.
        A float product overflows or underflows by its final value, not on the way. The product of nothing
        is 1.

        axes: The axes to reduce. Without it all are reduced; an empty list reduces none.
        keepdims: Leave each reduced axis in place, with extent 1.
        """
        return (await self._apply("reduce_prod", [x], {"axes": axes, "keepdims": keepdims}))[0]

    async def reduce_sum(self, x: Operand, *, axes: Ints | None = None, keepdims: bool = False) -> T:
        """The sum over axes. Bool and signed integers give int64 and unsigned ones uint64, which wrap.
        Floats are added in float64, and float64 with its rounding errors carried along, so the error does
        not grow with the length. The sum of nothing is 0.

        axes: The axes to reduce. Without it all are reduced; an empty list reduces none.
        keepdims: Leave each reduced axis in place, with extent 1.
        """
        return (await self._apply("reduce_sum", [x], {"axes": axes, "keepdims": keepdims}))[0]

    async def relu(self, x: Operand) -> T:
        """Replaces each negative element with 0. A NaN passes through."""
        return (await self._apply("relu", [x], {}))[0]

    async def rem(self, a: Operand, b: Operand) -> T:
        """The remainder of `a / b` with the quotient rounded toward zero, so it has the sign of `a`, like
        C's `fmod`. An integer divisor of 0 is `invalid_value`. The inputs broadcast.
        """
        return (await self._apply("rem", [a, b], {}))[0]

    async def remainder(self, a: Operand, b: Operand) -> T:
        """The remainder of `floor_divide`, so it has the sign of `b`, like Python's `%`. An integer
        divisor of 0 is `invalid_value`. The inputs broadcast.
        """
        return (await self._apply("remainder", [a, b], {}))[0]

    async def repeat(
        self,
        x: Operand,
        counts: Operand | None = None,
        *,
        count: Int | None = None,
        axis: Int | None = None,
    ) -> T:
        """Repeats each slice along an axis in its place. counts has a whole number for each slice, or one
        for all; a negative one is invalid_value.

        count: How often every slice appears, in place of the input counts.
        axis: The axis whose slices are repeated; without it, x is flattened first.
        """
        given = _given(x, counts)
        return (await self._apply("repeat", given, {"count": count, "axis": axis}))[0]

    async def reshape(self, x: Operand, shape: Ints) -> T:
        """Gives the elements, taken in row-major order, another shape of the same size.

        shape: The new extents. One may be -1, and is then worked out from the others.
        """
        return (await self._apply("reshape", [x], {"shape": shape}))[0]

    async def resize(
        self,
        x: Operand,
        scales: Operand | None = None,
        roi: Operand | None = None,
        *,
        sizes: Ints,
        axes: Ints | None = None,
        mode: Mode = "nearest",
        coordinates: Coordinates = "half_pixel",
        rounding: Rounding = "half_down",
        antialias: bool = False,
        exclude_outside: bool = False,
        cubic_a: float = -0.75,
        fill: float = 0.0,
    ) -> T:
        """Resamples some axes to other extents. An axis's scale is size / extent, unless scales gives one
        for each of the sizes, within one element of that. For crop, roi has the starts and then the ends,
        as fractions of the axes. Interpolated integers lose their fraction.

        sizes: The new extents.
        axes: The axis of each of the sizes; without it, the last axes.
        mode: Takes the nearest element, or interpolates between two or four along each axis.
        coordinates: Where output i lies in x. For half_pixel it is (i + 0.5) / scale - 0.5.
        rounding: How nearest makes an index of that position.
        antialias: Widens the linear or cubic filter by 1 / scale where an axis shrinks.
        exclude_outside: Leaves out what lies beyond the edge and scales up the other weights. Otherwise
            the edge repeats.
        cubic_a: The cubic filter's coefficient: -0.75 as in OpenCV and PyTorch, or -0.5 as in Pillow.
        fill: What crop gives outside x.
        """
        given = _given(x, scales, roi)
        return (await self._apply("resize", given, {
            "sizes": sizes,
            "axes": axes,
            "mode": mode,
            "coordinates": coordinates,
            "rounding": rounding,
            "antialias": antialias,
            "exclude_outside": exclude_outside,
            "cubic_a": cubic_a,
            "fill": fill,
        }))[0]

    async def reverse(self, x: Operand, *, axes: Ints | None = None) -> T:
        """Reverses the order of the elements along some axes.

        axes: The axes to reverse; without it, all.
        """
        return (await self._apply("reverse", [x], {"axes": axes}))[0]

    async def rfft(self, x: Operand, *, n: Int | None = None, axis: Int = -1, norm: Norm = "backward") -> T:
        """The first n / 2 + 1 terms of the fft of a real signal. The others are their conjugates.

        n: The length that the axis is cut to, or padded to with zeros; without it, its extent.
        axis: The axis to transform.
        norm: Which direction divides by n: the inverse (backward) or the forward one. With ortho, both
            divide by its square root.
        """
        return (await self._apply("rfft", [x], {"n": n, "axis": axis, "norm": norm}))[0]

    async def right_shift(self, a: Operand, b: Operand) -> T:
        """Moves the bits of `a` down by `b` places, keeping its sign. A `b` that is negative, or at least
        the dtype's width, gives 0, or -1 for a negative `a`. The inputs broadcast.
        """
        return (await self._apply("right_shift", [a, b], {}))[0]

    async def rms_norm(
        self,
        x: Operand,
        scale: Operand | None = None,
        *,
        axis: Int = -1,
        epsilon: float = 1e-05,
    ) -> T:
        """x / sqrt(mean(x * x) + epsilon) * scale, with the mean taken over axis and all later axes. scale
        broadcasts to x. The squares never overflow, and a line that holds an infinity gives NaN.

        axis: The first of the trailing axes that are normalized together.
        epsilon: Added under the square root; not negative.
        """
        given = _given(x, scale)
        return (await self._apply("rms_norm", given, {"axis": axis, "epsilon": epsilon}))[0]

    async def roi_align(
        self,
        x: Operand,
        boxes: Operand,
        images: Operand,
        bins: Ints,
        *,
        scale: float = 1.0,
        samples: Int = 0,
        aligned: bool = True,
        pooling: Pooling = "mean",
    ) -> T:
        """Cuts each box [x1, y1, x2, y2] into bins, and pools bilinear samples of x in each. x is [batch,
        channels, height, width], images says which image each box is in, and the result is [boxes,
        channels, bins...].

        bins: The result's height and width.
        scale: Takes the boxes' coordinates to the pixels of x.
        samples: How many points along each side of a bin, up to 256; for 0, its length rounded up.
        aligned: Pixel i has its center at i + 0.5. Otherwise it is at i, and no side of a box is shorter
            than 1.
        pooling: The mean of a bin's points, or as in ONNX the largest weighted pixel of any of them.
        """
        return (await self._apply("roi_align", [x, boxes, images], {
            "bins": bins,
            "scale": scale,
            "samples": samples,
            "aligned": aligned,
            "pooling": pooling,
        }))[0]

    async def roll(self, x: Operand, shifts: Ints, *, axes: Ints | None = None) -> T:
        """Shifts the elements along some axes. Those that leave at one end come back in at the other.

        shifts: How far the elements move up each axis, or one distance for all. It may be negative.
        axes: The axes to roll; without it, all the elements in row-major order.
        """
        return (await self._apply("roll", [x], {"shifts": shifts, "axes": axes}))[0]

    async def round(self, x: Operand) -> T:
        """Rounds to the nearest whole number, in the same dtype. A tie goes to the even one. The parts of
        a complex number are rounded separately.
        """
        return (await self._apply("round", [x], {}))[0]

    async def rsqrt(self, x: Operand) -> T:
        """`1 / sqrt(x)`."""
        return (await self._apply("rsqrt", [x], {}))[0]

    async def scatter(
        self,
        operand: Operand,
        scatter_indices: Operand,
        updates: Operand,
        update_window_dims: Ints,
        inserted_window_dims: Ints,
        scatter_dims_to_operand_dims: Ints,
        index_vector_dim: Int,
        *,
        combine: Combine = "add",
    ) -> T:
        """StableHLO's scatter: returns operand with one window of updates combined into it for each index
        vector in scatter_indices. The elements of updates apply in row-major order, and one that falls
        outside operand is skipped. Stored back to the name of its first input, which nothing else holds,
        it costs only the update.

        update_window_dims: The axes of updates that run through a window, ascending. The others run
            through the batch.
        inserted_window_dims: The axes of operand that updates leaves out; there a window has extent 1.
        scatter_dims_to_operand_dims: The axis of operand that each element of an index vector is a start
            on; on the other axes, windows start at 0.
        index_vector_dim: The axis of the indices that holds each index vector, or their rank if every
            vector is a single index.
        combine: How an update meets the element that is there. Bool has no add or mul, and complex no min
            or max; in min and max a NaN wins. Sums and products of floats are as accurate as reduce_sum
            and reduce_prod.
        """
        return (await self._apply("scatter", [operand, scatter_indices, updates], {
            "update_window_dims": update_window_dims,
            "inserted_window_dims": inserted_window_dims,
            "scatter_dims_to_operand_dims": scatter_dims_to_operand_dims,
            "index_vector_dim": index_vector_dim,
            "combine": combine,
        }))[0]

    async def searchsorted(self, sorted: Operand, values: Operand, *, side: Side = "left") -> T:
        """For each of values, the int64 index at which it would go into the vector sorted to keep that in
        the order that sort gives, with NaN last. The order is not checked.

        side: Whether a value goes before the elements that equal it, or after them.
        """
        return (await self._apply("searchsorted", [sorted, values], {"side": side}))[0]

    async def select(self, pred: Operand, on_true: Operand, on_false: Operand) -> T:
        """Takes `on_true` where `pred` is true, and `on_false` elsewhere. `pred` may have any dtype: all
        but zero is true, NaN included. The inputs broadcast.
        """
        return (await self._apply("select", [pred, on_true, on_false], {}))[0]

    async def shape(self, x: Operand) -> T:
        """The extents of x, as an int64 vector. The elements of x are not read."""
        return (await self._apply("shape", [x], {}))[0]

    async def sigmoid(self, x: Operand) -> T:
        """The logistic function, `1 / (1 + exp(-x))`."""
        return (await self._apply("sigmoid", [x], {}))[0]

    async def sign(self, x: Operand) -> T:
        """-1, 0 or 1 by the sign of each element; a NaN and a signed zero stay as they are. A complex
        element gives `x / abs(x)`, and 0 at 0.
        """
        return (await self._apply("sign", [x], {}))[0]

    async def signbit(self, x: Operand) -> T:
        """A bool tensor, true where the sign bit is set: for negative numbers, -0 and some NaNs."""
        return (await self._apply("signbit", [x], {}))[0]

    async def silu(self, x: Operand) -> T:
        """`x * sigmoid(x)`, also called swish. At -inf it is NaN."""
        return (await self._apply("silu", [x], {}))[0]

    async def sin(self, x: Operand) -> T:
        """The sine of an angle in radians."""
        return (await self._apply("sin", [x], {}))[0]

    async def sinh(self, x: Operand) -> T:
        """The hyperbolic sine."""
        return (await self._apply("sinh", [x], {}))[0]

    async def slice(
        self,
        x: Operand,
        starts: Bounds,
        ends: Bounds,
        *,
        steps: Ints | None = None,
        axes: Ints | None = None,
    ) -> T:
        """Takes x[start:end:step] along some axes, by Python's rules: a negative bound counts from the
        end, a bound outside the axis is clamped, and nil leaves that side open.

        starts: The first index on each axis, or nil.
        ends: The index to stop before, or nil.
        steps: The distance between indices: not 0, and negative to go backwards. Without it, 1.
        axes: The axes that the other lists speak of; without it, the leading ones.
        """
        return (await self._apply("slice", [x], {
            "starts": starts,
            "ends": ends,
            "steps": steps,
            "axes": axes,
        }))[0]

    async def slogdet(self, a: Operand, *, on_error: On_Error = "error") -> tuple[T, T]:
        """The sign of each determinant (for complex input, a number of magnitude 1) and the natural
        logarithm of its magnitude. A singular matrix gives 0 and -inf. NaNs and infinities propagate.

        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        outputs = await self._apply("slogdet", [a], {"on_error": on_error})
        return outputs[0], outputs[1]

    async def softmax(self, x: Operand, *, axis: Int = -1) -> T:
        """exp(x) divided by its sum along an axis, shifted by the maximum so that nothing overflows. An
        element of -inf gives exactly 0. A line that holds NaN, +inf or only -inf gives NaN throughout.

        axis: The axis to work along.
        """
        return (await self._apply("softmax", [x], {"axis": axis}))[0]

    async def solve(
        self,
        a: Operand,
        b: Operand,
        *,
        vectors: bool = False,
        on_error: On_Error = "error",
    ) -> T:
        """Solves a x = b for square matrices a, by LU with partial pivoting. The batch axes broadcast. A
        matrix that is singular to within the rounding of its elements is singular_matrix, with
        details.batch and details.pivot. The scale of its rows and columns does not matter. A NaN or an
        infinity in what is read is invalid_value.

        vectors: b is a batch of vectors, not of matrices. A 1-D b is always a vector.
        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        return (await self._apply("solve", [a, b], {"vectors": vectors, "on_error": on_error}))[0]

    async def sort(self, x: Operand, *, axis: Int = -1, descending: bool = False) -> T:
        """The elements in order along an axis. Equal ones, such as 0 and -0, keep their order in both
        directions. NaN counts as the largest.

        axis: The axis to order.
        descending: Put the largest first.
        """
        return (await self._apply("sort", [x], {"axis": axis, "descending": descending}))[0]

    async def split(self, x: Operand, sizes: Ints, *, axis: Int = 0) -> tuple[T, ...]:
        """Cuts a tensor into consecutive parts along an axis, with one output for each size.

        sizes: The extent of each part. They must add up to that of the axis.
        axis: The axis to cut.
        """
        outputs = await self._apply("split", [x], {"sizes": sizes, "axis": axis})
        return outputs

    async def sqrt(self, x: Operand) -> T:
        """The square root. It is correctly rounded for floats, and NaN for a negative one; a complex input
        gives the principal root.
        """
        return (await self._apply("sqrt", [x], {}))[0]

    async def squeeze(self, x: Operand, *, axes: Ints | None = None) -> T:
        """Drops axes of extent 1. Naming an axis of another extent is shape_mismatch.

        axes: The axes to drop; without it, every axis of extent 1.
        """
        return (await self._apply("squeeze", [x], {"axes": axes}))[0]

    async def std(
        self,
        x: Operand,
        *,
        axes: Ints | None = None,
        keepdims: bool = False,
        correction: float = 0.0,
    ) -> T:
        """The standard deviation over axes, which is the root of var. It is right even where var would
        overflow or underflow.

        axes: The axes to reduce. Without it all are reduced; an empty list reduces none.
        keepdims: Leave each reduced axis in place, with extent 1.
        correction: Taken off the number of elements before dividing by it, as NumPy's ddof is; 1 for a
            sample. If nothing is left, the result is NaN.
        """
        return (await self._apply("std", [x], {
            "axes": axes,
            "keepdims": keepdims,
            "correction": correction,
        }))[0]

    async def sub(self, a: Operand, b: Operand) -> T:
        """`a - b`. Integers wrap. The inputs broadcast."""
        return (await self._apply("sub", [a, b], {}))[0]

    @overload
    async def svd(
        self,
        a: Operand,
        *,
        full_matrices: bool = False,
        compute_uv: Literal[True] = True,
        on_error: On_Error = "error",
    ) -> tuple[T, T, T]: ...
    @overload
    async def svd(
        self,
        a: Operand,
        *,
        full_matrices: bool = False,
        compute_uv: Literal[False],
        on_error: On_Error = "error",
    ) -> T: ...
    @overload
    async def svd(
        self,
        a: Operand,
        *,
        full_matrices: bool = False,
        compute_uv: bool,
        on_error: On_Error = "error",
    ) -> T | tuple[T, T, T]: ...
    async def svd(
        self,
        a: Operand,
        *,
        full_matrices: bool = False,
        compute_uv: bool = True,
        on_error: On_Error = "error",
    ) -> Any:
        """The singular value decomposition a = U diag(S) Vh of each m by n matrix. With k = min(m, n), U
        is m by k, Vh is k by n, and S holds k real values, largest first. If divide and conquer does not
        converge, QR iteration is tried before no_convergence. A NaN or an infinity in what is read is
        invalid_value.

        full_matrices: Give U as m by m and Vh as n by n.
        compute_uv: False gives S as the only output.
        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        outputs = await self._apply("svd", [a], {
            "full_matrices": full_matrices,
            "compute_uv": compute_uv,
            "on_error": on_error,
        })
        return outputs if compute_uv else outputs[0]

    async def take_along_axis(self, x: Operand, indices: Operand, *, axis: Int = -1) -> T:
        """Picks elements along an axis, with separate indices for each position on the other axes, as
        argsort gives them. x and indices have one rank and broadcast on the other axes. An index that is
        negative or past the end is index_out_of_bounds.

        axis: The axis of x that is indexed.
        """
        return (await self._apply("take_along_axis", [x, indices], {"axis": axis}))[0]

    async def tan(self, x: Operand) -> T:
        """The tangent of an angle in radians."""
        return (await self._apply("tan", [x], {}))[0]

    async def tanh(self, x: Operand) -> T:
        """The hyperbolic tangent."""
        return (await self._apply("tanh", [x], {}))[0]

    async def top_k(self, x: Operand, k: Int, *, axis: Int = -1, largest: bool = True) -> tuple[T, T]:
        """The k largest or smallest elements along an axis and their int64 indices, best first. Among
        equal elements the lower index comes first. NaN counts as the largest.

        k: How many to keep; at most the axis's extent.
        axis: The axis to order.
        largest: False keeps the smallest.
        """
        outputs = await self._apply("top_k", [x], {"k": k, "axis": axis, "largest": largest})
        return outputs[0], outputs[1]

    async def transpose(self, x: Operand, *, perm: Ints | None = None) -> T:
        """Permutes the axes.

        perm: Axis i of the result is axis perm[i] of x; without it, the axes come in reverse order.
        """
        return (await self._apply("transpose", [x], {"perm": perm}))[0]

    async def tree_ensemble(
        self,
        x: Operand,
        roots: Operand,
        branches: Operand,
        thresholds: Operand,
        leaves: Operand,
        columns: Operand | None = None,
        *,
        targets: Int | None = None,
        aggregate: Aggregate = "sum",
    ) -> T:
        """Walks each row of x down decision trees, and combines the leaves that it reaches. roots has each
        tree's first node. A node i from 0 up is a row of branches, and a negative one is row -1 - i of
        leaves. A branch is [feature, when, next if not, next if so]. It compares that column of x with its
        threshold, and `when` adds up the outcomes that count as so: 1 for less, 2 for equal, 4 for greater
        and 8 for a feature that is NaN. A leaf's values go to the result from the column that columns
        gives it, or from the first. A walk that meets a bad index is index_out_of_bounds, and one that
        passes 10,000 branches is invalid_value.

        targets: The columns of the result. Without it, as many as a leaf has values.
        aggregate: How the trees' values combine. A column that gets none is 0, or infinity, or minus
            infinity.
        """
        given = _given(x, roots, branches, thresholds, leaves, columns)
        return (await self._apply("tree_ensemble", given, {"targets": targets, "aggregate": aggregate}))[0]

    async def triangular_solve(
        self,
        a: Operand,
        b: Operand,
        *,
        left_side: bool = True,
        lower: bool = True,
        transpose_a: bool = False,
        conjugate_a: bool = False,
        unit_diagonal: bool = False,
        on_error: On_Error = "error",
    ) -> T:
        """Solves a x = b for triangular matrices a, reading one triangle only. b is matrices, and the
        batch axes broadcast. A zero on the diagonal is singular_matrix, with details.batch and
        details.pivot. NaNs and infinities propagate.

        left_side: Solve a x = b; false solves x a = b.
        lower: The triangle of a that is read, before any transposing; false is the upper one.
        transpose_a: Use the transpose of a.
        conjugate_a: Use the complex conjugate of a; with transpose_a, its adjoint.
        unit_diagonal: Take the diagonal of a to be ones, without reading it.
        on_error: With nan, a matrix that would fail the call gets NaN in all its results instead, and the
            rest of the batch is unaffected.
        """
        return (await self._apply("triangular_solve", [a, b], {
            "left_side": left_side,
            "lower": lower,
            "transpose_a": transpose_a,
            "conjugate_a": conjugate_a,
            "unit_diagonal": unit_diagonal,
            "on_error": on_error,
        }))[0]

    async def tril(self, x: Operand, *, k: Int = 0) -> T:
        """Keeps the lower triangle of each matrix in the last two axes, where column - row <= k, and sets
        the rest to zero.

        k: The last diagonal to keep: 0 is the main one, and positive ones are above it.
        """
        return (await self._apply("tril", [x], {"k": k}))[0]

    async def triu(self, x: Operand, *, k: Int = 0) -> T:
        """Keeps the upper triangle of each matrix in the last two axes, where column - row >= k, and sets
        the rest to zero.

        k: The last diagonal to keep: 0 is the main one, and positive ones are above it.
        """
        return (await self._apply("triu", [x], {"k": k}))[0]

    async def trunc(self, x: Operand) -> T:
        """Rounds toward zero to a whole number, in the same dtype."""
        return (await self._apply("trunc", [x], {}))[0]

    async def unique(self, x: Operand) -> T:
        """The distinct elements of x, as a sorted vector. Every NaN is distinct and comes last. The two
        zeros are one value, which has the sign of the first. Complex numbers are sorted by their real
        parts, then by the imaginary ones.
        """
        return (await self._apply("unique", [x], {}))[0]

    async def unique_all(self, x: Operand) -> tuple[T, T, T, T]:
        """The values that unique gives, and three int64 tensors: the row-major position where each first
        occurs, the position among the values of each element of x, in the shape of x, and how often each
        value occurs.
        """
        outputs = await self._apply("unique_all", [x], {})
        return outputs[0], outputs[1], outputs[2], outputs[3]

    async def unique_counts(self, x: Operand) -> tuple[T, T]:
        """The values that unique gives, and how often each occurs, as int64."""
        outputs = await self._apply("unique_counts", [x], {})
        return outputs[0], outputs[1]

    async def unsqueeze(self, x: Operand, axes: Ints) -> T:
        """Inserts axes of extent 1.

        axes: Where the new axes are in the result.
        """
        return (await self._apply("unsqueeze", [x], {"axes": axes}))[0]

    async def var(
        self,
        x: Operand,
        *,
        axes: Ints | None = None,
        keepdims: bool = False,
        correction: float = 0.0,
    ) -> T:
        """The variance over axes: the mean squared distance from the mean. It is real for complex x too,
        and stays accurate when the mean is far larger than the spread.

        axes: The axes to reduce. Without it all are reduced; an empty list reduces none.
        keepdims: Leave each reduced axis in place, with extent 1.
        correction: Taken off the number of elements before dividing by it, as NumPy's ddof is; 1 for a
            sample. If nothing is left, the result is NaN.
        """
        return (await self._apply("var", [x], {
            "axes": axes,
            "keepdims": keepdims,
            "correction": correction,
        }))[0]

    async def xor(self, a: Operand, b: Operand) -> T:
        """The exclusive or of bools, or of each bit of integers. The inputs broadcast."""
        return (await self._apply("xor", [a, b], {}))[0]

    async def zeros(self, shape: Ints, *, dtype: DTypeLike = "float64") -> T:
        """A tensor of zeros.

        shape: The result's extents.
        dtype: The result's dtype.
        """
        return (await self._apply("zeros", [], {"shape": shape, "dtype": dtype}))[0]
