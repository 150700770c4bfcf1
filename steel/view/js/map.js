// The stability map: a measured grid over two sliders, the theory's boundary, and a marker that a click moves.

import { clipped, labelWidth, pathThrough, text, tickLabels } from "./axes.js";
import { zeroContours } from "./contour.js";
import { html, onDrag, onResize, setText, svg, swatch } from "./dom.js";
import { evaluate } from "./evaluate.js";
import { number, setting, titled, withUnit } from "./format.js";
import { clamp, scale } from "./scales.js";

const VIRIDIS = ["#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725"];
const SHADES = 48;
const SAMPLES = 96; // along each axis, of a boundary that is drawn anew
const [TOP, RIGHT, BOTTOM] = [4, 6, 36];
const DASHES = ["6 3", "none", "1.5 3", "7 2 1.5 2"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };

function shade(share) {
  const at = share * (VIRIDIS.length - 1);
  const i = Math.min(Math.floor(at), VIRIDIS.length - 2);
  return `color-mix(in srgb, ${VIRIDIS[i + 1]} ${(100 * (at - i)).toFixed(1)}%, ${VIRIDIS[i]})`;
}

const boundary = (d, dashes) => [svg("path", { d, class: "steel-boundary-edge" }), svg("path", { d, class: "steel-boundary", "stroke-dasharray": dashes })];

/** Where an axis's cells meet: half way between their values. */
function edges({ values, log }) {
  const [warp, unwarp] = log ? [Math.log, Math.exp] : [Number, Number];
  const c = values.map(warp);
  const padded = [2 * c[0] - (c[1] ?? c[0] + 1), ...c, 2 * c.at(-1) - (c.at(-2) ?? c[0] - 1)];
  return padded.slice(1).map((x, i) => unwarp((x + padded[i]) / 2));
}

/** A boundary's lines for other values than the map was measured at. */
function boundaryAt({ gap }, axes, values) {
  const [xs, ys] = axes.map((axis) => {
    const { value } = scale(axis.values[0], axis.values.at(-1), 0, SAMPLES - 1, axis.log);
    return Array.from({ length: SAMPLES }, (_, i) => value(i));
  });
  const grid = (pick) => new Float64Array(SAMPLES ** 2).map((_, i) => pick(i));
  const z = evaluate(gap, { ...values, [axes[0].name]: grid((i) => xs[i % SAMPLES]), [axes[1].name]: grid((i) => ys[Math.floor(i / SAMPLES)]) });
  return z.length ? zeroContours(xs, ys, z) : [];
}

function colourScale(map) {
  const known = map.z.flat().filter((z) => z !== null);
  const log = map.log && known.some((z) => z > 0);
  const sorted = known.filter((z) => !log || z > 0).sort((a, b) => a - b);
  const [low, high] = map.range ?? [sorted[0] ?? 0, sorted.at(-1) ?? 1];
  const { place } = scale(low, high, 0, 1, log);
  return { low, high, share: (z) => (high > low ? place(clamp(z, low, high)) : 0.5) };
}

/** One path for each shade, so that a fine grid is still a few elements. */
function cells(map, colours, across, up) {
  const paths = new Map();
  map.z.forEach((row, j) =>
    row.forEach((z, i) => {
      if (z === null) return;
      const level = Math.round(colours.share(z) * SHADES);
      paths.set(level, `${paths.get(level) ?? ""}M${across[i]} ${up[j]}H${across[i + 1]}V${up[j + 1]}H${across[i]}z`);
    }),
  );
  return [...paths].map(([level, d]) => svg("path", { d, style: `fill:${shade(level / SHADES)}`, "shape-rendering": "crispEdges" }));
}

export function stabilityMap(session, signal) {
  const { map, parameters, variants } = session.spec;
  if (!map) return null;
  const parameter = (name) => parameters.find((p) => p.name === name);
  const axes = [map.x, map.y].map((axis) => ({ ...axis, edges: edges(axis), slider: parameter(axis.name) }));
  const colours = colourScale(map);
  const drawn = map.boundaries.map((item, i) => ({ ...item, dashes: DASHES[i % DASHES.length] }));
  const theory = svg("g");
  const legends = drawn.map(({ label, dashes }) => html("span", {}, svg("svg", { class: "steel-sample" }, boundary("M1 4h22", dashes)), label));
  const drawing = svg("svg", { "aria-hidden": "true" });
  const [hatch, marker] = [html("div", { class: "steel-hatch" }), html("i", { class: "steel-marker" })];
  const description = `Map of ${map.label} over ${axes.map((a) => a.slider.label).join(" and ")}. The arrow keys move both sliders.`;
  const area = html("div", { class: "steel-map-area", tabindex: 0, role: "application", "aria-label": description }, hatch, drawing, marker);
  const note = html("p", { class: "steel-note" });
  const cellOf = (axis, value) => clamp(axis.edges.findLastIndex((edge) => edge <= value), 0, axis.values.length - 1);
  // Every other parameter goes to where the map was measured too, so that the run is the one that coloured the cell.
  const goTo = (cell) => {
    const point = axes.map(({ name, values, slider }, k) => [name, clamp(values[cell[k]], slider.low, slider.high)]);
    session.set({ ...map.fixed, ...Object.fromEntries(point) }, true);
  };
  let scales, theoryFor;

  function draw(width, height) {
    const laid = (axis, start, end) => scale(axis.edges[0], axis.edges.at(-1), start, end, axis.log);
    const y = laid(axes[1], height - BOTTOM, TOP);
    const levels = y.ticks(Math.floor(height / 34));
    const labels = tickLabels(levels);
    const left = Math.round(labelWidth(labels)) + 14;
    const x = laid(axes[0], left, width - RIGHT);
    const [stops, inner] = [x.ticks(Math.floor((width - left) / 44)), [width - RIGHT - left, height - TOP - BOTTOM]];
    const [xTitle, yTitle] = axes.map(({ slider }) => titled(slider.label, slider.unit));
    [scales, theoryFor] = [[x, y], null];
    hatch.style.inset = `${TOP}px ${RIGHT}px ${BOTTOM}px ${left}px`;
    drawing.replaceChildren(
      clipped(left, TOP, ...inner,
        cells(map, colours, ...axes.map((axis, k) => axis.edges.map((edge) => Math.round(scales[k].place(edge))))),
        svg("rect", { class: "steel-fade", x: left, y: TOP, width: inner[0], height: inner[1] }),
        theory,
      ),
      svg("g", {},
        svg("path", { class: "steel-zero", d: [...levels.map((v) => `M${left} ${y.place(v)}h-3`), ...stops.map((v) => `M${x.place(v)} ${height - BOTTOM}v3`)].join("") }),
        levels.map((level, i) => text(left - 5, y.place(level) + 3.5, "end", labels[i])),
        tickLabels(stops).map((label, i) => text(Math.min(x.place(stops[i]), width - 3.2 * label.length), height - BOTTOM + 14, "middle", label)),
        text(left + inner[0] / 2, height - 5, "middle", xTitle),
        text(-TOP - inner[1] / 2, 10, "middle", yTitle, { transform: "rotate(-90)" }),
      ),
    );
    show();
  }

  /** The theory follows the other sliders. The colours were measured once, and cannot. */
  function drawTheory(moved) {
    const key = JSON.stringify(moved.map(([name]) => [name, session.values[name]]));
    if (key === theoryFor) return;
    theoryFor = key;
    const paths = drawn.flatMap((item, i) => {
      const lines = moved.length ? boundaryAt(item, axes, session.values) : item.lines;
      legends[i].hidden = !lines.length;
      return boundary(lines.map((line) => pathThrough(...scales.map((axis, k) => line.map((point) => axis.place(point[k]))))).join(""), item.dashes);
    });
    theory.replaceChildren(...paths);
  }

  function show() {
    const { values, solver } = session;
    const moved = Object.entries(map.fixed).filter(([name, value]) => values[name] !== value);
    const measured = moved.map(([name, value]) => `${parameter(name).label} ${setting(parameter(name), value)}`).join(", ");
    const stale = measured && `The colours were measured with ${measured}, and may not hold now.`;
    setText(note, [stale, solver.run && "Click a cell to run it."].filter(Boolean).join(" "));
    area.classList.toggle("steel-stale", moved.length > 0);
    area.ariaDisabled = !solver.run;
    if (!scales) return;
    drawTheory(moved);
    const point = axes.map((axis) => clamp(values[axis.name], axis.edges[0], axis.edges.at(-1)));
    [marker.style.left, marker.style.top] = point.map((value, k) => `${scales[k].place(value)}px`);
    marker.classList.toggle("steel-outside", moved.length > 0 || axes.some((axis, k) => point[k] !== values[axis.name]));
  }

  onResize(area, signal, draw);
  onDrag(area, (...place) => goTo(place.map((at, k) => cellOf(axes[k], scales[k].value(at)))), () => session.release());
  area.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const [i, j] = [offsetX, offsetY].map((at, k) => cellOf(axes[k], scales[k].value(at)));
    const where = [i, j].map((cell, k) => setting(axes[k].slider, axes[k].values[cell])).join(", ");
    area.title = `${where}: ${map.z[j][i] === null ? map.blank : withUnit(number(map.z[j][i]), map.unit)}`;
  });
  area.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    goTo(axes.map((a, k) => clamp(cellOf(a, session.values[a.name]) + ARROWS[event.key][k], 0, a.values.length - 1)));
  });
  area.addEventListener("keyup", () => session.release());
  session.on("values", show);
  show();

  const ramp = html("i", { style: `background:linear-gradient(to right,${VIRIDIS})` });
  const key = html("div", { class: "steel-legend" },
    html("span", { class: "steel-ramp" }, number(colours.low), ramp, withUnit(number(colours.high), map.unit)),
    map.z.some((row) => row.includes(null)) && html("span", {}, swatch("currentColor", "steel-hatch"), map.blank),
    legends,
  );
  const whose = variants.length > 1 && html("span", { class: "steel-legend" }, html("span", {}, swatch(session.spec.palette[map.variant % session.spec.palette.length]), variants[map.variant].label));
  return html("div", { class: "steel-map" }, html("div", { class: "steel-heading" }, html("b", {}, map.label), whose), area, key, note);
}
