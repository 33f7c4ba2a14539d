"""A thousand Kalman filters over a thousand steps, in one request. Each follows a point in the plane."""

from typing import Any

import numpy as np
import tensord

#: The state is x, y and their velocities; x and y are measured.
MOTION = np.eye(4) + 0.1 * np.eye(4, k=2)
MOTION_NOISE = 0.01 * np.eye(4)
SENSOR = np.eye(2, 4)


def track(ops: tensord.Graph, means: Any, covariances: Any, sensor_noise: Any, measurements: Any) -> Any:
    """Gives each filter's last mean and covariance. `measurements` has the shape [steps, filters, 2]."""

    def step(state: Any, measured: Any) -> Any:
        mean, covariance = state
        mean = mean @ MOTION.T
        covariance = MOTION @ covariance @ MOTION.T + MOTION_NOISE
        seen = SENSOR @ covariance
        gain = ops.solve(seen @ SENSOR.T + sensor_noise, seen)  # transposed
        surprise = measured - mean @ SENSOR.T
        mean = mean + (surprise[:, None] @ gain)[:, 0]
        return (mean, covariance - ops.transpose(gain, perm=[0, 2, 1]) @ seen), None

    return ops.scan(step, (means, covariances), measurements)[0]


def problem(filters: int = 1000, steps: int = 1000) -> list[Any]:
    random = np.random.default_rng(0)
    velocities = random.normal(size=(filters, 2))
    spreads = random.uniform(0.5, 2, (filters, 1))
    paths = 0.1 * np.arange(1, steps + 1)[:, None, None] * velocities
    measurements = paths + spreads * random.normal(size=paths.shape)
    return [
        np.zeros((filters, 4)),
        np.tile(np.eye(4), (filters, 1, 1)),
        spreads[..., None] ** 2 * np.eye(2),
        measurements,
    ]


if __name__ == "__main__":
    with tensord.connect() as client:
        last_means, _ = client.prepare(track)(*problem())
    print(f"the first of {len(last_means):,} points ends at {last_means[0, :2].round(1)}")
