// The page's side of the solver: a few workers that all explorers share, and a runner for each explorer.

const MAX_WORKERS = 4;
// A browser optimises WebAssembly that has run for a while, and switches to the fast code only between calls.
const WARM_UP_FRAMES = [2, 4, 8, 16, 32];

/** One run from those of its parts, whose bits are zero wherever they differ from the whole's. */
function mergeParts([whole, ...others]) {
  for (const other of others) {
    for (const [name, { data }] of Object.entries(whole)) {
      const [bits, more] = [data, other[name].data].map(({ buffer }) => new Int32Array(buffer));
      for (let i = 0; i < bits.length; i++) bits[i] |= more[i];
    }
  }
  return whole;
}

/** Workers that take jobs in the order they came. */
class WorkerPool {
  #jobs = [];
  #idle = [];
  #workers = [];

  constructor(module, { worker, leaves }) {
    this.start = { action: "start", module, leaves };
    this.url = URL.createObjectURL(new Blob([worker], { type: "text/javascript" }));
    this.cores = Math.min(navigator.hardwareConcurrency || 1, MAX_WORKERS);
    this.size = Math.min(2 * this.cores - 1, MAX_WORKERS); // three variants end soonest on two cores if all share them
  }

  run(job) {
    return new Promise((resolve, reject) => {
      this.#jobs.push({ job, resolve, reject });
      if (!this.#idle.length && this.#workers.length < this.size) this.#spawnWorker();
      this.#dispatch();
    });
  }

  forget(keys) {
    for (const { worker, loadedPrograms } of this.#workers) {
      for (const key of keys) loadedPrograms.delete(key);
      worker.postMessage({ action: "forget", keys });
    }
  }

  #spawnWorker() {
    const slot = { worker: new Worker(this.url), loadedPrograms: new Set(), task: null };
    slot.worker.onmessage = ({ data }) => {
      if (data.run) slot.task.resolve(data.run);
      else slot.task.reject(new Error(data.error));
      this.#idle.push(slot);
      this.#dispatch();
    };
    slot.worker.onerror = () => {
      const error = new Error("This browser did not let the page start the solver's worker.");
      this.#workers = this.#workers.filter((other) => other !== slot);
      for (const task of [slot.task, ...this.#jobs.splice(0)]) task?.reject(error);
    };
    slot.worker.postMessage(this.start);
    this.#workers.push(slot);
    this.#idle.push(slot);
  }

  #dispatch() {
    while (this.#jobs.length && this.#idle.length) {
      const slot = this.#idle.pop();
      slot.task = this.#jobs.shift();
      const { key, program, ...rest } = slot.task.job;
      slot.worker.postMessage({ action: "run", key, program: slot.loadedPrograms.has(key) ? null : program, ...rest });
      slot.loadedPrograms.add(key);
    }
  }
}

/** One explorer's experiment. At most one run is in flight and one waits: a newer request takes the waiting one's place. */
class ExperimentRunner {
  static #count = 0;
  #id = ExperimentRunner.#count++;
  #ready;
  #waiting = null;
  #busy = Promise.resolve();
  #closed = false;
  #requested = false;

  constructor(pool, bytes) {
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    this.#ready = Promise.all([pool, new Response(stream).json()]);
    this.#busy = this.#warmUp().catch(() => {}); // whatever fails here fails again in run, where it is seen
  }

  /** The raw run of each variant, or null if a newer request came before this one started. */
  run(values) {
    this.#requested = true;
    const request = (this.#waiting = { ...values });
    const result = this.#busy.then(() => (this.#waiting === request && !this.#closed ? this.#simulate(request) : null));
    this.#busy = result.then(
      () => {},
      () => {},
    );
    return result;
  }

  close() {
    this.#closed = true;
    const forget = ([pool, bundle]) => pool.forget(bundle.programs.map((_, index) => this.#key(index)));
    this.#busy.then(() => this.#ready).then(forget, () => {});
  }

  #key(index) {
    return `${this.#id}/${index}`;
  }

  async #warmUp() {
    await this.#ready;
    for (const frames of WARM_UP_FRAMES) if (!this.#requested && !this.#closed) await this.#simulate({}, frames);
  }

  async #simulate(given, frames) {
    const [pool, bundle] = await this.#ready;
    const values = { ...bundle.defaults, ...given };
    const chosen = (structure) => Object.entries(structure.values).every(([name, value]) => values[name] === value);
    const structure = bundle.structures.find(chosen);
    if (!structure) throw new Error("This page has no model for these choices.");
    const jobs = structure.programs.map((index) => {
      const [key, program] = [this.#key(index), bundle.programs[index]];
      const parts = Math.min(program.arguments["out.t"].shape[1], Math.ceil(pool.cores / structure.programs.length));
      return Array.from({ length: parts }, (_, part) => pool.run({ key, program, values, frames, part, parts }));
    });
    await Promise.allSettled(jobs.flat());
    return Promise.all(jobs.map((parts) => Promise.all(parts).then(mergeParts)));
  }
}

/** `parts` are the worker's source, the names of the kernel's arguments and the module in base64. */
export function createSolver(parts) {
  let pool;
  const start = async () => {
    try {
      const bytes = Uint8Array.from(atob(parts.wasm), (letter) => letter.charCodeAt(0));
      return new WorkerPool(await WebAssembly.compile(bytes), parts);
    } catch (error) {
      throw new Error(`This browser cannot run the solver, which needs WebAssembly with SIMD: ${error.message}`);
    }
  };
  return { open: (bundle) => new ExperimentRunner((pool ??= start()), bundle) };
}
