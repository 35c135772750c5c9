// Secrets planted in errors, values and plans reach nothing that unstick writes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { check, create, FakeClock, delete as remove, retry, toSarif, update } from "unstick";
import { PLAN } from "./portable/platform.js";
import { httpError } from "./support.js";

const SECRET = "hunter2Xq7Zr9Lw4";
const seen = (state) => () => ({ state, message: `quota ${SECRET}`, values: { password: SECRET } });

for (const [status, text] of [
  [429, `Rate exceeded for key ${SECRET}`],
  [401, `The security token ${SECRET} included in the request is expired`],
  [400, `DependencyViolation: postgres://admin:${SECRET}@db is in use`],
  [500, `GCE_STOCKOUT: https://example.com/a?sig=${SECRET} does not have enough resources`],
]) {
  test(`an error of status ${status} is never repeated`, async () => {
    const written = [];
    const keep = (each) => written.push(each);
    const fail = () => Promise.reject(httpError(status, text, { headers: { cookie: SECRET } }));
    const common = { timeout: 30, clock: new FakeClock(), onEvent: keep, refreshCredentials: fail };
    const options = { ...common, name: "pool", checkpoint: { load: () => null, save: keep } };
    const halfMade = ({ made }) => made("pool-1").then(fail);
    await assert.rejects(
      retry(fail, { ...common, op: "create" }),
      ({ diagnosis }) => keep(diagnosis) > 0,
    );
    for (const run of [
      () => create({ create: fail, read: fail, ...options }),
      () => create({ create: halfMade, read: seen("ERROR"), ...options }),
      () => update("a", { update: fail, read: seen("ACTIVE"), ...options }),
      () => remove("a", { delete: fail, read: seen("ACTIVE"), drain: fail, ...options }),
    ]) {
      await assert.rejects(run, ({ stack, outcome }) => keep([stack, outcome]) > 0);
    }
    assert.doesNotMatch(JSON.stringify(written), new RegExp(SECRET));
  });
}

test("a plan's values are in no report or error", () => {
  const plan = JSON.parse(PLAN);
  plan.resource_changes[0].change.before.password = SECRET;
  const report = check({ plan: JSON.stringify(plan) });
  assert.ok(report.fails && !(JSON.stringify(report) + toSarif(report)).includes(SECRET));
  plan.resource_changes[0].change.actions = SECRET;
  assert.throws(
    () => check({ plan: JSON.stringify(plan) }),
    ({ name, message }) => name === "CheckError" && !message.includes(SECRET),
  );
});
