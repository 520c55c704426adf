// The code that calls an experiment. It reads the key from the environment, and never shows one.

import { note, tabs } from "../common/parts.js";
import { isOneOfMany } from "../results/standing.js";
import { copyButton } from "../shell/clipboard.js";
import { openDialog } from "../shell/dialog.js";
import { html } from "../shell/dom.js";

const quoted = JSON.stringify; // a string literal in Python as well
const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function factsOf({ id, definition: { feedback, reward, window, metric, structure } }, me) {
  const isTotal = feedback === "total";
  return {
    id,
    url: new URL(".", location).href.replace(/\/$/, ""),
    needsKey: me.key_id !== null,
    isTotal,
    // Otherwise an event would have to name its arm.
    metric: (isTotal || isOneOfMany(structure)) && metric,
    // A key with no team reaches a team's experiments only by naming it.
    teams: id.match(/^([\w-]{1,32})\./)?.slice(1) ?? [],
    value: reward.model === "bounded" ? reward.high : 1,
    advice: window
      ? `Report the outcome within its window. Silence counts as ${window.default_reward}.`
      : "Report every outcome, the bad ones too.",
  };
}

const teamsField = ({ teams }, key) => (teams.length ? `, ${key}: ${quoted(teams)}` : "");

function python(facts) {
  const { id, url, needsKey, isTotal, metric, value, advice } = facts;
  const rewards = isTotal ? `"reward": ${value}` : `"rewards": {arm: ${value} for arm in served["action"]}`;
  const report = metric
    ? `event = {"unit": unit, "metric": ${quoted(metric)}, "value": ${value}, "event_id": "order-5"}
body = {"events": [event]${teamsField(facts, '"teams"')}}
pfws.post(f"{url}/events", json=body, timeout=5).raise_for_status()`
    : `if served["assignment_id"]:
    body = {
        "experiment_id": "${id}",
        "assignment_id": served["assignment_id"],
        ${rewards},
    }
    pfws.post(f"{url}/feedback", json=body, timeout=5).raise_for_status()`;
  return `${needsKey ? "import os\n" : ""}import requests

url, unit = ${quoted(url)}, "visitor-17"
pfws = requests.Session()
${needsKey ? 'pfws.headers["X-API-Key"] = os.environ["PFWS_API_KEY"]\n' : ""}
# Ask what to show this visitor.
reply = pfws.get(f"{url}/experiments/${id}/next", params={"unit": unit}, timeout=5)
reply.raise_for_status()
served = reply.json()
print(served["action"])

# ${advice}
${report}
`;
}

function javaScript(facts) {
  const { id, url, needsKey, isTotal, metric, value, advice } = facts;
  const rewards = isTotal
    ? `reward: ${value}`
    : `rewards: Object.fromEntries(served.action.map((arm) => [arm, ${value}]))`;
  const report = metric
    ? `const event = { unit, metric: ${quoted(metric)}, value: ${value}, event_id: "order-5" };
await pfws("/events", { events: [event]${teamsField(facts, "teams")} });`
    : `if (served.assignment_id) {
  await pfws("/feedback", {
    experiment_id: "${id}",
    assignment_id: served.assignment_id,
    ${rewards},
  });
}`;
  return `async function pfws(path, body) {
  const reply = await fetch(${quoted(url)} + path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json"${needsKey ? ', "X-API-Key": process.env.PFWS_API_KEY' : ""} },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(5000),
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

// Ask what to show this visitor.
const unit = "visitor-17";
const served = await pfws(\`/experiments/${id}/next?unit=\${encodeURIComponent(unit)}\`);
console.log(served.action);

// ${advice}
${report}
`;
}

function shell({ id, url, needsKey, isTotal, metric, teams, value, advice }) {
  const curl = needsKey ? 'curl -H "X-API-Key: $PFWS_API_KEY"' : "curl";
  const unit = "visitor-17";
  const rewards = isTotal ? { reward: value } : { rewards: { ARM: value } };
  const [path, body] = metric
    ? ["events", { events: [{ unit, metric, value, event_id: "order-5" }], ...(teams.length && { teams }) }]
    : ["feedback", { experiment_id: id, unit, ...rewards }];
  return `# Ask what to show this visitor.
${curl} ${forShell(`${url}/experiments/${id}/next?unit=${unit}`)}

# ${advice}${body.rewards ? "\n# In place of ARM, name each arm of the reply’s action." : ""}
${curl} ${forShell(`${url}/${path}`)} -H 'Content-Type: application/json' \\
  -d ${forShell(JSON.stringify(body))}
`;
}

const LANGUAGES = { Python: python, "Node.js": javaScript, curl: shell };

export function showCode({ view, page }) {
  const facts = factsOf(view, page.me);
  let language = "Python";
  const options = Object.keys(LANGUAGES).map((label) => [label, label]);
  const code = () => LANGUAGES[language](facts);
  openDialog({
    title: `Call ${view.id} from your code`,
    isWide: true,
    draw: (redraw) => [
      html(
        "div",
        { class: "spread" },
        tabs("Language", options, language, (chosen) => {
          language = chosen;
          redraw();
        }),
        copyButton("Copy code", code),
      ),
      html("pre", { tabindex: 0, role: "group", "aria-label": "Code" }, code()),
      note(
        "Run it on your server, with each visitor’s own id as the unit. It counts as a real visit. ",
        facts.needsKey && ["For a key, run ", html("code", {}, "pfws keys create --role client"), ". "],
        view.guardrails.length > 0 && "Send the guardrails’ metrics too, as events or with the feedback. ",
        "The Python and TypeScript clients add a fallback, retries and batching.",
      ),
    ],
  });
}
