"""scikit-learn and SciPy on tensors, against the same calls on NumPy arrays.

It needs both in recent versions and SCIPY_ARRAY_API=1, so scripts/check-python-package runs it.
"""

import runpy

import numpy as np
import pytest
import sklearn
import tensord
import tensord.array_api as xp
from daemons import ROOT
from numpy.testing import assert_allclose
from scipy import fft, signal, special, stats
from scipy.cluster import hierarchy, vq
from scipy.optimize import elementwise
from sklearn import (
    decomposition,
    discriminant_analysis,
    linear_model,
    metrics,
    model_selection,
    preprocessing,
)

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((60, 5)) @ RANDOM.standard_normal((5, 5)) + 3
Y, LABELS = RANDOM.standard_normal(60), RANDOM.integers(3, size=60)


def transformed(estimator):
    return lambda x, y, labels: [estimator.fit_transform(x, labels), estimator.transform(x[::2])]


IN_THE_DAEMON = {
    "pca": transformed(decomposition.PCA(0.9, svd_solver="full", whiten=True)),
    "pca by covariance": transformed(decomposition.PCA(2, svd_solver="covariance_eigh")),
    "pca precision": lambda x, y, labels: [decomposition.PCA(2).fit(x).get_precision()],
    "lda": transformed(discriminant_analysis.LinearDiscriminantAnalysis()),
    "standard scaler": transformed(preprocessing.StandardScaler()),
    "min-max scaler": transformed(preprocessing.MinMaxScaler()),
    "polynomials": transformed(preprocessing.PolynomialFeatures()),
    "ridge": lambda x, y, labels: [linear_model.Ridge(solver="svd").fit(x, y).predict(x)],
    "splits": lambda x, y, labels: model_selection.train_test_split(x, y, random_state=0),
    "distances": lambda x, y, labels: [metrics.pairwise.rbf_kernel(x)],
    "fft": lambda x, y, labels: [fft.fft2(x), fft.irfft(fft.rfft(y)), fft.fftshift(x)],
    "statistics": lambda x, y, labels: [stats.zscore(x), stats.rankdata(labels), *stats.ttest_1samp(x, 3)],
    "whiten": lambda x, y, labels: [vq.whiten(x)],
    "special": lambda x, y, labels: [special.logsumexp(x, axis=1), special.ndtr(y)],
    "convolution": lambda x, y, labels: [signal.fftconvolve(y, y[:9])],
}
PARTLY_COMPILED = {
    "kmeans": lambda x, y, labels: vq.kmeans2(x, x[:3]),
    "linkage": lambda x, y, labels: [hierarchy.fcluster(hierarchy.linkage(x), 3, "maxclust")],
    "roots": lambda x, y, labels: [elementwise.find_root(lambda v, a: v**3 - a, (y - 9, y + 9), args=(y,)).x],
}


@pytest.fixture
def device(shared_daemon, monkeypatch):
    monkeypatch.setenv("TENSORD_ADDRESS", shared_daemon.address)
    with (
        sklearn.config_context(array_api_dispatch=True),
        xp.__array_namespace_info__().default_device() as client,
    ):
        yield client


@pytest.mark.parametrize("name", IN_THE_DAEMON | PARTLY_COMPILED)
def test_the_results_are_numpys(device, monkeypatch, name):
    function, fetched, get = (IN_THE_DAEMON | PARTLY_COMPILED)[name], [0], device.get
    expected = function(X, Y, LABELS)
    with monkeypatch.context() as patch:
        patch.setattr(device, "get", lambda tensor: fetched.append(tensor.size) or get(tensor))
        actual = function(*map(xp.asarray, (X, Y, LABELS)))
    assert name in PARTLY_COMPILED or max(fetched) < len(X)
    for got, wanted in zip(actual, expected, strict=True):
        assert isinstance(got, tensord.Tensor)
        assert_allclose(got, wanted, rtol=1e-9, atol=1e-9)


def test_the_example(device, capsys):
    runpy.run_path(str(ROOT / "examples/array_api.py"), run_name="__main__")
    assert "tensord.Tensor" in capsys.readouterr().out
