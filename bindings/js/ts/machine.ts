/** The core's operation machine, and the steps and answers that it speaks in. */

import { type Engine, type Native, shared } from "./engine.js";
import type { Chain } from "./failure.js";
import { fromRust, toRust } from "./json.js";
import type { Kind, Outcome } from "./records.js";
import type { SeenRequest } from "./requests.js";
import { nativeRules, type Rules } from "./rules.js";

export type Goal = "call" | "create" | "update" | "delete" | "wait_ready" | "wait_gone";

/** The core's `Spec`, in its own spelling. */
export interface Spec {
  goal: Goal;
  id?: string | undefined;
  resource?: string | undefined;
  [field: string]: unknown;
}

export interface Pause {
  seconds: number;
  reason: string;
  kind: Kind | null;
  waited: number;
  limit: number;
}

export type Finish = { step: "finish"; failure: number | null } & Outcome;

export type Step =
  | { step: "call"; attempt: number; token: string; placement: string | null }
  | { step: "find"; token: string; placement: string | null }
  | { step: "read"; id: string }
  | { step: "drain"; blockers: string[] }
  | { step: "save"; checkpoint: string }
  | { step: "force_delete" | "dependents" | "refresh_credentials" }
  | ({ step: "sleep" } & Pause)
  | Finish;

export type Answer =
  | { event: "ok" | "unfinished" | "absent"; content?: never; id?: never }
  | { event: "seen" | "dependents"; content: object; id?: never }
  | { event: "failed"; content: Chain; id: string | null };

type Operation = Native["Operation"]["prototype"];
type Move<T = string> = (operation: Operation, rules: ReturnType<typeof nativeRules>) => T;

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
    const json = toRust(spec);
    this.#make = (native) => new native.Operation(json, checkpoint);
    this.#rules = rules;
    const [known, { resource }] = [nativeRules(this.#engine, rules), spec];
    if (resource) this.#engine.call(() => known.check_resource(resource));
    this.#operation = this.#engine.call(this.#make, checkpoint === undefined ? TypeError : Error);
  }

  start(now: number): Step {
    return this.#move((operation) => operation.start(now));
  }

  /** `requests` are those that the step was seen to make. */
  advance(now: number, { event, content, id }: Answer, requests: SeenRequest[]): Step {
    const [json, seen] = [toRust(content ?? null), requests.length && toRust(requests)];
    return this.#move((operation, rules) => {
      if (seen) operation.saw_requests(seen);
      return operation.advance(rules, now, event, json, id);
    });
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
  interrupt(now: number, made: string | null): Finish {
    return fromRust(this.#ask((operation) => operation.interrupt(now, made)));
  }

  free(): void {
    this.#engine.free(this.#operation);
  }

  #move(move: Move): Step {
    const step = this.#ask(move);
    this.#moves.push(move);
    return fromRust(step);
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
