"""Solves a x = b by conjugate gradients until the residual is small enough, in one request."""

from typing import Any

import numpy as np
import tensord

TOLERANCE = 1e-10


def solve(ops: tensord.Graph, a: Any, b: Any) -> Any:
    """Gives x and the number of steps. `a` is symmetric and positive definite."""
    enough = TOLERANCE**2 * (b @ b)

    def goes_on(state: Any) -> Any:
        _, _, _, squared, steps = state
        return (squared > enough) & (steps < 10_000)

    def step(state: Any) -> Any:
        x, residual, direction, squared, steps = state
        image = a @ direction
        length = squared / (direction @ image)
        x = x + length * direction
        residual = residual - length * image
        smaller = residual @ residual
        return x, residual, residual + smaller / squared * direction, smaller, steps + 1

    x, _, _, _, steps = ops.while_loop(goes_on, step, (b * 0, b, b, b @ b, 0))
    return x, steps


def problem(size: int = 200) -> list[Any]:
    """Heat along a rod, with random sources."""
    a = 2 * np.eye(size) - np.eye(size, k=1) - np.eye(size, k=-1)
    return [a, np.random.default_rng(0).normal(size=size)]


if __name__ == "__main__":
    matrix, right = problem()
    with tensord.connect() as client:
        solution, count = client.prepare(solve)(matrix, right)
    print(f"{count} steps, residual {np.linalg.norm(matrix @ solution - right):.1e}")
