import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { BUSY } from "./portable/failures.js";
import { cases } from "./portable/index.js";

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const inRepository = (path) => here(`../../../${path}`);
export const inPackage = (path) =>
  fileURLToPath(new URL(path, import.meta.resolve("unstick/package.json")));
export const run = promisify(execFile);

/** The origin of a loopback server that lasts as long as the test. */
export async function serve(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** The server of the portable cases. */
export function portable(request, response) {
  if (request.url === "/drop") request.socket.destroy();
  else if (request.url === "/busy") response.writeHead(422).end(BUSY);
  else if (request.url === "/vectors")
    response.end(readFileSync(inRepository("tests/vectors.json")));
  else response.end("ok");
}

export function assertAllPassed(results) {
  assert.deepEqual(results, Object.fromEntries(Object.keys(cases).map((name) => [name, "ok"])));
}

/** A temporary directory that holds `files`. */
export function directory(t, files = {}) {
  const root = mkdtempSync(join(tmpdir(), "unstick-"));
  t.after(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

export const httpError = (status, message = "", fields = {}) =>
  Object.assign(new Error(message), { status, method: "POST" }, fields);

/** A function that gives each answer in turn, the last for ever, and throws those that are errors. */
export function answering(...answers) {
  const call = async (...given) => {
    const answer = answers[Math.min(call.calls.push(given), answers.length) - 1];
    if (answer instanceof Error) throw answer;
    return answer;
  };
  call.calls = [];
  return call;
}
