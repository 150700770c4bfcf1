// Runs the scene on from the frame on show, a few frames ahead of the clock. It asks for frames only when the clock
// ticks, so a scene that is paused or off screen costs nothing.

import { clamp } from "./scales.js";
import { extended, traceFrom } from "./trace.js";

const SAVE_INTERVAL = 0.25; // s
const SAVES = 10;
const MAX_LEAD = 0.5; // s, past which a slow solver slows the clock

export class Live {
  #run = null;
  #request = null; // the one in flight
  #saves = []; // {slot, until, trace}, the oldest first
  #restore = null;
  #refused = null; // values that could not run
  #idleAt = null;
  #interval = 1 / 60; // s between the ticks at which a request can go
  /** The time that frames exist up to, and that of the first explosion since the reader took over. */
  until = 0;
  explodedAt = null;
  error = "";
  /** Gives the `pulls` for the next frames. */
  pulls = () => [];

  constructor(session, clock) {
    Object.assign(this, { session, clock, fps: clamp(session.spec.fps, 60, 240) });
    clock.onTick(() => this.#feed());
    session.on("result", () => this.#run && !this.#fits(session.result.values) && this.#open(0));
    session.on("solver", () => session.solver.live || this.stop());
    session.on("values", () => session.live && clock.redraw()); // a needless picture would take the cores from the run
  }

  start() {
    if (!this.#run) this.#open(this.clock.time);
    this.clock.play(true);
  }

  /** Returns to the experiment. */
  stop() {
    if (!this.#run) return;
    this.#run.close();
    [this.#run, this.#request, this.explodedAt, this.error] = [null, null, null, ""];
    this.clock.follow(null, 0);
    this.session.showLive(null, true);
  }

  /** Goes back a second from now, or else from the explosion, and then waits for the reader to change something. */
  back() {
    const time = (this.explodedAt ?? this.clock.time) - 1;
    if (this.explodedAt !== null) this.clock.play(false);
    if (!this.#saves.length) return this.#open(time); // the experiment had diverged already
    this.#saves.length = Math.max(this.#saves.findLastIndex(({ until }) => until <= time + 1e-6), 0) + 1;
    const { slot, until, trace } = this.#saves.at(-1);
    [this.#request, this.#restore, this.#refused, this.until, this.explodedAt, this.error] = [null, slot, null, until, null, ""];
    this.clock.follow(this, until);
    this.session.showLive(trace, true);
  }

  /** Whether values are for the model that runs. Another structural choice has to start again. */
  #fits(values) {
    return this.session.spec.parameters.every(({ name, structural }) => !structural || values[name] === this.session.live.values[name]);
  }

  #open(time) {
    const { spec, result, solver } = this.session;
    const frame = clamp(Math.floor(time * spec.fps + 1e-6), 0, result.times[0].length - 1);
    this.#run?.close();
    this.#run = solver.live(result.values);
    [this.#saves, this.#restore, this.#refused, this.explodedAt, this.error] = [[], null, null, null, ""];
    this.began = this.until = frame / spec.fps;
    this.clock.follow(this, this.until);
    this.session.showLive(traceFrom(spec, result, frame), true);
    this.#advance({ start: this.until, frames: 1, values: result.values });
  }

  #feed() {
    const { clock, session, fps } = this;
    if (!this.#run || !clock.playing) return void (this.#idleAt = null);
    if (this.#request || !this.#saves.length || session.values === this.#refused || !this.#fits(session.values)) return;
    const now = performance.now() / 1000;
    this.#interval += 0.3 * (Math.min(now - (this.#idleAt ?? now - this.#interval), MAX_LEAD) - this.#interval);
    this.#idleAt = now;
    const frames = Math.ceil((clock.time + Math.min(2 * this.#interval, MAX_LEAD) * clock.speed - this.until) * fps);
    if (frames > 0) this.#advance({ start: this.until + 1 / fps, frames, values: session.values, pulls: this.pulls(session.values) });
  }

  async #advance(asked) {
    const { session, fps } = this;
    const until = asked.start + (asked.frames - 1) / fps;
    const due = this.explodedAt === null && until >= (this.#saves.at(-1)?.until ?? -Infinity) + SAVE_INTERVAL;
    const slot = due ? [...Array(SAVES + 1).keys()].find((free) => this.#saves.every((save) => save.slot !== free)) : null;
    const request = (this.#request = { ...asked, fps, restore: this.#restore, save: slot });
    const { runs, error } = await this.#run.advance(request).then((runs) => ({ runs }), (error) => ({ error }));
    if (request !== this.#request) return; // the reader has gone back, or left
    this.#request = null;
    if (error) {
      [this.#refused, this.error] = [asked.values, error.message];
      return session.showLive(session.live);
    }
    const trace = extended(session.spec, session.live, asked.values, runs);
    const over = trace.faults.every(({ diverged, worlds }) => diverged === worlds);
    // A variant that the experiment had lost before is no news, unless it leaves nothing to play with.
    const since = runs.flatMap((run) => [...run.diverged_at.data]).filter((time) => time > (this.#saves.length ? this.began + 1e-6 : over ? -1 : Infinity));
    if (since.length) this.explodedAt ??= Math.min(...since);
    [this.#restore, this.#refused, this.until, this.error] = [null, null, until, ""];
    if (due && this.explodedAt === null) this.#saves = [...this.#saves, { slot, until, trace }].slice(-SAVES);
    if (over) {
      this.clock.play(false);
      this.clock.follow(this, until);
    }
    session.showLive(trace);
  }
}
