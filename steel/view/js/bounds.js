// Axis-aligned boxes, as [least corner, greatest corner].

export const emptyBox = () => [[Infinity, Infinity, Infinity], [-Infinity, -Infinity, -Infinity]];
export const isEmpty = ([low, high]) => !(low[0] <= high[0]);
export const centre = ([low, high]) => low.map((x, k) => (x + high[k]) / 2);
export const sides = ([low, high]) => low.map((x, k) => high[k] - x);
export const diagonal = (box) => (isEmpty(box) ? 0 : Math.hypot(...sides(box)));
export const corners = (box) => [0, 1, 2, 3, 4, 5, 6, 7].map((bits) => [0, 1, 2].map((k) => box[(bits >> k) & 1][k]));
export const padded = ([low, high], by) => [low.map((x) => x - by), high.map((x) => x + by)];

const combined = (a, b, lows, highs) => [a[0].map((x, k) => lows(x, b[0][k])), a[1].map((x, k) => highs(x, b[1][k]))];
export const union = (a, b) => combined(a, b, Math.min, Math.max);
export const overlap = (a, b) => combined(a, b, Math.max, Math.min);

/** Grows `box` to hold the box `part` after the transform `matrix`. */
export function include(box, part, { elements: m }) {
  const [middle, size] = [centre(part), sides(part)];
  for (let k = 0; k < 3; k++) {
    const at = m[k] * middle[0] + m[4 + k] * middle[1] + m[8 + k] * middle[2] + m[12 + k];
    const reach = (Math.abs(m[k]) * size[0] + Math.abs(m[4 + k]) * size[1] + Math.abs(m[8 + k]) * size[2]) / 2;
    if (at - reach < box[0][k]) box[0][k] = at - reach;
    if (at + reach > box[1][k]) box[1][k] = at + reach;
  }
  return box;
}
