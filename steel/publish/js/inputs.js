// A plan's formulas as numbers for the kernel, as steel/simulation/inputs.py and targets.py make them.
import { evaluate } from "../../view/js/evaluate.js";

/** The numbers of one of a plan's writes, one for each of its entries. */
export function checkedNumbers({ name, entries, numbers, value, ranges }, values) {
  if (numbers) return numbers.map(Number);
  const number = evaluate(value, values);
  const compared = name === "shape_scale" ? Math.fround(number) : number;
  const broken = ranges.find(({ low, high }) => !(compared >= Number(low) && compared <= Number(high)));
  if (broken) throw new Error(`${name} must be ${broken.demand}, not ${Number(number.toPrecision(6))}.`);
  return entries.map(() => number);
}

function series(formula, values, length, time) {
  const t = { shape: [length], data: new Float64Array(length).map((_, i) => time(i)) };
  const found = evaluate(formula, values, { t });
  return typeof found === "number" ? new Float64Array(length).fill(found) : found;
}

/** Channels × count samples, one for each of the next steps of the channel's world. */
export function sampleInputs({ inputs, horizon }, values, timers, count) {
  const samples = new Float32Array(inputs.length * count);
  inputs.forEach(({ name, world, value, whole }, channel) => {
    const { epoch, steps, dt } = timers[world];
    const first = steps + Math.round(epoch / dt);
    const row = whole
      ? series(value, values, Math.max(first + count, Math.floor(horizon / dt) + 2), (i) => i * dt).subarray(first, first + count)
      : series(value, values, count, (i) => epoch + (steps + i) * dt);
    samples.set(row, channel * count);
    const bad = samples.subarray(channel * count, (channel + 1) * count).find((x) => !Number.isFinite(x));
    if (bad !== undefined) throw new Error(`${name} must be finite at all times, not ${bad}.`);
  });
  return { shape: [inputs.length, count], itemBytes: 4, data: new Uint8Array(samples.buffer) };
}
