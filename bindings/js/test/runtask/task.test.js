import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { gunzipSync, gzipSync } from "node:zlib";
import {
  always,
  drop,
  Hcp,
  HMAC_KEY,
  hang,
  listen,
  loseAnswer,
  post,
  refuse,
  sign,
} from "./hcp.js";
import { onNode, onWorkerd, RUNTIMES } from "./runtimes.js";
import { enlarged, pack, planned, REPOSITORY } from "./terraform.js";
import { CLEAN, ILLEGAL, MARKUP, PROTECTED, RISKY } from "./workspaces.js";

const [clean, risky, guarded] = await Promise.all([CLEAN, RISKY, PROTECTED].map(planned));
const illegal = { stage: "pre_plan", configuration: await pack({ "main.tf": ILLEGAL }) };
const large = enlarged(risky.plan, 100e6);
const hcp = await Hcp.start();
after(() => hcp.close());

const ids = ({ outcomes }) => outcomes.map((outcome) => outcome["outcome-id"]);
const ENDS = ["result", "unconfirmed", "already_final", "gave_up"];

async function check(service, options, changes) {
  const run = hcp.run(options);
  assert.equal(await hcp.deliver(service.url, run, changes), 200);
  await service.logged(run, ENDS);
  assert.equal(run.results.length, 1, service.output);
  assert.doesNotMatch(JSON.stringify(run.results), /SECRET/);
  return { run, ...(await run.result()) };
}

function unchecked(result, cause) {
  assert.equal(result.status, "failed");
  assert.match(result.message, /^unstick could not check this run: /);
  assert.match(result.message, cause);
}

/** A fault that holds the request until `release()`. */
function gate() {
  let release;
  const opened = new Promise((resolve) => {
    release = resolve;
  });
  return { release, fault: (_, proceed) => opened.then(proceed) };
}

for (const [runtime, start] of RUNTIMES) {
  describe(`the run task on ${runtime}`, { timeout: 300_000 }, () => {
    let service;
    before(async () => {
      service = await start(hcp);
    });
    after(() => service.stop());
    afterEach(() => {
      assert.deepEqual(hcp.violations.splice(0), []);
      assert.doesNotMatch(service.output, /SECRET/);
    });

    test("answers the probe and the health route, and calls nobody", async () => {
      const run = hcp.run({});
      const dummies = { access_token: "test-token", stage: "test", task_result_callback_url: "x" };
      assert.equal(await hcp.deliver(service.url, run, dummies), 200);
      assert.equal(await hcp.deliver(service.url, run, dummies, "another key"), 401);
      assert.equal((await fetch(`${service.url}/healthz`)).status, 200);
      assert.equal((await fetch(service.url)).status, 405);
      assert.deepEqual(run.requests, []);
    });

    test("verifies the signature before it parses, and bounds the body", async () => {
      const signed = (body) => ({ "x-tfc-task-signature": sign(HMAC_KEY, body) });
      assert.equal(await hcp.deliver(service.url, hcp.run(clean), {}, ""), 401);
      assert.equal(await post(service.url, "{", signed("{ ")), 401);
      assert.equal(await post(service.url, "{", signed("{")), 400);
      assert.equal(await post(service.url, "{}", signed("{}")), 400);
      const big = "x".repeat((256 << 10) + 1);
      assert.equal(await post(service.url, new Blob([big]).stream(), signed(big)), 413);
    });

    test("downloads what each stage needs", async () => {
      for (const stage of ["pre_plan", "post_plan", "pre_apply", "post_apply"]) {
        const { run, status, message } = await check(service, { ...clean, stage });
        const withPlan = ["post_plan", "pre_apply"].includes(stage);
        const scope = withPlan ? "1 file and 1 planned resource" : "1 file";
        assert.deepEqual([status, message], ["passed", `0 errors and 0 warnings in ${scope}.`]);
        assert.deepEqual([run.count("configurationFile"), run.count("planFile")], [1, +withPlan]);
      }
    });

    test("fails a run on an error in its configuration", async () => {
      const result = await check(service, illegal);
      assert.deepEqual([result.status, ids(result)], ["failed", ["destroy-provisioner"]]);
      const [{ body, tags }] = result.outcomes;
      assert.deepEqual(tags, { Severity: [{ label: "Error", level: "error" }] });
      assert.match(body, /`terraform_data.nodes`.*`main.tf`, line 5.*\*\*Remedy:\*\* /s);
    });

    test("fails a run on an error in its plan, and lists errors first", async () => {
      const result = await check(service, guarded);
      assert.deepEqual([result.status, ids(result)[0]], ["failed", "deletion-protection"]);
      assert.ok(ids(result).includes("partial-create"));
    });

    test("passes warnings, follows links in the working directory, and quotes names", async () => {
      const result = await check(service, { ...risky, directory: "/envs/prod/" });
      assert.equal(result.message, "0 errors and 2 warnings in 2 files and 2 planned resources.");
      assert.equal(result.status, "passed");
      const { body, tags } = result.outcomes.find((each) => each.body.includes("module.pools"));
      assert.equal(tags.Severity[0].level, "warning");
      assert.ok(
        body.includes(`\`\` module.pools.google_container_node_pool.each["${MARKUP}"] \`\``),
      );
    });

    test("reads GNU archives too", async () => {
      const configuration = await pack(RISKY.files, "gnu");
      assert.match((await check(service, { ...risky, configuration })).message, / in 2 files /);
    });

    test("finds the configuration behind other files that span many downloaded pieces", async () => {
      const noise = createHash("shake256", { outputLength: 300_000 }).digest("base64");
      const configuration = await pack({ "a.txt": noise, "main.tf": ILLEGAL });
      const result = await check(service, { ...illegal, configuration });
      assert.deepEqual(ids(result), ["destroy-provisioner"]);
    });

    test("names findings in the message where outcomes are not taken", async () => {
      const { message } = await check(service, { ...illegal, outcomes: false });
      assert.match(message, /terraform_data.nodes: .*destroy-provisioner/);
      for (const status of [400, 422]) {
        const refused = await check(service, {
          ...illegal,
          faults: { callback: [refuse(status)] },
        });
        assert.deepEqual(
          [refused.status, refused.message, refused.outcomes],
          ["failed", message, []],
        );
      }
    });

    test("obeys the repository's unstick.toml", async () => {
      const withSettings = async (text) => {
        const files = { "a/b/main.tf": ILLEGAL, "a/unstick.toml": text };
        return check(service, { ...illegal, directory: "a/b", configuration: await pack(files) });
      };
      const { status, message } = await withSettings(
        '\ufeff[check.ignore_at]\r\ndestroy-provisioner = ["b"]\r\n',
      );
      assert.deepEqual([status, /1 suppressed/.test(message)], ["passed", true]);
      unchecked(await withSettings("[check]\nignor = []"), /a\/unstick.toml:2: /);
    });

    test("obeys the operator's options", async (t) => {
      const strict = await start(hcp, { failOn: "warning", ignore: ["destroy-provisioner"] });
      t.after(() => strict.stop());
      assert.equal((await check(strict, risky)).status, "failed");
      assert.equal((await check(strict, illegal)).status, "passed");
    });

    test("checks the plan alone, and says so, if the configuration cannot be read", async () => {
      const configuration = await pack({ "main.tf": "#".repeat(2 << 20) });
      for (const [changes, why] of [
        [{ faults: { configuration: [refuse(404)] } }, /not found/],
        [{ configuration }, /main.tf is larger than 1 MiB/],
        [{ configuration: gzipSync("x".repeat(600)) }, /not a valid tar/],
        [{ configuration: clean.configuration.subarray(0, 60) }, /not a whole gzip file/],
        [
          { configuration: gzipSync(gunzipSync(clean.configuration).subarray(0, 700)) },
          /cut short/,
        ],
      ]) {
        const result = await check(service, { ...guarded, ...changes });
        assert.match(result.message, /Only the plan was checked/);
        assert.match(result.message, why);
        assert.equal(ids(result)[0], "deletion-protection");
      }
      const nothing = await check(service, { stage: "pre_plan" });
      assert.match(nothing.message, /^Nothing was checked/);
    });

    test("retries its own requests", async () => {
      const cut = (bytes) => (response) => {
        response.writeHead(200, { "content-length": bytes.length });
        response.write(bytes.subarray(0, bytes.length / 2), () => response.destroy());
      };
      const faults = [
        { configuration: [refuse(429, { "retry-after": "1" })] },
        { configurationFile: [cut(risky.configuration)] },
        { plan: [refuse(204), refuse(502)] },
        { planFile: [cut(risky.plan)] },
        { callback: [drop, refuse(500)] },
        { callback: [loseAnswer] },
      ];
      const results = faults.map((each) => check(service, { ...risky, faults: each }));
      for (const result of await Promise.all(results)) assert.equal(result.outcomes.length, 2);
    });

    test("tells a callback that may have been stored from one that was refused", async () => {
      for (const [callback, event] of [
        [[loseAnswer], "unconfirmed"],
        [[loseAnswer, refuse(401)], "unconfirmed"],
        [[refuse(409)], "already_final"],
        [[refuse(422), refuse(422)], "gave_up"],
      ]) {
        const run = hcp.run({ ...risky, faults: { callback } });
        await hcp.deliver(service.url, run);
        assert.equal((await service.logged(run, ENDS)).event, event);
      }
    });

    test("names the cause of whatever stops the check", async () => {
      const moved = (location) => ({ faults: { plan: [refuse(307, { location })] } });
      const cases = [
        [{ faults: { plan: [refuse(401)] } }, /downloading the plan failed: HTTP 401/],
        [{ faults: { plan: [refuse(404)] } }, /the plan was not found/],
        [{ faults: { configurationFile: [refuse(404)] } }, /configuration failed: HTTP 404/],
        [moved("data:,SECRET"), /not HTTPS/],
        [{ plan: clean.plan.subarray(0, 200) }, /truncated/],
        [{ plan: "<html>SECRET" }, /not JSON/],
        [{ stage: "pre_plan", configuration: "SECRET, and no gzip" }, /not a whole gzip file/],
        [{ stage: "mid_plan" }, /stage/],
        [{ stage: "pre_plan", directory: "missing" }, /files in missing/],
        [{ ...illegal, configuration: await pack({ "main.tf": "a = SECRET {" }) }, /main.tf:1/],
      ];
      for (const [changes, cause] of cases) {
        unchecked(await check(service, { ...clean, ...changes }), cause);
      }
      unchecked(await check(service, clean, { payload_version: 2 }), /payload_version/);
    });

    test("refuses an oversized plan", async () => {
      const spaces = Buffer.alloc(1 << 20, " ");
      const endless = (response) => {
        const more = () => response.write(spaces, (error) => error || more());
        response.write('{"format_version":"1.2",', more);
      };
      const result = await check(service, { ...clean, faults: { planFile: [endless] } });
      unchecked(result, /the plan is larger than 512 MiB|20 seconds ran out/);
    });

    test("checks small runs while large ones wait for each other", async (t) => {
      const narrow = await start(hcp, { concurrency: 2 });
      t.after(() => narrow.stop());
      const { plan } = enlarged(risky.plan, 5e6);
      const { release, fault } = gate();
      const stall = (response) => {
        response.write(plan.subarray(0, -1));
        fault(response, () => response.end(plan.subarray(-1)));
      };
      const runs = [1, 2, 3].map(() => hcp.run({ ...risky, plan, faults: { planFile: [stall] } }));
      for (const run of runs) await hcp.deliver(narrow.url, run);
      assert.equal((await check(narrow, clean)).status, "passed");
      release();
      for (const run of runs) assert.equal((await run.result()).outcomes.length, 250);
    });

    test("calls back when its time runs out", async (t) => {
      const hasty = await start(hcp, { timeout: 1.5 });
      t.after(() => hasty.stop());
      const faults = [{ planFile: [hang] }, { plan: always(refuse(503)) }];
      for (const result of await Promise.all(
        faults.map((f) => check(hasty, { ...clean, faults: f })),
      )) {
        unchecked(result, /its 1.5 seconds ran out while /);
      }
    });

    test("reports a trap, and checks again the runs that shared the instance", async () => {
      const { release, fault } = gate();
      const bystander = hcp.run({ ...risky, faults: { planFile: [fault] } });
      await hcp.deliver(service.url, bystander);
      await bystander.until(() => bystander.count("planFile"));
      unchecked(await check(service, { ...clean, plan: "TRAP" }), /bug .*\(RuntimeError\)/);
      release();
      assert.equal((await bystander.result()).outcomes.length, 2);
    });

    test("sends nothing to a host that it was not given", async (t) => {
      let requests = 0;
      const other = await listen((_, response) => response.end(String(++requests)));
      t.after(other.close);
      const callback = { task_result_callback_url: `${other.url}/callback` };
      assert.equal(await hcp.deliver(service.url, hcp.run(clean), callback), 400);
      const plan = { plan_json_api_url: `${other.url}/plan` };
      unchecked(await check(service, clean, plan), /plan_json_api_url is not on http/);
      const run = hcp.run({
        ...clean,
        faults: { callback: [refuse(307, { location: other.url })] },
      });
      await hcp.deliver(service.url, run);
      assert.equal((await service.logged(run, ENDS)).event, "gave_up");
      assert.equal(requests, 0);
    });

    test("acknowledges 200 runs, each sent twice, before any is checked", async () => {
      const { release, fault } = gate();
      const faults = () => ({ configuration: [fault] });
      const runs = Array.from({ length: 200 }, () => hcp.run({ ...risky, faults: faults() }));
      const deliver = (list) => Promise.all(list.map((run) => hcp.deliver(service.url, run)));
      assert.deepEqual(new Set(await deliver([...runs, ...runs])), new Set([200]));
      assert.ok(runs.filter((run) => run.requests.length > 0).length <= 16);
      release();
      await Promise.all(runs.map((run) => service.logged(run, ENDS)));
      await deliver(runs);
      await check(service, clean);
      for (const run of runs) {
        // On a starved machine, a Worker's 20 seconds can be too few for the last ones.
        assert.match((await run.result()).message, /2 warnings|20 seconds ran out/);
        assert.equal(run.count("callback"), 1);
      }
    });

    test("checks two 100 MB plans at once in half of a Worker's memory", async (t) => {
      const fresh = await start(hcp);
      t.after(() => fresh.stop());
      const plans = [large.plan, large.plan, risky.plan];
      for (const result of await Promise.all(
        plans.map((plan) => check(fresh, { ...risky, plan })),
      )) {
        if (result.run.plan === risky.plan) continue;
        assert.match(result.message, new RegExp(`${large.resources} planned resources`));
        assert.ok(result.outcomes.length > 0);
      }
      const sizes = fresh.entries.filter((e) => e.event === "memory").map((e) => e.bytes);
      assert.equal(sizes.length, 3);
      assert.ok(Math.max(...sizes) < 64e6, `${sizes}`);
    });
  });
}

test("on a Worker, a plan that would exhaust the memory is refused", async (t) => {
  const service = await onWorkerd(hcp);
  t.after(() => service.stop());
  const [change] = JSON.parse(clean.plan).resource_changes;
  const long = JSON.stringify({ ...change, address: `terraform_data.a["${"k".repeat(4000)}"]` });
  const plan = `{"format_version":"1.2","resource_changes":[${Array(25_000).fill(long)}]}`;
  unchecked(await check(service, { ...clean, plan }), /needs more than 80 MB/);
  assert.equal((await check(service, risky)).outcomes.length, 2);
  assert.ok(service.entries.findLast((entry) => entry.event === "memory").bytes < 10e6);
});

test("on Node 20, runs are checked, and a download that stays in conflict is given up", async (t) => {
  const service = await onNode(hcp, {}, join(REPOSITORY, ".tools/node20/bin/node"));
  t.after(() => service.stop());
  assert.equal((await check(service, risky)).outcomes.length, 2);
  unchecked(await check(service, { ...illegal, configuration: "no gzip" }), /gzip/);
  const faults = { plan: always(refuse(409)) };
  unchecked(await check(service, { ...clean, faults }), /plan failed: HTTP 409/);
});

test("on SIGTERM, refuses new runs and gives the rest their results", async (t) => {
  const service = await onNode(hcp, { grace: 5, concurrency: 2 });
  t.after(() => service.stop());
  const { release, fault } = gate();
  const runs = [fault, hang, hang, hang].map((f) => hcp.run({ ...clean, faults: { plan: [f] } }));
  for (const run of runs) await hcp.deliver(service.url, run);
  await runs[0].until(() => runs[0].count("plan"));
  const exit = service.stop("SIGTERM");
  await service.logged(undefined, ["closing"]);
  assert.equal(await hcp.deliver(service.url, hcp.run(clean)), 503);
  assert.equal((await fetch(`${service.url}/healthz`)).status, 503);
  release();
  assert.equal(await exit, 0);
  const [finished, ...rest] = await Promise.all(runs.map((run) => run.result()));
  assert.equal(finished.status, "passed");
  for (const result of rest) unchecked(result, /shut down while /);
});
