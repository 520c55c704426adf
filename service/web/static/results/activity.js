// What happened to the experiment, newest first, and who asked for it.

import { capitalized, cost, count, exact, exactShare, moment, plural, spaced } from "../common/format.js";
import { action, button, card, codesInWords, listed, name, note, placeholder, scroller } from "../common/parts.js";
import { get } from "../shell/api.js";
import { html } from "../shell/dom.js";

const [FIRST_ITEMS, MOST_ITEMS] = [20, 500];
const MOST_NAMED = 8;

const AMENDMENTS = {
  description: () => "Description changed.",
  max_rounds: (budget) => (budget ? `Budget set to ${plural(budget, "round")}.` : "Budget removed."),
  max_cost: (budget) => (budget ? `Budget for costs set to ${cost(budget)}.` : "Budget for costs removed."),
  epsilon: (size) => (size ? `Tolerance set to an epsilon of ${exact(size)}.` : "Tolerance removed."),
  relative_epsilon: (share) => `Tolerance set to ${exactShare(share)} of the baseline’s value.`,
  baseline: (names) => ["Baseline set to ", action(names), "."],
  metrics: (names) => ["Began to measure ", listed(names.map(name)), "."],
  traffic: (share) => `Traffic set to ${exactShare(share)}.`,
  serve: (names) => (names ? ["Switched off, to ", action(names), "."] : "Switched back on."),
};

function armsChanged(verb, { arms, baseline }) {
  const rest = arms.length > MOST_NAMED ? [`${count(arms.length - MOST_NAMED)} more`] : [];
  return [
    [`${verb} `, arms.length ? listed([...arms.slice(0, MOST_NAMED).map(name), ...rest]) : "actions", "."],
    baseline && [" The baseline is now ", baseline.length ? action(baseline) : "none", "."],
  ];
}

// An item's `text` is made for a chat, where it swaps some letters of a name.
const SENTENCES = {
  decided: (item) => ["Decided on ", action(item.action), item.warnings.length ? ", with warnings." : "."],
  amended: ({ changes }) =>
    Object.entries(changes).map(([field, value]) => [AMENDMENTS[field]?.(value) ?? `${field} changed.`, " "]),
  arms_added: (item) => armsChanged("Added", item),
  arms_retired: (item) => armsChanged("Retired", item),
  accepted: ({ codes }) => ["Allowed to decide in spite of ", codesInWords(codes), "."],
  warning: ({ code }) => `Warned of ${spaced(code)}.`,
  lift_confirmed: () => "The holdout confirmed the lift.",
  lift_refuted: () => "The holdout showed the decision to be worse than the baseline.",
};

// A past conclusion's next step is left out, since it may no longer be the one to take.
const sentenceOf = (item) =>
  item.conclusion?.text ??
  SENTENCES[item.type]?.(item) ??
  capitalized(item.text.slice(item.experiment_id.length + 1).replace(/^(was|has) /, ""));

/** The log outlives an experiment, and so may go on into that of an earlier one with this id. */
export async function loadActivity(id, choices) {
  const limit = choices.showsOlder ? MOST_ITEMS : FIRST_ITEMS;
  const { items } = await get(`activity?experiment_id=${id}&order=newest&limit=${limit}`);
  const start = items.findIndex(({ type }) => type === "created" || type === "deleted");
  if (start < 0) return { items, hasOlder: items.length === limit };
  return { items: items.slice(0, start + 1).filter(({ type }) => type !== "deleted") };
}

export function activityPanel({ activity: { items, hasOlder }, choices, page }) {
  const who = ({ by, key_id }) => (by === "service" ? "pfws" : key_id ? `key ${key_id}` : "an admin");
  const entry = (item) =>
    html(
      "li",
      { "data-key": item.id, "data-type": item.type },
      html("p", {}, sentenceOf(item)),
      note(`${moment(item.at)}, by ${who(item)}`),
    );
  function showOlder() {
    choices.showsOlder = true;
    page.reload();
  }
  return card(
    "activity",
    "Activity",
    items.length ? scroller("Log", html("ol", {}, items.map(entry))) : placeholder("Nothing has been logged."),
    hasOlder && (choices.showsOlder ? note("GET /activity has the older ones.") : button("Show older", showOlder)),
  );
}
