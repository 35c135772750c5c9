/** Notes the requests that a create or update makes, since an SDK's last answer hides the others. */

import type { AsyncLocalStorage } from "node:async_hooks";
import type { ClientRequest } from "node:http";
import type { SeenRequest } from "../generated/boundary.js";

interface Answered {
  request: object;
  response: { statusCode: number };
}

const byRequest = new WeakMap<object, SeenRequest>();
let watches: AsyncLocalStorage<SeenRequest[][]> | null | undefined;

/** Runs `call`, and adds to `requests` those that it makes with `fetch` or `node:http`. */
export function watching<T>(requests: SeenRequest[], call: () => T): T {
  if (watches === undefined) watches = subscribe();
  return watches ? watches.run([...(watches.getStore() ?? []), requests], call) : call();
}

/** Null in a runtime that tells of no requests. */
function subscribe(): AsyncLocalStorage<SeenRequest[][]> | null {
  const hooks = globalThis.process?.getBuiltinModule?.("node:async_hooks");
  const channels = globalThis.process?.getBuiltinModule?.("node:diagnostics_channel");
  if (!hooks || !channels) return null;
  for (const name of ["http.client.request.start", "undici:request:create"]) {
    channels.subscribe(name, (event) => onRequest((event as { request: ClientRequest }).request));
  }
  for (const name of ["http.client.response.finish", "undici:request:headers"]) {
    channels.subscribe(name, (event) => onAnswer(event as Answered));
  }
  return new hooks.AsyncLocalStorage();
}

function onRequest(request: ClientRequest): void {
  const lists = watches?.getStore();
  if (!lists) return;
  // The requests of `fetch` have no `getHeader`.
  const header = (name: string) => String(request.getHeader?.(name) ?? "");
  const action = header("x-amz-target").split(".").pop();
  const seen = {
    name: action || `${request.method} ${request.path.split("?")[0]}`,
    resend: Number(/attempt=(\d+)/.exec(header("amz-sdk-request"))?.[1]) > 1,
  };
  byRequest.set(request, seen);
  for (const requests of lists) requests.push(seen);
}

function onAnswer({ request, response }: Answered): void {
  const seen = byRequest.get(request);
  if (seen) seen.status = response.statusCode;
}
