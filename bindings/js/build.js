// Turns wasm-bindgen's output in generated/, and ts/, into dist/. `make js` runs it.

import { copyFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

process.chdir(import.meta.dirname);
const generated = (name) => readFileSync(`generated/${name}`, "utf8");

// wasm-bindgen's script serves one instance. Inside a function, it serves one for each call.
// ts/engine.ts supplies what Rust imports and the first global. The second global is unwanted.
writeFileSync(
  "generated/glue.js",
  `export function glue(imports, FinalizationRegistry, document) {\n${generated("unstick.js")}\nreturn wasm_bindgen;\n}\n`,
);
writeFileSync(
  "generated/glue.d.ts",
  `type Start = (from: { module: WebAssembly.Module }) => { memory: WebAssembly.Memory };
export type Native = typeof import("./boundary.js") & { initSync: Start };
export function glue(imports: object, registry: unknown): Native;\n`,
);

// The declarations of Rust's functions and records, as a module and as ts/json.ts spells them.
const declarations = /^declare namespace wasm_bindgen \{(.*?)^\}/ms
  .exec(generated("unstick.d.ts"))[1]
  .replace(/\w+(?=\??: )/g, (key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase()))
  // JSON leaves out a field that is undefined.
  .replace(/^( +\w+\?: .*);$/gm, "$1 | undefined;")
  // A project needs a newer `lib` to name this symbol.
  .replaceAll("[Symbol.dispose](): void;", "");
writeFileSync("generated/boundary.d.ts", declarations);

const base64 = readFileSync("generated/unstick_bg.wasm").toString("base64");
writeFileSync("generated/inline.js", `export default "${base64}";\n`);
writeFileSync("generated/inline.d.ts", "declare const base64: string;\nexport default base64;\n");

rmSync("dist", { recursive: true, force: true });
await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: readdirSync("ts/entry").map((name) => `ts/entry/${name}`),
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "neutral",
  target: "es2022",
  external: ["node:*", "./unstick.wasm"],
});
copyFileSync("generated/unstick_bg.wasm", "dist/unstick.wasm");
cpSync("generated/boundary.d.ts", "dist/generated/boundary.d.ts");
// npm packs these two only from the package's root, and follows no link.
for (const name of ["LICENSE", "README.md"]) copyFileSync(`../../${name}`, name);
