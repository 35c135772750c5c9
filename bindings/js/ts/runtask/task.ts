/** Checks one stage of one run, and calls back whatever happens. */

import type { TaskRequest, TaskResult } from "../../generated/boundary.js";
import { type Native, shared } from "../engine.js";
import { nativeRules } from "../rules.js";
import { causeOf, RequestError, RunTaskError } from "./errors.js";
import { type Answer, Client } from "./http.js";
import type { Job, NativeCall } from "./job.js";
import { gunzip, NotGzip } from "./streams.js";

interface Checking {
  inspection: Native["Inspection"]["prototype"];
  call: NativeCall;
  /** For a call that can take memory. It returns whether there is more to do. */
  grow(step: () => boolean): boolean;
}

/** What became of a callback, as the log calls it. */
type Delivery = "result" | "already_final" | "unconfirmed";

export interface Task extends TaskRequest {
  request: Uint8Array;
}

/** The task in a signed request, or undefined for the registration probe. */
export function readTask(origin: string, request: Uint8Array): Task | undefined {
  const task = shared().call((native) => native.task_read(origin, request), RunTaskError);
  return task && { ...task, request };
}

/** Resolves once the host has a final result. */
export async function runTask(job: Job, task: Task): Promise<void> {
  const result = await inspect(job, task).catch((error: unknown) => {
    const cause = causeOf(error);
    job.log("error", "unchecked", { cause });
    return shared().call((native) => native.task_unchecked(cause));
  });
  await callBack(job, task, result);
}

function inspect(job: Job, task: Task): Promise<TaskResult> {
  const { rules, origin, policy } = job.pool.settings;
  return job.work(async (engine, call) => {
    const known = nativeRules(engine, rules);
    const inspection = call((n) => new n.Inspection(known, origin, policy, task.request));
    const grow = (step: () => boolean) => {
      const more = job.withinMemory(engine, step);
      if (call(() => inspection.is_large())) job.becomeLarge();
      return more;
    };
    try {
      for (let index = 0; await download(job, task, { inspection, call, grow }, index); index++) {
        job.doing = "checking";
        while (grow(() => inspection.digest())) await job.breathe();
      }
      return call(() => inspection.finish(Date.now() / 1000));
    } finally {
      engine.free(inspection);
    }
  });
}

/** Streams the download at `index` into the inspection; false if there is no such download. */
async function download(job: Job, task: Task, into: Checking, index: number): Promise<boolean> {
  const { inspection, call, grow } = into;
  const begin = () => call(() => inspection.begin(index));
  const next = begin();
  if (next === undefined) return false;
  const { source, url } = next;

  async function read(answer: Answer): Promise<void> {
    if (answer.status === 404 && !answer.redirected) return call(() => inspection.absent());
    if (answer.status === 204) throw RequestError.passing("it is not finished");
    answer.expectOk();
    begin();
    const raw = answer.chunks();
    for await (const chunk of source === "plan" ? raw : gunzip(raw, job.limits.gzipStep << 10)) {
      if (!grow(() => inspection.push(chunk))) return;
      await job.breathe(chunk.length);
    }
  }

  const client = new Client(job);
  const attempt = () => client.exchange({ url, token: task.token }, read);
  await client.persist(`downloading the ${source}`, attempt).catch((error: unknown) => {
    if (!(error instanceof NotGzip)) throw error;
    call(() => inspection.not_gzip());
  });
  return true;
}

async function callBack(job: Job, task: Task, result: TaskResult) {
  const { status, message, body: full, bareBody: bare } = result;
  // Not the job's own signal: a job that was cut short must still report.
  const signal = AbortSignal.timeout(Math.max(job.expires - Date.now(), 1000));
  const client = new Client(job, signal, job.limits.silence / 2);
  /** Whether an earlier try may have been stored although it failed. */
  let inDoubt = false;
  const send = (body: string) => {
    const outgoing = { url: task.callbackUrl, token: task.token, method: "PATCH", body } as const;
    return client.exchange(outgoing, (answer): Promise<Delivery> | Delivery => {
      if ([400, 413, 422].includes(answer.status) && body !== bare) {
        job.log("warn", "outcomes_refused");
        return send(bare);
      }
      // The API documents no answer for a result that is final already. It has 422 for a status
      // that it does not accept and 401 for a token that it does not; go-tfe's schema has 409.
      if (answer.status === 409) return "already_final";
      if (inDoubt && [401, 422].includes(answer.status)) return "unconfirmed";
      answer.expectOk();
      return "result";
    });
  };
  const attempt = () =>
    send(full).catch((error: unknown) => {
      inDoubt ||= error instanceof RequestError && error.status >= 500;
      throw error;
    });
  const delivery = await client
    .persist("calling back", attempt, job.limits.report)
    .catch((error: unknown) => {
      throw signal.aborted ? new RunTaskError(`time ran out while ${job.doing}`) : error;
    });
  job.log(delivery === "unconfirmed" ? "warn" : "info", delivery, { status, message });
}
