"""Writes the seeds of the daemon's fuzz targets: write_seeds.py FOLDER. There is one for every op."""

import json
import struct
import sys
from pathlib import Path

import msgpack
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "client" / "python"), str(ROOT / "tests" / "python")]

from daemons import Daemon  # noqa: E402
from model_files import scaler  # noqa: E402
from onnx_cases import CASES  # noqa: E402

EXAMPLES = {
    "int": 0, "count": 1, "float": 0.5, "bool": True, "dtype": "int32", "text": "ij->i", "scalar": 2,
    "ints": [0], "counts": [2, 2], "bounds": [1], "pairs": [],
}  # fmt: skip


def tensor(shape, dtype):
    array = (np.arange(np.prod(shape)) % 3).reshape(shape).astype(dtype)
    return {"dtype": dtype, "shape": list(shape), "data": array.tobytes()}


def stream(*calls):
    return b"".join(msgpack.packb([0, i, method, [body]]) for i, (method, body) in enumerate(calls))


def op_seed(op):
    dtype = "float32" if "float32" in op["dtypes"] else op["dtypes"][0]
    inputs = [[1, 0] if item["role"] == "index" else tensor((2, 2), dtype) for item in op["inputs"]]
    config = {key["name"]: key.get("choices", [EXAMPLES.get(key["type"])])[0] for key in op["config"]}
    return stream((op["name"], {"inputs": inputs, "config": config}))


def sized_seeds():
    """Calls that succeed, for the ops that refuse the inputs or the settings of `op_seed`."""
    x, vector = tensor((3, 2), "float32"), tensor((3,), "float32")
    square, zero = tensor((2, 2), "int8"), tensor((), "int8")
    yield stream(
        ("linear", {"inputs": [tensor((2, 2), "float32")] * 2 + [[1, 2], [[1], [2]]]}),
        ("lstm", {"inputs": [tensor((3, 2, 2, 4), "float32"), tensor((2, 1, 4), "float32")]}),
        ("quantize", {"inputs": [[1.5, 300], 0.5, zero]}),
        ("quantized_matmul", {"inputs": [square, square, zero, zero, 0.5, [1, 2], [[1], [2]]]}),
    )
    image, window = tensor((1, 2, 3, 3), "float32"), {"strides": [2, 1], "pads": [[1, 0], [2, 1]]}
    filters = [(tensor((2, 2, 2, 2), "float32"), 1), (tensor((2, 1, 2, 3), "float32"), 2)]
    yield stream(
        *[
            (
                "conv",
                {"inputs": [image, w, [1, 2], 3], "config": {**window, "groups": groups, "transposed": back}},
            )
            for w, groups in filters
            for back in (False, True)
        ],
        ("quantized_conv", {"inputs": [tensor((2, 2, 2, 2), "int8")] * 2 + [zero], "config": window}),
    )
    pooling = {"inputs": [image], "config": {**window, "window": [2, 3], "ceil_mode": True}}
    yield stream(*[(op, pooling) for op in ("max_pool", "argmax_pool", "avg_pool")])
    yield stream(
        (
            "resize",
            {"inputs": [image, [0.7, 2]], "config": {"sizes": [2, 6], "mode": "cubic", "antialias": True}},
        ),
        ("grid_sample", {"inputs": [image, [[[0.5, -2]]]], "config": {"padding": "reflection"}}),
        ("roi_align", {"inputs": [image, [[0, 1, 2, 9]], [0]], "config": {"bins": [2, 1]}}),
        ("non_max_suppression", {"inputs": [[[[0, 0, 2, 2], [0, 1, 2, 2]]], [[[1, 2]]], 0.25, 0]}),
    )
    for op in ("fft", "ifft", "rfft", "irfft"):
        yield stream(*[(op, {"inputs": [x], "config": {"n": n, "axis": 0}}) for n in (6, 67, 1200)])
    yield stream(*[("csr_matmul", {"inputs": [vector, [2, 0, 1], [0, 1, 3], y]}) for y in (x, vector)])
    table = [tensor((2,), "float32"), tensor((3, 2), "int8"), [True, False, True], vector]
    yield stream(*[("nearest", {"inputs": table, "config": {"k": 2, "metric": m}}) for m in ("cosine", "l2")])
    trees = [x, [0, -1], [[0, 3, -1, 1], [1, 12, -2, -3]], [0.5, 1], x, [0, 1, 0]]
    yield stream(("tree_ensemble", {"inputs": trees, "config": {"targets": 3}}))
    yield stream(("compress", {"inputs": [x, vector]}), ("bincount", {"inputs": [[2, 0, 2], vector]}))
    yield stream(
        ("repeat", {"inputs": [x, [2, 0, 1]], "config": {"axis": 0}}),
        ("repeat", {"inputs": [x], "config": {"count": 2}}),
    )


def method_seeds():
    nodes = [
        {"op": "transpose", "inputs": ["w"], "outputs": ["t"]},
        {"op": "matmul", "inputs": ["x", "t"], "outputs": ["p"]},
        {"op": "add", "inputs": ["p", 1], "outputs": ["s"]},
        {"op": "mul", "inputs": ["s", {"ref": "/r"}], "outputs": ["m"]},
        {"op": "reshape", "inputs": ["m"], "config": {"shape": [-1, {"dim": ["x", 0]}]}, "outputs": ["y"]},
    ]
    x = tensor((2, 2), "float32")
    put = ("put", {"name": "/r", "tensor": x, "pack": True, "ttl_ms": 1000})
    yield stream(
        put, ("run", {"inputs": {"x": x, "w": x}, "nodes": nodes, "outputs": ["y", "s"], "order": "F"})
    )
    yield stream(
        put,
        ("prepare", {"name": "g", "nodes": nodes, "outputs": "y", "constants": {"w": x}}),
        ("run", {"graph": "g", "inputs": {"x": [[1, 2]]}, "store": "y"}),
        ("get", {"name": "y", "tensors": "values", "timing": True}),
        ("list", {"prefix": ""}),
        ("drop", {"name": "g"}),
    )
    yield stream(put, ("index_add", {"inputs": [{"ref": "/r"}, [1], 2.5], "store": ["/r"]}), ("stats", {}))
    yield stream(
        ("ones", {"config": {"shape": [300, 300]}, "deadline_ms": 50, "store": "a"}), ("cancel", {"id": 0})
    )
    yield stream(
        ("hello", {"token": "t", "errors": "text"}), ("ops", {"name": "add"}), ("ping", {}), ("info", {})
    )
    for repeated in (
        ("div", {"inputs": [tensor((2,), "int8"), 2]}),
        ("select", {"inputs": [tensor((2,), "bool"), x, x]}),
    ):
        yield stream(*[repeated] * 3)
    for op, config in (
        ("random_uniform", {"dtype": "float16", "low": -1.5, "high": 2}),
        ("random_normal", {"dtype": "float32", "mean": 1, "std": 0.5}),
        ("random_integers", {"dtype": "uint32", "low": 1, "high": 3 << 30}),
    ):
        yield stream((op, {"inputs": [tensor((), "int8"), 1], "config": {"shape": [3, 30], **config}}))
    yield stream(("neg", {"inputs": [tensor((1100,), "int32")]}), ("shm_attach", {"name": "f"}))
    yield stream(
        ("conj", {"inputs": [{"dtype": "c128", "values": [[1, 2.5]]}], "into": {"shm": "f", "offset": 0}})
    )
    yield msgpack.packb(
        [2, "not", [{"inputs": [{"dtype": "|b1", "shape": 2, "data": [0, 7], "order": "F"}]}]]
    )


def http_seeds():
    """Each is a stream; or, after a line with only a path, a body that the target puts a head on."""
    x = {"name": "x", "datatype": "FP32", "shape": [2]}
    outputs = [{"name": "y", "parameters": {"binary_data": True}}]
    infer = {"id": "\u00e9\U0001f600\n", "parameters": {"timeout": 50000}, "outputs": outputs}
    values = {"dtype": "complex64", "values": [[0.1, -1e30], ["NaN", float("inf")]]}
    data = {"dtype": "int64", "shape": [], "data": {"base64": "AQIDBAUGBwg="}}
    for path, body in (
        ("/v2/models/m/infer", {"inputs": [{**x, "data": [1.5e-40, -(2**63)]}]}),
        ("/v2/models/m/versions/1/infer", {"inputs": [{**x, "data": [0.25, 3]}], **infer}),
        ("/rpc/neg", {"inputs": [values], "config": None, "timing": True}),
        ("/rpc/add", {"inputs": [data, [[1], [2]]], "tensors": "bytes"}),
        ("/rpc/put", {"name": "/w", "tensor": [0.5, 2**64 - 1], "ttl_ms": 5}),
    ):
        yield f"{path}\n{json.dumps(body)}".encode()
    text = json.dumps({"inputs": [{**x, "parameters": {"binary_data_size": 8}}]})
    yield (
        f"POST /v2/models/m/infer HTTP/1.1\r\nInference-Header-Content-Length: {len(text)}\r\n"
        f"Content-Length: {len(text) + 8}\r\nAuthorization: Bearer x\r\n\r\n{text}12345678"
        "GET /v2/models/%6d?x HTTP/1.1\r\nHost: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:1\r\n\r\n"
        "POST /rpc/list HTTP/1.1\r\nTransfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n"
        "1;a=b\r\n{\r\n1\r\n}\r\n0\r\nA: b\r\n\r\n"
        "HEAD /v2/health/ready HTTP/1.0\r\n\r\n"
    ).encode()


def safetensors_seed():
    header = {
        "__metadata__": {"format": "pt"},
        "a": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]},
        "b": {"dtype": "BOOL", "shape": [], "data_offsets": [8, 9]},
        "c": {"dtype": "F8_E4M3", "shape": [2], "data_offsets": [9, 11]},
    }
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(range(11))


def main():
    daemon = Daemon()
    try:
        daemon.wait_until_ready()
        ops = daemon.connect().request("ops", {})["ops"]
    finally:
        daemon.finish()
    methods = list(method_seeds())
    seeds = {
        "onnx": [
            scaler(2, "w.bin"),
            *(case.file(known) for case in CASES.values() for known in ("values", "ranks")),
        ],
        "scanner": methods,
        "http": http_seeds(),
        "request": methods + [op_seed(op) for op in ops] + list(sized_seeds()),
        "safetensors": [safetensors_seed(), b'{"weight_map": {"a": "shard"}}'],
    }
    for target, inputs in seeds.items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main()
