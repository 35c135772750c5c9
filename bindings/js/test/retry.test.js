import assert from "node:assert/strict";
import { test } from "node:test";
import { create, FakeClock, mayResend, Pace, retry, Unverified } from "unstick";
import { answering, httpError, serve } from "./support.js";

const reading = (options) => ({ op: "read", clock: new FakeClock(), ...options });

test("a permanent error comes back at once, as itself, with its diagnosis", async () => {
  const [denied, options] = [httpError(403, "AccessDenied"), reading()];
  const call = answering(denied);
  await assert.rejects(retry(call, options), (error) => error === denied);
  assert.deepEqual(
    [denied.diagnosis.kind, call.calls.length, options.clock.sleeps],
    ["denied", 1, []],
  );
});

test("a frozen error and a thrown string come back unchanged", async () => {
  for (const thrown of [Object.freeze(httpError(400)), "no", undefined]) {
    await assert.rejects(
      retry(() => Promise.reject(thrown), reading()),
      (error) => error === thrown,
    );
  }
});

test("a call that may have happened is repeated only if that is declared safe", async () => {
  for (const [options, calls] of [
    [{ idempotent: false }, 1],
    [{ op: "update" }, 1],
    [{ idempotent: true }, 2],
    [{ op: "delete" }, 1],
    [{ op: "delete", idempotent: true }, 2],
  ]) {
    const call = answering(httpError(504), "ok");
    await retry(call, { ...options, clock: new FakeClock() }).catch(() => {});
    assert.equal(call.calls.length, calls, JSON.stringify(options));
  }
});

test("it gives up at the deadline", async () => {
  const options = reading({ timeout: 25 });
  await assert.rejects(retry(answering(httpError(503)), options), { status: 503 });
  assert.ok(Math.abs(options.clock.now() - 25) < 0.01);
});

test("events tell of each wait, and hold none of the error's text", async () => {
  const events = [];
  const call = answering(httpError(429, "password=hunter2"), "ok");
  await retry(call, reading({ onEvent: (event) => events.push(event) }));
  assert.deepEqual(
    events.map(({ step }) => step),
    ["sleep", "call", "finish"],
  );
  assert.equal(events[0].kind, "throttled");
  assert.doesNotMatch(JSON.stringify(events), /hunter2/);
  assert.deepEqual(
    call.calls.map(([{ attempt }]) => attempt),
    [1, 2],
  );
});

test("a faulty observer does not stop the retries", async (t) => {
  const logged = t.mock.method(console, "error", () => {});
  assert.equal(
    await retry(answering(httpError(503), "ok"), reading({ onEvent: assert.fail })),
    "ok",
  );
  assert.ok(logged.mock.callCount() > 0);
});

test("fetch is retried on its status, and its last response is returned unread", async (t) => {
  const statuses = [503, 429, 403];
  const origin = await serve(t, (_, response) =>
    response.writeHead(statuses.shift()).end("AccessDenied".repeat(!statuses.length)),
  );
  const response = await retry(({ signal }) => fetch(origin, { signal }), reading());
  assert.deepEqual([response.status, response.diagnosis.kind], [403, "denied"]);
  assert.equal(await response.text(), "AccessDenied");
});

test("one throttled call holds back its siblings", async () => {
  const options = reading({ pace: new Pace() });
  let sibling;
  const onEvent = () => {
    sibling ??= Promise.resolve().then(() => retry(() => options.clock.now(), options));
  };
  const throttled = httpError(429, "", { headers: { "retry-after": "20" } });
  await retry(answering(throttled, "ok"), { ...options, onEvent });
  assert.ok((await sibling) >= 20);
});

test("an operation that gave up is not run again", async () => {
  const send = answering(httpError(504));
  const options = { create: send, read: null, clock: new FakeClock() };
  await assert.rejects(
    retry(() => create(options), reading()),
    Unverified,
  );
  assert.equal(send.calls.length, 1);
});

test("nothing is sent after an abort", async () => {
  const controller = new AbortController();
  const call = answering(httpError(503));
  const options = reading({ signal: controller.signal, onEvent: () => controller.abort() });
  await assert.rejects(retry(call, options), { name: "AbortError" });
  await assert.rejects(retry(call, options), { name: "AbortError" });
  assert.equal(call.calls.length, 1);
});

test("bad options fail before the first call", async () => {
  for (const [options, message] of [
    [{ retries: 3 }, /unknown option "retries"/],
    [{ op: "get" }, /get/],
    [{}, /pass op: "read"/],
    [{ timeout: Number.NaN }, /timeout must be a finite number/],
    [{ op: "read", patience: { denied: 5 } }, /only for the healable kinds/],
    [{ idempotent: "false" }, /idempotent must be true or false/],
  ]) {
    await assert.rejects(retry(assert.fail, options), { name: "TypeError", message });
  }
  await assert.rejects(retry(Promise.resolve()), /must be a function, not Promise/);
});

test("a failed read after a redirect does not repeat the change", async (t) => {
  let posts = 0;
  const url = await serve(t, (request, response) => {
    if (request.method !== "POST") return response.writeHead(429).end();
    posts++;
    response.writeHead(303, { location: "/made" }).end();
  });
  const response = await retry(() => fetch(url, { method: "POST" }), {
    op: "create",
    clock: new FakeClock(),
  });
  assert.deepEqual([response.status, posts], [429, 1]);

  const asAxios = httpError(503, "", { config: { method: "post" }, request: { method: "GET" } });
  assert.equal(mayResend(asAxios), false);
});

test("an operation's error is not retried, even as a cause and where repeating is safe", async () => {
  const options = { create: answering(httpError(504)), read: null, clock: new FakeClock() };
  const ending = await create(options).catch((thrown) => thrown);
  assert.ok(ending instanceof Unverified);
  assert.equal(mayResend(ending.cause, { op: "read" }), true);
  for (const error of [ending, httpError(503, "", { cause: ending })]) {
    const call = answering(error);
    await assert.rejects(retry(call, reading()), (thrown) => thrown === error);
    assert.equal(call.calls.length, 1);
    assert.equal(mayResend(error, { op: "read" }), false);
  }
});
