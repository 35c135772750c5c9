import assert from "node:assert/strict";
import { readFileSync, realpathSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { here, inPackage, inRepository, run } from "./support.js";

const wasm = readFileSync(inPackage("dist/unstick.wasm"));
const manifest = JSON.parse(readFileSync(inPackage("package.json")));

test("the module is under 700 KB gzipped", () => {
  const size = gzipSync(wasm).length;
  assert.ok(size < 700_000, `it is ${size} bytes`);
});

test("the module names no directory of the builder's", () => {
  assert.doesNotMatch(wasm.toString("latin1"), /\.cargo\/registry/);
  assert.ok(!wasm.includes(inRepository("")));
  assert.deepEqual(wasm.toString("latin1").match(/\/(home|root|tmp|Users)\/[!-~]*?\.rs/g), null);
  assert.ok(!wasm.includes(realpathSync(inRepository(".tools"))));
});

test("the package has the crates' version, and depends on nothing", () => {
  assert.ok(readFileSync(inRepository("Cargo.toml")).includes(`\nversion = "${manifest.version}"`));
  assert.deepEqual(
    Object.keys(manifest).filter((key) => /dependencies/i.test(key)),
    ["devDependencies"],
  );
});

test("the types serve a strict project", () =>
  run(inRepository("bindings/js/node_modules/.bin/tsc"), ["--project", here("types")]).catch(
    ({ stdout }) => assert.fail(stdout),
  ));

test("memory is freed at once, and running out of it harms no other call", async () => {
  const { stderr } = await run(process.execPath, ["--wasm-max-mem-pages=256", here("memory.js")]);
  assert.equal(stderr, "");
});
