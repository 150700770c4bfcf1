// A worker that holds one instance of the kernel. It answers each job from solver.js with a run or an error.
import { decodeProgram, runProgram } from "./engine.js";

const programs = new Map();
let kernel, leaves;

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

let turn = Promise.resolve();
globalThis.onmessage = ({ data }) => {
  turn = turn.then(() => actions[data.action](data)).catch((error) => postMessage({ error: error.message }));
};
