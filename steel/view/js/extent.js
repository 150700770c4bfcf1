// The vertical range of a plot.

function bounds(series) {
  let [low, high] = [Infinity, -Infinity];
  for (const data of series) for (const x of data) if (Number.isFinite(x)) [low, high] = [Math.min(low, x), Math.max(high, x)];
  return [low, high];
}

/** The range of a result's curves. One that diverged may leave the plot, or it would flatten all the others. */
function wanted(plot, index, { plots, faults }, usual = []) {
  const { curves, bands } = plots[index];
  const diverged = curves.filter((_, i) => faults[plot.curves[i].variant].diverged);
  const stable = [...curves.filter((data) => !diverged.includes(data)), ...diverged.map((data) => data.subarray(0, 2))];
  const [low, high] = bounds([...stable, diverged.length ? usual : []]);
  const reach = high - low || Math.abs(high) || 1;
  const near = (data) => data.filter((x) => x >= low - 2 * reach && x <= high + 2 * reach);
  return bounds([[low, high], ...[...diverged, ...bands.flat()].map(near)]);
}

/** Whole decades up to `high`, and no more than six of them. */
function decades(curves, high) {
  if (!(high > 0)) return [0.1, 1];
  const top = Math.floor(Math.log10(high)) + 1;
  const [least] = bounds(curves.map((data) => data.filter((x) => x > 0)));
  return [Math.max(Math.floor(Math.log10(least)), top - 6), top].map((power) => Number(`1e${power}`));
}

/** A fixed range, widened for the live curves that it was chosen to hold: those that the first run keeps within it. */
function widened(plot, index, { first, live }) {
  const measured = [...plot.curves.keys()].filter((i) => !plot.curves[i].theory && !live.faults[plot.curves[i].variant].diverged);
  const within = measured.filter((i) => !first.plots[index].curves[i].some((x) => x < plot.range[0] || x > plot.range[1]));
  const [low, high] = bounds([plot.range, ...(within.length ? within : measured).map((i) => live.plots[index].curves[i])]);
  return plot.log ? [plot.range[0], high] : [low, high];
}

/** The range to draw. It keeps to `before` while that fits well, so that a drag moves the curves and not the axis. */
export function verticalRange(plot, index, session, before) {
  if (plot.range) return session.live ? widened(plot, index, session) : plot.range;
  const usual = wanted(plot, index, session.first);
  // A live scene keeps the experiment's range at least, or one at rest would fill the plot with its rounding.
  const [low, high] = bounds([session.result, session.live].filter(Boolean).map((shown) => wanted(plot, index, shown, usual)));
  if (plot.log) return decades(session.shown.plots[index].curves, high);
  if (!(low <= high)) return [-1, 1];
  const size = Math.max(Math.abs(low), Math.abs(high));
  if (high - low <= 1e-5 * size) return size ? [low - 0.1 * size, high + 0.1 * size] : [-1, 1]; // flat, but for rounding
  if (before && low >= before[0] && high <= before[1] && high - low > 0.5 * (before[1] - before[0])) return before;
  return [low - 0.06 * (high - low), high + 0.06 * (high - low)];
}
