// An explorer's state: where the controls stand, and the run that is shown. One run is in flight at a time, and the
// next is for the newest values, however many came between.

import { measure } from "./measure.js";

export const same = (a, b) => Object.keys(a).every((name) => a[name] === b[name]);

export class Session {
  #listeners = { values: [], result: [], status: [], settled: [] };
  #dragging = false;
  solver = null;
  ghost = null;
  error = "";
  running = false;

  constructor(spec, values, runs) {
    this.spec = spec;
    this.defaults = Object.fromEntries(spec.parameters.map((p) => [p.name, p.default]));
    this.values = values;
    this.first = this.result = measure(spec, values, runs);
  }

  on(event, listener) {
    this.#listeners[event].push(listener);
  }

  #emit(event) {
    for (const listener of this.#listeners[event]) listener();
  }

  /** `solver` has a `kind`, and either `run(values)` or the `reason` why there is none. */
  use(solver) {
    this.solver = solver;
    if (!solver.run) this.values = this.result.values;
    this.#emit("values");
    this.#emit("status");
  }

  /** Changes some values. The run from before a drag stays the ghost until `release`. */
  set(changes, dragging = false) {
    if (!this.solver?.run || same(changes, this.values)) return;
    if (!this.#dragging) this.ghost = this.result;
    this.#dragging = dragging;
    this.values = { ...this.values, ...changes };
    this.#emit("values");
    if (!this.running) this.#runNewest();
  }

  release() {
    if (this.#dragging && !this.running) this.#emit("settled");
    this.#dragging = false;
  }

  /** Shows a run that Python, or another view of the widget, asked for. */
  adopt(values, runs) {
    if (this.running) return;
    [this.ghost, this.values, this.error] = [this.result, values, ""];
    this.result = measure(this.spec, values, runs);
    for (const event of ["values", "result", "status"]) this.#emit(event);
  }

  async #runNewest() {
    this.running = true;
    this.#emit("status");
    for (let values; values !== this.values && this.solver.run; ) {
      values = this.values;
      try {
        this.result = measure(this.spec, values, await this.solver.run(values));
        this.error = "";
        this.#emit("result");
      } catch (error) {
        this.error = error.message;
      }
    }
    this.running = false;
    this.#emit("status");
    if (!this.#dragging) this.#emit("settled");
  }
}
