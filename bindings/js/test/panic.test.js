import assert from "node:assert/strict";
import { test } from "node:test";
import { classify, decide } from "unstick";

// No input is known to cause a panic, so here `decide` panics with its first argument.
WebAssembly.Instance = class extends WebAssembly.Instance {
  get exports() {
    const real = super.exports;
    return { ...real, rules_decide: (_rules, text, length) => real.provoke_panic(text, length) };
  }
};

test("a panic's message and place reach the caller, and later calls work", () => {
  assert.throws(() => decide("aws.subnet", "pending", "delete"), {
    name: "Error",
    message: /^unstick hit a bug.*: aws\.subnet \(at bindings.js.src.panics\.rs:\d+:\d+\)$/,
  });
  assert.equal(classify("429 Too Many Requests").kind, "throttled");
});

test("a panic's message holds no secret", () => {
  assert.throws(
    () => decide("cannot read password=hunter2hunter2", "pending", "delete"),
    ({ message }) => message.includes("cannot read") && !message.includes("hunter2"),
  );
});
