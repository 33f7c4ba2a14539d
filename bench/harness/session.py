"""What the rows of one run share, and what each of them reports."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from . import daemon, peers
from .answers import difference
from .cases import Array, Case
from .processes import BUILD, output_of
from .timing import OURS, Sampler, interleave, sampler


@dataclass
class Figures:
    """Seconds per call, by contender. The ratio is the best peer's over tensord's."""

    seconds: dict[str, float]
    limit: float | None = None  # the least time that the machine allows
    note: str = ""
    comparable: bool = True  # False where the contenders do different work, and a ratio would mislead
    disagreements: list[str] = field(default_factory=list)

    def check(self, reference: str, ours: Sequence[Array], theirs: Sequence[Array], op: str = "") -> None:
        """Notes it if the answers differ."""
        if fault := difference(op, ours, theirs):
            self.disagreements.append(f"{reference}: {fault}")

    @property
    def best_peer(self) -> str | None:
        return min(
            (name for name in self.seconds if name != OURS), key=self.seconds.__getitem__, default=None
        )

    @property
    def ratio(self) -> float | None:
        return (
            self.seconds[self.best_peer] / self.seconds[OURS] if self.best_peer and self.comparable else None
        )


@dataclass(frozen=True)
class Row:
    group: str
    name: str
    title: str
    target: float | None  # the least ratio that is good enough
    measure: Callable[[Session], Figures]


class Session:
    def __init__(
        self,
        cleanup: contextlib.ExitStack,
        folder: Path,
        threads: int,
        rounds: int,
        peer_names: Sequence[str],
    ) -> None:
        self.folder = folder
        self.threads = threads
        self.rounds = rounds
        self._cleanup = cleanup
        self._peer_names = peer_names
        self._peers: dict[str, peers.Peer] = {}
        self._limits: dict[tuple[object, ...], float] = {}

    @functools.cached_property
    def daemon(self) -> daemon.Daemon:
        return self._cleanup.enter_context(daemon.start(self.folder, "tensord", self.threads))

    def race(self, samplers: Mapping[str, Sampler]) -> Figures:
        return Figures(interleave(samplers, self.rounds))

    def limit(self, *question: object) -> float:
        """The answer of bench/limits.c."""
        if question not in self._limits:
            self._limits[question] = float(output_of(BUILD / "bench/limits", self.threads, *question))
        return self._limits[question]

    def compare(self, case: Case, among: Sequence[str] = tuple(peers.MODULES)) -> Figures:
        """Times a case in the daemon, round trip included, and in each peer that has its ops."""
        arrays = [spec.make(seed) for seed, spec in enumerate(case.inputs)]
        with self.daemon.connect() as client:
            call = daemon.Call.on(client, case, arrays)
            figures, answers = self.race_peers(case, arrays, among, call)
            ours = call.answer() if answers else []
        for name, theirs in answers.items():
            figures.check(name, ours, theirs, case.nodes[-1].op)
        return figures

    def race_peers(
        self, case: Case, arrays: Sequence[Array], among: Sequence[str], call: Callable[[], object]
    ) -> tuple[Figures, dict[str, list[Array]]]:
        """Also gives each peer's answer."""
        with self._loaded(case, arrays, among) as rivals:
            figures = self.race({OURS: sampler(call)} | {name: peer.sample for name, peer in rivals.items()})
            return figures, {name: peer.answer(self.folder) for name, peer in rivals.items()}

    @contextlib.contextmanager
    def _loaded(
        self, case: Case, arrays: Sequence[Array], among: Sequence[str]
    ) -> Iterator[dict[str, peers.Peer]]:
        names = [name for name in among if name in self._peer_names]
        for name in set(names) - self._peers.keys():
            self._peers[name] = self._cleanup.enter_context(peers.start(name, self.threads))
        paths = [self.folder / f"input{at}.npy" for at in range(len(arrays))] if names else []
        for path, array in zip(paths, arrays, strict=False):
            np.save(path, array)
        rivals = {name: self._peers[name] for name in names if self._peers[name].load(case, paths)}
        for path in paths:
            path.unlink()
        yield rivals
        for peer in rivals.values():
            peer.unload()
