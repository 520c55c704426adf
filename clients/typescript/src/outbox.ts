/** A bounded queue, which is sent in batches until each item is stored or refused. */

import type { Outcome, Route } from "./batches.js";
import type { Drops } from "./drops.js";
import { Failure } from "./transport.js";
import { pause } from "./waiting.js";

const GATHER_MS = 50;
const MOST_FAULTS = 10; // an item that always makes the service fail must not hold up the rest

interface Item {
  text: string;
  /** By the monotonic clock, if it is sent with its age. */
  happenedAt: number | undefined;
  faults: number;
}

export class Outbox {
  readonly #items = new Set<Item>(); // in order; each stays until it is settled
  #batchSize = 1;
  #isClosed = false;
  #sending: Promise<void> | undefined;

  constructor(
    private readonly route: Route,
    private readonly drops: Drops,
    private readonly capacity: number,
  ) {}

  /** `withAge` adds `age_seconds`, measured from now, each time that it is sent. */
  put(item: object, { withAge = false } = {}): void {
    if (this.#isClosed) return this.drops.report("closed", "the client is closed", item);
    if (this.#items.size >= this.capacity) {
      return this.drops.report("queue_full", `${this.capacity} items are waiting`, item);
    }
    try {
      // Now, so that a bad value fails alone, and the caller may reuse its objects.
      const text = JSON.stringify(item, refuseNonFinite);
      this.#items.add({ text, happenedAt: withAge ? performance.now() : undefined, faults: 0 });
    } catch (error) {
      return this.drops.report("invalid_request", (error as Error).message, item);
    }
    this.#sending ??= this.#run();
  }

  async emptied(): Promise<void> {
    if (!this.#isClosed) await this.#sending;
  }

  close(): void {
    this.#isClosed = true;
    for (const item of this.#items) {
      this.#items.delete(item);
      this.drops.report("closed", "it was not confirmed in time", JSON.parse(textOf(item)));
    }
  }

  async #run(): Promise<void> {
    this.#batchSize = this.route.mostItems;
    for (let failures = 0; this.#items.size > 0; ) {
      await pause(this.#items.size >= this.#batchSize ? 0 : GATHER_MS);
      if (this.#isClosed) break;
      const batch = [...this.#items].slice(0, this.#batchSize);
      const again = await this.#send(batch);
      failures = again.length === batch.length ? failures + 1 : 0;
      if (again[0]) {
        this.drops.warn("will retry", again[0].code, again[0].detail);
        await pause(again[0].pauseMs(failures));
      }
    }
    this.#sending = undefined;
  }

  /** Returns a failure for each item that is to be tried again after a pause. */
  async #send(batch: Item[]): Promise<Failure[]> {
    const now = performance.now(); // one for all, so that their ages keep their order
    const reply = await this.route.send(batch.map((item) => textOf(item, now)));
    if (this.#isClosed) return []; // `close` has reported them
    if (reply instanceof Failure) {
      if (reply.isTemporary) return batch.map(() => reply);
      if (batch.length > 1 && (reply.status === 413 || reply.status === 500)) {
        this.#batchSize = batch.length >> 1; // until it fits, or the culprit is alone
        return [];
      }
    }
    return batch.flatMap(
      (item, place) => this.#settle(item, reply instanceof Failure ? reply : reply[place]) ?? [],
    );
  }

  #settle(item: Item, failure: Outcome): Outcome {
    this.#items.delete(item);
    if (failure?.isTemporary || (failure?.status === 500 && ++item.faults < MOST_FAULTS)) {
      this.#items.add(item); // behind those of other experiments
      return failure;
    }
    if (failure) this.drops.report(failure.code, failure.detail, JSON.parse(textOf(item)));
    return undefined;
  }
}

function textOf({ text, happenedAt }: Item, now = performance.now()): string {
  if (happenedAt === undefined) return text;
  return `${text.slice(0, -1)},"age_seconds":${((now - happenedAt) / 1000).toFixed(6)}}`;
}

/** JSON would turn NaN into null, which pfws takes for "not shown". */
function refuseNonFinite(key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new TypeError(`${key} is ${value}, and must be a finite number`);
  }
  return value;
}
