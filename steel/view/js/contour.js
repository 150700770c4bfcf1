// Marching squares: the lines along which a function on a grid is zero.

/** Polylines of [x, y]. `z` has a value for each of `xs`, for each of `ys` in turn. Cells with a NaN are left out. */
export function zeroContours(xs, ys, z) {
  const width = xs.length;
  const crossings = new Map(); // by edge of the grid: where a line crosses it, and the crossings next to it
  const crossing = (a, b) => {
    const share = z[a] / (z[a] - z[b]);
    const [from, to] = [a, b].map((node) => [xs[node % width], ys[Math.floor(node / width)]]);
    if (!crossings.has(`${a} ${b}`)) crossings.set(`${a} ${b}`, { point: from.map((x, k) => x + share * (to[k] - x)), next: [] });
    return crossings.get(`${a} ${b}`);
  };
  for (let node = 0; node + width < z.length; node++) {
    const [right, above, across] = [node + 1, node + width, node + width + 1];
    if (right % width === 0 || !Number.isFinite(z[node] + z[right] + z[above] + z[across])) continue;
    const edges = [[node, right], [right, across], [above, across], [node, above]];
    const cut = edges.filter(([a, b]) => z[a] > 0 !== z[b] > 0).map((edge) => crossing(...edge));
    for (let i = 0; i < cut.length; i++) cut[i].next.push(cut[i ^ 1]);
  }

  const lines = [];
  const seen = new Set();
  const endsFirst = [...crossings.values()].sort((a, b) => a.next.length - b.next.length);
  for (const start of endsFirst) {
    if (seen.has(start)) continue;
    const line = [];
    for (let at = start; at; at = at.next.find((other) => !seen.has(other))) {
      seen.add(at);
      line.push(at.point);
    }
    lines.push(start.next.length === 2 ? [...line, start.point] : line);
  }
  return lines;
}
