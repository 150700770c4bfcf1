// Makes three.js meshes for Newton's shapes, from the few parts that steel/view/renderer.py puts in the scene.

import { typed } from "./measure.js";

export const PLANE = 1;
const [SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, CONE] = [3, 4, 5, 6, 7, 9];
// Turns a basic material into a ShadowMaterial, whose own widget JupyterLab cannot build.
const SHADOWS_ONLY = { type: "ShadowMaterial", isShadowMaterial: true, isMeshBasicMaterial: false, lights: true };

/** Points (radius, z) on a circle about (x, z), between two angles from the horizontal. */
const arc = (radius, x, z, from, to, count) =>
  Array.from({ length: count + 1 }, (_, i) => from + ((to - from) * i) / count).map((a) => [x + radius * Math.cos(a), z + radius * Math.sin(a)]);

/** The outline that is turned about z, from bottom to top. A repeated point is a sharp edge. */
function outline(type, [radius, half, barrel]) {
  const quarter = Math.PI / 2;
  if (type === CAPSULE) return [...arc(radius, 0, -half, -quarter, 0, 7), ...arc(radius, 0, half, 0, quarter, 7)];
  if (type === CONE) return [[0, -half], [radius, -half], [radius, -half], [0, half]];
  if (type !== CYLINDER) return arc(1, 0, 0, -quarter, quarter, 20);
  const reach = Math.asin(half / barrel);
  const side = barrel >= half ? arc(barrel, radius - barrel * Math.cos(reach), 0, -reach, reach, 10) : [[radius, -half], [radius, half]];
  return [[0, -half], [radius, -half], ...side, [radius, half], [0, half]];
}

export class Solids {
  #geometries = new Map();
  #materials = new Map();

  constructor(scene, meshes) {
    this.part = (name) => scene.getObjectByName(name);
    this.meshes = meshes;
    const box = this.part("box");
    this.Group = box.parent.constructor;
    this.Vector = box.position.constructor;
  }

  #cached(store, key, make) {
    if (!store.has(key)) store.set(key, make());
    return store.get(key);
  }

  #triangles({ vertices, indices }) {
    const geometry = this.part("box").geometry.clone();
    const Attribute = Object.getPrototypeOf(geometry.attributes.position).constructor;
    for (const name of Object.keys(geometry.attributes)) geometry.removeAttribute(name);
    geometry.clearGroups();
    geometry.addAttribute("position", new Attribute(typed(Float32Array, vertices), 3));
    geometry.setIndex(Array.from(typed(Uint32Array, indices)));
    geometry.computeVertexNormals();
    geometry.computeBoundingSphere();
    geometry.computeBoundingBox();
    return geometry;
  }

  /** A shape's geometry, and the scale to draw it at. */
  #form({ t, s, mesh }) {
    const cached = (key, make) => this.#cached(this.#geometries, key, make);
    if (mesh !== undefined) return [cached(`mesh ${mesh}`, () => this.#triangles(this.meshes[mesh])), s];
    if (t === BOX) return [this.part("box").geometry, s];
    if (t === PLANE) return [this.part("box").geometry, [s[0] / 2, s[1] / 2, Math.min(s[0], s[1]) / 2000]];
    const Lathe = this.part("lathe").geometry.constructor;
    const turned = () => new Lathe(outline(t, s).map(([x, y]) => ({ x, y })), 28).rotateX(Math.PI / 2);
    if (t === SPHERE || t === ELLIPSOID) return [cached("ball", turned), t === SPHERE ? [s[0], s[0], s[0]] : s];
    return [cached(`${t} ${s}`, turned), [1, 1, 1]];
  }

  /** `tint` lightens the colour, to tell neighbouring links apart. */
  solid(shape, colour, tint, opacity) {
    const [made, flat] = [this.part("box").clone(), shape.mesh !== undefined];
    const [geometry, scale] = this.#form(shape);
    made.geometry = geometry;
    made.material = this.#cached(this.#materials, `${colour} ${tint} ${opacity} ${flat}`, () => {
      const material = made.material.clone();
      material.setValues({ color: colour, opacity, transparent: opacity < 1, depthWrite: opacity === 1, flatShading: flat });
      material.color.offsetHSL(0, 0, tint);
      return material;
    });
    made.castShadow = opacity > 0.5;
    made.position.fromArray(shape.x);
    made.quaternion.fromArray(shape.x, 3);
    made.scale.fromArray(scale.map((x) => x || 1e-9));
    if (!geometry.boundingBox) geometry.computeBoundingBox();
    return made;
  }

  /** A plane without end: a grid that takes shadows. `spread` lays its visible part around a point of the world. */
  floor() {
    const [group, grid, shade] = [new this.Group(), this.part("grid").clone(), this.part("shade").clone()];
    const extent = new this.Vector();
    grid.material = this.#cached(this.#materials, grid.uuid, () => grid.material.clone());
    grid.material.uniforms = { extent: { value: extent }, cell: { value: 1 } };
    shade.material = this.#cached(this.#materials, shade.uuid, () => Object.assign(shade.material.clone(), SHADOWS_ONLY));
    group.spread = (centre, radius, cell) => {
      group.worldToLocal(extent.copy(centre)).setZ(radius);
      grid.material.uniforms.cell.value = cell;
      for (const sheet of group.children) {
        sheet.position.set(extent.x, extent.y, 0);
        sheet.scale.set(2 * radius, 2 * radius, 1);
      }
    };
    return group.add(grid, shade);
  }

  /** Frees what none of these objects uses any more. */
  keepOnly(roots) {
    const used = new Set();
    for (const root of roots) root.traverse((object) => used.add(object.geometry).add(object.material));
    for (const store of [this.#geometries, this.#materials]) {
      for (const [key, item] of store) if (!used.has(item) && store.delete(key)) item.dispose();
    }
  }
}
