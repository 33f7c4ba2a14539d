import { connect, type Socket } from "node:net";

import { Decoder, Encoder } from "@msgpack/msgpack";

import { type ErrorCode, type ErrorFields, TensordError } from "./errors.js";
import { Framer } from "./framer.js";

const READ_BYTES = 256 * 1024;
const ENCODING = { useBigInt64: true, ignoreUndefined: true };

/** A request. It is built anew for each connection, because handles are checked against that. */
export interface Request<Result, Value> {
  method: string;
  body: (connection: Connection) => unknown;
  /** Must copy any bytes that it keeps. */
  convert: (result: Result, connection: Connection) => Value;
  /** It changes no name. */
  isRepeatable?: boolean;
  signal?: AbortSignal;
}

type Fault = ErrorFields & { code: ErrorCode; message: string };

function endpoint(address: string): { path: string } | { host: string; port: number } {
  if (address.startsWith("unix:")) return { path: address.slice("unix:".length) };
  const parts = /^(?:\[(.+)\]|([^/]+)):(\d+)$/.exec(address);
  if (!parts) throw new TypeError(`an address is unix:PATH, HOST:PORT or [IPV6]:PORT, not "${address}"`);
  return { host: parts[1] ?? parts[2], port: Number(parts[3]) };
}

/** One socket with any number of requests in flight. It takes them while it is still connecting. */
export class Connection {
  failure?: TensordError;
  readonly #socket: Socket;
  readonly #framer = new Framer();
  readonly #decoder = new Decoder();
  readonly #inFlight = new Map<number, (error?: TensordError, result?: unknown) => void>();
  #encoder = new Encoder(ENCODING);
  #lastId = 0;

  constructor(readonly address: string) {
    const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
    const callback = (count: number) => this.#receive(buffer.subarray(0, count));
    this.#socket = connect({ ...endpoint(address), noDelay: true, onread: { buffer, callback } });
    const lose = (why: string, cause?: Error) =>
      this.#fail(new TensordError("connection_failed", `no connection to ${address}: ${why}`, { cause }));
    this.#socket.on("error", (cause) => lose(cause.message, cause));
    this.#socket.on("end", () => lose("the daemon closed it"));
  }

  send<Result, Value>({ method, body, convert, signal }: Request<Result, Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.failure) throw this.failure;
      const id = (this.#lastId = (this.#lastId % 0xffffffff) + 1); // 0 is for errors of no request
      this.#write([0, id, method, [body(this)]]);
      const abort = () => {
        this.#cancel(id);
        reject(signal?.reason);
      };
      signal?.addEventListener("abort", abort, { once: true });
      this.#inFlight.set(id, (error, result) => {
        signal?.removeEventListener("abort", abort);
        if (error) reject(error);
        else if (!signal?.aborted) resolve(convert(result as Result, this));
      });
    });
  }

  /** Cancels the requests in flight: by name, which passes through a proxy, and by a reset of TCP. */
  close(failure: TensordError): void {
    if (this.failure) return;
    for (const id of this.#inFlight.keys()) this.#cancel(id);
    if (this.#inFlight.size > 0 && this.#socket.remoteFamily && !this.#socket.connecting) {
      this.#socket.resetAndDestroy();
    }
    this.#fail(failure);
  }

  #cancel(id: number): void {
    this.#write([2, "cancel", [{ id }]]);
  }

  #write(message: unknown): void {
    const bytes = this.#encoder.encodeSharedRef(message);
    // An encoder never shrinks, so a large message takes the buffer with it.
    const isLarge = bytes.length > READ_BYTES;
    if (isLarge) this.#encoder = new Encoder(ENCODING);
    this.#socket.write(isLarge ? bytes : Buffer.from(bytes));
  }

  #receive(chunk: Uint8Array): boolean {
    try {
      this.#framer.push(chunk, this.#deliver);
    } catch (cause) {
      const message = `cannot read a reply from ${this.address}: ${String(cause)}`;
      this.#fail(cause instanceof TensordError ? cause : new TensordError("protocol_error", message, { cause }));
    }
    return true;
  }

  readonly #deliver = (message: Uint8Array): void => {
    const [kind, id, fault, result] = this.#decoder.decode(message) as [number, number, Fault | null, unknown];
    const error = fault ? new TensordError(fault.code, fault.message, fault) : undefined;
    const settle = this.#inFlight.get(id);
    if (kind !== 1 || !settle) throw error ?? new Error("a message answers no request");
    settle(error, result);
    this.#inFlight.delete(id);
  };

  #fail(failure: TensordError): void {
    this.failure ??= failure;
    this.#socket.destroy();
    for (const settle of this.#inFlight.values()) settle(this.failure);
    this.#inFlight.clear();
  }
}
