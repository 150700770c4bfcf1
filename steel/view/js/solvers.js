// Finds what can simulate for a session: the notebook's kernel, the page's own solver, or nothing.

import { typed, unpack } from "./measure.js";
import { difference } from "./session.js";

const NO_KERNEL = "The controls and grabbing need a running kernel: run this cell again to use them.";
const REPLAY = "This is a replay file, which holds poses and no model to simulate.";

/** A live run in the kernel, which answers its requests in order. steel/view/live_runs.py is the other side. */
function kernelLive(model, values) {
  const [key, waiting] = [Math.random().toString(36), []];
  let opening = { open: values };
  const receive = ({ live, runs, error }, buffers) => {
    if (live !== key) return;
    const { resolve, reject } = waiting.shift();
    let next = 0;
    if (error) reject(new Error(error));
    else resolve(runs.map((run) => Object.fromEntries(run.map(([name, shape]) => [name, { shape, data: typed(Float32Array, buffers[next++]) }]))));
  };
  model.on("msg:custom", receive);
  return {
    advance: (request) =>
      new Promise((resolve, reject) => {
        waiting.push({ resolve, reject });
        model.send({ live: key, ...opening, advance: request });
        opening = {};
      }),
    close(isAlive) {
      model.off("msg:custom", receive);
      if (isAlive) model.send({ live: key });
    },
  };
}

function kernelSolver(model, link, session) {
  let waiting = null;
  let inKernel = model.get("_shown").values;
  const receive = (answer) => {
    inKernel = answer.values;
    if (!answer.request || answer.request !== waiting?.request) session.adopt(answer);
    else if (answer.error) waiting.reject(new Error(answer.error));
    else waiting.resolve(answer);
  };
  model.on("change:_shown", () => receive({ ...model.get("_shown"), runs: unpack(model.get("_shown").runs) }));
  model.on("msg:custom", (answer) => answer.live || receive(answer));
  const solver = {
    kind: "kernel",
    live(values) {
      const { advance, close } = kernelLive(model, values);
      return { advance, close: () => close(link.comm_live) };
    },
    run: (values) =>
      new Promise((resolve, reject) => {
        waiting = { request: Math.random().toString(36), resolve, reject };
        model.send({ request: waiting.request, values: difference(inKernel, values) });
      }),
  };
  const changed = () => {
    if (!link.comm_live) waiting?.reject(new Error("The kernel stopped."));
    session.use(link.comm_live ? solver : { kind: "none", reason: NO_KERNEL });
  };
  link.on("comm_live_update", changed);
  return { ...solver, close: () => link.off("comm_live_update", changed) };
}

function pageSolver(bundle) {
  let opened;
  const open = () => (opened ??= globalThis.steelSolver.then((solver) => solver.open(bundle)));
  const run = async (values) => ({ values, runs: await (await open()).run(values) });
  const live = (values) => {
    const started = open().then((runner) => runner.live(values));
    return { advance: async (request) => (await started).advance(request), close: () => started.then((scene) => scene.close()) };
  };
  return { kind: "page", warm: open, run, live, close: () => opened?.then((runner) => runner.close()) };
}

/** `link` is an ordinary widget's model from the same kernel: anywidget's own does not say whether that is alive. */
export function findSolver(model, link, session) {
  if (model.get("_spec").replay) return { kind: "none", reason: REPLAY };
  if (link.comm_live) return kernelSolver(model, link, session);
  if (model.get("_bundle")?.byteLength && globalThis.steelSolver) return pageSolver(model.get("_bundle"));
  const obstacle = model.get("_obstacle")?.replace(/\.$/, "");
  const reason = `This page can only replay this run. ${obstacle?.charAt(0).toUpperCase()}${obstacle?.slice(1)}. The controls and grabbing work in the notebook.`;
  return { kind: "none", reason: obstacle ? reason : NO_KERNEL };
}
