/** The run task's options, checked once at start-up. */

import type { TaskPolicy } from "../../generated/boundary.js";
import { asStrings, checkFunction, checkOptions, optionalString } from "../arguments.js";
import { shared } from "../engine.js";
import { asRules, type Rules } from "../rules.js";

/** One line of the log. It never holds a token, a storage link or a value from a plan. */
export interface RunTaskLog {
  level: "info" | "warn" | "error";
  event: string;
  [field: string]: string | number;
}

export interface RunTaskOptions {
  /** The HMAC key that the task was registered with. A missing or empty one is refused. */
  hmacKey: string | undefined;
  /** The only host that gets tokens: "app.terraform.io" unless you name another. */
  host?: string | undefined;
  /** Turns on `POST /notifications`, which comments on failed runs. */
  notifications?: { hmacKey: string | undefined; apiToken: string | undefined } | undefined;
  /** The least severity that fails a run; "error" by default. */
  failOn?: "error" | "warning" | undefined;
  /** The ids of checks that are off. */
  ignore?: readonly string[] | undefined;
  rules?: Rules | undefined;
  /** Seconds to check one run: 300 by default, at most 420, and at most 20 under `waitUntil`. */
  timeout?: number | undefined;
  /** How many runs are worked on at once; 16 by default. The rest wait their turn. */
  concurrency?: number | undefined;
  /** Takes the log, in place of JSON lines on the console. */
  log?: ((entry: RunTaskLog) => void) | undefined;
}

export interface Settings {
  hmacKey: string;
  origin: string;
  notifications: { hmacKey: string; apiToken: string } | undefined;
  policy: TaskPolicy;
  rules: Rules;
  timeout: number;
  concurrency: number;
  log: (entry: RunTaskLog) => void;
}

const KNOWN = "hmacKey host notifications failOn ignore rules timeout concurrency log".split(" ");
/**
 * With the time for the callback, this stays inside the ten minutes that a task's token lasts.
 * `running` updates would keep the task open for an hour, but are not said to renew the token.
 */
const LONGEST_TIMEOUT = 420;

export function settle(options: RunTaskOptions): Settings {
  checkOptions(options, KNOWN);
  const hmacKey = secret(options.hmacKey, "hmacKey");
  const { timeout = 300, concurrency = 16, log = print } = options;
  if (!(Number.isFinite(timeout) && timeout > 0 && timeout <= LONGEST_TIMEOUT)) {
    throw new TypeError(`timeout must be above 0 and at most ${LONGEST_TIMEOUT} seconds`);
  }
  if (!Number.isInteger(concurrency) || concurrency < 1) {
    throw new TypeError("concurrency must be a whole number from 1 up");
  }
  checkFunction(log, "log");
  const host = optionalString(options.host, "host");
  const failOn = optionalString(options.failOn, "failOn");
  const policy = { failOn, ignore: asStrings(options.ignore ?? [], "ignore") };
  return {
    hmacKey,
    origin: shared().call((native) => native.task_origin(host, policy)),
    notifications: notifications(options.notifications),
    policy,
    rules: asRules(options.rules),
    timeout,
    concurrency,
    log: harmless(log),
  };
}

function notifications(given: RunTaskOptions["notifications"]): Settings["notifications"] {
  if (given == null) return undefined;
  checkOptions(given, ["hmacKey", "apiToken"]);
  const apiToken = secret(given.apiToken, "notifications.apiToken");
  if (/[^!-~]/.test(apiToken)) throw new TypeError("notifications.apiToken is not a bearer token");
  return { hmacKey: secret(given.hmacKey, "notifications.hmacKey"), apiToken };
}

/** Trimmed, since a secret that came from a file usually ends in a line break. */
function secret(given: unknown, name: string): string {
  const value = optionalString(given, name)?.trim();
  if (!value) throw new TypeError(`${name} is missing or empty, and the run task needs it`);
  return value;
}

export function print(entry: RunTaskLog): void {
  console.log(JSON.stringify({ time: new Date().toISOString(), ...entry }));
}

function harmless(log: Settings["log"]): Settings["log"] {
  return (entry) => {
    // A logger that throws or rejects must not cost a run its result.
    const tell = async () => log(entry);
    tell().catch(() => {});
  };
}
