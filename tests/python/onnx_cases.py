"""Small models with what ONNX says they give, worked out in NumPy. They are also the fuzz target's seeds."""

import dataclasses

import numpy as np
from model_files import (
    Reference,
    body,
    field,
    function,
    initializer,
    model,
    tensor_type,
    untyped,
)
from model_files import operator as op

X = np.random.default_rng(0).standard_normal((2, 3, 4), np.float32)
M = X[0]
END = 2**63 - 1


@dataclasses.dataclass
class Case:
    """The outputs are named y, z and w. Inputs are arrays; all else is an initializer."""

    nodes: list
    inputs: dict
    expected: list
    constants: dict = dataclasses.field(default_factory=dict)
    opset: int = 21
    functions: bytes = b""

    def file(self, known):
        """`known` is what the model states of its inputs: "values", "shapes" or "ranks"."""
        constants = {**self.constants, **(self.inputs if known == "values" else {})}
        ports = [
            field(1, name)
            + field(2, tensor_type(x.dtype.name, x.shape if known == "shapes" else [None] * x.ndim))
            for name, x in self.inputs.items()
        ]
        outputs = untyped(" ".join("yzw"[: len(self.expected)]))
        weights = [initializer(name, np.asarray(x)) for name, x in constants.items()]
        return model(self.nodes, ports, outputs, weights, self.opset) + self.functions


def one(kind, inputs, *expected, opset=21, **attributes):
    """One node. An input is an array, a constant (a list or a number), or None."""
    names = ["-" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    given = {name: x for name, x in zip(names, inputs, strict=True) if x is not None}
    arrays = {name: x for name, x in given.items() if isinstance(x, np.ndarray | np.generic)}
    node = op(kind, " ".join(names), " ".join("yzw"[: len(expected)]), **attributes)
    return Case([node], arrays, list(expected), {k: x for k, x in given.items() if k not in arrays}, opset)


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def changed(x, index, value):
    x = x.copy()
    x[index] = value
    return x


def parts(z):
    return np.stack([z.real, z.imag], -1).astype(np.float32)


i64, f32 = np.int64, np.float32
EMPTY = np.zeros((2, 0, 4), f32)
WITH_NAN = f32([[1, np.nan, 3], [2, 2, 0]])

OPERATORS = {
    "old broadcast": one("Add", [X, X[0, :, 0]], X + X[0, :, :1], opset=6, broadcast=1, axis=1),
    "mod": one("Mod", [i64([-7, 7]), i64([3, -3])], i64([2, -2])),
    "fmod": one("Mod", [i64([-7, 7]), i64([3, -3])], i64([-1, 1]), fmod=1),
    "negative power": one("Pow", [np.int32([2, -1, 1, 3]), i64([-1, -3, -2, 2])], np.int32([0, -1, 1, 9])),
    "mixed power": one("Pow", [i64([4, 9]), f32(0.5)], i64([2, 3])),
    "mean of halves": one("Mean", [np.float16([6e4]), np.float16([6e4])], np.float16([6e4])),
    "upper clip": one("Clip", [X, None, f32(0)], np.minimum(X, 0)),
    "old clip": one("Clip", [np.float16([-2, 2])], np.float16([-1, 2]), opset=6, min=-1.0, max=3e38),
    "bit cast": one("BitCast", [X], X.view(np.int32), opset=26, to=6),
    "softplus": one("Softplus", [f32([200, -200, 0])], f32([200, 0, np.log(2)])),
    "elu": one("Elu", [X], np.where(X < 0, 2 * np.expm1(X), X), alpha=2.0),
    "old softmax": one("Softmax", [X], softmax(X, (1, 2)), opset=11),
    "softmax": one("Softmax", [X], softmax(X, 1), axis=1),
    "hardmax": one("Hardmax", [f32([[1, 3, 3]])], f32([[0, 1, 0]])),
    "range down": one("Range", [i64(7), i64(0), i64(-3)], i64([7, 4, 1])),
    "empty range": one("Range", [f32(1), f32(0), f32(0.5)], f32([])),
    "part of a shape": one("Shape", [X], i64([3, 4]), start=-2),
    "size": one("Size", [X], i64(24)),
    "eye": one("EyeLike", [M], np.eye(3, 4, -1, f32), k=-1),
    "copied extent": one("Reshape", [X, [0, -1]], X.reshape(2, 12)),
    "copied extent from data": one("Reshape", [X, i64([0, 0, 2, 2])], X.reshape(2, 3, 2, 2)),
    "real zero": one("Reshape", [EMPTY, i64([0, 5])], EMPTY.reshape(0, 5), allowzero=1),
    "flatten nothing": one("Flatten", [EMPTY], EMPTY.reshape(0, 4), axis=-1),
    "squeeze all": one("Squeeze", [X[:1, :, :1]], X[0, :, 0]),
    "expand both": one("Expand", [M[:, :1], i64([2, 1, 4])], np.broadcast_to(M[:, :1], (2, 3, 4))),
    "tile": one("Tile", [M, i64([2, 3])], np.tile(M, (2, 3))),
    "uneven split": one("Split", [X.ravel()[:7]], *np.split(X.ravel()[:7], [3, 6]), num_outputs=3),
    "split by data": one("Split", [X, i64([1, 3])], X[..., :1], X[..., 1:], axis=-1),
    "slice backwards": one("Slice", [X, i64([-1]), [-END - 1], [2], [-2]], X[..., ::-2]),
    "backwards from before the start": one("Slice", [M, i64([-9]), [-END], [-1], i64([-1])], M[:, :1]),
    "depth to space": one("DepthToSpace", [X.reshape(1, 4, 2, 3)],
        X.reshape(2, 2, 2, 3).transpose(2, 0, 3, 1).reshape(1, 1, 4, 6), blocksize=2),
    "reflect twice": one("Pad", [M, i64([0, 9, 1, 0])], np.pad(M, [(0, 1), (9, 0)], "reflect"),
        mode="reflect"),
    "crop and wrap": one("Pad", [M, [-1, 2], None, [-1]], np.pad(M[:, 1:], [(0, 0), (0, 2)], "wrap"),
        mode="wrap"),
    "pad with a value": one("Pad", [M, i64([1, 0]), f32(5), i64([0])], np.vstack([f32([5] * 4), M])),
    "centre": one("CenterCropPad", [M, i64([6, 1])], np.pad(M[:, 1:2], [(1, 2), (0, 0)])),
    "gather from the end": one("Gather", [X, np.int32([[-1, 0]])], X[:, [[-1, 0]]], axis=1),
    "gather one": one("Gather", [X, -1], X[:, -1], axis=1),
    "gather a corner": one("GatherElements", [M, i64([[-1], [1]])], f32([[M[0, 3]], [M[1, 1]]]), axis=1),
    "gather in a batch": one("GatherND", [X, i64([[[-1, 0]], [[1, 2]]])], X[[0, 1], [2, 1], [0, 2]][:, None],
        batch_dims=1),
    "gather rows": one("GatherND", [X, i64([[1, -1], [0, 1]])], X[[1, 0], [2, 1]]),
    "slice on given axes": one("Slice", [X, [1, 0], [2, 2], i64([-1, 1])], X[:, :2, 1:2]),
    "scatter rows": one("ScatterND", [X, i64([[1, -1]]), M[:1]], changed(X, (1, 2), M[0])),
    "scatter sums": one("ScatterElements", [M, i64([[1, 1]]), f32([[2, 3]])], changed(M, (0, 1), M[0, 1] + 5),
        axis=1, reduction="add"),
    "circular cache": one("TensorScatter", [X[:1], X[1:, :2], i64([2])],
        changed(X[:1], (0, [2, 0]), X[1, :2]), opset=24, mode="circular"),
    "one hot": one("OneHot", [i64([-1, 5]), i64(3), f32([2, 7])], f32([[2, 2], [2, 2], [7, 2]]), axis=0),
    "reverse sequences": one("ReverseSequence", [i64([[1, 2, 3], [4, 5, 6]]), i64([2, 0])],
        i64([[2, 1, 3], [4, 5, 6]]), time_axis=1, batch_axis=0),
    "argmax of NaN": one("ArgMax", [WITH_NAN], i64([[1], [1]]), axis=1, select_last_index=1),
    "argmin of NaN": one("ArgMin", [WITH_NAN], i64([1, 2]), axis=1, keepdims=0),
    "top k": one("TopK", [M, i64([2])], np.sort(M)[:, :2], np.argsort(M)[:, :2], largest=0),
    "nonzero": one("NonZero", [X > 0], np.array(np.nonzero(X > 0))),
    "regions": one("MaxRoiPool", [X[:, None], f32([[1, 1, 0, 12, 3]])],
        f32([[[[row[1:].max(), 0] for row in X[1]]]]), pooled_shape=[3, 2], spatial_scale=0.5),
    "short condition": one("Compress", [M, np.array([False, True])], M[:, 1:2], axis=1),
    "unique rows": one("Unique", [i64([[2, 1], [1, 9], [2, 1], [2, 0]])], i64([[2, 1], [1, 9], [2, 0]]),
        i64([0, 1, 3]), i64([0, 1, 0, 2]), axis=0, sorted=0),
    "sum keeps the dtype": one("ReduceSum", [np.int32([[1, 2]]), i64([])], np.int32([[3]])),
    "no axes": one("ReduceL1", [X, i64([])], abs(X), noop_with_empty_axes=1),
    "integer mean": one("ReduceMean", [i64([[1, 2], [-1, -2]]), [1]], i64([1, -1]), keepdims=0),
    "norm of halves": one("ReduceL2", [np.float16([300, 400])], np.float16([500])),
    "exclusive sums": one("CumSum", [np.int32([1, 2, 3]), i64(0)], np.int32([5, 3, 0]), exclusive=1,
        reverse=1),
    "zero norm": one("LpNormalization", [f32([[0, 0], [3, 4]])], f32([[0, 0], [0.6, 0.8]])),
    "weighted loss": one("NegativeLogLikelihoodLoss", [M, i64([1, -9, 3]), f32([1, 2, 3, 4])],
        f32(-(2 * M[0, 1] + 4 * M[2, 3]) / 6), ignore_index=-9),
    "cross entropy": one("SoftmaxCrossEntropyLoss", [M, i64([1, 0, 3])],
        -np.log(softmax(M, 1))[[0, 1, 2], [1, 0, 3]], np.log(softmax(M, 1)), reduction="none"),
    "dft": one("DFT", [X[..., :2], i64(5)], parts(np.fft.fft(X[..., 0] + 1j * X[..., 1], 5))),
    "stft": one("STFT", [X.reshape(2, 12, 1), 4, f32([1] * 8)],
        parts(np.fft.rfft(np.stack([X.reshape(2, 12)[:, :8], X.reshape(2, 12)[:, 4:]], 1)))),
    "window": one("HannWindow", [i64(6)], f32(np.hanning(6)), periodic=0),
    "dropout": one("Dropout", [X, f32(0.5), np.False_], X, np.ones(X.shape, bool)),
}  # fmt: skip

NUMBERS = {"zero": 0, "one": 1, "two": 2, "first": [0], "true": True, "half": f32(0.5)}


def flow(nodes, expected, functions=b"", opset=21, **inputs):
    return Case(nodes, inputs, expected, NUMBERS, opset, functions)


def loop(inputs, outputs, state, nodes, given):
    return op("Loop", inputs, outputs, body=body(f"i go {state}", nodes, given))


def branches(condition, output, then, otherwise):
    """Each branch makes `r`."""
    return op("If", condition, output, then_branch=body("", then, "r"), else_branch=body("", otherwise, "r"))


def grown(steps):
    nodes = [op("Concat", "s x", "t", axis=0), op("Size", "t", "size")]
    expected = [np.tile(M, (steps + 1, 1)), np.arange(2, steps + 2) * 12]
    return flow([loop("n - x", "y z", "s", nodes, "go t size")], expected, x=M, n=i64(steps))


def squeezed_if_possible(x, expected):
    test = [op("Shape", "x", "shape"), op("Gather", "shape zero", "rows"), op("Equal", "rows one", "c")]
    choice = branches("c", "s", [op("Squeeze", "x first", "r")], [op("Identity", "x", "r")])
    return flow(
        [*test, choice, op("Gather", "s one", "g", axis=-1), op("Flatten", "g", "y", axis=0)], [expected], x=x
    )


def optional(condition):
    then, otherwise = (
        [op("Optional", "x", "r")],
        [op("Optional", "", "r", type=tensor_type("float32", [3, 4]))],
    )
    use = branches("y", "z", [op("OptionalGetElement", "o", "r")], [op("Neg", "x", "r")])
    nodes = [branches("c", "o", then, otherwise), op("OptionalHasElement", "o", "y"), use]
    return flow(nodes, [np.bool_(condition), M if condition else -M], x=M, c=np.bool_(condition))


PREFIX = [
    op("Unsqueeze", "i first", "end"),
    op("Slice", "x first end", "turned"),
    op("Transpose", "turned", "p"),
]
SCALED = function(
    "Scaled",
    "a b",
    [op("LeakyRelu", "a", "t", alpha=Reference("slope")), op("Clip", "t - b", "r")],
    "r",
    slope=0.5,
)
TWICE = function(
    "Twice", "a", [op("local.Scaled", "a", "t", slope=Reference("by")), op("local.Scaled", "t", "r")], "r"
)

GRAPHS = {
    "nodes out of order": flow([op("Neg", "t", "y"), op("Abs", "x", "t")], [-abs(X)], x=X),
    "an input and a constant as outputs": flow([op("Identity", "x", "y"), op("Identity", "two", "z")],
        [X, i64(2)], x=X),
    "spelled-out shape": flow(
        [op("Shape", "x", "s"), op("Gather", "s one", "n"), op("Mul", "n two", "m"),
            op("Unsqueeze", "m first", "v"),
         op("Constant", "", "rest", value_ints=[-1]), op("Concat", "v rest", "t", axis=0),
             op("Reshape", "x t", "y")],
        [X.reshape(6, 4)], x=X),
    "computed indices": flow(
        [op("Greater", "x half", "c"), op("NonZero", "c", "n"), op("Transpose", "n", "t"),
            op("GatherND", "x t", "y")],
        [X[X > 0.5]], x=X),
    "functions": flow(
        [op("local.Twice", "x", "y", by=0.25), op("local.Scaled", "x half", "z")],
        [np.where(X < 0, X / 8, X), np.minimum(np.where(X < 0, X / 2, X), 0.5)], SCALED + TWICE, x=X),
    "branch of lower rank": squeezed_if_possible(X[:1], X[:1, :, 1]),
    "branch of full rank": squeezed_if_possible(X, X[..., 1].reshape(1, 6)),
    "wrong branch not taken": flow(
        [branches("c", "y", [op("Squeeze", "x first", "r")], [op("Neg", "x", "r")])], [-X], x=X, c=np.False_),
    "growing state": grown(40),
    "no steps": grown(0),
    "while": flow(
        [loop("- true x", "y z", "s", [op("Mul", "s half", "t"), op("Greater", "t half", "more")],
            "more t s")],
        [f32(0.3125), f32([5, 2.5, 1.25, 0.625])], x=f32(5)),
    "state that gains an axis": flow(
        [loop("two - x", "s", "a", [op("Unsqueeze", "a first", "b")], "go b"), op("Shape", "s", "y")],
        [i64([1, 1, 3, 4])], x=M),
    "nested loops": flow(
        [loop("n - zero", "y", "a", [loop("i - a", "b", "c", [op("Add", "c n", "d")], "go d")], "go b")],
        [i64(24)], n=i64(4)),
    "scan across and backwards": flow(
        [op("Scan", "s x", "y z", body=body("a b", [op("Add", "a b", "c")], "c c"), num_scan_inputs=1,
            scan_input_axes=[-1], scan_input_directions=[1], scan_output_axes=[1],
                scan_output_directions=[1])],
        [M.sum(1), M[:, ::-1].cumsum(1)[:, ::-1]], s=np.zeros(3, f32), x=M),
    "scan of a batch with lengths": flow(
        [op("Scan", "n s x", "y z", body=body("a b", [op("Add", "a b", "c")], "c c"), num_scan_inputs=1)],
        [f32([6, 4]), f32([[1, 3, 6], [4, 0, 0]])], opset=8, n=i64([3, 1]), s=f32([0, 0]),
            x=f32([[1, 2, 3], [4, 5, 6]])),
    "appended in a loop": flow(
        [op("SequenceEmpty", "", "e"), loop("n - e", "q", "a", [*PREFIX, op("SequenceInsert", "a p", "b")],
            "go b"),
         op("ConcatFromSequence", "q", "y", axis=-1), op("SequenceAt", "q two", "z"),
             op("SequenceLength", "q", "w")],
        [np.vstack([M[:i] for i in range(4)]).T, M[:2].T, i64(4)], x=M, n=i64(4)),
    "read and appended in a loop": flow(
        [op("SequenceConstruct", "x", "e"),
         loop("n - e", "q", "a", [op("SequenceAt", "a i", "p"), op("Add", "p x", "r"),
             op("SequenceInsert", "a r", "b")], "go b"),
         op("ConcatFromSequence", "q", "y", axis=1, new_axis=1)],
        [np.stack([M, 2 * M, 3 * M], 1)], x=M, n=i64(2)),
    "read in a later step only": flow(
        [op("SequenceConstruct", "x", "e"),
         loop("n - e x", "q s", "a t",
              [op("Size", "t", "size"), op("Constant", "", "few", value_int=12),
                  op("Greater", "size few", "late"),
               branches("late", "p", [op("SequenceAt", "a zero", "r")], [op("Neg", "x", "r")]),
               op("SequenceInsert", "a p", "b"), op("Concat", "t x", "u", axis=0)], "go b u"),
         op("ConcatFromSequence", "q", "y", axis=0)],
        [np.vstack([M, -M, M])], x=M, n=i64(2)),
    "sequences swapped in a loop": flow(
        [op("SequenceConstruct", "x", "e"), op("SequenceEmpty", "", "f"),
         loop("n - e f", "p q", "a b", [op("SequenceInsert", "a x", "c")], "go b c"),
         op("SequenceLength", "p", "y"), op("SequenceLength", "q", "z")],
        [i64(1), i64(3)], x=M, n=i64(3)),
    "positions from data": flow(
        [op("SplitToSequence", "x n", "a", axis=2), op("SequenceInsert", "a x k", "b"),
            op("SequenceErase", "b zero", "c"),
         op("ConcatFromSequence", "c", "y", axis=2), op("SequenceAt", "c k", "z")],
        [np.concatenate([X, X[..., 3:]], 2), X[..., 3:]], x=X, n=i64(3), k=i64(-1)),
    "mapped": flow(
        [op("SplitToSequence", "x", "a", axis=1, keepdims=0),
         op("SequenceMap", "a half", "b", body=body("e h", [op("Less", "e h", "r")], "r")),
         op("ConcatFromSequence", "b", "y", axis=-1, new_axis=1)],
        [(X < 0.5).transpose(0, 2, 1)], x=X),
    "full optional": optional(True),
    "empty optional": optional(False),
}  # fmt: skip

LINE, SQUARE = f32([[[1, 4, 2, 3]]]), f32([[[[1, 4], [2, 3]]]])
SCALE, SHIFT = M[:, :1] ** 2, M[:, 1:2]


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + f32(1e-5))


IMAGES = {
    "conv": one("Conv", [SQUARE, f32([[[[1, 10]]]]), f32([100])],
        f32([[[[100, 100], [141, 104], [132, 103]]]]),
        pads=[1, 0, 0, 1]),
    "conv of bytes": one("ConvInteger", [np.uint8(LINE), np.int8([[[1, -10]]]), np.uint8(1)],
        np.int32([[[0, -30, -7, -19]]]), pads=[1, 0]),
    "conv requantized": one("QLinearConv", [np.uint8(LINE), f32(2), np.uint8(1), np.int8([[[3]], [[4]]]),
        f32([1, 2]), np.int8([0, 1]), f32(0.5), np.uint8(200), np.int32([1, -10])],
        np.uint8([[[204, 240, 216, 228], [120, 192, 144, 168]]])),
    "conv transposed": one("ConvTranspose", [LINE, f32([[[1, 10, 100]]])],
        f32([[[10, 104, 40, 402, 20, 203, 30, 300]]]), strides=[2], auto_pad="SAME_LOWER"),
    "conv deformed": one("DeformConv", [SQUARE, f32([[[[2]]]]),
        f32([[[[1, 0], [0, 0]], [[0.5, 0], [0, 0.5]]]])],
        f32([[[[5, 8], [4, 3]]]])),
    "maxima by columns": one("MaxPool", [np.hstack([SQUARE, -SQUARE])], f32([[[[4]], [[-1]]]]),
        i64([[[[2]], [[4]]]]), kernel_shape=[2, 2], storage_order=1),
    "mean with padding": one("AveragePool", [LINE], f32([[[0.5, 3, 3]]]), kernel_shape=[2], strides=[2],
        pads=[1, 0], ceil_mode=1, count_include_pad=1),
    "norm of windows": one("LpPool", [-LINE], f32([[[3, 7]]]), kernel_shape=[2], dilations=[2], p=1),
    "global norm": one("GlobalLpPool", [X], np.linalg.norm(X, axis=2, keepdims=True)),
    "unpooled": one("MaxUnpool", [f32([[[4, 3]]]), i64([[[1, 3]]])], f32([[[0, 4, 0, 3]]]), kernel_shape=[2],
        strides=[2]),
    "columns added": one("Col2Im", [SQUARE[0], [2], [2]], f32([[[6, 3]]]), pads=[1, 0]),
    "batch norm": one("BatchNormalization", [X, M[:, 0], SHIFT[:, 0], M[:, 2], SCALE[:, 0]],
        (X - M[:, 2:3]) / np.sqrt(SCALE + 1) * M[:, :1] + SHIFT, epsilon=1.0),
    "instance norm": one("InstanceNormalization", [X, SCALE[:, 0], SHIFT[:, 0]],
        standardized(X, 2) * SCALE + SHIFT),
    "group norm by groups": one("GroupNormalization", [X, f32([2]), f32([1])],
        standardized(X, (1, 2)) * 2 + 1,
        opset=18, num_groups=1),
    "local response": one("LRN", [f32([[[1], [2]]])], f32([[[1 / 6], [2 / 5]]]), size=2, alpha=2.0, beta=1.0),
    "resized by a scale": one("Resize", [np.arange(10, dtype=f32), None, f32([0.7])],
        f32([0, 1, 2, 4, 5, 7, 8]),
        coordinate_transformation_mode="asymmetric", nearest_mode="floor"),
    "resized to fit": one("Resize", [SQUARE, None, None, i64([1, 9])], f32([[[[2.5]]]]), mode="linear",
        axes=[2, 3], keep_aspect_ratio_policy="not_larger"),
    "upsampled": one("Upsample", [LINE, f32([1, 1, 2])], LINE.repeat(2, 2), opset=9),
    "grid sampled": one("GridSample", [SQUARE, f32([[[[0, -1]]]])], f32([[[[2.5]]]]), opset=16,
        mode="bilinear",
        align_corners=1),
    "affine grid": one("AffineGrid", [f32([[[2, 0, 1], [1, 5, 0]]]), [1, 1, 1, 2]],
        f32([[[[0, -0.5], [2, 0.5]]]])),
    "region": one("RoiAlign", [SQUARE, f32([[0, 0, 2, 2]]), i64([0])], f32([[[[2.5]]]])),
    "boxes by centers": one("NonMaxSuppression", [f32([[[0, 0, 2, 2], [1, 1, 2, 2], [4, 0, 2, 2]]]),
        f32([[[1, 3, 2]]]), i64([5])], i64([[0, 0, 1], [0, 0, 2]]), center_point_box=1),
}  # fmt: skip

COLUMN = f32([[0], [2]])
CLASSICAL = {
    "trees": one("ai.onnx.ml.TreeEnsembleClassifier", [COLUMN], i64([7, 5]), f32([[-1, 1], [2, -2]]),
        classlabels_int64s=[5, 7], nodes_treeids=[0] * 3, nodes_nodeids=[0, 1, 2], nodes_featureids=[0] * 3,
        nodes_modes=["BRANCH_LT", "LEAF", "LEAF"], nodes_values=[1.0] * 3, nodes_truenodeids=[1] * 3,
        nodes_falsenodeids=[2] * 3, class_treeids=[0, 0], class_nodeids=[1, 2], class_ids=[0, 0],
        class_weights=[1.0, -2.0]),
    "tree of sets": one("ai.onnx.ml.TreeEnsemble", [COLUMN], f32([[3, 0], [0, 4]]), n_targets=2,
        tree_roots=[0], nodes_featureids=[0], nodes_modes=np.uint8([6]), nodes_splits=f32([0]),
        nodes_trueleafs=[1], nodes_truenodeids=[1], nodes_falseleafs=[1], nodes_falsenodeids=[0],
        leaf_targetids=[0, 1], leaf_weights=f32([3, 4]), membership_values=f32([2, 1, np.nan])),
    "support vectors": one("ai.onnx.ml.SVMClassifier", [COLUMN], i64([0, 1]), f32([[0.5, 0.5]] * 2),
        classlabels_ints=[0, 1], vectors_per_class=[1, 1], support_vectors=[0.0, 2.0], rho=[0.0],
        coefficients=[1.0, -1.0], kernel_type="RBF", kernel_params=[1.0] * 3, prob_a=[0.0], prob_b=[0.0]),
    "encoded labels": one("ai.onnx.ml.LabelEncoder", [COLUMN], i64([[-1], [4]]), keys_floats=[3.0, 2.0],
        values_int64s=[9, 4]),
}  # fmt: skip

CASES = OPERATORS | GRAPHS | IMAGES | CLASSICAL
