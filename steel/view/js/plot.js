// One plot against time: measured curves, dashed theory, bands, the run before, and a cursor. A live one scrolls.

import { clipped, labelWidth, pathThrough, text, tickLabels } from "./axes.js";
import { html, onDrag, onResize, setText, svg, swatch } from "./dom.js";
import { verticalRange } from "./extent.js";
import { number, titled } from "./format.js";
import { frameAt } from "./measure.js";
import { scale } from "./scales.js";
import { spanOf } from "./trace.js";

const [TOP, RIGHT, BOTTOM, LEFT] = [4, 14, 20, 44];
const DENSE = 20; // plot widths of vertical travel past which a theory or a ghost would only hide the measured curve
const LIVE_INTERVAL = 30; // ms between the pictures of a live plot
const LISTED = 8; // curves whose values stand beside the cursor

/** How far a curve travels up and down, in pixels. */
function verticalTravel(heights, most) {
  let total = 0;
  for (let i = 1; i < heights.length; i++) total += Math.min(Math.abs(heights[i] - heights[i - 1]), most) || 0;
  return total;
}

function legend(plot, colour) {
  const entry = (mark, label) => html("span", {}, mark, label);
  const measured = plot.curves.filter((curve) => !curve.theory);
  // The 3D view already names each variant's colour.
  const named = measured.some((curve) => curve.name) ? measured.slice(0, LISTED) : [];
  const theories = new Set(plot.curves.filter((c) => c.theory).map((c) => (measured.some((m) => m.name === c.name) ? "" : c.name) || "theory"));
  const inPython = measured.some((curve) => curve.value.some(([op]) => op === "python"));
  const band = plot.bands.find(({ label }) => label);
  return [
    ...named.map((curve) => entry(swatch(colour(curve.colour), "steel-line"), curve.label)),
    theories.size ? html("span", { class: "steel-unless-live" }, swatch("currentColor", "steel-dashed"), [...theories].join("; ")) : null,
    inPython ? html("span", { class: "steel-if-live" }, "a Python function measures only the experiment") : null,
    band ? entry(swatch(plot.bands.length > 1 ? "currentColor" : colour(band.variant), "steel-shaded"), band.label) : null,
  ];
}

export function plot(index, session, clock, signal) {
  const { spec } = session;
  const described = spec.plots[index];
  const colour = (i) => spec.palette[i % spec.palette.length];
  const measured = described.curves.flatMap((curve, i) => (curve.theory ? [] : [{ ...curve, i }]));
  const title = titled(described.title, described.unit);
  const drawing = svg("svg", { role: "img", "aria-label": `${title} against time: ${described.curves.map((c) => c.label).join("; ")}` });
  const dots = measured.slice(0, LISTED).map((curve) => html("i", { style: `--colour:${colour(curve.colour)}` }));
  const numbers = dots.map(() => html("span"));
  const tip = html("div", { class: "steel-tip" }, numbers.map((value, i) => html("div", {}, swatch(colour(measured[i].colour)), value)));
  const cursor = html("div", { class: "steel-cursor", style: `top:${TOP}px;bottom:${BOTTOM}px` }, dots, tip);
  const area = html("div", { class: "steel-plot-area" }, drawing, cursor);
  const before = html("span", { hidden: true }, swatch("currentColor", "steel-line steel-faint"), "before");
  let [width, height, range, x, y] = [0, 0];
  let [drawn, drawnAt] = [null, 0];

  function draw() {
    if (!width) return;
    const [result, ghost] = [session.shown, session.live ? null : session.ghost];
    [drawn, drawnAt] = [result, performance.now()];
    range = verticalRange(described, index, session, range);
    y = scale(...range, height - BOTTOM, TOP, described.log);
    const levels = y.ticks(Math.floor(height / 28));
    const labels = tickLabels(levels);
    const left = Math.max(LEFT, labelWidth(labels));
    const end = Math.max(clock.time, spanOf(spec));
    x = scale(...(session.live ? [end - spanOf(spec), end] : [0, spec.seconds]), left, width - RIGHT);
    const heights = (data) => y.places(described.log ? data.map((value) => Math.max(value, range[0])) : data);
    const line = (from, i, kind) => {
      const [curve, data] = [described.curves[i], from.plots[index].curves[i]];
      const { divergedAt, diverged, worlds } = from.faults[curve.variant];
      const count = curve.theory && diverged === worlds ? frameAt(from.times[curve.variant], divergedAt)[0] + 1 : data.length;
      const up = heights(data.subarray(0, count));
      if (kind !== "steel-curve" && curve.name !== "log" && verticalTravel(up, height) > DENSE * width) return null;
      return svg("path", { d: pathThrough(x.places(from.times[curve.variant]), up), class: kind, style: `--colour:${colour(curve.colour)}` });
    };
    const bands = described.bands.map(({ variant }, i) => {
      const [low, high] = result.plots[index].bands[i].map(heights);
      const across = x.places(result.times[variant]);
      const frames = [...across.keys()].filter((f) => !Number.isNaN(low[f] + high[f]));
      const round = (there, back) => [...frames.map((f) => there[f]), ...frames.map((f) => back[f]).reverse()];
      return svg("path", { d: pathThrough(round(across, across), round(low, high)), class: "steel-band", fill: colour(variant) });
    });
    const breaks = result.faults.map(({ divergedAt }, variant) => {
      if (divergedAt === null || x.place(divergedAt) < left || !measured.some((curve) => curve.variant === variant)) return null;
      return svg("path", { d: `M${x.place(divergedAt) - 4} ${TOP + 1}l8 8m0-8l-8 8`, class: "steel-break", stroke: colour(variant) });
    });
    const times = x.ticks(Math.floor(width / 55));
    drawing.replaceChildren(
      svg("g", {},
        levels.map((level) => svg("path", { d: `M${left} ${Math.round(y.place(level)) + 0.5}H${width - RIGHT}`, class: level ? "steel-rule" : "steel-zero" })),
        levels.map((level, i) => text(left - 6, y.place(level) + 3.5, "end", labels[i])),
        times.map((time) => text(x.place(time), height - 5, "middle", time ? `${number(time)} s` : "0")),
      ),
      clipped(left, TOP - 1, width - RIGHT - left, height - TOP - BOTTOM + 2,
        bands,
        ghost ? measured.map(({ i }) => line(ghost, i, "steel-ghost")) : [],
        measured.map(({ i }) => line(result, i, "steel-curve")),
        described.curves.map((curve, i) => (curve.theory && !session.live ? line(result, i, "steel-theory") : null)),
      ),
      svg("g", {}, breaks),
    );
    before.hidden = !ghost;
    follow(clock.time);
  }

  function follow(time) {
    if (!x) return;
    cursor.style.transform = `translateX(${Math.min(x.place(time), width - RIGHT)}px)`;
    tip.hidden = clock.playing;
    tip.classList.toggle("steel-flipped", x.place(time) > width - 110);
    dots.forEach((dot, k) => {
      const data = session.shown.plots[index].curves[measured[k].i];
      const [frame, share] = frameAt(session.shown.times[measured[k].variant], time);
      const value = share ? data[frame] + share * (data[frame + 1] - data[frame]) : data[frame];
      dot.hidden = !(value >= range[0] && value <= range[1]);
      dot.style.transform = `translateY(${y.place(value) - TOP}px)`;
      if (!clock.playing) setText(numbers[k], number(value, 4));
    });
  }

  onResize(area, signal, (...size) => {
    [width, height] = size;
    draw();
  });
  onDrag(area, (place) => {
    if (session.live) return;
    clock.play(false);
    clock.seek(Math.round(x.value(place) * spec.fps) / spec.fps);
  });
  session.on("result", draw);
  session.on("mode", draw);
  clock.onTick((time) => (drawn !== session.shown && (!clock.playing || performance.now() - drawnAt > LIVE_INTERVAL) ? draw() : follow(time)));
  const key = html("span", { class: "steel-legend" }, before, legend(described, colour));
  return html("div", { class: "steel-plot" }, html("div", { class: "steel-heading" }, html("b", {}, title), key), area);
}
