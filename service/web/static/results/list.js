// The list of experiments.

import { get } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { plural, progress } from "./format.js";
import { badges, bar, capitalized, note } from "./parts.js";
import { brief, isMeasurable } from "./wording.js";

const PAGE_SIZE = 50;
const STATUSES = ["running", "paused", "decided", "inconclusive"];

const queryOf = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
const linkTo = (fields) => `#/?${queryOf(fields)}`;

export function listScreen(query) {
  const [status, cursor] = [query.get("status"), query.get("cursor")];
  return {
    title: "Experiments",
    load: () => get(`experiments?${queryOf({ status, cursor, limit: PAGE_SIZE })}`),
    draw: (page) =>
      html(
        "div",
        { class: "stack", "data-key": "list" },
        html("header", { class: "heading spread" }, html("h1", {}, "Experiments"), filters(status)),
        page && [damage(page), rows(page, status, cursor), pager(page, status, cursor)],
      ),
  };
}

function filters(chosen) {
  const link = (status) =>
    html(
      "a",
      { href: linkTo({ status }), "aria-current": status === chosen && "true" },
      capitalized(status ?? "all"),
    );
  return html("nav", { class: "tabs", "aria-label": "Status" }, [null, ...STATUSES].map(link));
}

const damage = ({ damaged }) =>
  damaged.map((id) =>
    html(
      "p",
      { class: "card", role: "alert", "data-key": `damaged ${id}` },
      html("a", { href: `#/experiments/${id}` }, id),
      " is damaged: its stored data cannot be read.",
    ),
  );

function rows({ experiments, damaged }, status, cursor) {
  if (experiments.length) return html("ul", { class: "card experiments" }, experiments.map(row));
  if (damaged.length) return null;
  if (!status && !cursor) return welcome();
  const kind = [cursor && "more", status].filter(Boolean).join(" ");
  return html("p", { class: "card empty" }, `There are no ${kind} experiments.`);
}

function row(summary) {
  const { id, description, evidence } = summary;
  const way = isMeasurable(evidence) ? `${progress(evidence.progress)} of the way · ` : "";
  return html(
    "li",
    { "data-key": id, "data-status": summary.status },
    html(
      "div",
      {},
      html("h2", {}, html("a", { href: `#/experiments/${id}` }, id), badges(summary)),
      description && html("p", { class: "note one-line", dir: "auto" }, description),
    ),
    html("p", {}, brief(summary)),
    html(
      "div",
      { class: "leader" },
      bar(evidence.progress),
      note(!summary.decision && way, plural(summary.rounds, "round")),
    ),
  );
}

function pager({ next_cursor }, status, cursor) {
  const link = (label, fields) =>
    html("a", { class: "button", "data-key": label, href: linkTo(fields) }, label);
  return html(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    cursor && link("First page", { status }),
    next_cursor && link("Next page", { status, cursor: next_cursor }),
  );
}

const welcome = () =>
  html(
    "section",
    { class: "card empty" },
    html("h2", {}, "No experiments yet"),
    html("p", {}, "To watch some run on simulated traffic, start the service with"),
    html("p", {}, html("code", {}, "pfws serve --demo")),
    html(
      "p",
      {},
      "To define your own, try ",
      html("code", {}, "POST /experiments"),
      " in the ",
      html("a", { href: "docs" }, "API reference at /docs"),
      ". It will appear here by itself.",
    ),
  );
