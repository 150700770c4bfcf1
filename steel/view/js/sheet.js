// A replay's cloth: triangles whose corners move from frame to frame.

const COLOUR = "#d9b382";
const DOUBLE_SIDE = 2;

export class Sheet {
  #last = 0;

  constructor(solids, shape, ghost) {
    this.mesh = solids.solid(shape, COLOUR, 0, ghost ? 0.35 : 1);
    this.mesh.geometry = this.mesh.geometry.clone(); // variants that start alike share the one that was made
    this.mesh.material.side = DOUBLE_SIDE;
    this.mesh.frustumCulled = false;
  }

  /** Takes the corners of every frame. It will stop at the last frame in which all are finite. */
  load({ data, shape }) {
    [this.data, this.stride] = [data, 3 * shape[1]];
    const lost = data.findIndex((x) => !Number.isFinite(x));
    this.#last = lost < 0 ? shape[0] - 1 : Math.max(Math.floor(lost / this.stride) - 1, 0);
  }

  pose(frame, share) {
    const { geometry } = this.mesh;
    const corners = geometry.attributes.position;
    const [from, to] = [frame, frame + 1].map((i) => Math.min(i, this.#last) * this.stride);
    for (let i = 0; i < this.stride; i++) corners.array[i] = (1 - share) * this.data[from + i] + share * this.data[to + i];
    corners.needsUpdate = true;
    geometry.computeBoundingBox();
    this.mesh.box = [geometry.boundingBox.min.toArray(), geometry.boundingBox.max.toArray()];
  }
}
