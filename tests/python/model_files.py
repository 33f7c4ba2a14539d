"""Tiny ONNX files for the tests, written as protobuf by hand."""

import struct

import numpy as np

ELEMENT_TYPES = {
    "float32": 1, "uint8": 2, "int8": 3, "uint16": 4, "int16": 5, "int32": 6, "int64": 7, "string": 8,
    "bool": 9,
    "float16": 10, "float64": 11, "uint32": 12, "uint64": 13, "complex64": 14, "complex128": 15,
}  # fmt: skip


class Subgraph(bytes):
    """The value of an attribute that is a graph."""


class Reference(str):
    """The value of an attribute that is the calling node's attribute of that name."""


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def fields(number, values):
    return b"".join(field(number, value) for value in values)


def tensor_type(dtype, shape):
    """A shape of None leaves the rank open."""
    extents = [b"" if x is None else field(1 if isinstance(x, int) else 2, x) for x in shape or ()]
    return field(1, field(1, ELEMENT_TYPES[dtype]) + (b"" if shape is None else field(2, fields(1, extents))))


def port(name, dtype, *shape):
    return field(1, name) + field(2, tensor_type(dtype, shape))


def untyped(names):
    return [field(1, name) for name in names.split()]


def initializer(name, array, location=None):
    head = fields(1, array.shape) + field(2, ELEMENT_TYPES[array.dtype.name]) + field(8, name)
    if location is None:
        return head + field(9, array.tobytes())
    return head + field(13, field(1, "location") + field(2, location)) + field(14, 1)


def attribute(name, value):
    if isinstance(value, Reference):
        return field(1, name) + field(21, value)
    if isinstance(value, np.ndarray | np.generic):
        return field(1, name) + field(5, initializer("", value)) + field(20, 4)
    if isinstance(value, list):
        number, kind = {float: (7, 6), int: (8, 7), str: (9, 8)}[type(value[0]) if value else int]
        return field(1, name) + fields(number, value) + field(20, kind)
    number, kind = {float: (2, 1), int: (3, 2), str: (4, 3), Subgraph: (6, 5), bytes: (14, 13)}[type(value)]
    return field(1, name) + field(number, value) + field(20, kind)


def operator(kind, inputs, outputs, **attributes):
    """`kind` may have a domain in front, and a name of "-" is left out."""
    domain, _, kind = kind.rpartition(".")
    names = [[name.strip("-") for name in listed.split()] for listed in (inputs, outputs)]
    settings = fields(5, [attribute(*pair) for pair in attributes.items()])
    return fields(1, names[0]) + fields(2, names[1]) + field(4, kind) + settings + field(7, domain)


def graph_of(nodes, inputs, outputs, initializers=()):
    graph = fields(1, nodes) + field(2, "test") + fields(5, initializers) + fields(11, inputs)
    return graph + fields(12, outputs)


def body(inputs, nodes, outputs):
    return Subgraph(graph_of(nodes, untyped(inputs), untyped(outputs)))


def opsets(number, version):
    return fields(number, [field(2, version), field(1, "ai.onnx.ml") + field(2, 5)])


def function(name, inputs, nodes, outputs, **defaults):
    """In the domain "local". Append it to a model's bytes."""
    head = field(1, name) + field(10, "local") + fields(4, inputs.split()) + fields(5, outputs.split())
    return field(
        25, head + fields(7, nodes) + opsets(9, 17) + fields(11, [attribute(*d) for d in defaults.items()])
    )


def model(nodes, inputs, outputs, initializers=(), opset=17):
    return field(1, 8) + field(7, graph_of(nodes, inputs, outputs, initializers)) + opsets(8, opset)


def affine(weights, location=None):
    """y = x @ weights, and z = y + shift."""
    depth, width = weights.shape
    return model(
        [operator("MatMul", "x w", "y"), operator("Add", "y shift", "z")],
        [port("x", "float32", "batch", depth), port("shift", "float32", "batch", None)],
        [port("y", "float32", "batch", width), port("z", "float32", "batch", width)],
        [initializer("w", weights, location)],
    )


def scaler(factor, location=None):
    """y = x * factor, for a vector of any length."""
    return model(
        [operator("Mul", "x factor", "y")],
        [port("x", "float32", "n")],
        [port("y", "float32", "n")],
        [initializer("factor", np.float32([factor]), location)],
    )
