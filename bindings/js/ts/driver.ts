/** Carries out the machine's steps. It decides nothing. */

import { optionalString } from "./arguments.js";
import {
  asId,
  type CheckpointStore,
  type CreateRequest,
  fromDependents,
  fromFind,
  fromRead,
  identified,
  idOf,
} from "./callbacks.js";
import { type Clock, systemClock } from "./clock.js";
import { describe, readBodies } from "./failure.js";
import { type Answer, type Finish, Machine, type Pause, type Spec, type Step } from "./machine.js";
import type { CommonOptions, OperationEvent } from "./options.js";
import type { Pace } from "./pace.js";
import { type SeenRequest, watching } from "./requests.js";
import { failureIn, isUnfinished } from "./returned.js";

type Callback = (...given: never[]) => unknown;
type Role = "send" | "read" | "find" | "forceDelete" | "dependents" | "drain";

/** One operation's description, and the user's code that serves it. */
export interface Job {
  name: string;
  spec: Spec;
  callbacks: { [role in Role]?: Callback | null | undefined };
  options: CommonOptions;
  pace: Pace | undefined;
  store?: CheckpointStore | undefined;
}

const OK: Answer = { event: "ok" };

/** Carries a callback's error past the code that would have read its answer. */
class Failed {
  constructor(readonly error: unknown) {}
}

export class Driver {
  readonly #job: Job;
  readonly #clock: Clock;
  readonly #machine: Machine;
  readonly #errors: unknown[] = [];
  #saving: Promise<unknown> = Promise.resolve();
  #freed = false;
  #id: string | null;
  step: Step;
  /** What the call whose result comes next was seen to send. */
  requests: SeenRequest[] = [];

  constructor(job: Job, from: { began?: number; checkpoint?: unknown } = {}) {
    const { spec, callbacks, options } = job;
    this.#job = job;
    this.#clock = options.clock ?? systemClock;
    this.#id = spec.id ?? null;
    const can = {
      read: !!callbacks.read,
      find: !!callbacks.find,
      force_delete: !!callbacks.forceDelete,
      dependents: !!callbacks.dependents,
      drain: !!callbacks.drain,
      refresh_credentials: !!options.refreshCredentials,
      save: !!job.store,
    };
    const seed = this.#clock.seed ?? Math.floor(Math.random() * 2 ** 32);
    const whole = {
      ...spec,
      can,
      seed,
      timeout: options.timeout,
      patience: options.patience ?? {},
    };
    const checkpoint = optionalString(from.checkpoint, "what checkpoint.load() returns");
    this.#machine = new Machine(whole, checkpoint, options.rules);
    this.step = this.#machine.start(from.began ?? this.#clock.now());
  }

  /** Carries out steps until the end, or until a retry's own call is due. */
  async run(): Promise<Finish | undefined> {
    const { spec, options } = this.#job;
    for (let step = this.step; step.step !== "finish"; step = this.step) {
      // An abort never comes between a change and its record.
      if (step.step !== "save") options.signal?.throwIfAborted();
      if (step.step === "call") this.#report("call", `attempt ${step.attempt}`);
      if (step.step === "call" && spec.goal === "call") return undefined;
      try {
        this.#advance(await this.#perform(step));
      } catch (thrown) {
        if (!(thrown instanceof Failed)) throw thrown;
        await this.fail(thrown.error);
      }
    }
    return this.step as Finish;
  }

  succeed(): void {
    this.#advance(OK);
    const { status, summary } = this.step as Finish;
    // The function's value must still reach its caller, so this cannot be an error.
    if (status !== "done") console.warn(`unstick: ${this.#job.name}: ${summary}`);
  }

  async fail(error: unknown): Promise<void> {
    await readBodies(error);
    this.#errors.push(error);
    const made = this.#job.spec.goal === "create" ? this.#id : null;
    this.#advance({ event: "failed", content: describe(error), id: made });
  }

  /** The error behind an ending, if it has one. */
  cause({ failure }: Finish): ErrorOptions {
    return failure === null ? {} : { cause: this.#errors[failure] };
  }

  /** What is known of a create or update that cannot go on. */
  interrupt(): Finish {
    return this.#machine.interrupt(this.#clock.now(), this.#id);
  }

  /** Waits while a sibling is throttled. */
  async keepPace(): Promise<void> {
    const seconds = this.#job.pace?.admit(this.#clock, this.#machine.timeLeft(this.#clock.now()));
    if (!seconds) return;
    const message = `waiting ${seconds.toFixed(1)}s because another call is throttled`;
    this.#report("sleep", message, { kind: "throttled", seconds });
    await this.#pause(seconds);
  }

  free(): void {
    this.#freed = true;
    this.#machine.free();
  }

  #advance(answer: Answer): void {
    const step = this.#machine.advance(this.#clock.now(), answer, this.requests);
    this.requests = [];
    this.step = step;
    if (step.step !== "finish") return;
    this.#id = step.id;
    this.#report("finish", step.summary, { kind: step.diagnosis?.kind ?? null });
  }

  async #perform(step: Exclude<Step, Finish>): Promise<Answer> {
    const { callbacks, options, spec, store } = this.#job;
    switch (step.step) {
      case "read":
        this.#id = step.id;
        return fromRead(await this.#look(callbacks.read, step.id));
      case "find": {
        const { token, placement } = step;
        return fromFind(await this.#look(callbacks.find, { token, placement }));
      }
      case "dependents":
        return fromDependents(await this.#look(callbacks.dependents, this.#id));
      case "call":
        if (spec.goal === "create") return this.#create(step);
        return accepted(await this.#send(this.#id));
      case "force_delete":
        this.#report(step.step, "forcing the delete");
        return accepted(await ask(callbacks.forceDelete, this.#id));
      case "drain":
        this.#report(step.step, `draining ${step.blockers.join(", ") || "its dependents"}`);
        await ask(callbacks.drain, this.#id, step.blockers);
        return OK;
      case "refresh_credentials":
        this.#report(step.step, "refreshing credentials", { kind: "stale_credentials" });
        await this.#look(options.refreshCredentials);
        return OK;
      case "save":
        await this.#saving;
        await ask(() => store?.save(step.checkpoint));
        return OK;
      case "sleep":
        await this.#sleep(step);
        return OK;
    }
  }

  #send(given: unknown): Promise<unknown> {
    const send = () => ask(this.#job.callbacks.send, given);
    return this.#job.spec.goal === "delete" ? send() : watching(this.requests, send);
  }

  async #create(step: Step & { step: "call" }): Promise<Answer> {
    const { token, placement, attempt } = step;
    // It throws at once on a bad id, since the caller need not await it.
    const made = (id: unknown) => this.#made(step, asId(id, "request.made"));
    const request: CreateRequest = { token, placement, attempt, made };
    const value = (await this.#send(request)) ?? this.#id ?? undefined;
    await this.#made(step, idOf(value, "create"));
    return { event: "seen", content: identified(value, "create") };
  }

  async #made(call: Step, id: string): Promise<void> {
    const { store } = this.#job;
    if (this.#freed || this.step !== call || id === this.#id) return;
    this.#id = id;
    this.#report("made", "the cloud accepted the create");
    if (!store) return;
    // If this fails, so will the machine's own save, which reports it with the id.
    const checkpoint = this.#machine.checkpointWith(id);
    this.#saving = this.#saving.then(() => store.save(checkpoint)).catch(() => {});
    await this.#saving;
  }

  /** Asks a callback that changes nothing, and so can be left behind on an abort. */
  async #look(callback: Callback | null | undefined, ...given: unknown[]): Promise<unknown> {
    const { signal } = this.#job.options;
    let abort = () => {};
    const aborted = new Promise<void>((resolve) => {
      abort = resolve;
    });
    signal?.addEventListener("abort", abort);
    return Promise.race([aborted, ask(callback, ...given)]).finally(() => {
      signal?.removeEventListener("abort", abort);
      signal?.throwIfAborted();
    });
  }

  async #sleep({ seconds, reason, kind, waited, limit }: Pause): Promise<void> {
    if (kind) this.#job.pace?.note(this.#clock, kind, seconds);
    const progress = `${waited.toFixed(0)}s of at most ${limit.toFixed(0)}s`;
    this.#report("sleep", `waiting for ${reason} (${progress})`, { kind, seconds, waited, limit });
    await this.#pause(seconds);
    await this.keepPace();
  }

  async #pause(seconds: number): Promise<void> {
    const { signal } = this.#job.options;
    await this.#clock.sleep(seconds, signal);
    signal?.throwIfAborted();
  }

  #report(step: OperationEvent["step"], message: string, facts?: Partial<OperationEvent>): void {
    const { name, options } = this.#job;
    if (!options.onEvent) return;
    // A faulty observer must not abandon a change that is half made.
    const tell = async () => options.onEvent?.({ step, name, message, id: this.#id, ...facts });
    tell().catch((error) => console.error("unstick: onEvent failed:", error));
  }
}

function accepted(value: unknown): Answer {
  return isUnfinished(value) ? { event: "unfinished" } : OK;
}

/** `fetch` and `spawnSync` do not throw when they fail, so a returned failure counts as thrown. */
async function ask(callback: Callback | null | undefined, ...given: unknown[]): Promise<unknown> {
  let value: unknown;
  try {
    value = await callback?.(...(given as never[]));
  } catch (error) {
    throw new Failed(error);
  }
  const failure = failureIn(value);
  if (failure) throw new Failed(failure);
  return value;
}
