// Runs one program of a bundle (steel/experiment/bundle.py) in the WebAssembly kernel. It only lays out memory: the
// physics is all in the kernel.
import { evaluate } from "../../view/js/evaluate.js";

const byteCount = ({ shape, itemBytes }) => shape.reduce((a, b) => a * b, itemBytes);
const aligned = (address) => Math.ceil(address / 16) * 16;

/** Turns a program's base64 into bytes, once. */
export function decodeProgram(program) {
  for (const argument of Object.values(program.arguments)) {
    if (argument.data) argument.data = Uint8Array.from(atob(argument.data), (letter) => letter.charCodeAt(0));
  }
  return program;
}

/** The inputs as channels × samples: one sample a step, or one in all where none changes with time. */
function sampleInputs(program, values) {
  const dt = evaluate(program.dt, values);
  if (!(dt > 0 && dt < Infinity)) throw new Error(`dt must be a positive, finite number, not ${dt}.`);
  if (program.seconds / dt > program.maxSteps) {
    throw new Error(`${program.seconds} s at dt=${dt} is more than the limit of ${program.maxSteps} steps.`);
  }
  const count = program.timed ? Math.floor((program.seconds + 1 / program.fps) / dt) + 2 : 1;
  const clock = { t: { shape: [count], data: new Float64Array(count).map((_, i) => i * dt) } };
  const samples = new Float32Array(program.inputs.length * count);
  program.inputs.forEach((input, channel) => {
    const value = evaluate(input, values, clock);
    if (typeof value === "number") samples.fill(value, channel * count, (channel + 1) * count);
    else samples.set(value, channel * count);
  });
  return { shape: [program.inputs.length, count], itemBytes: 4, data: new Uint8Array(samples.buffer) };
}

function checkedValue(write, values) {
  const value = Math.fround(evaluate(write.value, values));
  if (Number.isNaN(value) || (value < 0 && !write.negative) || (!Number.isFinite(value) && !write.infinite)) {
    throw new Error(`${write.name} must be ${write.demand}, not ${Number(value.toPrecision(6))}.`);
  }
  return value;
}

/** Copies the arguments into the module and returns each array's address. Every run reuses the same memory. */
function bindArguments(kernel, leaves, given) {
  const addresses = {};
  let end = aligned(kernel.__heap_base.value);
  const start = end;
  for (const leaf of leaves.filter((name) => given[name].shape)) {
    addresses[leaf] = end;
    end = aligned(end + byteCount(given[leaf]));
  }
  const missing = end - kernel.memory.buffer.byteLength;
  if (missing > 0) kernel.memory.grow(Math.ceil(missing / 65536));

  const bytes = new Uint8Array(kernel.memory.buffer).fill(0, start, end);
  const view = new DataView(kernel.memory.buffer);
  leaves.forEach((leaf, index) => {
    const { shape, itemBytes, data, int, float } = given[leaf];
    if (data) bytes.set(data, addresses[leaf]);
    if (shape) kernel.bind(kernel.leaf(index), addresses[leaf], itemBytes, shape.length, ...shape);
    else if (int === undefined) view.setFloat32(kernel.leaf(index), float, true);
    else view.setInt32(kernel.leaf(index), int, true);
  });
  return addresses;
}

/**
 * One variant's raw run, as in Python: {name: {shape, data}}. With `frames`, only that many are simulated. Only the
 * worlds of one `part` out of `parts` are run, and what the others would write stays zero.
 */
export function runProgram(kernel, leaves, program, values, { frames = Infinity, part = 0, parts = 1 } = {}) {
  const given = { ...program.arguments, "inputs.values": sampleInputs(program, values) };
  const [allFrames, worlds] = given["out.t"].shape;
  const [first, end] = [part, part + 1].map((k) => Math.floor((k * worlds) / parts));
  given["scene.layout.first_world"] = { int: first };
  given["out.t"] = { ...given["out.t"], shape: [Math.min(frames, allFrames), worlds] };
  const addresses = bindArguments(kernel, leaves, given);
  const { buffer } = kernel.memory;
  const floats = (leaf) => new Float32Array(buffer, addresses[leaf], byteCount(given[leaf]) / 4);
  for (const write of program.writes) {
    const [array, value] = [floats(write.leaf), checkedValue(write, values)];
    for (const index of write.at) array[index] = value;
  }

  kernel.launch(end - first);

  if (new Int32Array(buffer, addresses["scene.memory.singular"], worlds).some(Boolean)) {
    throw new Error("The mass matrix is singular: a joint moves nothing that has mass, inertia or armature.");
  }
  const overflow = Float32Array.from(new Uint8Array(buffer, addresses["scene.memory.overflow"], worlds));
  const run = { overflow: { shape: [worlds], data: overflow } };
  for (const leaf of leaves.filter((name) => name.startsWith("out."))) {
    const { shape, itemBytes } = given[leaf];
    run[leaf.slice(4)] = { shape: itemBytes > 4 ? [...shape, itemBytes / 4] : shape, data: floats(leaf).slice() };
  }
  return run;
}
