// Each variant's rate over time, and its lift over the baseline with that lift's limits.

import { select } from "../common/fields.js";
import { capitalized, count, formatter, plural } from "../common/format.js";
import { card, name, note } from "../common/parts.js";
import { unitsFor } from "../common/units.js";
import { html, svg } from "../shell/dom.js";
import { axisTabs, chart, noChart, through, ticksBetween } from "./chart.js";
import { entryFor, meanIn, periodsOf } from "./periods.js";
import { hasOnePick } from "./standing.js";

const MOST_LINES = 6;
const MOST_ARMS_WITH_LIFTS = 12; // in the service's history
const LEVELS = 5;
const level = formatter({ notation: "compact", maximumSignificantDigits: 6 });

/** A chart's vertical axis, with some room around these values. */
function axisFor(values, label) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = (most - least || Math.abs(most) || 1) * 0.08;
  const range = [least - room, most + room];
  return { range, levels: ticksBetween(range[0], range[1], LEVELS), label };
}

export function ratesPanel(context) {
  const { standing, points } = context;
  const inUse = standing.ranked.filter((arm) => arm.role !== "unused");
  const [baseline, others] = [true, false].map((wanted) => inUse.filter((arm) => arm.isBaseline === wanted));
  // Each slot's baseline matters less than seeing some variants.
  const arms = [...baseline.slice(0, MOST_LINES / 2), ...others, ...baseline.slice(MOST_LINES / 2)].slice(
    0,
    MOST_LINES,
  );
  const periods = periodsOf(points);
  const lines = arms.map((arm, index) => ({
    arm,
    style: `series-${index}${arm.isBaseline ? " baseline" : ""}`,
    means: periods.map((period) => ({ period, mean: meanIn(period, arm.name) })).filter(({ mean }) => mean !== null),
  }));
  const entry = ({ arm, style }) =>
    html(
      "li",
      { class: style },
      svg("svg", { "aria-hidden": "true" }, svg("path", { class: "curve", d: "M2,6H24" })),
      html("span", {}, name(arm.name), arm.isBaseline && " (baseline)"),
    );
  return card(
    "rates",
    `${capitalized(standing.measure)} over time`,
    axisTabs(context),
    html("ul", { class: "legend note" }, lines.map(entry)),
    lines.some(({ means }) => means.length) ? ratesChart(context, lines) : noChart("No rounds have counted yet."),
    note(
      `Each dot is the plain ${standing.measure} since the dot before`,
      standing.isTotal && ", in the rounds that held that arm",
      ". It shows trends, but is noisy.",
      inUse.length > arms.length && ` It has ${count(arms.length)} of the ${plural(inUse.length, "arm")}.`,
    ),
  );
}

function ratesChart(context, lines) {
  const { measure, units } = context.standing;
  const dot = (x, y, arm, { period: { from, to }, mean }) =>
    svg(
      "circle",
      { cx: x(to), cy: y(mean), r: 3 },
      svg("title", {}, `${arm.name}: ${units.value(mean)} in rounds ${count(from.rounds + 1)} to ${count(to.rounds)}`),
    );
  const line = (x, y, { arm, style, means }) =>
    means.length > 0 &&
    svg(
      "g",
      { class: style, "data-arm": arm.name },
      svg("path", { class: "curve", d: through(means.map(({ period, mean }) => [x(period.to), y(mean)])) }),
      means.map((one) => dot(x, y, arm, one)),
    );
  const label = (value) => (measure === "rate" ? `${level(100 * value)}%` : level(value));
  return chart(context, {
    ...axisFor(
      lines.flatMap(({ means }) => means.map(({ mean }) => mean)),
      label,
    ),
    summary: `The ${measure} of ${plural(lines.length, "arm")} over the run`,
    marks: (x, y) => lines.map((one) => line(x, y, one)),
  });
}

export function liftTrendPanel(context) {
  const { view, standing, points, choices, page } = context;
  const { baseline, structure } = view.definition;
  const variants = standing.ranked.filter((arm) => !arm.isBaseline && arm.role !== "unused");
  if (!baseline || !hasOnePick(structure) || view.arms.length > MOST_ARMS_WITH_LIFTS || !variants.length) return null;
  if (!variants.some((arm) => arm.name === choices.variant)) choices.variant = variants[0].name;
  const lifts = points
    .map((point) => ({ point, ...entryFor(choices.variant, point.lifts) }))
    .filter(({ value }) => value != null);
  const options = variants.map((arm) => [arm.name, arm.name]);
  return card(
    "lift-trend",
    `Lift over time${standing.measure === "rate" ? ", in points" : ""}`,
    axisTabs(context),
    html(
      "p",
      { class: "note", oninput: page.redraw },
      variants.length > 1 ? select(choices, "variant", options, { "aria-label": "Variant" }) : name(choices.variant),
      structure.kind === "slots" ? ", swapped alone into the baseline" : " against the baseline",
    ),
    lifts.length ? liftChart(context, lifts) : noChart("The chart starts once both have enough rewards."),
    note(
      "The band is its range by the data until then, and holds however often you look. Early on it can run off the chart. ",
      `${capitalized(standing.better)} is better.`,
    ),
  );
}

function liftChart(context, lifts) {
  const { view, standing, choices } = context;
  const last = lifts.at(-1);
  const units = unitsFor(view.definition.reward, last);
  // The first ranges are vast, and would squeeze the later ones into a line.
  const later = lifts.filter(({ point }) => 3 * point.rounds >= last.point.rounds);
  const values = later.flatMap(({ value, lower, upper }) => [value, lower ?? value, upper ?? value]);
  function marks(x, y) {
    const uppers = lifts.map(({ point, upper }) => [x(point), y(upper ?? Infinity)]);
    const lowers = lifts.map(({ point, lower }) => [x(point), y(lower ?? -Infinity)]);
    return svg(
      "g",
      { class: "lead" },
      svg("path", { class: "area", d: `${through([...uppers, ...lowers.toReversed()])}z` }),
      svg("path", { class: "curve", d: through(lifts.map(({ point, value }) => [x(point), y(value)])) }),
      svg("path", { class: "curve limits", d: through([uppers.at(-1), lowers.at(-1)]) }),
      svg("circle", { cx: x(last.point), cy: y(last.value), r: 4 }),
    );
  }
  const factor = standing.measure === "rate" ? 100 : 1;
  return chart(context, {
    ...axisFor([0, ...values], (value) => `${value > 0 ? "+" : ""}${level(factor * value)}`),
    summary: `${choices.variant} was at ${units.gap(last.value)} (${units.range(last)}) after ${plural(last.point.rounds, "round")}`,
    marks,
  });
}
