/** The errors whose messages may be shown. Any other can quote a link, a token or a plan. */

import { Panic } from "../engine.js";

/** A cause in our own words. */
export class RunTaskError extends Error {}

/** A failed request, in the shape that `retry` diagnoses. */
export class RequestError extends RunTaskError {
  constructor(
    message: string,
    readonly status: number,
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }

  static of(response: Response): RequestError {
    const wait = response.headers.get("retry-after");
    const headers = wait ? { "retry-after": wait } : {};
    return new RequestError(`HTTP ${response.status}`, response.status, headers);
  }

  /** No answer at all. Runtimes word that in many ways, so it is diagnosed as a 503 would be. */
  static passing(message: string): RequestError {
    return new RequestError(message, 503);
  }

  static network(error: unknown): RequestError {
    const code = String((error as { cause?: { code?: unknown } })?.cause?.code);
    return RequestError.passing(
      `the connection failed${/^[A-Z_]+$/.test(code) ? ` (${code})` : ""}`,
    );
  }
}

export function causeOf(error: unknown): string {
  if (error instanceof RunTaskError) return error.message;
  if (error instanceof Panic) return `it hit a bug at ${error.location}`;
  const { name, cause } = (error ?? {}) as Partial<Error>;
  const detail = cause instanceof Error ? cause.name : name;
  return `it hit a bug or ran out of memory (${detail})`;
}
