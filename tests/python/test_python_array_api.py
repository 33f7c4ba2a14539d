"""tensord.array_api against NumPy: on tensors, in one request a call, and in traces.

scripts/check-array-api runs the standard's own, much longer suite.
"""

import math

import numpy as np
import pytest
import tensord
import tensord.array_api as xp
from numpy2 import assert_like_numpy, counted_requests, numpy_2_rules

RANDOM = np.random.default_rng(0)
INPUTS = {
    "x": RANDOM.standard_normal((3, 4)),
    "f": RANDOM.random(4, np.float32),
    "i": np.array([[2, -1, 0, 2], [1, 1, -3, 0], [0, 3, 1, -2]], np.int16),
    "b": np.array([True, False, True, True]),
    "s": RANDOM.standard_normal((2, 3, 3)) + 3 * np.eye(3),
    "z": RANDOM.standard_normal((2, 6)) + 1j * RANDOM.standard_normal((2, 6)),
    "n": np.array([1, np.nan, 3, np.nan]),
}

# A call, and after `=>` NumPy's where that is spelled otherwise. These need no dtype or shape while tracing.
FOR_ANY_INPUT = """
exp(i); sqrt(f); log1p(f); tanh(z); acos(f) => arccos(f); asinh(x) => arcsinh(x); log2(f); abs(z); sign(x)
isnan(i); isinf(n); isfinite(n); signbit(x); floor(x); round(x); real(z); imag(z); conj(z); square(i)
negative(i); add(i, f); divide(1, f); pow(x, 2) => x**2; remainder(i, 2); floor_divide(x, f); maximum(i, 0.5)
hypot(i, f); atan2(i, b) => arctan2(i, b); logaddexp(x, f); copysign(1, x); nextafter(f, 2); less(i, f)
logical_and(i, b); bitwise_left_shift(i, 2) => i << 2; clip(x, -0.5, 0.5); clip(i, max=1) => minimum(i, 1)
where(b, i, 0.5); reciprocal(f); sum(i); sum(x, axis=(0, 1), keepdims=True); sum(i, dtype=float32)
prod(i, axis=1); mean(i, axis=0); max(x, axis=0); min(i); var(i, correction=1) => var(i, ddof=1)
std(z, axis=-1); all(i, axis=0); any(b); count_nonzero(i, axis=1); cumulative_sum(b) => cumsum(b)
cumulative_prod(f, include_initial=True) => cumprod(append(float32(1), f)); diff(x, n=2); argmax(x, axis=1)
argmin(i); sort(x, axis=None); argsort(f, descending=True) => argsort(-f); searchsorted(arange(-1, 3), f)
take(f, i); take_along_axis(x, i, axis=1); unique_values(i) => unique(i)
unique_counts(i) => unique(i, return_counts=True); concat([x, i], axis=1) => hstack([x, i])
stack([f, b], axis=-1); expand_dims(f, axis=0); squeeze(x[:1], axis=0); flip(x); reshape(x, (2, -1))
permute_dims(s, (2, 0, 1)) => s.transpose(2, 0, 1); roll(x, (1, -2), axis=(0, 1)); roll(x, 5)
repeat(x, 2, axis=1); repeat(f, arange(4)); broadcast_to(f, (2, 4)); tril(x, k=1)
matrix_transpose(s) => s.swapaxes(1, 2); matmul(i, f); tensordot(s, x, axes=1)
vecdot(z, z) => sum(conj(z) * z, axis=1); zeros_like(i); ones_like(x, dtype=int8); full_like(f, 2)
full((2,), 3); zeros(x.shape); arange(x.shape[1]); eye(2, 3, k=1); arange(5, 0, -2); arange(0, 1, 0.3)
linspace(0, 1j, 4); linspace(1, 2, 3, endpoint=False); meshgrid(f, b); asarray([1, 2])
astype(x, int8) => x.astype(int8); asarray([f[0], f[1]]); linalg.inv(s); linalg.det(s); linalg.slogdet(s)
linalg.solve(s, s); linalg.cholesky(eye(2) + 1); linalg.eigvalsh(s); linalg.svdvals(i) => linalg.svd(i)[1]
linalg.matrix_power(s, -3); linalg.outer(f, b) => outer(f, b); linalg.cross(s, x[:, 0]) => cross(s, x[:, 0])
linalg.trace(x, offset=1) => trace(x, 1); linalg.diagonal(s, offset=-1) => diagonal(s, -1, 1, 2)
linalg.vector_norm(z, axis=1, ord=3) => linalg.norm(z, 3, 1)
linalg.matrix_norm(x, ord=-1) => linalg.norm(x, -1); linalg.matrix_norm(x, ord="nuc") => linalg.norm(x, "nuc")
fft.fft(i, n=5); fft.irfft(z, axis=0); fft.hfft(z, norm="forward"); fft.ihfft(x)
fft.irfftn(z, s=(3, 4), axes=(0, 1)); fft.fftfreq(5, d=0.5); fft.rfftfreq(4)
"""
FOR_KNOWN_INPUTS = """
where(b); diff(x, 2); sum(x, 0); zeros(2, int8)
moveaxis(s, 0, -1); tile(f, (2, 2)); unstack(x, axis=1) => tuple(x.T); broadcast_arrays(x, b); nonzero(i)
argmax(n[::2]); floor(i) => i; diff(b); diff(i, prepend=0); asarray(i, dtype=x.dtype); add(b, b); fft.rfftn(x)
fft.fftshift(i); linalg.pinv(z); linalg.matrix_rank(i); linalg.matrix_power(s, 0)
clip(i, -10**6, 1) => minimum(i, 1)
"""


def cases(text):
    return text.strip().replace("\n", "; ").split("; ")


def evaluate(expression, namespace, inputs):
    return eval(expression, vars(namespace) | inputs)


def assert_all_like_numpy(actual, expected):
    pairs = zip(actual, expected, strict=True) if isinstance(expected, tuple | list) else [(actual, expected)]
    for got, wanted in pairs:
        assert_like_numpy(got, wanted)


@pytest.fixture
def device(shared_daemon, monkeypatch):
    monkeypatch.setenv("TENSORD_ADDRESS", shared_daemon.address)
    with xp.__array_namespace_info__().default_device() as client:
        yield client


@pytest.mark.parametrize("case", cases(FOR_ANY_INPUT) + cases(FOR_KNOWN_INPUTS))
def test_a_function_gives_numpys_result(device, case):
    call, _, numpy_call = case.partition(" => ")
    with numpy_2_rules():
        expected = evaluate(numpy_call or call, np, INPUTS)
    tensors = {name: xp.asarray(array) for name, array in INPUTS.items()}
    with counted_requests(device) as requests:
        assert_all_like_numpy(actual := evaluate(call, xp, tensors), expected)
    if call.count("(") == 1 and "[" not in call.replace("([", ""):
        assert len(requests) - requests.count("get") == 1
    assert all(
        isinstance(x, tensord.Tensor) for x in (actual if isinstance(actual, tuple | list) else [actual])
    )

    def traced(ops, x, f, i, b, s, z, n):
        return evaluate(call, xp, {"x": x, "f": f, "i": i, "b": b, "s": s, "z": z, "n": n})

    if case in cases(FOR_ANY_INPUT):
        assert_all_like_numpy(device.run(tensord.trace(traced), **INPUTS), expected)
    typed = device.prepare(lambda ops, x, f, i, b, s, z, n: traced(ops, x[: len(x)], f, i, b, s, z, n))
    assert_all_like_numpy(typed(**INPUTS), expected)


def test_special_functions(device):
    x = np.array([-6.5, -0.5, 0.25])
    for ours, reference in (
        (xp.special.erf, math.erf),
        (xp.special.erfc, math.erfc),
        (xp.special.gammaln, math.lgamma),
        (xp.special.expit, lambda v: 1 / (1 + math.exp(-v))),
        (xp.special.ndtr, lambda v: math.erfc(-v / math.sqrt(2)) / 2),
        (lambda v: xp.special.erfinv(xp.special.erf(v / 8)), lambda v: v / 8),
    ):
        np.testing.assert_allclose(ours(xp.asarray(x)), list(map(reference, x)), rtol=1e-13)


def test_the_first_nan_is_the_extreme(device):
    n = xp.asarray(INPUTS["n"])
    assert int(xp.argmax(n)) == int(xp.argmin(n)) == 1
    assert device.prepare(lambda ops, n: xp.argmin(xp.astype(n, xp.float32)))(n) == 1


@pytest.mark.parametrize(
    "call",
    cases("""
max(x[:0], axis=0); min(x[:, :0]); argmax(x[:0]); cumulative_sum(x); linalg.outer(x, f); linalg.cross(f, f)
vecdot(x, f[:1]); linalg.matrix_power(x, 1); take(f, b); take(f, asarray([-5])); squeeze(x, axis=0)
stack([x, f]); subtract(b, b); sort(z)
"""),
)
def test_what_numpy_refuses_or_the_daemon_cannot_do_raises(device, call):
    def function(ops, x, f, b, z):
        return evaluate(call, xp, {"x": x, "f": f, "b": b, "z": z})

    inputs = [INPUTS[name] for name in "xfbz"]
    for attempt in (
        lambda: function(None, *map(xp.asarray, inputs)),
        lambda: device.prepare(tensord.trace(function))(*inputs),
    ):
        with pytest.raises((TypeError, ValueError, IndexError)):
            attempt()


def test_a_function_written_for_the_standard_is_one_fused_graph(device):
    def gelu(x):
        xp = x.__array_namespace__()
        return 0.5 * x * (1 + xp.tanh(xp.sqrt(xp.asarray(2 / xp.pi, dtype=x.dtype)) * (x + 0.044715 * x**3)))

    prepared, x = device.prepare(lambda ops, x: gelu(x)), np.linspace(-2, 2, 999, dtype=np.float32)
    assert_like_numpy(prepared(x), gelu(xp.asarray(x)))
    with counted_requests(device) as requests:
        _, profile = prepared(x, profile=True)
    assert requests == ["run"] and len(profile) == 1


def test_views_and_copies(device):
    x = xp.zeros((2, 3))
    views = xp.reshape(x, (-1,), copy=False), xp.flip(x), xp.linalg.diagonal(x), xp.broadcast_to(x, (2, 2, 3))
    copies = (
        xp.reshape(x, (-1,), copy=True),
        xp.reshape(x.T, (-1,)),
        xp.asarray(x, copy=True),
        xp.astype(x, x.dtype),
    )
    assert xp.asarray(x) is xp.astype(x, x.dtype, copy=False) is x
    views[0][::4] = 1
    assert [float(xp.sum(each)) for each in (x, *views, *copies)] == [2, 2, 2, 2, 4, 0, 0, 0, 0]
    for attempt in (
        lambda: views[2].__iadd__(1),
        lambda: xp.reshape(x.T, (-1,), copy=False),
        lambda: xp.asarray(x, dtype=xp.int8, copy=False),
        lambda: xp.asarray(np.ones(1), copy=False),
    ):
        with pytest.raises(ValueError, match="copy"):
            attempt()


def test_a_device_is_a_client(device, start_daemon):
    other = start_daemon().connect()
    here, there = xp.ones(2), xp.ones(2, device=other)
    assert (here.device, there.device, xp.exp(there).device) == (device, other, other)
    assert xp.zeros_like(here, device=other).device is xp.asarray(here, device=other).device is other
    assert_like_numpy(here.to_device(other) + there, [2.0, 2.0])
    shared = other.put(np.ones(2), "/same")
    device.put(np.zeros(2), "/same")
    for attempt in (lambda: here + there, lambda: xp.stack([here, there]), lambda: here * shared):
        with pytest.raises(ValueError, match="another"):
            attempt()
    device.drop("/same")
    with pytest.raises(ValueError, match="a device is a tensord client"):
        xp.ones(2, device="cpu")


def test_dlpack_carries_copies(device):
    x = xp.from_dlpack(INPUTS["x"])
    assert_like_numpy(np.from_dlpack(x), INPUTS["x"])
    with pytest.raises(BufferError):
        x.__dlpack__(copy=False)


def test_questions_about_dtypes():
    assert xp.result_type(xp.int8, xp.uint8, 1) == xp.int16 and xp.result_type(xp.float32, 1j) == xp.complex64
    assert xp.can_cast(xp.uint8, xp.int16) and not xp.can_cast(xp.int8, xp.uint64)
    assert xp.isdtype(xp.uint8, ("bool", "integral")) and not xp.isdtype(xp.bool, "numeric")
    assert (xp.finfo(xp.complex64).eps, xp.iinfo(xp.int8).min) == (2**-23, -128)
    assert list(xp.__array_namespace_info__().dtypes(kind="real floating")) == ["float32", "float64"]
