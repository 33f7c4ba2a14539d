"""The likeliest path through a hidden Markov model: a scan forwards and one back, in one request."""

from typing import Any

import numpy as np
import tensord


def decode(ops: tensord.Graph, start: Any, transitions: Any, emissions: Any, observed: Any) -> Any:
    """Gives a state for each observation, and the path's score. All probabilities are logarithms.

    `transitions[i, j]` is for going from state i to state j, and `emissions[k, i]` for seeing k in state i.
    """
    fits = ops.index_select(emissions, observed)

    def forwards(scores: Any, fit: Any) -> Any:
        candidates = scores[:, None] + transitions
        return ops.reduce_max(candidates, axes=0) + fit, ops.argmax(candidates, axis=0)

    def backwards(state: Any, predecessors: Any) -> Any:
        return ops.index_select(predecessors, state), state

    scores, predecessors = ops.scan(forwards, start + fits[0], fits[1:])
    first, rest = ops.scan(backwards, ops.argmax(scores), predecessors, reverse=True)
    return ops.concatenate(first[None], rest), ops.reduce_max(scores)


def problem(steps: int = 20_000, states: int = 16, symbols: int = 32) -> list[Any]:
    random = np.random.default_rng(0)
    start = random.dirichlet(np.ones(states))
    transitions = random.dirichlet(np.ones(states), states)
    emissions = random.dirichlet(np.ones(symbols), states).T.copy()
    return [np.log(start), np.log(transitions), np.log(emissions), random.integers(symbols, size=steps)]


if __name__ == "__main__":
    with tensord.connect() as client:
        path, score = client.prepare(decode)(*problem())
    print(f"a path of {len(path):,} states that begins {path[:8]}, with the score {score:.1f}")
