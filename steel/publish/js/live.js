// An experiment that goes on for as long as a reader plays with it, as steel/experiment/live.py is in a notebook.
import { Simulation } from "./engine.js";

export class LiveRun {
  #values;
  #saved = new Map();

  /** Each variant's plan gets an instance of the module to itself. */
  constructor(module, leaves, plans, values) {
    this.simulations = plans.map((plan) => {
      const kernel = new WebAssembly.Instance(module).exports;
      kernel._initialize();
      return new Simulation(kernel, leaves, plan);
    });
    this.#apply(values, true);
  }

  #apply(values, move) {
    for (const simulation of this.simulations) simulation.check(values); // so that a refusal leaves every variant as it was
    for (const simulation of this.simulations) simulation.set(values, { move });
    this.#values = values;
  }

  /** Each variant's frames at the times start + i / fps. `LiveRun.advance` in Python describes the rest. */
  advance({ start, frames, fps, values = {}, pulls = [], restore = null, save = null }) {
    if (restore !== null) this.simulations.forEach((simulation, i) => simulation.restore(this.#saved.get(restore)[i]));
    const changed = Object.entries(values).some(([name, value]) => value !== this.#values[name]);
    if (changed || restore !== null) this.#apply({ ...this.#values, ...values }, false);
    const runs = this.simulations.map((simulation, i) => {
      simulation.pull(pulls[i] ?? []);
      return simulation.record(start, frames, fps);
    });
    if (save !== null) this.#saved.set(save, this.simulations.map((simulation) => simulation.snapshot()));
    return runs;
  }
}
