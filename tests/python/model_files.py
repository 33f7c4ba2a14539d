"""Tiny ONNX files for the tests of serving, written as protobuf by hand."""

import numpy as np

ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int64": 7, "bool": 9}


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def fields(number, values):
    return b"".join(field(number, value) for value in values)


def port(name, dtype, *shape):
    extents = [b"" if x is None else field(1 if isinstance(x, int) else 2, x) for x in shape]
    tensor_type = field(1, ELEMENT_TYPES[dtype]) + field(2, fields(1, extents))
    return field(1, name) + field(2, field(1, tensor_type))


def initializer(name, array, location=None):
    head = fields(1, array.shape) + field(2, ELEMENT_TYPES[array.dtype.name]) + field(8, name)
    if location is None:
        return head + field(9, array.tobytes())
    return head + field(13, field(1, "location") + field(2, location)) + field(14, 1)


def operator(kind, inputs, outputs):
    return fields(1, inputs.split()) + fields(2, outputs.split()) + field(4, kind)


def model(nodes, inputs, outputs, initializers=()):
    graph = fields(1, nodes) + field(2, "test") + fields(5, initializers) + fields(11, inputs)
    return field(1, 8) + field(7, graph + fields(12, outputs)) + field(8, field(2, 17))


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
