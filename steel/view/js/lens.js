// A panel's camera as plain numbers: from pixels of the 3D view to rays, and from points to pixels.

export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
export const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
export const along = (from, direction, by) => from.map((x, k) => x + by * direction[k]);

export class Lens {
  /** `axes` are right, up and back, `tangent` is of half the vertical view angle, and `place` is the panel's. */
  constructor(eye, axes, tangent, [left, top, width, height]) {
    Object.assign(this, { eye, axes, middle: [left + width / 2, top + height / 2], focal: height / 2 / tangent });
  }

  /** The direction from the eye through a pixel. It is one long in depth. */
  ray([x, y]) {
    const [right, up, back] = this.axes;
    return back.map((b, k) => (right[k] * (x - this.middle[0]) - up[k] * (y - this.middle[1])) / this.focal - b);
  }

  /** A point's pixel, or null if it is behind the camera. */
  project(point) {
    const [x, y, z] = this.axes.map((axis) => dot(axis, minus(point, this.eye)));
    return z < 0 ? [this.middle[0] - (x / z) * this.focal, this.middle[1] + (y / z) * this.focal] : null;
  }
}
