// The list of experiments, with its search, filters and pages. The URL holds all three.

import { input } from "../common/fields.js";
import { capitalized, count } from "../common/format.js";
import { button, loading, note } from "../common/parts.js";
import { findVisitor } from "../manage/visitors.js";
import { get, queryOf } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { kept } from "../shell/storage.js";
import { keepPlace, returnToPlace } from "./place.js";
import { damagedRow, experimentRow } from "./rows.js";

const PAGE_SIZE = 50;
const TYPING_MS = 250;
const STATUSES = ["running", "paused", "decided", "inconclusive"];
const TROUBLES = Object.entries({ switched_off: "Switched off", held: "Held", damaged: "Damaged" });

const linkTo = (fields) => `#/?${queryOf(fields)}`.replace(/\?$/, "");
const lastCounts = kept("pfws.counts"); // shown while the next filter loads, so that the tabs stay still

export function listScreen(query) {
  const fieldsOf = (...names) => Object.fromEntries(names.map((name) => [name, query.get(name)]));
  const filter = fieldsOf("q", "status", "warnings", "only");
  let paging = fieldsOf("cursor", "before");
  let timer = null;
  const here = () => linkTo({ ...filter, ...paging });

  const load = () => get(`experiments?${queryOf({ ...filter, ...paging, limit: PAGE_SIZE })}`);

  /** It stays on this screen, since a new one would lose the letters that are typed meanwhile. */
  function search(event, page) {
    event.preventDefault();
    paging = {};
    page.redraw(); // so that the tabs' links have the words at once
    clearTimeout(timer);
    function go() {
      history.replaceState(null, "", here());
      page.reload();
    }
    timer = setTimeout(go, event.type === "submit" ? 0 : TYPING_MS);
  }

  function draw(found, page) {
    if (found) lastCounts.set(JSON.stringify(found.counts));
    const onSearch = (event) => search(event, page);
    const isLaterPage = Boolean(paging.cursor || paging.before);
    return html(
      "div",
      { class: "stack", "data-key": "list" },
      html("header", { class: "heading" }, html("h1", {}, "Experiments"), page.me?.role === "admin" && commands()),
      html(
        "form",
        { class: "finder", role: "search", oninput: onSearch, onsubmit: onSearch },
        input(filter, "q", {
          type: "search",
          maxlength: 200,
          placeholder: "Search ids and descriptions",
          "aria-label": "Search experiments",
        }),
        filters(filter, JSON.parse(lastCounts.get())),
      ),
      page.isLoading && loading(),
      found && [rows(found, filter, isLaterPage, page.me), pager(found, filter, isLaterPage)],
    );
  }

  function onLeave() {
    clearTimeout(timer);
    keepPlace(here());
  }

  return { title: "Experiments", load, draw, onLeave, onShown: () => returnToPlace(here()) };
}

const commands = () =>
  html(
    "div",
    { class: "toolbar" },
    button("Find a visitor…", findVisitor),
    html("a", { class: "button primary", href: "#/new" }, "New experiment"),
  );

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
  const byTrouble = ([only, label]) => link(label, null, { only: only !== filter.only && only }, only === filter.only);
  const isOn = filter.warnings === "true";
  return [
    html("nav", { class: "tabs", "aria-label": "Status" }, [null, ...STATUSES].map(byStatus)),
    html(
      "nav",
      { class: "tabs warned", "aria-label": "Needs attention" },
      link("With warnings", counts?.warnings, { warnings: !isOn }, isOn),
      TROUBLES.map(byTrouble),
    ),
  ];
}

function rows({ experiments, damaged }, filter, isLaterPage, me) {
  const items = [...damaged.map((id) => damagedRow(id, me)), ...experiments.map(experimentRow)];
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

function pager({ experiments, damaged, counts, offset, previous_cursor, next_cursor }, filter, isLaterPage) {
  const link = (label, fields) =>
    html("a", { class: "button", "data-key": label, href: linkTo({ ...filter, ...fields }) }, label);
  const shown = experiments.length + damaged.length;
  return html(
    "nav",
    { class: "pager", "aria-label": "Pages", "data-key": "pager" },
    (previous_cursor || (isLaterPage && !shown)) && link("First page", {}),
    previous_cursor && link("Previous page", { before: previous_cursor }),
    shown > 0 &&
      note(`Showing ${count(offset + 1)} to ${count(offset + shown)} of ${count(counts[filter.status ?? "all"])}`),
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
