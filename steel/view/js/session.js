// An explorer's state: where the controls stand, and the run that is shown. One run is in flight at a time, and the
// next is for the newest values, however many came between.

import { measure } from "./measure.js";

export const same = (a, b) => Object.keys(a).every((name) => a[name] === b[name]);

/** The entries of `after` that differ from `before`. */
export const difference = (before, after) => Object.fromEntries(Object.entries(after).filter(([name, value]) => value !== before[name]));

export class Session {
  // "values" follows every change of the values, and "input" those that the controls' widgets have yet to hear of.
  // "frames" follows every change of what `shown` is while live, and "mode" a jump: into, out of or back within that.
  #listeners = { input: [], values: [], result: [], status: [], solver: [], released: [], settled: [], frames: [], mode: [] };
  #deferred = false;
  #dragging = false;
  solver = null;
  ghost = null;
  live = null; // the trace of the scene that the reader has taken over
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

  #emit(event, detail) {
    for (const listener of this.#listeners[event]) listener(detail);
  }

  get shown() {
    return this.live ?? this.result;
  }

  showLive(trace, jumped = false) {
    this.live = trace;
    for (const event of jumped ? ["mode", "frames"] : ["frames"]) this.#emit(event);
  }

  /**
   * `solver` has a `kind`, and either the `reason` why it cannot simulate, or `run(values)`, which gives `{values, runs}`,
   * and `live(values)`, which gives `{advance, close}`.
   */
  use(solver) {
    this.solver = solver;
    if (!solver.run) this.#emit("input", (this.values = this.result.values));
    for (const event of ["solver", "values", "status"]) this.#emit(event);
  }

  /** Changes some values. The run from before a drag stays the ghost until `release`. */
  set(changes, dragging = false) {
    if (!this.solver?.run || same(changes, this.values)) return;
    if (!this.#dragging) this.ghost = this.result;
    this.#dragging = dragging;
    const before = this.values;
    this.values = { ...before, ...changes };
    this.#emit("input", difference(before, this.values));
    this.#emit("values");
    this.#deferred = Boolean(this.live && dragging); // the live scene has the solver to itself until the drag ends
    if (!this.running && !this.#deferred) this.#runNewest();
  }

  release() {
    if (this.#deferred && !this.running) this.#runNewest();
    this.#deferred = false;
    if (this.#dragging && !this.running) this.#emit("settled");
    this.#dragging = false;
    this.#emit("released");
  }

  /** Shows a run, or an error, that Python or another view of the widget asked for. */
  adopt({ values, runs, error = "", request }) {
    if (this.running) return;
    [this.values, this.error] = [values, error];
    if (runs) [this.ghost, this.result] = [this.result, measure(this.spec, values, runs)];
    if (request) this.#emit("input", values);
    for (const event of ["values", "result", "status"]) this.#emit(event);
  }

  async #runNewest() {
    this.running = true;
    this.#emit("status");
    for (let asked; !(asked && same(asked, this.values)) && this.solver.run && !(asked && this.#deferred); ) {
      asked = this.values;
      try {
        const { values, runs } = await this.solver.run(asked);
        if (!same(values, asked)) {
          // An observer in Python has moved a control too.
          [asked, this.values] = [values, { ...values, ...difference(asked, this.values) }];
          this.#emit("values");
        }
        this.result = measure(this.spec, values, runs);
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
