/** The core's operation machine. */

import type {
  Event,
  Outcome,
  ProgressReport,
  SeenRequest,
  Spec,
  Step,
} from "../generated/boundary.js";
import { type Engine, type Native, shared } from "./engine.js";
import { nativeRules, type Rules } from "./rules.js";

export type Finish = Extract<Step, { step: "finish" }>;

type Operation = Native["Operation"]["prototype"];
type Move<T = Step> = (operation: Operation, rules: ReturnType<typeof nativeRules>) => T;

/**
 * The machine is deterministic, so it keeps its moves. If another call crashes the instance that
 * it lives in, it repeats them in a new one, and a half-made change is not abandoned.
 */
export class Machine {
  readonly #moves: Move[] = [];
  readonly #make: (native: Native) => Operation;
  readonly #rules: Rules | undefined;
  #engine: Engine = shared();
  #operation: Operation;

  constructor(spec: Spec, checkpoint: string | undefined, rules: Rules | undefined) {
    this.#make = (native) => new native.Operation(spec, checkpoint);
    this.#rules = rules;
    const [known, { resource }] = [nativeRules(this.#engine, rules), spec];
    if (resource) this.#engine.call(() => known.check_resource(resource));
    this.#operation = this.#engine.call(this.#make, checkpoint === undefined ? TypeError : Error);
  }

  start(now: number): Step {
    return this.#move((operation) => operation.start(now));
  }

  /** `requests` are those that the step was seen to make. */
  advance(now: number, event: Event, requests: SeenRequest[]): Step {
    // Copied, since a late answer changes a request, and a move must be the same when repeated.
    const seen = requests.map((request) => ({ ...request }));
    return this.#move((operation, rules) => {
      if (seen.length > 0) operation.saw_requests(seen);
      return operation.advance(rules, now, event);
    });
  }

  /** What to report of the latest step, if anything. */
  progress(): ProgressReport | undefined {
    return this.#ask((operation) => operation.progress());
  }

  /** Seconds from `now` to the deadline. */
  timeLeft(now: number): number {
    return this.#ask((operation) => operation.time_left(now));
  }

  /** The checkpoint to store when the create in flight is known to have made `id`. */
  checkpointWith(id: string): string {
    return this.#ask((operation) => operation.checkpoint_with(id));
  }

  /** The outcome so far. `made` is the id that a create in flight has reported. */
  interrupt(now: number, made: string | null): Outcome {
    return this.#ask((operation) => operation.interrupt(now, made));
  }

  free(): void {
    this.#engine.free(this.#operation);
  }

  #move(move: Move): Step {
    const step = this.#ask(move);
    this.#moves.push(move);
    return step;
  }

  #ask<T>(question: Move<T>): T {
    if (this.#engine.crashed) {
      this.#engine = shared();
      this.#operation = this.#engine.call(this.#make);
      for (const move of this.#moves) this.#ask(move);
    }
    const rules = nativeRules(this.#engine, this.#rules);
    return this.#engine.call(() => question(this.#operation, rules));
  }
}
