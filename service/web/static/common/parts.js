// Small pieces that several screens use.

import { html, svg } from "../shell/dom.js";
import { capitalized, count, plural, spaced } from "./format.js";

const STATUS_MARKS = { running: "●", paused: "‖", decided: "✓", inconclusive: "–" };
const GUARANTEE_LABELS = {
  heuristic: "Heuristic: unproven",
  asymptotic: "Asymptotic: approximate",
  conditional: "Conditional",
};
const MOST_NAMED = 8;

const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;
export const note = (...children) => html("p", { class: "note" }, children);
export const caveat = (...children) => html("p", { class: "caveat" }, children);
export const placeholder = (text) => html("p", { class: "placeholder" }, text);
export const remark = (text) => html("span", { class: "note remark" }, text);

export const card = (key, title, ...children) =>
  html(
    "section",
    { class: `card ${key}`, "data-key": key, "aria-labelledby": `${key}-title` },
    html("h2", { id: `${key}-title` }, title),
    children,
  );

export const button = (label, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, label);

export const loading = () =>
  html("p", { class: "card empty loading", role: "status", "data-key": "loading" }, "Loading…");

/** Never cut. Isolated, so that right-to-left marks in it cannot reorder the words around it. */
export const name = (text) => html("bdi", {}, text);

/** As a sentence lists things: a, b and c. */
export const listed = (items) =>
  items.map((item, index) => [index > 0 && (index < items.length - 1 ? ", " : " and "), item]);

/** Warnings' codes, as a sentence names them. */
export const codesInWords = (codes) => listed([...new Set(codes)].map(spaced));

/** An action by name, or by its first `most` names. */
export function action(names, most = MOST_NAMED) {
  const rest = names.length > most ? [`${count(names.length - most)} more`] : [];
  const plus = () => html("span", { class: "plus" }, " + ");
  const parts = [...names.slice(0, most).map(name), ...rest];
  return html(
    "strong",
    {},
    parts.map((part, index) => [index > 0 && plus(), part]),
  );
}

/** The names as chips, with all but the first `most` folded away. */
export function chips(names, role, most = 12) {
  const list = (some) =>
    html(
      "ul",
      { class: "chips" },
      some.map((text) => html("li", { class: role, "data-key": text }, name(text))),
    );
  const rest = names.slice(most);
  return [
    list(names.slice(0, most)),
    rest.length > 0 && html("details", {}, html("summary", {}, `${count(rest.length)} more`), list(rest)),
  ];
}

export const badge = (kind, ...content) => html("span", { class: `badge ${kind}` }, content);

export const tag = (text, attributes = {}) => [" ", html("span", { class: "tag", ...attributes }, text)];

export const baselineTag = () => tag("Baseline", { class: "tag other" });

/** Without the notes, which have no bearing on the decision. */
export const graveWarnings = ({ warnings }) => warnings.filter(({ is_note }) => !is_note);

export function badges(summary) {
  const { status, conclusion_kind, serve, held_by, decision, evidence } = summary;
  const warnings = graveWarnings(summary);
  const { guarantee } = decision ?? evidence;
  const mark = (sign) => html("span", { "aria-hidden": "true" }, sign);
  return html(
    "span",
    { class: "badges" },
    badge(status, mark(STATUS_MARKS[status]), capitalized(status)),
    serve && badge("alarm", "Switched off"),
    held_by.length > 0 && badge("alarm", "Held"),
    conclusion_kind === "confirming" && badge("caution", "Confirming"),
    warnings.length > 0 && badge("caution", mark("▲"), plural(warnings.length, "warning")),
    guarantee !== "proven" && badge("caution", GUARANTEE_LABELS[guarantee] ?? guarantee),
  );
}

/** Picks the colour of the lead. Only a decision with nothing against it is green. */
export function toneOf(summary) {
  const { status, conclusion_kind, serve, accepted, decision } = summary;
  if (["held", "confirming"].includes(conclusion_kind)) return "doubtful";
  if (!decision) return status === "running" && !serve ? "live" : "idle";
  const isOverruled = accepted.length > 0;
  return graveWarnings(summary).length || isOverruled || serve || decision.guarantee === "heuristic"
    ? "doubtful"
    : "sound";
}

/** Buttons of which one is pressed. `options` are `[value, label]`. */
export const tabs = (label, options, chosen, choose) =>
  html(
    "div",
    { class: "tabs", role: "group", "aria-label": label },
    options.map(([value, text]) => button(text, () => choose(value), { "aria-pressed": `${value === chosen}` })),
  );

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
  const cap = (value) => value >= low && value <= high && svg("line", { x1: at(value), x2: at(value), y1: 5, y2: 15 });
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

/** A difference and its range, on a scale that shows zero. */
export function gapPlot({ value, lower, upper }) {
  const ends = [0, value, lower ?? value, upper ?? value];
  const padding = (Math.max(...ends) - Math.min(...ends)) * 0.05 || 1;
  const [low, high] = [Math.min(...ends) - padding, Math.max(...ends) + padding];
  const zero = percent(-low / (high - low));
  return whisker(
    { mean: value, lower, upper },
    [low, high],
    svg("line", { class: "zero", x1: zero, x2: zero, y1: 0, y2: 20 }),
    svg("text", { x: zero, y: 33, "text-anchor": "middle" }, "0"),
  );
}

/** The table of the card `key`. Rows are `{ key, cells }`, and become lists on a phone. */
export function table(key, headings, rows) {
  const cell = (content, index) =>
    index
      ? html("td", { "data-heading": headings[index] }, content && html("span", {}, content))
      : html("th", { scope: "row" }, content);
  return html(
    "table",
    { class: "facts", "aria-labelledby": `${key}-title` },
    html(
      "thead",
      {},
      html(
        "tr",
        {},
        headings.map((heading) => html("th", { scope: "col" }, heading)),
      ),
    ),
    html(
      "tbody",
      {},
      rows.map((row) => html("tr", { "data-key": row.key }, row.cells.map(cell))),
    ),
  );
}

/** Code or JSON. It can scroll, and so must be reachable by keyboard. */
export const listing = (label, text) => html("pre", { tabindex: 0, role: "group", "aria-label": label }, text);

/** A region that scrolls by itself, and so must be reachable by keyboard. */
export const scroller = (label, ...children) =>
  html("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": label }, children);
