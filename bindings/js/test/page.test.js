// What the page in examples/browser makes of each input. test/browser drives it in Chromium.

import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { test } from "node:test";
import { LOG, PLAN } from "./portable/platform.js";
import { here, inRepository } from "./support.js";

// From here, it finds the installed package.
copyFileSync(inRepository("examples/browser/diagnose.ts"), here("page-logic.ts"));
const { diagnose } = await import("./page-logic.ts");
const show = (content) => diagnose([new File([content], "")]);

const sorted = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;

test("a plan is checked however it was saved or copied", async () => {
  const plan = { ...JSON.parse(PLAN), configuration: { root_module: { a: "x".repeat(900) } } };
  for (const content of [
    JSON.stringify(plan, sorted),
    JSON.stringify(plan, sorted, 2),
    `$ terraform show -json tfplan\n${PLAN}\n$ `,
    Buffer.from(`\ufeff${PLAN}`, "utf16le"),
  ]) {
    assert.equal((await show(content)).summary, "1 finding in 1 planned resource.");
  }
});

test("input that is neither a log nor a plan is named", async () => {
  for (const [content, cause] of [
    ["", /is empty/],
    [Uint8Array.of(0xff, 0xd8, 0xff, 0xe0, 0, 16), /is an image/],
    ["PK\x03\x04", /show -json/],
    ["  # a_b.c will be destroyed\nPlan: 0 to add, 0 to change, 1 to destroy.", /text of a plan/],
    ['{"version":4,"terraform_version":"1.9.0","serial":1}', /state file/],
  ]) {
    await assert.rejects(show(content), cause);
  }
});

test("repeats share a card, and errors that differ do not", async () => {
  assert.equal((await show(LOG.repeat(30))).cards.length, 1);
  const stockout = (zone) =>
    `│ Error: The zone 'projects/p/zones/${zone}' does not have enough resources available\n`;
  const { cards } = await show(stockout("us-east1-b") + stockout("us-east1-c"));
  const zones = cards.map(({ notes }) => notes.filter((note) => note.startsWith("Zones")));
  assert.deepEqual(zones, [["Zones: us-east1-b"], ["Zones: us-east1-c"]]);
});

test("only a call that was made may have taken effect", async () => {
  const warns = async (log) => /taken effect/.test((await show(log)).cards[0].notes.join());
  assert.ok(await warns("a_b.c: Creating...\n│ Error: 504 Gateway Timeout\n│   with a_b.c,"));
  assert.ok(!(await warns("│ Error: Invalid reference\n│\n│   on main.tf line 1, in locals:")));
});
