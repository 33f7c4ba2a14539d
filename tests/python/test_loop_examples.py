"""examples/loops at full size, each checked in another way than it computes."""

import runpy

import numpy as np
from daemons import ROOT
from numpy.testing import assert_allclose


def run_example(client, name, function, *sizes):
    """Gives the example, its problem and its results, which must take one request."""
    example = runpy.run_path(str(ROOT / f"examples/loops/{name}.py"))
    problem, prepared = example["problem"](*sizes), client.prepare(example[function])
    before = client.stats()["requests"]
    results = prepared(*problem)
    assert client.stats()["requests"] - before == 2
    return example, problem, results


def test_conjugate_gradients_stop_at_the_tolerance(client):
    example, (a, b), (x, steps) = run_example(client, "conjugate_gradients", "solve")
    assert 100 <= steps <= 2 * len(b)
    assert_allclose(x, np.linalg.solve(a, b), rtol=1e-7)
    assert client.run(client.prepare(example["solve"]), 3 * np.eye(len(b)), b)[1] == 1


def test_viterbi_finds_a_path_with_the_best_score(client):
    _, (start, transitions, emissions, observed), (path, score) = run_example(client, "viterbi", "decode")
    assert path.shape == (20_000,)
    own = start[path[0]] + transitions[path[:-1], path[1:]].sum() + emissions[observed, path].sum()
    best = emissions[observed[-1]]
    for symbol in observed[-2::-1]:
        best = emissions[symbol] + (transitions + best).max(1)
    assert_allclose([score, own], (start + best).max(), rtol=1e-12)


def test_kalman_filters_agree_with_the_information_form(client):
    example, (_, _, noise, measurements), (means, covariances) = run_example(client, "kalman", "track")
    motion, sensor = example["MOTION"], example["SENSOR"]
    assert measurements.shape == (1000, 1000, 2)
    for at in (0, 517, 999):
        mean, covariance, weight = np.zeros(4), np.eye(4), sensor.T @ np.linalg.inv(noise[at])
        for measured in measurements[:, at]:
            prior = np.linalg.inv(motion @ covariance @ motion.T + example["MOTION_NOISE"])
            covariance = np.linalg.inv(prior + weight @ sensor)
            mean = covariance @ (prior @ motion @ mean + weight @ measured)
        assert_allclose(means[at], mean, rtol=1e-8)
        assert_allclose(covariances[at], covariance, atol=1e-10)
