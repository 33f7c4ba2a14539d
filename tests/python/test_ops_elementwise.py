"""The elementwise ops through the daemon, against NumPy."""

import cmath
import ctypes
import math
import statistics

import numpy as np
import pytest
import tensord

SIGNED = ["int8", "int16", "int32", "int64"]
INT = [*SIGNED, "uint8", "uint16", "uint32", "uint64"]
HALF = ["float16", "bfloat16"]
FLOAT = [*HALF, "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
REAL = INT + FLOAT
INEXACT = FLOAT + COMPLEX
NUMERIC = REAL + COMPLEX
BITS = ["bool", *INT]
ALL = ["bool", *NUMERIC]

EPSILON = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-23, "float64": 2**-52}
EPSILON |= {"complex64": 2**-23, "complex128": 2**-52}

erf = np.vectorize(math.erf, otypes=[float])


def erfinv(x):
    if abs(x) >= 1:
        return math.copysign(math.inf, x) if abs(x) == 1 else math.nan
    y = -statistics.NormalDist().inv_cdf((1 - abs(x)) / 2) / math.sqrt(2)
    miss = abs(x) - math.erf(y) if abs(x) < 0.5 else math.erfc(y) - (1 - abs(x))
    return math.copysign(y + miss * math.exp(y * y) * math.sqrt(math.pi) / 2, x)


def lgamma(x):
    """Python's own has few digits near its zeros."""
    function = ctypes.CDLL("libm.so.6").lgamma
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double]
    return np.vectorize(function, otypes=[float])(x)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def sign(x):
    return x / np.abs(x) if np.iscomplexobj(x) else np.sign(x)


def divide(a, b):
    return (a - np.fmod(a, b)) // b if a.dtype.kind in "iu" else a / b


# name: (inputs, dtypes, reference)
OPS = {
    "neg": (1, NUMERIC, np.negative),
    "abs": (1, NUMERIC, np.abs),
    "sign": (1, NUMERIC, sign),
    "conj": (1, NUMERIC, np.conj),
    "real": (1, NUMERIC, np.real),
    "imag": (1, NUMERIC, np.imag),
    "sqrt": (1, INEXACT, np.sqrt),
    "rsqrt": (1, INEXACT, lambda x: 1 / np.sqrt(x)),
    "exp": (1, INEXACT, np.exp),
    "expm1": (1, INEXACT, np.expm1),
    "log": (1, INEXACT, np.log),
    "log1p": (1, INEXACT, np.log1p),
    "sin": (1, INEXACT, np.sin),
    "cos": (1, INEXACT, np.cos),
    "tan": (1, INEXACT, np.tan),
    "tanh": (1, INEXACT, np.tanh),
    "log2": (1, INEXACT, np.log2),
    "log10": (1, INEXACT, np.log10),
    "asin": (1, INEXACT, np.arcsin),
    "acos": (1, INEXACT, np.arccos),
    "atan": (1, INEXACT, np.arctan),
    "sinh": (1, INEXACT, np.sinh),
    "cosh": (1, INEXACT, np.cosh),
    "asinh": (1, INEXACT, np.arcsinh),
    "acosh": (1, INEXACT, np.arccosh),
    "atanh": (1, INEXACT, np.arctanh),
    "trunc": (1, FLOAT, np.trunc),
    "floor": (1, FLOAT, np.floor),
    "ceil": (1, FLOAT, np.ceil),
    "round": (1, INEXACT, np.rint),
    "erf": (1, FLOAT, erf),
    "erfc": (1, FLOAT, np.vectorize(math.erfc, otypes=[float])),
    "erfinv": (1, FLOAT, np.vectorize(erfinv, otypes=[float])),
    "lgamma": (1, FLOAT, lgamma),
    "sigmoid": (1, FLOAT, sigmoid),
    "silu": (1, FLOAT, lambda x: x * sigmoid(x)),
    "relu": (1, REAL, lambda x: np.maximum(x, 0)),
    "leaky_relu": (1, FLOAT, lambda x: np.where(x < 0, 0.01 * x, x)),
    "gelu": (1, FLOAT, lambda x: x * (1 + erf(x / math.sqrt(2))) / 2),
    "is_nan": (1, INEXACT, np.isnan),
    "is_finite": (1, INEXACT, np.isfinite),
    "is_inf": (1, INEXACT, np.isinf),
    "signbit": (1, FLOAT, np.signbit),
    "not": (1, BITS, np.invert),
    "add": (2, NUMERIC, np.add),
    "sub": (2, NUMERIC, np.subtract),
    "mul": (2, NUMERIC, np.multiply),
    "div": (2, NUMERIC, divide),
    "pow": (2, NUMERIC, np.power),
    "rem": (2, REAL, np.fmod),
    "floor_divide": (2, REAL, np.floor_divide),
    "remainder": (2, REAL, np.remainder),
    "maximum": (2, ["bool", *REAL], np.maximum),
    "minimum": (2, ["bool", *REAL], np.minimum),
    "atan2": (2, FLOAT, np.arctan2),
    "hypot": (2, FLOAT, np.hypot),
    "logaddexp": (2, FLOAT, np.logaddexp),
    "copysign": (2, FLOAT, np.copysign),
    "complex": (2, ["float32", "float64"], lambda re, im: re + 1j * im),
    "and": (2, BITS, np.bitwise_and),
    "or": (2, BITS, np.bitwise_or),
    "xor": (2, BITS, np.bitwise_xor),
    "left_shift": (2, INT, np.left_shift),
    "right_shift": (2, INT, np.right_shift),
    "select": (3, ALL, np.where),
    "clamp": (3, REAL, lambda x, lower, upper: np.minimum(np.maximum(x, lower), upper)),
}


def cast(values, dtype):
    return tensord.to_bfloat16(values) if dtype == "bfloat16" else np.asarray(values).astype(dtype)


def name_of(array):
    return "bfloat16" if array.dtype == tensord.bfloat16 else array.dtype.name


def widened(array):
    """Inexact values in double precision, for the reference to compute in."""
    if name_of(array) == "bfloat16":
        array = tensord.from_bfloat16(array)
    return array.astype({"f": np.float64, "c": np.complex128}.get(array.dtype.kind, array.dtype))


def draw(rng, dtype, shape, low=None):
    if dtype == "bool":
        return rng.random(shape) < 0.5
    if dtype in INT:
        ends = np.iinfo(dtype)
        return rng.integers(ends.min if low is None else low, ends.max, shape, dtype, endpoint=True)
    values = rng.uniform(-3, 3, shape)
    return cast(values + 1j * rng.uniform(-3, 3, shape) if dtype in COMPLEX else values, dtype)


def operands(op, dtype, shapes):
    rng = np.random.default_rng(7)
    lows = [None, 1 if op in ("div", "rem", "pow") else None, None]
    inputs = [draw(rng, dtype, shapes[i], lows[i]) for i in range(OPS[op][0])]
    if op in ("floor_divide", "remainder") and dtype in INT:
        inputs[1] |= 1
    if op.endswith("_shift") and dtype in INT:
        inputs[1] %= 9 * inputs[1].itemsize
    return inputs


def result_dtype(op, dtype):
    if op in ("is_nan", "is_inf", "is_finite", "signbit"):
        return "bool"
    if op in ("abs", "real", "imag") and dtype in COMPLEX:
        return {"complex64": "float32", "complex128": "float64"}[dtype]
    return {"float32": "complex64", "float64": "complex128"}[dtype] if op == "complex" else dtype


def refusal(client, op, *inputs, **config):
    with pytest.raises(tensord.Error) as caught:
        client.call(op, *inputs, **config)
    return caught.value.code, str(caught.value)


@pytest.mark.parametrize("op", OPS)
def test_matches_numpy_in_its_dtypes_and_refuses_the_others(client, op):
    _, dtypes, reference = OPS[op]
    for dtype in ALL:
        inputs = operands(op, dtype, [(3, 5, 41), (5, 1), (41,)])
        if dtype not in dtypes:
            code, message = refusal(client, op, *inputs)
            assert code == "unsupported_dtype"
            assert dtype in message
            continue
        result = client.call(op, *inputs)
        assert (name_of(result), result.shape) == (result_dtype(op, dtype), (3, 5, 41))
        with np.errstate(all="ignore"):
            expected = reference(*map(widened, inputs))
        if name_of(result) not in INEXACT:
            np.testing.assert_array_equal(result, expected, err_msg=dtype)
            continue
        # A complex power is exp(b log a), which magnifies the error of the logarithm.
        units = 1 if dtype in HALF else 32 if dtype in COMPLEX and op == "pow" else 4
        rtol = units * EPSILON[dtype]
        atol = (
            3 * rtol
            if op in ("gelu", "logaddexp") or dtype in COMPLEX
            else 2**-24
            if dtype == "float16"
            else 0
        )
        if dtype == "float16":
            expected = np.where(np.abs(expected) >= 65520, np.copysign(np.inf, expected), expected)
        np.testing.assert_allclose(widened(result), expected, rtol, atol, err_msg=dtype)


@pytest.mark.parametrize("dtype", HALF)
@pytest.mark.parametrize(
    "op", [op for op, (arity, dtypes, _) in OPS.items() if arity == 1 and dtypes != BITS]
)
def test_every_half_value_is_computed_in_float32_and_rounded_once(client, op, dtype):
    every = np.arange(2**16, dtype=np.uint16).view(tensord.bfloat16 if dtype == "bfloat16" else dtype)
    with np.errstate(all="ignore"):
        single = client.call(op, widened(every).astype(np.float32))
        expected = single if single.dtype == bool else cast(single, dtype)
        np.testing.assert_array_equal(widened(client.call(op, every)), widened(expected))


@pytest.mark.parametrize("dtype", ALL)
def test_compare(client, dtype):
    a, b = cast([[0], [1], [2]], dtype), cast([0, 1, 2], dtype)
    for direction in ["eq", "ne", "lt", "le", "gt", "ge"]:
        if dtype in COMPLEX and direction not in ("eq", "ne"):
            code, message = refusal(client, "compare", a, b, direction=direction)
            assert code == "unsupported_dtype"
            assert f"must be eq or ne, not {direction}" in message
            continue
        result = client.call("compare", a, b, direction=direction)
        assert result.dtype == bool
        np.testing.assert_array_equal(result, getattr(widened(a), f"__{direction}__")(widened(b)))


def test_convert_between_every_pair(client):
    for source in ALL:
        x = cast([0, 1, 100], source)
        for target in ALL:
            result = client.call("convert", x, dtype=target)
            assert name_of(result) == target
            assert widened(result).tolist() == [0, 1, 1 if "bool" in (source, target) else 100]


INF, NAN = math.inf, math.nan


@pytest.mark.parametrize(
    ("op", "dtype", "inputs", "config", "expected"),
    [
        ("convert", "float32", [[NAN, -1e9, 1e9, -1.9]], {"dtype": "int8"}, [0, -128, 127, -1]),
        ("convert", "float64", [[-1, 2.0**64, INF]], {"dtype": "uint64"}, [0, 2**64 - 1, 2**64 - 1]),
        ("convert", "int32", [[257, -1]], {"dtype": "uint8"}, [1, 255]),
        ("convert", "complex64", [[1j, 0, NAN]], {"dtype": "bool"}, [True, False, True]),
        ("convert", "float64", [[1 + 2**-11 + 2**-40]], {"dtype": "float16"}, [1 + 2**-10]),
        ("convert", "int64", [[2**62 + 2**54 + 1]], {"dtype": "bfloat16"}, [2.0**62 + 2**55]),
        ("div", "int64", [[-(2**63), -7, 7], [-1, 2, -2]], {}, [-(2**63), -3, -3]),
        ("rem", "int32", [[-(2**31), -7, 7], [-1, 2, -2]], {}, [0, -1, 1]),
        ("div", "float32", [[1, -1, 0], [0, 0, 0]], {}, [INF, -INF, NAN]),
        ("div", "complex128", [[1e300 + 1e300j], [1e300 + 1e300j]], {}, [1]),
        ("floor_divide", "int64", [[-(2**63), -7, 7], [-1, 2, -2]], {}, [-(2**63), -4, -4]),
        ("floor_divide", "float64", [[1, INF, -1e-300, 1], [0.1, 2, 1e300, 0]], {}, [9, INF, -1, INF]),
        ("remainder", "int32", [[-(2**31), -7, 7], [-1, 2, -2]], {}, [0, 1, -1]),
        ("remainder", "float32", [[-1, 1, INF, 1], [INF, INF, 1, 0]], {}, [INF, 1, NAN, NAN]),
        ("left_shift", "int8", [[1, 1, 1], [7, 8, -1]], {}, [-128, 0, 0]),
        ("right_shift", "int32", [[-8, -8, 8], [1, 32, -1]], {}, [-4, -1, 0]),
        (
            "hypot",
            "float32",
            [[5, 3 * 2.0**120, 3 * 2.0**-149, INF], [12, 2.0**122, 2.0**-147, NAN]],
            {},
            [13, 5 * 2.0**120, 5 * 2.0**-149, INF],
        ),
        (
            "logaddexp",
            "float64",
            [[INF, -INF, -INF, 1e308], [-INF, -INF, 2, 1e308]],
            {},
            [INF, -INF, 2, 1e308],
        ),
        ("lgamma", "float32", [[1, 2, 0, -3, -INF]], {}, [0, 0, INF, INF, INF]),
        ("erfinv", "float64", [[-1, 1, 1.5]], {}, [-INF, INF, NAN]),
        ("pow", "int8", [[0, 2, -1], [0, 7, 127]], {}, [1, -128, -1]),
        ("pow", "complex64", [[1 + 1j, 0, 0, 2j], [8, 0, 2, -2]], {}, [16, 1, 0, -0.25]),
        ("sign", "complex64", [[0, complex(INF, 1), -3j]], {}, [0, 1, -1j]),
        ("sqrt", "complex128", [[complex(-4, 0.0), complex(-4, -0.0)]], {}, [2j, -2j]),
        ("round", "float32", [[0.5, 1.5, 2.5, -2.5]], {}, [0, 2, 2, -2]),
        ("relu", "float32", [[NAN, -INF, INF]], {}, [NAN, 0, INF]),
        ("leaky_relu", "float64", [[-2, 3]], {"alpha": 1.5}, [-3, 3]),
        ("silu", "float32", [[-INF, INF, -1e30]], {}, [NAN, INF, 0]),
        ("gelu", "float32", [[-INF, INF, -1e30]], {}, [NAN, INF, 0]),
        ("gelu", "float64", [[-INF, INF, -1e300]], {"approximate": "tanh"}, [NAN, INF, 0]),
        ("maximum", "float64", [[NAN, 1], [1, NAN]], {}, [NAN, NAN]),
        ("clamp", "int32", [[0, 9], [5, 5], [3, 3]], {}, [3, 3]),
        ("select", "float16", [[NAN, -0.0], [1, 1], [2, 2]], {}, [1, 2]),
    ],
)
def test_edges(client, op, dtype, inputs, config, expected):
    result = widened(client.call(op, *(cast(values, dtype) for values in inputs), **config))
    np.testing.assert_array_equal(result, np.array(expected, result.dtype))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nextafter(client, dtype):
    ends = np.finfo(dtype)
    sizes = np.array([0, ends.smallest_subnormal, ends.tiny, 1, 1.5, ends.max, INF, NAN], dtype)
    a, b = np.meshgrid([*sizes, *-sizes], [*sizes, *-sizes])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(client.call("nextafter", a, b), np.nextafter(a, b), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logarithms_of_exact_powers_are_whole(client, dtype):
    ends = np.finfo(dtype)
    twos, tens = np.arange(ends.minexp - ends.nmant, ends.maxexp), np.arange(11 if dtype == "float32" else 23)
    np.testing.assert_array_equal(client.call("log2", np.ldexp(np.ones(1, dtype), twos)), twos)
    np.testing.assert_array_equal(
        client.call("log10", np.array([float(10 ** int(n)) for n in tens], dtype)), tens
    )


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("op", [op for op in OPS if hasattr(cmath, op)])
def test_the_sign_of_a_zero_picks_the_side_of_a_branch_cut(client, op, dtype):
    points = [
        complex(*pair)
        for size in (0.0, 0.5, 2.0)
        for x in (size, -size)
        for zero in (0.0, -0.0)
        for pair in ((x, zero), (zero, x))
    ]
    points = [z for z in points if z or not op.startswith("log")]
    result = client.call(op, np.array(points, dtype))
    expected = np.array([getattr(cmath, op)(z) for z in points], dtype)
    np.testing.assert_allclose(result, expected, 8 * EPSILON[dtype])
    parts = result.real.dtype
    np.testing.assert_array_equal(np.signbit(result.view(parts)), np.signbit(expected.view(parts)))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize(
    ("op", "z", "expected"),
    [
        ("tanh", complex(INF, 2), complex(1, 0.0)),
        ("tanh", complex(-INF, -2), complex(-1, -0.0)),
        ("expm1", complex(-0.0, 0.0), complex(0.0, 0.0)),
        ("sign", complex(INF, NAN), complex(NAN, NAN)),
        ("round", complex(-0.5, 2.5), complex(-0.0, 2)),
    ],
)
def test_complex_cases_that_the_array_api_adds_to_c(client, op, z, expected, dtype):
    assert repr(complex(client.call(op, np.array(z, dtype)))) == repr(expected)


def test_gelu_has_a_tanh_form(client):
    x = np.linspace(-5, 5, 101)
    expected = x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    np.testing.assert_allclose(client.call("gelu", x, approximate="tanh"), expected, 0, 20 * 2**-52)


def test_scalars_and_empty_tensors(client):
    assert client.call("add", np.array(2, np.int8), 3).tolist() == 5
    assert client.call("div", np.ones((0, 3), np.int32), np.zeros(3, np.int32)).shape == (0, 3)


@pytest.mark.parametrize("count", [1, 1000, 300_000])
@pytest.mark.parametrize(
    ("op", "bad", "words"),
    [
        *((op, 0, "division by zero") for op in ("div", "rem", "floor_divide", "remainder")),
        ("pow", -1, "negative exponent"),
    ],
)
def test_one_bad_integer_is_refused(client, op, bad, words, count):
    b = np.ones(count, np.int32)
    b[-1] = bad
    code, message = refusal(client, op, np.ones(count, np.int32), b)
    assert code == "invalid_value"
    assert words in message


@pytest.mark.parametrize(
    ("op", "inputs", "config", "code", "words"),
    [
        ("add", [np.ones(2), np.ones(3)], {}, "shape_mismatch", "[3]"),
        ("add", [np.ones(2), np.ones(2, np.float32)], {}, "dtype_mismatch", "float32"),
        ("compare", [np.ones(2), np.ones(2)], {}, "invalid_config", "direction"),
        ("convert", [np.ones(2)], {}, "invalid_config", "dtype"),
        ("gelu", [np.ones(2)], {"approximate": "fast"}, "invalid_config", "tanh"),
    ],
)
def test_refusals(client, op, inputs, config, code, words):
    found, message = refusal(client, op, *inputs, **config)
    assert found == code
    assert words in message


@pytest.mark.parametrize(
    ("op", "dtype"), [("gelu", "float32"), ("pow", "float64"), ("mul", "complex64"), ("div", "bfloat16")]
)
def test_the_bits_do_not_depend_on_workers_or_layout(worker_clients, op, dtype):
    inputs = operands(op, dtype, [(601, 503), (503,)])
    results = {connection.call(op, *inputs).tobytes() for connection in worker_clients}
    results.add(worker_clients[1].call(op, *map(np.asfortranarray, inputs)).tobytes())
    assert len(results) == 1
