// The widget's entry: puts an explorer's parts together.

import { addressName, keepInAddress } from "./address.js";
import { Clock } from "./clock.js";
import { controls, suggestions } from "./controls.js";
import { html } from "./dom.js";
import { Grab } from "./grab.js";
import { Live } from "./live.js";
import { stabilityMap } from "./map.js";
import { unpack } from "./measure.js";
import { plot } from "./plot.js";
import { readout } from "./readout.js";
import { Session } from "./session.js";
import { findSolver } from "./solvers.js";
import { Stage } from "./stage.js";
import { status } from "./status.js";
import { transport } from "./transport.js";
import { bindControls, controlModels, modelOf } from "./widgets.js";

/** A control may be on show where its explorer is not. */
export const initialize = ({ model }) => controlModels(model);

export async function render({ model, el, signal }) {
  const [spec, manager] = [model.get("_spec"), model.widget_manager];
  const renderer = await modelOf(manager, model.get("_renderer"));
  const models = await controlModels(model);
  const views = await Promise.all(models.map((control) => manager.create_view(control)));
  const session = new Session(spec, model.get("_shown").values, unpack(model.get("_shown").runs));
  const solver = findSolver(model, renderer, session);
  if (solver.kind === "page") session.addressName = await addressName(model);
  session.use(solver);
  const clock = new Clock(spec.seconds);
  const live = new Live(session, clock); // first, so that the solver works while the stage draws
  const stage = new Stage(session, clock, model.get("_scenery"), signal);
  const grab = new Grab(stage, live);

  const results = html("div", { class: "steel-results" }, spec.plots.map((_, i) => plot(i, session, clock, signal)), readout(session, signal));
  const settings = html("div", { class: "steel-settings" }, controls(session, views), stabilityMap(session, signal));
  const about = { role: "group", "aria-label": spec.title, "data-name": spec.name, "data-lm-suppress-shortcuts": "true" };
  const root = html("div", { class: "steel-explorer tex2jax_ignore mathjax_ignore", ...about },
    stage.element,
    transport(session, clock, live),
    suggestions(session, live),
    html("div", { class: "steel-body" }, results, settings, status(session, live)),
  );
  const showState = () => Object.assign(root.dataset, { state: session.running ? "running" : "ready", solver: session.solver.kind });
  session.on("status", showState);
  session.on("mode", () => root.classList.toggle("steel-live", Boolean(session.live)));
  session.on("settled", () => clock.playing && clock.seek(0));
  showState();
  root.parts = { session, clock, stage, live, grab }; // for tests and benchmarks
  el.append(root);
  bindControls(session, models, signal);

  const watcher = new IntersectionObserver((entries) => {
    const visible = entries.at(-1).isIntersecting;
    if (visible) solver.warm?.();
    clock.show(visible);
  });
  watcher.observe(root);
  if (solver.kind === "page") keepInAddress(session, root, signal);
  signal.addEventListener("abort", () => {
    watcher.disconnect();
    clock.show(false);
    live.stop();
    solver.close?.();
    for (const view of views) view.remove();
  });
  await stage.open(manager, renderer);
}
