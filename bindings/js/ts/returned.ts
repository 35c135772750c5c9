/** Converts what a callback returned, so that the core can say whether it is a failure. */

import type { ReturnedPart } from "../generated/boundary.js";
import { shared } from "./engine.js";
import { bodyOf, guarded, isResponse, type Thrown } from "./failure.js";
import { nativeRules, type Rules } from "./rules.js";

const DEPTH = 5;
const WIDTH = 200;

/** Whether the work that returned `value` is over. Throws the failure that `value` stands for. */
export async function checkReturned(
  value: unknown,
  rules: Rules | undefined,
  lastStatus?: number | null,
): Promise<boolean> {
  const values = items(value, DEPTH);
  if (values.length === 0) return true;
  const parts = await Promise.all(values.map(part));
  const engine = shared();
  const known = nativeRules(engine, rules);
  const verdict = engine.call(() => known.judge_returned(parts, lastStatus));
  if (verdict.verdict !== "failed") return verdict.verdict === "ok";
  const failed = values[verdict.part];
  if (failed instanceof Error || (isResponse(failed) && failed.status >= 300)) throw failed;
  const { message, status } = verdict;
  throw Object.assign(new Error(message), status && { status, response: failed });
}

function items(value: Thrown, depth: number): Thrown[] {
  if (value == null || typeof value === "string") return [];
  if (Array.isArray(value) && depth > 0) return value.flatMap((each) => items(each, depth - 1));
  // The results of `Promise.allSettled`.
  const status = guarded(() => value.status);
  if (status === "fulfilled" && "value" in value) return items(value.value, depth - 1);
  if (status !== "rejected" || !("reason" in value)) return [value];
  return [
    value.reason instanceof Error ? value.reason : new Error("rejected", { cause: value.reason }),
  ];
}

async function part(value: Thrown): Promise<ReturnedPart> {
  if (value instanceof Error) return { part: "error" };
  if (isResponse(value))
    return { part: "response", status: value.status, body: await bodyOf(value) };
  const process = guarded(() => processPart(value));
  return (
    process ?? {
      part: "data",
      json: guarded(() => JSON.stringify(plain(polled(value), DEPTH))) ?? "",
    }
  );
}

/** The result of `spawnSync`, of a library such as execa, or a child process itself. */
function processPart(value: Thrown): ReturnedPart | undefined {
  if (!("exitCode" in value || ("pid" in value && "status" in value && "signal" in value))) return;
  const broken = value.signal || value.signalCode || value.error;
  const readable = typeof value.stderr === "string" || value.stderr instanceof Uint8Array;
  const output = (readable && String(value.stderr)) || (value.error?.code ?? "");
  return { part: "process", code: broken ? -1 : (value.exitCode ?? value.status ?? null), output };
}

/** What an Azure poller last saw. */
function polled(value: Thrown): unknown {
  if (typeof value.pollUntilDone !== "function") return value;
  const { status, error } = value.operationState ?? value.getOperationState?.() ?? {};
  return { done: false, status, error };
}

/** Data of bounded size. An SDK's objects can hold sockets and cycles, which are left out. */
function plain(value: Thrown, depth: number): unknown {
  if (typeof value === "bigint") return Number(value);
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Error) return String(value);
  if (depth === 0 || ArrayBuffer.isView(value)) return "…";
  if (Array.isArray(value)) return value.slice(0, WIDTH).map((each) => plain(each, depth - 1));
  const isEmitter = typeof value.emit === "function";
  if (isEmitter && depth < DEPTH) return "…";
  // These may be getters of its class.
  const keys = new Set([
    "status",
    "statusCode",
    "name",
    "done",
    "error",
    "ok",
    ...Object.keys(value),
  ]);
  const entries = [...keys].slice(0, WIDTH).map((key) => [
    key,
    plain(
      guarded(() => value[key]),
      depth - 1,
    ),
  ]);
  return Object.fromEntries(entries);
}
