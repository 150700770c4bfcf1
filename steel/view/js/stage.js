// The 3D view: a labelled panel for each variant, on the canvas of a pythreejs renderer.

import { diagonal, emptyBox, union } from "./bounds.js";
import { button, html, icon, onResize, setText, swatch } from "./dom.js";
import { boxInView, boxToFrame, columnsFor, liveBox, needsReframing, viewpoint } from "./framing.js";
import { LogGhost } from "./log_ghost.js";
import { Orbit } from "./orbit.js";
import { drawPanels } from "./panels.js";
import { VariantView, shapesFor } from "./variant_view.js";
import { same } from "./session.js";
import { Solids } from "./solids.js";
import { faultLabel, isBroken } from "./status.js";

const HELP = "Drag a body, or press Enter and then the arrow keys, to pull it. Drag elsewhere or use the arrow keys to turn, Shift-drag to pan, and pinch, Ctrl-scroll or + and − to zoom";
const EASING = 120; // ms

export class Stage {
  #signatures = [];
  #size = null;
  #loaded = null;
  #shapedBy = null; // the values that the shapes have their sizes from
  #drawnAt = 0;
  #logGhosts = [];
  variantViews = [];
  held = false; // while the reader holds a body, the camera stands still

  constructor(session, clock, scenery, signal) {
    Object.assign(this, { session, clock, scenery, signal });
    const { variants, palette, title } = session.spec;
    this.colours = variants.map((_, i) => palette[i % palette.length]);
    this.notes = variants.map(() => html("em"));
    const slots = variants.map(({ slot }, i) => slot ?? i);
    this.panels = [...new Set(slots)].map((slot) => {
      const members = [...slots.keys()].filter((i) => slots[i] === slot);
      const labels = members.map((i) => html("div", {}, html("span", {}, swatch(this.colours[i]), variants[i].label), this.notes[i]));
      return { members, element: html("div", { class: "steel-panel" }, labels) };
    });
    this.grid = html("div", { class: "steel-panels" }, this.panels.map((panel) => panel.element));
    this.screen = html("div", { class: "steel-screen", tabindex: 0, role: "application", "aria-label": `3D view of ${title}. ${HELP}.` }, this.grid);
    this.screen.addEventListener("keydown", (event) => {
      if (event.key !== " ") return;
      event.preventDefault();
      clock.play(!clock.playing);
    });
    this.orbit = new Orbit(this.screen, () => clock.redraw());
    this.home = button("Reset the camera", () => this.orbit.reset(), icon("frame"));
    this.home.hidden = true;
    const help = html("span", { class: "steel-help", "aria-hidden": "true" }, "Drag the background to turn · Ctrl-scroll to zoom");
    this.element = html("div", { class: "steel-stage", style: `--panels:${this.panels.length}` }, this.screen, help, this.home);
    onResize(this.screen, signal, (...size) => {
      this.#size = size.map(Math.floor);
      this.#layOut();
      clock.redraw();
    });
    for (const event of ["result", "frames"]) {
      session.on(event, () => {
        this.#label();
        clock.redraw();
      });
    }
    session.on("mode", () => (this.#loaded = null));
    clock.onTick((time) => this.draw(time));
    addEventListener("beforeprint", () => this.draw(clock.time), { signal }); // it may not have been on screen yet
    this.#label();
  }

  /** Takes over a view of the pythreejs renderer, which would otherwise draw one picture, when its own traits change. */
  async open(manager, model) {
    // Where a view fails, a manager rejects, or gives one of the error in its place.
    const view = await manager.create_view(model).catch(() => null);
    if (!view?.scene) {
      this.grid.style.gridAutoFlow = "column";
      return this.screen.append(html("p", { class: "steel-no-webgl" }, "The 3D view needs WebGL, which this browser has turned off."));
    }
    view.renderScene = () => this.clock.redraw();
    this.screen.prepend(view.el);
    this.solids = new Solids(view.scene, this.scenery.meshes);
    this.backdrop = this.solids.floor();
    this.view = view;
    const close = () => {
      this.solids.keepOnly([]);
      view.remove();
    };
    if (this.signal.aborted) close();
    this.signal.addEventListener("abort", close);
    this.clock.redraw();
  }

  #structure() {
    return this.scenery.structures.find(({ values }) => same(values, this.session.result.values));
  }

  /** Each variant's scene. */
  scenes() {
    return this.#structure().scenes.map((i) => this.scenery.scenes[i]);
  }

  #label() {
    this.scenes().forEach(({ drawn, worlds }, i) => {
      const found = this.session.shown.faults[i];
      const fault = faultLabel(found);
      this.notes[i].className = !fault ? "" : isBroken(found) ? "steel-fault" : "steel-fault steel-mild";
      setText(this.notes[i], fault || (drawn < worlds ? `${drawn} of ${worlds} worlds drawn` : ""));
    });
  }

  #load(result, values) {
    const scenes = this.scenes();
    const rebuilt = scenes.some((scene, i) => scene !== this.#signatures[i]?.scene);
    scenes.forEach((scene, i) => {
      const shapes = shapesFor(scene, values);
      const written = scene.writes.length ? JSON.stringify(shapes) : "";
      if (rebuilt || written !== this.#signatures[i].written) {
        this.variantViews[i] = new VariantView(this.solids, scene, shapes, this.colours[i], this.session.spec.variants[i].ghost);
        const logged = this.#structure().ghosts?.[i];
        this.#logGhosts[i] = logged && new LogGhost(this.solids, scene, shapes, logged);
      }
      this.#signatures[i] = { scene, written };
      this.variantViews[i].values = values;
      this.variantViews[i].load(result.runs[i], result.times[i]);
    });
    const ghosts = this.#logGhosts.filter(Boolean).map((ghost) => ghost.view);
    this.solids.keepOnly([this.backdrop, ...[...this.variantViews, ...ghosts].map((variantView) => variantView.root)]);
    const wanted = boxToFrame(this.variantViews, result.faults);
    if (rebuilt || needsReframing(this.goal, wanted)) this.goal = wanted;
    this.variantViews.forEach((variantView, i) => {
      variantView.leavesFrame = !result.faults[i].diverged && diagonal(union(this.goal, variantView.swept(1))) > 1.02 * diagonal(this.goal);
    });
    if (rebuilt) {
      this.shot = { box: wanted, angles: viewpoint(wanted), orbit: this.orbit };
      for (const panel of this.panels) panel.box = wanted;
      this.#layOut();
    }
    [this.#loaded, this.#shapedBy] = [result, values];
  }

  #layOut() {
    if (!this.#size || !this.shot) return;
    const columns = columnsFor(this.panels.length, ...this.#size, this.shot.box);
    const [width, height] = [this.#size[0] / columns, this.#size[1] / Math.ceil(this.panels.length / columns)];
    this.grid.style.gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
    this.panels.forEach((panel, i) => (panel.place = [(i % columns) * width, Math.floor(i / columns) * height, width, height]));
  }

  /** Moves the framed box part of the way to its goal. */
  #ease(passed) {
    const share = 1 - Math.exp(-passed / EASING);
    const eased = this.shot.box.map((corner, c) => corner.map((x, k) => x + share * (this.goal[c][k] - x)));
    const arrived = eased.every((corner, c) => corner.every((x, k) => Math.abs(x - this.goal[c][k]) < 1e-3 * diagonal(this.goal)));
    this.shot.box = arrived ? this.goal : eased;
    if (!arrived) this.clock.redraw();
  }

  /** Gives each panel the box to show. */
  #frame(passed) {
    const { panels, shot, session } = this;
    if (!session.live) return panels.forEach((panel) => (panel.box = boxInView(panel.variantViews[0], shot.box)));
    if (this.held) return;
    const sound = (i) => !session.live.faults[i].diverged;
    const lost = shot.box[0][2] - diagonal(shot.box); // a body that falls off the scenery is not followed down
    const boxes = panels.map(({ members }) => members.filter(sound).reduce((box, i) => union(box, this.variantViews[i].boxAbove(lost)), emptyBox()));
    panels.forEach((panel, i) => (panel.box = liveBox(panel.box, boxes[i], boxes.reduce(union), shot.box, passed / 1000)));
  }

  draw(time) {
    const { view, session } = this;
    if (!view || !this.#size) return;
    const { values } = session.shown;
    const reshaped = values !== this.#shapedBy && this.scenes().some((scene) => scene.writes.length);
    if (this.#loaded !== session.result || reshaped) this.#load(session.result, values);
    session.live?.motion.forEach((motion, i) => this.variantViews[i].loadLive(motion));
    view.unfreeze(); // pythreejs shares eight canvases among all the views of a page
    const { width, height } = view.renderer.getSize();
    if (width !== this.#size[0] || height !== this.#size[1]) view.renderer.setDrawingBufferSize(...this.#size, Math.min(devicePixelRatio, 2));
    const passed = Math.min(performance.now() - this.#drawnAt, EASING);
    this.#drawnAt = performance.now();
    this.#ease(passed);
    for (const variantView of this.variantViews) Object.assign(variantView, { values }).pose(time);
    const ghost = (i) => (session.live ? null : this.#logGhosts[i]?.pose(time, values, this.variantViews[i]));
    for (const panel of this.panels) panel.variantViews = panel.members.flatMap((i) => [this.variantViews[i], ghost(i)]).filter(Boolean);
    this.#frame(passed);
    drawPanels(view, this.panels, this.shot, this.backdrop);
    this.home.hidden = !this.orbit.moved;
  }
}
