// Finds the body under a pixel, by casting rays at the triangles that are drawn.

import { along, cross, dot, minus } from "./lens.js";

const RAYS = 64; // round a pixel, for a link that is thinner than a finger
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

const transformed = ({ elements: m }, [x, y, z], w) => [0, 1, 2].map((k) => m[k] * x + m[4 + k] * y + m[8 + k] * z + m[12 + k] * w);

function meetsBox({ min, max }, origin, direction) {
  let [near, far] = [0, Infinity];
  for (let k = 0; k < 3; k++) {
    const [a, b] = [min, max].map((corner) => (corner.getComponent(k) - origin[k]) / direction[k]);
    [near, far] = [Math.max(near, Math.min(a, b)), Math.min(far, Math.max(a, b))];
  }
  return near <= far;
}

/** How far along a ray the nearest triangle is, by Möller and Trumbore's test. */
function depthOf({ attributes, index, boundingBox }, origin, direction) {
  if (!meetsBox(boundingBox, origin, direction)) return Infinity;
  const vertex = (i) => attributes.position.array.subarray(3 * index.array[i], 3 * index.array[i] + 3);
  let nearest = Infinity;
  for (let i = 0; i < index.count; i += 3) {
    const corner = vertex(i);
    const [first, second, offset] = [vertex(i + 1), vertex(i + 2), origin].map((point) => minus(point, corner));
    const [p, q] = [cross(direction, second), cross(offset, first)];
    const [u, v, depth] = [dot(offset, p), dot(direction, q), dot(second, q)].map((x) => x / dot(first, p));
    if (u >= 0 && v >= 0 && u + v <= 1 && depth > 0 && depth < nearest) nearest = depth;
  }
  return nearest;
}

/** The candidate that is drawn at `pixel`, or else within `slack` pixels of it, with the `point` met. Each has a `group`. */
export function pick(candidates, lens, pixel, slack) {
  const meshes = candidates.flatMap((candidate) =>
    candidate.group.children.map(({ geometry, matrixWorld }) => {
      const inverse = matrixWorld.clone().getInverse(matrixWorld);
      return { candidate, geometry, inverse, origin: transformed(inverse, lens.eye, 1) };
    }),
  );
  for (let i = 0; i < RAYS; i++) {
    const [radius, angle] = [slack * Math.sqrt(i / RAYS), i * GOLDEN_ANGLE];
    const ray = lens.ray([pixel[0] + radius * Math.cos(angle), pixel[1] + radius * Math.sin(angle)]);
    let [nearest, found] = [Infinity, null];
    for (const { candidate, geometry, inverse, origin } of meshes) {
      const depth = depthOf(geometry, origin, transformed(inverse, ray, 0));
      if (depth < nearest) [nearest, found] = [depth, candidate];
    }
    if (found) return { ...found, point: along(lens.eye, ray, nearest) };
  }
  return null;
}
