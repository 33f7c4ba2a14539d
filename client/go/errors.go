package tensord

import (
	"context"
	"errors"
	"fmt"
)

// A Code is the kind of an [Error]. Test for one with [errors.Is].
type Code string

func (code Code) Error() string { return string(code) }

// The daemon's codes, which docs/protocol.md explains.
const (
	ErrParseError          Code = "parse_error"
	ErrUnauthenticated     Code = "unauthenticated"
	ErrUnknownOp           Code = "unknown_op"
	ErrInvalidRequest      Code = "invalid_request"
	ErrInvalidTensor       Code = "invalid_tensor"
	ErrPermissionDenied    Code = "permission_denied"
	ErrNotFound            Code = "not_found"
	ErrInvalidConfig       Code = "invalid_config"
	ErrDtypeMismatch       Code = "dtype_mismatch"
	ErrUnsupportedDtype    Code = "unsupported_dtype"
	ErrAxisOutOfBounds     Code = "axis_out_of_bounds"
	ErrDuplicateAxis       Code = "duplicate_axis"
	ErrAxisRoleConflict    Code = "axis_role_conflict"
	ErrShapeMismatch       Code = "shape_mismatch"
	ErrLimitExceeded       Code = "limit_exceeded"
	ErrOverloaded          Code = "overloaded"
	ErrDeadlineExceeded    Code = "deadline_exceeded"
	ErrCancelled           Code = "cancelled"
	ErrShuttingDown        Code = "shutting_down"
	ErrInvalidValue        Code = "invalid_value"
	ErrIndexOutOfBounds    Code = "index_out_of_bounds"
	ErrNotPositiveDefinite Code = "not_positive_definite"
	ErrSingularMatrix      Code = "singular_matrix"
	ErrNoConvergence       Code = "no_convergence"
	ErrKernelFault         Code = "kernel_fault"
)

// The client's own codes.
const (
	// ErrConnectionFailed says that the daemon cannot be reached, or that the connection is lost or closed.
	ErrConnectionFailed Code = "connection_failed"
	// ErrStaleHandle says that a handle's private name belongs to another connection, such as a lost one.
	ErrStaleHandle Code = "stale_handle"
	// ErrProtocolError says that the peer's bytes are not a tensord reply.
	ErrProtocolError Code = "protocol_error"
)

// An Error is the failure of a request.
type Error struct {
	Code    Code   `msgpack:"code"`
	Message string `msgpack:"message"`
	// Retryable says that the same request may succeed later.
	Retryable bool           `msgpack:"retryable"`
	Op        string         `msgpack:"op"`
	Details   map[string]any `msgpack:"details"`

	cause error
}

func (e *Error) Error() string { return fmt.Sprintf("tensord: %s: %s", string(e.Code), e.Message) }

// Unwrap gives the network's or the context's error, if one was the cause.
func (e *Error) Unwrap() error { return e.cause }

// Is matches the error's code. A deadline is the context's too, whichever side noticed it first.
func (e *Error) Is(target error) bool {
	return target == e.Code || e.Code == ErrDeadlineExceeded && target == context.DeadlineExceeded
}

func failure(code Code, format string, values ...any) *Error {
	err := fmt.Errorf(format, values...)
	return &Error{
		Code: code, Message: err.Error(), Retryable: code == ErrConnectionFailed, cause: errors.Unwrap(err),
	}
}

func contextError(ctx context.Context) *Error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return failure(ErrDeadlineExceeded, "%w", ctx.Err())
	}
	return failure(ErrCancelled, "%w", ctx.Err())
}
