import { dirname, sep } from "node:path";
import type { Disk } from "./host.js";

function ancestors(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...ancestors(dirname(path))];
}

export const diskOf = (fs: typeof import("node:fs")): Disk => ({
  readText: (path) => fs.readFileSync(path, "utf8"),

  *readChunks(path) {
    const file = fs.openSync(path, "r");
    try {
      const buffer = new Uint8Array(1 << 16);
      for (let size = fs.readSync(file, buffer); size > 0; size = fs.readSync(file, buffer)) {
        yield buffer.subarray(0, size);
      }
    } finally {
      fs.closeSync(file);
    }
  },

  list(directory) {
    const stat = (path: string) => fs.statSync(path, { throwIfNoEntry: false });
    if (!stat(directory)?.isDirectory()) return undefined;
    return fs.readdirSync(directory).filter((name) => stat(`${directory}/${name}`)?.isFile());
  },

  exists: (path) => fs.existsSync(path),

  ancestors: (directory) => (fs.existsSync(directory) ? ancestors(fs.realpathSync(directory)) : []),

  chosenConfig: () => process.env.UNSTICK_CONFIG || undefined,

  realPath: (path) =>
    fs.existsSync(path) ? fs.realpathSync(path).replaceAll(sep, "/") : undefined,
});
