/** The jobs under way, and those just done, so that a redelivery starts no second one. */

import { causeOf } from "./errors.js";
import type { Job } from "./job.js";

const MOST_PENDING = 1000;
const MOST_REMEMBERED = 5000;

export class Jobs {
  readonly #pending = new Map<string, { job: Job; done: Promise<void> }>();
  readonly #finished = new Set<string>();
  closing = false;
  #graceIsOver = false;

  knows(key: string): boolean {
    this.#forgetExpired();
    return this.#pending.has(key) || this.#finished.has(key);
  }

  /** Work that will not be sent again has room of its own, and is taken until the grace ends. */
  hasRoom(isRedelivered: boolean): boolean {
    return isRedelivered
      ? !this.closing && this.#pending.size < MOST_PENDING
      : !this.#graceIsOver && this.#pending.size < 2 * MOST_PENDING;
  }

  /** The promise never rejects. A job that fails is forgotten, so a redelivery can try again. */
  start(key: string, job: Job, work: () => Promise<void>): Promise<void> {
    const done = work()
      .then(
        () => this.#remember(key),
        (error: unknown) => job.log("error", "gave_up", { cause: causeOf(error) }),
      )
      .finally(() => this.#pending.delete(key));
    this.#pending.set(key, { job, done });
    return done;
  }

  async close(grace: number): Promise<void> {
    this.closing = true;
    const timer = setTimeout(() => {
      this.#graceIsOver = true;
      for (const { job } of this.#pending.values()) job.cutShort("the service was shut down");
    }, grace * 1000);
    // The iterator also reaches the jobs that start in the meantime.
    for (const { done } of this.#pending.values()) await done;
    this.#graceIsOver = true;
    clearTimeout(timer);
  }

  #remember(key: string): void {
    this.#finished.add(key);
    const [oldest = key] = this.#finished;
    if (this.#finished.size > MOST_REMEMBERED) this.#finished.delete(oldest);
  }

  /** A job that the platform killed never settles. */
  #forgetExpired(): void {
    const now = Date.now();
    for (const [key, { job }] of this.#pending) {
      if (job.expires > now) return;
      this.#pending.delete(key);
    }
  }
}
