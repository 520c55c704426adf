import { randomUUID } from "node:crypto";
import { Assigner } from "./assigning.js";
import { sendable } from "./attributes.js";
import { eventsRoute, feedbackRoute, withdrawalsRoute } from "./batches.js";
import { type Drop, Drops } from "./drops.js";
import { Outbox } from "./outbox.js";
import {
  type Assignment,
  ExperimentQuestion,
  type Fallbacks,
  type Id,
  type NextOptions,
  type PageOptions,
  pageQuestions,
  Visitor,
} from "./questions.js";
import { Transport } from "./transport.js";
import { within } from "./waiting.js";
import type * as wire from "./wire.js";

const FLUSH_MS = 10_000;

export interface ClientOptions {
  /** A key with the role `client`. */
  apiKey?: string;
  /** How long `next` or `nextAll` may take, in all. The default is 250. */
  deadlineMs?: number;
  /** How many reports may wait, and how many events and withdrawals. The default is 10,000. */
  maxQueue?: number;
  /** For a key with no team, the teams whose experiments get its events. */
  teams?: readonly string[];
  /** Called with each item that did not count. */
  onDrop?: (drop: Drop) => unknown;
}

interface EventOptions {
  /** The default is 1. */
  value?: number | boolean;
  eventId?: Id;
  /** Without it, the event is sent with its age, which needs no true clock. */
  at?: Date;
  /** Where each arm has its own reward. */
  arm?: string;
}

/** A client of pfws. Make one for the whole program. */
export class Client {
  readonly #deadlineMs: number;
  readonly #transport: Transport;
  readonly #drops: Drops;
  readonly #assigner: Assigner;
  readonly #feedback: Outbox;
  readonly #events: Outbox;
  readonly #withdrawals: Outbox;

  /** @param url The service's address, with any path prefix. */
  constructor(url: string, options: ClientOptions = {}) {
    const { apiKey, deadlineMs = 250, maxQueue = 10_000, teams = [], onDrop } = options;
    if (!(deadlineMs > 0 && maxQueue > 0)) {
      throw new RangeError("deadlineMs and maxQueue must be above 0");
    }
    this.#deadlineMs = deadlineMs;
    this.#transport = new Transport(url, apiKey);
    this.#drops = new Drops(onDrop);
    this.#assigner = new Assigner(this.#transport, this.#drops);
    this.#feedback = new Outbox(feedbackRoute(this.#transport), this.#drops, maxQueue);
    this.#events = new Outbox(eventsRoute(this.#transport, teams), this.#drops, maxQueue);
    this.#withdrawals = new Outbox(withdrawalsRoute(this.#transport), this.#drops, maxQueue);
    process.once("beforeExit", this.#closeAtEnd).once("exit", this.#closeNow);
  }

  /** How many items it has dropped, by reason. */
  get dropped(): Record<string, number> {
    return { ...this.#drops.counts };
  }

  /** What to show. If the service gives no action by the deadline, it is `fallback`. */
  async next(experimentId: string, options: NextOptions): Promise<Assignment> {
    const question = new ExperimentQuestion(experimentId, this.#visitor(options), options);
    const [shown] = await this.#assigner.answer([question], this.#deadlineMs);
    return shown!;
  }

  /**
   * Like `next` for all of a page's experiments, in one request for every 50.
   *
   * `fallbacks` names the experiments, with a fallback for each. Each can fail alone.
   */
  async nextAll<Name extends string>(
    fallbacks: Fallbacks<Name>,
    options: PageOptions = {},
  ): Promise<Record<Name, Assignment>> {
    const questions = pageQuestions(fallbacks, this.#visitor(options));
    const shown = await this.#assigner.answer(questions, this.#deadlineMs);
    const byId = Object.fromEntries(shown.map((one) => [one.experimentId, one]));
    return byId as Record<Name, Assignment>;
  }

  /** Queue a round's values. With no `assignmentId`, as after a fallback, it does nothing. */
  feedback(experimentId: string, assignmentId: string | null, values: wire.Values): void {
    if (assignmentId === null) return;
    const round = { experiment_id: experimentId, assignment_id: assignmentId };
    this.#feedback.put({ ...round, ...values } satisfies wire.Feedback);
  }

  /**
   * Queue something that a unit did, for every experiment that uses the metric.
   *
   * It gets an id now, so that a retry is the same event.
   */
  event(unit: Id, metric: string, options: EventOptions = {}): void {
    const { value = 1, eventId, arm } = options;
    // An invalid date is for the service to refuse.
    const at = options.at == null ? undefined : (options.at.toJSON() ?? `${options.at}`);
    const id = `${eventId ?? randomUUID()}`;
    // A missing unit is also for the service to refuse, and must not become "undefined".
    const event = { unit: unit?.toString(), metric, value, event_id: id, at, arm };
    this.#events.put(event satisfies wire.Event, { withAge: at === undefined });
  }

  /**
   * Queue the withdrawal of an assignment that was never shown, or went to a bot.
   *
   * With no `assignmentId`, as after a fallback, it does nothing.
   */
  withdraw(experimentId: string, assignmentId: string | null): void {
    if (assignmentId === null) return;
    const round = { experiment_id: `${experimentId}`, assignment_id: `${assignmentId}` };
    this.#withdrawals.put(round satisfies wire.Withdrawal);
  }

  /** Wait until nothing is left to send. Gives false if the time ran out. */
  async flush(timeoutMs = FLUSH_MS): Promise<boolean> {
    const emptied = Promise.all(this.#parts.map((part) => part.emptied()));
    return (await within(timeoutMs, emptied)) !== undefined;
  }

  /** Flush, and report what is left as dropped. A program that runs to its end does it too. */
  async close(timeoutMs = FLUSH_MS): Promise<void> {
    process.off("beforeExit", this.#closeAtEnd);
    await this.flush(timeoutMs);
    this.#closeNow();
  }

  #visitor({ unit, attributes }: PageOptions): Visitor {
    return new Visitor(unit, sendable(attributes, this.#drops));
  }

  get #parts(): (Assigner | Outbox)[] {
    return [this.#assigner, this.#feedback, this.#events, this.#withdrawals];
  }

  readonly #closeAtEnd = (): void => void this.close();

  readonly #closeNow = (): void => {
    process.off("exit", this.#closeNow);
    for (const part of this.#parts) part.close();
    this.#transport.close();
  };
}
