// The plotted curves as a CSV file, a row a frame.

import { html } from "./dom.js";
import { titled } from "./format.js";

// A spreadsheet would run a heading that starts like a formula.
const heading = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
const cell = (x) => (Number.isFinite(x) ? String(Number(x.toPrecision(8))) : "");

export function csv(spec, { times, plots }) {
  const shared = times.every((t) => t.length === times[0].length && t.every((x, i) => x === times[0][i]));
  const columns = shared ? [["Time (s)", times[0]]] : times.map((t, i) => [`Time (s): ${spec.variants[i].label}`, t]);
  spec.plots.forEach((plot, p) => {
    plot.curves.forEach((curve, c) => columns.push([`${titled(plot.title, plot.unit)}: ${curve.label}`, plots[p].curves[c]]));
  });
  const length = Math.max(...times.map((t) => t.length));
  const rows = Array.from({ length }, (_, frame) => columns.map(([, data]) => cell(data[frame])));
  return [columns.map(([name]) => heading(name)), ...rows].map((row) => `${row.join(",")}\r\n`).join("");
}

export function downloadCsv({ spec, result }) {
  const href = URL.createObjectURL(new Blob(["\ufeff", csv(spec, result)], { type: "text/csv" }));
  html("a", { href, download: `${spec.name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}
