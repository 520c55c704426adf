/** The routes that give assignments: for one experiment, and for all those of a page. */

import { randomUUID } from "node:crypto";
import type { Attributes } from "./attributes.js";
import type { ServiceClock } from "./clock.js";
import { experimentPath, Failure, refusal, type Transport } from "./transport.js";
import type * as wire from "./wire.js";

const PAGE = 50; // experiments in one request
const LONGEST_QUERY = 2_000; // proxies have their own limits on a URL, so more goes in a body
const CLOCK_SLACK_MS = 100;
const DATE_LAG_MS = 3_000; // a Date header is in whole seconds, and is renewed about once in each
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

export interface PageOptions {
  /** A visitor or job. It gets its first assignment again. */
  unit?: Id;
  /** What is known of the visitor. One that cannot be sent is left out. */
  attributes?: Attributes;
}

export interface NextOptions extends PageOptions {
  /** What to show if the service gives no action by the deadline. */
  fallback: readonly string[];
  /** Arms that cannot be shown to this visitor. */
  exclude?: readonly string[];
}

/** By experiment. */
export type Fallbacks<Name extends string = string> = Readonly<Record<Name, readonly string[]>>;
export type Outcome = Assignment | Failure;

export class Visitor {
  readonly isNamed: boolean;
  readonly unit: string;

  constructor(
    unit: Id | undefined,
    readonly attributes: wire.Attributes,
  ) {
    this.isNamed = unit != null;
    // With a unit, asking again gives the same assignment, and not a second one.
    this.unit = `${unit ?? randomUUID()}`;
  }

  toWire(): wire.Visitor {
    const { unit, attributes } = this;
    return Object.keys(attributes).length > 0 ? { unit, attributes } : { unit };
  }
}

/** One experiment's part in a question. */
export class Call {
  readonly fallback: string[];
  readonly path: string;
  /** The latest, once there is one. */
  outcome: Outcome | undefined;
  /** Of the requests that may have made an assignment, by the monotonic clock. */
  readonly spans: [start: number, end: number][] = [];

  constructor(
    readonly experimentId: string,
    fallback: readonly string[],
  ) {
    this.fallback = arms(fallback);
    this.path = experimentPath(experimentId);
  }

  /** Whether the time in the id is that of one of its requests. */
  made(assignmentId: string, clock: ServiceClock): boolean {
    const at = clock.toMonotonic(stampOf(assignmentId));
    return this.spans.some(([from, to]) => from - CLOCK_SLACK_MS <= at && at <= to + DATE_LAG_MS);
  }

  read({ action, payloads, assignment_id, status }: wire.Assignment): Assignment {
    if (!Array.isArray(action) || assignment_id === undefined) throw new TypeError("no assignment");
    const { experimentId } = this;
    return { experimentId, action, payloads, assignmentId: assignment_id, status, error: null };
  }
}

/** What one request asks for one unit. It can be asked again, for any of its calls. */
export abstract class Question {
  constructor(
    readonly calls: Call[],
    readonly visitor: Visitor,
  ) {}

  unanswered(): Call[] {
    return this.calls.filter((call) => !call.outcome);
  }

  /** Gives an outcome for each of the calls. */
  async ask(transport: Transport, calls: Call[]): Promise<Outcome[]> {
    if (calls.length === 0) return [];
    const sentAt = performance.now();
    const reply = await this.request(transport, calls);
    return calls.map((call, place) => {
      const outcome = reply instanceof Failure ? reply : reply[place]!;
      const isAssigned = !(outcome instanceof Failure);
      if (isAssigned || outcome.mayBeStored) call.spans.push([sentAt, performance.now()]);
      // A new assignment's id shows the clock far more closely than a Date header does.
      if (isAssigned) transport.clock.note(stampOf(outcome.assignmentId));
      return outcome;
    });
  }

  /** An outcome for each call, or one failure for them all. */
  protected abstract request(transport: Transport, calls: Call[]): Promise<Outcome[] | Failure>;
}

export class ExperimentQuestion extends Question {
  readonly #exclude: string[];

  constructor(experimentId: string, visitor: Visitor, { fallback, exclude = [] }: NextOptions) {
    const excluded = arms(exclude);
    const allowed = arms(fallback).filter((arm) => !excluded.includes(arm));
    super([new Call(experimentId, allowed)], visitor);
    this.#exclude = excluded;
  }

  protected request(transport: Transport, calls: Call[]): Promise<Outcome[] | Failure> {
    const [call, query] = [calls[0]!, this.#query()];
    if (query.length <= LONGEST_QUERY) {
      const read = (reply: wire.Assignment) => [call.read(reply)];
      return transport.request("GET", `${call.path}/next?${query}`, read);
    }
    const units = [this.visitor.toWire()];
    const batch: wire.AssignmentRequest = { units, exclude: this.#exclude };
    return post(transport, `${call.path}/assignments`, batch, calls);
  }

  #query(): string {
    const query = new URLSearchParams({ unit: this.visitor.unit });
    for (const arm of this.#exclude) query.append("exclude", arm);
    for (const [name, value] of Object.entries(this.visitor.attributes)) {
      query.append(`attribute.${name}`, `${value}`);
    }
    return `${query}`;
  }
}

class PageQuestion extends Question {
  protected request(transport: Transport, calls: Call[]): Promise<Outcome[] | Failure> {
    const experiments = calls.map((call) => call.experimentId);
    const page: wire.PageRequest = { ...this.visitor.toWire(), experiments };
    return post(transport, "/assignments", page, calls);
  }
}

export function pageQuestions(fallbacks: Fallbacks, visitor: Visitor): Question[] {
  const calls = Object.entries(fallbacks).map(([id, fallback]) => new Call(id, fallback));
  const questions = [];
  while (calls.length > 0) questions.push(new PageQuestion(calls.splice(0, PAGE), visitor));
  return questions;
}

function post(
  transport: Transport,
  path: string,
  body: object,
  calls: Call[],
): Promise<Outcome[] | Failure> {
  const read = ({ assignments }: { assignments: (wire.Assignment | wire.ProblemDetails)[] }) => {
    if (assignments.length !== calls.length) throw new TypeError("not a result for each");
    return assignments.map((result, place) =>
      "code" in result ? refused(result) : calls[place]!.read(result),
    );
  };
  return transport.request("POST", path, read, JSON.stringify(body));
}

function arms(names: readonly string[]): string[] {
  if (Array.isArray(names)) return [...names];
  throw new TypeError("fallback and exclude are lists of arms, as in ['control']");
}

/** As for a whole request, a 503 can follow a commit. */
function refused(problem: wire.ProblemDetails): Failure {
  return Object.assign(refusal(problem), { mayBeStored: problem.status === 503 });
}

/** NaN if the id has no time. */
function stampOf(assignmentId: string | null): number {
  return parseInt(STAMPED_ID.exec(`${assignmentId}`)?.[1] ?? "", 16);
}
