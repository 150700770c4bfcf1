// Gives every view of an ipywidgets slider its parameter's scale: round values, a logarithmic track that may start at
// zero, and keys and touch that suit a page. ipywidgets draws a slider with noUiSlider, whose track here runs from 0 to 1.

import { onDrag } from "./dom.js";
import { editable, parse, setting } from "./format.js";
import { clamp, snapped, track } from "./scales.js";

const STRIDES = { ArrowRight: 0.01, ArrowUp: 0.01, ArrowLeft: -0.01, ArrowDown: -0.01, PageUp: 0.1, PageDown: -0.1, Home: -1, End: 1 };

/** The parameter, with the ends that its widget has now: Python may have changed them. */
export function withEnds(p, model) {
  const [min, max] = [model.get("min"), model.get("max")];
  if (!p.log) return { ...p, low: min, high: max, step: model.get("step") };
  const end = (exponent, declared) => (Math.abs(model.get("base") ** exponent / declared - 1) < 1e-9 ? declared : model.get("base") ** exponent);
  return { ...p, low: p.low && end(min, p.floor), floor: end(min, p.floor), high: end(max, p.high) };
}

/** The value that a typed text gives, or undefined if the slider does not have it. */
export function typedValue(p, text) {
  const typed = parse(text);
  if (typed >= p.low && typed <= p.high) return p.step ? snapped(p, typed) : typed;
}

/** The next value that a key gives: at least one notch away, unless it is at the end. */
function stepped(p, now, stride) {
  const { place, value } = track(p);
  for (let at = place(now) + stride; ; at += stride) {
    const next = value(clamp(at, 0, 1));
    if ((next - now) * stride > 0 || at < 0 || at > 1) return next;
  }
}

function adapt(view, p) {
  const { model, slider_container: container, $slider: target } = view;
  const slider = target.noUiSlider;
  const handle = target.querySelector(".noUi-handle");
  const scaled = () => withEnds(p, model);
  let held; // the value under the pointer, where the model gets it only on release

  // An explorer gives its own views a `submit`, so that it can keep one run in flight.
  const submit = (value) => (view.submit ? view.submit(value) : model.set("value", value).save_changes());
  const move = (value) => {
    if (model.get("disabled")) return;
    model.dragging = true;
    if (model.get("_continuous")) submit(value);
    else held = value;
    show();
  };
  const release = () => {
    if (held !== undefined) submit(held);
    [held, model.dragging] = [undefined, false];
    model.trigger("release");
  };
  function show() {
    const [now, { low, high }] = [held ?? model.get("value"), scaled()];
    const at = track(scaled()).place(now);
    slider.set(at, false);
    target.style.setProperty("--at", at);
    view.readout.textContent = editable(now);
    const aria = { label: p.label, valuemin: low, valuemax: high, valuenow: now, valuetext: setting(p, now), disabled: model.get("disabled") };
    for (const [name, value] of Object.entries(aria)) handle.setAttribute(`aria-${name}`, value);
  }

  for (const event of ["update", "change"]) slider.off(event);
  for (const name of ["value", "min", "max", "step", "orientation"]) model.off(`change:${name}`, null, view);
  slider.updateOptions({ range: { min: 0, max: 1 }, step: 1e-6, format: { from: Number, to: Number } }, false);
  slider.on("slide", ([at]) => move(track(scaled()).value(at)));
  slider.on("change", release);
  view.listenTo(model, "change", show);
  view.handleTextChange = () => {
    const typed = view.readout.textContent === editable(model.get("value")) ? undefined : typedValue(scaled(), view.readout.textContent);
    if (typed !== undefined) submit(typed);
    show();
  };
  view.readout.addEventListener("blur", view.handleTextChange);
  view.delegateEvents();

  const keydown = (event) => {
    if (!(event.key in STRIDES) || event.altKey || event.metaKey) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    const fine = event.shiftKey && Math.abs(STRIDES[event.key]) < 1;
    move(stepped(scaled(), held ?? model.get("value"), STRIDES[event.key] * (fine ? 0.1 : 1)));
  };
  handle.addEventListener("keydown", keydown, { capture: true });
  for (const event of ["keyup", "blur"]) handle.addEventListener(event, release);
  container.addEventListener("mousedown", () => setTimeout(() => handle.focus({ preventScroll: true })), { capture: true });

  // noUiSlider moves at a finger's first touch, and keeps the page from scrolling.
  if (model.get("orientation") === "horizontal") {
    for (const part of [container, ...container.querySelectorAll("*")]) part.style.touchAction = "pan-y";
    container.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
    const slide = (x) => {
      const { left, width } = target.querySelector(".noUi-base").getBoundingClientRect();
      move(track(scaled()).value(clamp((x + container.getBoundingClientRect().left - left) / width, 0, 1)));
    };
    onDrag(container, slide, release, { only: "touch" });
  }
  show();
}

/** Adapts the views that a slider's model has, and those that it gets later, wherever the reader has put them. */
export function adaptViews(model, p) {
  if (model.adapted) return;
  model.adapted = true;
  const whenMade = (promise) => promise.then((view) => adapt(view, p));
  Object.values(model.views).forEach(whenMade);
  model.views = new Proxy(model.views, { set: (views, id, promise) => Boolean(whenMade((views[id] = promise))) });
}
