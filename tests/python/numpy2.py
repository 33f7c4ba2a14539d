"""NumPy 2 as the reference, on NumPy 1.24 too."""

import contextlib
import warnings

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


@contextlib.contextmanager
def numpy_2_rules():
    """NumPy 1.24 has the promotion of NumPy 2 as an option, and warns where that raises."""
    is_old = np.lib.NumpyVersion(np.__version__) < "2.0.0"
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("error", DeprecationWarning)
        if is_old:
            np._set_promotion_state("weak")
        try:
            yield
        finally:
            if is_old:
                np._set_promotion_state("legacy")


def outcome(function, *arguments):
    """What a function gives as an array, or the exception for bad arguments that it raises."""
    try:
        with numpy_2_rules():
            return np.asarray(function(*arguments))
    except (TypeError, ValueError, IndexError, OverflowError, DeprecationWarning) as refusal:
        return refusal


def assert_like_numpy(actual, expected, note=""):
    """The same dtype and shape, and the same elements but for the last bits of floats."""
    if isinstance(expected, Exception):
        assert isinstance(actual, Exception), f"{note}: NumPy raises {expected!r}"
        return
    assert not isinstance(actual, Exception), f"{note}: {actual!r}"
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), note
    if expected.dtype.kind in "fc":
        tolerance = 16 * float(np.finfo(expected.dtype).eps)
        assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=note)
    else:
        assert_array_equal(actual, expected, err_msg=note)


@contextlib.contextmanager
def counted_requests(client):
    """Gives a list of the methods that the client asks for."""
    methods, submit = [], client._connection.submit

    def counting(method, *arguments):
        methods.append(method)
        return submit(method, *arguments)

    client._connection.submit = counting
    try:
        yield methods
    finally:
        del client._connection.submit
