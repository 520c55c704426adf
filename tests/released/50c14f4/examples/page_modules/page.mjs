// Show a visitor two modules, and report a click. Needs Node 18 or later.
// Usage: node page.mjs VISITOR [POSITION], where POSITION is 1 or 2 if the visitor clicks that module.

import { setTimeout as sleep } from "node:timers/promises";

const EXPERIMENT = "page-modules";
const FALLBACK = ["news", "sport"];
const TIMEOUT_MS = Math.round(1000 * (process.env.PAGE_TIMEOUT_SECONDS ?? 0.5));

const server = (process.env.PFWS_URL ?? "http://127.0.0.1:8000").replace(/\/$/, "");
const headers = { "Content-Type": "application/json", "X-API-Key": process.env.PFWS_API_KEY ?? "" };

// The modules to show, and whether clicks on them are part of the experiment.
async function chooseModules(visitor) {
  const url = `${server}/experiments/${EXPERIMENT}/next?unit=${encodeURIComponent(visitor)}`;
  try {
    const reply = await fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!reply.ok) throw new Error(await reply.text());
    const turn = await reply.json();
    return { modules: turn.action, isMeasured: turn.assignment_id !== null };
  } catch (error) {
    console.error(`showing the fallback: ${error.message}`);
    return { modules: FALLBACK, isMeasured: false };
  }
}

// No page waits for this, so it can retry. A repeat counts once.
async function reportClick(visitor, module) {
  const body = JSON.stringify({ experiment_id: EXPERIMENT, unit: visitor, rewards: { [module]: 1 } });
  for (const pause of [0, 1000, 2000, 4000]) {
    await sleep(pause);
    const request = { method: "POST", headers, body, signal: AbortSignal.timeout(10_000) };
    const reply = await fetch(`${server}/feedback`, request).catch(() => null);
    if (reply?.ok) return;
    if (reply?.status < 500) throw new Error(await reply.text());
  }
  throw new Error("the click was not stored");
}

const [visitor, position] = process.argv.slice(2);
if (!visitor) throw new Error("usage: node page.mjs VISITOR [POSITION]");
const { modules, isMeasured } = await chooseModules(visitor);
console.log(modules.join(" "));
if (position && isMeasured) await reportClick(visitor, modules[position - 1]);
