// Sample code for an experiment. It defines functions, and its one call enrols nobody and reports
// nothing, so running it cannot put made-up data into the test. It reads the key from the environment.

import { isOneOfMany } from "../results/standing.js";
import { serviceUrl } from "../shell/api.js";

/** A string literal in Python and JavaScript alike, which cannot end a comment in either. */
const quoted = (value) =>
  JSON.stringify(value).replace(
    /[\u0085\u2028\u2029]/g,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
const listOf = (names) => names.map(quoted).join(", ");
const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const comment = (mark, ...lines) =>
  lines
    .flat()
    .filter(Boolean)
    .map((line) => `${mark} ${line}`)
    .join("\n");
const blocks = (gap, ...parts) => `${parts.filter(Boolean).join(gap)}\n`;

export function factsOf({ id, definition }, me) {
  const { feedback, reward, window, metric, structure, attributes, guardrails, metrics } = definition;
  const isPerArm = feedback === "arms" && !isOneOfMany(structure);
  const others = [...guardrails, ...metrics].flatMap((spec) => spec.event ?? spec.metric ?? spec.name);
  const hasOpenMetric = !window && [...guardrails, ...metrics].some((spec) => !spec.window_seconds);
  const events = [...new Set([metric, ...others].filter(Boolean))];
  const outcome = reward.model === "bernoulli" ? "1 for yes or 0 for no" : "a number";
  const timing = window
    ? `Send it within its window. Silence counts as ${window.default_reward}.`
    : "Send one for every visitor, the bad ones too.";
  return {
    id,
    url: serviceUrl(),
    needsKey: me.key_id !== null,
    isTotal: feedback === "total",
    isPerArm,
    takesFeedback: !metric,
    hasEvents: events.length > 0,
    namesArm: Boolean(metric) && isPerArm,
    hasAttributes: Object.keys(attributes).length > 0,
    // A key with no team reaches a team's experiments only by naming it.
    teams: id.match(/^([\w-]{1,32})\./)?.slice(1) ?? [],
    onChoosing: [
      'Call this with the id of a real visitor, and show the "action" of its reply.',
      Object.keys(attributes).length > 0 &&
        `The attributes, of which any may be missing: ${listOf(Object.keys(attributes))}.`,
    ],
    onReporting: [
      isPerArm ? `Report the outcome of each arm by its name, as ${outcome}.` : `Report the outcome, as ${outcome}.`,
      timing,
    ],
    onTracking: [
      `Report an event: ${listOf(events)}. Its own id, such as an order's, makes a retry safe.`,
      hasOpenMetric && "For a metric with no window, send a value for every visitor, even 0.",
      metric && `${quoted(metric)} is the outcome${isPerArm ? ", and must name its arm" : ""}. ${timing}`,
    ],
  };
}

const CHECKING = "This only checks the address and any key. It enrols nobody.";

function python(facts) {
  const { id, url, needsKey, isTotal, isPerArm, hasAttributes, namesArm, teams } = facts;
  const start = `import json
${needsKey ? "import os\n" : ""}from urllib.parse import urlencode
from urllib.request import Request, urlopen

URL, EXPERIMENT = ${quoted(url)}, ${quoted(id)}
HEADERS = {"Content-Type": "application/json"${needsKey ? ', "X-API-Key": os.environ["PFWS_API_KEY"]' : ""}}`;
  const call = `def call(method, path, body=None):
    data = body and json.dumps(body).encode()
    with urlopen(Request(URL + path, data, HEADERS, method=method), timeout=5) as reply:
        return json.loads(reply.read() or "null")`;
  const attributes = `
    for name, value in (attributes or {}).items():
        if value is not None:
            query[f"attribute.{name}"] = value if isinstance(value, str) else json.dumps(value)`;
  const choose = `${comment("#", facts.onChoosing)}
def choose(unit${hasAttributes ? ", attributes=None" : ""}):
    query = {"unit": unit}${hasAttributes ? attributes : ""}
    return call("GET", f"/experiments/{EXPERIMENT}/next?{urlencode(query)}")`;
  const rewards = isTotal
    ? '"reward": outcome'
    : `"rewards": ${isPerArm ? "outcomes" : '{served["action"][0]: outcome}'}`;
  const report = `${comment("#", facts.onReporting, "served is the reply of choose.")}
def report(served, ${isPerArm ? "outcomes" : "outcome"}):
    if served["assignment_id"]:
        body = {"experiment_id": EXPERIMENT, "assignment_id": served["assignment_id"]}
        return call("POST", "/feedback", {**body, ${rewards}})`;
  const track = `${comment("#", facts.onTracking)}
def track(unit, event, value, event_id${namesArm ? ", arm=None" : ""}):
    item = {"unit": unit, "metric": event, "value": value, "event_id": event_id${namesArm ? ', "arm": arm' : ""}}
    return call("POST", "/events", {"events": [item]${teams.length ? `, "teams": ${quoted(teams)}` : ""}})`;
  const check = `if __name__ == "__main__":
    # ${CHECKING}
    call("HEAD", f"/experiments/{EXPERIMENT}/next")
    print("Connected to", EXPERIMENT)`;
  return blocks("\n\n\n", start, call, choose, facts.takesFeedback && report, facts.hasEvents && track, check);
}

function javaScript(facts) {
  const { id, url, needsKey, isTotal, isPerArm, hasAttributes, namesArm, teams } = facts;
  const start = `const EXPERIMENT = ${quoted(id)};

async function call(method, path, body) {
  const reply = await fetch(${quoted(url)} + path, {
    method,
    headers: { "Content-Type": "application/json"${needsKey ? ', "X-API-Key": process.env.PFWS_API_KEY' : ""} },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(5000),
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(\`pfws answered \${reply.status} \${text}\`);
  return JSON.parse(text || "null");
}`;
  const attributes = `
  for (const [name, value] of Object.entries(attributes)) query.set(\`attribute.\${name}\`, value ?? "");`;
  const choose = `${comment("//", facts.onChoosing)}
function choose(unit${hasAttributes ? ", attributes = {}" : ""}) {
  const query = new URLSearchParams({ unit });${hasAttributes ? attributes : ""}
  return call("GET", \`/experiments/\${EXPERIMENT}/next?\${query}\`);
}`;
  const rewards = isTotal ? "reward: outcome" : `rewards: ${isPerArm ? "outcomes" : "{ [served.action[0]]: outcome }"}`;
  const report = `${comment("//", facts.onReporting, "served is the reply of choose.")}
async function report(served, ${isPerArm ? "outcomes" : "outcome"}) {
  if (!served.assignment_id) return;
  const body = { experiment_id: EXPERIMENT, assignment_id: served.assignment_id };
  return call("POST", "/feedback", { ...body, ${rewards} });
}`;
  const arm = namesArm ? ", arm" : "";
  const track = `${comment("//", facts.onTracking)}
function track(unit, event, value, eventId${arm}) {
  const item = { unit, metric: event, value, event_id: eventId${arm} };
  return call("POST", "/events", { events: [item]${teams.length ? `, teams: ${quoted(teams)}` : ""} });
}`;
  const check = `// ${CHECKING}
call("HEAD", \`/experiments/\${EXPERIMENT}/next\`).then(() => console.log("Connected to", EXPERIMENT));`;
  return blocks("\n\n", start, choose, facts.takesFeedback && report, facts.hasEvents && track, check);
}

/** Its comments go to `:`, since an interactive zsh would run a pasted line that starts with #. */
function shell(facts) {
  const { id, url, needsKey, isTotal, hasAttributes, namesArm, teams } = facts;
  const about = (...lines) =>
    lines
      .flat()
      .filter(Boolean)
      .map((line) => `: ${forShell(line)}`)
      .join("\n");
  const post = (path) => `call_pfws /${path} -H 'Content-Type: application/json' --data-binary @-`;
  const start = `call_pfws() {
  route=$1; shift
  curl --silent --show-error --fail-with-body --max-time 5 \\
    ${needsKey ? '-H "X-API-Key: $PFWS_API_KEY" ' : ""}"$@" ${forShell(url)}"$route"
}

as_json() { printf '"%s"' "$(printf %s "$1" | sed 's/[\\\\"]/\\\\&/g')"; }`;
  const attributes = `
  for pair do shift; set -- "$@" --data-urlencode "attribute.$pair"; done`;
  const choose = `${about(`choose UNIT${hasAttributes ? " [NAME=VALUE]..." : ""}`, facts.onChoosing)}
choose() {
  unit=$1; shift${hasAttributes ? attributes : ""}
  call_pfws /experiments/${id}/next --get --data-urlencode "unit=$unit" "$@"
}`;
  const report = `${about(isTotal ? "report UNIT OUTCOME" : 'report UNIT OUTCOMES, which are JSON such as {"ARM": OUTCOME}', facts.onReporting)}
report() {
  printf '{"experiment_id": "${id}", "unit": %s, "${isTotal ? "reward" : "rewards"}": %s}' "$(as_json "$1")" "$2" |
    ${post("feedback")}
}`;
  const fields = `"unit": %s, "metric": %s, "value": %s, "event_id": %s${namesArm ? ', "arm": %s' : ""}`;
  const arm = namesArm ? ' "$([ $# -gt 4 ] && as_json "$5" || echo null)"' : "";
  const track = `${about(`track UNIT EVENT VALUE EVENT_ID${namesArm ? " [ARM]" : ""}`, facts.onTracking)}
track() {
  printf '{"events": [{${fields}}]${teams.length ? `, "teams": ${quoted(teams)}` : ""}}' \\
    "$(as_json "$1")" "$(as_json "$2")" "$3" "$(as_json "$4")"${arm} |
    ${post("events")}
}`;
  const check = `${about(CHECKING)}
call_pfws /experiments/${id}/next --head --output /dev/null && echo Connected to ${id}`;
  return blocks("\n\n", start, choose, facts.takesFeedback && report, facts.hasEvents && track, check);
}

export const LANGUAGES = { Python: python, "Node.js": javaScript, curl: shell };
