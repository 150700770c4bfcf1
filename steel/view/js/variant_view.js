// One variant in 3D: its shapes, hung on bodies that a run's poses move.

import { centre, diagonal, include, isEmpty, emptyBox, overlap, padded, sides, union } from "./bounds.js";
import { Cable, CABLE_COLOUR } from "./cable.js";
import { evaluate } from "./evaluate.js";
import { frameAt } from "./measure.js";
import { Sheet } from "./sheet.js";
import { PLANE } from "./solids.js";

const [SCENERY, PIN] = ["#aab1bd", "#6b7280"];
const [SPHERE, CYLINDER] = [3, 6];
const MAX_ROOM = 4; // how far from its start, in its own sizes, a world is kept clear of the others
const SAMPLES = 48; // frames that the bounds of a run are taken from

/** A scene's shapes, with the sizes and places that sliders give them. */
export function shapesFor(scene, values) {
  if (!scene.writes.length) return scene.shapes;
  const shapes = structuredClone(scene.shapes);
  for (const { key, entries, value } of scene.writes) {
    const number = evaluate(value, values);
    for (const [shape, entry] of entries) shapes[shape][key][entry] = number;
  }
  return shapes;
}

const isEndless = (shape) => shape.t === PLANE && !(shape.s[0] > 0 && shape.s[1] > 0);

export class VariantView {
  #bodies = new Map(); // by number: a group, with the box of its shapes
  #scratch;
  #stacked; // whether the worlds were built in one place
  floors = [];
  values = {}; // the parameters', which may set a cable's length

  constructor(solids, scene, shapes, colour, ghost) {
    this.root = new solids.Group();
    this.root.quaternion.setFromUnitVectors(new solids.Vector().setComponent(scene.up, 1), new solids.Vector(0, 0, 1));
    this.#scratch = new solids.Group();
    this.worlds = Array.from({ length: scene.drawn ?? 1 }, () => new solids.Group());
    this.shared = new solids.Group();
    this.root.add(this.shared, ...this.worlds);
    this.staticShapes = [];
    const painted = (shape) => {
      const own = shape.colour ?? (shape.b < 0 || shape.passive ? SCENERY : null);
      return solids.solid(shape, own ?? colour, own || this.#parity(shape.b) ? 0 : 0.1, ghost ? 0.35 : (shape.opacity ?? 1));
    };
    for (const shape of shapes) {
      const home = this.worlds[shape.world ?? 0] ?? this.shared;
      if (isEndless(shape)) this.#addFloor(solids, shape);
      else if (shape.b < 0) this.#addStaticShape(painted(shape), home);
      else this.#attach(solids, shape.b, home, painted(shape));
    }
    for (const pin of ghost ? [] : (scene.pins ?? [])) this.#addPin(solids, pin);
    this.cables = (ghost ? [] : (scene.cables ?? [])).map((cable) => this.#addCable(solids, cable, scene.up));
    this.sheet = scene.sheet && new Sheet(solids, scene.sheet, ghost);
    if (this.sheet) this.shared.add(this.sheet.mesh);
  }

  #parity(body) {
    return (this.#bodies.get(body)?.order ?? this.#bodies.size) % 2 === 0;
  }

  #attach(solids, number, home, mesh) {
    if (!this.#bodies.has(number)) {
      this.#bodies.set(number, Object.assign(new solids.Group(), { box: emptyBox(), order: this.#bodies.size }));
      home.add(this.#bodies.get(number));
    }
    const body = this.#bodies.get(number).add(mesh);
    mesh.updateMatrix();
    include(body.box, localBox(mesh), mesh.matrix);
  }

  #addStaticShape(mesh, home) {
    home.add(mesh);
    this.staticShapes.push(Object.assign(mesh, { box: localBox(mesh) }));
  }

  #addFloor(solids, { x }) {
    if (this.floors.some((floor) => String(floor.place) === String(x))) return;
    const floor = Object.assign(solids.floor(), { place: x });
    floor.position.fromArray(x);
    floor.quaternion.fromArray(x, 3);
    this.floors.push(floor);
    this.root.add(floor);
  }

  /** An axle through a hinge, a little wider than the link that it holds. */
  #addPin(solids, { b, x, axis }) {
    const body = this.#bodies.get(b);
    if (!body) return;
    const along = new solids.Vector(...axis).applyQuaternion(this.#scratch.quaternion.fromArray(x, 3)).normalize();
    const width = sides(body.box).reduce((sum, side, k) => sum + side * Math.abs(along.getComponent(k)), 0);
    const thinnest = Math.min(...sides(body.box));
    if (width > 1.5 * thinnest || diagonal(body.box) < 2 * thinnest) return; // not a slender link
    const pin = solids.solid({ t: CYLINDER, s: [0.16 * thinnest, 0.75 * width, 0], x }, PIN, 0, 1);
    pin.quaternion.setFromUnitVectors(new solids.Vector(0, 0, 1), along);
    body.add(pin);
  }

  /** A cable, with a ball at each of its anchors. */
  #addCable(solids, cable, up) {
    const home = this.worlds[cable.world] ?? this.shared;
    const ends = cable.ends.map(({ b, x }) => {
      const ball = solids.solid({ t: SPHERE, s: [2.5 * cable.radius, 0, 0], x }, CABLE_COLOUR, 0, 1);
      if (b < 0) this.#addStaticShape(ball, home);
      else this.#attach(solids, b, home, ball);
      return ball;
    });
    const made = new Cable(solids, cable, ends, up);
    home.add(made.group);
    return made;
  }

  get bodyNumbers() {
    return [...this.#bodies.keys()];
  }

  /** A body's group of meshes, if it has any. */
  body(number) {
    return this.#bodies.get(number);
  }

  /** Takes the latest frames of a live run, which are all finite, and leaves the worlds where they stand. */
  loadLive({ t, body_q, joint_broken }) {
    [this.data, this.times, this.broken] = [body_q, t, joint_broken];
    for (const body of this.#bodies.values()) body.last = t.length - 1;
  }

  /** Takes a run. Each body will stop at its own last good frame. */
  load(run, times) {
    const { data, shape } = run.body_q;
    [this.data, this.stride, this.times, this.broken] = [data, 7 * shape[1], times, run.joint_broken?.data];
    this.sheet?.load(run.particle_q);
    for (const [number, body] of this.#bodies) {
      const good = (frame) => Number.isFinite(data.subarray(frame * this.stride + 7 * number).slice(0, 7).reduce((a, b) => a + b));
      for (body.last = times.length - 1; body.last > 0 && !good(body.last); ) body.last--;
    }
    if (this.worlds.length > 1 && (this.#stacked ??= this.#separate())) this.#arrange();
  }

  pose(time) {
    const [frame, share] = frameAt(this.times, time);
    const { position, quaternion } = this.#scratch;
    for (const [number, body] of this.#bodies) {
      const at = Math.min(frame, body.last) * this.stride + 7 * number;
      body.position.fromArray(this.data, at);
      body.quaternion.fromArray(this.data, at + 3);
      if (!share || frame >= body.last) continue;
      body.position.lerp(position.fromArray(this.data, at + this.stride), share);
      body.quaternion.slerp(quaternion.fromArray(this.data, at + this.stride + 3), share);
    }
    this.sheet?.pose(frame, share);
    const joints = (this.broken?.length ?? 0) / this.times.length;
    for (const drawn of this.cables) drawn.pose(time, this.values, joints > 0 && this.broken[frame * joints + drawn.cable.joint] > 0);
  }

  /** The box around the bodies and the cloth, or other parts, as they are posed. */
  box(parts = [...this.#bodies.values(), ...(this.sheet ? [this.sheet.mesh] : [])]) {
    this.root.updateMatrixWorld(true);
    const box = emptyBox();
    for (const part of parts) include(box, part.box, part.matrixWorld);
    return box;
  }

  /** The box around the bodies, less those that have fallen under a height, unless all have. */
  boxAbove(height) {
    const whole = this.box();
    const kept = [...this.#bodies.values()].filter((body) => body.matrixWorld.elements[14] > height);
    return kept.length && kept.length < this.#bodies.size ? this.box(kept) : whole;
  }

  /** The box that the bodies sweep in the first `share` of the run. */
  swept(share) {
    let box = emptyBox();
    for (let i = 0; i <= SAMPLES * share; i++) {
      this.pose((this.times.at(-1) * i) / SAMPLES);
      box = union(box, this.box());
    }
    return box;
  }

  /** The box around each world, its own scenery and the shared included, at a time. */
  #worldBoxes(time) {
    this.pose(time);
    this.root.updateMatrixWorld(true);
    const parts = (world) => [...world.children, ...(world === this.worlds[0] && this.#stacked ? this.shared.children : [])];
    return this.worlds.map((world) => parts(world).reduce((box, part) => (part.box ? include(box, part.box, part.matrixWorld) : box), emptyBox()));
  }

  /** If the worlds were built in one place, gives each a copy of the scenery that they share. Returns whether they were. */
  #separate() {
    const [first, second] = this.#worldBoxes(0);
    if (isEmpty(first) || isEmpty(second)) return false;
    if ([0, 1].some((k) => Math.abs(centre(first)[k] - centre(second)[k]) >= (sides(first)[k] + sides(second)[k]) / 2)) return false;
    const common = this.staticShapes.filter((mesh) => mesh.parent === this.shared);
    for (const world of this.worlds.slice(1)) for (const mesh of common) this.#addStaticShape(mesh.clone(), world);
    return true;
  }

  /** Sets the worlds out in rows and columns, each as wide as its worlds travel in this run, so that none meets another. */
  #arrange() {
    for (const world of this.worlds) world.position.set(0, 0, 0);
    const starts = this.#worldBoxes(0);
    let rooms = starts;
    for (let i = 1; i <= SAMPLES; i++) rooms = this.#worldBoxes((this.times.at(-1) * i) / SAMPLES).map((box, w) => union(rooms[w], box));
    const size = diagonal(starts[0]);
    rooms = rooms.map((room, w) => overlap(room, padded(starts[w], MAX_ROOM * size)));

    const [count, [wide, deep]] = [this.worlds.length, sides(starts[0]).map((side) => Math.max(side, 0.7 * size))];
    const rows = Math.ceil(count / Math.min(Math.ceil(Math.sqrt((2 * count * deep) / wide)), count));
    const columns = Math.ceil(count / rows);
    const lineOf = [(w) => w % columns, (w) => Math.floor(w / columns)];
    const offsets = [columns, rows].map((lines, k) => {
      const spans = Array.from({ length: lines }, (_, line) => rooms.filter((room, w) => lineOf[k](w) === line && !isEmpty(room)).reduce(union, starts[0]));
      const gap = 0.2 * size + k * sides(starts[0])[2]; // a row also hides some of the ground behind it
      let offset = 0;
      return spans.map((span, line) => (offset += line && Math.max(spans[line - 1][1][k] - span[0][k] + gap, 0.9 * size)));
    });
    const upright = this.root.quaternion.clone().inverse();
    this.worlds.forEach((world, w) => world.position.set(...lineOf.map((line, k) => offsets[k][line(w)]), 0).applyQuaternion(upright));
  }
}

function localBox({ geometry: { boundingBox } }) {
  return [boundingBox.min.toArray(), boundingBox.max.toArray()];
}
