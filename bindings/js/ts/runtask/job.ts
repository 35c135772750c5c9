/** The background work for one delivery: its deadline, and its share of the thread. */

import { Engine, type Native } from "../engine.js";
import { RunTaskError } from "./errors.js";
import type { RunTaskLog, Settings } from "./settings.js";
import { Priority, Queue, type Waiter } from "./turns.js";

/** Seconds, MB of memory and KiB of gzip. A Worker has 128 MB, and 30 seconds after it responds. */
const UNDER_WAIT_UNTIL = { work: 20, report: 8, silence: 6, memory: 80, gzipStep: 8 };
const ELSEWHERE = {
  work: Number.POSITIVE_INFINITY,
  report: 120,
  silence: 20,
  memory: 1000,
  gzipStep: 64,
};
/** The bytes to read between two chances for other requests. */
const SLICE = 1 << 20;
/** The most milliseconds to give way to deliveries: before starting, and between slices. */
const YIELD = { start: 1000, slice: 250 };

/** What the jobs of one handler share. */
export class WorkPool {
  readonly queue: Queue;
  readonly largeQueue = new Queue(1);
  readonly priority = new Priority();
  #engine: Engine | undefined;

  constructor(readonly settings: Settings) {
    this.queue = new Queue(settings.concurrency);
  }

  /** One instance serves every run: discarded ones would hold their memory until a collection. */
  get engine(): Engine {
    if (!this.#engine || this.#engine.crashed) this.#engine = new Engine();
    return this.#engine;
  }

  /** Memory never shrinks, so later jobs need an instance that has not been filled. */
  retire(engine: Engine): void {
    if (this.#engine === engine) this.#engine = undefined;
  }
}

/** Calls into the instance that a job's objects live in. */
export type NativeCall = <T>(work: (native: Native) => T) => T;

/** Another job crashed the instance. */
class Bystander extends Error {}

/** The job has turned out large while another large one is running. */
class Outgrown extends Error {}

export class Job implements Waiter {
  /** What the job is at, for the message if it is cut short. */
  doing = "waiting behind other runs";
  readonly limits: typeof ELSEWHERE;
  readonly expires: number;
  readonly #began = Date.now();
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  #unyielded = 0;

  constructor(
    readonly pool: WorkPool,
    readonly fields: Record<string, string>,
    underWaitUntil: boolean,
  ) {
    const limits = underWaitUntil ? UNDER_WAIT_UNTIL : ELSEWHERE;
    this.limits = { ...limits, work: Math.min(limits.work, pool.settings.timeout) };
    this.expires = this.#began + (this.limits.work + this.limits.report) * 1000;
  }

  log(level: RunTaskLog["level"], event: string, fields: Record<string, string> = {}): void {
    const seconds = (Date.now() - this.#began) / 1000;
    this.pool.settings.log({ level, event, ...this.fields, ...fields, seconds });
  }

  cutShort(why: string): void {
    this.#controller.abort(new RunTaskError(`${why} while ${this.doing}`));
  }

  /** Runs `task` in its turn and under the deadline, from the start again if it must yield. */
  async work<T>(task: (engine: Engine, call: NativeCall) => Promise<T>): Promise<T> {
    const { work } = this.limits;
    const timer = setTimeout(() => this.cutShort(`its ${work} seconds ran out`), work * 1000);
    try {
      this.pool.queue.join(this);
      await this.pool.priority.giveWay(YIELD.start);
      await this.pool.queue.enter(this);
      for (;;) {
        const { engine } = this.pool;
        try {
          return await task(engine, (work) => this.#call(engine, work));
        } catch (error) {
          this.signal.throwIfAborted();
          if (error instanceof Outgrown) await this.#awaitLargeTurn();
          else if (!(error instanceof Bystander)) throw error;
        }
      }
    } finally {
      clearTimeout(timer);
      this.pool.queue.leave(this);
      this.pool.largeQueue.leave(this);
    }
  }

  /** Goes on only as the one large job. Otherwise the task unwinds, to wait holding nothing. */
  becomeLarge(): void {
    if (!this.pool.largeQueue.admits(this)) throw new Outgrown();
  }

  async #awaitLargeTurn(): Promise<void> {
    this.doing = "waiting behind other large runs";
    this.pool.queue.leave(this);
    await this.pool.largeQueue.enter(this);
  }

  /** Ends the job if `work` takes the instance past its share of memory, before the platform does. */
  withinMemory<T>(engine: Engine, work: () => T): T {
    const memory: WebAssembly.Memory = this.#call(engine, (native) => native.task_memory());
    const before = memory.buffer.byteLength;
    const result = this.#call(engine, work);
    if (memory.buffer.byteLength <= Math.max(before, this.limits.memory * 1e6)) return result;
    this.pool.retire(engine);
    throw new RunTaskError(`it needs more than ${this.limits.memory} MB of memory`);
  }

  #call<T>(engine: Engine, work: (native: Native) => T): T {
    if (engine.crashed) throw new Bystander();
    return engine.call(work, RunTaskError);
  }

  /** Lets other requests in once enough `bytes` have been worked through, or now if none given. */
  async breathe(bytes = SLICE): Promise<void> {
    this.#unyielded += bytes;
    if (this.#unyielded < SLICE) return;
    this.#unyielded = 0;
    await this.pool.priority.giveWay(YIELD.slice);
    this.signal.throwIfAborted();
  }
}
