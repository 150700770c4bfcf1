// A worker that holds one instance of the kernel. It answers each job from solver.js with a run or an error.
import { decodeProgram, runProgram } from "./engine.js";

export const programs = new Map();
export let kernel;
let leaves;

const actions = {
  async start(message) {
    leaves = message.leaves;
    kernel = (await WebAssembly.instantiate(message.module)).exports;
    kernel._initialize();
  },
  forget({ keys }) {
    for (const key of keys) programs.delete(key);
  },
  run({ key, program, values, ...extent }) {
    if (program) programs.set(key, decodeProgram(program));
    const run = runProgram(kernel, leaves, programs.get(key), values, extent);
    const buffers = Object.values(run).map((array) => array.data.buffer);
    postMessage({ run }, buffers);
  },
};

let queue = Promise.resolve();

/** Acts on a message once those before it are done. */
export function receive(message) {
  queue = queue.then(() => actions[message.action](message)).catch((error) => postMessage({ error: error.message }));
}
