/** The parts of a file system that unstick uses. */
export interface Disk {
  readText(path: string): string;
  readChunks(path: string): Iterable<Uint8Array>;
  /** The names of the files in a directory, or undefined if there is no such directory. */
  list(directory: string): string[] | undefined;
  exists(path: string): boolean;
  /** The real paths of a directory and then its parents. */
  ancestors(directory: string): string[];
  /** The unstick.toml that the environment names. */
  chosenConfig(): string | undefined;
  /** The absolute path without links, with `/` between its parts; undefined if nothing is there. */
  realPath(path: string): string | undefined;
}

/** What differs between runtimes. Each file in entry/ installs one. */
export interface Host {
  compile(): WebAssembly.Module;
  disk?: Disk;
  /** Work that is not given to `waitUntil` ends with the response. */
  needsWaitUntil?: boolean;
}

let host: Host;
let compiled: WebAssembly.Module | undefined;

export function install(given: Host): void {
  host = given;
}

/** The module, compiled when it is first needed. */
export function wasm(): WebAssembly.Module {
  compiled ??= host.compile();
  return compiled;
}

export function needsWaitUntil(): boolean {
  return host.needsWaitUntil === true;
}

/** The file system. `instead` says what to do in a runtime that has none. */
export function disk(instead: string): Disk {
  if (!host.disk) throw new TypeError(`this runtime has no file system: ${instead}`);
  return host.disk;
}
