"""The Fourier transforms against NumPy."""

import itertools

import numpy as np
import pytest
from exact import assert_refused, assert_same_bits

OPS = ["fft", "ifft", "rfft", "irfft"]


def signal(op, shape, precision="float32", seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(shape).astype(precision)
    return x if op == "rfft" else x + 1j * rng.standard_normal(shape).astype(precision)


def assert_transform(got, op, x, n=None, axis=-1, norm="backward"):
    """Holds each row to the bound of accuracy.md. In double precision, NumPy's own error is inside it too."""
    wanted = getattr(np.fft, op)(x.astype(np.result_type(x.dtype, np.float64)), n, axis, norm)
    assert got.shape == wanted.shape
    assert got.dtype == (x.real.dtype if op == "irfft" else np.result_type(x.dtype, np.complex64))
    length = n or (got if op == "irfft" else x).shape[axis]
    bound = np.finfo(got.dtype).eps * (2 + np.log2(length) / 2)
    assert np.all(np.linalg.norm(got - wanted, axis=axis) <= bound * np.linalg.norm(wanted, axis=axis))


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_lengths_of_every_kind(client, op, precision):
    smooth = [256, 360, 1000, 1024, 1037, 2310, 4096, 61 * 61 * 2, 3**9]
    for n in [*range(1, 71), *smooth, 127, 254, 509, 1009, 2018, 4099]:
        x = signal(op, (19 if n < 1100 else 2, n // 2 + 1 if op == "irfft" else n), precision, n)
        assert_transform(client.call(op, x, n=n), op, x, n)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("n", [2**18, 100_000, 3**10, 65_537, 2 * 65_537])
def test_long_rows_give_the_same_bits_with_any_workers(worker_clients, op, n):
    x = signal(op, n // 2 + 1 if op == "irfft" else n, "float64" if n == 100_000 else "float32")
    first, *others = (client.call(op, x, n=n) for client in worker_clients)
    assert_transform(first, op, x, n)
    for other in others:
        assert_same_bits(other, first)


@pytest.mark.parametrize("op", OPS)
def test_axes_lengths_and_norms(client, op):
    norms = itertools.cycle(["backward", "ortho", "forward"])
    for shape, order in itertools.product([(5, 18, 67), (300, 2, 3), (2, 1100, 20)], "CF"):
        x = np.asarray(signal(op, shape), order=order)
        for axis, n in itertools.product([0, 1, -1], [None, 1, 7, 40]):
            config = {"axis": axis, "norm": next(norms)} | ({"n": n} if n else {})
            assert_transform(client.call(op, x, **config), op, x, **config)


@pytest.mark.parametrize("op", OPS)
def test_reversed_stepped_and_broadcast_views(client, op):
    x = signal(op, (37, 90))
    for steps, axis in itertools.product([(-1, 1), (1, -1), (3, 2), (-2, -3)], [1, 2]):
        view = x[:: steps[0], :: steps[1]]
        view = np.broadcast_to(view, (3, *view.shape))

        def transform(ops, x, steps=steps, axis=axis, shape=view.shape):
            part = ops.slice(x, starts=[None] * 2, ends=[None] * 2, steps=steps)
            return ops.call(op, ops.broadcast_in_dim(part, shape=shape), axis=axis)

        assert_same_bits(client.prepare(transform)(x), client.call(op, view.copy(), axis=axis))


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("n", [12, 67, 360, 1009, 4096, 40_000])
def test_a_row_does_not_depend_on_its_neighbours_or_its_axis(client, op, n):
    x = signal(op, (21 if n < 5000 else 5, n))
    x[2, 1], x[4] = np.nan, np.inf
    batch = client.call(op, x)
    assert np.isnan(batch[2]).any()
    assert_same_bits(client.call(op, x[3]), batch[3])
    assert_same_bits(client.call(op, np.ascontiguousarray(x.T), axis=0)[:, 3].copy(), batch[3])


@pytest.mark.parametrize("op", ["fft", "ifft", "irfft"])
def test_real_numbers_stand_for_complex_ones(client, op):
    x = signal("rfft", (6, 50), "float64")
    for config in [{}, {"axis": 0}, {"n": 131}]:
        assert_same_bits(client.call(op, x, **config), client.call(op, x + 0j, **config))


@pytest.mark.parametrize("n", [1, 2, 8, 9, 67, 134])
def test_the_terms_that_must_be_real(client, n):
    spectrum = client.call("rfft", signal("rfft", n))
    ends = [0] if n % 2 else [0, -1]
    assert not spectrum.imag[ends].any()
    spoilt = spectrum.copy()
    spoilt.imag[ends] = np.nan
    assert_same_bits(client.call("irfft", spoilt, n=n), client.call("irfft", spectrum, n=n))


def test_small_integers_are_exact(client):
    assert client.call("fft", [1, 2, 3, 4]).tolist() == [10, -2 + 2j, -2, -2 - 2j]
    assert client.call("irfft", client.call("rfft", [1, 2, 3, 4])).tolist() == [1, 2, 3, 4]
    assert client.call("fft", np.ones(4096)).tolist() == [4096] + [0] * 4095


def test_empty_tensors(client):
    assert client.call("fft", np.zeros((0, 5))).shape == (0, 5)
    assert client.call("rfft", np.zeros((0, 5)), n=2**58).shape == (0, 2**57 + 1)
    assert client.call("ifft", np.zeros((2, 0)), n=3).tolist() == [[0] * 3] * 2


X = np.zeros((2, 1), "float32")
REFUSALS = [
    ("fft", [X], {"n": 0}, "invalid_config", "n must be at least 1, not 0"),
    ("rfft", [X], {"n": -4}, "invalid_config", "not -4"),
    ("fft", [X], {"n": 2**63 - 1}, "limit_exceeded", "[2,9223372036854775807]"),
    ("irfft", [X], {"n": 2**45}, "limit_exceeded", "[2,35184372088832]"),
    ("fft", [X[:, :0]], {}, "shape_mismatch", "axis 1 of shape [2,0]"),
    ("irfft", [X], {}, "shape_mismatch", "so give n"),
    ("irfft", [X[:, :0]], {}, "shape_mismatch", "so give n"),
    ("ifft", [X], {"axis": 2}, "axis_out_of_bounds", "axis 2"),
    ("fft", [np.float32(1)], {}, "axis_out_of_bounds", "rank 0"),
    ("fft", [X], {"norm": "unitary"}, "invalid_config", "ortho"),
    ("rfft", [X + 0j], {}, "unsupported_dtype", "complex64"),
    ("fft", [X.astype("int32")], {}, "unsupported_dtype", "int32"),
]


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: f"{refusal[0]}: {refusal[-1]}")
def test_refusals(client, refusal):
    assert_refused(client, *refusal)
