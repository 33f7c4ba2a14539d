// scripts/check-clients runs this on the installed package, and names the daemon and a model that doubles x.
/* global AbortController */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:net";
import { env } from "node:process";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { connect, Tensor } from "tensord";

const body = { inputs: ["s"], nodes: [{ op: "neg", inputs: ["s"], outputs: ["t"] }], outputs: ["t"] };
const ENDLESS = {
  nodes: [{ op: "while", inputs: ["x"], config: { cond: body, body }, outputs: ["y"] }],
  outputs: ["y"],
};

function withDaemon(title, check) {
  test(title, { timeout: 60_000 }, async () => {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const address = `127.0.0.1:${probe.address().port}`;
    await once(probe.close(), "close");
    const start = () => spawn(env.CHECK_DAEMON, ["--listen", address, "--workers", "2"], { env: {}, stdio: "ignore" });
    let daemon = start();
    const clients = [];
    const open = async (options) => {
      for (;;) {
        try {
          clients.push(await connect(address, options));
          return clients.at(-1);
        } catch (error) {
          if (!error.retryable || daemon.exitCode !== null) throw error;
          await sleep(10);
        }
      }
    };
    const stop = async (signal) => {
      daemon.kill(signal);
      await once(daemon, "exit");
    };
    const restart = async () => {
      await stop("SIGKILL");
      await sleep(200); // the server follows its supervisor
      daemon = start();
    };
    try {
      await check(await open(), { open, restart });
    } finally {
      for (const client of clients) client.close();
      await stop("SIGTERM");
    }
  });
}

withDaemon("ops take tensors, literals and settings", async (client) => {
  const a = new Tensor(Float32Array.of(0, 1, 2, 3, 4).subarray(1), [2, 2]);
  assert.deepEqual(await client.matmul(a, a), new Tensor(Float32Array.of(7, 10, 15, 22), [2, 2]));
  assert.deepEqual((await client.reduceSum(a, { axes: 1, keepdims: true })).shape, [2, 1]);
  const [values, indices] = await client.topK(Int8Array.of(1, 9, 5), 2);
  assert.deepEqual([values.as("int8"), indices.as("int64")], [Int8Array.of(9, 5), BigInt64Array.of(1n, 2n)]);
  assert.equal((await client.add(BigInt64Array.of(1n), 2n ** 62n)).data[0], 2n ** 62n + 1n);
  assert.deepEqual((await client.layerNorm([1, 1], { bias: [3, 4] })).data, Float64Array.of(3, 4));
  assert.equal((await client.conj(new Tensor(Float32Array.of(1, 2), [], "complex64"))).data[1], -2);
  assert.deepEqual((await client.zeros([0, 3])).shape, [0, 3]);
  await assert.rejects(client.add([1, 2], [1, 2, 3]), { code: "shape_mismatch", op: "add", retryable: false });
});

withDaemon("names and models", async (client, { open }) => {
  const x = await client.put("x", Float32Array.of(1, 2));
  const y = await client.store("y").add(x, 1);
  const model = await client.load("double", await readFile(env.CHECK_MODEL));
  assert.deepEqual(model.signature.inputs, [{ name: "x", dtype: "float32", shape: ["n"] }]);
  assert.deepEqual((await model.run({ x: y })).y.data, Float32Array.of(4, 6));
  await assert.rejects((await open()).neg(x), { code: "stale_handle" });
  assert.deepEqual([await client.drop(y), await client.drop("y")], [true, false]);
  assert.deepEqual((await client.list()).graphs, ["double"]);
});

withDaemon("pipelined replies of all sizes, and one of 100 MB", async (client) => {
  const sizes = [25_000_000, ...Array.from({ length: 3000 }, (_, at) => 1 + ((at * 37) % 5000))];
  const replies = await Promise.all(sizes.map((size) => client.iota([size], { dtype: "int32" })));
  assert.deepEqual(replies.map(({ data }) => data.at(-1) + 1), sizes);
  assert.equal((await client.reduceMax(replies[0])).data[0], sizes[0] - 1);
});

withDaemon("a deadline, a signal and close stop the work", async (client, { open }) => {
  const endless = await client.prepare("/endless", ENDLESS);
  await assert.rejects(endless.run({ x: 1 }, { deadlineMs: 20 }), { code: "deadline_exceeded" });
  const other = await open();
  const controller = new AbortController();
  for (const [stop, error] of [
    [() => controller.abort(), { name: "AbortError" }],
    [() => client.close(), { code: "connection_failed" }],
  ]) {
    const options = controller.signal.aborted ? {} : { signal: controller.signal };
    const running = client.store("/turn").run(endless, { x: 1 }, options);
    await client.ping();
    stop();
    await assert.rejects(running, error);
    await other.put("/turn", 1); // it waits for as long as the loop runs
  }
});

withDaemon("reconnecting repeats only what changes no name", async (plain, { open, restart }) => {
  const client = await open({ reconnectMs: 30_000 });
  const x = await client.put("x", [1, 2]);
  const endless = await client.prepare("/endless", ENDLESS);
  const read = assert.rejects(endless.run({ x: 1 }), { code: "not_found" });
  const write = assert.rejects(client.store("y").run(endless, { x: 1 }), { code: "connection_failed" });
  await client.ping();
  await Promise.all([restart(), read, write]);
  await client.put("x", [3, 4]);
  await assert.rejects(x.get(), { code: "stale_handle" });
  await assert.rejects(plain.ping(), { code: "connection_failed" });
});
