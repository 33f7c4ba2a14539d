"""The jobs of examples/loops, as each is written with NumPy and with JAX."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

TOLERANCE = 1e-10
MOTION, MOTION_NOISE, SENSOR = np.eye(4) + 0.1 * np.eye(4, k=2), 0.01 * np.eye(4), np.eye(2, 4)


def _gradient_step(a: Any, x: Any, residual: Any, direction: Any, squared: Any) -> Any:
    image = a @ direction
    length = squared / (direction @ image)
    residual = residual - length * image
    smaller = residual @ residual
    return x + length * direction, residual, residual + smaller / squared * direction, smaller


def _kalman_step(solve: Callable[..., Any], noise: Any, mean: Any, covariance: Any, measured: Any) -> Any:
    mean = mean @ MOTION.T
    covariance = MOTION @ covariance @ MOTION.T + MOTION_NOISE
    seen = SENSOR @ covariance
    gain = solve(seen @ SENSOR.T + noise, seen)
    surprise = measured - mean @ SENSOR.T
    return mean + (surprise[:, None] @ gain)[:, 0], covariance - gain.transpose(0, 2, 1) @ seen


def _numpy_gradients(a: Any, b: Any) -> Any:
    state, enough = (b * 0, b, b, b @ b), TOLERANCE**2 * (b @ b)
    for _ in range(10_000):
        if state[3] <= enough:
            break
        state = _gradient_step(a, *state)
    return [state[0]]


def _numpy_viterbi(start: Any, transitions: Any, emissions: Any, observed: Any) -> Any:
    fits = emissions[observed]
    scores, predecessors = start + fits[0], np.empty(fits.shape, np.int64)
    for at in range(1, len(fits)):
        candidates = scores[:, None] + transitions
        candidates.argmax(0, out=predecessors[at])
        scores = candidates.max(0) + fits[at]
    path = np.empty(len(fits), np.int64)
    state = scores.argmax()
    for at in reversed(range(len(fits))):
        path[at] = state
        state = predecessors[at, state]
    return [path]


def _numpy_kalman(mean: Any, covariance: Any, noise: Any, measurements: Any) -> Any:
    for measured in measurements:
        mean, covariance = _kalman_step(np.linalg.solve, noise, mean, covariance, measured)
    return [mean]


WITH_NUMPY: dict[str, Callable[..., Any]] = {
    "conjugate_gradients": _numpy_gradients,
    "viterbi": _numpy_viterbi,
    "kalman": _numpy_kalman,
}


def with_jax(jax: Any) -> dict[str, Callable[..., Any]]:
    """Takes the module, so that NumPy's process does not load it."""
    jnp, lax = jax.numpy, jax.lax

    def gradients(a: Any, b: Any) -> Any:
        enough = TOLERANCE**2 * (b @ b)
        return lax.while_loop(
            lambda state: (state[3] > enough) & (state[4] < 10_000),
            lambda state: (*_gradient_step(a, *state[:4]), state[4] + 1),
            (b * 0, b, b, b @ b, 0),
        )[0]

    def viterbi(start: Any, transitions: Any, emissions: Any, observed: Any) -> Any:
        def forwards(scores: Any, fit: Any) -> Any:
            candidates = scores[:, None] + transitions
            return candidates.max(0) + fit, candidates.argmax(0)

        fits = emissions[observed]
        scores, predecessors = lax.scan(forwards, start + fits[0], fits[1:])
        first, rest = lax.scan(
            lambda state, row: (row[state], state), scores.argmax(), predecessors, reverse=True
        )
        return jnp.concatenate([first[None], rest])

    def kalman(mean: Any, covariance: Any, noise: Any, measurements: Any) -> Any:
        def step(state: Any, measured: Any) -> Any:
            return _kalman_step(jnp.linalg.solve, noise, state[0], state[1], measured), None

        return lax.scan(step, (mean, covariance), measurements)[0][0]

    return {"conjugate_gradients": gradients, "viterbi": viterbi, "kalman": kalman}
