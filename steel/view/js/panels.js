// Draws each group of variants in its own part of pythreejs's canvas, all from one camera.

import { centre, diagonal, isEmpty, overlap, padded, sides } from "./bounds.js";
import { basis, fit } from "./framing.js";
import { clamp, roundStep } from "./scales.js";

const MARGIN = 0.86; // the share of a panel that the subject fills
const MAX_SCATTER = 4; // how far beyond the framed box, in its sizes, the camera backs away to show scattered bodies
const HEADROOM = 10; // pixels that the picture is lowered by, clear of its label

function aim(camera, { box, angles, orbit }, [width, height]) {
  const tangent = Math.tan((camera.fov * Math.PI) / 360);
  const distance = fit(box, angles, [(MARGIN * tangent * width) / height, MARGIN * tangent * (1 - HEADROOM / height)]) / orbit.zoom;
  const [right, up, back] = basis({ azimuth: angles.azimuth + orbit.turn, elevation: clamp(angles.elevation + orbit.tilt, 0.02, 1.55) });
  const [dx, dy] = [-orbit.pan[0] * orbit.zoom, orbit.pan[1] * orbit.zoom + HEADROOM / height].map((share) => share * 2 * tangent * distance);
  const target = centre(box).map((x, k) => x + dx * right[k] + dy * up[k]);
  camera.position.fromArray(target.map((x, k) => x + distance * back[k]));
  camera.lookAt(...target);
  Object.assign(camera, { aspect: width / height, near: distance / 20, far: distance + 20 * diagonal(box) });
  camera.updateProjectionMatrix();
}

function light(sun, middle, radius, azimuth) {
  const [, , towards] = basis({ azimuth: azimuth - 0.75, elevation: 1.0 });
  sun.target.position.copy(middle);
  sun.position.fromArray(towards).multiplyScalar(2 * radius).add(middle);
  Object.assign(sun.shadow.camera, { left: -radius, right: radius, top: radius, bottom: -radius, near: 0, far: 6 * radius });
  sun.shadow.camera.updateProjectionMatrix();
}

/** The box that a panel shows now. Over open ground it follows bodies that leave the framed box, and grows if they scatter. */
function boxInView([lead], framed) {
  if (!lead.leavesFrame || lead.staticShapes.length) return framed;
  const whole = lead.box();
  const scattered = sides(whole).some((side, k) => side > sides(framed)[k] + MAX_SCATTER * diagonal(framed));
  const now = scattered ? overlap(whole, padded(framed, MAX_SCATTER * diagonal(framed))) : whole;
  if (isEmpty(now) || !(Math.hypot(...centre(now)) < 1e4 * diagonal(framed))) return framed;
  const size = sides(framed).map((side, k) => Math.max(side, sides(now)[k]));
  const low = size.map((side, k) => clamp(framed[0][k], now[1][k] - side, now[0][k]));
  return [low, low.map((x, k) => x + size[k])];
}

/** `panels` have `variantViews`, and a `place` [left, top, width, height] in pixels. `backdrop` is a floor for those with none. */
export function drawPanels({ renderer, scene, camera }, panels, shot, backdrop) {
  const sun = scene.getObjectByName("sun");
  renderer.setClearColor(0, 0);
  renderer.setScissorTest(false);
  renderer.clear();
  renderer.setScissorTest(true);
  for (const { variantViews, place } of panels) {
    const box = boxInView(variantViews, shot.box);
    const [size, middle] = [diagonal(box), camera.position.clone().fromArray(centre(box))];
    const floors = variantViews.find((variantView) => variantView.floors.length)?.floors ?? [backdrop];
    const shown = [...variantViews.map((variantView) => variantView.root), ...(floors[0] === backdrop ? [backdrop] : [])];
    for (const variantView of variantViews) for (const floor of variantView.floors) floor.visible = floors.includes(floor);
    backdrop.position.z = Math.min(shot.box[0][2], box[0][2]) - 0.04 * diagonal(shot.box);
    aim(camera, { ...shot, box }, place.slice(2));
    light(sun, middle, 0.7 * size, shot.angles.azimuth);
    scene.add(...shown);
    scene.updateMatrixWorld();
    for (const floor of floors) floor.spread(middle, 1.5 * size, roundStep(diagonal(shot.box) / 14));
    renderer.setViewport(...place);
    renderer.setScissor(...place);
    renderer.render(scene, camera);
    scene.remove(...shown);
  }
  renderer.setScissorTest(false);
}
