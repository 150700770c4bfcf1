// Says what became of a run: when and why it diverged, dropped rows, or why it could not start.

import { html, setText } from "./dom.js";
import { evaluate } from "./evaluate.js";
import { number, setting } from "./format.js";

/** A few words for one variant's label, or "". */
export function faultLabel({ divergedAt, diverged, worlds, overflow }) {
  if (diverged) return `${worlds > 1 ? `${diverged} of ${worlds} worlds diverged, from` : "diverged at"} ${number(divergedAt)} s`;
  return overflow ? "rows dropped" : "";
}

/** The sliders that have crossed their predicted limit from the side where they started, in a run that was sound. */
function crossings({ spec, first, result }) {
  const sound = !first.faults.some((fault) => fault.diverged);
  return spec.parameters.flatMap((p) => {
    if (!p.limit) return [];
    const [limit, value] = [evaluate(p.limit, result.values), result.values[p.name]];
    const isFloor = sound && first.values[p.name] > evaluate(p.limit, first.values);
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
