// The last few seconds of a live run, in the form of a result. A trace never changes, so an old one can be gone back to.

import { nodesAt, resume } from "./evaluate.js";
import { faultsOf, timesOf } from "./measure.js";
import { clamp } from "./scales.js";

const POSES_KEPT = 1; // s

/** The seconds that a live plot spans. */
export const spanOf = (spec) => clamp(spec.seconds, 4, 10);

/** The frames of `old` from `first` on, and then `more`. */
function joined(old, first, more, width = 1) {
  const kept = old.subarray(first * width);
  const all = new old.constructor(kept.length + more.length);
  all.set(kept);
  all.set(more, kept.length);
  return all;
}

/** The last frame at or before `time`, or else the first. */
const frameBefore = (times, time) => Math.max(times.findLastIndex((t) => t <= time), 0);

/** Gives a body that has diverged its last good pose. */
function holdLastPoses(poses, width) {
  for (let at = width; at < poses.length; at += 7) {
    if (!poses.subarray(at, at + 7).every(Number.isFinite)) poses.copyWithin(at, at - width, at - width + 7);
  }
  return poses;
}

/** A plot's parts, with `each(formula, variant, place)` for every series. Theory knows nothing of a pull, and is left out. */
function mapSeries(spec, each) {
  return spec.plots.map((plot, p) => ({
    curves: plot.curves.map((curve, c) => (curve.theory ? new Float64Array() : each(curve.value, curve.variant, (plots) => plots[p].curves[c]))),
    bands: plot.bands.map((band, b) => [band.low, band.high].map((edge, e) => each(edge, band.variant, (plots) => plots[p].bands[b][e]))),
  }));
}

/** An experiment's result as far as one of its frames. */
export function traceFrom(spec, { values, runs, times, plots, faults }, frame) {
  const motion = runs.map(({ body_q, diverged_at, joint_broken }, i) => {
    const [width, worlds] = [7 * body_q.shape[1], diverged_at.data.length];
    const poses = holdLastPoses(body_q.data.slice(0, (frame + 1) * width), width).slice(frame * width);
    const joints = joint_broken?.shape[1] ?? 0;
    const broken = joint_broken?.data.slice(frame * joints, (frame + 1) * joints) ?? new Float32Array();
    return { t: times[i].slice(frame, frame + 1), body_q: poses, joint_broken: broken, pull_force: new Float32Array(3 * worlds), diverged_at: new Float32Array(worlds).fill(NaN) };
  });
  return {
    values,
    motion,
    times: times.map((t) => t.subarray(0, frame + 1)),
    plots: mapSeries(spec, (_, __, place) => place(plots).subarray(0, frame + 1)),
    nodes: mapSeries(spec, (formula, variant) => nodesAt(formula, values, runs[variant], frame)),
    faults: faults.map(({ worlds }) => ({ divergedAt: null, diverged: 0, worlds, overflow: false, energyGain: 0 })),
  };
}

/** A trace with more frames, which ran with these values. */
export function extended(spec, trace, values, runs) {
  const times = runs.map(timesOf);
  const firsts = times.map((t, i) => frameBefore(trace.times[i], t.at(-1) - spanOf(spec)));
  const resumed = mapSeries(spec, (formula, variant, place) => resume(formula, values, runs[variant], place(trace.nodes), trace.times[variant].at(-1)));
  const motion = runs.map(({ body_q, pull_force, diverged_at, joint_broken }, i) => {
    const [old, width] = [trace.motion[i], 7 * body_q.shape[1]];
    const first = frameBefore(old.t, times[i][0] - POSES_KEPT);
    const poses = joined(old.body_q, first, body_q.data, width);
    holdLastPoses(poses.subarray(poses.length - body_q.data.length - width), width);
    const forces = joined(old.pull_force, first, pull_force.data, 3 * diverged_at.data.length);
    const broken = joined(old.joint_broken, first, joint_broken?.data ?? [], joint_broken?.shape[1] ?? 0);
    return { t: joined(old.t, first, times[i]), body_q: poses, joint_broken: broken, pull_force: forces, diverged_at: diverged_at.data };
  });
  return {
    values,
    motion,
    times: times.map((t, i) => joined(trace.times[i], firsts[i], t)),
    plots: mapSeries(spec, (_, variant, place) => joined(place(trace.plots), firsts[variant], place(resumed).series)),
    nodes: mapSeries(spec, (_, __, place) => place(resumed).nodes),
    faults: runs.map(faultsOf),
  };
}
