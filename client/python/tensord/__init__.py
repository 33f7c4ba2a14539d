"""Client for tensord, a daemon that serves tensor operations.

with tensord.connect("unix:/run/tensord/tensord.sock") as client:
    product = client.call("matmul", a, b)
"""

from ._client import Client, connect
from ._connection import Future
from ._dtypes import bfloat16, from_bfloat16, to_bfloat16
from .errors import (
    AxisOutOfBounds,
    AxisRoleConflict,
    Cancelled,
    ConnectionFailed,
    DeadlineExceeded,
    DtypeMismatch,
    DuplicateAxis,
    Error,
    IndexOutOfBounds,
    InvalidConfig,
    InvalidRequest,
    InvalidTensor,
    InvalidValue,
    KernelFault,
    LimitExceeded,
    NoConvergence,
    NotFound,
    NotPositiveDefinite,
    Overloaded,
    ParseError,
    ProtocolError,
    ShapeMismatch,
    ShuttingDown,
    SingularMatrix,
    Timeout,
    Unauthenticated,
    UnknownOp,
    UnsupportedDtype,
)

__version__ = "0.1.0"

__all__ = [
    "AxisOutOfBounds",
    "AxisRoleConflict",
    "Cancelled",
    "Client",
    "ConnectionFailed",
    "DeadlineExceeded",
    "DtypeMismatch",
    "DuplicateAxis",
    "Error",
    "Future",
    "IndexOutOfBounds",
    "InvalidConfig",
    "InvalidRequest",
    "InvalidTensor",
    "InvalidValue",
    "KernelFault",
    "LimitExceeded",
    "NoConvergence",
    "NotFound",
    "NotPositiveDefinite",
    "Overloaded",
    "ParseError",
    "ProtocolError",
    "ShapeMismatch",
    "ShuttingDown",
    "SingularMatrix",
    "Timeout",
    "Unauthenticated",
    "UnknownOp",
    "UnsupportedDtype",
    "bfloat16",
    "connect",
    "from_bfloat16",
    "to_bfloat16",
]
