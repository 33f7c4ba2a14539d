/** The daemon's codes, which docs/protocol.md explains, and then the client's own. */
export type ErrorCode =
  | "parse_error"
  | "unauthenticated"
  | "unknown_op"
  | "invalid_request"
  | "invalid_tensor"
  | "permission_denied"
  | "not_found"
  | "invalid_config"
  | "dtype_mismatch"
  | "unsupported_dtype"
  | "axis_out_of_bounds"
  | "duplicate_axis"
  | "axis_role_conflict"
  | "shape_mismatch"
  | "limit_exceeded"
  | "overloaded"
  | "deadline_exceeded"
  | "cancelled"
  | "shutting_down"
  | "invalid_value"
  | "index_out_of_bounds"
  | "not_positive_definite"
  | "singular_matrix"
  | "no_convergence"
  | "kernel_fault"
  | "connection_failed"
  | "stale_handle"
  | "protocol_error";

export interface ErrorFields {
  retryable?: boolean;
  op?: string;
  details?: Record<string, unknown>;
  cause?: unknown;
}

/** The failure of a request. Match on `code`. */
export class TensordError extends Error {
  override readonly name = "TensordError";
  /** The same request may succeed later. */
  readonly retryable: boolean;
  readonly op?: string;
  readonly details: Record<string, unknown>;

  constructor(
    readonly code: ErrorCode,
    message: string,
    fields: ErrorFields = {},
  ) {
    super(message, fields);
    this.retryable = fields.retryable ?? code === "connection_failed";
    this.op = fields.op;
    this.details = fields.details ?? {};
  }
}
