// Turns, zooms and pans a view by mouse, touch or keys. Unlike three.js's controls it leaves the wheel and vertical
// swipes to scroll the page.

import { clamp } from "./scales.js";

const KEYS = { ArrowLeft: [20, 0], ArrowRight: [-20, 0], ArrowUp: [0, 20], ArrowDown: [0, -20] };
const ZOOMS = { "+": 1.2, "=": 1.2, "-": 1 / 1.2 };

export class Orbit {
  /** `turn` and `tilt` are radians from the framed view, and `pan` is in heights of the element. */
  constructor(element, changed) {
    Object.assign(this, { changed, turn: 0, tilt: 0, zoom: 1, pan: [0, 0] });
    const pointers = new Map();
    const span = () => {
      const [a, b] = pointers.values();
      return Math.hypot(a[0] - b[0], a[1] - b[1]);
    };
    element.addEventListener("pointerdown", (event) => {
      element.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
    });
    element.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
    element.addEventListener("pointermove", (event) => {
      if (!pointers.has(event.pointerId)) return;
      const [x, y] = pointers.get(event.pointerId);
      const [dx, dy, before] = [event.clientX - x, event.clientY - y, pointers.size === 2 && span()];
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
      if (before) this.#magnify(span() / before);
      if (!before && !event.shiftKey && event.buttons < 2) return this.#rotate(dx, dy);
      this.pan = [dx, dy].map((d, k) => this.pan[k] + d / element.clientHeight / this.zoom / pointers.size);
      changed();
    });
    const wheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.#magnify(Math.exp(-clamp(event.deltaY, -30, 30) / 200));
    };
    element.addEventListener("wheel", wheel, { passive: false });
    element.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in KEYS) this.#rotate(...KEYS[event.key]);
      else if (event.key in ZOOMS) this.#magnify(ZOOMS[event.key]);
      else if (event.key === "0") this.reset();
      else return;
      event.preventDefault();
    });
    element.addEventListener("dblclick", () => this.reset());
  }

  get moved() {
    return Boolean(this.turn || this.tilt || this.zoom !== 1 || this.pan.some(Boolean));
  }

  reset() {
    Object.assign(this, { turn: 0, tilt: 0, zoom: 1, pan: [0, 0] });
    this.changed();
  }

  #rotate(dx, dy) {
    this.turn -= dx / 140;
    this.tilt = clamp(this.tilt + dy / 140, -0.42, 1.3);
    this.changed();
  }

  #magnify(factor) {
    this.zoom = clamp(this.zoom * factor, 0.05, 30);
    this.changed();
  }
}
