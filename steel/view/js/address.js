// Keeps an explorer's values in the page's URL, as #springs.stiffness=600&springs.damping=0. A heading's id may stand
// first, as in #concept&springs.stiffness=600. Whatever stands first is what the page opens on.

import { parse } from "./format.js";
import { difference, same } from "./session.js";

const WRITE_INTERVAL = 400; // ms: browsers refuse a flood of history changes
const LOADING = 20_000; // ms after which no part of a page is still expected to arrive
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

const entriesOf = (hash) => [...new URLSearchParams(hash.replace(/^#/, ""))];

/**
 * The hash with this explorer's changed values, and other explorers' as they were. `start` are the values that the
 * explorer opens with. With `first`, they come first and no heading does.
 */
export function writeHash(spec, values, hash, { start, first = false } = {}) {
  const defaults = Object.fromEntries(spec.parameters.map((p) => [p.name, p.default]));
  const changed = same(values, start ?? defaults) ? {} : { ...difference(start ?? defaults, values), ...difference(defaults, values) };
  const own = Object.entries(changed).map(([name, value]) => [`${spec.name}.${name}`, value]);
  const others = entriesOf(hash).filter(([key, text]) => !key.startsWith(`${spec.name}.`) && (text || !first));
  const at = first ? 0 : entriesOf(hash).findIndex(([key]) => key.startsWith(`${spec.name}.`));
  others.splice(at < 0 ? others.length : at, 0, ...own);
  const text = others.map((entry) => (entry[1] === "" ? entry.slice(0, 1) : entry).map(encodeURIComponent).join("=")).join("&");
  return text && `#${text}`;
}

/** The explorer's name in an address. Where several on a page share one, the later are name-2, name-3 and so on. */
export async function addressName(explorer) {
  const { name } = explorer.get("_spec");
  const models = await Promise.all(Object.values(explorer.widget_manager._models));
  const earlier = models.filter((model) => model.get("_spec")?.name === name && model.get("_serial") < explorer.get("_serial"));
  return earlier.length ? `${name}-${earlier.length + 1}` : name;
}

const addressed = (session) => ({ ...session.spec, name: session.addressName });

export function pageAddress(session, first = true) {
  const url = new URL(location.href);
  url.hash = writeHash(addressed(session), session.values, location.hash, { start: session.first.values, first });
  return url.href;
}

/** Scrolls to an element, and stays on it while explorers and equations load above it, until the reader moves. */
function reveal(element) {
  const scroll = () => element.scrollIntoView({ block: "start", behavior: "instant" });
  const observer = new ResizeObserver(scroll);
  for (let box = element.parentElement; box; box = box.parentElement) observer.observe(box);
  const stop = () => observer.disconnect();
  const signal = AbortSignal.timeout(LOADING);
  signal.addEventListener("abort", stop);
  for (const event of ["wheel", "pointerdown", "keydown", "popstate"]) addEventListener(event, stop, { capture: true, passive: true, signal });
}

/**
 * Makes the address and the session agree, whichever changes. A history entry that the explorer has written is marked,
 * which tells Back, where the address decides, from a link to a heading, where the values stay.
 */
export function keepInAddress(session, element, signal) {
  const spec = addressed(session);
  const mark = `steel.${spec.name}`;
  let [timer, writtenAt, following] = [null, -Infinity, false];
  const write = (first) => {
    clearTimeout(timer);
    [timer, writtenAt] = [null, performance.now()];
    if (!signal.aborted) history.replaceState({ ...history.state, [mark]: true }, "", pageAddress(session, first));
  };
  const flush = () => timer && write(true);
  const follow = (hash, opening) => {
    const revisited = history.state?.[mark];
    following = true;
    session.set(readHash(spec, hash) ?? (revisited && !opening ? session.first.values : {}));
    following = false;
    write(false);
    const [[key, text] = [""], ...rest] = entriesOf(hash);
    const heading = !text && rest.length && document.getElementById(key);
    if (!opening && revisited) return; // the browser puts the page back where it was
    if (key.startsWith(`${spec.name}.`) || heading) reveal(heading || element);
  };
  session.on("values", () => {
    if (following) return;
    const wait = writtenAt + WRITE_INTERVAL - performance.now();
    if (wait > 0) timer ??= setTimeout(flush, wait);
    else write(true);
  });
  session.on("released", flush);
  for (const event of ["click", "change"]) addEventListener(event, flush, { signal });
  addEventListener("hashchange", (event) => follow(new URL(event.newURL).hash, false), { signal });
  follow(location.hash, true);
}
