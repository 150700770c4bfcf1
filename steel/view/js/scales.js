// Maps between values and places on an axis or a slider, and picks round ticks.

import { rounded } from "./format.js";

export const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

/** The least of 1, 2 and 5 times a power of ten that is no less than `least`. */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * (1 - 1e-9));
}

function linearTicks(low, high, count) {
  const step = roundStep((high - low) / count);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => rounded((first + i) * step, 12));
}

function logTicks(low, high, count) {
  const [from, to] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const decades = Array.from({ length: to - from + 1 }, (_, i) => from + i);
  const within = (factors) => decades.flatMap((d) => factors.map((f) => Number(`${f}e${d}`))).filter((x) => x >= low && x <= high);
  const choices = [[1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map(within);
  if (choices[0].length < 3) return linearTicks(low, high, count);
  const whole = choices.at(-1);
  return choices.find((ticks) => ticks.length <= count + 1) ?? whole.filter((_, i) => i % Math.ceil(whole.length / count) === 0);
}

/** `low` to `high` laid from `start` to `end`. `ticks(count)` gives at most about that many. */
export function scale(low, high, start, end, log = false) {
  const warp = (value) => (log ? Math.log(value) : value);
  const unwarp = log ? Math.exp : Number;
  const [from, span] = [warp(low), warp(high) - warp(low)];
  const place = (value) => start + ((warp(value) - from) / span) * (end - start);
  return {
    place,
    places(values) {
      const all = new Float64Array(values.length);
      for (let i = 0; i < all.length; i++) all[i] = place(values[i]);
      return all;
    },
    value: (place) => unwarp(from + ((place - start) / (end - start)) * span),
    ticks: (count) => (log ? logTicks : linearTicks)(low, high, Math.max(count, 2)),
  };
}

/** The round value nearest to `value` that a slider offers. */
export function snapped({ low, high, log, step }, value) {
  const grain = step ?? (log ? null : 10 ** Math.floor(Math.log10((high - low) / 100)));
  return clamp(grain ? rounded(Math.round(value / grain) * grain, 12) : rounded(value), low, high);
}

const ZERO = 0.04; // the share of a logarithmic track that stands for 0, where the slider starts there

/** A slider's track, from 0 to 1. */
export function track(slider) {
  const { low, high, log, floor } = slider;
  const start = log && low === 0 ? ZERO : 0;
  const { place, value } = scale(log ? floor : low, high, start, 1, log);
  return {
    place: (x) => (start && x < floor ? Math.max((start * x) / floor, 0) : clamp(place(x), 0, 1)),
    value: (at) => (at >= 1 ? high : at <= start / 2 ? low : snapped(slider, value(Math.max(at, start)))),
  };
}
