// What plots and maps share: ticks with their labels, and paths.

import { svg } from "./dom.js";
import { number } from "./format.js";
import { clamp } from "./scales.js";

/** Labels with as many digits as it takes to tell the ticks apart. */
export function tickLabels(ticks) {
  const largest = Math.max(...ticks.map(Math.abs));
  const digits = clamp(Math.ceil(Math.log10(largest / Math.abs(ticks.at(-1) - ticks.at(-2)))) + 1 || 3, 3, 12);
  return ticks.map((tick) => number(tick, digits));
}

export const labelWidth = (labels) => 10 + 6.2 * Math.max(...labels.map((label) => label.length));

export const text = (x, y, anchor, words, more = {}) => svg("text", { x, y, "text-anchor": anchor, ...more }, words);

// Whole numbers turn into text several times faster than fractions do.
const tenths = (pixels) => Math.round(10 * clamp(pixels, -1e4, 1e4)) | 0;

/** A path through points in pixels, broken wherever one is not a number. */
export function pathThrough(across, up) {
  let [path, pen] = ["", "M"];
  for (let i = 0; i < up.length; i++) {
    const known = !Number.isNaN(across[i] + up[i]);
    if (known) path += `${pen}${tenths(across[i])}e-1 ${tenths(up[i])}e-1`;
    pen = known ? "L" : "M";
  }
  return path;
}

/** A window on a drawing, which clips it and leaves its coordinates as they are. */
export const clipped = (x, y, width, height, ...children) =>
  svg("svg", { x, y, width, height, viewBox: `${x} ${y} ${width} ${height}`, class: "steel-clip" }, ...children);
