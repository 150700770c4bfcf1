// A distance joint, drawn as a cable between its two anchors: straight when it is taut, and bowed when it is slack.

import { evaluate } from "./evaluate.js";

export const CABLE_COLOUR = "#8a7a66";
const [CYLINDER, PIECES] = [6, 12];
const OVERSTRETCHED = 1.25; // no cable that holds is this much longer than its length

/** Points along a cable of a `length` from one end to the other. It bows down, or aside where it hangs straight. */
export function cablePath(from, to, length, up) {
  const chord = to.map((x, k) => x - from[k]);
  const span = Math.hypot(...chord);
  const sag = length > span ? 0.44 * Math.sqrt(length ** 2 - span ** 2) : 0; // a parabola of about that arc length
  const down = chord.map((x, k) => (x * chord[up]) / (span ** 2 || 1) - (k === up)); // at right angles to the chord
  const size = Math.hypot(...down);
  const bow = down.map((x, k) => (size > 0.05 ? x / size : +(k === (up + 1) % 3)));
  return Array.from({ length: PIECES + 1 }, (_, i) => i / PIECES).map((u) => from.map((x, k) => x + u * chord[k] + 4 * u * (1 - u) * sag * bow[k]));
}

export class Cable {
  /** `cable` is an entry of a scene's `cables`, and `ends` are the meshes that mark its anchors. */
  constructor(solids, cable, ends, up) {
    Object.assign(this, { cable, ends, up, Vector: solids.Vector, group: new solids.Group() });
    const piece = { t: CYLINDER, s: [cable.radius, 0.5, 0], x: [0, 0, 0, 0, 0, 0, 1] };
    for (let i = 0; i < PIECES; i++) this.group.add(solids.solid(piece, CABLE_COLOUR, 0, 1));
  }

  /** Follows its ends, which must be posed. It is hidden once it is `broken`, or released. */
  pose(time, values, broken) {
    const { cable, group, Vector } = this;
    const clock = { t: { data: Float32Array.of(time), shape: [1, 1] } };
    const [length, enabled] = [cable.length, cable.enabled].map((formula) => evaluate(formula, values, clock)).map((x) => x[0] ?? x);
    const [from, to] = this.ends.map((end, i) => {
      const at = end.position.clone();
      return (cable.ends[i].b < 0 ? at : at.applyQuaternion(end.parent.quaternion).add(end.parent.position)).toArray();
    });
    const overstretched = length >= 0 && Math.hypot(...to.map((x, k) => x - from[k])) > OVERSTRETCHED * length;
    group.visible = !broken && enabled > 0.5 && !overstretched;
    const points = cablePath(from, to, length < 1e6 ? length : 0, this.up).map((point) => new Vector(...point));
    group.children.forEach((piece, i) => {
      const along = points[i + 1].clone().sub(points[i]);
      piece.position.copy(points[i]).addScaledVector(along, 0.5);
      piece.scale.z = along.length() + cable.radius;
      piece.quaternion.setFromUnitVectors(new Vector(0, 0, 1), along.normalize());
    });
  }
}
