// Errors of the real AWS SDK v3, from a loopback server.

import assert from "node:assert/strict";
import { test } from "node:test";
import { classify, create, FakeClock, delete as remove, retry, Unverified } from "unstick";
import { ec2, refusal, reply } from "./ec2.js";

const SUBNET = { VpcId: "vpc-1", CidrBlock: "10.0.0.0/24" };
const THROTTLED = refusal(503, "RequestLimitExceeded", "Request limit exceeded.", {
  "retry-after": "9",
});
const IN_USE = refusal(400, "DependencyViolation", "The subnet 'subnet-1' has dependencies.");
const NOT_FOUND = refusal(
  400,
  "InvalidSubnetID.NotFound",
  "The subnet ID 'subnet-1' does not exist",
);
const AVAILABLE = reply("<subnetSet><item><state>available</state></item></subnetSet>");

for (const [answer, op, expected] of [
  [THROTTLED, "create", { kind: "throttled", retryAfter: 9, status: 503 }],
  [IN_USE, "delete", { kind: "in_use", code: "DependencyViolation", requestId: "r-1" }],
  [NOT_FOUND, "delete", { kind: "not_found", action: "done" }],
  [refusal(400, "RequestExpired", "Request has expired."), "read", { kind: "stale_credentials" }],
  [refusal(403, "UnauthorizedOperation", "You are not authorized."), "create", { kind: "denied" }],
  [
    refusal(400, "VpcLimitExceeded", "The maximum number of VPCs has been reached."),
    "create",
    { kind: "quota" },
  ],
  [
    refusal(500, "InternalError", "An internal error has occurred."),
    "create",
    { kind: "transient", effect: "may_have_happened" },
  ],
  [
    { status: 502, body: "<html>Bad Gateway<hr></html>" },
    "create",
    { kind: "transient", effect: "may_have_happened" },
  ],
  ["drop", "create", { kind: "transient", effect: "may_have_happened", code: "ECONNRESET" }],
]) {
  test(`${answer.status ?? answer} on ${op} is ${expected.kind}`, async (t) => {
    const client = await ec2(t, () => answer);
    const diagnosis = classify(await client.createSubnet(SUBNET).catch((error) => error), { op });
    assert.deepEqual(diagnosis, { ...diagnosis, ...expected });
  });
}

test("a throttled create is resent, after the time that the server asks for", async (t) => {
  const answers = [THROTTLED, reply("<subnet><subnetId>subnet-1</subnetId></subnet>")];
  const client = await ec2(t, () => answers.shift());
  const clock = new FakeClock();
  const { Subnet } = await retry(() => client.createSubnet(SUBNET), { op: "create", clock });
  assert.equal(Subnet.SubnetId, "subnet-1");
  assert.deepEqual(clock.sleeps, [9]);
});

test("a create whose answer is lost is not sent again", async (t) => {
  let creates = 0;
  const client = await ec2(t, () => ++creates && "drop");
  const send = async () => (await client.createSubnet(SUBNET)).Subnet.SubnetId;
  await assert.rejects(create({ create: send, read: null, clock: new FakeClock() }), Unverified);
  assert.equal(creates, 1);
});

test("a refusal proves nothing once the SDK has itself resent a lost create", async (t) => {
  const answers = ["drop", refusal(400, "IncorrectState", "The VPC is pending.")];
  const client = await ec2(t, () => answers.shift() ?? reply(), { maxAttempts: 2 });
  const sending = retry(() => client.createSubnet(SUBNET), {
    op: "create",
    clock: new FakeClock(),
  });
  await assert.rejects(sending, (error) => error.diagnosis.effect === "may_have_happened");
});

test("a throttle proves nothing once the SDK has itself resent a lost create", async (t) => {
  const answers = ["drop", refusal(503, "RequestLimitExceeded", "Request limit exceeded.")];
  const client = await ec2(t, () => answers.shift() ?? reply(), { maxAttempts: 2 });
  const error = await client.createSubnet(SUBNET).catch((error) => error);
  const { kind, effect } = classify(error, { op: "create" });
  assert.deepEqual([kind, effect], ["throttled", "may_have_happened"]);
});

test("a blocked subnet is drained, deleted, and seen to be gone", async (t) => {
  let [blocked, gone] = [true, false];
  const client = await ec2(t, ({ Action }) => {
    if (gone) return NOT_FOUND;
    if (Action === "DescribeSubnets") return AVAILABLE;
    gone = !blocked;
    return blocked ? IN_USE : reply();
  });
  const outcome = await remove("subnet-1", {
    resource: "aws.subnet",
    clock: new FakeClock(),
    read: async (id) => (await client.describeSubnets({ SubnetIds: [id] })).Subnets[0].State,
    delete: (id) => client.deleteSubnet({ SubnetId: id }),
    drain() {
      blocked = false;
    },
  });
  assert.deepEqual([outcome.status, outcome.attempts, gone], ["done", 2, true]);
});
