// Draws each group of variants in its own part of pythreejs's canvas, all from one camera.

import { centre, diagonal } from "./bounds.js";
import { basis, fit } from "./framing.js";
import { clamp, roundStep } from "./scales.js";

const MARGIN = 0.86; // the share of a panel that the subject fills
const HEADROOM = 10; // pixels that the picture is lowered by, clear of its label

function aim(camera, { box, angles, orbit }, [width, height], shift) {
  const tangent = Math.tan((camera.fov * Math.PI) / 360);
  const distance = fit(box, angles, [(MARGIN * tangent * width) / height, MARGIN * tangent * (1 - HEADROOM / height)]) / orbit.zoom;
  const [right, up, back] = basis({ azimuth: angles.azimuth + orbit.turn, elevation: clamp(angles.elevation + orbit.tilt, 0.02, 1.55) });
  const [dx, dy] = [-orbit.pan[0] * orbit.zoom, orbit.pan[1] * orbit.zoom + HEADROOM / height].map((share) => share * 2 * tangent * distance);
  const target = centre(box).map((x, k) => x + shift[k] + dx * right[k] + dy * up[k]);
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

/** How far the camera moves to keep a body in sight that leaves the framed box over open ground. */
function followOffset(variantViews, box) {
  const [lead] = variantViews;
  if (lead.staticShapes.length || lead.worlds.length > 1) return [0, 0, 0];
  const now = lead.box();
  return [0, 1, 2].map((k) => {
    const [below, above] = [Math.min(now[0][k] - box[0][k], 0), Math.max(now[1][k] - box[1][k], 0)];
    const left = (now[0][k] - box[0][k]) * (now[1][k] - box[1][k]) > 0 && lead.leavesFrame;
    return left && Math.abs(below + above) < 1e4 * diagonal(box) ? below + above : 0;
  });
}

/** `panels` have `variantViews`, and a `place` [left, top, width, height] in pixels. `backdrop` is a floor for those with none. */
export function drawPanels({ renderer, scene, camera }, panels, shot, backdrop) {
  const size = diagonal(shot.box);
  const sun = scene.getObjectByName("sun");
  renderer.setClearColor(0, 0);
  renderer.setScissorTest(false);
  renderer.clear();
  renderer.setScissorTest(true);
  for (const { variantViews, place } of panels) {
    const shift = followOffset(variantViews, shot.box);
    const middle = camera.position.clone().fromArray(centre(shot.box).map((x, k) => x + shift[k]));
    const floors = variantViews.find((variantView) => variantView.floors.length)?.floors ?? [backdrop];
    const shown = [...variantViews.map((variantView) => variantView.root), ...(floors[0] === backdrop ? [backdrop] : [])];
    for (const variantView of variantViews) for (const floor of variantView.floors) floor.visible = floors.includes(floor);
    backdrop.position.z = shot.box[0][2] - 0.04 * size + Math.min(shift[2], 0);
    aim(camera, shot, place.slice(2), shift);
    light(sun, middle, 0.7 * size, shot.angles.azimuth);
    scene.add(...shown);
    scene.updateMatrixWorld();
    for (const floor of floors) floor.spread(middle, 1.5 * size, roundStep(size / 14));
    renderer.setViewport(...place);
    renderer.setScissor(...place);
    renderer.render(scene, camera);
    scene.remove(...shown);
  }
  renderer.setScissorTest(false);
}
