/** Carries out the machine's steps. It decides nothing. */

import type {
  Event,
  Outcome,
  ProgressReport,
  SeenRequest,
  Spec,
  Step,
} from "../generated/boundary.js";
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
import { shared } from "./engine.js";
import { describe, readBodies } from "./failure.js";
import { type Finish, Machine } from "./machine.js";
import type { CommonOptions, OperationEvent } from "./options.js";
import type { Pace } from "./pace.js";
import { watching } from "./requests.js";
import { checkReturned } from "./returned.js";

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

const OK: Event = { event: "ok" };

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
  /** What the last callback's value says, if that callback made a change. */
  #answer = OK;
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
      forceDelete: !!callbacks.forceDelete,
      dependents: !!callbacks.dependents,
      drain: !!callbacks.drain,
      refreshCredentials: !!options.refreshCredentials,
      save: !!job.store,
    };
    const seed = this.#clock.seed ?? Math.floor(Math.random() * 2 ** 32);
    const whole: Spec = {
      ...spec,
      can,
      seed,
      timeout: options.timeout,
      patience: { ...options.patience },
    };
    const checkpoint = optionalString(from.checkpoint, "what checkpoint.load() returns");
    this.#machine = new Machine(whole, checkpoint, options.rules);
    this.step = this.#machine.start(from.began ?? this.#clock.now());
  }

  /** Carries out steps until the end, or until a retry's own call is due. */
  async run(): Promise<Finish | undefined> {
    const { spec, options, pace } = this.#job;
    for (let step = this.step; step.step !== "finish"; step = this.step) {
      // An abort never comes between a change and its record.
      if (step.step !== "save") options.signal?.throwIfAborted();
      // Siblings are held back before the report, since the user's `onEvent` may be slow.
      if (step.step === "sleep" && step.kind) pace?.note(this.#clock, step.kind, step.seconds);
      this.#report(() => this.#machine.progress());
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
    this.#advance({ event: "failed", failure: describe(error), id: made });
  }

  /** The error behind an ending, if it has one. */
  cause({ failure }: Finish): ErrorOptions {
    return failure === null ? {} : { cause: this.#errors[failure] };
  }

  /** What is known of a create or update that cannot go on. */
  interrupt(): Outcome {
    return this.#machine.interrupt(this.#clock.now(), this.#id);
  }

  /** Waits while a sibling is throttled. */
  async keepPace(): Promise<void> {
    const seconds = this.#job.pace?.admit(this.#clock, this.#machine.timeLeft(this.#clock.now()));
    if (!seconds) return;
    this.#report(() => shared().call((native) => native.progress_paced(seconds)));
    await this.#pause(seconds);
  }

  free(): void {
    this.#freed = true;
    this.#machine.free();
  }

  #advance(event: Event): void {
    const step = this.#machine.advance(this.#clock.now(), event, this.requests);
    this.requests = [];
    this.step = step;
    if (step.step !== "finish") return;
    this.#id = step.id;
    this.#report(() => this.#machine.progress());
  }

  async #perform(step: Exclude<Step, Finish>): Promise<Event> {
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
        await this.#send(this.#id);
        return this.#answer;
      case "force_delete":
        await this.#ask(callbacks.forceDelete, this.#id);
        return this.#answer;
      case "drain":
        await this.#ask(callbacks.drain, this.#id, step.blockers);
        return OK;
      case "refresh_credentials":
        await this.#look(options.refreshCredentials);
        return OK;
      case "save":
        await this.#saving;
        await this.#ask(() => store?.save(step.checkpoint));
        return OK;
      case "sleep":
        await this.#pause(step.seconds);
        await this.keepPace();
        return OK;
    }
  }

  /** `fetch` and `spawnSync` do not throw when they fail, so a returned failure counts as thrown. */
  async #ask(callback: Callback | null | undefined, ...given: unknown[]): Promise<unknown> {
    try {
      const value = await callback?.(...(given as never[]));
      const isOver = await checkReturned(
        value,
        this.#job.options.rules,
        this.requests.at(-1)?.status,
      );
      this.#answer = isOver ? OK : { event: "unfinished" };
      return value;
    } catch (error) {
      throw new Failed(error);
    }
  }

  #send(given: unknown): Promise<unknown> {
    const send = () => this.#ask(this.#job.callbacks.send, given);
    return this.#job.spec.goal === "delete" ? send() : watching(this.requests, send);
  }

  async #create(step: Step & { step: "call" }): Promise<Event> {
    const { token, placement, attempt } = step;
    // It throws at once on a bad id, since the caller need not await it.
    const made = (id: unknown) => this.#made(step, asId(id, "request.made"));
    const request: CreateRequest = { token: token as string, placement, attempt, made };
    const value = (await this.#send(request)) ?? this.#id ?? undefined;
    await this.#made(step, idOf(value, "create"));
    return { event: "seen", ...identified(value, "create") };
  }

  async #made(call: Step, id: string): Promise<void> {
    const { store } = this.#job;
    if (this.#freed || this.step !== call || id === this.#id) return;
    this.#id = id;
    this.#report(() => shared().call((native) => native.progress_made()));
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
    return Promise.race([aborted, this.#ask(callback, ...given)]).finally(() => {
      signal?.removeEventListener("abort", abort);
      signal?.throwIfAborted();
    });
  }

  async #pause(seconds: number): Promise<void> {
    const { signal } = this.#job.options;
    await this.#clock.sleep(seconds, signal);
    signal?.throwIfAborted();
  }

  #report(describeStep: () => ProgressReport | undefined): void {
    const { name, options } = this.#job;
    const progress = options.onEvent && describeStep();
    if (!progress) return;
    // A faulty observer must not abandon a change that is half made.
    const tell = async () =>
      options.onEvent?.({ ...progress, name, id: this.#id } as OperationEvent);
    tell().catch((error) => console.error("unstick: onEvent failed:", error));
  }
}
