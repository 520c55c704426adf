// Where traffic goes: the busiest arms' shares of the rounds, and how they moved.

import { plural, share } from "../common/format.js";
import { card, name, note, placeholder } from "../common/parts.js";
import { html, svg } from "../shell/dom.js";
import { periodsOf, shareIn } from "./periods.js";
import { isEnrolling, ordered } from "./standing.js";

const MOST_ARMS = 10;
const isLong = (arm) => arm.name.length > 30;

export function trafficPanel({ view, points, standing }) {
  const [periods, isLive] = [periodsOf(points), isEnrolling(view)];
  const byShare = standing.arms.filter((arm) => arm.role !== "unused").sort(ordered((arm) => arm.allocation, -1));
  const busiest = standing
    .inSteadyOrder("traffic", byShare)
    .slice(0, MOST_ARMS)
    .map((arm) => ({ ...arm, shares: periods.map((period) => shareIn(period, arm.name)) }));
  const peak = Math.max(...busiest.flatMap((arm) => arm.shares), 1e-9);
  const others = standing.arms.length - busiest.length;
  const heading = (label) => html("th", { scope: "col" }, label);
  const row = (arm) =>
    html(
      "tr",
      { class: arm.role, "data-key": arm.name },
      html("th", { scope: "row" }, name(arm.name)),
      html("td", {}, skyline(periods, arm.shares, peak)),
      isLive && html("td", {}, lately(arm)),
      html("td", {}, share(arm.allocation)),
    );
  const headings = ["Arm", "Over the run", isLive && "Lately", "In all"].filter(Boolean);
  return card(
    "traffic",
    isLive ? "Where traffic goes" : "Where traffic went",
    view.rounds > 0
      ? html(
          "table",
          { "aria-labelledby": "traffic-title", class: busiest.some(isLong) && "long-names" },
          html("thead", {}, html("tr", {}, headings.map(heading))),
          html("tbody", {}, busiest.map(row)),
        )
      : placeholder("No rounds have counted yet."),
    note(
      view.rounds > 0 && [
        "The share of the test’s rounds with a reward for each arm. ",
        others > 0 && `The table of arms has the other ${plural(others, "arm")}. `,
      ],
      policy(view),
    ),
  );
}

function lately({ role, isDropped, shares }) {
  if (role !== "retired") return share(shares.at(-1));
  return isDropped ? "dropped" : "retired";
}

function policy(view) {
  if (!isEnrolling(view)) return "No new visitors enter the test now.";
  if (view.definition.sampler === "uniform") return "The uniform sampler plays the least sampled arms first.";
  const aim = view.spent == null ? "the ranking is in doubt" : "it settles the most doubt for its cost";
  return `Traffic goes where ${aim}, so a busy arm need not be a good one.`;
}

function skyline(periods, shares, peak) {
  const end = periods.at(-1)?.to.rounds;
  const steps = periods.map(({ to }, index) => `V${1 - shares[index] / peak}H${to.rounds / end}`);
  return svg(
    "svg",
    { class: "skyline", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { d: `M0,1${steps.join("")}V1z` }),
  );
}
