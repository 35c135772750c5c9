// A simulated HCP Terraform and its storage service, on loopback. Whatever breaks the documented
// contract is refused as the real API would refuse it, and is listed in `violations`.

import { createHmac, randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { faultsOfCallback } from "./schema.js";

export const HMAC_KEY = "the task's key";
export const NOTIFICATION_KEY = "the notification's key";
export const API_TOKEN = "team.atlasv1.SECRET-api";
const JSON_API = "application/vnd.api+json";
/** Less than the service asks for, as storage may answer with less. */
const LOG_PAGE = 700;

const unique = (prefix) => `${prefix}-${randomBytes(8).toString("hex")}`;
export const sign = (key, body) => createHmac("sha512", key).update(body).digest("hex");

export async function listen(handler) {
  const server = createServer({ keepAliveTimeout: 120_000 }, handler).listen(0, "127.0.0.1");
  // As a provider's proxy it lets nothing out. A refusal is final, but a closed socket is retried.
  server.on("connect", (_, socket) => socket.on("error", () => {}).end("HTTP/1.1 403 No\r\n\r\n"));
  await once(server, "listening");
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

function send(response, status, document) {
  response
    .writeHead(status, { "content-type": JSON_API })
    .end(document && JSON.stringify(document));
}

/** Faults, for a run's `faults`: lists by request (plan, planFile, callback…), used up in order. */
export const refuse = (status, headers) => (response) => response.writeHead(status, headers).end();
export const hang = () => {};
export const drop = (response) => response.destroy();
export const loseAnswer = (response, proceed) => {
  response.end = () => response.destroy();
  proceed();
};
export const always = (fault) => Array(1000).fill(fault);

class Run extends EventEmitter {
  id = unique("run");
  resultId = unique("taskrs");
  token = unique("task.atlasv1.SECRET");
  code = unique("SECRET-code");
  /** The name of each request that was made about this run. */
  requests = [];
  /** Every callback that was accepted. */
  results = [];
  comments = [];

  constructor(options) {
    super();
    Object.assign(this, { stage: "post_plan", outcomes: true, faults: {} }, options);
  }

  async until(condition) {
    while (!condition()) await once(this, "change");
  }

  async result() {
    await this.until(() => this.results.length > 0);
    const { attributes, relationships } = this.results[0].data;
    const outcomes = relationships?.outcomes.data.map((each) => each.attributes) ?? [];
    return { ...attributes, outcomes };
  }

  count(name) {
    return this.requests.filter((each) => each === name).length;
  }
}

export class Hcp {
  violations = [];
  #runs = new Map();

  static async start() {
    const hcp = new Hcp();
    hcp.api = await listen((...exchange) => hcp.#serve(hcp.#apiRoute, ...exchange));
    hcp.storage = await listen((...exchange) => hcp.#serve(hcp.#storageRoute, ...exchange));
    hcp.url = hcp.api.url;
    return hcp;
  }

  close() {
    this.api.close();
    this.storage.close();
  }

  /** `{stage, configuration, plan, directory, outcomes, faults}`, or `{failed, log, comments}`. */
  run(options) {
    const run = new Run(options);
    this.#runs.set(run.id, run);
    return run;
  }

  payload(run) {
    const api = `${this.url}/api/v2`;
    return {
      payload_version: 1,
      stage: run.stage,
      access_token: run.token,
      capabilities: { outcomes: run.outcomes },
      configuration_version_id: `cv-${run.id}`,
      configuration_version_download_url: run.configuration
        ? `${api}/configuration-versions/cv-${run.id}/download`
        : null,
      is_speculative: false,
      organization_name: "example",
      run_app_url: `${this.url}/app/example/web/runs/${run.id}`,
      run_created_at: new Date().toISOString(),
      run_created_by: "ci",
      run_id: run.id,
      run_message: "Queued via the API ✓",
      task_result_callback_url: `${api}/task-results/${run.id}/callback?url_code=${run.code}`,
      task_result_enforcement_level: "mandatory",
      task_result_id: run.resultId,
      vcs_branch: null,
      vcs_commit_url: null,
      vcs_pull_request_url: null,
      vcs_repo_url: null,
      workspace_app_url: `${this.url}/app/example/web`,
      workspace_id: "ws-1",
      workspace_name: "web",
      workspace_working_directory: run.directory ?? null,
      ...(run.stage !== "pre_plan" && {
        plan_json_api_url: `${api}/plans/plan-${run.id}/json-output`,
      }),
    };
  }

  /** Sends the run's request, with `changes` to its payload, and returns the status. */
  deliver(url, run, changes = {}, key = HMAC_KEY) {
    const body = JSON.stringify({ ...this.payload(run), ...changes });
    return post(url, body, { "x-tfc-task-signature": key && sign(key, body) });
  }

  notify(url, run, { trigger = "run:errored", status = "errored", key = NOTIFICATION_KEY } = {}) {
    const body = JSON.stringify({
      payload_version: 1,
      notification_configuration_id: "nc-1",
      run_id: run?.id ?? null,
      run_url: run ? `${this.url}/app/example/web/runs/${run.id}` : null,
      run_message: run && "Queued via the API ✓",
      run_created_at: run && new Date().toISOString(),
      run_created_by: run && "ci",
      workspace_id: "ws-1",
      workspace_name: "web",
      project_id: "prj-1",
      project_name: "default",
      organization_name: "example",
      notifications: [
        {
          message: "Run Errored",
          trigger,
          run_status: run && status,
          run_updated_at: run && new Date().toISOString(),
          run_updated_by: run && "ci",
        },
      ],
    });
    return post(`${url}/notifications`, body, { "x-tfe-notification-signature": sign(key, body) });
  }

  async #serve(route, request, response) {
    const url = new URL(request.url, this.url);
    const body = await buffer(request).catch(() => null);
    if (!body) return;
    const run = this.#runs.get(/run-[0-9a-f]{16}/.exec(url.pathname)?.[0]);
    const violate = (status, what) => {
      this.violations.push(`${request.method} ${url.pathname}: ${what}`);
      send(response, status, { errors: [{ status: String(status), title: what }] });
    };
    const found = run && route.call(this, { request, response, url, body, run, violate });
    if (!found) return violate(404, "no such route");
    const [name, token, proceed] = found;
    if (request.headers.authorization !== (token && `Bearer ${token}`)) {
      return violate(401, token ? "the wrong token" : "a token was sent to storage");
    }
    if (body.length > 0 && request.headers["content-type"] !== JSON_API) {
      return violate(415, "the wrong content type");
    }
    run.requests.push(name);
    const finish = () => {
      proceed();
      run.emit("change");
    };
    (run.faults[name]?.shift() ?? finish)(response, finish);
    run.emit("change");
  }

  #link(run, name) {
    return `${this.storage.url}/v1/object/${run.id}/SECRET-link/${name}`;
  }

  #apiRoute(call) {
    const { request, response, url, run } = call;
    const redirect = (status, name) => () =>
      response.writeHead(status, { location: this.#link(run, name) }).end();
    return {
      "GET /api/v2/configuration-versions/cv-ID/download": [
        "configuration",
        run.token,
        redirect(302, "configuration"),
      ],
      "GET /api/v2/plans/plan-ID/json-output": ["plan", run.token, redirect(307, "plan")],
      "PATCH /api/v2/task-results/ID/callback": ["callback", run.token, () => callback(call)],
      "GET /api/v2/runs/ID": ["run", API_TOKEN, () => showRun(call, this.#link(run, "log"))],
      "GET /api/v2/runs/ID/comments": ["list", API_TOKEN, () => listComments(call)],
      "POST /api/v2/runs/ID/comments": ["comment", API_TOKEN, () => addComment(call)],
    }[`${request.method} ${url.pathname.replace(run.id, "ID")}`];
  }

  #storageRoute(call) {
    const { response, url, run } = call;
    const name = url.pathname.split("/").at(-1);
    if (name === "log") return ["log", undefined, () => readLog(call)];
    return run[name] && [`${name}File`, undefined, () => response.end(run[name])];
  }
}

export async function post(url, body, headers) {
  const all = { "content-type": "application/json", ...headers };
  const response = await fetch(url, { method: "POST", body, headers: all, duplex: "half" });
  await response.arrayBuffer();
  return response.status;
}

function callback({ response, url, body, run, violate }) {
  if (url.searchParams.get("url_code") !== run.code) return violate(401, "the URL was changed");
  const document = JSON.parse(body);
  const faults = faultsOfCallback(document, run.outcomes);
  if (faults.length > 0) return violate(422, faults.join("; "));
  // Of the documented answers (200, 401 and 422), this is the one for a status that is not accepted.
  if (run.results.length > 0) return send(response, 422, { errors: [{ status: "422" }] });
  if (document.data.attributes.status !== "running") run.results.push(document);
  send(response, 200);
}

function showRun({ response, url, run }, link) {
  const phase = (type, status) => ({
    id: `${type}-1`,
    type,
    attributes: { status, "log-read-url": status === "errored" ? link : `${link}-of-another` },
  });
  const phases = {
    plan: phase("plans", run.failed === "plan" ? "errored" : "finished"),
    apply: phase("applies", run.failed === "apply" ? "errored" : "unreachable"),
  };
  const included = url.searchParams.get("include")?.split(",");
  send(response, 200, {
    data: { id: run.id, type: "runs", attributes: { status: "errored" } },
    included: included?.map((name) => phases[name]),
  });
}

function readLog({ response, url, run, violate }) {
  const [limit, offset] = ["limit", "offset"].map((name) => url.searchParams.get(name));
  if (limit === null || offset === null) return violate(400, "no limit or offset");
  response.end(run.log.subarray(+offset, +offset + Math.min(+limit, run.logPage ?? LOG_PAGE)));
}

function listComments({ response, url, run }) {
  const number = Number(url.searchParams.get("page[number]") ?? 1);
  const size = Math.min(Number(url.searchParams.get("page[size]") ?? 20), 100);
  const page = run.comments.slice((number - 1) * size, number * size);
  send(response, 200, {
    data: page.map((body, index) => ({
      id: `wsc-${index}`,
      type: "comments",
      attributes: { body },
    })),
    meta: { pagination: { "next-page": number * size < run.comments.length ? number + 1 : null } },
  });
}

function addComment({ response, body, run, violate }) {
  const { data } = JSON.parse(body);
  if (data?.type !== "comments" || !data.attributes?.body) return violate(422, "not a comment");
  run.comments.push(data.attributes.body);
  send(response, 201, { data: { id: "wsc-new", ...data } });
}
