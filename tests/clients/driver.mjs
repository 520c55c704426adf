// Calls the TypeScript client as `driven.py` tells it to: a line of JSON in, and a line out.

import dns from "node:dns";
import { createInterface } from "node:readline";
import { Client } from "../../clients/typescript/dist/index.js";

const say = (kind, content) => console.log(JSON.stringify([kind, content ?? null]));
const ms = (seconds) => (seconds === undefined ? undefined : seconds * 1000);

function setWallClock(hoursFast) {
  const trueNow = Date.now;
  globalThis.Date = class extends Date {
    static now = () => trueNow() + 3_600_000 * hoursFast;

    constructor(...given) {
      super(...(given.length ? given : [Date.now()]));
    }
  };
}

function described({ experimentId, assignmentId, ...rest }, began) {
  const seconds = (performance.now() - began) / 1000;
  return { experiment_id: experimentId, assignment_id: assignmentId, ...rest, seconds };
}

const options = JSON.parse(process.argv[2]);
const { url, api_key, deadline, max_queue, teams, stall_dns, hours_fast } = options;
if (hours_fast) setWallClock(hours_fast);
if (stall_dns) dns.lookup = () => {};
const client = new Client(url, {
  apiKey: api_key,
  deadlineMs: ms(deadline),
  maxQueue: max_queue,
  teams,
  onDrop: (drop) => say("drop", drop),
});

const calls = {
  async next({ experiment_id, ...question }) {
    const began = performance.now();
    return described(await client.next(experiment_id, question), began);
  },
  async next_all({ fallbacks, ...visitor }) {
    const began = performance.now();
    const page = Object.entries(await client.nextAll(fallbacks, visitor));
    return Object.fromEntries(page.map(([id, shown]) => [id, described(shown, began)]));
  },
  feedback: ({ experiment_id, assignment_id, ...values }) =>
    client.feedback(experiment_id, assignment_id, values),
  event: ({ unit, metric, event_id, at, ...rest }) =>
    client.event(unit, metric, { eventId: event_id, at: at && new Date(at), ...rest }),
  withdraw: ({ experiment_id, assignment_id }) => client.withdraw(experiment_id, assignment_id),
  flush: ({ timeout }) => client.flush(ms(timeout)),
  close: ({ timeout }) => client.close(ms(timeout)),
  dropped: () => client.dropped,
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, given] = JSON.parse(line);
  say("result", await calls[name](given));
}
