// Draws a pull over the 3D view: a spring on each body that it holds, with its force.

import { clipped } from "./axes.js";
import { svg } from "./dom.js";
import { number, withUnit } from "./format.js";
import { frameAt } from "./measure.js";
import { clamp } from "./scales.js";

const TURNS = 14;
const LABELLED = 8; // worlds of a variant, past which only the held one's force is written

function zigzag([x0, y0], [x1, y1]) {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const length = Math.hypot(dx, dy) || 1;
  const width = Math.min(length / 6, 4.5) / length;
  const at = (share, side) => `${x0 + share * dx - side * dy} ${y0 + share * dy + side * dx}`;
  const turns = Array.from({ length: TURNS }, (_, i) => at(0.15 + (0.7 * (i + 0.5)) / TURNS, i % 2 ? width : -width));
  return `M${[at(0, 0), at(0.15, 0), ...turns, at(0.85, 0), at(1, 0)].join("L")}`;
}

const circle = ([cx, cy], r, kind) => svg("circle", { cx, cy, r, class: kind });

/** The ring that shows where a press would take hold. */
export const ring = (pixel) => circle(pixel, 7, "steel-ring");

export function springs(pull, panels, trace, time) {
  return panels.map(({ members, place, lens }) => {
    const [left, top, width, height] = place;
    const twins = pull.twins.filter(({ variant }) => members.includes(variant));
    const drawn = twins.flatMap((twin) => {
      const { t, pull_force, diverged_at } = trace.motion[twin.variant];
      const [from, to] = pull.ends(twin).map((point) => lens.project(point));
      if (!from || !to || Number.isFinite(diverged_at[twin.world])) return [];
      const first = frameAt(t, time)[0] * 3 * diverged_at.length + 3 * twin.world;
      const force = Math.hypot(...pull_force.subarray(first, first + 3));
      const [x, y] = to[1] - from[1] > Math.abs(to[0] - from[0]) ? [to[0] + 34, to[1] + 4] : [to[0], to[1] - 20]; // clear of the spring
      const at = { x: clamp(x, left + 28, left + width - 28), y: clamp(y, top + 38, top + height - 8), "text-anchor": "middle" };
      const label = (twins.length <= LABELLED || twin.body === pull.body) && svg("text", at, withUnit(force < 5e-4 ? "0" : number(force, 2), "N"));
      const d = zigzag(from, to);
      return [svg("g", { class: "steel-spring" }, svg("path", { d, class: "steel-halo" }), svg("path", { d }), circle(from, 3), circle(to, 5, "steel-hand"), label)];
    });
    return clipped(...place, drawn);
  });
}
