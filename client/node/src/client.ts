import { Channel } from "./channel.js";
import type { Connection, Request } from "./connection.js";
import { type Abortable, type CallOptions, Handle, nameOn, type Operand, toWire } from "./operands.js";
import { Ops } from "./ops.js";
import { type DType, type Output, type Tensor, toTensor } from "./tensor.js";

const QUERIES = new Set(["ping", "info", "stats", "ops", "list", "describe"]);

export interface ConnectOptions extends Abortable {
  /** By default TENSORD_TOKEN. */
  token?: string;
  /** How long to try to open a lost connection again. By default it stays lost. */
  reconnectMs?: number;
}

export interface ModelOptions extends Abortable {
  /** Waiting runs may go as one of up to this many rows. */
  batch?: number;
}

/** An input or an output of a model. A free extent is its name or null. */
export interface Port {
  name: string;
  dtype: DType | null;
  shape: (number | string | null)[] | null;
}

export interface Signature {
  inputs: Port[];
  outputs: Port[];
  /** A classifier's labels. */
  classes?: (string | number)[];
}

/** Many ops that run as one request. A string among a node's inputs names a value. */
export interface Graph {
  nodes: { op: string; inputs: (string | Operand | null)[]; config?: object; outputs: string[] }[];
  outputs: string[];
  constants?: Record<string, Operand>;
}

export interface Listing {
  tensors: { name: string; dtype: DType; shape: number[]; bytes: number }[];
  graphs: string[];
}

/** Connects to unix:PATH or HOST:PORT, by default TENSORD_ADDRESS or 127.0.0.1:7654. */
export async function connect(address?: string, options: ConnectOptions = {}): Promise<Client> {
  const channel = new Channel(
    address || process.env.TENSORD_ADDRESS || "127.0.0.1:7654",
    (options.token ?? process.env.TENSORD_TOKEN) || undefined,
    options.reconnectMs ?? 0,
  );
  await channel.open(options.signal);
  return new Client(channel);
}

/** The ops and `run`, with outputs of one kind. */
export class Calls<T> extends Ops<T> {
  readonly #channel: Channel;
  readonly #convert: (output: Output, connection: Connection) => T;
  readonly #store?: string[];

  /** @internal */
  constructor(channel: Channel, convert: (output: Output, connection: Connection) => T, store?: string[]) {
    super();
    this.#channel = channel;
    this.#convert = convert;
    this.#store = store;
  }

  call(
    op: string,
    inputs: readonly (Operand | undefined)[],
    config?: Record<string, unknown>,
    options: CallOptions = {},
  ): Promise<T[]> {
    while (inputs.length > 0 && inputs[inputs.length - 1] === undefined) inputs = inputs.slice(0, -1);
    const store = this.#store;
    return this.#channel.send({
      method: op,
      body: (on) => ({ inputs: toWire(on, inputs), config, store, deadline_ms: deadlineOf(options) }),
      convert: (result: { outputs: Output[] }, on) => result.outputs.map((each) => this.#convert(each, on)),
      isRepeatable: !store,
      signal: options.signal,
    });
  }

  /** Runs a model or a prepared graph, and gives its outputs by name. */
  run(model: Model, inputs: Record<string, Operand>, options: CallOptions = {}): Promise<Record<string, T>> {
    const store = this.#store;
    return this.#channel.send({
      method: "run",
      body: (on) => ({
        graph: model.nameOn(on),
        inputs: toWire(on, inputs),
        store,
        deadline_ms: deadlineOf(options),
      }),
      convert: (result: { outputs: Output[] }, on) =>
        Object.fromEntries(
          result.outputs.map((each, at) => [
            each.name ?? model.signature.outputs[at]?.name ?? at,
            this.#convert(each, on),
          ]),
        ),
      isRepeatable: !store,
      signal: options.signal,
    });
  }
}

function deadlineOf({ deadlineMs }: CallOptions): number | undefined {
  return deadlineMs === undefined ? undefined : Math.ceil(deadlineMs);
}

/** A connection to a daemon. Calls are sent in the order made, and are in flight together. */
export class Client extends Calls<Tensor> {
  readonly #channel: Channel;

  /** @internal */
  constructor(channel: Channel) {
    super(channel, toTensor);
    this.#channel = channel;
  }

  /** Cancels the unanswered requests, and has the daemon free the private names. */
  close(): void {
    this.#channel.close();
  }

  /** The ops with outputs that stay in the daemon, under one name each. */
  store(name: string, ...more: string[]): Calls<Resident> {
    return new Calls(this.#channel, (output, on) => new Resident(this, output, on), [name, ...more]);
  }

  /** Keeps a tensor in the daemon. A name that starts with / is shared by all connections. */
  put(name: string, tensor: Operand, options: Abortable & { ttlMs?: number; pack?: boolean } = {}): Promise<Resident> {
    return this.#channel.send({
      method: "put",
      body: (on) => ({ name, tensor: toWire(on, tensor), ttl_ms: options.ttlMs, pack: options.pack }),
      convert: (output: Output, on) => new Resident(this, output, on),
      signal: options.signal,
    });
  }

  /** Fetches a resident tensor. */
  get(tensor: Resident | string, { signal }: Abortable = {}): Promise<Tensor> {
    return this.#channel.send({
      method: "get",
      body: (on) => ({ name: nameOn(on, tensor) }),
      convert: (result: { outputs: Output[] }) => toTensor(result.outputs[0]),
      isRepeatable: true,
      signal,
    });
  }

  /** Frees a resident tensor, a graph or a model, and says whether it was there. */
  drop(what: Handle | string, { signal }: Abortable = {}): Promise<boolean> {
    return this.#channel.send({
      method: "drop",
      body: (on) => ({ name: nameOn(on, what) }),
      convert: (result: { dropped: boolean }) => result.dropped,
      signal,
    });
  }

  list(prefix?: string, options?: Abortable): Promise<Listing> {
    return this.request("list", { prefix }, options);
  }

  /** Sends the bytes of an ONNX file. `files` has its external data, by the paths that it states. */
  load(
    name: string,
    onnx: Uint8Array,
    { files, batch, signal }: ModelOptions & { files?: Record<string, Uint8Array> } = {},
  ): Promise<Model> {
    return this.#model(name, { method: "load", body: () => ({ name, onnx, files, batch }), signal });
  }

  /** Has the daemon check and keep a graph. Each name that nothing defines is an input. */
  async prepare(name: string, graph: Graph, { batch, signal }: ModelOptions = {}): Promise<Model> {
    const body = (on: Connection) => toWire(on, { ...graph, name, batch });
    await this.#channel.send({ method: "prepare", body, convert: () => {}, signal });
    return this.model(name, { signal });
  }

  /** A handle to a model or a graph that is already in the daemon. */
  model(name: string, { signal }: Abortable = {}): Promise<Model> {
    return this.#model(name, { method: "describe", body: () => ({ name }), isRepeatable: true, signal });
  }

  async ping(options?: Abortable): Promise<void> {
    await this.request("ping", {}, options);
  }

  /** Any method, with its body and its result as the protocol has them. */
  request<Result = unknown>(method: string, body: object = {}, { signal }: Abortable = {}): Promise<Result> {
    const convert = (result: unknown) => ownBytes(result) as Result;
    return this.#channel.send({ method, body: () => body, convert, isRepeatable: QUERIES.has(method), signal });
  }

  #model(name: string, request: Omit<Request<Signature, Model>, "convert">): Promise<Model> {
    const convert = (signature: Signature, on: Connection) => new Model(this, name, signature, on);
    return this.#channel.send({ ...request, convert });
  }
}

function ownBytes(value: unknown): unknown {
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(ownBytes);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, ownBytes(item)]));
}

/** A tensor that stays in the daemon. */
export class Resident extends Handle {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly #client: Client;

  /** @internal */
  constructor(client: Client, output: Output, connection: Connection) {
    super(output.ref, connection);
    this.#client = client;
    this.dtype = output.dtype;
    this.shape = output.shape;
  }

  /** Fetches the contents. */
  get(options?: Abortable): Promise<Tensor> {
    return this.#client.get(this, options);
  }
}

/** An ONNX model or a prepared graph in the daemon. */
export class Model extends Handle {
  readonly signature: Signature;
  readonly #client: Client;

  /** @internal */
  constructor(client: Client, name: string, signature: Signature, connection: Connection) {
    super(name, connection);
    this.#client = client;
    this.signature = signature;
  }

  /** Gives the outputs by name. */
  run(inputs: Record<string, Operand>, options?: CallOptions): Promise<Record<string, Tensor>> {
    return this.#client.run(this, inputs, options);
  }
}
