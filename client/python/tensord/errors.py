"""One exception class per error code. Most also derive from the built-in that NumPy would raise."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.linalg import LinAlgError


class Error(Exception):
    """Any failure of a request. `retryable` says that the same request may succeed later."""

    code = "error"
    retryable = False

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
        self.op: str | None = None
        self.details: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message,), self.__dict__


class ParseError(Error):
    """The daemon could not read the bytes as MessagePack-RPC."""

    code = "parse_error"


class Unauthenticated(Error):
    """The daemon needs a token, and got none or a wrong one."""

    code = "unauthenticated"


class PermissionDenied(Error):
    """The token is the one that cannot change shared names."""

    code = "permission_denied"


class UnknownOp(Error):
    """The daemon has no such op or method."""

    code = "unknown_op"


class InvalidRequest(Error, ValueError):
    """A malformed body or graph, or the wrong number of inputs."""

    code = "invalid_request"


class InvalidTensor(Error, ValueError):
    """A tensor or a literal is malformed."""

    code = "invalid_tensor"


class NotFound(Error, LookupError):
    """No resident tensor, graph or shared memory has that name."""

    code = "not_found"


class InvalidConfig(Error, ValueError):
    """A setting is missing, unknown or senseless."""

    code = "invalid_config"


class DtypeMismatch(Error, TypeError):
    """The inputs differ in dtype, or a literal does not fit theirs."""

    code = "dtype_mismatch"


class UnsupportedDtype(Error, TypeError):
    """The op is not defined for this dtype."""

    code = "unsupported_dtype"


class AxisOutOfBounds(Error, ValueError, IndexError):
    """The tensor has no such axis."""

    code = "axis_out_of_bounds"


class DuplicateAxis(Error, ValueError):
    """An axis is listed twice."""

    code = "duplicate_axis"


class AxisRoleConflict(Error, ValueError):
    """An axis is both a batch and a contracting axis."""

    code = "axis_role_conflict"


class ShapeMismatch(Error, ValueError):
    """The shapes do not fit each other or the settings."""

    code = "shape_mismatch"


class LimitExceeded(Error):
    """The request can never fit the daemon's limits."""

    code = "limit_exceeded"


class Overloaded(Error):
    """The daemon's queue or memory is full just now."""

    code = "overloaded"


class DeadlineExceeded(Error, TimeoutError):
    """The daemon gave the request up at its deadline."""

    code = "deadline_exceeded"


class Cancelled(Error):
    """The request was cancelled."""

    code = "cancelled"


class ShuttingDown(Error):
    """The daemon is stopping and takes no new work."""

    code = "shutting_down"


class InvalidValue(Error, ValueError):
    """An element is outside the op's domain."""

    code = "invalid_value"


class IndexOutOfBounds(Error, IndexError):
    """An index is negative or too large."""

    code = "index_out_of_bounds"


class NotPositiveDefinite(Error, LinAlgError):
    """A matrix has no Cholesky factor."""

    code = "not_positive_definite"


class SingularMatrix(Error, LinAlgError):
    """A matrix has a zero pivot."""

    code = "singular_matrix"


class NoConvergence(Error, LinAlgError):
    """An iterative factorization did not converge."""

    code = "no_convergence"


class KernelFault(Error):
    """A kernel crashed. The daemon and the connection carry on."""

    code = "kernel_fault"


class ConnectionFailed(Error, ConnectionError):
    """The daemon cannot be reached, or the connection is lost or closed."""

    code = "connection_failed"
    retryable = True


class StaleHandle(NotFound):
    """The handle's private name went with a connection that the client has replaced."""

    code = "stale_handle"


class Timeout(Error, TimeoutError):
    """The client stopped waiting; the daemon may still be at work."""

    code = "timeout"


class ProtocolError(Error):
    """The peer's bytes are not a tensord reply."""

    code = "protocol_error"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def from_reply(error: object) -> Error:
    """The exception for a reply's error. A code from a newer daemon gives a plain `Error`."""
    if isinstance(error, str):
        code, _, message = error.partition(": ")
        error = {"code": code, "message": message}
    if not isinstance(error, Mapping) or not isinstance(error.get("code"), str):
        return ProtocolError(f"the reply's error has no code: {error!r:.200}")
    exception = _BY_CODE.get(error["code"], Error)(str(error.get("message", "")))
    exception.code = error["code"]
    exception.retryable = bool(error.get("retryable"))
    exception.op = error.get("op")
    exception.details = error.get("details") or {}
    return exception
