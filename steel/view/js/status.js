// Says what became of a run: when and why it diverged, dropped rows, or why it could not start.

import { html, setText } from "./dom.js";
import { evaluate } from "./evaluate.js";
import { number, setting } from "./format.js";

/** A few words for one variant's label, or "". */
export function faultLabel({ divergedAt, diverged, worlds, overflow }) {
  if (diverged) return `${worlds > 1 ? `${diverged} of ${worlds} worlds diverged, from` : "diverged at"} ${number(divergedAt)} s`;
  return overflow ? "rows dropped" : "";
}

/** The sliders of diverged variants that are on the wrong side of their limit. The first run shows which side that is. */
function crossings({ spec, first, result }) {
  return spec.parameters.flatMap((p) => {
    const variant = spec.variants.findIndex(({ sets }, i) => result.faults[i].diverged && sets.includes(p.name));
    if (!p.limit || variant < 0) return [];
    const [limit, value] = [evaluate(p.limit, result.values), result.values[p.name]];
    const startedOver = first.values[p.name] > evaluate(p.limit, first.values);
    const isFloor = startedOver && !first.faults[variant].diverged;
    if (!(limit > p.low && (isFloor ? value < limit : value > limit))) return [];
    return [`${p.label} is ${isFloor ? "under" : "over"} its limit of ${setting(p, limit)}.`];
  });
}

export function verdict(session) {
  if (session.error) return `These values cannot run: ${session.error}`;
  const { faults } = session.result;
  const times = faults.filter((fault) => fault.diverged).map((fault) => fault.divergedAt);
  if (times.length) {
    const what = `Diverged at ${number(Math.min(...times))} s: speeds grew without bound, so the view stops at the last good frame.`;
    return [what, ...crossings(session)].join(" ");
  }
  return faults.some((fault) => fault.overflow) ? "Some constraint rows or contacts did not fit, and were dropped: do not trust this run." : "";
}

export function status(session) {
  const message = html("p", { class: "steel-status", role: "status" });
  const show = () => setText(message, verdict(session));
  session.on("result", show);
  session.on("status", show);
  show();
  return message;
}
