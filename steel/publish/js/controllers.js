// The host's share of running controllers, as in steel/simulation/controllers/runtime.py.
import { evaluate } from "../../view/js/evaluate.js";

/** The number for each register that has a formula of parameters, or else an error that says why it cannot run. */
export function checkedConstants({ constants, lines, clocks }, values) {
  const numbers = new Map(constants.map(([register, formula]) => [register, evaluate(formula, values)]));
  const demand = (users, text, isGood) => {
    const bad = users.map(([, register]) => numbers.get(register)).find((number) => !isGood(number));
    if (bad !== undefined) throw new Error(`${text}, not ${bad}.`);
  };
  demand(lines, "A delay must be 0 or more seconds", (x) => x >= 0 && x < Infinity);
  demand(clocks, "A rate must be more than 0 Hz", (x) => x > 0);
  return numbers;
}

/** Lengthens the delay lines for the longest delay. A ring that is repeated keeps each entry at its place. */
export function makeRoomForDelays({ lines, maxHistory }, args, timers) {
  if (!lines.length) return;
  const registers = args.view("controllers.registers", Float64Array);
  const steps = lines.reduce((most, [world, register]) => Math.max(most, registers[register] / timers[world].dt), 0);
  if ((steps + 3) * lines.length > maxHistory / 2) throw new Error(`A delay of ${steps.toPrecision(3)} steps is too long.`);
  const old = args.view("controllers.history");
  const [was, length] = [old.length / lines.length, 2 ** Math.ceil(Math.log2(steps + 3))];
  if (length > was) {
    const rings = new Float32Array(lines.length * length).map((_, i) => old[Math.floor(i / length) * was + (i % was)]);
    args.put("controllers.history", { shape: [lines.length, length], itemBytes: 4, data: new Uint8Array(rings.buffer) });
  }
}

export function saveControllers(args) {
  return ["controllers.registers", "controllers.history"].map((leaf) => args.view(leaf, Uint8Array).slice());
}

/** The delay lines may have grown since. */
export function restoreControllers({ lines }, args, [registers, history]) {
  args.view("controllers.registers", Uint8Array).set(registers);
  const rings = args.view("controllers.history", Uint8Array);
  const [was, length] = [history, rings].map((bytes) => bytes.length / lines.length);
  for (let at = 0; at < rings.length; at += was) {
    const line = Math.floor(at / length);
    rings.set(history.subarray(line * was, (line + 1) * was), at);
  }
}
