/**
 * Asking for actions, and withdrawing assignments that were never shown.
 *
 * At the deadline the caller stops waiting, but the request goes on, since a window would count an
 * unshown assignment as a silence.
 */

import { withdraw } from "./batches.js";
import type { Drops } from "./drops.js";
import type { Assignment, Call, Outcome, Question } from "./questions.js";
import { Failure, type Transport } from "./transport.js";
import { pause, within } from "./waiting.js";
import { MOST_WORKERS, Workers } from "./workers.js";

const MOST_OVERDUE = 32; // calls of one experiment, past which it is not asked
const REMEMBERED = 10_000; // assignments that were shown

export class Assigner {
  readonly #overdue = new Map<string, Set<Call>>(); // by experiment
  readonly #clearing = new Set<Promise<void>>(); // of overdue questions; each needs a worker
  readonly #workers = new Workers();
  readonly #shown = new Set<string | null>();
  #isClosed = false;

  constructor(
    private readonly transport: Transport,
    private readonly drops: Drops,
  ) {}

  /** What to show for each call: the reply if it comes in time, and otherwise the fallback. */
  async answer(questions: Question[], deadlineMs: number): Promise<Assignment[]> {
    const answers = questions.map(async (question) => {
      for (const call of question.calls) call.outcome = this.#obstacle(call);
      const job = () => this.#ask(question);
      const asking = question.unanswered().length > 0 ? this.#workers.run(job) : Promise.resolve();
      await within(deadlineMs, asking);
      if (this.#workers.cancel(job)) {
        for (const call of question.unanswered()) call.outcome = backlog();
      }
      this.#abandon(question, asking);
      return question.calls.map((call) => this.#show(call));
    });
    return (await Promise.all(answers)).flat();
  }

  async emptied(): Promise<void> {
    if (!this.#isClosed) await Promise.all(this.#clearing);
  }

  close(): void {
    this.#isClosed = true;
    for (const calls of this.#overdue.values()) {
      for (const call of calls) this.#settle(call, "the client was closed first");
    }
  }

  /** Gives each call its outcome. */
  async #ask(question: Question): Promise<void> {
    // It may have waited for its turn, and a request would keep a closed client's process alive.
    if (this.#isClosed) for (const call of question.unanswered()) call.outcome = closed();
    const calls = question.unanswered();
    let outcomes = await question.ask(this.transport, calls);
    // Once more, and at once: a replica may just have gone, or an idle connection.
    const isCut = (one: Outcome) => one instanceof Failure && [undefined, 502].includes(one.status);
    const isWorthRetrying = outcomes.every(isCut) && !this.#isClosed;
    if (isWorthRetrying) outcomes = await question.ask(this.transport, calls);
    calls.forEach((call, place) => (call.outcome = outcomes[place]));
  }

  #obstacle({ experimentId }: Call): Failure | undefined {
    if (this.#isClosed) return closed();
    const isStalled = (this.#overdue.get(experimentId)?.size ?? 0) >= MOST_OVERDUE;
    return isStalled || this.#clearing.size >= MOST_WORKERS ? backlog() : undefined;
  }

  #show({ experimentId, fallback: action, outcome }: Call): Assignment {
    if (outcome && !(outcome instanceof Failure)) {
      this.#shown.add(outcome.assignmentId);
      if (this.#shown.size > REMEMBERED) this.#shown.delete(this.#shown.values().next().value!);
      return outcome;
    }
    const { code, detail } = outcome ?? new Failure("deadline", "there was no reply in time");
    this.drops.warn("gave a fallback", code, detail);
    return { experimentId, action, payloads: {}, assignmentId: null, status: null, error: code };
  }

  #abandon(question: Question, asking: Promise<void>): void {
    const calls = question.calls.filter(
      ({ outcome, spans }) => !outcome || (outcome instanceof Failure && spans.length > 0),
    );
    if (calls.length === 0) return;
    for (const call of calls) {
      const { experimentId: id } = call;
      this.#overdue.set(id, (this.#overdue.get(id) ?? new Set<Call>()).add(call));
    }
    const clearing: Promise<void> = asking
      .then(() => this.#workers.run(() => this.#clearUp(question, calls)))
      .finally(() => this.#clearing.delete(clearing));
    this.#clearing.add(clearing);
  }

  /** Where a reply was lost, it first asks again, to learn the assignment's id. */
  async #clearUp(question: Question, calls: Call[]): Promise<void> {
    const left = new Set(calls);
    for (let failures = 0; !this.#isClosed; failures++) {
      const hasUnshown = [...left].some((call) => this.#unshownId(call));
      if (hasUnshown && question.visitor.isNamed) await this.#askTheTime();
      const pauses = [];
      for (const call of left) {
        if (this.#isClosed) break;
        const failure = call.spans.length > 0 ? await this.#withdraw(question, call) : undefined;
        if (failure?.isTemporary) {
          pauses.push(failure.pauseMs(failures));
        } else {
          left.delete(call);
          this.#settle(call, failure?.detail);
        }
      }
      if (pauses.length === 0) break;
      await pause(Math.max(...pauses));
      const lost = [...left].filter((call) => call.outcome instanceof Failure && !this.#isClosed);
      const outcomes = await question.ask(this.transport, lost);
      lost.forEach((call, place) => (call.outcome = outcomes[place]));
    }
    for (const call of left) this.#settle(call, "the client was closed first");
  }

  /** A late reply's Date is as stale as the reply is late. This route needs no database. */
  async #askTheTime(): Promise<void> {
    await this.transport.request("GET", "/healthz", () => undefined);
  }

  #unshownId({ outcome }: Call): string | null {
    if (!outcome || outcome instanceof Failure) return null;
    return this.#shown.has(outcome.assignmentId) ? null : outcome.assignmentId;
  }

  async #withdraw({ visitor }: Question, call: Call): Promise<Failure | undefined> {
    if (call.outcome instanceof Failure) return call.outcome;
    const [id, { clock }] = [this.#unshownId(call), this.transport];
    if (id === null) return undefined;
    // A unit that returns gets its old assignment, which was shown, and may hold a click.
    if (visitor.isNamed && !clock.isSet) {
      return new Failure("no_date", "no reply had a Date header, by which to tell its age");
    }
    if (visitor.isNamed && !call.made(id, clock)) return undefined;
    return withdraw(this.transport, call.experimentId, id);
  }

  /** `cause` says why its assignment could not be withdrawn. It is reported only once. */
  #settle(call: Call, cause?: string): void {
    if (this.#overdue.get(call.experimentId)?.delete(call) && cause !== undefined) {
      const detail = `an assignment that was never shown may count: ${cause}`;
      this.drops.report("not_withdrawn", detail, { experiment_id: call.experimentId });
    }
  }
}

function closed(): Failure {
  return new Failure("closed", "the client is closed");
}

function backlog(): Failure {
  return new Failure("backlog", "earlier calls still have no reply");
}
