/**
 * Asking for an action, and withdrawing an assignment that was never shown.
 *
 * At the deadline the caller stops waiting, but the request goes on, since a window would count an
 * unshown assignment as a silence.
 */

import { randomUUID } from "node:crypto";
import type { Drops } from "./drops.js";
import { Failure, type Transport } from "./transport.js";
import { pause, within } from "./waiting.js";
import type * as wire from "./wire.js";

const MOST_OVERDUE = 32; // calls of one experiment, past which it is not asked
const REMEMBERED = 10_000; // assignments that were shown
const CLOCK_SLACK_MS = 100;
const STAMPED_ID = /^a([0-9a-f]{11})[0-9a-f]{16}$/; // the milliseconds at which it was made

/** It is sent as text, so that `next` and `event` spell a unit alike. */
export type Id = string | number | bigint;

/** Always show `action`. It is the fallback if `error` is set, and then has no `status`. */
export interface Assignment {
  experimentId: string;
  action: string[];
  payloads: Record<string, unknown>;
  assignmentId: string | null;
  status: string | null;
  error: string | null;
}

export interface Question {
  /** What to show if the service gives no action by the deadline. */
  fallback: readonly string[];
  /** A visitor or job. It gets its first assignment again. */
  unit?: Id;
  /** Arms that cannot be shown to this visitor. */
  exclude?: readonly string[];
}

/** One `next`, with all its requests. */
export class Call {
  readonly fallback: string[];
  readonly path: string;
  /** Of the requests that may have made an assignment. */
  readonly spans: [start: number, end: number][] = [];
  readonly #hasUnit: boolean;
  readonly #query: URLSearchParams;

  constructor(
    readonly experimentId: string,
    { fallback, unit, exclude = [] }: Question,
  ) {
    if (!Array.isArray(fallback) || !Array.isArray(exclude)) {
      throw new TypeError("fallback and exclude are lists of arms, as in ['control']");
    }
    this.fallback = fallback.filter((arm) => !exclude.includes(arm));
    this.path = `/experiments/${encodeURIComponent(experimentId)}`;
    this.#hasUnit = unit != null;
    // With a unit, asking again gives the same assignment, and not a second one.
    this.#query = new URLSearchParams({ unit: `${unit ?? randomUUID()}` });
    for (const arm of exclude) this.#query.append("exclude", arm);
  }

  async ask(transport: Transport): Promise<Assignment | Failure> {
    const sentAt = Date.now();
    const outcome = await transport.request("GET", `${this.path}/next?${this.#query}`, this.#read);
    if (!(outcome instanceof Failure) || outcome.mayBeStored) {
      this.spans.push([sentAt - CLOCK_SLACK_MS, Date.now() + CLOCK_SLACK_MS]);
    }
    return outcome;
  }

  /** A unit that returns gets its old assignment, which was shown, and may hold a click. */
  made(assignmentId: string): boolean {
    const madeAt = parseInt(STAMPED_ID.exec(assignmentId)?.[1] ?? "", 16);
    return !this.#hasUnit || this.spans.some(([start, end]) => start <= madeAt && madeAt <= end);
  }

  readonly #read = ({ action, payloads, assignment_id, status }: wire.Assignment): Assignment => {
    if (!Array.isArray(action) || assignment_id === undefined) throw new TypeError("no assignment");
    const { experimentId } = this;
    return { experimentId, action, payloads, assignmentId: assignment_id, status, error: null };
  };
}

export class Assigner {
  readonly #overdue = new Map<Call, Promise<void>>();
  readonly #shown = new Set<string | null>();
  #isClosed = false;

  constructor(
    private readonly transport: Transport,
    private readonly drops: Drops,
  ) {}

  async next(call: Call, deadlineMs: number): Promise<Assignment> {
    const asking = this.#ask(call);
    const outcome = await within(deadlineMs, asking);
    if (outcome && !(outcome instanceof Failure)) {
      this.#shown.add(outcome.assignmentId);
      if (this.#shown.size > REMEMBERED) this.#shown.delete(this.#shown.values().next().value!);
      return outcome;
    }
    if (!outcome || call.spans.length > 0) this.#overdue.set(call, this.#clearUp(call, asking));
    const { code, detail } = outcome ?? new Failure("deadline", "there was no reply in time");
    this.drops.warn("gave a fallback", code, detail);
    const { experimentId, fallback: action } = call;
    return { experimentId, action, payloads: {}, assignmentId: null, status: null, error: code };
  }

  async emptied(): Promise<void> {
    await Promise.all(this.#overdue.values());
  }

  close(): void {
    this.#isClosed = true;
    for (const call of this.#overdue.keys()) this.#report(call, "the client was closed first");
    this.#overdue.clear();
  }

  async #ask(call: Call): Promise<Assignment | Failure> {
    if (this.#isClosed) return new Failure("closed", "the client is closed");
    const overdue = [...this.#overdue.keys()].filter((one) => one.path === call.path);
    if (overdue.length >= MOST_OVERDUE) {
      return new Failure("backlog", "earlier calls still have no reply");
    }
    const outcome = await call.ask(this.transport);
    // Once more, and at once: a replica may just have gone, or an idle connection.
    const isWorthRetrying = outcome instanceof Failure && [undefined, 502].includes(outcome.status);
    return isWorthRetrying && !this.#isClosed ? call.ask(this.transport) : outcome;
  }

  async #clearUp(call: Call, asking: Promise<Assignment | Failure>): Promise<void> {
    const outcome = await asking;
    const failure = call.spans.length > 0 ? await this.#withdraw(call, outcome) : undefined;
    if (this.#overdue.delete(call) && failure) this.#report(call, failure.detail);
  }

  /** If the reply was lost, it first asks again, to learn the assignment's id. */
  async #withdraw(call: Call, outcome: Assignment | Failure): Promise<Failure | undefined> {
    for (let failures = 0; ; failures++) {
      const failure = outcome instanceof Failure ? outcome : await this.#delete(call, outcome);
      if (!failure?.isTemporary) return failure;
      await pause(failure.pauseMs(failures));
      if (this.#isClosed) return failure;
      if (outcome instanceof Failure) outcome = await call.ask(this.transport);
    }
  }

  async #delete(call: Call, { assignmentId: id }: Assignment): Promise<Failure | undefined> {
    if (id === null || this.#shown.has(id) || !call.made(id)) return undefined;
    const path = `${call.path}/assignments/${encodeURIComponent(id)}`;
    return this.transport.request("DELETE", path, () => undefined);
  }

  #report({ experimentId }: Call, cause: string): void {
    const detail = `an assignment that was never shown may count: ${cause}`;
    this.drops.report("not_withdrawn", detail, { experiment_id: experimentId });
  }
}
