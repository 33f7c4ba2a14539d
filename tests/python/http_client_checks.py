"""Stock clients of the inference protocol get ONNX Runtime's answers.

scripts/check-http-clients runs these.
"""

import asyncio
import re

import kserve
import numpy as np
import onnxruntime
import pytest
import tritonclient.http as triton
from model_files import initializer, model, operator, port
from tritonclient.utils import InferenceServerException

RANDOM = np.random.default_rng(0)
MODEL = model(
    [operator("MatMul", "x w", "h"), operator("Softmax", "h", "p"), operator("Neg", "ids", "negated")],
    [port("x", "float32", "batch", 64), port("ids", "int64", "batch")],
    [port("p", "float32", "batch", 40), port("negated", "int64", "batch")],
    [initializer("w", RANDOM.standard_normal((64, 40), "float32") / 8)],
)
DATATYPES = {"x": "FP32", "ids": "INT64"}


def token():
    """Fresh, as the clients add to it."""
    return {"Authorization": "Bearer reader"}


@pytest.fixture(scope="module")
def address(start_session_daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "m.onnx").write_bytes(MODEL)
    (folder / "full").write_text("writer")
    (folder / "read").write_text("reader")
    tokens = ["--token-file", folder / "full", "--read-token-file", folder / "read"]
    daemon = start_session_daemon("--listen", "http://127.0.0.1:0", "--model-dir", folder, *tokens)
    return re.search(r"http://(\S+)", daemon.log())[1]


@pytest.fixture(params=[1, 300])
def feed(request):
    rows = request.param
    return {"x": RANDOM.standard_normal((rows, 64), "float32"), "ids": RANDOM.integers(2**60, 2**63, rows)}


def check(feed, p, negated):
    expected = onnxruntime.InferenceSession(MODEL).run(None, feed)
    np.testing.assert_allclose(p, expected[0], rtol=1e-5, strict=True)
    np.testing.assert_array_equal(negated, expected[1], strict=True)


@pytest.mark.parametrize("binary_out", [False, True, None])
@pytest.mark.parametrize("binary_in", [False, True])
def test_triton_infers(address, feed, binary_in, binary_out):
    feed["x"][1:2] = np.nan
    inputs = [
        triton.InferInput(k, x.shape, DATATYPES[k]).set_data_from_numpy(x, binary_in) for k, x in feed.items()
    ]
    outputs = (
        None if binary_out is None else [triton.InferRequestedOutput(k, binary_out) for k in ("negated", "p")]
    )
    with triton.InferenceServerClient(address) as client:
        result = client.infer("m", inputs, "1", outputs, request_id="r", timeout=30_000_000, headers=token())
    assert result.get_response()["id"] == "r"
    check(feed, result.as_numpy("p"), result.as_numpy("negated"))


def test_triton_asks_about_the_server(address):
    with triton.InferenceServerClient(address) as client:
        assert client.is_server_live()
        assert client.is_server_ready()
        assert client.is_model_ready("m", headers=token())
        assert not client.is_model_ready("m", "2", headers=token())
        assert client.get_server_metadata(token())["name"] == "tensord"
        assert client.get_model_metadata("m", headers=token())["inputs"][0]["shape"] == [-1, 64]
        with pytest.raises(InferenceServerException, match=r'invalid_request.*"x"'):
            client.infer("m", [], headers=token())
        with pytest.raises(InferenceServerException, match="unauthenticated"):
            client.get_model_metadata("m")


@pytest.mark.parametrize("binary", [False, True])
def test_kserve_infers(address, feed, binary):
    inputs = [kserve.InferInput(name, list(x.shape), DATATYPES[name]) for name, x in feed.items()]
    for tensor in inputs:
        tensor.set_data_from_numpy(feed[tensor.name], binary)
    request = kserve.InferRequest("m", inputs, parameters={"binary_data_output": binary})

    async def infer(url):
        client = kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2"))
        assert await client.is_server_live(url)
        assert await client.is_server_ready(url)
        assert await client.is_model_ready(url, "m", token())
        response = await client.infer(url, request, "m", token())
        await client.close()
        return response

    check(feed, *(output.as_numpy() for output in asyncio.run(infer(f"http://{address}")).outputs))
