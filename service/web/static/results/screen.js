// One experiment: loads its view, history and activity, and arranges the panels.

import { badges, loading, toneOf } from "../common/parts.js";
import { backToList } from "../list/place.js";
import { showCode } from "../manage/code.js";
import { toolbar } from "../manage/toolbar.js";
import { get } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { structurePanel } from "../structures/panel.js";
import { activityPanel, loadActivity } from "./activity.js";
import { answerPanel, warningsPanel } from "./answer.js";
import { armsPanel } from "./arms.js";
import { liftPanel, marginPanel } from "./comparison.js";
import { holdoutPanel } from "./holdout.js";
import { metricPanels } from "./metrics.js";
import { progressPanel } from "./progress.js";
import { setupPanel } from "./setup.js";
import { slotsPanel } from "./slots.js";
import { isOneOfMany, standingOf } from "./standing.js";
import { trafficPanel } from "./traffic.js";

/** `isNew` opens the code that calls it. */
export function resultsScreen(id, isNew) {
  const choices = {}; // what the reader has picked: sort order, filter, axis
  let charted = { of: null, points: [] };

  async function load() {
    const view = await get(`experiments/${id}`);
    // The history is the largest reply, and changes only when these do.
    const of = JSON.stringify([view.created_at, view.rounds, view.status, view.evidence, view.arms.length]);
    const [{ points }, activity] = await Promise.all([
      of === charted.of ? charted : get(`experiments/${id}/history`),
      loadActivity(id, choices),
    ]);
    charted = { of, points };
    return { view, points, activity };
  }

  function draw(data, page) {
    const choose = (changes) => {
      Object.assign(choices, changes);
      page.redraw();
    };
    const view = data?.view;
    const context = data && { ...data, standing: standingOf(view), choices, choose, page };
    return html(
      "article",
      {
        class: "stack",
        "data-key": `experiment ${id}`,
        "data-tone": view && toneOf(view),
        "data-lead": context?.standing.lead,
      },
      html(
        "header",
        { class: "heading", "data-key": "heading" },
        backToList(),
        html("h1", {}, id),
        view && [badges(view), toolbar(context)],
        view?.description && html("p", { class: "description", dir: "auto" }, view.description),
      ),
      page.isLoading && loading(),
      context && panels(context),
    );
  }

  function onShown({ view }, page) {
    if (!isNew) return;
    history.replaceState(null, "", `#/experiments/${id}`);
    showCode({ view, page });
  }

  return { title: id, load, draw, onShown };
}

function panels(context) {
  const columns = (key, ...cards) =>
    cards.some(Boolean) && html("div", { class: `columns ${key}`, "data-key": key }, cards);
  // A choice of one arm has no shape that the table of arms does not show.
  const isPlain = isOneOfMany(context.view.definition.structure);
  const traffic = trafficPanel(context);
  return [
    answerPanel(context),
    warningsPanel(context),
    slotsPanel(context),
    metricPanels(context),
    holdoutPanel(context),
    columns("evidence", isPlain ? traffic : structurePanel(context), progressPanel(context)),
    columns("comparisons", liftPanel(context), marginPanel(context)),
    armsPanel(context),
    columns(
      "background",
      html("div", { class: "stack" }, !isPlain && traffic, activityPanel(context)),
      setupPanel(context),
    ),
  ];
}
