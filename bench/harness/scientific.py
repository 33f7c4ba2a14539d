"""The rows for Fourier transforms, random numbers and sparse products."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from . import daemon
from .cases import Case, Input, single
from .session import Figures, Row, Session
from .timing import OURS

PEERS = ["SciPy", "NumPy", "PyTorch"]

Measurement: TypeAlias = tuple[str, Callable[[Session], Figures]]


def _against_peers(case: Case, session: Session) -> Figures:
    return session.compare(case, PEERS)


def transform(op: str, *shape: int, dtype: str = "complex64", axis: int = -1) -> Measurement:
    title = f"`{op}` {'axis 0 of ' * (axis == 0)}{'×'.join(map(str, shape))} {dtype}"
    return title, partial(_against_peers, single(op, Input(shape, dtype), axis=axis))


def sparse(rows: int, *columns: int, dtype: str = "float32", index: str = "int32") -> Measurement:
    """A square matrix whose entries lie anywhere."""
    entries = 4_000_000
    case = single(
        "csr_matmul",
        Input((entries,), dtype),
        Input((entries,), index, "index", rows),
        Input((rows + 1,), index, "indptr", entries),
        Input((rows, *columns), dtype),
    )
    right = f"{columns[0]} columns" if columns else "a vector"
    return f"`csr_matmul` 4M {dtype} in {rows:,} rows by {right}", partial(_against_peers, case)


def normals(session: Session) -> Figures:
    """Each contender has a generator of its own, so only the moments can be compared."""
    count = 4_000_000
    case = single("random_normal", Input((), "int64", "index", 2**31), shape=[count], dtype="float32")
    arrays = [case.inputs[0].make(0)]
    with session.daemon.connect() as client:
        call = daemon.Call.on(client, case, arrays)
        figures, answers = session.race_peers(case, arrays, PEERS, call)
        answers[OURS] = list(call.answer())
    for name, (x,) in answers.items():
        if x.size != count or max(abs(x.mean()), abs(x.std() - 1)) > 6 / count**0.5:
            figures.disagreements.append(f"the standard normal: {name} has {x.mean():.3g} ± {x.std():.3g}")
    return figures


ROUND: dict[str, Measurement] = {
    "fft_4096": transform("fft", 256, 4096),
    "fft_360": transform("fft", 2000, 360),
    "fft_1009": transform("fft", 64, 1009),
    "normals": ("`random_normal` 4M float32", normals),
    "csr": sparse(200_000),
}

ODD: dict[str, Measurement] = {
    "fft_long": transform("fft", 2**20),
    "fft_long_f64": transform("fft", 3_000_000, dtype="complex128"),
    "fft_long_prime": transform("fft", 100_003),
    "fft_tiny": transform("fft", 100_000, 8),
    "fft_axis0": transform("fft", 1024, 1024, axis=0),
    "fft_f64": transform("fft", 500, 1000, dtype="complex128"),
    "fft_real": transform("rfft", 256, 4096, dtype="float32"),
    "fft_real_odd": transform("rfft", 2000, 375, dtype="float64"),
    "fft_real_long": transform("rfft", 2**20, dtype="float64"),
    "fft_real_inverse": transform("irfft", 2000, 257),
    "csr_long_rows": sparse(20_000),
    "csr_short_rows": sparse(1_000_000, dtype="float64", index="int64"),
    "csr_matrix": sparse(100_000, 16),
}


def rows() -> Iterator[Row]:
    for name, (title, measure) in ROUND.items():
        yield Row("scientific", name, title, 1.2, measure)
    for name, (title, measure) in ODD.items():
        yield Row("scientific_odd", name, title, None, measure)
