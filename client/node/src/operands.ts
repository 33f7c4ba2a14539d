import type { Connection } from "./connection.js";
import { TensordError } from "./errors.js";
import { Tensor, type TypedArray } from "./tensor.js";

/** It takes the dtype of the other inputs. */
export type Literal = number | bigint | boolean | readonly Literal[];
/** An input. A bare typed array is a vector, and `{ref}` names a resident tensor. */
export type Operand = Tensor | TypedArray | Literal | Handle | { ref: string };
export type Scalar = number | bigint | boolean | readonly [re: number, im: number];
export type Ints = number | readonly number[];
export type Bounds = number | readonly (number | null)[];
export type Pairs = readonly (readonly [number, number])[];

export interface Abortable {
  /** Rejects the call with the signal's reason, and stops its work in the daemon. */
  signal?: AbortSignal;
}

export interface CallOptions extends Abortable {
  /** The daemon gives up this long after the request arrived, with `deadline_exceeded`. */
  deadlineMs?: number;
}

/** A name in the daemon. */
export class Handle {
  readonly #name: string;
  readonly #connection: Connection;

  /** @internal */
  constructor(name: string, connection: Connection) {
    this.#name = name;
    this.#connection = connection;
  }

  get name(): string {
    return this.#name;
  }

  /** @internal */
  nameOn(connection: Connection): string {
    if (connection === this.#connection || this.name.startsWith("/")) return this.name;
    const message = `"${this.name}" is private to a connection that was lost, or to another client`;
    throw new TensordError("stale_handle", message);
  }
}

export function nameOn(connection: Connection, what: Handle | string): string {
  return typeof what === "string" ? what : what.nameOn(connection);
}

/** Replaces the tensors and handles anywhere in a value by their forms in the protocol. */
export function toWire(connection: Connection, value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Tensor) return { dtype: value.dtype, shape: value.shape, data: value.data };
  if (ArrayBuffer.isView(value)) return toWire(connection, new Tensor(value as TypedArray));
  if (value instanceof Handle) return { ref: value.nameOn(connection) };
  if (Array.isArray(value)) return value.map((item) => toWire(connection, item));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toWire(connection, item)]));
}
