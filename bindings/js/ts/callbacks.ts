/** What the user's callbacks are given, and what their answers tell the machine. */

import type { Event, Observation as Seen } from "../generated/boundary.js";
import { asFlag, asStrings, optionalString, typeName } from "./arguments.js";

export type Awaitable<T> = T | PromiseLike<T>;

/** What a read showed, when a state alone does not say enough. */
export interface Observation {
  id?: string | number | null | undefined;
  /** The cloud's word for the resource's state. */
  state?: string | null | undefined;
  /** The cloud's explanation of that state. A stockout here makes a failure worth waiting on. */
  message?: string | null | undefined;
  /** Zones or parts that are not there yet. */
  pending?: readonly string[] | undefined;
  /** Whether it has the values that the create or update asks for. */
  matches?: boolean | undefined;
  /** The current values of what an update changes, or an etag. Only their hash is kept. */
  values?: unknown;
  /** The `CreateRequest.token` that the resource carries. */
  token?: string | null | undefined;
}

/** One search for what a create made. */
export interface FindRequest {
  /** The same on every attempt and after a resume: use it as an idempotency token or a label. */
  token: string;
  /** The entry of `placements` to create in. */
  placement: string | null;
}

/** One sending of a create. */
export interface CreateRequest extends FindRequest {
  /** Counts from 1. */
  attempt: number;
  /** Records that the cloud accepted the create, so that no later error can lose `id`. */
  made(id: string | number): Promise<void>;
}

/** Where an operation keeps what a crash must not lose. It serves one operation at a time. */
export interface CheckpointStore {
  /** What was last saved, or null if nothing was. */
  load(): Awaitable<string | null | undefined>;
  /** Replaces it whole, and returns only once that is durable. */
  save(checkpoint: string): Awaitable<unknown>;
}

const FIELDS = ["id", "state", "message", "pending", "matches", "values", "token"];

export function asId(value: unknown, source: string): string {
  if ((typeof value === "string" && value) || Number.isSafeInteger(value)) return String(value);
  const given = value === "" ? "an empty string" : typeName(value);
  throw new TypeError(`${source} must give a resource's id, not ${given}`);
}

// Only null means absent. A forgotten `return` must not end a delete, or allow a second create.
export function fromRead(value: unknown): Event {
  if (value === null) return { event: "absent" };
  if (typeof value === "string") return { event: "seen", ...fields({ state: value }, "read") };
  if (typeName(value) === "Object") return { event: "seen", ...fields(value as object, "read") };
  throw new TypeError(
    "read must return a state, an observation, or null for a resource that does not exist," +
      ` not ${typeName(value)}`,
  );
}

export function fromFind(value: unknown): Event {
  if (value === undefined) throw new TypeError("find must return null if it finds nothing");
  return value === null ? { event: "absent" } : { event: "seen", ...identified(value, "find") };
}

export function fromDependents(values: unknown): Event {
  if (!Array.isArray(values)) {
    throw new TypeError(`dependents must return an array, not ${typeName(values)}`);
  }
  return { event: "dependents", dependents: values.map((each) => identified(each, "dependents")) };
}

/** The id in an id or an observation. */
export function idOf(value: unknown, source: string): string {
  return asId(typeName(value) === "Object" ? (value as Observation).id : value, source);
}

/** The fields of an id, or of an observation that has one. */
export function identified(value: unknown, source: string): Seen {
  const id = idOf(value, source);
  return typeof value === "object" ? { ...fields(value as object, source), id } : { id };
}

function fields(seen: Observation, source: string): Seen {
  // An SDK's own record would otherwise pass for a resource that shows no state.
  const stray = Object.keys(seen).find((name) => !FIELDS.includes(name));
  if (stray) {
    throw new TypeError(`${source} returned "${stray}"; an observation has ${FIELDS.join(", ")}`);
  }
  return {
    id: seen.id == null ? null : asId(seen.id, source),
    state: optionalString(seen.state, "state"),
    message: optionalString(seen.message, "message") || null,
    pending: asStrings(seen.pending ?? [], "pending"),
    matches: seen.matches == null ? null : asFlag(seen.matches, "matches"),
    values: seen.values == null ? null : JSON.stringify(seen.values, canonical),
    token: optionalString(seen.token, "token") || null,
  };
}

/** Equal values must give equal text, and unequal ones must not, as two `Map`s would. */
function canonical(_: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (value instanceof Map || value instanceof Set) return [...value];
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
