// Small pieces that several panels use.

import { html, svg } from "../shell/dom.js";
import { count, shortened } from "./format.js";

const STATUS_MARKS = { running: "●", paused: "‖", decided: "✓", inconclusive: "–" };
const GUARANTEE_LABELS = { heuristic: "Heuristic: unproven", asymptotic: "Asymptotic: approximate" };
const LONGEST_NAME = 48;

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;
export const note = (...children) => html("p", { class: "note" }, children);

export const card = (key, title, ...children) =>
  html(
    "section",
    { class: `card ${key}`, "data-key": key, "aria-labelledby": `${key}-title` },
    html("h2", { id: `${key}-title` }, title),
    children,
  );

/** Isolated, so that right-to-left marks in a name cannot reorder the words around it. */
export const name = (text) => html("bdi", { title: text }, shortened(text, LONGEST_NAME));

export const joined = (items, separator) =>
  items.flatMap((item, index) => (index ? [separator, item] : [item]));

/** The names as chips, with all but the first `most` folded away. */
export function chips(names, role, most = 12) {
  const list = (some) =>
    html(
      "ul",
      { class: "chips" },
      some.map((text) => html("li", { class: role }, name(text))),
    );
  const rest = names.slice(most);
  return [
    list(names.slice(0, most)),
    rest.length > 0 &&
      html("details", {}, html("summary", {}, `${count(rest.length)} more`), list(rest)),
  ];
}

export function badges({ status, evidence: { guarantee } }) {
  return html(
    "span",
    { class: "badges" },
    html(
      "span",
      { class: "badge", "data-status": status },
      html("span", { "aria-hidden": "true" }, STATUS_MARKS[status]),
      capitalized(status),
    ),
    guarantee !== "proven" &&
      html("span", { class: "badge caution" }, GUARANTEE_LABELS[guarantee] ?? guarantee),
  );
}

/** Decoration for a number that is also written out. */
export const bar = (fraction) =>
  svg(
    "svg",
    { class: "bar", "aria-hidden": "true" },
    svg("rect", { class: "track", width: "100%", height: "100%", rx: 3 }),
    svg("rect", { width: percent(fraction ?? 0), height: "100%", rx: 3 }),
  );

/** An estimate and its interval on the scale `[low, high]`. An end that runs off it has no cap. */
export function whisker({ mean, lower, upper }, [low, high], ...backdrop) {
  const at = (value) => percent(Math.min(Math.max((value - low) / (high - low), 0), 1));
  const [from, to] = [lower ?? -Infinity, upper ?? Infinity];
  const isKnown = lower != null && upper != null;
  const cap = (value) =>
    value >= low && value <= high && svg("line", { x1: at(value), x2: at(value), y1: 5, y2: 15 });
  return svg(
    "svg",
    { class: "whisker", "aria-hidden": "true" },
    backdrop,
    mean != null && [
      svg("line", { class: !isKnown && "unknown", x1: at(from), x2: at(to), y1: 10, y2: 10 }),
      cap(from),
      cap(to),
      svg("circle", { cx: at(mean), cy: 10, r: 4 }),
    ],
  );
}

/** A region that scrolls by itself, and so must be reachable by keyboard. */
export const scroller = (label, ...children) =>
  html("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": label }, children);
