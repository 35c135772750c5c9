/** Reads what a callback returned in place of throwing: a refusal, or work that is not over. */

import { guarded, isResponse, type Thrown } from "./failure.js";

const ERROR_KEYS = ["error", "errors", "Error", "Errors", "Unsuccessful", "failures"];
const RUNNING = /^(pending|running|aborting|inprogress|notstarted)$/i;

/** The error that `value` stands for, or undefined if it says of no failure. */
export function failureIn(value: Thrown): unknown {
  if (typeof value !== "object" || value === null) return undefined;
  if (value instanceof Error) return value;
  if (isResponse(value)) return value.status >= 300 ? value : undefined;
  return guarded(() => {
    if (isProcess(value)) return processError(value);
    const status = [value.status, value.statusCode].find((it) => it >= 300 && it <= 599);
    if (typeof status === "number") return returned(`HTTP ${status}`, { response: value });
    const operation = operationIn(value);
    if (!operation) return isErrorBody(value) ? returned(JSON.stringify(value), {}) : undefined;
    const failed = operation.error ?? (/^(failed|canceled)$/i.test(operation.status) && "failed");
    if (!failed) return undefined;
    return returned(`waiting for the operation to finish: ${JSON.stringify(failed)}`, {});
  });
}

/** Whether `value` leaves it open that the work is still under way, or was not done. */
export function isUnfinished(value: Thrown): boolean {
  // A number may be an exit code, an HTTP status or a count.
  if (typeof value === "number") return value !== 0 && (value < 200 || value > 204);
  if (typeof value !== "object" || value === null) return value === false;
  const unfinished = guarded(() => {
    if (isProcess(value)) return (value.exitCode ?? value.status) == null;
    const operation = operationIn(value);
    if (typeof operation?.status === "string") return RUNNING.test(operation.status);
    return operation !== undefined && operation.done !== true;
  });
  return unfinished ?? false;
}

function returned(message: string, fields: object): Error {
  return Object.assign(new Error(message), fields);
}

/** The result of `spawnSync`, of a library such as execa, or a child process itself. */
function isProcess(value: Thrown): boolean {
  return "exitCode" in value || ("pid" in value && "status" in value && "signal" in value);
}

function processError(process: Thrown): unknown {
  const ending = process.exitCode || process.status || process.signal || process.signalCode;
  if (!ending) return process.error;
  const readable = typeof process.stderr === "string" || process.stderr instanceof Uint8Array;
  return returned((readable && String(process.stderr)) || `the process ended with ${ending}`, {});
}

/** The record of a long-running operation, out of a poller or of Google's `[operation]`. */
function operationIn(value: Thrown): Thrown {
  const first = (Array.isArray(value) ? value[0] : (value.data ?? value)) ?? {};
  if (typeof first.pollUntilDone === "function") {
    return first.operationState ?? first.getOperationState?.() ?? {};
  }
  const record = first.latestResponse ?? first;
  const named = /^operation-|operations\//.test(record.name) || /#operation$/.test(record.kind);
  return named || typeof record.done === "boolean" ? record : undefined;
}

function isErrorBody(body: Thrown): boolean {
  if (body.status === "Failure" || body.ok === false || body.success === false) return true;
  // A resource's own record can hold the errors of its past.
  if ("id" in body || "name" in body) return false;
  return ERROR_KEYS.some((key) => body[key] && body[key].length !== 0);
}
