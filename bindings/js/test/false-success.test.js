// Nothing is reported as done, or as not made, without evidence.

import assert from "node:assert/strict";
import { execSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { create, decide, FakeClock, delete as remove, retry, Unverified } from "unstick";
import { ec2, refusal, reply } from "./ec2.js";
import { answering, serve } from "./support.js";

const faked = (options) => ({ clock: new FakeClock(), read: null, ...options });
const status = (operation) =>
  operation.then(
    (outcome) => outcome.status,
    (error) => error.outcome.status,
  );
const VPC = reply("<vpc><vpcId>vpc-1</vpcId></vpc>");
const THROTTLED = refusal(503, "RequestLimitExceeded", "Request limit exceeded.");

test("what a delete returns can say that it failed, or is not over", async () => {
  for (const [result, expected] of [
    [new Response("forbidden", { status: 403 }), "failed"],
    [{ status: 403, data: "forbidden" }, "failed"],
    [spawnSync(process.execPath, ["-e", "process.exit(1)"]), "failed"],
    [{ error: { code: "Nope" } }, "failed"],
    [{ name: "operation-1", status: "DONE", error: { errors: ["no"] } }, "failed"],
    [[{ latestResponse: { name: "operation-1", status: "RUNNING" } }], "unverified"],
    [[new Response(null, { status: 204 }), new Response("", { status: 403 })], "failed"],
    [[{ status: "rejected", reason: new Error("no") }], "failed"],
    [Response.json({ ok: false }), "failed"],
    [{ httpStatus: 403 }, "failed"],
    [{ status: 200, data: { kind: "compute#operation", status: "RUNNING" } }, "unverified"],
    [[{ status: "fulfilled", value: Response.json({ id: "x" }) }], "done"],
    [false, "unverified"],
    [spawnSync(process.execPath, ["-e", ""]), "done"],
    [{ name: "operation-1", status: "DONE" }, "done"],
    [{ Unsuccessful: [] }, "done"],
  ]) {
    const ending = await status(remove("x", faked({ delete: () => result })));
    assert.equal(ending, expected, JSON.stringify(result));
  }
});

test("only the resource's own 404 ends a delete", async () => {
  for (const [body, gone] of [
    ['{"error": "widget x not found"}', true],
    ['{"error": "environment not found"}', false],
    ['{"error": {"code": "SubscriptionNotFound"}}', false],
    ["<html><h1>404 Not Found</h1></html>", false],
  ]) {
    const call = () => new Response(body, { status: 404 });
    assert.equal((await status(remove("x", faked({ delete: call, read: call })))) === "done", gone);
  }
});

test("a mistyped table is refused before anything is sent", async () => {
  const options = faked({ resource: "aws.db_instance", delete: assert.fail });
  await assert.rejects(remove("db", options), { name: "TypeError", message: /aws\.rds_instance/ });
  assert.throws(() => decide("gce.instance", "TERMINATED", "delete"), /gcp\.instance/);
});

test("a create is not repeated when a later request is refused", async (t) => {
  for (const later of ["describeVpcs", "createVpc"]) {
    const answers = [VPC, THROTTLED, VPC, VPC];
    const client = await ec2(t, () => answers.shift());
    const send = async () => (await client.createVpc({})) && (await client[later]({})) && "vpc-1";
    await assert.rejects(create(faked({ create: send })), Unverified);
    assert.equal(answers.length, 2);
  }
});

test("a fetch is repeated only if it was the first change", async (t) => {
  for (const [first, ending] of [
    ["GET", 201],
    ["POST", 429],
  ]) {
    const statuses = [200, 429, 200, 201];
    const url = await serve(t, (_, response) => response.writeHead(statuses.shift()).end());
    const call = () => fetch(url, { method: first }).then(() => fetch(url, { method: "POST" }));
    assert.equal((await retry(call, { op: "create", clock: new FakeClock() })).status, ending);
  }
});

test("a create is not repeated once it has run a process", async (t) => {
  for (const run of [() => execSync("true"), () => once(spawn("true"), "exit")]) {
    const answers = [THROTTLED, VPC];
    const client = await ec2(t, () => answers.shift());
    const send = async () => (await run()) && (await client.createVpc({})).Vpc.VpcId;
    await assert.rejects(create(faked({ create: send })), Unverified);
  }
});

test("a create that is refused after a read is repeated", async (t) => {
  const answers = [reply(), THROTTLED, reply(), VPC];
  const client = await ec2(t, () => answers.shift());
  const send = async () =>
    (await client.describeVpcs({})) && (await client.createVpc({})).Vpc.VpcId;
  assert.equal((await create(faked({ create: send }))).id, "vpc-1");
});

test("a create that the SDK resent is reported, unless that could make no second", async (t) => {
  for (const [first, action, expected] of [
    ["drop", "createVpc", "unverified"],
    [refusal(503, "Unavailable", "upstream reset"), "createVpc", "unverified"],
    [THROTTLED, "createVpc", "done"],
    ["drop", "runInstances", "done"],
  ]) {
    const answers = [first, VPC];
    const client = await ec2(t, () => answers.shift(), { maxAttempts: 2 });
    const send = async () => (await client[action]({})) && "id";
    assert.equal(await status(create(faked({ create: send }))), expected);
  }
});

test("a checkpoint is refused for another resource", async () => {
  let saved = null;
  const checkpoint = { load: () => saved, save: (text) => (saved = text) };
  await assert.rejects(create(faked({ create: assert.fail, checkpoint })), /needs a `name`/);
  await create(faked({ create: answering("a"), name: "web", checkpoint }));
  const other = faked({ create: answering("b"), name: "db", checkpoint });
  await assert.rejects(create(other), /name "web"/);
});

test("a returned response does not put its request into the error", async () => {
  const response = { status: 403, headers: {}, config: { auth: "hunter2" } };
  const { cause } = await remove("x", faked({ delete: () => response })).catch((error) => error);
  assert.equal(cause.message, "HTTP 403");
});
