import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import {
  create,
  FakeClock,
  PartialCreate,
  delete as remove,
  Unverified,
  update,
  wait,
} from "unstick";
import { answering, httpError } from "./support.js";

const faked = (options) => ({ clock: new FakeClock(), ...options });
const never = () => new Promise(() => {});

function memory(saved = null) {
  const store = {
    saved,
    load: () => store.saved,
    save: async (text) => Object.assign(store, { saved: text }),
  };
  return store;
}

test("a wait ends on ready or gone, and stops on a failed state", async () => {
  assert.equal((await wait(7, faked({ read: answering("CREATING", "ACTIVE") }))).id, "7");
  const gone = await wait(
    "a",
    faked({ read: answering("DELETING", httpError(404)), until: "gone" }),
  );
  assert.equal(gone.status, "done");
  const failing = wait("a", faked({ read: answering("CREATING", "FAILED") }));
  await assert.rejects(failing, ({ outcome }) => outcome.stop === "state");
});

test("a lost create is found by its token, not sent again", async () => {
  const send = answering(httpError(504));
  const find = () => (send.calls.length ? { id: "db-1", token: send.calls[0][0].token } : null);
  const { id, adopted } = await create(faked({ create: send, find, read: () => "ACTIVE" }));
  assert.deepEqual([id, adopted, send.calls.length], ["db-1", true, 1]);
});

test("what someone else made is not adopted", async () => {
  const making = create(faked({ create: assert.fail, find: () => "theirs", read: assert.fail }));
  const { outcome } = await making.catch((error) => error);
  assert.deepEqual([outcome.stop, outcome.id, outcome.existing], ["not_ours", null, "theirs"]);
});

test("a stockout moves the create to the next placement", async () => {
  const send = answering(httpError(500, "", { code: "InsufficientInstanceCapacity" }), "vm-1");
  const outcome = await create(faked({ create: send, read: null, placements: ["1", "2"] }));
  assert.deepEqual([outcome.placement, send.calls.map(([r]) => r.placement)], ["2", ["1", "2"]]);
});

test("a refused update is resent only while the old values stand", async () => {
  const before = { state: "ACTIVE", values: { size: 1n, tags: new Map([["a", "1"]]) } };
  const reordered = { state: "ACTIVE", values: { tags: new Map([["a", "1"]]), size: 1n } };
  const changed = { state: "ACTIVE", values: { size: 1n, tags: new Map([["a", "2"]]) } };
  for (const [after, sends] of [
    [reordered, 2],
    [changed, 1],
  ]) {
    const send = answering(httpError(429), undefined);
    await update("a", faked({ update: send, read: answering(before, after) })).catch(() => {});
    assert.equal(send.calls.length, sends);
  }
});

test("a failed state is forced, where there is a way", async () => {
  const forceDelete = answering(undefined);
  const read = () => (forceDelete.calls.length ? null : "FAILED");
  const options = { resource: "ionos.k8s_node_pool", read, delete: assert.fail, forceDelete };
  assert.equal((await remove("a", faked(options))).status, "done");
});

test("a run that died after the cloud accepted is taken up without a second create", async () => {
  const first = memory();
  await new Promise((accepted) => {
    const send = (request) => request.made("db-1").then(accepted).then(never);
    create(faked({ create: send, read: never, name: "db", checkpoint: first }));
  });
  const again = faked({ create: assert.fail, read: () => "ACTIVE", name: "db" });
  await assert.rejects(create({ ...again, checkpoint: first }), /in use by another operation/);
  assert.equal((await create({ ...again, checkpoint: memory(first.saved) })).id, "db-1");
});

test("nothing is sent if the checkpoint is damaged or cannot be saved", async () => {
  const send = answering("db-1");
  const options = faked({ create: send, read: null, name: "db" });
  await assert.rejects(create({ ...options, checkpoint: memory("{") }), /cannot resume/);
  const full = new Error("disk full");
  const checkpoint = { load: () => null, save: () => Promise.reject(full) };
  await assert.rejects(create({ ...options, checkpoint }), { cause: full });
  assert.equal(send.calls.length, 0);
});

test("an abort during a create loses neither the id nor its record", async () => {
  const [controller, checkpoint] = [new AbortController(), memory()];
  const send = () => controller.abort("stop") ?? "db-1";
  const options = faked({
    create: send,
    read: never,
    name: "db",
    checkpoint,
    signal: controller.signal,
  });
  const error = await create(options).catch((thrown) => thrown);
  assert.ok(error instanceof PartialCreate);
  assert.deepEqual(
    [error.outcome.id, error.outcome.stop, error.cause],
    ["db-1", "interrupted", "stop"],
  );
  assert.match(checkpoint.saved, /db-1/);
});

test("a create that an abort cut off is unverified", async () => {
  const controller = new AbortController();
  const send = () => controller.abort() ?? controller.signal.throwIfAborted();
  const options = faked({ create: send, find: () => null, read: null, signal: controller.signal });
  await assert.rejects(create(options), Unverified);
});

test("an abort leaves a hung read behind, and no listener", async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const read = () => controller.abort() ?? never();
  await assert.rejects(remove("a", { read, delete: assert.fail, signal }), { name: "AbortError" });
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("an answer that is not one never counts as absence or success", async () => {
  for (const [answer, message] of [
    [undefined, /read must return a state/],
    [{ Status: "DELETING" }, /read returned "Status"/],
    [new Response("{}"), /not Response/],
  ]) {
    const deleting = remove("a", faked({ read: () => answer, delete: assert.fail }));
    await assert.rejects(deleting, { name: "TypeError", message });
  }
  await assert.rejects(
    create(faked({ create: assert.fail, find() {}, read: null })),
    /return null/,
  );
  await assert.rejects(create(faked({ create() {}, read: null })), Unverified);
  const stray = create(faked({ create: () => ({ id: "db-1", arn: "x" }), read: null }));
  await assert.rejects(stray, ({ outcome }) => outcome.id === "db-1");
  await assert.rejects(remove("a", { delete: assert.fail }), /read must be a function/);
  await assert.rejects(remove("a", { *delete() {}, read: null }), /is a generator/);
});
