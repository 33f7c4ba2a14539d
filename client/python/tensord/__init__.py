"""Client for tensord, a daemon that serves tensor operations.

with tensord.connect("unix:/run/tensord/tensord.sock") as client:
    product = client.matmul(a, b)
"""

from ._client import Client, connect
from ._connection import Future
from ._dtypes import bfloat16, from_bfloat16, to_bfloat16
from ._graph import Graph, Value, trace
from ._handles import Tensor
from ._models import Model
from ._operands import Dim
from ._ops import Ops
from ._prepared import PreparedGraph
from ._shared import SharedMemory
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
    PermissionDenied,
    ProtocolError,
    ShapeMismatch,
    ShuttingDown,
    SingularMatrix,
    StaleHandle,
    Timeout,
    Unauthenticated,
    UnknownOp,
    UnsupportedDtype,
)

__version__ = "0.2.0"

__all__ = [
    "AxisOutOfBounds",
    "AxisRoleConflict",
    "Cancelled",
    "Client",
    "ConnectionFailed",
    "DeadlineExceeded",
    "Dim",
    "DtypeMismatch",
    "DuplicateAxis",
    "Error",
    "Future",
    "Graph",
    "IndexOutOfBounds",
    "InvalidConfig",
    "InvalidRequest",
    "InvalidTensor",
    "InvalidValue",
    "KernelFault",
    "LimitExceeded",
    "Model",
    "NoConvergence",
    "NotFound",
    "NotPositiveDefinite",
    "Ops",
    "Overloaded",
    "ParseError",
    "PermissionDenied",
    "PreparedGraph",
    "ProtocolError",
    "ShapeMismatch",
    "SharedMemory",
    "ShuttingDown",
    "SingularMatrix",
    "StaleHandle",
    "Tensor",
    "Timeout",
    "Unauthenticated",
    "UnknownOp",
    "UnsupportedDtype",
    "Value",
    "bfloat16",
    "connect",
    "from_bfloat16",
    "to_bfloat16",
    "trace",
]
