"""ONNX Runtime, with weights as initializers (which it packs) and outputs bound in advance."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from ..cases import Array, Case

OPS = {
    "relu": "Relu",
    "add": "Add",
    "mul": "Mul",
    "exp": "Exp",
    "tanh": "Tanh",
    "gelu": "Gelu",
    "reduce_sum": "ReduceSum",
    "softmax": "Softmax",
    "layer_norm": "LayerNormalization",
    "transpose": "Transpose",
    "matmul": "MatMul",
    "top_k": "TopK",
    "index_select": "Gather",
}


def _model(case: Case, values: Mapping[str, Array]) -> tuple[bytes, dict[str, Array]]:
    """The serialized model, and what it must be fed."""
    constants = {name: values[name] for name, spec in zip(values, case.inputs, strict=True) if spec.constant}
    feed = {name: array for name, array in values.items() if name not in constants}
    results = [f"output{at}" for at in range(case.output_count)]
    nodes = []
    for at, node in enumerate(case.nodes, len(values)):
        inputs = [f"v{value}" for value in node.inputs]
        attributes = dict(node.config) | ({"keepdims": 0} if node.op == "reduce_sum" else {})
        for key in attributes.keys() & {"axes", "k"}:  # ONNX takes these as inputs
            constants[f"{key}{at}"] = np.array(attributes.pop(key), np.int64, ndmin=1)
            inputs.append(f"{key}{at}")
        outputs = results if node is case.nodes[-1] else [f"v{at}"]
        nodes.append(helper.make_node(OPS[node.op], inputs, outputs, **attributes))
    graph = helper.make_graph(
        nodes,
        "case",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    return model.SerializeToString(), feed


def load(case: Case, arrays: Sequence[Array], threads: int) -> Callable[[], Any] | None:
    """A node of the op `model` stands for an ONNX file, with its `path` and the `names` of its inputs."""
    last = case.nodes[-1]
    if last.op == "model":
        model, feed = last.config["path"], dict(zip(last.config["names"], arrays, strict=True))
    elif all(node.op in OPS and "semiring" not in node.config for node in case.nodes):
        model, feed = _model(case, {f"v{at}": array for at, array in enumerate(arrays)})
    else:
        return None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    if last.op == "model":  # its outputs' shapes may follow from the data, and ZipMap's are no tensors
        return partial(session.run, None, feed)
    results = [np.array(result) for result in session.run(None, feed)]
    binding = session.io_binding()
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)
    for output, result in zip(session.get_outputs(), results, strict=True):
        binding.bind_output(output.name, "cpu", 0, result.dtype, result.shape, result.ctypes.data)

    def run(inputs_kept_alive: object = feed) -> list[Array]:
        session.run_with_iobinding(binding)
        return results

    return run
