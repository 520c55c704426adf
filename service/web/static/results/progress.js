// Progress toward the stop, by rounds or by the clock.

import { html, measured, svg } from "../shell/dom.js";
import { amount, compact, count, plural, progress } from "../common/format.js";
import { card, note, tabs } from "../common/parts.js";
import { isMeasurable } from "./standing.js";

const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [250, 22, 222, 40, 8];
const TICK_GAP = 80;
const AXES = Object.entries({ rounds: "Rounds", time: "Time" });

export function progressPanel({ view, points, choices: { axis = "rounds" }, choose }) {
  const { statistic, threshold, guarantee } = view.evidence;
  const barName = guarantee === "heuristic" ? "the unproven threshold" : "the threshold";
  const scale = axis === "time" ? timeScale : roundsScale;
  return card(
    "progress",
    "Progress toward the stop",
    points.some(isMeasurable)
      ? [
          tabs("Axis", AXES, axis, (option) => choose({ axis: option })),
          measured((width) => chart(points, scale(points, width, view), width)),
        ]
      : html("p", { class: "placeholder" }, "The curve starts once every arm has enough rewards."),
    note(
      statistic != null && `The evidence is ${amount(statistic)}, and ${barName} is ${amount(threshold)}. `,
      "Progress can fall as well as rise.",
      leadChanges(points).length > 0 && " Triangles mark where the lead had changed.",
    ),
  );
}

function roundsScale(points, width) {
  const end = points.at(-1).rounds;
  const least = Math.max((end * TICK_GAP) / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  const ticks = Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => index * step);
  return { start: 0, end, ticks, label: compact, valueOf: (point) => point.rounds };
}

function timeScale(points, _width, view) {
  const valueOf = (point) => Date.parse(point.at);
  const start = Date.parse(view.created_at);
  const end = Math.max(valueOf(points.at(-1)), start + 1);
  const style =
    end - start > 12 * 3_600_000
      ? { month: "short", day: "numeric", hour: "numeric" }
      : { timeStyle: end - start > 600_000 ? "short" : "medium" };
  const label = (time) => new Date(time).toLocaleString(undefined, style);
  return { start, end, ticks: [start, (start + end) / 2, end], label, valueOf };
}

function leadChanges(points) {
  const leaderOf = (point) => JSON.stringify(point.leader);
  return points.filter((point, index) => index && leaderOf(point) !== leaderOf(points[index - 1]));
}

function chart(points, { start, end, ticks, label, valueOf }, width) {
  const right = width - RIGHT;
  const x = (value) => LEFT + ((right - LEFT) * (value - start)) / (end - start);
  const y = (fraction) => BOTTOM - (BOTTOM - TOP) * fraction;
  const known = points.filter(isMeasurable);
  const [first, last] = [known[0], known.at(-1)];
  const curve = known.map((point) => `${x(valueOf(point))},${y(point.progress)}`).join("L");
  const level = (fraction) => [
    svg("line", {
      class: fraction === 1 ? "stop" : "grid",
      x1: LEFT,
      x2: right,
      y1: y(fraction),
      y2: y(fraction),
    }),
    svg("text", { x: LEFT - 7, y: y(fraction) + 4, "text-anchor": "end" }, progress(fraction)),
  ];
  const anchor = (at) => (at <= LEFT ? "start" : at > right - 16 ? "end" : "middle");
  const tick = (value) => svg("text", { x: x(value), y: HEIGHT - 4, "text-anchor": anchor(x(value)) }, label(value));
  const change = (point) =>
    svg(
      "path",
      { class: "change", d: `M${x(valueOf(point))},${BOTTOM + 3}l3.5,6h-7z` },
      svg("title", {}, `The lead had changed by round ${count(point.rounds)}`),
    );
  const summary = `Progress reached ${progress(last.progress)} after ${plural(last.rounds, "round")}`;
  return svg(
    "svg",
    { class: "chart leader", width, height: HEIGHT, role: "img", "aria-label": summary },
    [0, 0.25, 0.5, 0.75, 1].map(level),
    svg("text", { x: LEFT, y: TOP - 7 }, "Stop"),
    svg("path", { class: "area", d: `M${curve}V${BOTTOM}H${x(valueOf(first))}z` }),
    svg("path", { class: "curve", d: `M${curve}` }),
    svg("circle", { cx: x(valueOf(last)), cy: y(last.progress), r: 4 }),
    ticks.map(tick),
    leadChanges(points).map(change),
  );
}
