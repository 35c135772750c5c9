/** The questions that rules answer about one error or state. */

import type { Failure } from "../generated/boundary.js";
import { asFlag, asString, checkOptions, optionalString } from "./arguments.js";
import { shared } from "./engine.js";
import { describe, readBodies } from "./failure.js";
import type { Decision, Diagnosis, Intent, Op } from "./records.js";
import { nativeRules, type Rules } from "./rules.js";

export interface ClassifyOptions {
  /** The call that failed. */
  op?: Op | undefined;
  rules?: Rules | undefined;
}

export interface ResendOptions extends ClassifyOptions {
  /** Sending the call twice does no more than sending it once. */
  idempotent?: boolean | undefined;
}

function failureOf(error: unknown): Failure {
  return describe(error instanceof Uint8Array ? new TextDecoder().decode(error) : error);
}

/**
 * What an error means: its text, an `Error` with its causes, an SDK's error, or a `Response`.
 * A `Response` is judged by its status and headers; `classifyResponse` reads its body too.
 */
export function classify(error: unknown, options: ClassifyOptions = {}): Diagnosis {
  checkOptions(options, ["op", "rules"]);
  const op = optionalString(options.op, "op");
  const failure = failureOf(error);
  const engine = shared();
  const rules = nativeRules(engine, options.rules);
  return engine.call(() => rules.classify(failure, op));
}

/** `classify`, with the start of the response's body. The body can still be read afterwards. */
export async function classifyResponse(
  response: Response,
  options: ClassifyOptions = {},
): Promise<Diagnosis> {
  await readBodies(response);
  return classify(response, options);
}

/** Whether the call that threw `error` is both worth repeating and safe to repeat. */
export function mayResend(error: unknown, options: ResendOptions = {}): boolean {
  checkOptions(options, ["op", "idempotent", "rules"]);
  const op = optionalString(options.op, "op");
  const idempotent = asFlag(options.idempotent, "idempotent");
  const failure = failureOf(error);
  const engine = shared();
  const rules = nativeRules(engine, options.rules);
  return engine.call(() => rules.may_resend(failure, op, idempotent));
}

/** What `state` permits for `resource`: a table's name, or a Terraform or Pulumi type. */
export function decide(
  resource: string,
  state: string,
  intent: Intent,
  options: { rules?: Rules | undefined } = {},
): Decision {
  checkOptions(options, ["rules"]);
  asString(resource, "resource");
  asString(state, "state");
  asString(intent, "intent");
  const engine = shared();
  const rules = nativeRules(engine, options.rules);
  return engine.call(() => rules.decide(resource, state, intent));
}
