"""scikit-learn and SciPy compute in the daemon, with no change to their code.

pip install ./client/python scikit-learn
TENSORD_ADDRESS=unix:/run/tensord/tensord.sock SCIPY_ARRAY_API=1 python examples/array_api.py
"""

from __future__ import annotations

from typing import Any

import numpy as np
import sklearn
import tensord.array_api as xp
from scipy import fft, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def recordings(count: int = 2000, length: int = 256) -> tuple[Any, Any]:
    """Noisy tones of three pitches, and the pitch of each."""
    random = np.random.default_rng(0)
    pitches = random.integers(3, size=count)
    phases = np.outer(20 + 5 * pitches, np.arange(length)) / length + random.random((count, 1))
    return np.sin(2 * np.pi * phases) + 3 * random.standard_normal((count, length)), pitches


def classify(signals: Any, pitches: Any) -> tuple[float, Any]:
    """Trains on one half and tests on the other. Nothing here knows where the arrays are."""
    spectra = stats.zscore(abs(fft.rfft(signals)), axis=1)
    model = make_pipeline(StandardScaler(), PCA(8, svd_solver="full"), LinearDiscriminantAnalysis())
    half = spectra.shape[0] // 2
    model.fit(spectra[:half], pitches[:half])
    return model.score(spectra[half:], pitches[half:]), model.predict_proba(spectra[half:])


def main() -> None:
    sklearn.set_config(array_api_dispatch=True)
    signals, pitches = recordings()
    accuracy, probabilities = classify(xp.asarray(signals), xp.asarray(pitches))
    print(f"accuracy {accuracy:.3f}; the probabilities are {probabilities}")

    difference = abs(probabilities.numpy() - classify(signals, pitches)[1]).max()
    print(f"they differ from NumPy's by at most {difference:.0e}")
    if difference > 1e-9:
        raise SystemExit("the daemon's results are not NumPy's")


if __name__ == "__main__":
    main()
