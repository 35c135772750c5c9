/** Reads what was thrown into the core's `Failure`, without importing any SDK. */

import type { Failure } from "../generated/boundary.js";
import { OperationError } from "./errors.js";

// biome-ignore lint/suspicious/noExplicitAny: anything can be thrown, and each field is checked.
export type Thrown = any;

const MAX_CAUSES = 16;
const BODY_BYTES = 64 << 10;
const BODY_MILLISECONDS = 5000;

/** The gRPC status codes, by number. */
const GRPC = `OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS
  PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED
  INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED`.split(/\s+/);

const bodies = new WeakMap<Response, string>();

/** By its tag, since undici, node-fetch and each realm have a class of their own. */
export function isResponse(value: Thrown): value is Response {
  return value?.[Symbol.toStringTag] === "Response";
}

export function isErrorResponse(value: unknown): value is Response {
  return isResponse(value) && value.status >= 400;
}

export function describe(error: unknown): Failure {
  const failures = chain(error).map((link) => {
    const failure = fields(link);
    if (link instanceof OperationError) failure.endsOperation = true;
    return failure;
  });
  return failures.reduceRight((cause, failure) => ({ ...failure, cause }));
}

/** Reads the start of a copy of each response's body for `describe`, which cannot wait for it. */
export async function readBodies(error: unknown): Promise<void> {
  for (const link of chain(error)) {
    const response = guarded(() => [link, link?.response].find(isResponse));
    if (response) await bodyOf(response);
  }
}

/** The start of a copy of the body, or nothing if the body has been used. */
export async function bodyOf(response: Response): Promise<string> {
  if (!bodies.has(response) && !response.bodyUsed) {
    bodies.set(response, await bodyStart(response).catch(() => ""));
  }
  return bodies.get(response) ?? "";
}

async function bodyStart(response: Response): Promise<string> {
  // Cloning a body that is not a web stream can stall the original.
  if (!response.body?.getReader) return "";
  const reader = (response.clone().body as ReadableStream<Uint8Array>).getReader();
  // Not awaited: the cancellation of a copy settles only once the original has ended too.
  const stop = () => void reader.cancel().catch(() => {});
  const timer = setTimeout(stop, BODY_MILLISECONDS);
  const decoder = new TextDecoder();
  let text = "";
  try {
    while (text.length < BODY_BYTES) {
      const { value } = await reader.read();
      if (!value) break;
      text += decoder.decode(value.subarray(0, BODY_BYTES), { stream: true });
    }
    return text;
  } finally {
    clearTimeout(timer);
    stop();
  }
}

function chain(error: Thrown): Thrown[] {
  const links = [error];
  for (let link = cause(error); link != null; link = cause(link)) {
    if (links.includes(link) || links.length === MAX_CAUSES) break;
    links.push(link);
  }
  return links;
}

function cause(error: Thrown): Thrown {
  return guarded(() => {
    if (error?.cause != null) return error.cause;
    if (error?.name !== "AggregateError") return undefined;
    // Node reports one connection as an error for each address. Unlike errors share no cause.
    const [first, ...rest] = error.errors;
    return rest.every((each: Thrown) => each.code && each.code === first.code) ? first : undefined;
  });
}

/** An SDK's getter can throw, and that must not hide the error which it belongs to. */
export function guarded<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function fields(error: Thrown): Failure {
  if (typeof error !== "object" || error === null) return { message: String(error) };
  return (
    guarded(() => {
      if (isResponse(error)) return fromResponse(error);
      if (error.$metadata) return fromAws(error);
      if (typeof error.cmd === "string" || "stderr" in error) return fromProcess(error);
      if (typeof error.details === "string" && GRPC[error.code]) return fromGrpc(error);
      return fromHttp(error);
    }) ?? { message: guarded(() => text(error.message)) ?? "" }
  );
}

function fromResponse(response: Response): Failure {
  return {
    message: bodies.get(response) || response.statusText,
    status: errorStatus(response.status),
    headers: pairs(response.headers),
    // A POST that is answered "See Other" has done its work, and this answers the GET after it.
    resent: response.redirected,
  };
}

function fromAws(error: Thrown): Failure {
  const headers = pairs(error.$response?.headers);
  if (text(error.$metadata.requestId))
    headers.push(["x-amzn-requestid", error.$metadata.requestId]);
  return {
    message: text(error.message) ?? "",
    resent: error.$metadata.attempts > 1,
    status: errorStatus(error.$metadata.httpStatusCode),
    // A service's error is named by its code. The SDK also marks the network's errors as its own.
    code: text(error.$fault ? error.name : error.code),
    class: text(error.name),
    headers,
  };
}

function fromProcess(error: Thrown): Failure {
  // Its message begins with the command line, whose words are the user's and may be secret.
  const output =
    error.stderr ?? (error.cmd && error.message.replace(`Command failed: ${error.cmd}`, ""));
  return { message: String(output ?? "") };
}

function fromGrpc(error: Thrown): Failure {
  return { message: error.details, code: GRPC[error.code] };
}

/** Azure's, OCI's, Google's and Kubernetes' clients, HTTP libraries, and the system's errors. */
function fromHttp(error: Thrown): Failure {
  const { response } = error;
  const statuses = [error.status, error.statusCode, response?.status, response?.statusCode];
  const status = [...statuses, error.code].find(errorStatus);
  // A library's own code for "the server said no" is not the vendor's.
  const code = status && /^ERR_/.test(error.code) ? undefined : error.code;
  // axios keeps the request that was asked for in `config`, and the last one sent in `request`.
  const [first, last] = [error.config, error.request].map((it) => text(it?.method)?.toUpperCase());
  return {
    message: (status && body(error)) || (text(error.message) ?? ""),
    status,
    code: text(error.serviceCode) ?? text(code),
    class: error.name === "Error" ? text(error.constructor?.name) : text(error.name),
    headers: pairs(error.headers ?? response?.headers),
    request: text(error.operationName) ?? first ?? last ?? text(error.method),
    resent: first && last ? first !== last : response?.redirected === true,
  };
}

/** The response's body, which says more than the error's message and does not hold the URL. */
function body(error: Thrown): string | undefined {
  const { response } = error;
  for (const each of [bodies.get(response), error.body, response?.data, response?.body]) {
    if (text(each)) return each;
    if (each?.constructor === Object) return guarded(() => JSON.stringify(each));
  }
  return undefined;
}

function pairs(headers: Thrown): [string, string][] {
  if (typeof headers !== "object" || headers === null) return [];
  const entries: Thrown[] = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  return entries.filter(Array.isArray).map(([name, value]) => [String(name), String(value)]);
}

function errorStatus(value: Thrown): number | undefined {
  return Number.isInteger(value) && value >= 300 && value <= 599 ? value : undefined;
}

function text(value: unknown): string | undefined {
  return typeof value === "string" && value ? value : undefined;
}
