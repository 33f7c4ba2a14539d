"""When a client tries again after losing its connection."""

from __future__ import annotations

import time

from .errors import Error, ShuttingDown, Timeout

DEFAULT_SECONDS = 30.0
PAUSE_SECONDS = 0.05
_MAX_REPEATS = 2  # the request may be what brings the daemon down


class Patience:
    """Of one call, from its first failure on."""

    def __init__(self, seconds: float) -> None:
        self._give_up = time.monotonic() + seconds
        self._repeats_left = _MAX_REPEATS if seconds else 0

    @property
    def seconds_left(self) -> float:
        """For one try at connecting."""
        return min(max(self._give_up - time.monotonic(), PAUSE_SECONDS), DEFAULT_SECONDS)

    def allows_dial(self, error: Error) -> bool:
        return (error.retryable or isinstance(error, Timeout)) and time.monotonic() < self._give_up

    def allows_repeat(self, error: Error) -> bool:
        """Of a request that changes no name, after the daemon has refused it as it stops, or has gone."""
        if isinstance(error, ShuttingDown):
            return time.monotonic() < self._give_up
        self._repeats_left -= 1
        return self._repeats_left >= 0
