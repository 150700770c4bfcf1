// Turns raw runs into what is shown: curves, bands, readouts, and what went wrong.

import { evaluate } from "./evaluate.js";

const TIME = [["number", [], 0], ["output", [0], "t"]];

/** A typed array from the bytes of a widget's trait, which need not be aligned. */
export const typed = (Kind, view) => new Kind(view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));

/** Runs as Python packs them. */
export const unpack = (runs) =>
  runs.map((run) => Object.fromEntries(Object.entries(run).map(([name, { shape, data }]) => [name, { shape, data: typed(Float32Array, data) }])));

export const timesOf = (run) => evaluate(TIME, {}, run);

/** What went wrong in a run. A replay does not know of energy. */
export function faultsOf({ diverged_at, overflow, energy_gain }) {
  const times = diverged_at.data.filter(Number.isFinite);
  const divergedAt = times.length ? times.reduce((a, b) => Math.min(a, b)) : null;
  const energyGain = energy_gain?.data.reduce((a, b) => Math.max(a, b), 0) ?? 0;
  return { divergedAt, diverged: times.length, worlds: diverged_at.data.length, overflow: overflow.data.some(Boolean), energyGain };
}

export function measure(spec, values, runs) {
  const value = (formula, variant) => formula && evaluate(formula, values, runs[variant]);
  const single = (x) => (x?.length ? x.at(-1) : x);
  const faults = runs.map(faultsOf);

  /** A readout's numbers, and the word that stands in place of its value, if any. Its twin is Python's Result.outcome. */
  function readout(row) {
    const read = (formula) => single(value(formula, row.variant));
    const { diverged, worlds } = faults[row.variant];
    const numbers = { value: read(row.value), theory: read(row.theory) };
    if (row.needs_whole_run && diverged === worlds) return { ...numbers, value: NaN, outcome: "diverged" };
    if (!Number.isNaN(numbers.value)) return { ...numbers, outcome: null };
    return { ...numbers, outcome: diverged ? "diverged" : (row.outcomes?.find(({ when }) => read(when) !== 0)?.word ?? row.blank) };
  }

  return {
    values,
    runs,
    times: runs.map(timesOf),
    plots: spec.plots.map((plot) => ({
      curves: plot.curves.map((curve) => value(curve.value, curve.variant)),
      bands: plot.bands.map((band) => [value(band.low, band.variant), value(band.high, band.variant)]),
    })),
    readouts: spec.readouts.map(readout),
    faults,
  };
}

/** The last frame at or before `time`, and how far `time` is towards the next. */
export function frameAt(times, time) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time + 1e-6) low = middle;
    else high = middle - 1;
  }
  const share = (time - times[low]) / (times[low + 1] - times[low]);
  return [low, share > 1e-3 ? Math.min(share, 1) : 0];
}
