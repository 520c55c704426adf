/** The routes that queued items go to, and what their results mean for each item. */

import { experimentPath, Failure, refusal, type Transport } from "./transport.js";
import type * as wire from "./wire.js";

const BATCH = 500;
const ASSIGNMENT_ID = /^[\w-]{1,200}$/;
// An event is also ignored in the normal course of things, as when it happens after its window.
const LOSSES = ["late", "other_team"];

/** Undefined if the item is stored. */
export type Outcome = Failure | undefined;

export interface Route {
  /** Sends items as JSON. It gives an outcome for each, or one failure for them all. */
  send: (items: string[]) => Promise<Outcome[] | Failure>;
  mostItems: number;
}

export function feedbackRoute(transport: Transport): Route {
  return batchRoute(transport, "/feedback/batch", '{"items":', judgeReceipt);
}

export function eventsRoute(transport: Transport, teams: readonly string[]): Route {
  const opening = `{"teams":${JSON.stringify(teams)},"events":`;
  return batchRoute(transport, "/events", opening, judgeEvent);
}

export function withdrawalsRoute(transport: Transport): Route {
  const send = async ([item]: string[]) => {
    const { experiment_id, assignment_id }: wire.Withdrawal = JSON.parse(item!);
    return [await withdraw(transport, experiment_id, assignment_id)];
  };
  return { send, mostItems: 1 };
}

export async function withdraw(
  transport: Transport,
  experimentId: string,
  assignmentId: string,
): Promise<Outcome> {
  // An id may come from a link, and a proxy would follow "../" in it to another route.
  if (!ASSIGNMENT_ID.test(assignmentId)) {
    return new Failure("unknown_assignment", "that is not an assignment's id", 404);
  }
  const path = `${experimentPath(experimentId)}/assignments/${assignmentId}`;
  return transport.request("DELETE", path, () => undefined);
}

/** `opening` is the body's, up to its list of items. */
function batchRoute<Result extends object>(
  transport: Transport,
  path: string,
  opening: string,
  judge: (result: Result) => Outcome,
): Route {
  const send = (items: string[]) => {
    const read = ({ results }: { results: (Result | wire.ProblemDetails)[] }) => {
      if (results.length !== items.length) throw new TypeError("not a result for each item");
      return results.map((result) => ("code" in result ? refusal(result) : judge(result)));
    };
    return transport.request("POST", path, read, `${opening}[${items.join(",")}]}`);
  };
  return { send, mostItems: BATCH };
}

function judgeReceipt({ ignored }: wire.Receipt): Outcome {
  if (ignored === 0) return undefined;
  return new Failure("ignored", "a value did not count; the experiment's `ignored` says why");
}

/** If one experiment may yet take it, it goes again to all: the others know its `event_id`. */
function judgeEvent({ ignored, refused }: wire.EventResult): Outcome {
  const [problem] = Object.values(refused).sort((one, other) => other.status - one.status);
  if (problem) return refusal(problem);
  const loss = Object.entries(ignored).find(([, reason]) => LOSSES.includes(reason));
  return loss && new Failure(loss[1], `the experiment '${loss[0]}' ignored it`);
}
