import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { after, afterEach, before, describe, test } from "node:test";
import { createRunTask } from "unstick";
import {
  API_TOKEN,
  drop,
  Hcp,
  HMAC_KEY,
  listen,
  loseAnswer,
  NOTIFICATION_KEY,
  refuse,
} from "./hcp.js";
import { RUNTIMES } from "./runtimes.js";
import { failedLog, REPOSITORY } from "./terraform.js";

const APPLY = ["apply", "-auto-approve"];
const main = (text) => ({ "main.tf": text });
const topic = (code, status, message) => ({
  files: main('resource "google_pubsub_topic" "events" { name = "SECRET-events" }'),
  cloud: () => [code, { error: { code, status, message } }],
});
const kubernetes = (text, code, reason, message) => ({
  files: main(text),
  cloud: () => [
    code,
    { kind: "Status", apiVersion: "v1", status: "Failure", code, reason, message },
  ],
});
const CONFIG_MAP = '"kubernetes_config_map_v1" "app" {\n metadata { name = "app" }\n}';
const unsaved = {
  files: main('terraform {\n backend "http" {}\n}\nresource "terraform_data" "app" {}'),
  cloud: ({ method }) => [method === "GET" ? 404 : 503, {}],
};

const [taken, unauthorized, unavailable, lost, invalid, stateLost] = await Promise.all([
  failedLog(
    topic(409, "ALREADY_EXISTS", "Resource already exists in the project."),
    ...APPLY,
    "-json",
  ),
  failedLog(kubernetes(`data ${CONFIG_MAP}`, 401, "Unauthorized", "Unauthorized"), "plan", "-json"),
  failedLog(
    kubernetes(
      `data ${CONFIG_MAP}`,
      503,
      "ServiceUnavailable",
      "the server is currently unable to handle the request",
    ),
    "plan",
  ),
  failedLog(
    kubernetes(`resource ${CONFIG_MAP}`, 500, "InternalError", "etcdserver: request timed out"),
    ...APPLY,
  ),
  failedLog({ files: main('output "a" { value = var.undeclared }') }, "plan", "-json"),
  failedLog(unsaved, ...APPLY, "-json"),
]);
const hcp = await Hcp.start();
after(() => hcp.close());

const ENDS = ["commented", "already_commented", "nothing_to_explain", "gave_up"];

async function notify(service, options) {
  const run = hcp.run({ failed: "apply", log: taken, ...options });
  assert.equal(await hcp.notify(service.url, run), 200);
  const entry = await service.logged(run, ENDS);
  assert.doesNotMatch(run.comments.join(), /SECRET/);
  return { event: entry.event, comments: run.comments };
}

test("a notification is sent only once, so it is taken during a shutdown", async () => {
  const log = [];
  const handler = createRunTask({
    hmacKey: HMAC_KEY,
    host: hcp.url,
    notifications: { hmacKey: NOTIFICATION_KEY, apiToken: API_TOKEN },
    log: (entry) => log.push(entry),
  });
  const server = await listen(async (request, response) => {
    const { url, method, headers } = request;
    const init = { method, headers, body: await buffer(request) };
    response.writeHead((await handler(new Request(`http://localhost${url}`, init))).status).end();
  });
  let release;
  const hold = (_, proceed) => {
    release = proceed;
  };
  const [first, second, late] = [{ run: [hold] }, {}, {}].map((faults) =>
    hcp.run({ failed: "apply", log: taken, faults }),
  );
  try {
    await hcp.notify(server.url, first);
    await first.until(() => first.count("run"));
    const closed = handler.close(300);
    assert.equal(await hcp.notify(server.url, second), 200);
    release();
    await closed;
    assert.deepEqual([first.comments.length, second.comments.length], [1, 1]);
    assert.equal(await hcp.notify(server.url, late), 503);
    assert.ok(log.some(({ event, run }) => event === "gave_up" && run === late.id));
  } finally {
    server.close();
  }
});

for (const [runtime, start] of RUNTIMES) {
  describe(`comments on failed runs, on ${runtime}`, { timeout: 300_000 }, () => {
    let service;
    before(async () => {
      service = await start(hcp);
    });
    after(() => service.stop());
    afterEach(() => {
      assert.deepEqual(hcp.violations.splice(0), []);
      assert.doesNotMatch(service.output, /SECRET/);
    });

    for (const [name, failed, log, answers, detail] of [
      [
        "a name is taken",
        "apply",
        taken,
        ["Only after", "No", "Yes"],
        /`google_pubsub_topic.events`/,
      ],
      ["a token is stale", "plan", unauthorized, ["Only after", "Yes", "No"], /stale credentials/],
      ["the API is down", "plan", unavailable, ["Yes", "No", "No"], /transient.*`main.tf:1`/s],
      ["a create is in doubt", "apply", lost, ["Only after", "No", "Possibly"], /on create/],
      ["the configuration is wrong", "plan", invalid, ["No", "No", "No"], /invalid/],
      ["state was not saved", "apply", stateLost, ["No. Do not", "No", "Only"], /errored.tfstate/],
    ]) {
      test(`advises when ${name}`, async () => {
        const [comment] = (await notify(service, { failed, log })).comments;
        const given = [...comment.matchAll(/^- \*\*.*\?\*\* (.*)$/gm)].map((match) => match[1]);
        assert.deepEqual(
          given.map((text, at) => text.slice(0, answers[at].length)),
          answers,
          comment,
        );
        assert.ok(comment.startsWith(`**unstick diagnosis:** the ${failed} failed`));
        assert.match(comment, detail);
        assert.match(comment, /Remedy: \S/);
      });
    }

    test("advises when an apply was cut off", async () => {
      const log = lost.subarray(0, lost.indexOf("\n", lost.indexOf("Creating...")) + 1);
      const [comment] = (await notify(service, { log })).comments;
      assert.match(
        comment,
        /no error in its log.*help\?\*\* Unknown.*Import first\?\*\* Possibly/s,
      );
    });

    test("comments as the manual shows", async () => {
      const [comment] = (await notify(service, {})).comments;
      const manual = readFileSync(join(REPOSITORY, "docs/run-task.md"), "utf8");
      assert.ok(manual.includes(comment.split("- Remedy:")[0]), comment);
    });

    test("reads a log that lacks its framing, or its end", async () => {
      const logs = [taken, taken.subarray(1, -1), taken.subarray(0, -1)];
      const results = await Promise.all(logs.map((log) => notify(service, { log })));
      assert.equal(new Set(results.map(({ comments }) => comments[0])).size, 1);
    });

    test("adds one comment for repeated deliveries, also after a restart", async (t) => {
      const others = Array.from({ length: 130 }, (_, index) => `comment ${index}`);
      const run = hcp.run({ failed: "apply", log: taken, comments: [...others] });
      await Promise.all(Array.from({ length: 20 }, () => hcp.notify(service.url, run)));
      await service.logged(run, ENDS);
      const restarted = await start(hcp);
      t.after(() => restarted.stop());
      await hcp.notify(restarted.url, run);
      assert.equal((await restarted.logged(run, ENDS)).event, "already_commented");
      assert.equal(run.comments.length, others.length + 1);
    });

    test("retries, and looks before it posts again", async () => {
      const faults = {
        run: [refuse(503)],
        log: [(_, proceed) => proceed(), drop],
        comment: [loseAnswer],
      };
      const { comments } = await notify(service, { faults });
      assert.deepEqual(comments, (await notify(service, {})).comments);
    });

    test("logs why it could not comment, and takes a redelivery", async () => {
      const run = hcp.run({ failed: "apply", log: taken, faults: { run: [refuse(404)] } });
      await hcp.notify(service.url, run);
      assert.equal((await service.logged(run, ENDS)).cause, "reading the run failed: HTTP 404");
      await hcp.notify(service.url, run);
      assert.equal((await service.logged(run, ENDS, 1)).event, "commented");
    });

    test("leaves other notifications alone, and has a key of its own", async () => {
      const run = hcp.run({ failed: "apply", log: taken });
      assert.equal(await hcp.notify(service.url, null, { trigger: "verification" }), 200);
      assert.equal(await hcp.notify(service.url, run, { trigger: "run:completed" }), 200);
      assert.equal(await hcp.notify(service.url, run, { status: "canceled" }), 200);
      assert.equal(await hcp.notify(service.url, run, { key: HMAC_KEY }), 401);
      assert.equal(await hcp.notify(service.url, { id: "../account" }), 400);
      const stoppedByPolicy = await notify(service, { failed: null });
      assert.deepEqual(
        [stoppedByPolicy.event, stoppedByPolicy.comments],
        ["nothing_to_explain", []],
      );
      assert.deepEqual(run.requests, []);
    });
  });
}
