// Takes hold of a body by mouse, finger or keyboard, which makes the scene live.

import { centre } from "./bounds.js";
import { html, icon, setText, svg } from "./dom.js";
import { pick } from "./pick.js";
import { massOf, Pull } from "./pull.js";
import { ring, springs } from "./springs.js";

const SLACK = { mouse: 9, pen: 12, touch: 22 }; // pixels by which a press may miss
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.03; // of the view's height
const HOVER_INTERVAL = 80; // ms between looks at what moves under a resting pointer
const REFUSAL = 6000; // ms

export class Grab {
  #pointer = null; // the id of the one that holds, or null for the keyboard
  #hovering = null;
  #hover = { at: -Infinity, pixel: null };
  #refusing = null;
  pull = null;

  constructor(stage, live) {
    Object.assign(this, { stage, live, session: stage.session, clock: stage.clock });
    const { screen } = stage;
    this.overlay = svg("svg", { class: "steel-springs", "aria-hidden": "true" });
    this.words = html("span");
    this.hint = html("p", { class: "steel-hint", "aria-live": "polite" }, icon("hand"), this.words);
    screen.append(this.overlay);
    stage.element.append(this.hint);
    live.pulls = (values) => this.pull?.forSolver(values) ?? [];

    // These capture, so that the orbit never hears of what a hold takes.
    const on = (type, listener) => stage.element.addEventListener(type, (event) => screen.contains(event.target) && listener(event), { capture: true, passive: false });
    on("pointerdown", (event) => this.#press(event));
    on("pointermove", (event) => this.#move(event));
    on("lostpointercapture", (event) => event.pointerId === this.#pointer && this.#letGo());
    on("touchstart", (event) => this.pull && event.preventDefault()); // or the page would scroll
    on("dblclick", (event) => this.#under(this.#pixelOf(event), SLACK.mouse) && event.stopPropagation());
    on("keydown", (event) => this.#key(event));
    screen.addEventListener("pointerleave", () => this.#hoverAt(null));
    screen.addEventListener("focus", () => this.#explain());
    screen.addEventListener("blur", () => (this.#pointer === null ? this.#letGo() : this.#explain()));
    this.session.on("mode", () => this.#letGo());
    this.session.on("solver", () => this.#explain());
    this.clock.onTick((time) => this.#draw(time));
    this.#explain();
  }

  #pixelOf({ clientX, clientY }) {
    const { left, top } = this.stage.screen.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  /** A panel's bodies that a force can move. A replay does not say, so all of its bodies count. */
  #candidates(panel) {
    return panel.members.flatMap((variant) => {
      const [view, { grabbable }] = [this.stage.variantViews[variant], this.stage.scenes()[variant]];
      const entries = grabbable?.flatMap(({ bodies }) => bodies) ?? view.bodyNumbers.map((body) => ({ body }));
      view.root.updateMatrixWorld(true);
      return entries.map((entry) => ({ ...entry, variant, panel, group: view.body(entry.body) })).filter(({ group }) => group);
    });
  }

  #under([x, y], slack) {
    const inside = ({ lens, place }) => lens && x >= place[0] && x < place[0] + place[2] && y >= place[1] && y < place[1] + place[3];
    const panel = this.stage.panels.find(inside);
    return panel ? pick(this.#candidates(panel), panel.lens, [x, y], slack) : null;
  }

  /** Whether the scene can run. If not, the hint says why. */
  #allowed() {
    if (this.session.solver.live) return true;
    clearTimeout(this.#refusing);
    this.#refusing = setTimeout(() => {
      this.#refusing = null;
      this.#explain();
    }, REFUSAL);
    this.#explain();
    return false;
  }

  #hold(found, pointer, pixel) {
    this.live.start();
    this.pull = new Pull(this.stage, found, found.panel.lens);
    [this.panel, this.#pointer, this.pixel, this.stage.held] = [found.panel, pointer, pixel, true];
    this.#explain();
  }

  #letGo() {
    [this.pull, this.#pointer, this.stage.held] = [null, null, false];
    this.#explain();
    this.clock.redraw();
  }

  #press(event) {
    if (this.#pointer !== null) return event.stopPropagation();
    if (event.button !== 0 || event.shiftKey || !event.isPrimary) return;
    const pixel = this.#pixelOf(event);
    const found = this.#under(pixel, SLACK[event.pointerType] ?? SLACK.mouse);
    if (!found || !this.#allowed()) return;
    event.stopPropagation();
    this.stage.screen.setPointerCapture(event.pointerId);
    this.#hold(found, event.pointerId, pixel);
  }

  #move(event) {
    if (event.pointerId === this.#pointer) this.#aim(this.#pixelOf(event));
    else if (event.pointerType !== "touch") this.#hoverAt(event.buttons ? null : this.#pixelOf(event));
  }

  #aim(pixel) {
    this.pull.aim(this.panel.lens, (this.pixel = pixel));
    this.clock.redraw();
  }

  #hoverAt(pixel) {
    [this.#hovering, this.#hover.at] = [pixel, -Infinity];
    this.#drawHover();
  }

  /** Holds the next body of the first world by its middle, the heaviest first. */
  #holdNext(stride) {
    const [panel] = this.stage.panels;
    if (!panel.lens || !this.#allowed()) return;
    const own = this.stage.scenes()[panel.members[0]].grabbable.find(({ bodies }) => bodies.length)?.bodies ?? [];
    const weight = (entry) => Math.fround(massOf(entry, this.session.values));
    const order = this.#candidates(panel)
      .filter(({ variant, body }) => variant === panel.members[0] && own.some((entry) => entry.body === body))
      .sort((a, b) => weight(b) - weight(a) || b.body - a.body);
    const found = order.at(this.pull ? (order.findIndex(({ body }) => body === this.pull.body) + stride) % order.length : 0);
    const point = found?.group.localToWorld(new this.stage.solids.Vector(...centre(found.group.box))).toArray();
    const pixel = point && panel.lens.project(point);
    if (pixel) this.#hold({ ...found, point }, null, pixel);
  }

  #key(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || this.#pointer !== null) return;
    if (key === "Enter") this.#holdNext(event.shiftKey ? -1 : 1);
    else if (key === "Escape" && this.pull) this.#letGo();
    else if (key === "Escape" && this.session.live) this.live.stop();
    else if (key in ARROWS && this.pull) this.#aim(this.pixel.map((x, k) => x + ARROWS[key][k] * KEY_STEP * this.stage.screen.clientHeight));
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #explain() {
    const { solver, live } = this.session;
    const byKeys = this.stage.screen.matches(":focus-visible");
    let words = byKeys ? "Press Enter to grab a body" : live ? "" : "Drag a body to pull it";
    if (this.pull) words = this.#pointer === null ? `Holding ${this.pull.name}: arrows pull, Enter takes the next, Esc lets go` : "";
    if (!solver.live) words = this.#refusing ? `Nothing can be grabbed here. ${solver.reason}` : "";
    else if (!this.stage.scenes().some(({ grabbable }) => grabbable.some(({ bodies }) => bodies.length))) words = "";
    setText(this.words, words);
    this.hint.classList.toggle("steel-silent", !words);
    this.stage.screen.classList.toggle("steel-holding", this.#pointer !== null);
  }

  #drawHover() {
    if (this.pull) return;
    if (performance.now() - this.#hover.at > HOVER_INTERVAL) {
      const found = this.#hovering && this.session.solver.live && this.#under(this.#hovering, SLACK.mouse);
      this.#hover = { at: performance.now(), pixel: found ? found.panel.lens.project(found.point) : null };
    }
    const { pixel } = this.#hover;
    this.stage.screen.classList.toggle("steel-grabbable", Boolean(pixel));
    if (pixel || this.overlay.firstChild) this.overlay.replaceChildren(...(pixel ? [ring(pixel)] : []));
  }

  #draw(time) {
    if (this.pull) this.overlay.replaceChildren(...springs(this.pull, this.stage.panels, this.session.live, time));
    else this.#drawHover();
  }
}
