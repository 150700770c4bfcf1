// A worker that holds the kernel. It answers each job from solver.js with runs or an error.
import { decodePlan, Simulation } from "./engine.js";
import { LiveRun } from "./live.js";

// What the page has sent, by its key: plans, and live runs.
export const kept = new Map();
export let kernel;
let module, leaves;

function answer(runs) {
  postMessage({ runs }, runs.flatMap((run) => Object.values(run).map((array) => array.data.buffer)));
}

const actions = {
  async start(message) {
    ({ module, leaves } = message);
    kernel = (await WebAssembly.instantiate(module)).exports;
    kernel._initialize();
  },
  forget({ keys }) {
    for (const key of keys) kept.delete(key);
  },
  run({ key, load, values, frames = Infinity, ...part }) {
    if (load) kept.set(key, decodePlan(load));
    const plan = kept.get(key);
    const simulation = new Simulation(kernel, leaves, plan, part);
    simulation.set(values);
    const outputs = Object.keys(plan.outputs).filter((name) => name !== "pull_force");
    answer([simulation.record(0, Math.min(frames, plan.frames), plan.fps, outputs)]);
  },
  advance({ key, load, request }) {
    if (load) kept.set(key, new LiveRun(module, leaves, load.plans.map((plan) => decodePlan(structuredClone(plan))), load.values));
    answer(kept.get(key).advance(request));
  },
};

let queue = Promise.resolve();

/** Acts on a message once those before it are done. */
export function receive(message) {
  queue = queue.then(() => actions[message.action](message)).catch((error) => postMessage({ error: error.message }));
}
