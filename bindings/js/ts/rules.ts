import { asString, checkOptions, typeName } from "./arguments.js";
import { type Engine, type Native, shared } from "./engine.js";
import { disk } from "./host.js";

type NativeRules = Native["Rules"]["prototype"];

/** A rule pack that cannot be used. */
export class PackError extends Error {
  override readonly name = "PackError";

  constructor(
    /** The name that the pack was loaded under. */
    readonly file: string,
    /** The line at fault, from 1. */
    readonly line: number,
    message: string,
  ) {
    super(`${file}:${line}: ${message}`);
  }
}

let loadedIn: (engine: Engine, rules: Rules) => NativeRules;

/** The built-in rules, with any packs laid over them. Immutable. */
export class Rules {
  #packs: { file: string; text: string }[] = [];
  // Each instance has its own copy, which goes when the instance or this object does.
  readonly #loaded = new WeakMap<Engine, NativeRules>();

  /** The built-in rules under these TOML files. A later file overrides an earlier one. */
  static load(...paths: string[]): Rules {
    const files = disk("give the pack's text to new Rules().withPack()");
    return paths.reduce(
      (rules, path) => rules.withPack(files.readText(path), { file: path }),
      new Rules(),
    );
  }

  /** These rules with the TOML `text` laid over them. Errors call it `file`. */
  withPack(text: string, options: { file?: string | undefined } = {}): Rules {
    checkOptions(options, ["file"]);
    const file = asString(options.file ?? "<pack>", "file");
    const rules = new Rules();
    rules.#packs = [...this.#packs, { file, text: asString(text, "a pack") }];
    rules.#load(shared());
    return rules;
  }

  #load(engine: Engine): NativeRules {
    const rules = engine.call((native) => native.Rules.builtin());
    for (const { file, text } of this.#packs) {
      const fault = engine.call(() => rules.add_pack(file, text));
      if (fault === undefined) continue;
      engine.free(rules);
      throw new PackError(file, fault.line, fault.message);
    }
    this.#loaded.set(engine, rules);
    return rules;
  }

  static {
    loadedIn = (engine, rules) => rules.#loaded.get(engine) ?? rules.#load(engine);
  }
}

const BUILTIN = new Rules();

export function asRules(rules: unknown): Rules {
  if (rules == null) return BUILTIN;
  if (rules instanceof Rules) return rules;
  throw new TypeError(`rules must be a Rules object, not ${typeName(rules)}`);
}

/** @internal The copy of `rules` in `engine`. It is shared, so it must not be freed. */
export function nativeRules(engine: Engine, rules: Rules | undefined): NativeRules {
  return loadedIn(engine, asRules(rules));
}
