// Builds elements. Children are nodes or text, never markup, so whatever a user named stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Sets text only if it differs, which spares the page a layout. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const swatch = (colour, kind = "") => html("span", { class: `steel-swatch ${kind}`, style: `--colour:${colour}` });

const ICONS = {
  play: "M5 3v10l8-5z",
  pause: "M4.5 3h1.5v10H4.5zM10 3h1.5v10H10z",
  reset: "M3 8a5 5 0 1 0 1.6-3.7M3.5 2v3h3",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  link: "M6.5 9.5l3-3M7 4.5l1-1a3.1 3.1 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.1 3.1 0 0 1 3.5 8l1-1",
  hand: "M5.5 8.5V3.5a1 1 0 0 1 2 0V7M7.5 7V2.7a1 1 0 0 1 2 0V7M9.5 7V3.5a1 1 0 0 1 2 0V7.5M11.5 7.5V5.2a1 1 0 0 1 2 0V10a4.2 4.2 0 0 1-7.7 2.3L3 8.6a1 1 0 0 1 1.6-1.2L5.5 8.5",
  frame: "M2 5.5V2h3.5M10.5 2H14v3.5M14 10.5V14h-3.5M5.5 14H2v-3.5",
};

export const icon = (name) =>
  svg("svg", { class: `steel-icon steel-icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

export const button = (label, onclick, ...children) =>
  html("button", { type: "button", class: "steel-button", title: label, "aria-label": label, onclick }, ...children);

/** Calls `resized` with the element's width and height whenever it has a new size, until `signal` aborts. */
export function onResize(element, signal, resized) {
  const observer = new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width > 0) requestAnimationFrame(() => signal.aborted || resized(contentRect.width, contentRect.height));
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

const SLOP = 8; // pixels that a finger moves before it counts as sliding

/**
 * Calls `moved` as a mouse is pressed and dragged, or a finger taps or slides sideways. A swipe up or down scrolls the
 * page and moves nothing. `only` names the one type of pointer to follow.
 */
export function onDrag(element, moved, ended = () => {}, { only } = {}) {
  let [start, dragging] = [null, false];
  const at = (event) => {
    const { left, top } = element.getBoundingClientRect();
    moved(event.clientX - left, event.clientY - top);
  };
  const travel = (event) => [Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY)];
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || (only && event.pointerType !== only)) return;
    element.setPointerCapture(event.pointerId);
    [start, dragging] = [event, event.pointerType !== "touch"];
    if (dragging) at(event);
  });
  element.addEventListener("pointermove", (event) => {
    if (event.pointerId !== start?.pointerId) return;
    const [across, up] = travel(event);
    dragging ||= across > SLOP && across > up;
    if (dragging) at(event);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    element.addEventListener(type, (event) => {
      if (event.pointerId !== start?.pointerId) return;
      if (type === "pointerup" && (dragging || Math.hypot(...travel(event)) <= SLOP)) at(event);
      start = null;
      ended();
    });
  }
}
