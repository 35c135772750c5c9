/** Requests to the host and to its storage. */

import { shared } from "../engine.js";
import { retry } from "../retry.js";
import { RequestError, RunTaskError } from "./errors.js";
import type { Job } from "./job.js";

const MOST_REDIRECTS = 5;
const JSON_API = "application/vnd.api+json";
/** Seconds to bear a failing download: a run is better off hearing of it than waiting. */
const DOWNLOAD_PATIENCE = 10;

export interface Outgoing {
  url: string;
  token?: string;
  method?: "PATCH" | "POST";
  body?: string;
}

export interface Answer {
  status: number;
  /** Whether it came from storage and not from the URL that was asked. */
  redirected: boolean;
  /** Throws unless the status is one of success. */
  expectOk(): void;
  chunks(): AsyncGenerator<Uint8Array<ArrayBuffer>, void>;
}

/** Makes requests for `job` until `signal` aborts. */
export class Client {
  constructor(
    readonly job: Job,
    readonly signal = job.signal,
    readonly silence = job.limits.silence,
  ) {}

  /** Repeats `attempt`, which must be safe to repeat, while its failure can heal. */
  async persist<T>(doing: string, attempt: () => Promise<T>, patience = DOWNLOAD_PATIENCE) {
    const { job, signal } = this;
    job.doing = doing;
    const once = () =>
      attempt().then(
        (value) => ({ value }),
        (error: unknown) => {
          // The words of any other error may be the user's, and must not be diagnosed.
          if (!(error instanceof RequestError)) return { error };
          job.doing = `${doing} (${error.message})`;
          job.log("warn", "request_failed", { doing, cause: error.message });
          throw error;
        },
      );
    const borne = { transient: patience, busy: patience, conflict: patience };
    const options = { idempotent: true, signal, patience: borne };
    const result = await retry(once, options).catch((error: unknown) => {
      throw error instanceof RequestError
        ? new RunTaskError(`${doing} failed: ${error.message}`)
        : error;
    });
    if ("error" in result) throw result.error;
    return result.value;
  }

  /** Sends one request and lets `read` at its answer. The connection is released afterwards. */
  async exchange<T>(outgoing: Outgoing, read: (answer: Answer) => T | Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    const controller = new AbortController();
    const forward = () => controller.abort(this.signal.reason);
    this.signal.addEventListener("abort", forward);
    const watch = <V>(pending: Promise<V>) => watched(pending, controller, this.silence);
    let release = () => Promise.resolve();
    try {
      const { response, redirected } = await this.#follow(outgoing, controller.signal, watch);
      const reader = response.body?.getReader();
      release = async () => reader?.cancel();
      return await read({
        status: response.status,
        redirected,
        expectOk() {
          if (!response.ok) throw RequestError.of(response);
        },
        async *chunks() {
          while (reader) {
            const { done, value } = await watch(reader.read());
            if (done) return;
            yield value;
          }
        },
      });
    } finally {
      this.signal.removeEventListener("abort", forward);
      release().catch(() => {});
    }
  }

  /** Redirects are followed by hand, so that no runtime's own rule can pass the token on. */
  async #follow(outgoing: Outgoing, signal: AbortSignal, watch: <V>(p: Promise<V>) => Promise<V>) {
    for (let hops = 0, next = outgoing; hops <= MOST_REDIRECTS; hops++) {
      const { url, token, method = "GET", body = null } = next;
      const headers = token ? { authorization: `Bearer ${token}`, "content-type": JSON_API } : {};
      const response = await watch(
        fetch(url, { method, headers, body, signal, redirect: "manual" }),
      );
      const location = response.headers.get("location");
      if (method !== "GET" || !location || response.status < 300 || response.status > 399) {
        return { response, redirected: hops > 0 };
      }
      response.body?.cancel().catch(() => {});
      next = { url: this.#storageLink(location, url) };
    }
    throw new RunTaskError("a download was redirected too many times");
  }

  #storageLink(location: string, base: string): string {
    const url = URL.canParse(location, base) ? new URL(location, base).href : "";
    const { origin } = this.job.pool.settings;
    if (shared().call((native) => native.task_may_follow(origin, url))) return url;
    throw new RunTaskError("a download was redirected to a link that is not HTTPS");
  }
}

/** `pending`, unless the other side stays silent for `seconds`. */
async function watched<T>(pending: Promise<T>, controller: AbortController, seconds: number) {
  const giveUp = () => controller.abort(RequestError.passing(`no answer in ${seconds} seconds`));
  const timer = setTimeout(giveUp, seconds * 1000);
  try {
    return await pending;
  } catch (error) {
    throw controller.signal.aborted ? controller.signal.reason : RequestError.network(error);
  } finally {
    clearTimeout(timer);
  }
}
