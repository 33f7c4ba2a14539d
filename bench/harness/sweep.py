"""Runs every op over its dtypes, sizes and layouts beside NumPy, and lists each case of 100,000 elements or
more in which the daemon is slower. The daemon is timed by its own clock: no round trip can match NumPy's few
microseconds for a small array, and the table's transport rows measure that cost. Answers are checked up to
100,000 elements."""

from __future__ import annotations

import argparse
import fnmatch
import statistics
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensord

from .answers import difference
from .cases import Array, Case, Input
from .daemon import Call
from .peers import with_numpy
from .report import duration, line
from .session import Session
from .sweep_cases import LAYOUTS, Sizes
from .timing import Sampler, timed

JUDGED_FROM = 100_000
NOISE = 0.9  # a ratio above this is a tie
CLEAR_WIN = 1.5
ROUNDS = 25  # for each case that the daemon does not win at first
SIZES = [1, 1000, 100_000, 1_000_000, 10_000_000]


@dataclass(frozen=True)
class Point:
    op: str
    dtype: str
    layout: str
    n: int
    ours: float
    numpy: float

    @property
    def ratio(self) -> float:
        return self.numpy / self.ours

    @property
    def is_slower(self) -> bool:
        return self.n >= JUDGED_FROM and self.ratio < NOISE

    def cells(self) -> list[str]:
        return [
            f"`{self.op}`",
            self.dtype,
            self.layout,
            f"{self.n:,}",
            duration(self.ours),
            duration(self.numpy),
            f"{self.ratio:.2f}",
        ]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ops", nargs="*", help="names of ops, with * as a wildcard (default: all)")
    parser.add_argument(
        "--dtypes", type=lambda text: text.split(","), help="such as float32,int8 (default: all)"
    )
    parser.add_argument(
        "--sizes",
        type=lambda text: [int(float(n)) for n in text.split(",")],
        default=SIZES,
        help="such as 1e5,1e7",
    )
    parser.add_argument("--layout", default="*", help="such as 'outer axis', with * as a wildcard")
    parser.add_argument(
        "--full",
        action="store_true",
        help="every dtype at every size; by default, past 100,000 elements an op gets a sample of its dtypes",
    )
    parser.add_argument("--all", action="store_true", help="list every case, not only the slower ones")


def _best(measure: Sampler, seconds: float) -> float:
    """The least of up to 8 calls, as many as fit the time."""
    samples = [measure()]
    while len(samples) < 8 and sum(samples) < seconds:
        samples.append(measure())
    return max(min(samples), 1e-7)


def _widened(array: Array) -> Array:
    """NumPy accumulates in the input's precision, so its reference answer is computed from wider inputs."""
    return (
        array
        if array.dtype.kind in "biu"
        else array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)
    )


class Sweep:
    """One size and dtype, on one connection. Ops share the inputs that they can."""

    def __init__(self, client: tensord.Client, n: int, dtype: str, faults: list[str]) -> None:
        self._client = client
        self._sizes = Sizes(n, dtype)
        self._faults = faults
        self._inputs: dict[tuple[int, Input], Array] = {}

    def points(self, op: str, layouts: str) -> Iterator[Point]:
        n, dtype = self._sizes.n, self._sizes.dtype
        if (op, dtype) == ("einsum", "bfloat16"):
            return  # NumPy cannot
        for layout, case in LAYOUTS[op](self._sizes, op):
            if not fnmatch.fnmatchcase(layout, layouts):
                continue
            try:
                ours, theirs, fault = self._measure(case)
            except tensord.UnsupportedDtype:
                return  # the op takes this dtype only under another config
            except tensord.ConnectionFailed as error:
                raise SystemExit(f"{op} {dtype}, {layout}, {n:,}: {error}") from None
            except tensord.Error as error:
                fault = str(error)
            else:
                yield Point(op, dtype, layout, n, ours, theirs)
            if fault:
                self._faults.append(f"`{op}` {dtype}, {layout}, {n:,}: {fault}")

    def _resident(self, key: tuple[int, Input]) -> Array:
        if key not in self._inputs:
            self._inputs[key] = key[1].make(key[0])
            self._client.request("put", {"name": repr(key), "tensor": self._inputs[key]})
        return self._inputs[key]

    def _measure(self, case: Case) -> tuple[float, float, str | None]:
        keys = list(enumerate(case.inputs))
        arrays = [self._resident(key) for key in keys]
        call = Call(self._client, case, [repr(key) for key in keys])
        in_numpy = _in_numpy(case, arrays)
        ours, theirs = _best(call.fresh_run_seconds, 0.002), _best(lambda: timed(in_numpy), 0.002)

        # The first calls are cold on both sides, so only a clear win is accepted without more of them.
        if self._sizes.n >= JUDGED_FROM and theirs < CLEAR_WIN * ours:
            ours = min(ours, _best(call.fresh_run_seconds, 0.01))
            theirs = min(theirs, _best(lambda: timed(in_numpy), 0.01))
        if self._sizes.n > JUDGED_FROM:
            return ours, theirs, None
        op, answer = case.nodes[-1].op, call.answer()
        reference = _in_numpy(case, [_widened(array) for array in arrays])()
        if op == "top_k":  # NumPy has no rule for ties, so the indices may differ
            answer, reference = answer[:1], reference[:1]
        return ours, theirs, difference(op, answer, reference)


def _in_numpy(case: Case, arrays: Sequence[Array]) -> Callable[[], Any]:
    function = with_numpy.load(case, arrays)
    assert function is not None
    return function


def _sampled(op: str, dtypes: Sequence[str], n: int) -> Sequence[str]:
    """Large sizes get the commonest dtype that the op has, and up to 1M another that varies by op."""
    if n <= JUDGED_FROM:
        return dtypes
    common = next((dtype for dtype in ("float32", "int32") if dtype in dtypes), dtypes[0])
    return [common, dtypes[sum(op.encode()) % len(dtypes)]] if n <= 1_000_000 else [common]


def _by_medians(session: Session, points: Sequence[Point], faults: list[str]) -> dict[Point, Point]:
    """Times each point in ROUNDS rounds, and gives each side its median. A round goes through all the points,
    in new memory, because a shared machine changes pace for seconds at a time."""
    rounds: dict[Point, list[Point]] = defaultdict(list)
    for _ in range(ROUNDS):
        for point in points:
            with session.daemon.connect() as client:
                rounds[point] += Sweep(client, point.n, point.dtype, faults).points(point.op, point.layout)
    return {
        point: replace(
            point,
            ours=statistics.median(each.ours for each in taken),
            numpy=statistics.median(each.numpy for each in taken),
        )
        for point, taken in rounds.items()
        if taken
    }


def _print_summary(points: Sequence[Point], sizes: Sequence[int]) -> None:
    ratios: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for point in points:
        ratios[point.op][point.n].append(point.ratio)
    slower = Counter(point.op for point in points if point.is_slower)
    print("NumPy's time over the daemon's, as a geometric mean over dtypes and layouts.\n")
    print(line(["op", *(f"{n:,}" for n in sizes), "slower cases"]) + "\n|---|" + "--:|" * (len(sizes) + 1))
    for op, by_size in sorted(ratios.items()):
        means = [f"{statistics.geometric_mean(by_size[n]):.2f}" if by_size[n] else "" for n in sizes]
        print(line([f"`{op}`", *means, str(slower[op] or "")]))


def run(session: Session, arguments: argparse.Namespace) -> bool:
    """False if an answer was wrong, or an op has no cases."""
    warnings.simplefilter("ignore")
    with session.daemon.connect() as client:
        catalogue = {op["name"]: op["dtypes"] for op in client.request("ops")["ops"]}
    for pattern in arguments.ops:
        if not fnmatch.filter(catalogue, pattern):
            raise SystemExit(f"the daemon has no op that matches {pattern!r}")
    ops = [
        op for op in catalogue if any(fnmatch.fnmatchcase(op, pattern) for pattern in arguments.ops or ["*"])
    ]
    faults = [f"`{op}` has no cases in sweep_cases.py" for op in ops if op not in LAYOUTS]

    points: list[Point] = []
    for n in arguments.sizes:
        plan: dict[str, list[str]] = defaultdict(list)
        for op in filter(LAYOUTS.__contains__, ops):
            dtypes = catalogue[op] if arguments.full or arguments.dtypes else _sampled(op, catalogue[op], n)
            for dtype in set(dtypes).intersection(arguments.dtypes or dtypes):
                plan[dtype].append(op)
        for dtype in sorted(plan):
            if sys.stderr.isatty():
                print(f"{n:,} {dtype}\033[K", end="\r", file=sys.stderr)
            with session.daemon.connect() as client:
                sweep = Sweep(client, n, dtype, faults)
                points += [point for op in plan[dtype] for point in sweep.points(op, arguments.layout)]

    close = [point for point in points if point.n >= JUDGED_FROM and point.ratio < 1]
    settled = _by_medians(session, close, faults)
    points = [settled.get(point, point) for point in points]

    _print_summary(points, arguments.sizes)
    slower = sorted((point for point in points if point.is_slower), key=lambda point: point.ratio)
    judged = sum(point.n >= JUDGED_FROM for point in points)
    print(
        f"\nOf {len(points):,} cases, {judged:,} have {JUDGED_FROM:,} elements or more. "
        f"Of those, {len(close):,} trailed NumPy at their first timing. By the medians of {ROUNDS} more, "
        f"{sum(point.ratio < 1 for point in settled.values()):,} trail it, "
        f"and {len(slower):,} by more than {1 - NOISE:.0%}."
    )
    if listed := points if arguments.all else slower:
        print(
            "\n"
            + line(["op", "dtype", "layout", "elements", "tensord", "NumPy", "ratio"])
            + "\n|---|---|---|--:|--:|--:|--:|"
        )
        print("\n".join(line(point.cells()) for point in listed))
    if faults:
        print("\nFailures:\n\n" + "\n".join(f"- {fault}" for fault in dict.fromkeys(faults)))
    return not faults
