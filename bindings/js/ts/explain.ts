/** Every error in a log. */

import type { LogFinding, LogGroup } from "../generated/boundary.js";
import { checkOptions, optionalString } from "./arguments.js";
import { type Content, pieces, type Source, streamed, transcoder } from "./bytes.js";
import type { ClassifyOptions } from "./diagnose.js";
import { borrow, giveBack, type Native } from "./engine.js";
import { nativeRules } from "./rules.js";

export type { LogFinding, LogGroup };

/** Input that is no log, such as an empty file, an image or a plan. */
export class NotALog extends TypeError {
  override readonly name = "NotALog";
  /** Whether it is the JSON of a plan or a state. `check` reads the former. */
  isPlan = false;
}

class Scan {
  readonly #engine = borrow();
  readonly #utf8 = transcoder();
  readonly #scanner: Native["Scanner"]["prototype"];

  constructor(options: ClassifyOptions, grouped = false) {
    checkOptions(options, ["op", "rules"]);
    const op = optionalString(options.op, "op");
    const rules = nativeRules(this.#engine, options.rules);
    this.#scanner = this.#engine.call((native) => new native.Scanner(rules, op, grouped));
  }

  feed(piece: Uint8Array): LogFinding[] {
    const bytes = this.#utf8(piece);
    return this.#read(() => this.#scanner.feed(bytes));
  }

  finish(): LogFinding[] {
    return this.#read(() => this.#scanner.finish());
  }

  groups(): LogGroup[] {
    return this.#engine.call(() => this.#scanner.groups());
  }

  #read(step: () => LogFinding[]): LogFinding[] {
    try {
      return this.#engine.call(step, NotALog);
    } catch (error) {
      if (error instanceof NotALog) error.isPlan = this.#engine.call(() => this.#scanner.is_plan());
      throw error;
    }
  }

  free(): void {
    this.#engine.free(this.#scanner);
    giveBack(this.#engine);
  }
}

/** Every error in `log`. `op` stands in wherever the log does not show which call failed. */
export function explain(log: Content, options: ClassifyOptions = {}): LogFinding[] {
  const scan = new Scan(options);
  try {
    const found = Array.from(pieces(log, "the log"), (piece) => scan.feed(piece));
    return [...found, scan.finish()].flat();
  } finally {
    scan.free();
  }
}

/** `explain` for a log of any size, in constant memory. Each error comes as soon as it ends. */
export async function* explainStream(
  log: Source,
  options: ClassifyOptions = {},
): AsyncGenerator<LogFinding, void> {
  const scan = new Scan(options);
  try {
    for await (const piece of streamed(log, "the log")) yield* scan.feed(piece);
    yield* scan.finish();
  } finally {
    scan.free();
  }
}

/** `explainStream`, with the repeats of each error gathered as the command gathers them. */
export async function explainGroups(
  log: Source,
  options: ClassifyOptions = {},
): Promise<LogGroup[]> {
  const scan = new Scan(options, true);
  try {
    for await (const piece of streamed(log, "the log")) scan.feed(piece);
    scan.finish();
    return scan.groups();
  } finally {
    scan.free();
  }
}
