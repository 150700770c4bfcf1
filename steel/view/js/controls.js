// The sliders and choices, their reset, and the buttons that suggest what to try.

import { button, html, icon, setText } from "./dom.js";
import { evaluate } from "./evaluate.js";
import { editable, number, parse, setting, titled } from "./format.js";
import { snapped, track } from "./scales.js";
import { same } from "./session.js";

const NOTCHES = 1000;
const KEYS = { ArrowRight: 10, ArrowUp: 10, ArrowLeft: -10, ArrowDown: -10, PageUp: 100, PageDown: -100 };

function slider(p, session) {
  const { place, value } = track(p);
  const range = html("input", { type: "range", min: 0, max: NOTCHES, "aria-label": p.label });
  range.addEventListener("input", () => session.set({ [p.name]: value(range.value / NOTCHES) }, true));
  for (const event of ["change", "keyup", "blur"]) range.addEventListener(event, () => session.release());
  range.addEventListener("keydown", (event) => {
    if (!(event.key in KEYS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const now = session.values[p.name];
    const stride = (KEYS[event.key] / NOTCHES) * (event.shiftKey ? 0.1 : 1);
    let next = now;
    for (let at = place(now) + stride; next === now && Math.abs(at - 0.5) < 0.7; at += stride) next = value(at);
    session.set({ [p.name]: next }, true);
  });

  const field = html("input", { type: "text", inputmode: p.low < 0 ? null : "decimal", spellcheck: "false", "aria-label": `${titled(p.label, p.unit)}, as a number` });
  field.addEventListener("input", () => field.setCustomValidity(""));
  field.addEventListener("change", () => {
    const typed = parse(field.value);
    if (typed >= p.low && typed <= p.high) return session.set({ [p.name]: p.step ? snapped(p, typed) : typed });
    field.setCustomValidity(`${p.label} takes a number from ${editable(p.low)} to ${editable(p.high)}.`);
    field.reportValidity();
  });
  field.addEventListener("blur", () => show(session.values));

  const mark = html("span", { class: "steel-limit" });
  function show(values) {
    const now = values[p.name];
    range.value = Math.round(place(now) * NOTCHES);
    range.style.setProperty("--at", place(now));
    range.ariaValueText = setting(p, now);
    field.value = editable(now);
    field.setCustomValidity("");
    const limit = p.limit ? evaluate(p.limit, values) : NaN;
    mark.hidden = !(limit >= p.low && limit <= p.high);
    if (mark.hidden) return;
    mark.style.setProperty("--at", place(limit));
    mark.classList.toggle("steel-flipped", place(limit) > 0.5);
    setText(mark, `limit ${number(limit)}`);
  }
  const head = html("div", { class: "steel-control-head" }, html("span", { class: "steel-name" }, p.label), field, p.unit ? html("span", { class: "steel-unit" }, p.unit) : null);
  return { show, parts: [head, html("div", { class: `steel-track ${p.limit ? "steel-limited" : ""}` }, range, mark)] };
}

function choice(p, session) {
  const name = html("span", { class: "steel-name" }, titled(p.label, p.unit));
  const choose = (i) => session.set({ [p.name]: p.values[i] });
  if (p.values.length > 4 || p.labels.join("").length > 30) {
    const options = p.labels.map((label) => html("option", {}, label));
    const menu = html("select", { "aria-label": p.label, onchange: () => choose(menu.selectedIndex) }, options);
    return { show: (values) => (menu.selectedIndex = p.values.indexOf(values[p.name])), parts: [name, menu] };
  }
  const group = Math.random().toString(36);
  const radios = p.values.map((_, i) => html("input", { type: "radio", name: group, onchange: () => choose(i) }));
  const segments = radios.map((radio, i) => html("label", {}, radio, p.labels[i]));
  return {
    show: (values) => radios.forEach((radio, i) => (radio.checked = p.values[i] === values[p.name])),
    parts: [name, html("div", { class: "steel-segments", role: "radiogroup", "aria-label": p.label }, segments)],
  };
}

function following(session, fieldset, show) {
  const update = () => {
    fieldset.disabled = !session.solver.run;
    show(session.values);
  };
  session.on("values", update);
  update();
  return fieldset;
}

export function controls(session) {
  const { parameters } = session.spec;
  if (!parameters.length) return null;
  const made = parameters.map((p) => (p.kind === "slider" ? slider : choice)(p, session));
  const rows = parameters.map((p, i) => html("div", { class: `steel-control steel-${p.kind}`, "data-name": p.name }, made[i].parts));
  const reset = button("Reset", () => session.set(session.defaults), icon("reset"), "Reset");
  const reason = html("p", { class: "steel-reason" });
  const head = html("div", { class: "steel-heading" }, html("b", {}, "Parameters"), reset);
  return following(session, html("fieldset", { class: "steel-controls", "aria-label": "Parameters" }, head, reason, rows), (values) => {
    made.forEach(({ show }) => show(values));
    parameters.forEach((p, i) => rows[i].classList.toggle("steel-changed", values[p.name] !== p.default));
    reset.ariaDisabled = same(session.defaults, values);
    setText(reason, session.solver.reason ?? "");
  });
}

export function suggestions(session) {
  const { tries } = session.spec;
  if (!tries.length) return null;
  const buttons = tries.map(({ label, values }) => html("button", { type: "button", class: "steel-try", onclick: () => session.set(values) }, label));
  const row = html("fieldset", { class: "steel-tries", "aria-label": "Try changing" }, html("b", {}, "Try"), buttons);
  return following(session, row, (values) => buttons.forEach((made, i) => (made.ariaPressed = same(tries[i].values, values))));
}
