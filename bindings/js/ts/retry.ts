import type { SeenRequest } from "../generated/boundary.js";
import { asFlag, checkFunction, optionalString } from "./arguments.js";
import type { Awaitable } from "./callbacks.js";
import { systemClock } from "./clock.js";
import { Driver } from "./driver.js";
import { isErrorResponse } from "./failure.js";
import type { Finish } from "./machine.js";
import { COMMON, type CommonOptions, checkCommon } from "./options.js";
import type { Op } from "./records.js";
import { sawTrouble, watching } from "./requests.js";

/** `retry` cannot see what a function does, so it is told one of these. */
export type RetryOptions = Purpose & ({ op: Op } | { idempotent: boolean });

interface Purpose extends CommonOptions {
  /** What the call does. Reads are resent freely. */
  op?: Op | undefined;
  /** Sending the call twice does no more than sending it once. */
  idempotent?: boolean | undefined;
}

/** One try of a retried call. */
export interface Attempt {
  /** Counts from 1. */
  attempt: number;
  /** The caller's, or else one that never aborts. */
  signal: AbortSignal;
}

/** Its signal is made on demand: one costs more than a whole retry, and Workers cannot share it. */
class Unabortable implements Attempt {
  constructor(readonly attempt: number) {}

  get signal(): AbortSignal {
    return new AbortController().signal;
  }
}

type Call<T> = (attempt: Attempt) => Awaitable<T>;

const KNOWN = [...COMMON, "op", "idempotent"];
const validOps = new Set<unknown>([undefined]);

/**
 * Repeats `call` while its error can heal and repeating it is safe.
 *
 * Say what it does with `op`, or pass `idempotent: true`. A create or update is repeated only if
 * the cloud refused its first changing request, and a delete only if it was refused.
 * On giving up it throws the original error, with a `diagnosis` property. A returned `Response`
 * with a status from 400 up counts as an error too, and the last one is returned.
 */
export async function retry<T>(call: Call<T>, options: RetryOptions): Promise<T> {
  checkFunction(call, "the call to retry");
  checkCommon(options ?? {}, KNOWN);
  if (options?.op == null && options?.idempotent == null) {
    throw new TypeError(
      "unstick cannot see what the function does, so say whether it is safe to repeat:" +
        ' pass op: "read", "create", "update" or "delete", or idempotent: true',
    );
  }
  asFlag(options.idempotent, "idempotent");
  const { signal, op = "create" } = options;
  const watches = (op === "create" || op === "update") && !options.idempotent;
  signal?.throwIfAborted();
  const began = (options.clock ?? systemClock).now();
  // A call that succeeds needs no machine. But bad options should fail now, not during an outage.
  const needsMachine = options.patience || options.pace?.held || !validOps.has(options.op);
  let driver = needsMachine ? begin(call, options, began) : undefined;
  try {
    if (driver) await driver.keepPace();
    for (let attempt = 1; ; attempt++) {
      let result: unknown;
      let returned = false;
      const requests: SeenRequest[] = [];
      const given = signal ? { attempt, signal } : new Unabortable(attempt);
      try {
        result = await (watches ? watching(requests, () => call(given)) : call(given));
        returned = true;
      } catch (error) {
        result = error;
      }
      if (returned && !isErrorResponse(result)) {
        if (attempt > 1 || sawTrouble(requests)) {
          driver ??= begin(call, options, began);
          driver.requests = requests;
          driver.succeed();
        }
        return result as T;
      }
      signal?.throwIfAborted();
      driver ??= begin(call, options, began);
      driver.requests = requests;
      await driver.fail(result);
      const finish = await driver.run();
      if (finish) return giveUp(driver, finish, returned ? result : undefined) as T;
      // An unread body would hold its connection.
      if (isErrorResponse(result)) result.body?.cancel?.().catch(() => {});
    }
  } finally {
    driver?.free();
  }
}

function begin(call: Call<unknown>, options: RetryOptions, began: number): Driver {
  const op = optionalString(options.op, "op") as Op | undefined;
  const idempotent = options.idempotent ?? false;
  const spec = { goal: "call", op: op ?? (idempotent ? undefined : "create"), idempotent } as const;
  const job = { name: call.name || "call", spec, callbacks: {}, options, pace: options.pace };
  const driver = new Driver(job, { began });
  validOps.add(op);
  return driver;
}

function giveUp(driver: Driver, finish: Finish, response: unknown): unknown {
  const { cause } = driver.cause(finish);
  if (typeof cause === "object" && cause !== null) {
    const theirs = (cause as { diagnosis?: { remedy?: string } }).diagnosis;
    // `Reflect`, since an error may be frozen.
    if (theirs === undefined || theirs?.remedy) Reflect.set(cause, "diagnosis", finish.diagnosis);
  }
  if (response && cause === response) return response;
  throw cause;
}
