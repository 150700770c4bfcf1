// A plan of a bundle (steel/experiment/bundle.py) and its state, which persist in the WebAssembly kernel. It has the
// calls of steel/simulation/batch.py, and only moves numbers: the physics is all in the kernel.
import { checkedConstants, makeRoomForDelays, restoreControllers, saveControllers } from "./controllers.js";
import { checkedNumbers, sampleInputs } from "./inputs.js";
import { Arguments } from "./memory.js";
import { Room } from "./room.js";

const FLAGS = { diverged_at: "status.diverged_at", energy_gain: "status.energy_gain", overflow: "scene.memory.overflow" };
const timeOf = ({ epoch, steps, dt }) => epoch + steps * dt;

/** Turns a plan's base64 into bytes, once. */
export function decodePlan(plan) {
  for (const argument of Object.values(plan.arguments)) {
    if (argument.data) argument.data = Uint8Array.from(atob(argument.data), (letter) => letter.charCodeAt(0));
  }
  return plan;
}

export class Simulation {
  #kernel;
  #plan;
  #arguments;
  #room;
  #timers;
  #values = {};
  #worlds;

  /** Only the worlds of one `part` out of `parts` are run, and what the others would write stays zero. */
  constructor(kernel, leaves, plan, { part = 0, parts = 1 } = {}) {
    [this.#kernel, this.#plan, this.#arguments] = [kernel, plan, new Arguments(kernel, leaves)];
    this.#timers = Array.from({ length: plan.worlds }, () => ({ epoch: 0, steps: 0, dt: plan.dt }));
    this.#worlds = [part, part + 1].map((k) => Math.floor((k * plan.worlds) / parts));
    for (const leaf of leaves) this.#put(leaf);
    this.#put("scene.layout.first_world", { value: this.#worlds[0] });
    this.#room = new Room(plan, this.#arguments);
    for (const name of plan.state) {
      if (plan.sharesLinks) this.#arguments.put(`scene.result.${name}`, plan.arguments[`scene.state.${name}`]);
      else this.#arguments.alias(`scene.result.${name}`, `scene.state.${name}`);
    }
  }

  /** The numbers of each write, or else an error that says why these values cannot run. */
  check(values) {
    checkedConstants(this.#plan.controllers, values);
    return this.#plan.writes.map((write) => checkedNumbers(write, values));
  }

  /** Takes the values of an experiment's parameters. Those that set the start also `move` the state there. */
  set(values, { move = true } = {}) {
    const { writes, state } = this.#plan;
    const checked = this.check(values);
    writes.forEach(({ name, leaf, entries, at }, i) => {
      const isFlag = this.#plan.arguments[leaf].itemBytes === 1;
      for (const target of move && state.includes(name) ? [leaf, `scene.state.${name}`] : [leaf]) {
        const array = this.#arguments.view(target, isFlag ? Uint8Array : Float32Array);
        at.forEach((place, k) => (array[place] = isFlag ? checked[i][k] > 0.5 : checked[i][k]));
      }
      if (name === "dt") entries.forEach((world, k) => this.#setStep(world, checked[i][k]));
    });
    const registers = this.#arguments.view("controllers.registers", Float64Array);
    for (const [register, number] of checkedConstants(this.#plan.controllers, values)) registers[register] = number;
    makeRoomForDelays(this.#plan.controllers, this.#arguments, this.#timers);
    this.#values = values;
    // The energy has changed by no work, so each world's balance opens anew: its first two fields say so.
    const balance = this.#arguments.view("status.balance", Int32Array);
    for (let i = 0; i < balance.length; i += balance.length / this.#plan.worlds) balance.fill(0, i, i + 2);
  }

  /** Replaces the pulls. Each is {body, point, target, stiffness, damping, max_force}, as in scene.Pull. */
  pull(pulls) {
    const [numbers, links] = [Float32Array, Int32Array].map((Kind) => this.#arguments.view("scene.pulls", Kind).fill(0));
    for (const { body, point, target, stiffness, damping, max_force } of pulls.filter(({ body }) => this.#plan.links[body])) {
      const [world, link] = this.#plan.links[body];
      const first = (world * numbers.length) / this.#plan.worlds;
      links[first] = link;
      numbers.set([...point, ...target, stiffness, damping, max_force], first + 1);
    }
  }

  step(count) {
    this.#withRoom(() => this.#launch(count));
    for (const timer of this.#timers) timer.steps += count;
  }

  /** A copy of `joint_q`, `joint_qd`, `body_q` or `body_qd`. */
  state(name) {
    this.step(0);
    return this.#arguments.view(`scene.state.${name}`).slice();
  }

  /** Steps on through the times start + i / fps, and returns the outputs at each and the flags: {name: {shape, data}}. */
  record(start, frames, fps, names = Object.keys(this.#plan.outputs)) {
    const { outputs, maxSteps, worlds } = this.#plan;
    const least = (of) => this.#timers.reduce((found, timer) => Math.min(found, of(timer)), Infinity);
    const [seconds, dt] = [start + (frames - 1) / fps - least(timeOf), least((timer) => timer.dt)];
    if (seconds / dt > maxSteps) throw new Error(`${seconds} s at dt=${dt} is more than the limit of ${maxSteps} steps.`);

    const run = this.#withRoom(() => {
      try {
        for (const name of names) this.#put(`out.${name}`, { shape: [frames, outputs[name][0]] });
        this.#put("clock.start", { value: start });
        this.#put("clock.fps", { value: fps });
        this.#launch(Math.max(Math.floor(seconds / dt) + 2, 0));
        const copy = (name) => ({ shape: [frames, ...outputs[name]], data: this.#arguments.view(`out.${name}`).slice() });
        return Object.fromEntries(names.map((name) => [name, copy(name)]));
      } finally {
        for (const name of names) this.#put(`out.${name}`);
      }
    });
    this.#timers.forEach((timer, world) => {
      timer.steps += Math.max(Math.round((run.t.data[(frames - 1) * worlds + world] - timeOf(timer)) / timer.dt), 0);
    });
    for (const name of Object.keys(this.#plan.constant).filter((name) => run[name])) this.#addConstantRows(run[name], name);
    for (const [name, leaf] of Object.entries(FLAGS)) {
      const data = new Float32Array(worlds);
      data.set(this.#arguments.view(leaf, name === "overflow" ? Uint8Array : Float32Array).subarray(...this.#worlds), this.#worlds[0]);
      run[name] = { shape: [worlds], data };
    }
    return run;
  }

  snapshot() {
    const arrays = this.#room.save(this.#plan.persistent);
    return { arrays, controllers: saveControllers(this.#arguments), timers: structuredClone(this.#timers) };
  }

  restore({ arrays, controllers, timers }) {
    restoreControllers(this.#plan.controllers, this.#arguments, controllers);
    this.#room.restore(arrays);
    const now = this.#timers;
    this.#timers = structuredClone(timers);
    now.forEach(({ dt }, world) => this.#setStep(world, dt));
  }

  #put(leaf, changes = {}) {
    this.#arguments.put(leaf, { ...this.#plan.arguments[leaf], ...changes });
  }

  #withRoom(launch) {
    return this.#room.enoughFor(() => this.#arguments.temporarily(launch));
  }

  #setStep(world, dt) {
    if (dt !== this.#timers[world].dt) this.#timers[world] = { epoch: timeOf(this.#timers[world]), steps: 0, dt };
  }

  #launch(steps) {
    this.#arguments.put("inputs.values", sampleInputs(this.#plan, this.#values, this.#timers, steps));
    this.#put("clock.steps", { value: steps });
    for (const leaf of ["clock.step", "clock.frame"]) this.#arguments.view(leaf).fill(0);
    this.#kernel.launch(this.#worlds[1] - this.#worlds[0]);
    for (const name of this.#plan.sharesLinks ? this.#plan.state : []) {
      this.#arguments.view(`scene.state.${name}`).set(this.#arguments.view(`scene.result.${name}`));
    }
    const singular = this.#arguments.view("scene.memory.singular", Int32Array);
    if (singular.some(Boolean)) {
      singular.fill(0);
      throw new Error("The mass matrix is singular: a joint moves nothing that has mass, inertia or armature.");
    }
  }

  #addConstantRows({ shape: [frames, rows, width = 1], data }, name) {
    const state = this.#arguments.view(`scene.state.${name}`);
    for (const row of this.#plan.constant[name]) {
      for (let frame = 0; frame < frames; frame++) data.set(state.subarray(row * width, (row + 1) * width), (frame * rows + row) * width);
    }
  }
}
