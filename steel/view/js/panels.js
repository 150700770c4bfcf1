// Draws each group of variants in its own part of pythreejs's canvas, all from one camera.

import { centre, diagonal } from "./bounds.js";
import { basis, fit } from "./framing.js";
import { Lens } from "./lens.js";
import { clamp, roundStep } from "./scales.js";

const MARGIN = 0.86; // the share of a panel that the subject fills
const HEADROOM = 10; // pixels that the picture is lowered by, clear of its label

function aim(camera, { box, angles, orbit }, place) {
  const [width, height] = place.slice(2);
  const tangent = Math.tan((camera.fov * Math.PI) / 360);
  const distance = fit(box, angles, [(MARGIN * tangent * width) / height, MARGIN * tangent * (1 - HEADROOM / height)]) / orbit.zoom;
  const [right, up, back] = basis({ azimuth: angles.azimuth + orbit.turn, elevation: clamp(angles.elevation + orbit.tilt, 0.02, 1.55) });
  const [dx, dy] = [-orbit.pan[0] * orbit.zoom, orbit.pan[1] * orbit.zoom + HEADROOM / height].map((share) => share * 2 * tangent * distance);
  const target = centre(box).map((x, k) => x + dx * right[k] + dy * up[k]);
  camera.position.fromArray(target.map((x, k) => x + distance * back[k]));
  camera.lookAt(...target);
  Object.assign(camera, { aspect: width / height, near: distance / 20, far: distance + 20 * diagonal(box) });
  camera.updateProjectionMatrix();
  return new Lens(camera.position.toArray(), [right, up, back], tangent, place);
}

function light(sun, middle, radius, azimuth) {
  const [, , towards] = basis({ azimuth: azimuth - 0.75, elevation: 1.0 });
  sun.target.position.copy(middle);
  sun.position.fromArray(towards).multiplyScalar(2 * radius).add(middle);
  Object.assign(sun.shadow.camera, { left: -radius, right: radius, top: radius, bottom: -radius, near: 0, far: 6 * radius });
  sun.shadow.camera.updateProjectionMatrix();
}

/**
 * `panels` have `variantViews`, the `box` to show, and a `place` [left, top, width, height] in pixels. Each is given the
 * `lens` that drew it. `backdrop` is a floor for those with none.
 */
export function drawPanels({ renderer, scene, camera }, panels, shot, backdrop) {
  const sun = scene.getObjectByName("sun");
  renderer.setClearColor(0, 0);
  renderer.setScissorTest(false);
  renderer.clear();
  renderer.setScissorTest(true);
  for (const panel of panels) {
    const { variantViews, box, place } = panel;
    const [size, middle] = [diagonal(box), camera.position.clone().fromArray(centre(box))];
    const floors = variantViews.find((variantView) => variantView.floors.length)?.floors ?? [backdrop];
    const shown = [...variantViews.map((variantView) => variantView.root), ...(floors[0] === backdrop ? [backdrop] : [])];
    for (const variantView of variantViews) for (const floor of variantView.floors) floor.visible = floors.includes(floor);
    backdrop.position.z = Math.min(shot.box[0][2], box[0][2]) - 0.04 * diagonal(shot.box);
    panel.lens = aim(camera, { ...shot, box }, place);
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
