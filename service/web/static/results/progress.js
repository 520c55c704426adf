// Progress toward the stop.

import { amount, count, plural, progress } from "../common/format.js";
import { card, note } from "../common/parts.js";
import { svg } from "../shell/dom.js";
import { axisTabs, chart, noChart, through } from "./chart.js";
import { isMeasurable } from "./standing.js";

export function progressPanel(context) {
  const { view, points } = context;
  const { statistic, threshold, guarantee } = view.evidence;
  const barName = guarantee === "heuristic" ? "the unproven threshold" : "the threshold";
  return card(
    "progress",
    "Progress toward the stop",
    axisTabs(context),
    points.some(isMeasurable) ? curve(context) : noChart("The curve starts once every arm has enough rewards."),
    note(
      statistic != null && `The evidence is ${amount(statistic)}, and ${barName} is ${amount(threshold)}. `,
      "Progress can fall as well as rise.",
      leadChanges(points).length > 0 && " Triangles mark where the lead had changed.",
    ),
  );
}

function leadChanges(points) {
  const leaderOf = (point) => JSON.stringify(point.leader);
  return points.filter((point, index) => index && leaderOf(point) !== leaderOf(points[index - 1]));
}

function curve(context) {
  const known = context.points.filter(isMeasurable);
  const [first, last] = [known[0], known.at(-1)];
  function marks(x, y) {
    const line = through(known.map((point) => [x(point), y(point.progress)]));
    const change = (point) =>
      svg(
        "path",
        { class: "change", d: `M${x(point)},${y(0) + 3}l3.5,6h-7z` },
        svg("title", {}, `The lead had changed by round ${count(point.rounds)}`),
      );
    return svg(
      "g",
      { class: "leader" },
      svg("path", { class: "area", d: `${line}V${y(0)}H${x(first)}z` }),
      svg("path", { class: "curve", d: line }),
      svg("circle", { cx: x(last), cy: y(last.progress), r: 4 }),
      leadChanges(context.points).map(change),
    );
  }
  return chart(context, {
    summary: `Progress reached ${progress(last.progress)} after ${plural(last.rounds, "round")}`,
    range: [0, 1],
    levels: [0, 0.25, 0.5, 0.75, 1],
    label: (fraction) => (fraction === 1 ? "Stop" : progress(fraction)),
    marks,
  });
}
