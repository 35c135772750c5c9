/** Finds, before the apply, what will get stuck. */

import type {
  CheckOverrides,
  Fix,
  CheckResult as Report,
  Severity,
} from "../generated/boundary.js";
import { asString, asStrings, checkOptions, optionalString, typeName } from "./arguments.js";
import { type Content, pieces, type Source, streamed, transcoder } from "./bytes.js";
import { borrow, giveBack, type Native, shared } from "./engine.js";
import { disk } from "./host.js";
import { nativeRules, type Rules } from "./rules.js";
import { readSettings, type Settings } from "./settings.js";

export type { Finding, FixNote, Location } from "../generated/boundary.js";
export type { Fix, Report, Severity };

export interface CheckOptions<Plan = Content> {
  /** The root module's directory, on disk or else among `files`. */
  directory?: string | undefined;
  /** The text of each file by its path, in place of a disk. */
  files?: Readonly<Record<string, string>> | undefined;
  /** The output of `terraform show -json PLAN`. */
  plan?: Plan | undefined;
  /** The path of such output. */
  planFile?: string | undefined;
  /** The ids of checks that are off everywhere. */
  ignore?: readonly string[] | undefined;
  /** For a check's id, the addresses or paths at and beneath which it is off. */
  ignoreAt?: Readonly<Record<string, readonly string[]>> | undefined;
  /** The least severity that makes `fails` true; "warning" by default. */
  failOn?: Severity | undefined;
  rules?: Rules | undefined;
}

export type FixOptions = Pick<CheckOptions, "directory" | "files" | "ignore" | "ignoreAt">;

/** A configuration, plan or unstick.toml that cannot be checked. */
export class CheckError extends Error {
  override readonly name = "CheckError";
}

const KNOWN = ["directory", "files", "plan", "planFile", "ignore", "ignoreAt", "failOn", "rules"];

class Run {
  readonly #engine = borrow();
  readonly #utf8 = transcoder();
  readonly #checker: Native["Checker"]["prototype"];
  readonly #settings: Settings;

  constructor(readonly options: CheckOptions<unknown>) {
    validate(options);
    this.#settings = readSettings(options, (work) => this.#call(work));
    const rules = nativeRules(this.#engine, options.rules ?? this.#settings.rules());
    this.#checker = this.#call((native) => new native.Checker(rules));
  }

  /** Reads whatever does not have to be waited for. */
  load(): void {
    const { directory, files, plan, planFile } = this.options;
    if (files != null) this.#loadFiles(directory ?? ".", files);
    else if (directory != null) this.#loadDirectory(directory);
    // So that an empty plan is refused, and not taken for none.
    if (plan != null || planFile != null) this.push(new Uint8Array());
    if (planFile == null) return;
    for (const piece of disk("give its content as plan").readChunks(planFile)) this.push(piece);
  }

  push(piece: Uint8Array): void {
    const bytes = this.#utf8(piece);
    this.#call(() => this.#checker.push_plan(bytes));
  }

  finish(): Report {
    const overrides = this.#overrides();
    return this.#call(() => this.#checker.finish(overrides, Date.now() / 1000));
  }

  fix(): Fix {
    const overrides = this.#overrides();
    const done = this.#call(() => this.#checker.fix(overrides));
    const garbled = Object.keys(done.files).find((path) => done.files[path]?.includes("\ufffd"));
    if (garbled) throw new CheckError(`cannot rewrite ${garbled}: it is not valid UTF-8`);
    return done;
  }

  #overrides(): CheckOverrides[] {
    const { ignore, ignoreAt, failOn } = this.options;
    optionalString(failOn, "failOn");
    const places = Object.entries(ignoreAt ?? {}).map(([id, at]) => [
      id,
      asStrings(at, `ignoreAt's "${id}"`),
    ]);
    const given = {
      ignore: asStrings(ignore ?? [], "ignore"),
      ignoreAt: Object.fromEntries(places),
      failOn,
    };
    return [this.#settings.overrides, given];
  }

  free(): void {
    this.#engine.free(this.#checker);
    giveBack(this.#engine);
  }

  #loadFiles(root: string, files: Readonly<Record<string, string>>): void {
    for (const [path, text] of Object.entries(files)) this.#add(path, () => asString(text, path));
    this.#call(() => this.#checker.load(root));
  }

  #loadDirectory(root: string): void {
    const files = disk("give the configuration as files");
    if (!files.list(root)) throw new CheckError(`there is no directory ${root}`);
    for (let next: string | undefined = root; next !== undefined; ) {
      const directory: string = next;
      for (const name of files.list(directory) ?? []) {
        this.#add(name, () => files.readText(`${directory}/${name}`));
      }
      next = this.#call(() => this.#checker.supply(directory));
    }
  }

  #add(path: string, read: () => string): void {
    if (!this.#call((native) => native.Checker.reads(path))) return;
    const text = read();
    this.#call(() => this.#checker.add_file(path, text));
  }

  #call<T>(work: (native: Native) => T): T {
    return this.#engine.call(work, CheckError);
  }
}

function validate(options: CheckOptions<unknown>): void {
  checkOptions(options, KNOWN);
  const { directory, files, plan, planFile } = options;
  optionalString(directory, "directory");
  optionalString(planFile, "planFile");
  if ((directory ?? files ?? plan ?? planFile) == null) {
    throw new TypeError("there is nothing to check: give directory, files, plan or planFile");
  }
  if (plan != null && planFile != null) throw new TypeError("give plan or planFile, not both");
  if (files != null && typeName(files) !== "Object") {
    throw new TypeError(`files must be an object of paths and texts, not ${typeName(files)}`);
  }
}

/** Checks a configuration, a plan or both, under the configuration's unstick.toml if it has one. */
export function check(options: CheckOptions): Report {
  const run = new Run(options);
  try {
    run.load();
    if (options.plan != null) for (const piece of pieces(options.plan, "plan")) run.push(piece);
    return run.finish();
  } finally {
    run.free();
  }
}

/** `check`, with a plan that arrives over time. Only what the checks need of it is kept. */
export async function checkStream(options: CheckOptions<Source>): Promise<Report> {
  const run = new Run(options);
  try {
    run.load();
    if (options.plan != null) {
      for await (const piece of streamed(options.plan, "the plan")) run.push(piece);
    }
    return run.finish();
  } finally {
    run.free();
  }
}

/** Rewrites illegal destroy-time provisioners. It returns the new texts, and writes nothing. */
export function fix(options: FixOptions): Fix {
  checkOptions(options, ["directory", "files", "ignore", "ignoreAt"]);
  const run = new Run(options);
  try {
    run.load();
    return run.fix();
  } finally {
    run.free();
  }
}

/** A report as SARIF 2.1.0. */
export function toSarif(report: Report): string {
  const findings = [...report.findings];
  return shared().call((native) => native.to_sarif(findings));
}
