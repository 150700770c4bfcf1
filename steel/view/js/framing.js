// Chooses what the camera shows of a run, and from where.

import { centre, corners, diagonal, isEmpty, emptyBox, overlap, padded, sides, union } from "./bounds.js";
import { clamp } from "./scales.js";

const MAX_TRAVEL = 1.5; // how far from their start, in sizes of the scene, bodies stay in the picture
const MAX_SCATTER = 4; // how far beyond the framed box, in its sizes, the camera backs away to show scattered bodies
const MAX_GROWTH = 2.5; // of the framed box, up to which the panels of a live scene all show the same
const [GROWING, SHRINKING] = [0.12, 3]; // s

/** The box to show: the bodies' paths, short of whatever flies far away, and the scenery near them. */
export function boxToFrame(variantViews, faults) {
  let box = emptyBox();
  variantViews.forEach((variantView, i) => {
    const [start, staticShapes] = [variantView.swept(0), variantView.box(variantView.staticShapes)];
    if (isEmpty(start)) return void (box = union(box, staticShapes));
    const near = overlap(staticShapes, padded(start, 12 * diagonal(start)));
    let core = sides(near).every((side) => side >= 0) ? union(start, near) : start;
    // A body that will fall to the ground has the ground in its picture.
    const drop = variantView.floors.length ? [[...core[0].slice(0, 2), Math.max(variantView.swept(1)[0][2], core[0][2] - 30 * diagonal(core))], core[1]] : core;
    core = faults[i].diverged ? core : union(core, drop);
    const reach = padded(core, (faults[i].diverged ? 0.5 : MAX_TRAVEL) * diagonal(core));
    box = union(box, union(core, overlap(variantView.swept(1), reach)));
  });
  return diagonal(box) > 0 ? box : padded([[0, 0, 0], [0, 0, 0]], 0.5);
}

/** The framed box, moved to follow bodies that have left it, and grown if they have scattered. */
function following(whole, framed) {
  const scattered = sides(whole).some((side, k) => side > sides(framed)[k] + MAX_SCATTER * diagonal(framed));
  const now = scattered ? overlap(whole, padded(framed, MAX_SCATTER * diagonal(framed))) : whole;
  if (isEmpty(now) || !(Math.hypot(...centre(now)) < 1e4 * diagonal(framed))) return framed;
  const size = sides(framed).map((side, k) => Math.max(side, sides(now)[k]));
  const low = size.map((side, k) => clamp(framed[0][k], now[1][k] - side, now[0][k]));
  return [low, low.map((x, k) => x + size[k])];
}

/** The box that a panel shows of a replay. Over open ground it follows bodies that leave the framed box. */
export const boxInView = (lead, framed) => (lead.leavesFrame && !lead.staticShapes.length ? following(lead.box(), framed) : framed);

/** The box that a panel shows of a live scene, `passed` seconds after `shown`. `own` is round its bodies, and `all` round every panel's. */
export function liveBox(shown, own, all, framed, passed) {
  const shared = union(framed, all);
  const together = diagonal(shared) <= MAX_GROWTH * diagonal(framed);
  const wanted = together ? shared : following(own, framed);
  // It makes room at once and takes it back slowly, or it would bob with every swing.
  const lag = (c, outwards) => (!together || (c ? outwards > 0 : outwards < 0) ? GROWING : SHRINKING);
  return shown.map((corner, c) => corner.map((x, k) => x + (wanted[c][k] - x) * (1 - Math.exp(-passed / lag(c, wanted[c][k] - x)))));
}

/** Whether the camera should leave one box for another. It sits still for small changes. */
export function needsReframing(shown, wanted) {
  const slack = 0.04 * diagonal(shown);
  return diagonal(union(padded(shown, slack), wanted)) > diagonal(padded(shown, slack)) * 1.001 || diagonal(wanted) < 0.45 * diagonal(shown);
}

/** Faces the broad side of the motion, from a little above, and higher for a scene that lies flat. */
export function viewpoint(box) {
  const [x, y, z] = sides(box);
  const flatness = Math.min(x, y) / z;
  return { azimuth: (y > 1.6 * x ? 0 : -Math.PI / 2) + 0.36, elevation: flatness > 1.5 ? 0.62 : flatness > 0.9 ? 0.42 : 0.24 };
}

/** The unit vectors right, up and back of a camera. */
export function basis({ azimuth, elevation }) {
  const [ca, sa, ce, se] = [Math.cos(azimuth), Math.sin(azimuth), Math.cos(elevation), Math.sin(elevation)];
  return [[-sa, ca, 0], [-se * ca, -se * sa, ce], [ce * ca, ce * sa, se]];
}

/** The distance from the box's centre at which it fills the picture. `spread` is the tangent of half of each view angle. */
export function fit(box, angles, spread) {
  const [axes, middle] = [basis(angles), centre(box)];
  const needs = corners(box).map((corner) => {
    const [x, y, z] = axes.map((axis) => axis.reduce((sum, a, k) => sum + a * (corner[k] - middle[k]), 0));
    return z + Math.max(Math.abs(x) / spread[0], Math.abs(y) / spread[1]);
  });
  return Math.max(...needs);
}

/** The columns in which `count` pictures of the box come out largest. */
export function columnsFor(count, width, height, box) {
  const [x, y, z] = sides(box);
  const [wide, tall] = [Math.hypot(x, y), z + 0.3 * Math.min(x, y)];
  const size = (columns) => Math.min(width / columns / wide, (height / Math.ceil(count / columns) - 24) / tall) * (count % columns ? 0.8 : 1);
  const options = Array.from({ length: count }, (_, i) => count - i).filter((columns) => columns === 1 || width / columns >= 105);
  return options.reduce((best, columns) => (size(columns) > 1.15 * size(best) ? columns : best));
}
