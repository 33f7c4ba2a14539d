// tensord from Node with @msgpack/msgpack: npm install && node example.mjs [HOST:PORT]
import { connect } from "node:net";
import { decode, encode } from "@msgpack/msgpack";

const [host, port] = (process.argv[2] ?? "127.0.0.1:7654").split(":");
const socket = connect({ host, port, noDelay: true });
const chunks = socket[Symbol.asyncIterator]();

// The library's stream decoders copy all that they hold for each new chunk, so a large tensor takes
// quadratic time. This buffer doubles instead, and `decode` sees at once that a tensor's bytes are not all there.
async function receive() {
  for (let buffer = Buffer.alloc(0), length = 0; ; ) {
    const { value: chunk, done } = await chunks.next();
    if (done) throw new Error("the daemon closed the connection");
    if (length + chunk.length > buffer.length) buffer = Buffer.concat([buffer], 2 * length + chunk.length);
    length += chunk.copy(buffer, length);
    try {
      return decode(buffer.subarray(0, length));
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
  }
}

async function call(op, ...inputs) {
  socket.write(encode([0, 1, op, [{ inputs }]]));
  const [, , error, result] = await receive();
  if (error) throw Object.assign(new Error(error.message), error);
  return result.outputs[0];
}

const tensor = (shape, values) => ({ dtype: "float32", shape, data: new Float32Array(values) });
const a = tensor([2, 3], [1, 2, 3, 4, 5, 6]);
const b = tensor([3, 2], [0.5, 8, 9, 10, 11, 12.25]);

const { dtype, shape, data } = await call("matmul", a, b);
// `data` lies at any offset in the received bytes, and a Float32Array needs an aligned copy.
const values = new Float32Array(new Uint8Array(data).buffer);
console.log(`${dtype} [${shape.join(", ")}] [${values.join(", ")}]`);

try {
  await call("add", a, b);
} catch (error) {
  console.log(`${error.code}: ${error.message}`);
}
socket.end();
