// The list of experiments, with its search, filters and pages. The URL holds all three.

import { input } from "../common/fields.js";
import { capitalized, count } from "../common/format.js";
import { loading, note } from "../common/parts.js";
import { get, queryOf } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { keepPlace, returnToPlace } from "./place.js";
import { damagedRow, experimentRow } from "./rows.js";

const PAGE_SIZE = 50;
const TYPING_MS = 250;
const STATUSES = ["running", "paused", "decided", "inconclusive"];

const linkTo = (fields) => `#/?${queryOf(fields)}`.replace(/\?$/, "");
let lastCounts = null; // shown while the next filter loads, so that the tabs stay still

export function listScreen(query) {
  const [q, status, warnings, cursor, before] = ["q", "status", "warnings", "cursor", "before"].map((name) =>
    query.get(name),
  );
  const filter = { q, status, warnings };
  const here = linkTo({ ...filter, cursor, before });
  const typed = { q };
  let timer = null;

  async function load() {
    const found = await get(`experiments?${queryOf({ ...filter, cursor, before, limit: PAGE_SIZE })}`);
    lastCounts = found.counts;
    return found;
  }

  function search(event) {
    event.preventDefault();
    clearTimeout(timer);
    const go = () => location.replace(linkTo({ ...filter, q: typed.q }));
    timer = setTimeout(go, event.type === "submit" ? 0 : TYPING_MS);
  }

  const draw = (found, { me, isLoading }) =>
    html(
      "div",
      { class: "stack", "data-key": "list" },
      html(
        "header",
        { class: "heading spread" },
        html("h1", {}, "Experiments"),
        me?.role === "admin" && html("a", { class: "button primary", href: "#/new" }, "New experiment"),
      ),
      html(
        "form",
        { class: "finder", role: "search", oninput: search, onsubmit: search },
        input(typed, "q", {
          type: "search",
          maxlength: 200,
          placeholder: "Search ids and descriptions",
          "aria-label": "Search experiments",
        }),
        filters({ ...filter, q: typed.q }, lastCounts),
      ),
      isLoading && loading(),
      found && [rows(found, filter, cursor || before, me), pager(found, filter, cursor || before)],
    );

  function onLeave() {
    clearTimeout(timer);
    keepPlace(here);
  }

  return { title: "Experiments", load, draw, onLeave, onShown: () => returnToPlace(here) };
}

function filters(filter, counts) {
  const link = (label, number, changes, isCurrent) =>
    html(
      "a",
      { href: linkTo({ ...filter, ...changes }), "aria-current": isCurrent && "true" },
      label,
      number != null && [" ", html("span", { class: "number" }, count(number))],
    );
  const byStatus = (status) =>
    link(capitalized(status ?? "all"), counts?.[status ?? "all"], { status }, status === filter.status);
  const isOn = filter.warnings === "true";
  return [
    html("nav", { class: "tabs", "aria-label": "Status" }, [null, ...STATUSES].map(byStatus)),
    html(
      "nav",
      { class: "tabs warned", "aria-label": "Warnings" },
      link("With warnings", counts?.warnings, { warnings: !isOn }, isOn),
    ),
  ];
}

function rows({ experiments, damaged }, filter, isLaterPage, me) {
  const items = [...damaged.map(damagedRow), ...experiments.map(experimentRow)];
  if (items.length) return html("ul", { class: "card experiments", "data-key": "rows" }, items);
  if (isLaterPage) return html("p", { class: "card empty" }, "This page is empty now.");
  if (!Object.values(filter).some(Boolean)) return welcome(me);
  return html(
    "section",
    { class: "card empty" },
    html("p", {}, "No experiment matches."),
    html("a", { href: "#/" }, "Show all"),
  );
}

function pager({ experiments, damaged, counts, previous_cursor, next_cursor }, filter, isLaterPage) {
  const link = (label, fields) =>
    html("a", { class: "button", "data-key": label, href: linkTo({ ...filter, ...fields }) }, label);
  const shown = experiments.length + damaged.length;
  return html(
    "nav",
    { class: "pager", "aria-label": "Pages", "data-key": "pager" },
    (previous_cursor || (isLaterPage && !shown)) && link("First page", {}),
    previous_cursor && link("Previous page", { before: previous_cursor }),
    shown > 0 && note(`Showing ${count(shown)} of ${count(counts[filter.status ?? "all"])}`),
    next_cursor && link("Next page", { cursor: next_cursor }),
  );
}

const welcome = (me) =>
  html(
    "section",
    { class: "card empty" },
    html("h2", {}, "No experiments yet"),
    me.role === "admin"
      ? html("p", {}, html("a", { href: "#/new" }, "Create the first one"), ", from a form or a file.")
      : html("p", {}, "They will appear here once an admin creates them."),
    note("To watch some run on simulated traffic, start the service with ", html("code", {}, "pfws serve --demo")),
  );
