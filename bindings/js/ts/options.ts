/** The options that retries and operations share. */

import type { ProgressReport } from "../generated/boundary.js";
import { checkFunction, checkOptions, typeName } from "./arguments.js";
import type { Clock } from "./clock.js";
import { Pace } from "./pace.js";
import type { Kind } from "./records.js";
import { asRules, type Rules } from "./rules.js";

/** Something that unstick is about to do, or an end that it has reached. It holds no error text. */
export interface OperationEvent extends ProgressReport {
  step: "call" | "made" | "sleep" | "refresh_credentials" | "drain" | "force_delete" | "finish";
  /** The retried function, or the operation and its resource. */
  name: string;
  /** The resource's id, once it is known. */
  id: string | null;
}

export interface CommonOptions {
  /** Seconds, not milliseconds, for the whole operation; an hour by default. */
  timeout?: number | undefined;
  /** Seconds to bear each kind of error, in place of the defaults. */
  patience?: Partial<Record<Kind, number>> | undefined;
  /** Called when credentials are stale. Without it, stale credentials stop the operation. */
  refreshCredentials?: (() => unknown) | undefined;
  onEvent?: ((event: OperationEvent) => void) | undefined;
  signal?: AbortSignal | undefined;
  rules?: Rules | undefined;
  pace?: Pace | undefined;
  clock?: Clock | undefined;
}

export const COMMON: readonly string[] = [
  "timeout",
  "patience",
  "refreshCredentials",
  "onEvent",
  "signal",
  "rules",
  "pace",
  "clock",
];

export function checkCommon(options: CommonOptions, known: readonly string[]): void {
  checkOptions(options, known);
  const { timeout, patience, refreshCredentials, onEvent, signal, pace } = options;
  if (timeout != null) checkSeconds(timeout, "timeout");
  if (patience != null) {
    if (typeName(patience) !== "Object") {
      throw new TypeError("patience must map kinds to seconds, as in { busy: 600 }");
    }
    for (const seconds of Object.values(patience)) checkSeconds(seconds, "patience");
  }
  if (refreshCredentials != null) checkFunction(refreshCredentials, "refreshCredentials");
  if (onEvent != null) checkFunction(onEvent, "onEvent");
  if (pace != null && !(pace instanceof Pace)) throw new TypeError("pace must be a Pace");
  if (signal != null && !signal.throwIfAborted)
    throw new TypeError("signal must be an AbortSignal");
  asRules(options.rules);
}

function checkSeconds(value: number, name: string): void {
  if (!Number.isFinite(value) || value < 0) {
    throw new TypeError(`${name} must be a finite number of seconds, not below zero`);
  }
}
