/** Rust's records are JSON with snake_case keys. Ours have camelCase keys. */

/** The fields whose own keys are data, such as paths, and so keep their spelling. */
const MAPS = new Set(["files", "ignoreAt", "ignore_at", "patience"]);

type Spell = (key: string) => string;

function remembered(spell: Spell): Spell {
  const known = new Map<string, string>();
  return (key) => known.get(key) ?? (known.set(key, spell(key)).get(key) as string);
}

const camel = remembered((key) => key.replace(/_(.)/g, (_, next: string) => next.toUpperCase()));
const snake = remembered((key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));

function respell(value: unknown, spell: Spell): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((each) => respell(each, spell));
  const record: Record<string, unknown> = {};
  for (const key in value) {
    const field = value[key as keyof object];
    if (field !== undefined) record[spell(key)] = MAPS.has(key) ? field : respell(field, spell);
  }
  return record;
}

export function fromJson(json: string): unknown {
  return respell(JSON.parse(json), camel);
}

export function toJson(value: unknown): string {
  const record = respell(value, snake);
  const json = JSON.stringify(record);
  // Only half of a surrogate pair is escaped like this, and Rust's strings cannot hold one.
  if (!json.includes("\\ud")) return json;
  return JSON.stringify(record, (_, each) =>
    typeof each === "string" ? each.toWellFormed() : each,
  );
}
