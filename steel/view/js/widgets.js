// Keeps a session's values and its parameters' ipywidgets models in step.

import { adaptViews } from "./slider.js";

export const modelOf = (manager, reference) => manager.get_model(reference.replace("IPY_MODEL_", ""));

/** The model of each parameter's control, from the explorer's own. */
export const controlModels = (explorer) =>
  Promise.all(
    explorer.get("_spec").parameters.map(async (p) => {
      const model = await modelOf(explorer.widget_manager, explorer.get("_controls")[p.name]);
      if (p.kind === "slider") adaptViews(model, p);
      return model;
    }),
  );

const valueOf = (p, model) => (p.kind === "slider" ? model.get("value") : p.values[model.get("index")]);
const stateFor = (p, value) => (p.kind === "slider" ? { value } : { index: p.values.indexOf(value) });

/**
 * The session's changes reach a kernel in its request for a run, all together, so they are set here as state that needs
 * no sending. A kernel runs whatever else changes a model. On a page, the session does.
 */
export function bindControls(session, models, signal) {
  const { parameters } = session.spec;
  parameters.forEach((p, i) => {
    const model = models[i];
    const changed = (_, __, { updated_view: chosenHere } = {}) => {
      const value = valueOf(p, model);
      if (value !== undefined && (chosenHere || session.solver.kind === "page")) session.set({ [p.name]: value }, model.dragging);
    };
    const events = { "change:value change:index": changed, release: () => session.release() };
    model.on(events);
    signal.addEventListener("abort", () => model.off(events));
  });
  session.on("input", (changes) =>
    parameters.forEach((p, i) => {
      // Setting a model from within its own change, even to the same value, keeps that change from its views.
      if (p.name in changes && changes[p.name] !== valueOf(p, models[i])) models[i].set_state(stateFor(p, changes[p.name]));
    }),
  );

  let switchedOff = [];
  const followSolver = () => {
    for (const model of switchedOff) model.set_state({ disabled: false });
    switchedOff = session.solver.run ? [] : models.filter((model) => !model.get("disabled"));
    for (const model of switchedOff) model.set_state({ disabled: true });
  };
  session.on("solver", followSolver);
  followSolver();
  // A jslink may have moved a control since Python ran.
  if (session.solver.kind === "page") session.set(Object.fromEntries(parameters.map((p, i) => [p.name, valueOf(p, models[i])])));
}
