/** Comments a diagnosis on a failed run. */

import type { Engine } from "../engine.js";
import { nativeRules } from "../rules.js";
import { RunTaskError } from "./errors.js";
import { type Answer, Client } from "./http.js";
import type { Job, NativeCall } from "./job.js";
import { gather } from "./streams.js";
import { sleep } from "./turns.js";

const LARGEST_DOCUMENT = 2 << 20;
const MOST_COMMENT_PAGES = 20;
/** Milliseconds to give a log that is still being written. */
const LOG_PAUSE = 500;

export async function commentOn(job: Job, run: string, token: string): Promise<void> {
  const event = await job.work((engine, call) => new Run(job, run, token, call).comment(engine));
  job.log("info", event);
}

class Run {
  readonly #client: Client;
  readonly #url: string;

  constructor(
    readonly job: Job,
    id: string,
    readonly token: string,
    readonly call: NativeCall,
  ) {
    this.#client = new Client(job);
    this.#url = `${job.pool.settings.origin}/api/v2/runs/${id}`;
  }

  /** Returns the event to log. */
  async comment(engine: Engine): Promise<string> {
    const body = await this.#diagnose(engine);
    if (body === undefined) return "nothing_to_explain";
    const post = { url: `${this.#url}/comments`, token: this.token, method: "POST", body } as const;
    // Each try looks first, since a post whose answer was lost may have been stored.
    return this.#client.persist("commenting", async () => {
      if (await this.#hasCommented()) return "already_commented";
      await this.#client.exchange(post, (answer) => answer.expectOk());
      return "commented";
    });
  }

  async #diagnose(engine: Engine): Promise<string | undefined> {
    const { job, call } = this;
    const client = this.#client;
    const run = await client.persist("reading the run", () => this.#get("?include=plan,apply"));
    const { rules, origin } = job.pool.settings;
    const log = call((native) => new native.FailedLog(nativeRules(engine, rules), origin, run));
    const read = async (answer: Answer) => {
      answer.expectOk();
      for await (const chunk of answer.chunks()) {
        call(() => log.push(chunk));
        await job.breathe(chunk.length);
      }
      if (call(() => log.end_page())) await sleep(LOG_PAUSE);
    };
    const page = async () => {
      const url = call(() => log.page());
      if (url !== undefined) await client.exchange({ url }, read);
      return url !== undefined;
    };
    try {
      while (await client.persist("reading the log", page));
      return call(() => log.comment());
    } finally {
      engine.free(log);
    }
  }

  async #hasCommented(): Promise<boolean> {
    for (let number = 1; number <= MOST_COMMENT_PAGES; number++) {
      const page = await this.#get(`/comments?page%5Bnumber%5D=${number}&page%5Bsize%5D=100`);
      const found = this.call((native) => native.has_commented(page));
      if (found !== undefined) return found;
    }
    throw new RunTaskError("the run has too many comments to look through");
  }

  #get(path: string): Promise<Uint8Array> {
    return this.#client.exchange({ url: this.#url + path, token: this.token }, async (answer) => {
      answer.expectOk();
      const body = await gather(answer.chunks(), LARGEST_DOCUMENT);
      if (!body) throw new RunTaskError(`an answer was larger than ${LARGEST_DOCUMENT >> 20} MiB`);
      return body;
    });
  }
}
