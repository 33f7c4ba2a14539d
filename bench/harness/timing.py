"""Taking turns, so that a machine that drifts affects every contender alike."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping
from typing import TypeAlias

#: Takes one turn, and gives the seconds per call.
Sampler: TypeAlias = Callable[[], float]

OURS = "tensord"
TURN_SECONDS = 0.03
SLOW_CALL_SECONDS = 0.5
HOPELESS_FACTOR = 3


def timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def turn(measure: Sampler) -> float:
    """The median of a short run. The first calls warm threads and caches, and count only if they are slow."""
    for _ in range(2):  # a stored output alternates between two buffers
        if (cold := measure()) > SLOW_CALL_SECONDS:
            return cold
    start = time.perf_counter()
    samples = [measure()]
    while time.perf_counter() - start < TURN_SECONDS * (1 if len(samples) >= 3 else 5):
        samples.append(measure())
    return statistics.median(samples)


def sampler(call: Callable[[], object]) -> Sampler:
    return lambda: turn(lambda: timed(call))


def interleave(samplers: Mapping[str, Sampler], rounds: int) -> dict[str, float]:
    """Each contender's median over the rounds.

    To save time, slow calls get fewer rounds, and a peer far behind the best one drops out after two.
    """
    samples: dict[str, list[float]] = {name: [] for name in samplers}

    def is_settled(name: str) -> bool:
        taken = samples[name]
        if sum(taken) > 3 * SLOW_CALL_SECONDS + 1:
            return True
        if name == OURS or len(taken) < 2:
            return False
        return min(taken) > HOPELESS_FACTOR * min(min(samples[peer]) for peer in samples if peer != OURS)

    names = list(samplers)
    for _ in range(rounds):
        for name in names:
            if not is_settled(name):
                samples[name].append(samplers[name]())
        names = names[1:] + names[:1]
    return {name: statistics.median(taken) for name, taken in samples.items()}
