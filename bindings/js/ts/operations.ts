/** Creates, updates, deletes and waits. Each resolves only when its goal is reached. */

import type { Outcome as Ending, Spec } from "../generated/boundary.js";
import { asFlag, asStrings, checkFunction, optionalString } from "./arguments.js";
import {
  type Awaitable,
  asId,
  type CheckpointStore,
  type CreateRequest,
  type FindRequest,
  type Observation,
} from "./callbacks.js";
import { Driver, type Job } from "./driver.js";
import { OperationError, PartialCreate, Unverified } from "./errors.js";
import type { Finish } from "./machine.js";
import { COMMON, type CommonOptions, checkCommon } from "./options.js";
import { paceOf } from "./pace.js";
import type { Created, Outcome } from "./records.js";

/** Returns the resource's state, an observation, or null if it does not exist. */
export type Read = (id: string) => Awaitable<string | Observation | null>;

type Identity = string | number | Observation;

export interface OperationOptions extends CommonOptions {
  /** A lifecycle table's name, or a Terraform or Pulumi type. */
  resource?: string | undefined;
  /** Your name for what is made or changed. It ties a checkpoint to it, so a create needs both. */
  name?: string | undefined;
  checkpoint?: CheckpointStore | undefined;
}

export interface WaitOptions extends OperationOptions {
  read: Read;
  until?: "ready" | "gone" | undefined;
}

export interface CreateOptions extends OperationOptions {
  /** Returns the id. If it does more once the cloud has accepted, it calls `request.made` first. */
  // biome-ignore lint/suspicious/noConfusingVoidType: one that calls `made` need return nothing.
  create(request: CreateRequest): Awaitable<Identity | void>;
  /** Null if the resource cannot be read: acceptance then counts as success. */
  read: Read | null;
  /** Returns what has the name, or null. */
  find?: ((request: FindRequest) => Awaitable<Identity | null>) | undefined;
  /** Where to create. The next is tried when a stockout refuses one. */
  placements?: readonly string[] | undefined;
  /** The cloud refuses a second resource with this name. */
  uniqueName?: boolean | undefined;
  /** `create` sends `request.token`, and the cloud honours it. */
  idempotent?: boolean | undefined;
  /** In place of a random one. */
  token?: string | undefined;
  /** Takes up a resource that an earlier run made. */
  id?: string | number | undefined;
}

export interface UpdateOptions extends OperationOptions {
  update(id: string): unknown;
  /** Null if the resource cannot be read: acceptance then counts as success. */
  read: Read | null;
  /** Sending the update twice does no more than sending it once. */
  idempotent?: boolean | undefined;
}

export interface DeleteOptions extends OperationOptions {
  delete(id: string): unknown;
  /** Null if the resource cannot be read: acceptance then counts as success. */
  read: Read | null;
  /** Used in a state that waiting will not change. */
  forceDelete?: ((id: string) => unknown) | undefined;
  /** Names what is in the way. */
  dependents?: ((id: string) => Awaitable<readonly Identity[]>) | undefined;
  /** Removes what is in the way. */
  drain?: ((id: string, blockers: string[]) => unknown) | undefined;
  /** No later resource can have this id, so a delete with no answer and no `read` is sent again. */
  idempotent?: boolean | undefined;
}

const SHARED = [...COMMON, "resource", "name", "checkpoint", "read"];
const ERRORS = { failed: OperationError, partial: PartialCreate, unverified: Unverified };
const storesInUse = new WeakSet<CheckpointStore>();

/** Waits until the resource is ready, or gone, for as long as that can still come. */
export async function wait(id: string | number, options: WaitOptions): Promise<Outcome> {
  checkCommon(options, [...SHARED, "until"]);
  checkFunction(options.read, "read");
  const until = options.until ?? "ready";
  if (until !== "ready" && until !== "gone") throw new TypeError('until must be "ready" or "gone"');
  return run({ goal: `wait_${until}`, id: asId(id, "the first argument") }, {}, options);
}

/**
 * Creates a resource once, and waits until it is ready.
 *
 * Throws `PartialCreate` if the resource exists but is not ready, `Unverified` if it may exist,
 * and `OperationError` if nothing was made.
 */
export async function create(options: CreateOptions): Promise<Created> {
  const own = ["create", "find", "placements", "uniqueName", "idempotent", "token", "id"];
  checkCommon(options, [...SHARED, ...own]);
  checkFunction(options.create, "create");
  const spec: Spec = {
    goal: "create",
    placements: asStrings(options.placements ?? [], "placements"),
    uniqueName: asFlag(options.uniqueName, "uniqueName"),
    idempotent: asFlag(options.idempotent, "idempotent"),
    token: optionalString(options.token, "token") ?? crypto.randomUUID(),
    tokenIsChosen: options.token != null,
    id: options.id == null ? undefined : asId(options.id, "id"),
  };
  return run(spec, { send: options.create, find: options.find }, options) as Promise<Created>;
}

/**
 * Sends an update as soon as the state permits, then waits until the resource is ready.
 *
 * It is sent again only if it is `idempotent`, or if it was refused and `Observation.values` shows
 * that nobody has changed the resource meanwhile.
 */
export async function update(id: string | number, options: UpdateOptions): Promise<Outcome> {
  checkCommon(options, [...SHARED, "update", "idempotent"]);
  checkFunction(options.update, "update");
  const idempotent = asFlag(options.idempotent, "idempotent");
  const spec: Spec = { goal: "update", id: asId(id, "the first argument"), idempotent };
  return run(spec, { send: options.update }, options);
}

/** Deletes a resource as soon as its state permits, and waits until it is gone. */
async function remove(id: string | number, options: DeleteOptions): Promise<Outcome> {
  checkCommon(options, [...SHARED, "delete", "forceDelete", "dependents", "drain", "idempotent"]);
  checkFunction(options.delete, "delete");
  const { delete: send, forceDelete, dependents, drain } = options;
  const idempotent = asFlag(options.idempotent, "idempotent");
  const spec: Spec = { goal: "delete", id: asId(id, "the first argument"), idempotent };
  return run(spec, { send, forceDelete, dependents, drain }, options);
}

export { remove as delete };

async function run(
  spec: Spec,
  callbacks: Job["callbacks"],
  options: OperationOptions & { read: Read | null },
): Promise<Outcome> {
  const { read, checkpoint: store } = options;
  if (read !== null) checkFunction(read, "read");
  for (const [role, each] of Object.entries(callbacks)) if (each != null) checkFunction(each, role);
  const resource = optionalString(options.resource, "resource");
  const job: Job = {
    name: [spec.goal?.split("_")[0], resource].join(" ").trim(),
    spec: { ...spec, resource, name: optionalString(options.name, "name") },
    callbacks: { ...callbacks, read },
    options,
    pace: options.pace ?? (resource ? paceOf(resource) : undefined),
    store,
  };
  options.signal?.throwIfAborted();
  if (store == null) return drive(job, undefined);

  checkFunction(store.load, "checkpoint.load");
  checkFunction(store.save, "checkpoint.save");
  // A second run would see no record, and create the resource again.
  if (storesInUse.has(store)) throw new Error("the checkpoint is in use by another operation");
  storesInUse.add(store);
  try {
    return await drive(job, await store.load());
  } finally {
    storesInUse.delete(store);
  }
}

async function drive(job: Job, checkpoint: unknown): Promise<Outcome> {
  const driver = new Driver(job, { checkpoint });
  const { signal } = job.options;
  try {
    const finish = await driver
      .keepPace()
      .then(() => driver.run() as Promise<Finish>)
      .catch((cause) => Promise.reject(interruption(job, driver, cause)));
    if (finish.status === "done") return outcome(finish);
    if (finish.status === "failed") signal?.throwIfAborted();
    throw new ERRORS[finish.status](outcome(finish), driver.cause(finish));
  } finally {
    driver.free();
  }
}

/** What to throw for an abort or a callback's unusable answer, so that no change goes unreported. */
function interruption({ spec }: Job, driver: Driver, cause: unknown): unknown {
  if (spec.goal !== "create" && spec.goal !== "update") return cause;
  const known = outcome(driver.interrupt());
  if (known.status === "failed" || known.status === "done") return cause;
  return new ERRORS[known.status](known, { cause });
}

function outcome({
  step: _step,
  failure: _failure,
  ...fields
}: Ending & { step?: string }): Outcome {
  return fields;
}
