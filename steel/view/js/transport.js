// The bar under the 3D view: play, scrub, speed, and taking the run away. While live, the ways back replace the scrub.

import { pageAddress } from "./address.js";
import { SPEEDS } from "./clock.js";
import { downloadCsv } from "./csv.js";
import { button, html, icon, onDrag, setText } from "./dom.js";

function shareButton(session) {
  const word = html("span", {}, "Link");
  const copy = async () => {
    await navigator.clipboard.writeText(pageAddress(session));
    setText(word, "Copied");
    setTimeout(() => setText(word, "Link"), 1500);
  };
  return session.solver.kind === "page" && navigator.clipboard ? button("Copy a link to these values", copy, icon("link"), word) : null;
}

export function transport(session, clock, live) {
  const { seconds, fps } = session.spec;
  const frames = Math.max(Math.round(seconds * fps), 1);
  const toggle = button("Pause", () => clock.play(!clock.playing), icon("play"), icon("pause"));
  toggle.classList.add("steel-play");
  const scrub = html("input", { type: "range", class: "steel-scrub", min: 0, max: frames, value: 0, autocomplete: "off", "aria-label": "Time" });
  scrub.addEventListener("input", () => {
    clock.play(false);
    clock.seek(scrub.value / fps);
  });
  // A native slider jumps to a finger that only meant to scroll, so on a touch screen its box takes the pointer.
  const scrubBox = html("div", { class: "steel-scrub-box" }, scrub);
  const seek = (x) => {
    clock.play(false);
    clock.seek(Math.round((x / scrubBox.clientWidth) * frames) / fps);
  };
  if (matchMedia("(any-pointer: coarse)").matches) onDrag(scrubBox, seek);
  const time = html("span", { class: "steel-time" });
  const options = SPEEDS.map((value) => html("option", { value, selected: value === clock.speed }, `${value}×`));
  const speed = html("select", { "aria-label": "Speed", title: "Speed", autocomplete: "off", onchange: () => (clock.speed = Number(speed.value)) }, options);
  const save = button("Download the curves as CSV", () => downloadCsv(session), icon("download"), html("span", {}, "CSV"));

  const badge = html("span", { class: "steel-badge" }, "Live");
  const back = button("Go back a second", () => live.back(), icon("reset"), "1 s");
  const leave = button("Back to the experiment", () => live.stop(), html("span", {}, "Back to the"), "experiment");
  leave.classList.add("steel-leave");
  const liveBox = html("div", { class: "steel-live-box", hidden: true }, badge, back, leave);
  session.on("mode", () => {
    if (!session.live && liveBox.contains(document.activeElement)) toggle.focus();
    [liveBox.hidden, scrubBox.hidden, speed.value] = [!session.live, Boolean(session.live), clock.speed];
  });

  const show = (now) => {
    if (session.live) setText(badge, clock.playing && clock.pace < 0.75 ? "Live, slowed" : "Live");
    const label = clock.playing ? "Pause" : "Play";
    if (toggle.title !== label) toggle.title = toggle.ariaLabel = label;
    scrub.value = Math.round(now * fps);
    scrub.style.setProperty("--at", scrub.value / frames);
    setText(time, `${now.toFixed(seconds < 1 ? 3 : 2)} s`);
    scrub.ariaValueText = clock.playing ? "playing" : time.textContent;
  };
  clock.onTick(show);
  show(0);
  return html("div", { class: "steel-transport" }, toggle, scrubBox, liveBox, time, speed, save, shareButton(session));
}
