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

function structureFor(bundle, values) {
  const found = bundle.structures.find((structure) => Object.entries(structure.values).every(([name, value]) => values[name] === value));
  if (!found) throw new Error("This page has no model for these choices.");
  return found;
}

/** Workers that take jobs in the order they came. What a job has to `load` is sent to each worker once for its `key`. */
class WorkerPool {
  #jobs = [];
  #idle = [];
  #workers = [];

  constructor(module, { worker, leaves }, most) {
    this.start = { action: "start", module, leaves };
    this.url = URL.createObjectURL(new Blob([worker], { type: "text/javascript" }));
    this.cores = Math.min(navigator.hardwareConcurrency || 1, most);
    this.size = Math.min(2 * this.cores - 1, most); // three variants end soonest on two cores if all share them
  }

  run(job) {
    return new Promise((resolve, reject) => {
      this.#jobs.push({ job, resolve, reject });
      if (!this.#idle.length && this.#workers.length < this.size) this.#spawnWorker();
      this.#dispatch();
    });
  }

  forget(keys) {
    for (const { worker, loaded } of this.#workers) {
      for (const key of keys) loaded.delete(key);
      worker.postMessage({ action: "forget", keys });
    }
  }

  #spawnWorker() {
    const slot = { worker: new Worker(this.url), loaded: new Set(), task: null };
    slot.worker.onmessage = ({ data }) => {
      if (data.runs) slot.task.resolve(data.runs);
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
      const { key, load, ...rest } = slot.task.job;
      slot.worker.postMessage({ key, load: slot.loaded.has(key) ? null : load, ...rest });
      slot.loaded.add(key);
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

  constructor(pools, bytes) {
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    this.#ready = Promise.all([pools, new Response(stream).json()]);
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

  /**
   * A run at its start that goes on for as long as it is asked to, with `advance(request)` as in live.js and `close()`.
   * Requests are answered in order. Another value of a structural choice needs another live run.
   */
  live(given) {
    const key = this.#key(`live ${ExperimentRunner.#count++}`);
    return {
      advance: async (request) => {
        const [{ livePool }, bundle] = await this.#ready;
        const values = { ...bundle.defaults, ...given };
        const structure = structureFor(bundle, values);
        if (structureFor(bundle, { ...values, ...request.values }) !== structure) {
          throw new Error("A choice that rebuilds the scene cannot change while it runs.");
        }
        const load = { plans: structure.plans.map((index) => bundle.plans[index]), values };
        return livePool.run({ action: "advance", key, load, request });
      },
      close: () => this.#ready.then(([{ livePool }]) => livePool.forget([key]), () => {}),
    };
  }

  close() {
    this.#closed = true;
    const forget = ([{ pool }, bundle]) => pool.forget(bundle.plans.map((_, index) => this.#key(index)));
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
    const [{ pool }, bundle] = await this.#ready;
    const values = { ...bundle.defaults, ...given };
    const { plans } = structureFor(bundle, values);
    const jobs = plans.map((index) => {
      const [key, load] = [this.#key(index), bundle.plans[index]];
      const parts = Math.min(load.worlds, Math.ceil(pool.cores / plans.length));
      return Array.from({ length: parts }, (_, part) => pool.run({ action: "run", key, load, values, frames, part, parts }));
    });
    await Promise.allSettled(jobs.flat());
    return Promise.all(jobs.map((parts) => Promise.all(parts).then((runs) => mergeParts(runs.flat()))));
  }
}

/** `parts` are the worker's source, the names of the kernel's arguments and the module in base64. */
export function createSolver(parts) {
  let pools;
  const start = async () => {
    try {
      const bytes = Uint8Array.from(atob(parts.wasm), (letter) => letter.charCodeAt(0));
      const module = await WebAssembly.compile(bytes);
      // A live run keeps its state in a worker, so all of them stay with one.
      return { pool: new WorkerPool(module, parts, MAX_WORKERS), livePool: new WorkerPool(module, parts, 1) };
    } catch (error) {
      throw new Error(`This browser cannot run the solver, which needs WebAssembly with SIMD: ${error.message}`);
    }
  };
  return { open: (bundle) => new ExperimentRunner((pools ??= start()), bundle) };
}
