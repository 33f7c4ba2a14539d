"""Arrays of every dtype, and bit-for-bit comparison, for the tests of ops that only move elements."""

import numpy as np
import pytest
import tensord

INTS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
DTYPES = ["bool", *INTS, *FLOATS, tensord.bfloat16, "complex64", "complex128"]


def noise(shape, dtype="float32", seed=0):
    """Random bits, so NaNs of every payload are among the floats."""
    dtype = np.dtype(dtype)
    raw = np.frombuffer(np.random.default_rng(seed).bytes(int(np.prod(shape)) * dtype.itemsize), np.uint8)
    return (raw & 1 if dtype.kind == "b" else raw).view(dtype).reshape(shape)


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    same = actual.tobytes() == expected.tobytes()
    assert same, f"got\n{actual}\ninstead of\n{expected}"


def assert_refused(client, op, inputs, config, code, words):
    with pytest.raises(tensord.Error) as caught:
        client.call(op, *inputs, **config)
    assert (caught.value.code, caught.value.op) == (code, op)
    assert words in caught.value.message
