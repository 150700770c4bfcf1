// The parameters' ipywidgets controls, each with its label, typed value and limit; their reset; and what to try.

import { button, html, icon, setText } from "./dom.js";
import { evaluate } from "./evaluate.js";
import { editable, number, titled } from "./format.js";
import { track } from "./scales.js";
import { same } from "./session.js";
import { typedValue, withEnds } from "./slider.js";

function slider(p, view, session) {
  const { model } = view;
  view.submit = (value) => session.set({ [p.name]: value }, model.dragging);
  const about = { inputmode: p.low < 0 ? null : "decimal", "aria-label": `${titled(p.label, p.unit)}, as a number` };
  const field = html("input", { type: "text", spellcheck: "false", autocomplete: "off", ...about });
  field.addEventListener("input", () => field.setCustomValidity(""));
  const submit = () => {
    if (field.value === editable(model.get("value"))) return; // which may have more digits than are shown
    const scaled = withEnds(p, model);
    const typed = typedValue(scaled, field.value);
    if (typed !== undefined) return session.set({ [p.name]: typed });
    field.setCustomValidity(`${p.label} takes a number from ${editable(scaled.low)} to ${editable(scaled.high)}.`);
    field.reportValidity();
  };
  field.addEventListener("change", submit);
  field.addEventListener("keydown", ({ key }) => key === "Enter" && submit()); // JupyterLab keeps Enter from making a change
  field.addEventListener("blur", show);
  view.listenTo(model, "change", show);

  const mark = html("span", { class: "steel-limit" });
  function show() {
    const scaled = withEnds(p, model);
    field.value = editable(model.get("value"));
    field.disabled = model.get("disabled");
    field.setCustomValidity("");
    const limit = p.limit ? evaluate(p.limit, session.values) : NaN;
    mark.hidden = !(limit >= scaled.low && limit <= scaled.high);
    if (mark.hidden) return;
    const at = track(scaled).place(limit);
    mark.style.setProperty("--at", at);
    mark.classList.toggle("steel-flipped", at > 0.5);
    setText(mark, `limit ${number(limit)}`);
  }
  const head = html("div", { class: "steel-control-head" }, html("span", { class: "steel-name" }, p.label), field, p.unit ? html("span", { class: "steel-unit" }, p.unit) : null);
  return { show, parts: [head, html("div", { class: `steel-track ${p.limit ? "steel-limited" : ""}` }, view.el, mark)] };
}

/** Gives ToggleButtons the roles and the arrow keys of radio buttons. It makes its buttons anew whenever it is set. */
function asRadioGroup(p, view) {
  const group = Object.assign(view.buttongroup, { className: "steel-segments", role: "radiogroup", ariaLabel: p.label });
  const show = () =>
    [...group.children].forEach((option, i) => {
      const chosen = i === view.model.get("index");
      Object.assign(option, { role: "radio", ariaChecked: chosen, tabIndex: chosen ? 0 : -1 });
    });
  group.addEventListener("keydown", (event) => {
    const stride = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (!stride || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = (view.model.get("index") + stride + p.values.length) % p.values.length;
    group.children[next].click();
    group.children[next].focus();
  });
  view.listenTo(view.model, "change", show);
  show();
}

function choice(p, view) {
  if (view.buttongroup) asRadioGroup(p, view);
  else Object.assign(view.listbox, { ariaLabel: p.label, autocomplete: "off" });
  return { parts: [html("span", { class: "steel-name" }, titled(p.label, p.unit)), view.el] };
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

/** `views` has a view of each parameter's widget. */
export function controls(session, views) {
  const { parameters } = session.spec;
  if (!parameters.length) return null;
  const made = parameters.map((p, i) => (p.kind === "slider" ? slider : choice)(p, views[i], session));
  const rows = parameters.map((p, i) => html("div", { class: `steel-control steel-${p.kind}`, "data-name": p.name }, made[i].parts));
  const reset = button("Reset", () => session.set(session.defaults), icon("reset"), "Reset");
  const reason = html("p", { class: "steel-reason" });
  const head = html("div", { class: "steel-heading" }, html("b", {}, "Parameters"), reset);
  return following(session, html("fieldset", { class: "steel-controls", "aria-label": "Parameters" }, head, reason, rows), (values) => {
    made.forEach(({ show }) => show?.());
    parameters.forEach((p, i) => rows[i].classList.toggle("steel-changed", values[p.name] !== p.default));
    reset.ariaDisabled = same(session.defaults, values);
    setText(reason, session.solver.reason ?? "");
  });
}

/** A suggestion is about the experiment, so it ends a live run. */
export function suggestions(session, live) {
  const { tries } = session.spec;
  if (!tries.length) return null;
  const take = (values) => {
    live.stop();
    session.set(values);
  };
  const buttons = tries.map(({ label, values }) => html("button", { type: "button", class: "steel-try", onclick: () => take(values) }, label));
  const row = html("fieldset", { class: "steel-tries", "aria-label": "Try changing" }, html("b", {}, "Try"), buttons);
  return following(session, row, (values) => buttons.forEach((made, i) => (made.ariaPressed = same(tries[i].values, values))));
}
