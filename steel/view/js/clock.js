// The playing time. It runs only while the explorer is on screen, and rests a moment at the end before it loops.
// While it follows a live run it has no end, and waits for that run's frames.

import { clamp } from "./scales.js";

export const SPEEDS = [0.02, 0.1, 0.25, 0.5, 1, 2];
const REST = 0.6; // seconds

export class Clock {
  #listeners = [];
  #visible = false;
  #request = 0;
  #before = null;
  #rested = 0;
  #live = null;
  #replay = null; // `playing` and `speed` from before the live run
  time = 0;
  pace = 1; // the share of the time asked for that a live run has lately kept up with
  playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;

  constructor(seconds) {
    this.seconds = seconds;
    this.speed = SPEEDS.findLast((speed) => speed <= 1 && seconds / speed >= 2) ?? SPEEDS[0]; // a short run starts slow
    this.firstSpeed = this.speed;
  }

  onTick(listener) {
    this.#listeners.push(listener);
  }

  /** Asks for one tick, at the next frame of the screen. */
  redraw() {
    if (this.#visible) this.#request ||= requestAnimationFrame((now) => this.#tick(now));
  }

  show(visible) {
    [this.#visible, this.#before] = [visible, null];
    this.redraw();
  }

  play(playing) {
    [this.playing, this.#before] = [playing, null];
    if (playing && !this.#live && this.time >= this.seconds) this.time = 0;
    this.redraw();
  }

  /** Jumps to a time of a live run, which has frames up to its `until`; or, given null, of the experiment. */
  follow(live, time) {
    if (live && !this.#live) {
      this.#replay = { playing: this.playing, speed: this.speed };
      if (this.speed === this.firstSpeed) this.speed = 1;
    }
    if (!live) Object.assign(this, this.#replay);
    [this.#live, this.time, this.pace, this.#before, this.#rested] = [live, time, 1, null, 0];
    this.redraw();
  }

  seek(time) {
    if (this.#live) return;
    [this.time, this.#rested] = [clamp(time, 0, this.seconds), 0];
    this.redraw();
  }

  #keepUp(passed) {
    const made = Math.min(passed * this.speed, this.#live.until - this.time);
    this.time += made;
    this.pace += made / this.speed - passed * this.pace; // an average over about a second
  }

  #tick(now) {
    this.#request = 0;
    if (!this.#visible) return;
    if (this.playing) {
      const passed = Math.min((now - (this.#before ?? now)) / 1000, 0.25);
      this.#before = now;
      if (this.#live) this.#keepUp(passed);
      else if (this.time < this.seconds) this.time = Math.min(this.time + passed * this.speed, this.seconds);
      else if ((this.#rested += passed) > REST) this.seek(0);
      this.redraw();
    }
    for (const listener of this.#listeners) listener(this.time);
  }
}
