// Keeps an explorer's values in the page's URL, as #springs.stiffness=600&springs.damping=0.

import { parse } from "./format.js";

const SWITCH = { true: true, on: true, 1: true, false: false, off: false, 0: false };

function parseValue(parameter, text) {
  if (parameter.kind === "slider") {
    const value = parse(text);
    return value >= parameter.low && value <= parameter.high ? value : undefined;
  }
  const readings = { string: text, number: parse(text), boolean: SWITCH[text.toLowerCase()] };
  return parameter.values.find((value) => value === readings[typeof value]);
}

/** The values that a hash gives, with the default for a missing or bad one. Null if it says nothing of this explorer. */
export function readHash(spec, hash) {
  const given = new URLSearchParams(hash.replace(/^#/, ""));
  if (![...given.keys()].some((key) => key.startsWith(`${spec.name}.`))) return null;
  const value = (p) => (given.has(`${spec.name}.${p.name}`) ? parseValue(p, given.get(`${spec.name}.${p.name}`)) : undefined);
  return Object.fromEntries(spec.parameters.map((p) => [p.name, value(p) ?? p.default]));
}

/** The hash with this explorer's changed values, and other explorers' as they were. */
export function writeHash(spec, values, hash) {
  const others = [...new URLSearchParams(hash.replace(/^#/, ""))].filter(([key, text]) => text && !key.startsWith(`${spec.name}.`));
  const changed = spec.parameters.filter((p) => values[p.name] !== p.default);
  const text = String(new URLSearchParams([...others, ...changed.map((p) => [`${spec.name}.${p.name}`, values[p.name]])]));
  return text && `#${text}`;
}

export function pageAddress(session) {
  const url = new URL(location.href);
  url.hash = writeHash(session.spec, session.values, location.hash);
  return url.href;
}

/** Follows the URL, and writes to it once the values rest: browsers refuse a flood of history changes. */
export function keepInAddress(session, element, signal) {
  let timer;
  const follow = () => {
    const values = readHash(session.spec, location.hash);
    if (!values) return;
    session.set(values);
    const [first] = new URLSearchParams(location.hash.slice(1)).keys();
    if (first.startsWith(`${session.spec.name}.`)) element.scrollIntoView({ block: "start" });
  };
  follow();
  addEventListener("hashchange", follow, { signal });
  session.on("values", () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || history.replaceState(history.state, "", pageAddress(session)), 250);
  });
}
