// The playing time. It runs only while the explorer is on screen, and rests a moment at the end before it loops.

import { clamp } from "./scales.js";

export const SPEEDS = [0.02, 0.1, 0.25, 0.5, 1, 2];
const REST = 0.6; // seconds

export class Clock {
  #listeners = [];
  #visible = false;
  #request = 0;
  #before = null;
  #rested = 0;
  time = 0;
  playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;

  constructor(seconds) {
    this.seconds = seconds;
    this.speed = SPEEDS.findLast((speed) => speed <= 1 && seconds / speed >= 2) ?? SPEEDS[0]; // a short run starts slow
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
    if (playing && this.time >= this.seconds) this.time = 0;
    this.redraw();
  }

  seek(time) {
    [this.time, this.#rested] = [clamp(time, 0, this.seconds), 0];
    this.redraw();
  }

  #tick(now) {
    this.#request = 0;
    if (!this.#visible) return;
    if (this.playing) {
      const passed = Math.min((now - (this.#before ?? now)) / 1000, 0.25);
      this.#before = now;
      if (this.time < this.seconds) this.time = Math.min(this.time + passed * this.speed, this.seconds);
      else if ((this.#rested += passed) > REST) this.seek(0);
      this.redraw();
    }
    for (const listener of this.#listeners) listener(this.time);
  }
}
