/** What a configuration's unstick.toml says of checks. */

import type { CheckOverrides } from "../generated/boundary.js";
import type { Native } from "./engine.js";
import { disk } from "./host.js";
import { Rules } from "./rules.js";

export interface Settings {
  overrides: CheckOverrides;
  /** Loads the packs that it lists. */
  rules(): Rules | undefined;
}

interface Place {
  directory?: string | undefined;
  files?: Readonly<Record<string, string>> | undefined;
}

type NativeCall = <T>(work: (native: Native) => T) => T;

const tidy = (path: string) => path.replace(/(?<=^|\/)\.?\//g, "");

/** An unstick.toml, and the files around it. */
interface Located {
  file: string;
  read(path: string): string;
  /** The absolute path without links; undefined if nothing is there. */
  realPath(path: string): string | undefined;
}

const beside = (file: string, path: string) => file.replace(/[^\\/]*$/, () => path);

function find(call: NativeCall, ancestors: string[], exists: (path: string) => boolean) {
  const holds = (depth: number, name: string) => exists(`${ancestors[depth]}/${name}`);
  const depth = call((native) => native.find_settings({ holds }, ancestors.length));
  return depth === undefined ? undefined : `${ancestors[depth]}/unstick.toml`;
}

function onDisk(call: NativeCall, directory: string): Located | undefined {
  const files = disk("give the configuration as files");
  const file = files.chosenConfig() ?? find(call, files.ancestors(directory), files.exists);
  if (file === undefined) return undefined;
  return { file, read: files.readText, realPath: files.realPath };
}

function among(
  call: NativeCall,
  files: Readonly<Record<string, string>>,
  directory: string,
): Located | undefined {
  const texts = new Map(Object.entries(files).map(([path, text]) => [tidy(path), text]));
  const parts = directory.split("/");
  const above = parts.map((_, at) => parts.slice(0, parts.length - at).join("/"));
  // The files stand for one repository, whether or not its `.git` is among them.
  const exists = (path: string) => tidy(path) === ".git" || texts.has(tidy(path));
  const found = find(call, [...above, "."], exists);
  const file = found && tidy(found);
  if (file === undefined) return undefined;
  return {
    file,
    read(path) {
      const text = texts.get(tidy(path));
      if (text !== undefined) return text;
      throw new Error(`unstick.toml lists ${path}, which is not among files`);
    },
    realPath(path) {
      const prefix = tidy(`${path}/`);
      const exists = [...texts.keys()].some((each) => `${each}/`.startsWith(prefix));
      return exists ? `/${prefix}` : undefined;
    },
  };
}

export function readSettings({ directory, files }: Place, call: NativeCall): Settings {
  const found =
    files != null
      ? among(call, files, directory ?? ".")
      : directory != null && onDisk(call, directory);
  if (!found) return { overrides: {}, rules: () => undefined };
  const { file, read, realPath } = found;
  const text = read(file);
  const { overrides, packs } = call((native) =>
    native.settings(file, text, beside(file, "."), directory ?? ".", { realPath }),
  );
  const lay = (rules: Rules | undefined, pack: string) => {
    const path = pack.startsWith("/") ? pack : beside(file, pack);
    return (rules ?? new Rules()).withPack(read(path), { file: path });
  };
  return { overrides, rules: () => packs.reduce(lay, undefined) };
}
