// The plotted curves as a CSV file, a row a frame.

import { html } from "./dom.js";
import { titled } from "./format.js";

// A spreadsheet would run a heading that starts like a formula.
const heading = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
const cell = (x) => (Number.isFinite(x) ? String(Number(x.toPrecision(8))) : "");

export function csv(spec, { times, plots }) {
  const shared = times.every((t) => t.length === times[0].length && t.every((x, i) => x === times[0][i]));
  // A step that is longer than a frame is shown in several frames, and is one row.
  const steps = (data, variant) => data.filter((_, frame) => times[variant][frame] !== times[variant][frame - 1]);
  const columns = (shared ? [times[0]] : times).map((t, i) => [shared ? "Time (s)" : `Time (s): ${spec.variants[i].label}`, steps(t, i)]);
  spec.plots.forEach((plot, p) => {
    plot.curves.forEach((curve, c) => columns.push([`${titled(plot.title, plot.unit)}: ${curve.label}`, steps(plots[p].curves[c], curve.variant)]));
  });
  const length = Math.max(...columns.map(([, data]) => data.length));
  const rows = Array.from({ length }, (_, row) => columns.map(([, data]) => cell(data[row])));
  return [columns.map(([name]) => heading(name)), ...rows].map((row) => `${row.join(",")}\r\n`).join("");
}

export function downloadCsv({ spec, shown }) {
  const href = URL.createObjectURL(new Blob(["\ufeff", csv(spec, shown)], { type: "text/csv" }));
  html("a", { href, download: `${spec.name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}
