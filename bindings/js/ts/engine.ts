/** Instances of the WebAssembly module, and what happens when one crashes. */

import { glue, type Native } from "../generated/glue.js";
import { wasm } from "./host.js";
import { fromJson, toJson } from "./json.js";

export type { Native };

/** WebAssembly memory never shrinks, so an instance that has grown past this is not kept. */
const KEPT_BYTES = 16 << 20;

/** A finaliser that ran in a crashed instance could throw where nothing can catch it. */
function registryUnless(crashed: () => boolean): unknown {
  if (typeof FinalizationRegistry === "undefined") return undefined;
  return class extends FinalizationRegistry<number> {
    constructor(finalise: (pointer: number) => void) {
      super((pointer) => crashed() || finalise(pointer));
    }
  };
}

/** A bug in the Rust code. */
export class Panic extends Error {
  constructor(
    /** The file, line and column. Unlike the message, it can hold none of the input. */
    readonly location: string,
    message: string,
  ) {
    super(`unstick hit a bug, which does not affect later calls: ${message} (at ${location})`);
  }
}

/** One instance, with its own memory. */
export class Engine {
  #panic: Panic | undefined;
  readonly #imports = {
    fromJson,
    toJson,
    panicked: (location: string, message: string) => {
      this.#panic = new Panic(location, message);
    },
  };
  readonly native: Native = glue(
    this.#imports,
    registryUnless(() => this.#crashed),
  );
  readonly #memory = this.native.initSync({ module: wasm() }).memory;
  #crashed = false;

  /** After a panic, or running out of memory or stack, nothing in the instance can be trusted. */
  get crashed(): boolean {
    return this.#crashed;
  }

  get reusable(): boolean {
    return !this.#crashed && this.#memory.buffer.byteLength <= KEPT_BYTES;
  }

  /** Runs `work`, which may only call the instance. Input that Rust refuses throws `Refusal`. */
  call<T>(work: (native: Native) => T, Refusal: new (message: string) => Error = TypeError): T {
    try {
      return work(this.native);
    } catch (thrown) {
      if (typeof thrown === "string") throw new Refusal(thrown);
      this.#crashed = true;
      if (this.#panic) throw this.#panic;
      throw new Error("unstick ran out of memory or hit a bug; later calls are not affected", {
        cause: thrown,
      });
    }
  }

  free(object: { free(): void } | undefined): void {
    if (!this.#crashed) object?.free();
  }
}

let current: Engine | undefined;
let idle: Engine | undefined;

/** The instance for small jobs. */
export function shared(): Engine {
  if (!current?.reusable) current = new Engine();
  return current;
}

/** An instance for one log or plan alone, whose crash or growth touches no other job. */
export function borrow(): Engine {
  const engine = idle ?? new Engine();
  idle = undefined;
  return engine;
}

export function giveBack(engine: Engine): void {
  if (engine.reusable) idle = engine;
}
