// The spring by which a reader holds a body: the same one on that body's twin in every variant and every drawn world.

import { diagonal, sides } from "./bounds.js";
import { evaluate } from "./evaluate.js";
import { along, dot, minus } from "./lens.js";

const GRAVITY = 9.81; // m/s², a scale for forces whether or not the scene has any
const STRETCH = 1 / 6; // the share of the framed scene's size at which the spring lifts a whole world
const MAX_WEIGHTS = 5; // the most that it pulls along an axis, in a world's weights
const DAMPING_RATIO = 0.6;
const REACH = 3; // how far the spring's end can go, in the scene's sizes
const GRAZING = 0.2; // the sine of the flattest angle at which a pointer can move over a plane

export const massOf = ({ mass }, values) => (typeof mass === "number" ? mass : evaluate(mass, values));

/** The body of another world that has this one's name, or else its place in the order. */
function twinOf(name, rank, bodies) {
  return bodies[rank]?.name === name ? bodies[rank] : (bodies.find((other) => other.name === name) ?? bodies[rank]);
}

/** A point of one body's box, at the same shares of another's. */
function matching(point, from, to) {
  return point.map((x, k) => (sides(from)[k] > 0 ? to[0][k] + ((x - from[0][k]) / sides(from)[k]) * sides(to)[k] : x));
}

export class Pull {
  /** Takes hold of a `body` of a `variant` at a `point` as it is drawn, seen through `lens`. */
  constructor(stage, { variant, body, point }, lens) {
    Object.assign(this, { stage, variant, body, start: point, size: diagonal(stage.goal) });
    const scenes = stage.scenes();
    const home = scenes[variant].grabbable.find(({ bodies }) => bodies.some((entry) => entry.body === body));
    const rank = home.bodies.findIndex((entry) => entry.body === body);
    const [{ name, axis }, group] = [home.bodies[rank], stage.variantViews[variant].body(body)];
    const local = group.worldToLocal(this.#vector(point)).toArray();
    this.name = name;
    this.twins = scenes.flatMap((scene, i) =>
      scene.grabbable.flatMap(({ origin, bodies }, world) => {
        const twin = twinOf(name, rank, bodies)?.body;
        const drawn = stage.variantViews[i].body(twin);
        return drawn ? [{ variant: i, world, body: twin, bodies, point: matching(local, group.box, drawn.box), shift: minus(origin, home.origin) }] : [];
      }),
    );

    // The spring's end keeps to the plane that the body turns in, or else to the world's that faces the camera most.
    const facing = (normal) => Math.abs(dot(normal, lens.axes[2]));
    const hinge = axis && this.#vector(axis).transformDirection(group.parent.matrixWorld).toArray();
    this.normal = hinge && facing(hinge) > GRAZING ? hinge : [[1, 0, 0], [0, 1, 0], [0, 0, 1]].reduce((a, b) => (facing(b) > facing(a) ? b : a));
    this.#moveTo(point);
  }

  #vector(point) {
    return new this.stage.solids.Vector(...point);
  }

  #moveTo(point) {
    this.target = this.stage.variantViews[this.variant].body(this.body).parent.worldToLocal(this.#vector(point)).toArray();
  }

  /** Moves the spring's end under a pixel. */
  aim(lens, pixel) {
    const ray = lens.ray(pixel);
    const depth = dot(minus(this.start, lens.eye), this.normal) / dot(ray, this.normal);
    if (!(depth > 0 && depth < Infinity)) return; // beyond the plane's horizon
    const moved = minus(along(lens.eye, ray, depth), this.start);
    this.#moveTo(along(this.start, moved, Math.min((REACH * this.size) / Math.hypot(...moved), 1)));
  }

  /** The `pulls` of `LiveRun.advance`. The spring is sized for a whole world, so that a foot can drag its robot. */
  forSolver(values) {
    const total = this.twins.reduce((sum, { bodies }) => bodies.reduce((more, entry) => more + massOf(entry, values), sum), 0);
    const mass = total / this.twins.length;
    const stiffness = (mass * GRAVITY) / (STRETCH * this.size);
    const spring = { stiffness, damping: 2 * DAMPING_RATIO * Math.sqrt(stiffness * mass), max_force: MAX_WEIGHTS * mass * GRAVITY };
    const pull = ({ body, point, shift }) => ({ body, point, target: along(this.target, shift, 1), ...spring });
    return this.stage.variantViews.map((_, i) => this.twins.filter(({ variant }) => variant === i).map(pull));
  }

  /** Where a twin's spring is drawn from and to. */
  ends({ variant, body, point, shift }) {
    const group = this.stage.variantViews[variant].body(body);
    return [group.localToWorld(this.#vector(point)).toArray(), group.parent.localToWorld(this.#vector(along(this.target, shift, 1))).toArray()];
  }
}
