// A log's measured motion, drawn as a ghost over a variant. view/overlay.py makes its poses.

import { unpack } from "./measure.js";
import { VariantView } from "./variant_view.js";

const COLOUR = "#eab308";

export class LogGhost {
  constructor(solids, scene, shapes, { run, start }) {
    const [{ t, body_q }] = unpack([run]);
    const moving = shapes.filter((shape) => shape.b >= 0 && !shape.passive && !(shape.world > 0));
    this.view = new VariantView(solids, { ...scene, drawn: 1 }, moving.map((shape) => ({ ...shape, colour: COLOUR })), COLOUR, true);
    this.view.load({ body_q }, t.data);
    // Where the log and the run agree, their surfaces coincide. The ghost then loses, instead of flickering.
    this.view.root.traverse(({ material }) => material?.setValues({ polygonOffset: true, polygonOffsetFactor: 1, polygonOffsetUnits: 4 }));
    this.start = start;
  }

  /** Poses it beside `own`, the variant's view, and returns its view unless the log has ended. */
  pose(time, values, own) {
    const within = time + values[this.start];
    this.view.pose(within);
    this.view.worlds[0].position.copy(own.worlds[0].position);
    return within <= this.view.times.at(-1) ? this.view : null;
  }
}
