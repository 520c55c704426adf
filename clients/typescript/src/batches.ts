/** The two routes that take batches, and what their results mean for each item. */

import { Failure, refusal, type Transport } from "./transport.js";
import type * as wire from "./wire.js";

// An event is also ignored in the normal course of things, as when it happens after its window.
const LOSSES = ["late", "other_team"];

/** Undefined if the item is stored. */
export type Outcome = Failure | undefined;
/** Sends items as JSON. It gives an outcome for each, or one failure for them all. */
export type Route = (items: string[]) => Promise<Outcome[] | Failure>;

export function feedbackRoute(transport: Transport): Route {
  return route(transport, "/feedback/batch", '{"items":', judgeReceipt);
}

export function eventsRoute(transport: Transport, teams: readonly string[]): Route {
  return route(transport, "/events", `{"teams":${JSON.stringify(teams)},"events":`, judgeEvent);
}

/** `opening` is the body's, up to its list of items. */
function route<Result extends object>(
  transport: Transport,
  path: string,
  opening: string,
  judge: (result: Result) => Outcome,
): Route {
  return (items) => {
    const read = ({ results }: { results: (Result | wire.ProblemDetails)[] }) => {
      if (results.length !== items.length) throw new TypeError("not a result for each item");
      return results.map((result) => ("code" in result ? refusal(result) : judge(result)));
    };
    return transport.request("POST", path, read, `${opening}[${items.join(",")}]}`);
  };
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
