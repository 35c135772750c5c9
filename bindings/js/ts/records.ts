/** What went wrong. */
export type Kind =
  | "throttled"
  | "transient"
  | "busy"
  | "conflict"
  | "propagation"
  | "in_use"
  | "capacity"
  | "stale_credentials"
  | "already_exists"
  | "not_found"
  | "wait_timeout"
  | "failed_state"
  | "quota"
  | "denied"
  | "invalid"
  | "unknown";

/** The call that failed. */
export type Op = "create" | "update" | "delete" | "read" | "init";

/** Whether a failed call changed anything. */
export type Effect = "refused" | "may_have_happened";

/** The right response to an error. It is advice: only an operation decides to resend. */
export type Action = "retry" | "wait" | "refresh" | "drain" | "adopt" | "inspect" | "done" | "stop";

/** What a caller means to do with a resource. */
export type Intent = "create" | "update" | "delete" | "use";

/** What a state permits for an intent. */
export type Decision = "proceed" | "wait" | "force" | "done" | "fail";

/** What an error means, and what to do about it. */
export interface Diagnosis {
  kind: Kind;
  /** Whether the same call can succeed later. This alone never permits a resend. */
  healable: boolean;
  effect: Effect;
  action: Action;
  /** Seconds that the server asked the caller to wait. */
  retryAfter: number | null;
  /** The HTTP status, given or found in the text. */
  status: number | null;
  /** The vendor's error code, given or found in the text. */
  code: string | null;
  /** The id that the vendor's support asks for. */
  requestId: string | null;
  /** The Terraform address or Pulumi URN. */
  address: string | null;
  /** Cloud ids that the error names. */
  resources: string[];
  /** The dependents that block a delete. */
  blockers: string[];
  zones: string[];
  /** The id of the rule that fired. */
  rule: string | null;
  /** The rule's own words that matched; never free text from the error. */
  evidence: string | null;
  /** One line that a person can act on. */
  remedy: string;
}

/** Why an operation stopped short of its goal. */
export type Stop =
  | "permanent"
  | "deadline"
  | "unsafe_to_resend"
  | "state"
  | "blocked"
  | "not_ours"
  | "credentials"
  | "missing"
  | "no_evidence"
  | "resent"
  | "not_saved"
  | "bad_answer"
  | "interrupted";

/** The result of an operation. */
export interface Outcome {
  status: "done" | "partial" | "unverified" | "failed";
  stop: Stop | null;
  /** The ending in one sentence. It holds no text of the error. */
  summary: string;
  /** The id of our resource. Never that of something which is not ours. */
  id: string | null;
  /** The id of what holds the name, when the stop is `not_ours`. */
  existing: string | null;
  /** The last state seen. */
  state: string | null;
  /** Zones or parts that are not there yet. */
  pending: string[];
  /** Dependents that are in the way. */
  blockers: string[];
  /** Where the create was last sent. */
  placement: string | null;
  /** Whether the resource was found and taken over after a failed create. */
  adopted: boolean;
  /** The diagnosis behind the stop, or of the last error that was healed. */
  diagnosis: Diagnosis | null;
  /** How many times the call was sent. */
  attempts: number;
  /** Seconds that the operation took. */
  elapsed: number;
}

/** The outcome of a create that made something. */
export interface Created extends Outcome {
  id: string;
}
