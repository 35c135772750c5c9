/** Logs and plans, in the forms that callers have them, as pieces of bounded size. */

import { typeName } from "./arguments.js";
import { isResponse } from "./failure.js";

/** Text, or its bytes. */
export type Content = string | Uint8Array | ArrayBuffer;

/** Content that arrives over time: a web or Node stream, a file in a browser, or a download. */
export type Source =
  Content | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array | string> | Blob | Response;

const PIECE = 64 << 10;
/** By the first byte of the byte order mark, which no UTF-8 text has. */
const MARKS = new Map<number | undefined, string>([
  [0xff, "utf-16le"],
  [0xfe, "utf-16be"],
]);

export function isContent(value: unknown): value is Content {
  return (
    typeof value === "string" || ArrayBuffer.isView(value) || typeName(value) === "ArrayBuffer"
  );
}

/** Each piece is valid only until the next is asked for. */
export function* pieces(content: unknown, name: string): Generator<Uint8Array> {
  if (!isContent(content)) {
    throw new TypeError(`${name} must be text or bytes, not ${typeName(content)}`);
  }
  if (typeof content === "string") return yield* encoded(content);
  const bytes = ArrayBuffer.isView(content)
    ? new Uint8Array(content.buffer, content.byteOffset, content.byteLength)
    : new Uint8Array(content);
  for (let at = 0; at < bytes.length; at += PIECE) yield bytes.subarray(at, at + PIECE);
}

function* encoded(text: string): Generator<Uint8Array> {
  const encoder = new TextEncoder();
  const buffer = new Uint8Array(Math.min(PIECE, text.length * 3));
  for (let at = 0; at < text.length; ) {
    // One more than can fit, so that the cut never splits a surrogate pair that is encoded.
    const { read, written } = encoder.encodeInto(text.slice(at, at + PIECE + 1), buffer);
    at += read;
    yield buffer.subarray(0, written);
  }
}

/** Turns the pieces of one file into UTF-8. PowerShell's `>` writes UTF-16, after a mark. */
export function transcoder(): (piece: Uint8Array) => Uint8Array {
  let decoder: TextDecoder | null | undefined;
  return (piece) => {
    if (decoder === undefined && piece.length > 0) {
      // A JPEG starts with the same byte as a mark, but not with the same two.
      const encoding = (piece[1] ?? 0xff) >= 0xfe && MARKS.get(piece[0]);
      decoder = encoding ? new TextDecoder(encoding) : null;
    }
    return decoder ? new TextEncoder().encode(decoder.decode(piece, { stream: true })) : piece;
  };
}

export async function* streamed(source: Source, name: string): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks(source, name)) yield* pieces(chunk, name);
}

function chunks(source: Source, name: string): AsyncIterable<unknown> | unknown[] {
  if (typeof source !== "object" || source === null || isContent(source)) return [source];
  if (isResponse(source)) {
    if (!source.ok) throw new Error(`the download of ${name} failed with status ${source.status}`);
    return source.body ? chunks(source.body, name) : [];
  }
  if ("stream" in source) return chunks(source.stream(), name);
  if ("getReader" in source) return read(source);
  return Symbol.asyncIterator in source ? source : [source];
}

/** Safari cannot iterate over a stream. */
async function* read(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}
