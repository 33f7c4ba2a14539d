"""Runs ONNX's backend tests against the built daemon: backend.py [PATTERN]

Each model runs as it is, and again with the extents of its float inputs left free. Only a model that needs
something out of scope may be refused.
"""

import collections
import contextlib
import re
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "client" / "python"), str(ROOT / "tests" / "python")]

from daemons import Daemon  # noqa: E402
from raw import RawClient, arrays, dense  # noqa: E402

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
OUT_OF_SCOPE = re.compile(
    r"element type (string|float[48]|u?int[24]\b)|must be tensors|strings are supported only|training mode"
    r"|not supported: ((ai\.onnx\.preview\.\S+|ImageDecoder|RegexFullMatch|String\w+|TfIdfVectorizer),? ?)+$"
)
# Expected outputs that come from NumPy's generator, or that wrap around where the standard says to saturate.
UNFIT = re.compile(r"bernoulli|training_dropout(?!_zero_ratio)|qlinearmatmul_.D_int8")
TOLERANCES = {"float16": 2e-3, "bfloat16": 2**-6}


def read_tensors(folder, kind):
    count = len(list(folder.glob(f"{kind}_*.pb")))
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(count)]


def assert_close(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), f"got {got.dtype}{list(got.shape)}"
    if got.dtype.kind in "biu":
        np.testing.assert_array_equal(got, expected)
        return
    tolerance = TOLERANCES.get(got.dtype.name, 1e-3)
    got, expected = got.astype(np.complex128), expected.astype(np.complex128)
    largest = abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(got, expected, tolerance, 1e-7 + tolerance * largest / 1000)


def with_free_extents(model):
    for value in model.graph.input:
        tensor = value.type.tensor_type
        if tensor.elem_type in (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16):
            for extent in tensor.shape.dim:
                extent.Clear()
    return model


def check(raw, folder, model):
    raw.send("load", {"name": "m", "onnx": model.SerializeToString()})
    _, _, error, described = raw.receive()
    if error:
        assert OUT_OF_SCOPE.search(error["message"]), error["message"]
        return "out of scope"
    if "classes" in described and any(isinstance(label, str) for label in described["classes"]):
        return "out of scope"
    for data in folder.glob("test_data_set_*"):
        names = [port["name"] for port in described["inputs"]]
        inputs = dict(zip(names, map(dense, read_tensors(data, "input")), strict=True))
        raw.send("run", {"graph": "m", "inputs": inputs})
        _, _, error, result = raw.receive()
        assert not error, error["message"]
        for got, expected in zip(arrays(result), read_tensors(data, "output"), strict=True):
            assert_close(got, expected)
    return "passed"


def main(pattern=""):
    outcomes = collections.Counter()
    daemon = Daemon()
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(daemon.finish)
        daemon.wait_until_ready()
        raw = cleanup.enter_context(contextlib.closing(RawClient(daemon)))
        for path in sorted(DATA.glob("*/*/model.onnx")):
            if UNFIT.search(path.parent.name) or not re.search(pattern, path.parent.name):
                continue
            model, form = onnx.load(path), "fixed"
            try:
                check(raw, path.parent, model)
                form = "free"
                outcomes[check(raw, path.parent, with_free_extents(model))] += 1
            except AssertionError as failure:
                outcomes["failed"] += 1
                print(f"{path.parent.name}, {form} extents: {' '.join(str(failure).split())[:300]}")
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
    sys.exit(outcomes["failed"] > 0 or outcomes["passed"] == 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
