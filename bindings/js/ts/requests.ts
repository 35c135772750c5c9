/** Notes the requests that a create or update makes, since an SDK's last answer hides the others. */

import type { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import type { ClientRequest, IncomingMessage } from "node:http";
import type { ClientHttp2Stream, OutgoingHttpHeaders } from "node:http2";
import type { SeenRequest } from "../generated/boundary.js";
import { guarded, type Thrown } from "./failure.js";

const MAX_TEXT = 64 << 10;

const byRequest = new WeakMap<object, SeenRequest>();
let watches: AsyncLocalStorage<SeenRequest[][]> | null | undefined;

/** Runs `call`, and adds to `requests` those that it makes and the processes that it starts. */
export function watching<T>(requests: SeenRequest[], call: () => T): T {
  if (watches === undefined) watches = subscribe();
  return watches ? watches.run([...(watches.getStore() ?? []), requests], call) : call();
}

/** If every request before the last succeeded, a success needs no machine to judge it. */
export function sawTrouble(requests: SeenRequest[]): boolean {
  const last = requests.length - 1;
  return requests.some((it, at) => at < last && !it.process && (it.status ?? 400) >= 400);
}

/** Null in a runtime that tells of no requests. */
function subscribe(): AsyncLocalStorage<SeenRequest[][]> | null {
  const hooks = globalThis.process?.getBuiltinModule?.("node:async_hooks");
  const channels = globalThis.process?.getBuiltinModule?.("node:diagnostics_channel");
  if (!hooks || !channels) return null;
  const listeners: Record<string, (event: Thrown) => void> = {
    "http.client.request.created": ({ request }) => onRequest(request),
    "http.client.request.start": ({ request }) => onRequest(request),
    "http.client.response.finish": ({ request, response }) => onAnswer(request, response),
    "undici:request:create": ({ request }) => onRequest(request),
    "undici:request:headers": ({ request, response }) => onAnswer(request, response),
    "http2.client.stream.created": ({ stream, headers }) => onStream(stream, headers),
    child_process: ({ process }) => onProcess(process),
  };
  for (const [name, listener] of Object.entries(listeners)) channels.subscribe(name, listener);
  // `execSync` and its like tell no channel. They all end in this function, however they were imported.
  guarded(() => {
    const binding = (process as Thrown).binding("spawn_sync");
    tap(binding, "spawn", (options) => note({ name: options.args.join(" "), process: true }));
  });
  return new hooks.AsyncLocalStorage();
}

function note(seen: SeenRequest): void {
  for (const requests of watches?.getStore() ?? []) requests.push(seen);
}

/** Shows `listener` the first argument of each call of a method. */
function tap(owner: Thrown, method: string, listener: (first: Thrown) => void): void {
  const original = owner[method];
  if (typeof original !== "function") return;
  owner[method] = function (this: unknown, ...given: unknown[]) {
    guarded(() => listener(given[0]));
    return original.apply(this, given);
  };
}

function append(text: string | undefined, chunk: unknown): string {
  const start = text ?? "";
  const room = Math.max(MAX_TEXT - start.length, 0);
  if (typeof chunk === "string") return start + chunk.slice(0, room);
  return chunk instanceof Uint8Array
    ? start + new TextDecoder().decode(chunk.subarray(0, room))
    : start;
}

function onRequest(request: ClientRequest & { headers?: unknown }): void {
  if (!watches?.getStore() || byRequest.has(request)) return;
  // The requests of `fetch` have a flat list of names and values in place of these methods.
  const listed = Array.isArray(request.headers) ? request.headers : [];
  const headers = request.getHeaderNames?.() ?? listed.filter((_, at) => at % 2 === 0);
  const action = String(request.getHeader?.("x-amz-target") ?? "")
    .split(".")
    .pop();
  const seen: SeenRequest = {
    name: action || `${request.method} ${request.path.split("?")[0]}`,
    content: `${headers.join("\n")}\n`,
  };
  for (const method of ["write", "end"]) {
    tap(request, method, (chunk) => {
      seen.content = append(seen.content, chunk);
    });
  }
  byRequest.set(request, seen);
  note(seen);
}

function onAnswer(request: object, response: IncomingMessage): void {
  const seen = byRequest.get(request);
  if (!seen) return;
  seen.status = response.statusCode ?? null;
  if ((seen.status ?? 0) < 400) return;
  // A listener for its data would start the stream before its reader is there.
  tap(response, "push", (chunk) => {
    seen.answer = append(seen.answer, chunk);
  });
}

function onStream(stream: ClientHttp2Stream, headers: OutgoingHttpHeaders): void {
  if (!watches?.getStore()) return;
  const path = String(headers[":path"]).split("?")[0] ?? "";
  const isRpc = String(headers["content-type"]).startsWith("application/grpc");
  const action = String(headers["x-amz-target"] ?? (isRpc ? path : ""))
    .split(/[./]/)
    .pop();
  const seen: SeenRequest = { name: action || `${headers[":method"] ?? "GET"} ${path}` };
  stream.once("response", (answer) => {
    seen.status = answer[":status"] ?? null;
  });
  note(seen);
}

function onProcess(child: ChildProcess): void {
  note({
    // It has no command line yet.
    get name() {
      return child.spawnargs?.join(" ") ?? "";
    },
    process: true,
  });
}
