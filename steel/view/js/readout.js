// The table of the numbers that a chapter's text talks about: a row a readout, and a column a variant.

import { html, onResize, setText, swatch } from "./dom.js";
import { number, withUnit } from "./format.js";

export function readout(session, signal) {
  const { readouts, variants, palette } = session.spec;
  if (!readouts.length) return null;
  const cells = readouts.map((row) => ({ value: html("span"), theory: row.theory && html("small") }));
  const rows = [...new Set(readouts.map((row) => row.label))].map((label) => {
    const columns = variants.map((_, variant) => {
      const cell = cells[readouts.findIndex((row) => row.label === label && row.variant === variant)];
      return html("td", {}, cell?.value, cell?.theory);
    });
    return html("tr", {}, html("th", { scope: "row" }, label), columns);
  });
  const names = variants.map(({ label }, i) => html("th", { scope: "col" }, swatch(palette[i % palette.length]), label));

  const show = () =>
    session.result.readouts.forEach(({ value, theory, outcome }, i) => {
      const { label, unit } = readouts[i];
      const row = session.result.readouts.filter((_, k) => readouts[k].label === label).map((other) => Math.abs(other.value) || 0);
      const negligible = (x) => x !== 0 && Math.abs(x) < Math.min(1e-4, 1e-6 * Math.max(...row));
      const words = (x) => withUnit(negligible(x) ? "≈\u00a00" : number(x), unit);
      setText(cells[i].value, outcome ?? words(value));
      if (cells[i].theory) setText(cells[i].theory, Number.isNaN(theory) ? "\u00a0" : `theory ${words(theory)}`);
    });
  session.on("result", show);
  show();
  const head = variants.length > 1 && html("thead", {}, html("tr", {}, html("td"), names));
  const table = html("table", { style: `--columns:${variants.length}` }, head, html("tbody", {}, rows));
  const note = html("p", { class: "steel-if-live" }, "These readouts are of the experiment, not of the live scene.");
  const box = html("div", { class: "steel-readout", tabindex: 0, role: "group", "aria-label": "Readouts" }, table, note);
  onResize(table, signal, () => box.scrollWidth > box.clientWidth && box.classList.add("steel-crowded"));
  return box;
}
