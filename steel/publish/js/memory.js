// The kernel's arguments in the memory of a WebAssembly instance.

const aligned = (address) => Math.ceil(address / 16) * 16;
const byteCount = ({ shape, itemBytes }) => shape.reduce((a, b) => a * b, itemBytes);

/** Takes over the instance's whole heap. `leaves` are the arguments' names, in the order that the module knows. */
export class Arguments {
  #kernel;
  #leaves;
  #arrays = {};
  #end;

  constructor(kernel, leaves) {
    this.#kernel = kernel;
    this.#leaves = new Map(leaves.map((leaf, index) => [leaf, index]));
    this.#end = aligned(kernel.__heap_base.value);
  }

  /** Gives a leaf a number of a type, or a new array that holds `data` or else zeros. */
  put(leaf, { type, value, shape, itemBytes, data }) {
    const { memory } = this.#kernel;
    if (!shape) return new DataView(memory.buffer)[`set${type}`](this.#place(leaf), value, true);
    const array = { address: this.#end, shape, itemBytes };
    this.#end = aligned(this.#end + byteCount(array));
    const missing = this.#end - memory.buffer.byteLength;
    if (missing > 0) memory.grow(Math.ceil(missing / 65536));
    this.#bind(leaf, array);
    this.view(leaf, Uint8Array).fill(0).set(data ?? []);
  }

  /** Makes a leaf the same array as another. */
  alias(leaf, other) {
    this.#bind(leaf, this.#arrays[other]);
  }

  /** An array's memory, until the next `put`. */
  view(leaf, Kind = Float32Array) {
    const array = this.#arrays[leaf];
    return new Kind(this.#kernel.memory.buffer, array.address, byteCount(array) / Kind.BYTES_PER_ELEMENT);
  }

  /** Calls `action`, and then frees the arrays that it has put. */
  temporarily(action) {
    const end = this.#end;
    try {
      return action();
    } finally {
      this.#end = end;
    }
  }

  #place(leaf) {
    return this.#kernel.leaf(this.#leaves.get(leaf));
  }

  #bind(leaf, array) {
    this.#arrays[leaf] = array;
    this.#kernel.bind(this.#place(leaf), array.address, array.itemBytes, array.shape.length, ...array.shape);
  }
}
