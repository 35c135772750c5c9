/** The run task's routes: it verifies a delivery, acknowledges it, and works on it afterwards. */

import { shared } from "../engine.js";
import { needsWaitUntil } from "../host.js";
import { causeOf, RunTaskError } from "./errors.js";
import { Job, WorkPool } from "./job.js";
import { Jobs } from "./jobs.js";
import { commentOn } from "./notification.js";
import { type RunTaskOptions, type Settings, settle } from "./settings.js";
import { Verifier } from "./signature.js";
import { gather } from "./streams.js";
import { readTask, runTask } from "./task.js";

/** A request is about 2 KB, plus the run's message. */
const LARGEST_REQUEST = 256 << 10;

interface Context {
  waitUntil?(work: Promise<unknown>): void;
}

/** A standard fetch handler. On Workers it must get `context`, which keeps its work alive. */
export interface RunTask {
  (request: Request, env?: unknown, context?: Context): Promise<Response>;
  /**
   * Refuses new runs, and resolves once those under way have their results. Any that are not
   * checked within `grace` seconds are told of the shutdown.
   */
  close(grace?: number): Promise<void>;
}

/** The work that a delivery asks for. */
interface Work {
  /** The same for a redelivery. */
  key: string;
  fields: Record<string, string>;
  run(job: Job): Promise<void>;
}

interface Route {
  header: string;
  verifier: Verifier;
  /** Whether HCP Terraform promises to send a refused request again, perhaps to another replica. */
  isRedelivered: boolean;
  read(body: Uint8Array): Work | undefined;
}

/** An HCP Terraform run task. It throws if `hmacKey` is missing or another option is wrong. */
export function createRunTask(options: RunTaskOptions): RunTask {
  const service = new Service(settle(options));
  const handler = (request: Request, _env?: unknown, context?: Context) =>
    service.handle(request, context);
  return Object.assign(handler, { close: (grace = 20) => service.jobs.close(grace) });
}

function taskRoute({ hmacKey, origin }: Settings): Route {
  return {
    header: "x-tfc-task-signature",
    verifier: new Verifier(hmacKey),
    isRedelivered: true,
    read(body) {
      const task = readTask(origin, body);
      if (!task) return undefined;
      const fields = { run: task.run, stage: task.stage, result: task.id };
      return { key: `${task.id} ${task.callbackUrl}`, fields, run: (job) => runTask(job, task) };
    },
  };
}

function notificationRoute(secrets: NonNullable<Settings["notifications"]>): Route {
  return {
    header: "x-tfe-notification-signature",
    verifier: new Verifier(secrets.hmacKey),
    isRedelivered: false,
    read(body) {
      const run = shared().call((native) => native.errored_run(body), RunTaskError);
      if (!run) return undefined;
      return { key: run, fields: { run }, run: (job) => commentOn(job, run, secrets.apiToken) };
    },
  };
}

class Service {
  readonly jobs = new Jobs();
  readonly #pool: WorkPool;
  readonly #tasks: Route;
  readonly #notifications: Route | undefined;

  constructor(readonly settings: Settings) {
    this.#pool = new WorkPool(settings);
    this.#tasks = taskRoute(settings);
    this.#notifications = settings.notifications && notificationRoute(settings.notifications);
  }

  async handle(request: Request, context: Context | undefined): Promise<Response> {
    // By the last part of the path, so that the handler can be mounted under any prefix.
    const name = new URL(request.url).pathname.split("/").findLast(Boolean);
    if (name === "healthz") return this.jobs.closing ? reply(503, "closing") : reply(200, "ok");
    if (request.method !== "POST") return reply(405, "expected POST", { allow: "POST" });
    const route = name === "notifications" ? this.#notifications : this.#tasks;
    if (!route) return this.#refuse(404, "notifications are not turned on");
    // Otherwise a run would be acknowledged and never answered. This fails the registration too.
    if (needsWaitUntil() && !context?.waitUntil) {
      return this.#refuse(500, "on Workers, the handler must be given (request, env, context)");
    }
    try {
      return await this.#receive(route, request, context);
    } catch (error) {
      return this.#refuse(error instanceof RunTaskError ? 400 : 500, causeOf(error));
    }
  }

  async #receive(route: Route, request: Request, context: Context | undefined): Promise<Response> {
    const body = await readBody(request);
    if (!body) return this.#refuse(413, `the body is larger than ${LARGEST_REQUEST >> 10} KiB`);
    if (!(await route.verifier.verify(request.headers.get(route.header), body))) {
      return this.#refuse(401, `${route.header} is missing or does not match the HMAC key`);
    }
    this.#pool.priority.noteDelivery();
    const work = route.read(body);
    if (!work || this.jobs.knows(work.key)) {
      this.settings.log({ level: "info", event: work ? "repeated" : "verified", ...work?.fields });
      return reply(200, "ok");
    }
    if (!this.jobs.hasRoom(route.isRedelivered)) {
      const cause = "shutting down, or too many runs are waiting";
      if (!route.isRedelivered) {
        this.settings.log({ level: "error", event: "gave_up", ...work.fields, cause });
      }
      return this.#refuse(503, cause);
    }
    const job = new Job(this.#pool, work.fields, Boolean(context?.waitUntil));
    job.log("info", "accepted");
    const done = this.jobs.start(work.key, job, () => work.run(job));
    context?.waitUntil?.(done);
    return reply(200, "ok");
  }

  #refuse(status: number, cause: string): Response {
    this.settings.log({ level: "warn", event: "refused", status, cause });
    return reply(status, cause);
  }
}

async function readBody(request: Request): Promise<Uint8Array<ArrayBuffer> | undefined> {
  if (Number(request.headers.get("content-length")) > LARGEST_REQUEST) return undefined;
  // Cancelling would close the connection before the refusal is sent.
  const chunks = request.body?.values({ preventCancel: true }) ?? [];
  return gather(chunks, LARGEST_REQUEST).catch(() => {
    throw new RunTaskError("the body could not be read");
  });
}

function reply(status: number, text: string, headers: Record<string, string> = {}): Response {
  return new Response(`${text}\n`, { status, headers });
}
