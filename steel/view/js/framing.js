// Chooses what the camera shows of a run, and from where.

import { centre, corners, diagonal, isEmpty, emptyBox, overlap, padded, sides, union } from "./bounds.js";

const MAX_TRAVEL = 1.5; // how far from their start, in sizes of the scene, bodies stay in the picture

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
