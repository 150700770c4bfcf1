// Finds what can simulate for a session: the notebook's kernel, the page's own solver, or nothing.

import { unpack } from "./measure.js";

const NO_KERNEL = "The controls need a running kernel: run this cell again to use them.";

function kernelSolver(model, link, session) {
  let waiting = null;
  model.on("change:_shown", () => {
    const { request, values, runs } = model.get("_shown");
    if (request && request === waiting?.request) waiting.resolve(unpack(runs));
    else session.adopt(values, unpack(runs));
  });
  model.on("msg:custom", ({ request, error }) => request === waiting?.request && waiting.reject(new Error(error)));
  const solver = {
    kind: "kernel",
    run: (values) =>
      new Promise((resolve, reject) => {
        waiting = { request: Math.random().toString(36), resolve, reject };
        model.send({ request: waiting.request, values });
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
  return { kind: "page", warm: open, run: async (values) => (await open()).run(values), close: () => opened?.then((runner) => runner.close()) };
}

/** `link` is an ordinary widget's model from the same kernel: anywidget's own does not say whether that is alive. */
export function findSolver(model, link, session) {
  if (link.comm_live) return kernelSolver(model, link, session);
  if (model.get("_bundle")?.byteLength && globalThis.steelSolver) return pageSolver(model.get("_bundle"));
  const obstacle = model.get("_obstacle")?.replace(/\.$/, "");
  const reason = `This page can only replay this run. ${obstacle?.charAt(0).toUpperCase()}${obstacle?.slice(1)}. The controls work in the notebook.`;
  return { kind: "none", reason: obstacle ? reason : NO_KERNEL };
}
