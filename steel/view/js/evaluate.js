// Evaluates a formula that Python's Expr.json() wrote. steel/simulation/evaluate.py is its twin, and a test holds the
// two equal. A value is a number, or a Float64Array with an entry a frame.

const FUNCTIONS = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  power: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b),
  remainder: (a, b) => (a % b !== 0 && a % b < 0 !== b < 0 ? (a % b) + b : a % b),
  negative: (a) => -a,
  absolute: Math.abs,
  sign: Math.sign,
  floor: Math.floor,
  ceil: Math.ceil,
  sqrt: Math.sqrt,
  square: (a) => a * a,
  cbrt: Math.cbrt,
  exp: Math.exp,
  log: Math.log,
  log10: Math.log10,
  hypot: (a, b) => Math.hypot(a, b),
  minimum: (a, b) => Math.min(a, b),
  maximum: (a, b) => Math.max(a, b),
  degrees: (a) => a * (180 / Math.PI),
  radians: (a) => a * (Math.PI / 180),
  sin: Math.sin,
  cos: Math.cos,
  tan: Math.tan,
  arcsin: Math.asin,
  arccos: Math.acos,
  arctan: Math.atan,
  arctan2: Math.atan2,
  sinh: Math.sinh,
  cosh: Math.cosh,
  tanh: Math.tanh,
  less: (a, b) => +(a < b),
  less_equal: (a, b) => +(a <= b),
  greater: (a, b) => +(a > b),
  greater_equal: (a, b) => +(a >= b),
  equal: (a, b) => +(a === b),
  not_equal: (a, b) => +(a !== b),
  logical_and: (a, b) => +(a !== 0 && b !== 0),
  logical_or: (a, b) => +(a !== 0 || b !== 0),
  logical_not: (a) => +(a === 0),
  isnan: (a) => +Number.isNaN(a),
  isfinite: (a) => +Number.isFinite(a),
  where: (condition, a, b) => (condition !== 0 ? a : b),
};

const known = (x) => x.filter((value) => !Number.isNaN(value));
const sum = (x) => x.reduce((a, b) => a + b, 0);
const extreme = (x, pick) => known(x).reduce((a, b) => (Number.isNaN(a) ? b : pick(a, b)), NaN);
const crossing = (t, x, i) => t[i] + ((t[i + 1] - t[i]) * x[i]) / (x[i] - x[i + 1]);

/** The times at which x goes from below zero to zero or above. */
function rises(t, x) {
  const times = [];
  for (let i = 0; i + 1 < x.length; i++) if (x[i] < 0 && x[i + 1] >= 0) times.push(crossing(t, x, i));
  return known(times);
}

const OVER_TIME = {
  series: (t, x) => x,
  first: (t, x) => x[0],
  last: (t, x) => x.at(-1),
  max: (t, x) => extreme(x, Math.max),
  min: (t, x) => extreme(x, Math.min),
  mean: (t, x) => sum(known(x)) / known(x).length,
  at(t, x, [when]) {
    const time = Math.min(Math.max(when, t[0]), t.at(-1));
    const i = t.findLastIndex((value) => value <= time);
    return time === t[i] ? x[i] : x[i] + ((x[i + 1] - x[i]) * (time - t[i])) / (t[i + 1] - t[i]);
  },
  rise: (t, x) => (x[0] >= 0 ? t[0] : (rises(t, x)[0] ?? NaN)),
  period(t, x) {
    const times = [...rises(t, x), ...rises(t, x.map(FUNCTIONS.negative))];
    return (2 * (extreme(times, Math.max) - extreme(times, Math.min))) / (times.length - 1);
  },
  settled(t, x) {
    const i = x.findLastIndex((value) => !(value <= 0));
    return i < 0 ? t[0] : crossing(t, x, i);
  },
  integral(t, x) {
    let total = 0;
    return x.map((value, i) => (total += i && ((t[i] - t[i - 1]) * (value + x[i - 1])) / 2));
  },
};

function elementwise(operation, args) {
  const series = args.find((arg) => typeof arg !== "number");
  if (!series) return operation(...args);
  const [a, b = a, c = a] = args.map((arg) => spread(arg, series.length));
  const results = new Float64Array(series.length);
  for (let i = 0; i < results.length; i++) results[i] = operation(a[i], b[i], c[i]);
  return results;
}

const spread = (value, frames) => (typeof value === "number" ? new Float64Array(frames).fill(value) : value);

function array(run, name) {
  if (!run?.[name]) throw new Error(`This formula reads "${name}", which the run does not have.`);
  return run[name].data;
}

/** An output as one row a frame. The shape of t is [frames], or ends in [frames, worlds]. */
function rows(run, name, read) {
  const data = array(run, name);
  const frames = run.t.shape.at(-2) ?? run.t.shape[0];
  const width = data.length / frames;
  const results = new Float64Array(frames);
  for (let i = 0; i < frames; i++) results[i] = read(data, i * width, width);
  return results;
}

function column(run, name, index) {
  return rows(run, name, (data, start, width) => {
    if (!(-width <= index && index < width)) throw new Error(`${name} has no entry ${index}.`);
    return data[start + (index < 0 ? index + width : index)];
  });
}

function step(op, args, data, values, run) {
  if (op in FUNCTIONS) return elementwise(FUNCTIONS[op], args);
  if (op in OVER_TIME) {
    const t = column(run, "t", 0);
    return OVER_TIME[op](t, ...args.map((arg) => spread(arg, t.length)));
  }
  const [name] = data;
  switch (op) {
    case "number":
      return Number(name);
    case "slider":
      return values[name];
    case "choice":
      return data[2][data[1].indexOf(values[name])];
    case "table":
      return elementwise((row) => data[0][Math.min(Math.max(Math.round(row), 0), data[0].length - 1)], args);
    case "output":
      return column(run, name, args[0]);
    case "total":
      return rows(run, name, (all, start, width) => sum(all.slice(start, start + width)));
    case "earliest":
      return extreme(array(run, name), Math.min);
    case "python":
      return array(run, name).length === 1 ? array(run, name)[0] : Float64Array.from(array(run, name));
  }
  throw new Error(`A formula cannot use "${op}" here.`);
}

/** The value of every node. `instead(op, args, places, i)` may give one in place of the usual. */
function nodesOf(expr, values, run, instead) {
  const done = [];
  for (const [op, places, ...data] of expr) {
    const args = places.map((i) => done[i]);
    done.push(instead?.(op, args, places, done.length) ?? step(op, args, data, values, run));
  }
  return done;
}

/** The value of `expr` for the parameters' `values` and, if it reads signals, one variant's run: {name: {shape, data}}. */
export const evaluate = (expr, values, run) => nodesOf(expr, values, run).at(-1);

const inFrame = (nodes, frame) => nodes.map((x) => (typeof x === "number" ? x : x.at(frame)));

/** The value of every node in one frame, for `resume`. */
export const nodesAt = (expr, values, run, frame) => inFrame(nodesOf(expr, values, run), frame);

/**
 * The `series` of a formula in the frames that follow one at `time`, whose nodes were `before`, and its `nodes` in the
 * last. An integral goes on. What was taken from a whole run, such as its first value, stays. A Python function is NaN.
 */
export function resume(expr, values, run, before, time) {
  const nodes = nodesOf(expr, values, run, (op, [x], [place], i) => {
    if (op === "python") return NaN;
    if (op !== "integral") return op in OVER_TIME && op !== "series" ? before[i] : null;
    const t = column(run, "t", 0);
    return OVER_TIME.integral([time, ...t], Float64Array.of(before[place], ...spread(x, t.length))).slice(1).map((more) => before[i] + more);
  });
  return { series: nodes.at(-1), nodes: inFrame(nodes, -1) };
}
