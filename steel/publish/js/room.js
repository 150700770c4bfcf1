// Room for a plan's rows and pairs of shapes, which grows as it does in steel/simulation/batch.py.

const DEMAND = { rows: 0, entries: 2, pairs: 3 }; // in `scene.Memory.demand`
const ENTRY_WORDS = 4;
const andAHalf = (count) => count + Math.floor(count / 2);

export class Room {
  #plan;
  #arguments;
  #layout = {};

  constructor(plan, args) {
    [this.#plan, this.#arguments] = [plan, args];
    args.put("clock.gives_up", { type: "Int32", value: Number(plan.room?.growsRows ?? false) });
  }

  /** Calls `launch`. If that ran out of room, it is undone and called again with more. */
  enoughFor(launch) {
    const { room } = this.#plan;
    while (room) {
      const saved = this.save(room.overwritten);
      const result = launch();
      const demand = this.#arguments.view("scene.memory.demand", Int32Array).slice();
      const rows = room.growsRows && this.#holdRows(demand[DEMAND.rows]);
      const pairs = this.#holdPairs(demand[DEMAND.pairs]);
      const entries = this.#holdEntries(demand[DEMAND.entries]);
      if (!rows && !pairs && !entries) return result;
      this.restore(saved);
    }
    return launch();
  }

  save(leaves) {
    return leaves.map((leaf) => [leaf, this.#arguments.view(leaf, Uint8Array).slice()]);
  }

  /** Each world's share of an array may have grown since. */
  restore(saved) {
    for (const [leaf, bytes] of saved) {
      const array = this.#arguments.view(leaf, Uint8Array);
      const parts = array.length === bytes.length ? 1 : this.#plan.worlds;
      const [was, length] = [bytes.length / parts, array.length / parts];
      for (let i = 0; i < parts; i++) array.set(bytes.subarray(i * was, (i + 1) * was), i * length);
    }
  }

  #holdRows(wanted) {
    const { articulationRows, blocksAContact } = this.#plan.room;
    const rows = andAHalf(wanted);
    const freeRows = Math.max(rows - articulationRows - this.#field("free_row_max"), 0);
    const anchors = Math.max(Math.ceil(rows / 3) - this.#field("anchor_max"), 0);
    if (!freeRows && !anchors) return false;
    const blocks = blocksAContact * anchors;
    const words = blocks * this.#field("block_words");
    const more = { free_row_max: freeRows, anchor_max: anchors, pool_offset: words };
    for (const name of ["block_max", "near_blocks"]) more[name] = blocks;
    for (const [name, count] of Object.entries(more)) this.#setField(name, this.#field(name) + count);

    const { worlds } = this.#plan;
    this.#widenScratch(words);
    this.#renew("scene.memory.anchors", worlds * this.#field("anchor_max"));
    this.#renew("scene.memory.dormant", worlds * this.#field("anchor_max") * this.#field("has_sleep"));
    this.#renew("scene.memory.visits", worlds * this.#field("block_max") * this.#field("has_islands"));
    return true;
  }

  #holdEntries(wanted) {
    if (!wanted) return false;
    this.#widenScratch((andAHalf(wanted) - this.#field("pool_max")) * ENTRY_WORDS);
    this.#setField("pool_max", andAHalf(wanted));
    return true;
  }

  #widenScratch(words) {
    for (const name of ["coord_offset", "link_offset"]) this.#setField(name, this.#field(name) + words);
    this.#renew("scene.memory.workspace", this.#arguments.view("scene.memory.workspace").length + words);
  }

  /** The broad phase writes the pairs, their contacts and the candidates anew in each step. */
  #holdPairs(wanted) {
    if (!wanted) return false;
    const { worlds, room } = this.#plan;
    const pairs = andAHalf(wanted);
    const slots = pairs * room.slotsAPair;
    this.#setColumn("scene.tables.worlds", room.columns.pair_count, () => pairs);
    this.#setColumn("scene.tables.worlds", room.columns.pair_start, (world) => world * pairs);
    this.#setColumn("broad.worlds", room.columns.first_slot, (world) => world * slots);
    this.#setField("candidate_max", slots);
    this.#renew("scene.tables.pairs", worlds * pairs);
    if (this.#plan.arguments["scene.manifolds"].shape[0]) this.#renew("scene.manifolds", worlds * pairs);
    for (const leaf of ["scene.memory.candidates", ...room.contacts]) this.#renew(leaf, worlds * slots);
    return true;
  }

  #field(name) {
    return this.#layout[name] ?? this.#plan.arguments[`scene.layout.${name}`].value;
  }

  #setField(name, value) {
    this.#layout[name] = value;
    this.#arguments.put(`scene.layout.${name}`, { type: "Int32", value });
  }

  #setColumn(leaf, column, valueOf) {
    const { worlds } = this.#plan;
    const table = this.#arguments.view(leaf, Int32Array);
    for (let world = 0; world < worlds; world++) table[(world * table.length) / worlds + column] = valueOf(world);
  }

  #renew(leaf, length) {
    this.#arguments.put(leaf, { itemBytes: this.#plan.arguments[leaf].itemBytes, shape: [length] });
  }
}
