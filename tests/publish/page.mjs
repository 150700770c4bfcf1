// Gives node as much of a page as solver.js needs, loads it, and prints what the test's own code returns.
// usage: node page.mjs SOLVER.js BUNDLE < body-of-an-async-function
import { readFileSync } from "node:fs";
import { Worker as Thread } from "node:worker_threads";

// Node imports no blob's URL, so each is a data URL instead.
const BLOBS = `
  globalThis.Blob = class extends Blob {
    constructor(parts, options) {
      super(parts, options);
      this.parts = parts;
    }
  };
  URL.createObjectURL = ({ parts }) => "data:text/javascript," + encodeURIComponent(parts.join(""));`;

// Each answer also carries the size of the worker's WebAssembly memory.
const MESSAGES = `
  const { parentPort } = require("node:worker_threads");
  globalThis.postMessage = (data, transfer) =>
    loaded.then(({ kernel, kept }) =>
      parentPort.postMessage({ ...data, memory: kernel.memory.buffer.byteLength, kept: kept.size }, transfer));
  parentPort.on("message", (data) => globalThis.onmessage({ data }));`;

const answers = [];
globalThis.Worker = class {
  constructor(url) {
    this.thread = fetch(url)
      .then((response) => response.text())
      .then((source) => new Thread(BLOBS + source + MESSAGES, { eval: true }))
      .then((thread) =>
        thread.on("message", (data) => {
          answers.push({ memory: data.memory, kept: data.kept });
          this.onmessage({ data });
        }),
      );
  }
  postMessage(data) {
    this.thread.then((thread) => thread.postMessage(data));
  }
};
Object.defineProperty(globalThis, "navigator", { value: { hardwareConcurrency: Number(process.argv[4]) } });

(0, eval)(BLOBS + readFileSync(process.argv[2], "utf8"));
globalThis.steelSolver = await steelSolver;
const AsyncFunction = (async () => {}).constructor;
const body = new AsyncFunction("bundle", "answers", readFileSync(0, "utf8"));
const result = await body(readFileSync(process.argv[3]), answers);
const text = JSON.stringify(result, (_, value) => (value instanceof Float32Array ? Array.from(value) : value));
process.stdout.write(text, () => process.exit(0));
