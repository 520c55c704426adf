// One experiment: loads its view, history and activity, and arranges the panels.

import { badges, loading, toneOf } from "../common/parts.js";
import { backToList } from "../list/place.js";
import { showCode } from "../manage/code.js";
import { deleteDamagedButton } from "../manage/lifecycle.js";
import { toolbar } from "../manage/toolbar.js";
import { get } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { structurePanel } from "../structures/panel.js";
import { activityPanel, loadActivity } from "./activity.js";
import { answerPanel, warningsPanel } from "./answer.js";
import { armsPanel } from "./arms.js";
import { arrivalsPanel, isJustStarted } from "./arrivals.js";
import { firstAxis } from "./chart.js";
import { liftPanel, marginPanel } from "./comparison.js";
import { holdoutPanel } from "./holdout.js";
import { metricPanels } from "./metrics.js";
import { newOrders } from "./order.js";
import { progressPanel } from "./progress.js";
import { segmentPanels } from "./segments.js";
import { setupPanel } from "./setup.js";
import { slotsPanel } from "./slots.js";
import { isOneOfMany, standingOf } from "./standing.js";
import { trafficPanel } from "./traffic.js";
import { liftTrendPanel, ratesPanel } from "./trends.js";

/** `isNew` opens the code that calls it. */
export function resultsScreen(id, isNew) {
  const choices = {}; // what the reader has picked: sort order, filter, axis
  const orders = newOrders();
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
    // These go by the first data, so that they never change by themselves.
    choices.axis ??= data && firstAxis(data);
    choices.showsArrivals ??= view && isJustStarted(view);
    const context = data && {
      ...data,
      standing: standingOf(view, orders.inSteadyOrder),
      orders,
      choices,
      choose,
      page,
    };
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
      page.refusal?.code === "experiment_damaged" && damaged(id, page),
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

const damaged = (id, { me }) =>
  html(
    "section",
    { class: "card empty", "data-key": "damaged" },
    html("p", {}, "It is damaged: its stored data cannot be read. Restore a backup, or delete it."),
    me.role === "admin" && deleteDamagedButton(id),
  );

function panels(context) {
  const columns = (key, ...cards) =>
    cards.flat(2).some(Boolean) && html("div", { class: `columns ${key}`, "data-key": key }, cards);
  // A choice of one arm has no shape that the table of arms does not show.
  const isPlain = isOneOfMany(context.view.definition.structure);
  const [arms, traffic] = [armsPanel(context), trafficPanel(context)];
  return [
    answerPanel(context),
    warningsPanel(context),
    context.choices.showsArrivals && arrivalsPanel(context),
    isPlain ? arms : slotsPanel(context),
    columns("trends", ratesPanel(context), liftTrendPanel(context)),
    columns("measures", metricPanels(context), segmentPanels(context)),
    holdoutPanel(context),
    columns("evidence", isPlain ? traffic : structurePanel(context), progressPanel(context)),
    columns("comparisons", liftPanel(context), marginPanel(context)),
    !isPlain && arms,
    columns(
      "background",
      html("div", { class: "stack" }, !isPlain && traffic, activityPanel(context)),
      setupPanel(context),
    ),
  ];
}
