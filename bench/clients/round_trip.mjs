// Prints the seconds that the Node client takes for an add of 16 elements. Arguments: the address, and seconds.
import { connect, Tensor } from "../../client/node/dist/index.js";

const client = await connect(process.argv[2]);
const x = new Tensor(new Float32Array(16).fill(2));

async function measure() {
  const start = performance.now();
  let calls = 0;
  for (; performance.now() - start < process.argv[3] * 1000; calls++) {
    if ((await client.add(x, x)).data[15] !== 4) throw new Error("a wrong sum");
  }
  return (performance.now() - start) / 1000 / calls;
}

for (let pass = 0; pass < 3; pass++) await measure(); // for the compiler
console.log(await measure());
client.close();
