// A typed method for every op. Written by scripts/generate-node-ops from the daemon's op table.

import type { Bounds, CallOptions, Ints, Operand, Pairs, Scalar } from "./operands.js";
import type { DType } from "./tensor.js";

/** The ops. `T` is what they give: tensors from a client, and handles from `client.store`. */
export abstract class Ops<T> {
  /** An op by name, with its settings as the protocol spells them. Gives all its outputs. */
  abstract call(
    op: string,
    inputs: readonly (Operand | undefined)[],
    config?: Record<string, unknown>,
    options?: CallOptions,
  ): Promise<T[]>;

  /**
   * The magnitude of each element. A complex input gives the float dtype of its parts. The lowest value
   * of a signed dtype wraps to itself.
   */
  async abs(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("abs", [x], undefined, options))[0];
  }

  /**
   * The inverse cosine, from 0 to pi. A float outside [-1, 1] gives NaN, and a complex input the
   * principal value.
   */
  async acos(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("acos", [x], undefined, options))[0];
  }

  /** The inverse hyperbolic cosine. A float below 1 gives NaN, and a complex input the principal value. */
  async acosh(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("acosh", [x], undefined, options))[0];
  }

  /** `a + b`. Integers wrap. The inputs broadcast. */
  async add(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("add", [a, b], undefined, options))[0];
  }

  /** The logical and of bools, or the bitwise and of integers. The inputs broadcast. */
  async and(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("and", [a, b], undefined, options))[0];
  }

  /**
   * The int64 index of the largest element, the first among equals. A NaN or an empty axis is
   * invalid_value.
   */
  async argmax(
    x: Operand,
    options: CallOptions & {
      /** The axis to search. Without it the index counts through the whole tensor in row-major order. */
      axis?: number;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("argmax", [x], {
      axis: options.axis,
      keepdims: options.keepdims,
    }, options))[0];
  }

  /**
   * Where max_pool finds each result: the row-major position among the spatial axes, as int64. Of equal
   * elements it is the first, and for a window of padding alone -1.
   */
  async argmaxPool(
    x: Operand,
    /** For each spatial axis, how many taps the window has. */
    window: Ints,
    options: CallOptions & {
      /** For each spatial axis, how far the window moves; if empty, 1. */
      strides?: Ints;
      /** For each spatial axis, how far apart the window's taps are; if empty, 1. */
      dilations?: Ints;
      /** For each spatial axis, the padding [before, after]; if empty, none. */
      pads?: Pairs;
      /**
       * In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes after
       * (same_upper) or before (same_lower). The default is "none".
       */
      autoPad?: "none" | "same_upper" | "same_lower";
      /**
       * Keeps a last window that reaches past the padding, if it starts before the input's end. The
       * default is false.
       */
      ceilMode?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("argmax_pool", [x], {
      window: window,
      strides: options.strides,
      dilations: options.dilations,
      pads: options.pads,
      auto_pad: options.autoPad,
      ceil_mode: options.ceilMode,
    }, options))[0];
  }

  /**
   * The int64 index of the smallest element, the first among equals. A NaN or an empty axis is
   * invalid_value.
   */
  async argmin(
    x: Operand,
    options: CallOptions & {
      /** The axis to search. Without it the index counts through the whole tensor in row-major order. */
      axis?: number;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("argmin", [x], {
      axis: options.axis,
      keepdims: options.keepdims,
    }, options))[0];
  }

  /**
   * The int64 indices that put an axis in order. Among equal elements the lower index comes first, in
   * both directions. NaN counts as the largest.
   */
  async argsort(
    x: Operand,
    options: CallOptions & {
      /** The axis to order. The default is -1. */
      axis?: number;
      /** Put the largest first. The default is false. */
      descending?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("argsort", [x], {
      axis: options.axis,
      descending: options.descending,
    }, options))[0];
  }

  /**
   * The inverse sine, from -pi/2 to pi/2. A float outside [-1, 1] gives NaN, and a complex input the
   * principal value.
   */
  async asin(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("asin", [x], undefined, options))[0];
  }

  /** The inverse hyperbolic sine. A complex input gives the principal value. */
  async asinh(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("asinh", [x], undefined, options))[0];
  }

  /** The inverse tangent, from -pi/2 to pi/2. A complex input gives the principal value. */
  async atan(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("atan", [x], undefined, options))[0];
  }

  /** The angle of the point with height `a` and abscissa `b`, from -pi to pi. The inputs broadcast. */
  async atan2(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("atan2", [a, b], undefined, options))[0];
  }

  /**
   * The inverse hyperbolic tangent: infinite at -1 and 1, NaN for a float beyond them, and the principal
   * value for a complex input.
   */
  async atanh(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("atanh", [x], undefined, options))[0];
  }

  /**
   * softmax(scale * q @ k' + mask) @ v, for q [..., queries, depth], k [..., keys, depth] and v [...,
   * keys, width], whose leading axes broadcast. The mask broadcasts with the scores, [..., queries,
   * keys]; one of bool hides the keys where it is false. The scores are never stored, so memory grows
   * with the lengths and not with their product.
   */
  async attention(
    q: Operand,
    k: Operand,
    v: Operand,
    options: CallOptions & {
      mask?: Operand;
      /** By default 1 / sqrt(depth). */
      scale?: number;
      /** The score of a key that a mask of bool hides. By default -inf. */
      hiddenScore?: number;
      /** Query i sees only the keys up to i + offset. The default is false. */
      causal?: boolean;
      /** For causal: the number of keys that come from a cache. The default is 0. */
      offset?: number;
      /**
       * Along the axis before their matrices, k and v may have fewer heads than q. Each then serves a run
       * of q's. The default is false.
       */
      grouped?: boolean;
      /** k is [..., depth, keys]. The default is false. */
      transK?: boolean;
      /** A query whose weights would be NaN, as when it sees no key, gives zeros. The default is false. */
      zeroNans?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("attention", [q, k, v, options.mask], {
      scale: options.scale,
      hidden_score: options.hiddenScore,
      causal: options.causal,
      offset: options.offset,
      grouped: options.grouped,
      trans_k: options.transK,
      zero_nans: options.zeroNans,
    }, options))[0];
  }

  /**
   * The mean of the elements under a window that pools over x, of shape [batch, channels, spatial...]
   * with 1 to 3 spatial axes. The mean of none is NaN.
   */
  async avgPool(
    x: Operand,
    /** For each spatial axis, how many taps the window has. */
    window: Ints,
    options: CallOptions & {
      /** For each spatial axis, how far the window moves; if empty, 1. */
      strides?: Ints;
      /** For each spatial axis, how far apart the window's taps are; if empty, 1. */
      dilations?: Ints;
      /** For each spatial axis, the padding [before, after]; if empty, none. */
      pads?: Pairs;
      /**
       * In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes after
       * (same_upper) or before (same_lower). The default is "none".
       */
      autoPad?: "none" | "same_upper" | "same_lower";
      /**
       * Keeps a last window that reaches past the padding, if it starts before the input's end. The
       * default is false.
       */
      ceilMode?: boolean;
      /** Counts the padding as zeros, where otherwise it is left out. The default is false. */
      countPadding?: boolean;
      /** Unless it is 0, every sum is divided by this; so 1 gives the sums. The default is 0. */
      divisor?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("avg_pool", [x], {
      window: window,
      strides: options.strides,
      dilations: options.dilations,
      pads: options.pads,
      auto_pad: options.autoPad,
      ceil_mode: options.ceilMode,
      count_padding: options.countPadding,
      divisor: options.divisor,
    }, options))[0];
  }

  /**
   * How often each number from 0 to the largest occurs in the vector x, as int64; a negative one is
   * invalid_value. With weights, each bin is the sum of its weights instead, in their dtype, as accurate
   * as index_add's.
   */
  async bincount(
    x: Operand,
    options: CallOptions & {
      weights?: Operand;
      /** The fewest bins to give. The default is 0. */
      minlength?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("bincount", [x, options.weights], {
      minlength: options.minlength,
    }, options))[0];
  }

  /** Reads the bits of each element as another dtype of the same size, as NumPy's view does. */
  async bitcast(
    x: Operand,
    /** The result's dtype. */
    dtype: DType,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("bitcast", [x], {
      dtype: dtype,
    }, options))[0];
  }

  /**
   * Repeats a tensor to fill a larger shape. Each axis of x must have extent 1 or that of the axis it
   * becomes.
   */
  async broadcastInDim(
    x: Operand,
    /** The result's extents. */
    shape: Ints,
    options: CallOptions & {
      /** Axis i of x becomes axis dims[i] of the result; without it, the last axes line up. */
      dims?: Ints;
    } = {},
  ): Promise<T> {
    return (await this.call("broadcast_in_dim", [x], {
      shape: shape,
      dims: options.dims,
    }, options))[0];
  }

  /** Rounds up to a whole number, in the same dtype. */
  async ceil(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("ceil", [x], undefined, options))[0];
  }

  /**
   * The lower triangular L with a = L L^H, for each matrix in the last two axes. Only the lower triangle
   * is read. A matrix that is not positive definite in its own precision is not_positive_definite, with
   * details.batch and details.pivot. A NaN or an infinity in what is read is invalid_value.
   */
  async cholesky(
    a: Operand,
    options: CallOptions & {
      /** Read the upper triangle, and give the upper factor U with a = U^H U. The default is false. */
      upper?: boolean;
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<T> {
    return (await this.call("cholesky", [a], {
      upper: options.upper,
      on_error: options.onError,
    }, options))[0];
  }

  /**
   * Limits `x` to a range, as `minimum(maximum(x, lower), upper)`: a NaN in any input gives NaN, and
   * `upper` wins where the bounds cross. The inputs broadcast.
   */
  async clamp(
    x: Operand,
    lower: Operand,
    upper: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("clamp", [x, lower, upper], undefined, options))[0];
  }

  /**
   * A bool tensor, true where the relation holds. With a NaN only `ne` holds. Complex inputs take only
   * `eq` and `ne`. The inputs broadcast.
   */
  async compare(
    a: Operand,
    b: Operand,
    /** The relation to test: `lt` is `a < b`, `ge` is `a >= b`, and so on. */
    direction: "eq" | "ne" | "lt" | "le" | "gt" | "ge",
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("compare", [a, b], {
      direction: direction,
    }, options))[0];
  }

  /**
   * Builds complex numbers from their parts: `complex64` from `float32`, and `complex128` from `float64`.
   * The inputs broadcast.
   */
  async complex(
    re: Operand,
    im: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("complex", [re, im], undefined, options))[0];
  }

  /**
   * Keeps the slices along an axis where the mask is not zero. The mask is a vector of any dtype, exactly
   * as long as the axis.
   */
  async compress(
    x: Operand,
    mask: Operand,
    options: CallOptions & {
      /** The axis whose slices are kept or dropped. The default is 0. */
      axis?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("compress", [x, mask], {
      axis: options.axis,
    }, options))[0];
  }

  /** Joins tensors along an axis. Their other extents must be equal. */
  async concatenate(
    x: readonly Operand[],
    options: CallOptions & {
      /** The axis to join along. The default is 0. */
      axis?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("concatenate", x, {
      axis: options.axis,
    }, options))[0];
  }

  /** The complex conjugate. A real input is unchanged. */
  async conj(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("conj", [x], undefined, options))[0];
  }

  /**
   * Convolves x, of shape [batch, channels, spatial...] with 1 to 3 spatial axes, as neural networks do:
   * w is [outputs, channels / groups, taps...] and is not flipped, and the padding is zeros. Then it adds
   * bias, one for each output channel, and residual, which broadcasts as in add. It is faster in a
   * prepared graph in which w is constant.
   */
  async conv(
    x: Operand,
    w: Operand,
    options: CallOptions & {
      bias?: Operand;
      residual?: Operand;
      /** For each spatial axis, how far the window moves; if empty, 1. */
      strides?: Ints;
      /** For each spatial axis, how far apart the window's taps are; if empty, 1. */
      dilations?: Ints;
      /** For each spatial axis, the padding [before, after]; if empty, none. */
      pads?: Pairs;
      /**
       * In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes after
       * (same_upper) or before (same_lower). The default is "none".
       */
      autoPad?: "none" | "same_upper" | "same_lower";
      /** Cuts the channels and the outputs into this many groups, each convolved alone. The default is 1. */
      groups?: number;
      /**
       * Each input adds its window to the output, from which the padding is then cut. w is [channels,
       * outputs / groups, taps...], and auto_pad gives extent * stride outputs. The default is false.
       */
      transposed?: boolean;
      /** If transposed: for each spatial axis, how many more outputs there are at the end. */
      outputPadding?: Ints;
      /**
       * If transposed: the spatial extents of the result, in place of pads. An odd element of padding
       * goes before, unless auto_pad is same_upper.
       */
      outputShape?: Ints;
      /**
       * Applied last. clamp is from alpha to beta, leaky_relu has the slope alpha, hard_sigmoid is alpha
       * * x + beta clamped from 0 to 1, and hard_swish is x times that. The default is "none".
       */
      activation?: "none" | "relu" | "clamp" | "leaky_relu" | "hard_sigmoid" | "hard_swish" | "sigmoid" | "silu" | "tanh" | "gelu" | "gelu_tanh";
      /** See activation. The default is 0.0. */
      alpha?: number;
      /** See activation. The default is 0.0. */
      beta?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("conv", [x, w, options.bias, options.residual], {
      strides: options.strides,
      dilations: options.dilations,
      pads: options.pads,
      auto_pad: options.autoPad,
      groups: options.groups,
      transposed: options.transposed,
      output_padding: options.outputPadding,
      output_shape: options.outputShape,
      activation: options.activation,
      alpha: options.alpha,
      beta: options.beta,
    }, options))[0];
  }

  /**
   * Changes the dtype. A float becomes an integer by dropping its fraction and stopping at the ends of
   * the range, with 0 for NaN. Between integers the value wraps. A real dtype takes the real part of a
   * complex number, and bool takes `x != 0`. A float result is the one nearest to the source.
   */
  async convert(
    x: Operand,
    /** The dtype of the result. */
    dtype: DType,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("convert", [x], {
      dtype: dtype,
    }, options))[0];
  }

  /** Converts `x` to the dtype of `like`, as `convert` does. */
  async convertLike(
    x: Operand,
    like: Operand,
    options: CallOptions & {
      /**
       * Refuse what NumPy's `like += ...` refuses: another shape, or a cast to a lower kind. The default
       * is false.
       */
      inPlace?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("convert_like", [x, like], {
      in_place: options.inPlace,
    }, options))[0];
  }

  /** The magnitude of `a` with the sign bit of `b`. The inputs broadcast. */
  async copysign(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("copysign", [a, b], undefined, options))[0];
  }

  /** The cosine of an angle in radians. */
  async cos(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("cos", [x], undefined, options))[0];
  }

  /** The hyperbolic cosine. */
  async cosh(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("cosh", [x], undefined, options))[0];
  }

  /**
   * A sparse matrix, in SciPy's compressed rows, times a dense vector or matrix x. Row i has the values
   * from position indptr[i] up to indptr[i + 1], in the columns that indices gives. A row's indices may
   * come in any order and may repeat. indptr must rise from 0 to the number of values, and an index that
   * names no row of x is index_out_of_bounds.
   */
  async csrMatmul(
    values: Operand,
    indices: Operand,
    indptr: Operand,
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("csr_matmul", [values, indices, indptr, x], undefined, options))[0];
  }

  /**
   * The running product along an axis, each element included. Its dtype is that of reduce_prod, and as
   * there, a float result is not spoilt by an earlier one that overflowed or underflowed.
   */
  async cumprod(
    x: Operand,
    options: CallOptions & {
      /** The axis to work along. The default is -1. */
      axis?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("cumprod", [x], {
      axis: options.axis,
    }, options))[0];
  }

  /** The running sum along an axis, each element included. Its dtype and accuracy are those of reduce_sum. */
  async cumsum(
    x: Operand,
    options: CallOptions & {
      /** The axis to work along. The default is -1. */
      axis?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("cumsum", [x], {
      axis: options.axis,
    }, options))[0];
  }

  /** `(x - zero_point) * scale` in the dtype of `scale`. The difference is exact. The inputs broadcast. */
  async dequantize(
    x: Operand,
    scale: Operand,
    zeroPoint: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("dequantize", [x, scale, zeroPoint], undefined, options))[0];
  }

  /**
   * The determinant of each square matrix; that of a 0 by 0 matrix is 1. The product of the pivots
   * overflows only if the result does. NaNs and infinities propagate.
   */
  async det(
    a: Operand,
    options: CallOptions & {
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<T> {
    return (await this.call("det", [a], {
      on_error: options.onError,
    }, options))[0];
  }

  /**
   * `a / b`. An integer quotient is rounded toward zero, the lowest value divided by -1 wraps, and an
   * integer divisor of 0 is `invalid_value`. The inputs broadcast.
   */
  async div(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("div", [a, b], undefined, options))[0];
  }

  /**
   * Sums products over pairs of axes, as StableHLO's dot_general does. The result has the batch axes in
   * the order given, then the other axes of lhs, then those of rhs. Nothing broadcasts, and no axis may
   * be both a batch and a contracting one.
   */
  async dotGeneral(
    lhs: Operand,
    rhs: Operand,
    /** The axes of lhs to sum over. */
    lhsContractingDims: Ints,
    /** The axes of rhs that pair with them, in order and of equal extents. */
    rhsContractingDims: Ints,
    options: CallOptions & {
      /** The axes of lhs that run in step with axes of rhs. */
      lhsBatchDims?: Ints;
      /** The axes of rhs that pair with them, in order and of equal extents. */
      rhsBatchDims?: Ints;
      /**
       * What stands for + and *. plus_times takes numeric dtypes, or_and takes bool, and the rest take
       * floats. log_sum_exp sums by log(exp(a) + exp(b)) and multiplies by +. max_times refuses negative
       * values. An empty sum is the semiring's zero, and NaN propagates. The default is "plus_times".
       */
      semiring?: "plus_times" | "max_plus" | "min_plus" | "max_times" | "max_min" | "log_sum_exp" | "or_and";
    } = {},
  ): Promise<T> {
    return (await this.call("dot_general", [lhs, rhs], {
      lhs_contracting_dims: lhsContractingDims,
      rhs_contracting_dims: rhsContractingDims,
      lhs_batch_dims: options.lhsBatchDims,
      rhs_batch_dims: options.rhsBatchDims,
      semiring: options.semiring,
    }, options))[0];
  }

  /**
   * Takes a window whose position is a tensor. starts has one index for each axis, and each is clamped so
   * that the window lies inside x; a negative one means 0.
   */
  async dynamicSlice(
    x: Operand,
    starts: Operand,
    /** The window's extent on each axis, at most that of x. */
    sizes: Ints,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("dynamic_slice", [x, starts], {
      sizes: sizes,
    }, options))[0];
  }

  /**
   * Returns x with a window replaced by update. starts has one index for each axis, and each is clamped
   * so that the window lies inside x; a negative one means 0. Stored back to the name of its first input,
   * which nothing else holds, it costs only the update.
   */
  async dynamicUpdateSlice(
    x: Operand,
    update: Operand,
    starts: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("dynamic_update_slice", [x, update, starts], undefined, options))[0];
  }

  /**
   * Eigenvalues and right eigenvectors of each square matrix, in no set order. Both outputs are always
   * complex, and the columns of V have length 1. A NaN or an infinity in what is read is invalid_value.
   */
  async eig(
    a: Operand,
    options: CallOptions & {
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<[w: T, V: T]> {
    return (await this.call("eig", [a], {
      on_error: options.onError,
    }, options)) as [T, T];
  }

  /**
   * Eigenvalues and eigenvectors of each symmetric or Hermitian matrix, of which only the lower triangle
   * is read. w is real and ascending, and the columns of V are orthonormal. A NaN or an infinity in what
   * is read is invalid_value.
   */
  async eigh(
    a: Operand,
    options: CallOptions & {
      /** Read the upper triangle in place of the lower. The default is false. */
      upper?: boolean;
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<[w: T, V: T]> {
    return (await this.call("eigh", [a], {
      upper: options.upper,
      on_error: options.onError,
    }, options)) as [T, T];
  }

  /**
   * Multiplies up to 10,000 tensors and sums over the labels that the result lacks, as NumPy's einsum
   * does. A label repeated in one term takes a diagonal, and an extent of 1 broadcasts between terms. The
   * tensors are contracted in pairs; an intermediate that cannot fit is limit_exceeded.
   */
  async einsum(
    x: readonly Operand[],
    /**
     * A term per input, such as "ij,jk->ik". Letters, digits and characters beyond ASCII are labels,
     * "..." stands for the axes that have none, and spaces are ignored. Without "->" the result has the
     * ellipsis, then the labels that occur once, in the order of their code points.
     */
    equation: string,
    options: CallOptions & {
      /**
       * The order of contraction, as opt_einsum writes it: each pair names two positions in the list of
       * operands, which leave the list while their product joins its end. Without it the daemon searches
       * for an order, for about as long as the contraction takes and under a second, and remembers it.
       */
      path?: Pairs;
      /**
       * What stands for + and *. plus_times takes numeric dtypes, or_and takes bool, and the rest take
       * floats. log_sum_exp sums by log(exp(a) + exp(b)) and multiplies by +. max_times refuses negative
       * values. An empty sum is the semiring's zero, and NaN propagates. The default is "plus_times".
       */
      semiring?: "plus_times" | "max_plus" | "min_plus" | "max_times" | "max_min" | "log_sum_exp" | "or_and";
    } = {},
  ): Promise<T> {
    return (await this.call("einsum", x, {
      equation: equation,
      path: options.path,
      semiring: options.semiring,
    }, options))[0];
  }

  /**
   * Adds an axis as long as axis_a, and puts x on the diagonal of the two with zeros elsewhere. With the
   * defaults, vectors become diagonal matrices.
   */
  async embedDiagonal(
    x: Operand,
    options: CallOptions & {
      /** The axis of x that goes on the diagonal. The default is -1. */
      axisA?: number;
      /** Where the new axis is in the result. The default is -1. */
      axisB?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("embed_diagonal", [x], {
      axis_a: options.axisA,
      axis_b: options.axisB,
    }, options))[0];
  }

  /** The error function. */
  async erf(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("erf", [x], undefined, options))[0];
  }

  /** `1 - erf(x)`, without the loss of digits for a large `x`. */
  async erfc(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("erfc", [x], undefined, options))[0];
  }

  /** The inverse of `erf`: infinite at -1 and 1, and NaN beyond them. */
  async erfinv(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("erfinv", [x], undefined, options))[0];
  }

  /** e to the power of each element. */
  async exp(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("exp", [x], undefined, options))[0];
  }

  /**
   * Returns `x`, or refuses it before anything runs. Integers are refused if `beside` is a literal with a
   * number that was encoded as a float. It also guards a graph that does not use its output.
   */
  async expect(
    x: Operand,
    options: CallOptions & {
      beside?: Operand;
      /** The dtype that x must have. */
      dtype?: DType;
      /** The shape that x must have. */
      shape?: Ints;
    } = {},
  ): Promise<T> {
    return (await this.call("expect", [x, options.beside], {
      dtype: options.dtype,
      shape: options.shape,
    }, options))[0];
  }

  /** `exp(x) - 1`, without the loss of digits near 0. */
  async expm1(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("expm1", [x], undefined, options))[0];
  }

  /**
   * Takes the elements that have the same index on two axes. The diagonal is as long as the shorter of
   * the two.
   */
  async extractDiagonal(
    x: Operand,
    options: CallOptions & {
      /** The axis that the diagonal replaces. The default is -2. */
      axisA?: number;
      /** The axis that is dropped. The default is -1. */
      axisB?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("extract_diagonal", [x], {
      axis_a: options.axisA,
      axis_b: options.axisB,
    }, options))[0];
  }

  /** The identity matrix. */
  async eye(
    /** The number of rows and of columns. */
    n: number,
    options: CallOptions & {
      /** The result's dtype. The default is "float64". */
      dtype?: DType;
    } = {},
  ): Promise<T> {
    return (await this.call("eye", [], {
      n: n,
      dtype: options.dtype,
    }, options))[0];
  }

  /**
   * The discrete Fourier transform along an axis: y[k] is the sum of x[j] * exp(-2 pi i j k / n). The
   * result is complex, in the precision of x. It takes O(n log n) time at any length.
   */
  async fft(
    x: Operand,
    options: CallOptions & {
      /** The length that the axis is cut to, or padded to with zeros; without it, its extent. */
      n?: number;
      /** The axis to transform. The default is -1. */
      axis?: number;
      /**
       * Which direction divides by n: the inverse (backward) or the forward one. With ortho, both divide
       * by its square root. The default is "backward".
       */
      norm?: "backward" | "ortho" | "forward";
    } = {},
  ): Promise<T> {
    return (await this.call("fft", [x], {
      n: options.n,
      axis: options.axis,
      norm: options.norm,
    }, options))[0];
  }

  /** Rounds down to a whole number, in the same dtype. */
  async floor(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("floor", [x], undefined, options))[0];
  }

  /**
   * The exact quotient `a / b`, rounded down to a whole number, like Python's `//`. With an infinite
   * input it is `a / b`. The lowest integer divided by -1 wraps, and an integer divisor of 0 is
   * `invalid_value`. The inputs broadcast.
   */
  async floorDivide(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("floor_divide", [a, b], undefined, options))[0];
  }

  /**
   * A tensor that holds one value everywhere. A value that the dtype cannot hold, such as 1.5 or 300 for
   * uint8, is dtype_mismatch; floats are rounded.
   */
  async full(
    /** The result's extents. */
    shape: Ints,
    /** A bool, a number, or [re, im]. */
    value: Scalar,
    options: CallOptions & {
      /** The result's dtype. The default is "float64". */
      dtype?: DType;
    } = {},
  ): Promise<T> {
    return (await this.call("full", [], {
      shape: shape,
      value: value,
      dtype: options.dtype,
    }, options))[0];
  }

  /**
   * StableHLO's gather: takes one window of operand for each index vector in start_indices. Starts are
   * clamped so that the window lies inside. For ONNX's Gather or NumPy's take, use index_select.
   */
  async gather(
    operand: Operand,
    startIndices: Operand,
    /** The axes of the result that run through a window, ascending. The others run through the batch. */
    offsetDims: Ints,
    /** The axes of operand, of slice size 1, that the result leaves out. */
    collapsedSliceDims: Ints,
    /**
     * The axis of operand that each element of an index vector is a start on; on the other axes, windows
     * start at 0.
     */
    startIndexMap: Ints,
    /**
     * The axis of the indices that holds each index vector, or their rank if every vector is a single
     * index.
     */
    indexVectorDim: number,
    /** The window's extent on each axis of operand. */
    sliceSizes: Ints,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("gather", [operand, startIndices], {
      offset_dims: offsetDims,
      collapsed_slice_dims: collapsedSliceDims,
      start_index_map: startIndexMap,
      index_vector_dim: indexVectorDim,
      slice_sizes: sliceSizes,
    }, options))[0];
  }

  /**
   * The Gaussian error linear unit, `x * (1 + erf(x / sqrt(2))) / 2`. At -inf it is NaN. Its error is a
   * few units in the last place of `x`, so the tiny results far below zero have few correct digits.
   */
  async gelu(
    x: Operand,
    options: CallOptions & {
      /**
       * `tanh` computes `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2` instead. The default is
       * "none".
       */
      approximate?: "none" | "tanh";
    } = {},
  ): Promise<T> {
    return (await this.call("gelu", [x], {
      approximate: options.approximate,
    }, options))[0];
  }

  /**
   * alpha * a @ b + beta * c for two matrices, with an optional c that broadcasts to the result. It is
   * faster when b was put with pack and is not transposed.
   */
  async gemm(
    a: Operand,
    b: Operand,
    options: CallOptions & {
      c?: Operand;
      /** Scales the product. A NaN in the product stays NaN when this is 0. The default is 1.0. */
      alpha?: number;
      /** Scales c, which is not read when this is 0. The default is 1.0. */
      beta?: number;
      /** Transposes a first, without conjugating. The default is false. */
      transA?: boolean;
      /** Transposes b first, without conjugating. The default is false. */
      transB?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("gemm", [a, b, options.c], {
      alpha: options.alpha,
      beta: options.beta,
      trans_a: options.transA,
      trans_b: options.transB,
    }, options))[0];
  }

  /**
   * Samples x, of shape [batch, channels, spatial...], at the points of grid, [batch, points...,
   * coordinates], and gives [batch, channels, points...]. A point's first coordinate is along the last
   * axis of x.
   */
  async gridSample(
    x: Operand,
    grid: Operand,
    options: CallOptions & {
      /**
       * Takes the nearest pixel, or interpolates between two or four along each axis. The default is
       * "linear".
       */
      mode?: "nearest" | "linear" | "cubic";
      /** What lies beyond the image's edge. The default is "zeros". */
      padding?: "zeros" | "border" | "reflection";
      /**
       * -1 and 1 are the image's edges, or the centers of its outer pixels (PyTorch's align_corners).
       * With pixels, a coordinate is an index. The default is "edges".
       */
      units?: "edges" | "centers" | "pixels";
    } = {},
  ): Promise<T> {
    return (await this.call("grid_sample", [x, grid], {
      mode: options.mode,
      padding: options.padding,
      units: options.units,
    }, options))[0];
  }

  /**
   * `sqrt(a^2 + b^2)`, without overflow or underflow on the way. An infinity wins over a NaN. The inputs
   * broadcast.
   */
  async hypot(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("hypot", [a, b], undefined, options))[0];
  }

  /** Returns its input. Use it to turn a literal into a tensor, or to store a tensor under another name. */
  async identity(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("identity", [x], undefined, options))[0];
  }

  /** The inverse of fft. */
  async ifft(
    x: Operand,
    options: CallOptions & {
      /** The length that the axis is cut to, or padded to with zeros; without it, its extent. */
      n?: number;
      /** The axis to transform. The default is -1. */
      axis?: number;
      /**
       * Which direction divides by n: the inverse (backward) or the forward one. With ortho, both divide
       * by its square root. The default is "backward".
       */
      norm?: "backward" | "ortho" | "forward";
    } = {},
  ): Promise<T> {
    return (await this.call("ifft", [x], {
      n: options.n,
      axis: options.axis,
      norm: options.norm,
    }, options))[0];
  }

  /** The imaginary part, in the float dtype of the parts. A real input gives zeros. */
  async imag(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("imag", [x], undefined, options))[0];
  }

  /**
   * Returns x with slice i of src combined into slice indices[i] along an axis. indices has one axis, src
   * broadcasts, and repeated indices apply in order. An index that is negative or past the end is
   * index_out_of_bounds. Stored back to the name of its first input, which nothing else holds, it costs
   * only the update.
   */
  async indexAdd(
    x: Operand,
    indices: Operand,
    src: Operand,
    options: CallOptions & {
      /** The axis of x that is indexed. The default is 0. */
      axis?: number;
      /**
       * How an update meets the element that is there. Bool has no add or mul, and complex no min or max;
       * in min and max a NaN wins. Sums and products of floats are as accurate as reduce_sum and
       * reduce_prod. The default is "add".
       */
      combine?: "add" | "mul" | "min" | "max" | "set";
    } = {},
  ): Promise<T> {
    return (await this.call("index_add", [x, indices, src], {
      axis: options.axis,
      combine: options.combine,
    }, options))[0];
  }

  /**
   * Picks slices along an axis, as NumPy's take does: the axes of indices, of any rank, take that axis's
   * place. An index that is negative or past the end is index_out_of_bounds.
   */
  async indexSelect(
    x: Operand,
    indices: Operand,
    options: CallOptions & {
      /** The axis of x that is indexed. The default is 0. */
      axis?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("index_select", [x, indices], {
      axis: options.axis,
    }, options))[0];
  }

  /**
   * The inverse of each square matrix. A matrix that is singular to within the rounding of its elements
   * is singular_matrix, with details.batch and details.pivot. The scale of its rows and columns does not
   * matter. A NaN or an infinity in what is read is invalid_value.
   */
  async inv(
    a: Operand,
    options: CallOptions & {
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<T> {
    return (await this.call("inv", [a], {
      on_error: options.onError,
    }, options))[0];
  }

  /**
   * A tensor whose elements are their own index along one axis. Integers wrap, floats are rounded, and a
   * bool is true from index 1 on.
   */
  async iota(
    /** The result's extents. */
    shape: Ints,
    options: CallOptions & {
      /** The axis to count along. The default is 0. */
      axis?: number;
      /** The result's dtype. The default is "int64". */
      dtype?: DType;
    } = {},
  ): Promise<T> {
    return (await this.call("iota", [], {
      shape: shape,
      axis: options.axis,
      dtype: options.dtype,
    }, options))[0];
  }

  /**
   * The inverse of rfft: a real signal of length n. It ignores the imaginary part of term 0 and, if n is
   * even, that of term n / 2.
   */
  async irfft(
    x: Operand,
    options: CallOptions & {
      /** The length of the result; without it, 2 * (extent - 1). The axis is cut or padded to n / 2 + 1. */
      n?: number;
      /** The axis to transform. The default is -1. */
      axis?: number;
      /**
       * Which direction divides by n: the inverse (backward) or the forward one. With ortho, both divide
       * by its square root. The default is "backward".
       */
      norm?: "backward" | "ortho" | "forward";
    } = {},
  ): Promise<T> {
    return (await this.call("irfft", [x], {
      n: options.n,
      axis: options.axis,
      norm: options.norm,
    }, options))[0];
  }

  /** A bool tensor, false where the element, or either part of it, is NaN or infinite. */
  async isFinite(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("is_finite", [x], undefined, options))[0];
  }

  /** A bool tensor, true where the element, or either part of it, is infinite. */
  async isInf(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("is_inf", [x], undefined, options))[0];
  }

  /** A bool tensor, true where the element, or either part of it, is NaN. */
  async isNan(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("is_nan", [x], undefined, options))[0];
  }

  /**
   * (x - mean) / sqrt(variance + epsilon) * scale + bias, with the mean and the population variance taken
   * over axis and all later axes. scale and bias broadcast to x. It stays accurate when the mean is far
   * larger than the spread.
   */
  async layerNorm(
    x: Operand,
    options: CallOptions & {
      scale?: Operand;
      bias?: Operand;
      /** The first of the trailing axes that are normalized together. The default is -1. */
      axis?: number;
      /** Added under the square root; not negative. The default is 1e-05. */
      epsilon?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("layer_norm", [x, options.scale, options.bias], {
      axis: options.axis,
      epsilon: options.epsilon,
    }, options))[0];
  }

  /** `alpha * x` where `x` is negative, and `x` elsewhere. */
  async leakyRelu(
    x: Operand,
    options: CallOptions & {
      /** The slope below zero. The default is 0.01. */
      alpha?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("leaky_relu", [x], {
      alpha: options.alpha,
    }, options))[0];
  }

  /**
   * Moves the bits of `a` up by `b` places. A `b` that is negative, or at least the dtype's width, gives
   * 0. The inputs broadcast.
   */
  async leftShift(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("left_shift", [a, b], undefined, options))[0];
  }

  /**
   * The natural logarithm of the magnitude of the gamma function. It is +inf at 0, at the negative
   * integers and at both infinities.
   */
  async lgamma(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("lgamma", [x], undefined, options))[0];
  }

  /**
   * A dense layer: activation(x @ w + bias + residual), for x [..., inputs] and w [inputs, outputs]. bias
   * is one row, and both it and residual broadcast with the product. A prepared graph turns matmul by a
   * constant matrix, and what follows it, into this.
   */
  async linear(
    x: Operand,
    w: Operand,
    options: CallOptions & {
      bias?: Operand;
      residual?: Operand;
      /**
       * Applied last. clamp is from alpha to beta, leaky_relu has the slope alpha, hard_sigmoid is alpha
       * * x + beta clamped from 0 to 1, and hard_swish is x times that. The default is "none".
       */
      activation?: "none" | "relu" | "clamp" | "leaky_relu" | "hard_sigmoid" | "hard_swish" | "sigmoid" | "silu" | "tanh" | "gelu" | "gelu_tanh";
      /** See activation. The default is 0.0. */
      alpha?: number;
      /** See activation. The default is 0.0. */
      beta?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("linear", [x, w, options.bias, options.residual], {
      activation: options.activation,
      alpha: options.alpha,
      beta: options.beta,
    }, options))[0];
  }

  /**
   * The natural logarithm: -inf at 0, NaN for a negative float, and the principal value for a complex
   * input.
   */
  async log(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("log", [x], undefined, options))[0];
  }

  /** The logarithm to base 10, with the special values of `log`. */
  async log10(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("log10", [x], undefined, options))[0];
  }

  /** `log(1 + x)`, without the loss of digits near 0. */
  async log1p(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("log1p", [x], undefined, options))[0];
  }

  /** The logarithm to base 2, with the special values of `log`. */
  async log2(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("log2", [x], undefined, options))[0];
  }

  /**
   * x minus its logsumexp along an axis. An element of -inf stays -inf. A line that holds NaN, +inf or
   * only -inf gives NaN throughout.
   */
  async logSoftmax(
    x: Operand,
    options: CallOptions & {
      /** The axis to work along. The default is -1. */
      axis?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("log_softmax", [x], {
      axis: options.axis,
    }, options))[0];
  }

  /** `log(exp(a) + exp(b))`, without overflow or underflow on the way. The inputs broadcast. */
  async logaddexp(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("logaddexp", [a, b], undefined, options))[0];
  }

  /**
   * log(sum(exp(x))) over axes, shifted by the maximum so that nothing overflows. Of nothing, or of only
   * -inf, it is -inf.
   */
  async logsumexp(
    x: Operand,
    options: CallOptions & {
      /** The axes to reduce. Without it all are reduced; an empty list reduces none. */
      axes?: Ints;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("logsumexp", [x], {
      axes: options.axes,
      keepdims: options.keepdims,
    }, options))[0];
  }

  /**
   * The steps of an LSTM in one or two directions, of which the second goes the other way. gates is
   * [steps, batch, directions, 4 * size]: the layer's input after its weights and bias, in the order
   * input, output, forget, cell. Each step adds h @ r, for r [directions, size, 4 * size]. h and c are
   * [directions, batch, size], and start as zeros if they are left out. y is [steps, batch, directions,
   * size].
   */
  async lstm(
    gates: Operand,
    r: Operand,
    options: CallOptions & {
      h?: Operand;
      c?: Operand;
      /** The first direction starts at the last step. The default is false. */
      reverse?: boolean;
    } = {},
  ): Promise<[y: T, last_h: T, last_c: T]> {
    return (await this.call("lstm", [gates, r, options.h, options.c], {
      reverse: options.reverse,
    }, options)) as [T, T, T];
  }

  /**
   * The x that minimizes the length of a x - b, for m by n matrices a of any rank; of several, the
   * shortest. The batch axes broadcast. It is computed in double precision. A NaN or an infinity in what
   * is read is invalid_value.
   */
  async lstsq(
    a: Operand,
    b: Operand,
    options: CallOptions & {
      /** b is a batch of vectors, not of matrices. A 1-D b is always a vector. The default is false. */
      vectors?: boolean;
      /**
       * Singular values up to this share of the largest count as zero. As in NumPy, a value that is not
       * between 0 and 1 means the rounding unit. Without it, a column counts as dependent only if it is a
       * combination of the others to within rounding, whatever their units and the number of rows.
       */
      rcond?: number;
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<T> {
    return (await this.call("lstsq", [a, b], {
      vectors: options.vectors,
      rcond: options.rcond,
      on_error: options.onError,
    }, options))[0];
  }

  /**
   * Factors each m by n matrix as P a = L U, with partial pivoting. With k = min(m, n), P is an m by m
   * permutation, L is m by k and lower triangular with a unit diagonal, and U is k by n and upper
   * triangular. A singular matrix is no error. A NaN or an infinity in what is read is invalid_value.
   */
  async lu(
    a: Operand,
    options: CallOptions & {
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<[P: T, L: T, U: T]> {
    return (await this.call("lu", [a], {
      on_error: options.onError,
    }, options)) as [T, T, T];
  }

  /**
   * The matrix product over the last two axes; the axes before them broadcast. A vector on the left is a
   * row and one on the right a column, and the result lacks that axis. Integers wrap, and half floats are
   * summed in float32 and rounded once. It is faster when b was put with pack.
   */
  async matmul(
    a: Operand,
    b: Operand,
    options: CallOptions & {
      /**
       * What stands for + and *. plus_times takes numeric dtypes, or_and takes bool, and the rest take
       * floats. log_sum_exp sums by log(exp(a) + exp(b)) and multiplies by +. max_times refuses negative
       * values. An empty sum is the semiring's zero, and NaN propagates. The default is "plus_times".
       */
      semiring?: "plus_times" | "max_plus" | "min_plus" | "max_times" | "max_min" | "log_sum_exp" | "or_and";
    } = {},
  ): Promise<T> {
    return (await this.call("matmul", [a, b], {
      semiring: options.semiring,
    }, options))[0];
  }

  /**
   * The largest element under a window that pools over x, of shape [batch, channels, spatial...] with 1
   * to 3 spatial axes. A NaN wins. Padding never does, and a window of padding alone gives the dtype's
   * lowest value.
   */
  async maxPool(
    x: Operand,
    /** For each spatial axis, how many taps the window has. */
    window: Ints,
    options: CallOptions & {
      /** For each spatial axis, how far the window moves; if empty, 1. */
      strides?: Ints;
      /** For each spatial axis, how far apart the window's taps are; if empty, 1. */
      dilations?: Ints;
      /** For each spatial axis, the padding [before, after]; if empty, none. */
      pads?: Pairs;
      /**
       * In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes after
       * (same_upper) or before (same_lower). The default is "none".
       */
      autoPad?: "none" | "same_upper" | "same_lower";
      /**
       * Keeps a last window that reaches past the padding, if it starts before the input's end. The
       * default is false.
       */
      ceilMode?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("max_pool", [x], {
      window: window,
      strides: options.strides,
      dilations: options.dilations,
      pads: options.pads,
      auto_pad: options.autoPad,
      ceil_mode: options.ceilMode,
    }, options))[0];
  }

  /** The larger of `a` and `b`, or NaN if either is. +0 is larger than -0. The inputs broadcast. */
  async maximum(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("maximum", [a, b], undefined, options))[0];
  }

  /** The smaller of `a` and `b`, or NaN if either is. -0 is smaller than +0. The inputs broadcast. */
  async minimum(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("minimum", [a, b], undefined, options))[0];
  }

  /** `a * b`, element by element. Integers wrap. The inputs broadcast. */
  async mul(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("mul", [a, b], undefined, options))[0];
  }

  /**
   * The k rows of a table that are nearest to each query, best first, by exact search. A query lies along
   * the last axis. The table has the queries' dtype, or is float16, bfloat16, or int8 whose rows are
   * multiplied by scales. Only the rows where keep is true are read. A row that scores NaN is never a
   * hit, and ties go to the lower index. Where fewer than k rows remain, the index is -1 and the score is
   * the worst infinity.
   */
  async nearest(
    queries: Operand,
    table: Operand,
    /** How many rows to give for each query. */
    k: number,
    options: CallOptions & {
      keep?: Operand;
      scales?: Operand;
      /**
       * The inner product or the cosine, highest first, or the Euclidean distance, lowest first. The
       * cosine with a vector of zeros is 0. The default is "dot".
       */
      metric?: "dot" | "cosine" | "l2";
    } = {},
  ): Promise<[scores: T, indices: T]> {
    return (await this.call("nearest", [queries, table, options.keep, options.scales], {
      k: k,
      metric: options.metric,
    }, options)) as [T, T];
  }

  /** Negates each element. Integers wrap, unsigned ones too. */
  async neg(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("neg", [x], undefined, options))[0];
  }

  /**
   * The dtype's next value after `a` in the direction of `b`, or `b` if they are equal. The inputs
   * broadcast.
   */
  async nextafter(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("nextafter", [a, b], undefined, options))[0];
  }

  /**
   * For each image and class, selects boxes from the best score down, and skips one whose intersection
   * over union with a selected one is above iou_threshold. boxes is [batch, n, 4], two opposite corners
   * each, and scores is [batch, classes, n]; only scores above score_threshold count. Gives int64 rows
   * [image, class, box]. It computes in float32.
   */
  async nonMaxSuppression(
    boxes: Operand,
    scores: Operand,
    iouThreshold: Operand,
    options: CallOptions & {
      scoreThreshold?: Operand;
      /** The most boxes for each class of each image; without it, any number. */
      limit?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("non_max_suppression", [boxes, scores, iouThreshold, options.scoreThreshold], {
      limit: options.limit,
    }, options))[0];
  }

  /**
   * The indices of the elements that are not zero, in row-major order, as int64 [n, rank]: NumPy's
   * argwhere. A NaN is not zero.
   */
  async nonzero(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("nonzero", [x], undefined, options))[0];
  }

  /**
   * The vector norm sum(abs(x)^p)^(1/p) of all the elements along axes, so over two axes the default is
   * Frobenius's. It is real, and overflows or underflows only by its final value.
   */
  async norm(
    x: Operand,
    options: CallOptions & {
      /** The axes to reduce. Without it all are reduced; an empty list reduces none. */
      axes?: Ints;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
      /**
       * The order, which is any number. Infinity gives the largest magnitude, minus infinity the
       * smallest, and 0 counts the elements that are not zero. The default is 2.0.
       */
      p?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("norm", [x], {
      axes: options.axes,
      keepdims: options.keepdims,
      p: options.p,
    }, options))[0];
  }

  /** Negates a bool, and flips every bit of an integer. */
  async not(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("not", [x], undefined, options))[0];
  }

  /** A tensor of ones. */
  async ones(
    /** The result's extents. */
    shape: Ints,
    options: CallOptions & {
      /** The result's dtype. The default is "float64". */
      dtype?: DType;
    } = {},
  ): Promise<T> {
    return (await this.call("ones", [], {
      shape: shape,
      dtype: options.dtype,
    }, options))[0];
  }

  /** The logical or of bools, or the bitwise or of integers. The inputs broadcast. */
  async or(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("or", [a, b], undefined, options))[0];
  }

  /**
   * Puts a scalar, zero unless value is given, around and between the elements, as StableHLO's pad does.
   * The interior padding comes first, so cropping can remove some of it.
   */
  async pad(
    x: Operand,
    /** For each axis, how many elements to put in front; a negative number removes that many. */
    low: Ints,
    /** The same at the end of each axis. */
    high: Ints,
    options: CallOptions & {
      value?: Operand;
      /** For each axis, how many elements to put between neighbours; without it, none. */
      interior?: Ints;
    } = {},
  ): Promise<T> {
    return (await this.call("pad", [x, options.value], {
      low: low,
      high: high,
      interior: options.interior,
    }, options))[0];
  }

  /**
   * `a` to the power `b`. Integers wrap, and a negative integer exponent is `invalid_value`. The inputs
   * broadcast.
   */
  async pow(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("pow", [a, b], undefined, options))[0];
  }

  /**
   * Converts `x` to the dtype in which NumPy 2 would combine it with `other`. A literal number has a say
   * only in the kind, as a Python number has, and here it matters whether it was encoded as an integer or
   * as a float. `bfloat16` counts as `float16`, and the two together give `float32`.
   */
  async promote(
    x: Operand,
    options: CallOptions & {
      other?: Operand;
      /**
       * Also promote with a Python number of this kind: `float` takes integers to float64 and leaves
       * float32 alone. The default is "bool".
       */
      kind?: "bool" | "int" | "float" | "complex";
      /**
       * First promote each tensor with this dtype: `float16` gives what NumPy's `exp` computes in. The
       * default is "bool".
       */
      dtype?: DType;
      /** Treat `x` as a Python number. The default is false. */
      weak?: boolean;
      /**
       * Refuse `uint64` beside a signed dtype, which only float64 could hold, and not exactly. The
       * default is false.
       */
      exact?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("promote", [x, options.other], {
      kind: options.kind,
      dtype: options.dtype,
      weak: options.weak,
      exact: options.exact,
    }, options))[0];
  }

  /**
   * Factors each m by n matrix as a = Q R. With k = min(m, n), Q is m by k with orthonormal columns, and
   * R is k by n and upper triangular. A NaN or an infinity in what is read is invalid_value.
   */
  async qr(
    a: Operand,
    options: CallOptions & {
      /** Give Q as m by m and R as m by n. The default is false. */
      fullMatrices?: boolean;
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<[Q: T, R: T]> {
    return (await this.call("qr", [a], {
      full_matrices: options.fullMatrices,
      on_error: options.onError,
    }, options)) as [T, T];
  }

  /**
   * `round(x / scale) + zero_point` in the dtype of `zero_point`, limited to its range. A half rounds to
   * even, and NaN gives the lowest value. The inputs broadcast.
   */
  async quantize(
    x: Operand,
    scale: Operand,
    zeroPoint: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("quantize", [x, scale, zeroPoint], undefined, options))[0];
  }

  /**
   * The conv of x - x_zero and w - w_zero for bytes, with one group, summed in int32 as in
   * quantized_matmul. With a scale, the result is sum * scale + bias in float32. x_zero is one number,
   * and the others may also have one for each output channel.
   */
  async quantizedConv(
    x: Operand,
    w: Operand,
    options: CallOptions & {
      xZero?: Operand;
      wZero?: Operand;
      scale?: Operand;
      bias?: Operand;
      /** For each spatial axis, how far the window moves; if empty, 1. */
      strides?: Ints;
      /** For each spatial axis, how far apart the window's taps are; if empty, 1. */
      dilations?: Ints;
      /** For each spatial axis, the padding [before, after]; if empty, none. */
      pads?: Pairs;
      /**
       * In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes after
       * (same_upper) or before (same_lower). The default is "none".
       */
      autoPad?: "none" | "same_upper" | "same_lower";
    } = {},
  ): Promise<T> {
    return (await this.call("quantized_conv", [x, w, options.xZero, options.wZero, options.scale, options.bias], {
      strides: options.strides,
      dilations: options.dilations,
      pads: options.pads,
      auto_pad: options.autoPad,
    }, options))[0];
  }

  /**
   * (a - a_zero) @ (b - b_zero) for bytes, summed in int32, where nothing saturates: the sums are exact
   * up to an inner extent of 33,025, and may wrap beyond. The shapes are matmul's, but b is not a vector.
   * A zero point has its matrix's dtype, and is one for all, for each row of a or for each column of b.
   * With a scale, the result is activation(sum * scale + bias + residual) in float32, as for linear.
   */
  async quantizedMatmul(
    a: Operand,
    b: Operand,
    options: CallOptions & {
      aZero?: Operand;
      bZero?: Operand;
      scale?: Operand;
      bias?: Operand;
      residual?: Operand;
      /**
       * Applied last. clamp is from alpha to beta, leaky_relu has the slope alpha, hard_sigmoid is alpha
       * * x + beta clamped from 0 to 1, and hard_swish is x times that. The default is "none".
       */
      activation?: "none" | "relu" | "clamp" | "leaky_relu" | "hard_sigmoid" | "hard_swish" | "sigmoid" | "silu" | "tanh" | "gelu" | "gelu_tanh";
      /** See activation. The default is 0.0. */
      alpha?: number;
      /** See activation. The default is 0.0. */
      beta?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("quantized_matmul", [a, b, options.aZero, options.bZero, options.scale, options.bias, options.residual], {
      activation: options.activation,
      alpha: options.alpha,
      beta: options.beta,
    }, options))[0];
  }

  /**
   * Random integers from `low` to `high - 1`, all equally likely. `seed` and `stream` are one integer
   * each, and the stream is 0 if left out. The same pair always gives the same numbers, and another pair
   * gives independent ones.
   */
  async randomIntegers(
    seed: Operand,
    /** The result's extents. */
    shape: Ints,
    options: CallOptions & {
      stream?: Operand;
      /** The result's dtype. The default is "int64". */
      dtype?: DType;
      /** The least integer. The default is 0.0. */
      low?: Scalar;
      /** One more than the greatest integer. Without it, the range ends with the dtype's. */
      high?: Scalar;
    } = {},
  ): Promise<T> {
    return (await this.call("random_integers", [seed, options.stream], {
      shape: shape,
      dtype: options.dtype,
      low: options.low,
      high: options.high,
    }, options))[0];
  }

  /**
   * Random floats from a normal distribution. `seed` and `stream` are one integer each, and the stream is
   * 0 if left out. The same pair always gives the same numbers, and another pair gives independent ones.
   */
  async randomNormal(
    seed: Operand,
    /** The result's extents. */
    shape: Ints,
    options: CallOptions & {
      stream?: Operand;
      /** The result's dtype. The default is "float64". */
      dtype?: DType;
      /** The distribution's mean. The default is 0.0. */
      mean?: number;
      /** Its standard deviation. The default is 1.0. */
      std?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("random_normal", [seed, options.stream], {
      shape: shape,
      dtype: options.dtype,
      mean: options.mean,
      std: options.std,
    }, options))[0];
  }

  /**
   * Random floats, spread evenly from `low` up to `high`, which they never reach. `seed` and `stream` are
   * one integer each, and the stream is 0 if left out. The same pair always gives the same numbers, and
   * another pair gives independent ones.
   */
  async randomUniform(
    seed: Operand,
    /** The result's extents. */
    shape: Ints,
    options: CallOptions & {
      stream?: Operand;
      /** The result's dtype. The default is "float64". */
      dtype?: DType;
      /** No element is below this. The default is 0.0. */
      low?: number;
      /** Every element is below this. The default is 1.0. */
      high?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("random_uniform", [seed, options.stream], {
      shape: shape,
      dtype: options.dtype,
      low: options.low,
      high: options.high,
    }, options))[0];
  }

  /** The real part, in the float dtype of the parts. A real input is unchanged. */
  async real(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("real", [x], undefined, options))[0];
  }

  /**
   * The largest element over axes, or NaN if there is one. Of nothing it is -inf, or the dtype's lowest
   * value.
   */
  async reduceMax(
    x: Operand,
    options: CallOptions & {
      /** The axes to reduce. Without it all are reduced; an empty list reduces none. */
      axes?: Ints;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("reduce_max", [x], {
      axes: options.axes,
      keepdims: options.keepdims,
    }, options))[0];
  }

  /** The mean over axes, summed as accurately as in reduce_sum. The mean of nothing is NaN. */
  async reduceMean(
    x: Operand,
    options: CallOptions & {
      /** The axes to reduce. Without it all are reduced; an empty list reduces none. */
      axes?: Ints;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("reduce_mean", [x], {
      axes: options.axes,
      keepdims: options.keepdims,
    }, options))[0];
  }

  /**
   * The smallest element over axes, or NaN if there is one. Of nothing it is +inf, or the dtype's highest
   * value.
   */
  async reduceMin(
    x: Operand,
    options: CallOptions & {
      /** The axes to reduce. Without it all are reduced; an empty list reduces none. */
      axes?: Ints;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("reduce_min", [x], {
      axes: options.axes,
      keepdims: options.keepdims,
    }, options))[0];
  }

  /**
   * The product over axes. Bool and signed integers give int64 and unsigned ones uint64, which wrap. A
   * float product overflows or underflows by its final value, not on the way. The product of nothing is
   * 1.
   */
  async reduceProd(
    x: Operand,
    options: CallOptions & {
      /** The axes to reduce. Without it all are reduced; an empty list reduces none. */
      axes?: Ints;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("reduce_prod", [x], {
      axes: options.axes,
      keepdims: options.keepdims,
    }, options))[0];
  }

  /**
   * The sum over axes. Bool and signed integers give int64 and unsigned ones uint64, which wrap. Floats
   * are added in float64, and float64 with its rounding errors carried along, so the error does not grow
   * with the length. The sum of nothing is 0.
   */
  async reduceSum(
    x: Operand,
    options: CallOptions & {
      /** The axes to reduce. Without it all are reduced; an empty list reduces none. */
      axes?: Ints;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("reduce_sum", [x], {
      axes: options.axes,
      keepdims: options.keepdims,
    }, options))[0];
  }

  /** Replaces each negative element with 0. A NaN passes through. */
  async relu(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("relu", [x], undefined, options))[0];
  }

  /**
   * The remainder of `a / b` with the quotient rounded toward zero, so it has the sign of `a`, like C's
   * `fmod`. An integer divisor of 0 is `invalid_value`. The inputs broadcast.
   */
  async rem(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("rem", [a, b], undefined, options))[0];
  }

  /**
   * The remainder of `floor_divide`, so it has the sign of `b`, like Python's `%`. An integer divisor of
   * 0 is `invalid_value`. The inputs broadcast.
   */
  async remainder(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("remainder", [a, b], undefined, options))[0];
  }

  /**
   * Repeats each slice along an axis in its place. counts has a whole number for each slice, or one for
   * all; a negative one is invalid_value.
   */
  async repeat(
    x: Operand,
    options: CallOptions & {
      counts?: Operand;
      /** How often every slice appears, in place of the input counts. */
      count?: number;
      /** The axis whose slices are repeated; without it, x is flattened first. */
      axis?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("repeat", [x, options.counts], {
      count: options.count,
      axis: options.axis,
    }, options))[0];
  }

  /** Gives the elements, taken in row-major order, another shape of the same size. */
  async reshape(
    x: Operand,
    /** The new extents. One may be -1, and is then worked out from the others. */
    shape: Ints,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("reshape", [x], {
      shape: shape,
    }, options))[0];
  }

  /**
   * Resamples some axes to other extents. An axis's scale is size / extent, unless scales gives one for
   * each of the sizes, within one element of that. For crop, roi has the starts and then the ends, as
   * fractions of the axes. Interpolated integers lose their fraction.
   */
  async resize(
    x: Operand,
    /** The new extents. */
    sizes: Ints,
    options: CallOptions & {
      scales?: Operand;
      roi?: Operand;
      /** The axis of each of the sizes; without it, the last axes. */
      axes?: Ints;
      /**
       * Takes the nearest element, or interpolates between two or four along each axis. The default is
       * "nearest".
       */
      mode?: "nearest" | "linear" | "cubic";
      /**
       * Where output i lies in x. For half_pixel it is (i + 0.5) / scale - 0.5. The default is
       * "half_pixel".
       */
      coordinates?: "half_pixel" | "half_pixel_symmetric" | "pytorch_half_pixel" | "align_corners" | "asymmetric" | "tf_half_pixel" | "crop";
      /** How nearest makes an index of that position. The default is "half_down". */
      rounding?: "half_down" | "half_up" | "floor" | "ceil";
      /** Widens the linear or cubic filter by 1 / scale where an axis shrinks. The default is false. */
      antialias?: boolean;
      /**
       * Leaves out what lies beyond the edge and scales up the other weights. Otherwise the edge repeats.
       * The default is false.
       */
      excludeOutside?: boolean;
      /**
       * The cubic filter's coefficient: -0.75 as in OpenCV and PyTorch, or -0.5 as in Pillow. The default
       * is -0.75.
       */
      cubicA?: number;
      /** What crop gives outside x. The default is 0.0. */
      fill?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("resize", [x, options.scales, options.roi], {
      sizes: sizes,
      axes: options.axes,
      mode: options.mode,
      coordinates: options.coordinates,
      rounding: options.rounding,
      antialias: options.antialias,
      exclude_outside: options.excludeOutside,
      cubic_a: options.cubicA,
      fill: options.fill,
    }, options))[0];
  }

  /** Reverses the order of the elements along some axes. */
  async reverse(
    x: Operand,
    options: CallOptions & {
      /** The axes to reverse; without it, all. */
      axes?: Ints;
    } = {},
  ): Promise<T> {
    return (await this.call("reverse", [x], {
      axes: options.axes,
    }, options))[0];
  }

  /** The first n / 2 + 1 terms of the fft of a real signal. The others are their conjugates. */
  async rfft(
    x: Operand,
    options: CallOptions & {
      /** The length that the axis is cut to, or padded to with zeros; without it, its extent. */
      n?: number;
      /** The axis to transform. The default is -1. */
      axis?: number;
      /**
       * Which direction divides by n: the inverse (backward) or the forward one. With ortho, both divide
       * by its square root. The default is "backward".
       */
      norm?: "backward" | "ortho" | "forward";
    } = {},
  ): Promise<T> {
    return (await this.call("rfft", [x], {
      n: options.n,
      axis: options.axis,
      norm: options.norm,
    }, options))[0];
  }

  /**
   * Moves the bits of `a` down by `b` places, keeping its sign. A `b` that is negative, or at least the
   * dtype's width, gives 0, or -1 for a negative `a`. The inputs broadcast.
   */
  async rightShift(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("right_shift", [a, b], undefined, options))[0];
  }

  /**
   * x / sqrt(mean(x * x) + epsilon) * scale, with the mean taken over axis and all later axes. scale
   * broadcasts to x. The squares never overflow, and a line that holds an infinity gives NaN.
   */
  async rmsNorm(
    x: Operand,
    options: CallOptions & {
      scale?: Operand;
      /** The first of the trailing axes that are normalized together. The default is -1. */
      axis?: number;
      /** Added under the square root; not negative. The default is 1e-05. */
      epsilon?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("rms_norm", [x, options.scale], {
      axis: options.axis,
      epsilon: options.epsilon,
    }, options))[0];
  }

  /**
   * Cuts each box [x1, y1, x2, y2] into bins, and pools bilinear samples of x in each. x is [batch,
   * channels, height, width], images says which image each box is in, and the result is [boxes, channels,
   * bins...].
   */
  async roiAlign(
    x: Operand,
    boxes: Operand,
    images: Operand,
    /** The result's height and width. */
    bins: Ints,
    options: CallOptions & {
      /** Takes the boxes' coordinates to the pixels of x. The default is 1.0. */
      scale?: number;
      /**
       * How many points along each side of a bin, up to 256; for 0, its length rounded up. The default is
       * 0.
       */
      samples?: number;
      /**
       * Pixel i has its center at i + 0.5. Otherwise it is at i, and no side of a box is shorter than 1.
       * The default is true.
       */
      aligned?: boolean;
      /**
       * The mean of a bin's points, or as in ONNX the largest weighted pixel of any of them. The default
       * is "mean".
       */
      pooling?: "mean" | "max";
    } = {},
  ): Promise<T> {
    return (await this.call("roi_align", [x, boxes, images], {
      bins: bins,
      scale: options.scale,
      samples: options.samples,
      aligned: options.aligned,
      pooling: options.pooling,
    }, options))[0];
  }

  /** Shifts the elements along some axes. Those that leave at one end come back in at the other. */
  async roll(
    x: Operand,
    /** How far the elements move up each axis, or one distance for all. It may be negative. */
    shifts: Ints,
    options: CallOptions & {
      /** The axes to roll; without it, all the elements in row-major order. */
      axes?: Ints;
    } = {},
  ): Promise<T> {
    return (await this.call("roll", [x], {
      shifts: shifts,
      axes: options.axes,
    }, options))[0];
  }

  /**
   * Rounds to the nearest whole number, in the same dtype. A tie goes to the even one. The parts of a
   * complex number are rounded separately.
   */
  async round(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("round", [x], undefined, options))[0];
  }

  /** `1 / sqrt(x)`. */
  async rsqrt(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("rsqrt", [x], undefined, options))[0];
  }

  /**
   * StableHLO's scatter: returns operand with one window of updates combined into it for each index
   * vector in scatter_indices. The elements of updates apply in row-major order, and one that falls
   * outside operand is skipped. Stored back to the name of its first input, which nothing else holds, it
   * costs only the update.
   */
  async scatter(
    operand: Operand,
    scatterIndices: Operand,
    updates: Operand,
    /** The axes of updates that run through a window, ascending. The others run through the batch. */
    updateWindowDims: Ints,
    /** The axes of operand that updates leaves out; there a window has extent 1. */
    insertedWindowDims: Ints,
    /**
     * The axis of operand that each element of an index vector is a start on; on the other axes, windows
     * start at 0.
     */
    scatterDimsToOperandDims: Ints,
    /**
     * The axis of the indices that holds each index vector, or their rank if every vector is a single
     * index.
     */
    indexVectorDim: number,
    options: CallOptions & {
      /**
       * How an update meets the element that is there. Bool has no add or mul, and complex no min or max;
       * in min and max a NaN wins. Sums and products of floats are as accurate as reduce_sum and
       * reduce_prod. The default is "add".
       */
      combine?: "add" | "mul" | "min" | "max" | "set";
    } = {},
  ): Promise<T> {
    return (await this.call("scatter", [operand, scatterIndices, updates], {
      update_window_dims: updateWindowDims,
      inserted_window_dims: insertedWindowDims,
      scatter_dims_to_operand_dims: scatterDimsToOperandDims,
      index_vector_dim: indexVectorDim,
      combine: options.combine,
    }, options))[0];
  }

  /**
   * For each of values, the int64 index at which it would go into the vector sorted to keep that in the
   * order that sort gives, with NaN last. The order is not checked.
   */
  async searchsorted(
    sorted: Operand,
    values: Operand,
    options: CallOptions & {
      /** Whether a value goes before the elements that equal it, or after them. The default is "left". */
      side?: "left" | "right";
    } = {},
  ): Promise<T> {
    return (await this.call("searchsorted", [sorted, values], {
      side: options.side,
    }, options))[0];
  }

  /**
   * Takes `on_true` where `pred` is true, and `on_false` elsewhere. `pred` may have any dtype: all but
   * zero is true, NaN included. The inputs broadcast.
   */
  async select(
    pred: Operand,
    onTrue: Operand,
    onFalse: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("select", [pred, onTrue, onFalse], undefined, options))[0];
  }

  /** The extents of x, as an int64 vector. The elements of x are not read. */
  async shape(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("shape", [x], undefined, options))[0];
  }

  /** The logistic function, `1 / (1 + exp(-x))`. */
  async sigmoid(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("sigmoid", [x], undefined, options))[0];
  }

  /**
   * -1, 0 or 1 by the sign of each element; a NaN and a signed zero stay as they are. A complex element
   * gives `x / abs(x)`, and 0 at 0.
   */
  async sign(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("sign", [x], undefined, options))[0];
  }

  /** A bool tensor, true where the sign bit is set: for negative numbers, -0 and some NaNs. */
  async signbit(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("signbit", [x], undefined, options))[0];
  }

  /** `x * sigmoid(x)`, also called swish. At -inf it is NaN. */
  async silu(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("silu", [x], undefined, options))[0];
  }

  /** The sine of an angle in radians. */
  async sin(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("sin", [x], undefined, options))[0];
  }

  /** The hyperbolic sine. */
  async sinh(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("sinh", [x], undefined, options))[0];
  }

  /**
   * Takes x[start:end:step] along some axes, by Python's rules: a negative bound counts from the end, a
   * bound outside the axis is clamped, and nil leaves that side open.
   */
  async slice(
    x: Operand,
    /** The first index on each axis, or nil. */
    starts: Bounds,
    /** The index to stop before, or nil. */
    ends: Bounds,
    options: CallOptions & {
      /** The distance between indices: not 0, and negative to go backwards. Without it, 1. */
      steps?: Ints;
      /** The axes that the other lists speak of; without it, the leading ones. */
      axes?: Ints;
    } = {},
  ): Promise<T> {
    return (await this.call("slice", [x], {
      starts: starts,
      ends: ends,
      steps: options.steps,
      axes: options.axes,
    }, options))[0];
  }

  /**
   * The sign of each determinant (for complex input, a number of magnitude 1) and the natural logarithm
   * of its magnitude. A singular matrix gives 0 and -inf. NaNs and infinities propagate.
   */
  async slogdet(
    a: Operand,
    options: CallOptions & {
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<[sign: T, log_magnitude: T]> {
    return (await this.call("slogdet", [a], {
      on_error: options.onError,
    }, options)) as [T, T];
  }

  /**
   * exp(x) divided by its sum along an axis, shifted by the maximum so that nothing overflows. An element
   * of -inf gives exactly 0. A line that holds NaN, +inf or only -inf gives NaN throughout.
   */
  async softmax(
    x: Operand,
    options: CallOptions & {
      /** The axis to work along. The default is -1. */
      axis?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("softmax", [x], {
      axis: options.axis,
    }, options))[0];
  }

  /**
   * Solves a x = b for square matrices a, by LU with partial pivoting. The batch axes broadcast. A matrix
   * that is singular to within the rounding of its elements is singular_matrix, with details.batch and
   * details.pivot. The scale of its rows and columns does not matter. A NaN or an infinity in what is
   * read is invalid_value.
   */
  async solve(
    a: Operand,
    b: Operand,
    options: CallOptions & {
      /** b is a batch of vectors, not of matrices. A 1-D b is always a vector. The default is false. */
      vectors?: boolean;
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<T> {
    return (await this.call("solve", [a, b], {
      vectors: options.vectors,
      on_error: options.onError,
    }, options))[0];
  }

  /**
   * The elements in order along an axis. Equal ones, such as 0 and -0, keep their order in both
   * directions. NaN counts as the largest.
   */
  async sort(
    x: Operand,
    options: CallOptions & {
      /** The axis to order. The default is -1. */
      axis?: number;
      /** Put the largest first. The default is false. */
      descending?: boolean;
    } = {},
  ): Promise<T> {
    return (await this.call("sort", [x], {
      axis: options.axis,
      descending: options.descending,
    }, options))[0];
  }

  /** Cuts a tensor into consecutive parts along an axis, with one output for each size. */
  async split(
    x: Operand,
    /** The extent of each part. They must add up to that of the axis. */
    sizes: Ints,
    options: CallOptions & {
      /** The axis to cut. The default is 0. */
      axis?: number;
    } = {},
  ): Promise<T[]> {
    return await this.call("split", [x], {
      sizes: sizes,
      axis: options.axis,
    }, options);
  }

  /**
   * The square root. It is correctly rounded for floats, and NaN for a negative one; a complex input
   * gives the principal root.
   */
  async sqrt(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("sqrt", [x], undefined, options))[0];
  }

  /** Drops axes of extent 1. Naming an axis of another extent is shape_mismatch. */
  async squeeze(
    x: Operand,
    options: CallOptions & {
      /** The axes to drop; without it, every axis of extent 1. */
      axes?: Ints;
    } = {},
  ): Promise<T> {
    return (await this.call("squeeze", [x], {
      axes: options.axes,
    }, options))[0];
  }

  /**
   * The standard deviation over axes, which is the root of var. It is right even where var would overflow
   * or underflow.
   */
  async std(
    x: Operand,
    options: CallOptions & {
      /** The axes to reduce. Without it all are reduced; an empty list reduces none. */
      axes?: Ints;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
      /**
       * Taken off the number of elements before dividing by it, as NumPy's ddof is; 1 for a sample. If
       * nothing is left, the result is NaN. The default is 0.0.
       */
      correction?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("std", [x], {
      axes: options.axes,
      keepdims: options.keepdims,
      correction: options.correction,
    }, options))[0];
  }

  /** `a - b`. Integers wrap. The inputs broadcast. */
  async sub(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("sub", [a, b], undefined, options))[0];
  }

  /**
   * The singular value decomposition a = U diag(S) Vh of each m by n matrix. With k = min(m, n), U is m
   * by k, Vh is k by n, and S holds k real values, largest first. If divide and conquer does not
   * converge, QR iteration is tried before no_convergence. A NaN or an infinity in what is read is
   * invalid_value.
   */
  async svd(
    a: Operand,
    options: CallOptions & {
      /** Give U as m by m and Vh as n by n. The default is false. */
      fullMatrices?: boolean;
      /** False gives S as the only output. The default is true. */
      computeUv?: boolean;
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<T[]> {
    return await this.call("svd", [a], {
      full_matrices: options.fullMatrices,
      compute_uv: options.computeUv,
      on_error: options.onError,
    }, options);
  }

  /**
   * Picks elements along an axis, with separate indices for each position on the other axes, as argsort
   * gives them. x and indices have one rank and broadcast on the other axes. An index that is negative or
   * past the end is index_out_of_bounds.
   */
  async takeAlongAxis(
    x: Operand,
    indices: Operand,
    options: CallOptions & {
      /** The axis of x that is indexed. The default is -1. */
      axis?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("take_along_axis", [x, indices], {
      axis: options.axis,
    }, options))[0];
  }

  /** The tangent of an angle in radians. */
  async tan(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("tan", [x], undefined, options))[0];
  }

  /** The hyperbolic tangent. */
  async tanh(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("tanh", [x], undefined, options))[0];
  }

  /**
   * The k largest or smallest elements along an axis and their int64 indices, best first. Among equal
   * elements the lower index comes first. NaN counts as the largest.
   */
  async topK(
    x: Operand,
    /** How many to keep; at most the axis's extent. */
    k: number,
    options: CallOptions & {
      /** The axis to order. The default is -1. */
      axis?: number;
      /** False keeps the smallest. The default is true. */
      largest?: boolean;
    } = {},
  ): Promise<[values: T, indices: T]> {
    return (await this.call("top_k", [x], {
      k: k,
      axis: options.axis,
      largest: options.largest,
    }, options)) as [T, T];
  }

  /** Permutes the axes. */
  async transpose(
    x: Operand,
    options: CallOptions & {
      /** Axis i of the result is axis perm[i] of x; without it, the axes come in reverse order. */
      perm?: Ints;
    } = {},
  ): Promise<T> {
    return (await this.call("transpose", [x], {
      perm: options.perm,
    }, options))[0];
  }

  /**
   * Walks each row of x down decision trees, and combines the leaves that it reaches. roots has each
   * tree's first node. A node i from 0 up is a row of branches, and a negative one is row -1 - i of
   * leaves. A branch is [feature, when, next if not, next if so]. It compares that column of x with its
   * threshold, and `when` adds up the outcomes that count as so: 1 for less, 2 for equal, 4 for greater
   * and 8 for a feature that is NaN. A leaf's values go to the result from the column that columns gives
   * it, or from the first. A walk that meets a bad index is index_out_of_bounds, and one that passes
   * 10,000 branches is invalid_value.
   */
  async treeEnsemble(
    x: Operand,
    roots: Operand,
    branches: Operand,
    thresholds: Operand,
    leaves: Operand,
    options: CallOptions & {
      columns?: Operand;
      /** The columns of the result. Without it, as many as a leaf has values. */
      targets?: number;
      /**
       * How the trees' values combine. A column that gets none is 0, or infinity, or minus infinity. The
       * default is "sum".
       */
      aggregate?: "sum" | "min" | "max";
    } = {},
  ): Promise<T> {
    return (await this.call("tree_ensemble", [x, roots, branches, thresholds, leaves, options.columns], {
      targets: options.targets,
      aggregate: options.aggregate,
    }, options))[0];
  }

  /**
   * Solves a x = b for triangular matrices a, reading one triangle only. b is matrices, and the batch
   * axes broadcast. A zero on the diagonal is singular_matrix, with details.batch and details.pivot. NaNs
   * and infinities propagate.
   */
  async triangularSolve(
    a: Operand,
    b: Operand,
    options: CallOptions & {
      /** Solve a x = b; false solves x a = b. The default is true. */
      leftSide?: boolean;
      /**
       * The triangle of a that is read, before any transposing; false is the upper one. The default is
       * true.
       */
      lower?: boolean;
      /** Use the transpose of a. The default is false. */
      transposeA?: boolean;
      /** Use the complex conjugate of a; with transpose_a, its adjoint. The default is false. */
      conjugateA?: boolean;
      /** Take the diagonal of a to be ones, without reading it. The default is false. */
      unitDiagonal?: boolean;
      /**
       * With nan, a matrix that would fail the call gets NaN in all its results instead, and the rest of
       * the batch is unaffected. The default is "error".
       */
      onError?: "error" | "nan";
    } = {},
  ): Promise<T> {
    return (await this.call("triangular_solve", [a, b], {
      left_side: options.leftSide,
      lower: options.lower,
      transpose_a: options.transposeA,
      conjugate_a: options.conjugateA,
      unit_diagonal: options.unitDiagonal,
      on_error: options.onError,
    }, options))[0];
  }

  /**
   * Keeps the lower triangle of each matrix in the last two axes, where column - row <= k, and sets the
   * rest to zero.
   */
  async tril(
    x: Operand,
    options: CallOptions & {
      /** The last diagonal to keep: 0 is the main one, and positive ones are above it. The default is 0. */
      k?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("tril", [x], {
      k: options.k,
    }, options))[0];
  }

  /**
   * Keeps the upper triangle of each matrix in the last two axes, where column - row >= k, and sets the
   * rest to zero.
   */
  async triu(
    x: Operand,
    options: CallOptions & {
      /** The last diagonal to keep: 0 is the main one, and positive ones are above it. The default is 0. */
      k?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("triu", [x], {
      k: options.k,
    }, options))[0];
  }

  /** Rounds toward zero to a whole number, in the same dtype. */
  async trunc(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("trunc", [x], undefined, options))[0];
  }

  /**
   * The distinct elements of x, as a sorted vector. Every NaN is distinct and comes last. The two zeros
   * are one value, which has the sign of the first. Complex numbers are sorted by their real parts, then
   * by the imaginary ones.
   */
  async unique(
    x: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("unique", [x], undefined, options))[0];
  }

  /**
   * The values that unique gives, and three int64 tensors: the row-major position where each first
   * occurs, the position among the values of each element of x, in the shape of x, and how often each
   * value occurs.
   */
  async uniqueAll(
    x: Operand,
    options: CallOptions = {},
  ): Promise<[values: T, indices: T, inverse: T, counts: T]> {
    return (await this.call("unique_all", [x], undefined, options)) as [T, T, T, T];
  }

  /** The values that unique gives, and how often each occurs, as int64. */
  async uniqueCounts(
    x: Operand,
    options: CallOptions = {},
  ): Promise<[values: T, counts: T]> {
    return (await this.call("unique_counts", [x], undefined, options)) as [T, T];
  }

  /** Inserts axes of extent 1. */
  async unsqueeze(
    x: Operand,
    /** Where the new axes are in the result. */
    axes: Ints,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("unsqueeze", [x], {
      axes: axes,
    }, options))[0];
  }

  /**
   * The variance over axes: the mean squared distance from the mean. It is real for complex x too, and
   * stays accurate when the mean is far larger than the spread.
   */
  async var(
    x: Operand,
    options: CallOptions & {
      /** The axes to reduce. Without it all are reduced; an empty list reduces none. */
      axes?: Ints;
      /** Leave each reduced axis in place, with extent 1. The default is false. */
      keepdims?: boolean;
      /**
       * Taken off the number of elements before dividing by it, as NumPy's ddof is; 1 for a sample. If
       * nothing is left, the result is NaN. The default is 0.0.
       */
      correction?: number;
    } = {},
  ): Promise<T> {
    return (await this.call("var", [x], {
      axes: options.axes,
      keepdims: options.keepdims,
      correction: options.correction,
    }, options))[0];
  }

  /** The exclusive or of bools, or of each bit of integers. The inputs broadcast. */
  async xor(
    a: Operand,
    b: Operand,
    options: CallOptions = {},
  ): Promise<T> {
    return (await this.call("xor", [a, b], undefined, options))[0];
  }

  /** A tensor of zeros. */
  async zeros(
    /** The result's extents. */
    shape: Ints,
    options: CallOptions & {
      /** The result's dtype. The default is "float64". */
      dtype?: DType;
    } = {},
  ): Promise<T> {
    return (await this.call("zeros", [], {
      shape: shape,
      dtype: options.dtype,
    }, options))[0];
  }
}
