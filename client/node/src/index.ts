export { Client, connect, Model, Resident } from "./client.js";
export type { Calls, ConnectOptions, Graph, Listing, ModelOptions, Port, Signature } from "./client.js";
export { type ErrorCode, TensordError } from "./errors.js";
export type { Abortable, CallOptions, Handle, Literal, Operand } from "./operands.js";
export type { Ops } from "./ops.js";
export { type DType, Tensor, type TypedArray } from "./tensor.js";
