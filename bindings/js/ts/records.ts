/** The records that users see. Their declarations are generated from the Rust types. */

import type * as Rust from "../generated/boundary.js";

export type {
  Action,
  Decision,
  Diagnosis,
  Effect,
  Intent,
  Kind,
  Op,
  Stop,
} from "../generated/boundary.js";

/** The result of an operation. */
export interface Outcome extends Omit<Rust.Outcome, "failure"> {}

/** The outcome of a create that made something. */
export interface Created extends Outcome {
  id: string;
}
