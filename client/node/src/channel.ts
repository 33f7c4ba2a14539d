import { setTimeout as sleep } from "node:timers/promises";

import { Connection, type Request } from "./connection.js";
import { TensordError } from "./errors.js";

const PAUSE_MS = 50;
const MAX_REPEATS = 2; // the request may be what brings the daemon down

/** The current connection, and the rules for replacing it. */
export class Channel {
  #connection?: Connection;
  #candidate?: Connection;
  #closed?: TensordError;
  /** The calls that wait for a connection, in the order made. */
  #waiting?: Set<(outcome: Connection | Error) => void>;

  constructor(
    readonly address: string,
    readonly token: string | undefined,
    readonly reconnectMs: number,
  ) {}

  /** Opens a connection, and makes sure that a daemon serves it. */
  async open(signal?: AbortSignal): Promise<Connection> {
    const fresh = (this.#candidate = new Connection(this.address));
    try {
      await fresh.send({ method: "hello", body: () => ({ token: this.token }), convert: () => {}, signal });
    } catch (error) {
      fresh.close(new TensordError("connection_failed", `${this.address} did not accept the client`));
      throw error;
    }
    return (this.#connection = fresh);
  }

  close(): void {
    this.#closed ??= new TensordError("connection_failed", `the client of ${this.address} is closed`);
    this.#candidate?.close(this.#closed);
    this.#connection?.close(this.#closed);
  }

  send<Result, Value>(request: Request<Result, Value>): Promise<Value> {
    return request.isRepeatable && this.reconnectMs > 0 ? this.#repeat(request) : this.#sendOnce(request);
  }

  async #repeat<Result, Value>(request: Request<Result, Value>): Promise<Value> {
    let giveUp: number | undefined;
    for (let repeats = 0; ; ) {
      try {
        return await this.#sendOnce(request);
      } catch (error) {
        giveUp ??= Date.now() + this.reconnectMs;
        if (!(error instanceof TensordError)) throw error;
        if (error.code === "shutting_down" && Date.now() < giveUp) await sleep(PAUSE_MS);
        else if (error !== this.#connection?.failure || !error.retryable || repeats++ === MAX_REPEATS) throw error;
      }
    }
  }

  #sendOnce<Result, Value>(request: Request<Result, Value>): Promise<Value> {
    const current = this.#connection;
    if (this.#closed) return Promise.reject(this.#closed);
    if (current && !this.#waiting && !(current.failure && this.reconnectMs > 0)) return current.send(request);
    return new Promise((resolve, reject) => {
      const { signal } = request;
      signal?.throwIfAborted();
      const waiting = this.#waiting ?? new Set();
      const abort = () => {
        waiting.delete(resume);
        reject(signal?.reason);
      };
      const resume = (outcome: Connection | Error) => {
        signal?.removeEventListener("abort", abort);
        if (outcome instanceof Connection) resolve(outcome.send(request));
        else reject(outcome);
      };
      signal?.addEventListener("abort", abort, { once: true });
      waiting.add(resume);
      if (this.#waiting) return;
      this.#waiting = waiting;
      void this.#reconnect(waiting).then((outcome) => {
        this.#waiting = undefined;
        for (const each of waiting) each(outcome);
      });
    });
  }

  async #reconnect(waiting: ReadonlySet<unknown>): Promise<Connection | Error> {
    const patience = AbortSignal.timeout(Math.min(Math.ceil(this.reconnectMs), 2 ** 31 - 1));
    let last = new TensordError("connection_failed", `${this.address} did not answer in ${this.reconnectMs} ms`);
    while (!patience.aborted && !this.#closed) {
      try {
        return await this.open(patience);
      } catch (error) {
        if (patience.aborted) break;
        if (!(error instanceof TensordError && error.retryable) || waiting.size === 0) return error as Error;
        last = error;
      }
      await sleep(PAUSE_MS);
    }
    return this.#closed ?? last;
  }
}
