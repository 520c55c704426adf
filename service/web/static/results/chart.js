// What the charts over a test's run share: their axes, by rounds or by the clock.

import { compact } from "../common/format.js";
import { placeholder, tabs } from "../common/parts.js";
import { html, measured, svg } from "../shell/dom.js";

const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [250, 22, 222, 50, 8];
const TICK_GAP = 80;
const AXES = Object.entries({ rounds: "Rounds", time: "Time" });
const HOUR_MS = 3_600_000;

/** Round values from `low` to `high`, at most about `most` steps apart. */
export function ticksBetween(low, high, most) {
  const least = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function roundsScale({ points }, width) {
  const end = points.at(-1).rounds;
  const ticks = ticksBetween(0, end, Math.min(width / TICK_GAP, end));
  return { start: 0, end, ticks, label: compact, placeOf: (point) => point.rounds };
}

function timeScale({ points, view }) {
  const placeOf = (point) => Date.parse(point.at);
  const start = Date.parse(view.created_at);
  const end = Math.max(placeOf(points.at(-1)), start + 1);
  /** @type {Intl.DateTimeFormatOptions} */
  const style =
    end - start > 12 * HOUR_MS
      ? { month: "short", day: "numeric", hour: end - start < 72 * HOUR_MS ? "numeric" : undefined }
      : { timeStyle: end - start > HOUR_MS / 6 ? "short" : "medium" };
  const label = (time) => new Date(time).toLocaleString(undefined, style);
  return { start, end, ticks: [start, (start + end) / 2, end], label, placeOf };
}

/** A run of days is shown by the clock, and a shorter one by rounds. */
export function firstAxis({ view, points }) {
  const isLong = points.length > 0 && Date.parse(points.at(-1).at) - Date.parse(view.created_at) > 24 * HOUR_MS;
  return isLong ? "time" : "rounds";
}

/** It is as tall as a chart, so that nothing moves when the data come. */
export const noChart = (text) => html("div", { class: "no-chart" }, placeholder(text));

/**
 * @param {object} context The page's.
 * @param {object} options
 * @param {string} options.summary For those who cannot see it.
 * @param {number[]} options.range The lowest and the highest value. One beyond them is drawn at the edge.
 * @param {number[]} options.levels The values that get a line.
 * @param {(value: number) => string} options.label
 * @param {(x: (point: object) => number, y: (value: number) => number) => any} options.marks
 */
export function chart(context, { summary, range: [low, high], levels, label, marks }) {
  const { axis } = context.choices;
  const y = (value) => BOTTOM - (BOTTOM - TOP) * Math.min(Math.max((value - low) / (high - low), 0), 1);
  function draw(width) {
    const right = width - RIGHT;
    const scale = axis === "time" ? timeScale(context) : roundsScale(context, width);
    const across = (place) => LEFT + ((right - LEFT) * (place - scale.start)) / (scale.end - scale.start);
    const level = (value) => [
      svg("line", { class: value === 0 ? "zero" : "grid", x1: LEFT, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 7, y: y(value) + 4, "text-anchor": "end" }, label(value)),
    ];
    const anchor = (at) => (at <= LEFT ? "start" : at > right - 16 ? "end" : "middle");
    const tick = (place) =>
      svg("text", { x: across(place), y: HEIGHT - 4, "text-anchor": anchor(across(place)) }, scale.label(place));
    return svg(
      "svg",
      { class: "chart", width, height: HEIGHT, role: "img", "aria-label": summary },
      levels.map(level),
      scale.ticks.map(tick),
      marks((point) => across(scale.placeOf(point)), y),
    );
  }
  return measured(draw);
}

export const axisTabs = ({ choices, choose }) => tabs("Axis", AXES, choices.axis, (axis) => choose({ axis }));

/** An SVG path through these `[x, y]`. */
export const through = (places) => `M${places.join("L")}`;
