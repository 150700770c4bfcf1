// Says what became of a run: when and why it diverged, dropped rows or gained energy, or why it could not start.

import { button, html, icon, setText } from "./dom.js";
import { evaluate } from "./evaluate.js";
import { number, setting, withUnit } from "./format.js";

/** A few words for one variant's label, or "". */
export function faultLabel({ divergedAt, diverged, worlds, overflow, energyGain }) {
  if (diverged) return `${worlds > 1 ? `${diverged} of ${worlds} worlds diverged, from` : "diverged at"} ${number(divergedAt)} s`;
  return overflow ? "rows dropped" : energyGain ? `gained ${joules(energyGain)}` : "";
}

const joules = (energy) => withUnit(number(energy, 2), "J");

/** Whether a variant's run is wrong beyond doubt. One that only gained energy may still be of use. */
export const isBroken = ({ diverged, overflow }) => diverged > 0 || overflow;

/** The sliders of diverged variants that are on the wrong side of their limit. The first run shows which side that is. */
function crossings({ spec, first, shown: result }) {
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

/** Why a live scene blew up, where no slider is past its limit. */
function liveCause({ shown }) {
  const gained = shown.faults.some((fault) => fault.diverged && fault.energyGain);
  return gained ? "It had been gaining energy that no force put in: the step is too long for so fast a motion." : "";
}

export function verdict(session, live) {
  if (session.error || live?.error) return `These values cannot run: ${session.error || live.error}`;
  const { faults } = session.shown;
  const times = faults.filter((fault) => fault.diverged).map((fault) => fault.divergedAt);
  if (times.length) {
    const what = `Diverged at ${number(live?.explodedAt ?? Math.min(...times))} s: speeds grew without bound, so the view stops at the last good frame.`;
    return `${what} ${crossings(session).join(" ") || (session.live ? liveCause(session) : "")}`.trim();
  }
  if (faults.some((fault) => fault.overflow)) return "Some constraint rows or contacts did not fit, and were dropped: do not trust this run.";
  if (!faults.some((fault) => fault.energyGain)) return "";
  // A number that grew with every live frame would keep a screen reader talking.
  const amount = session.live ? "energy" : `up to ${joules(Math.max(...faults.map((fault) => fault.energyGain)))}`;
  return `Gained ${amount} that no force put in.`;
}

export function status(session, live) {
  const words = html("span", { role: "status" });
  const back = button("Go back to a second before it diverged", () => live.back(), icon("reset"), "Go back a second");
  const message = html("p", { class: "steel-status" }, words, back);
  const show = () => {
    setText(words, verdict(session, live));
    back.hidden = live.explodedAt === null;
    message.classList.toggle("steel-silent", !words.textContent);
    message.classList.toggle("steel-mild", !session.error && !live.error && !session.shown.faults.some(isBroken));
  };
  for (const event of ["result", "status", "frames"]) session.on(event, show);
  show();
  return message;
}
