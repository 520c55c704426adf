// One experiment: loads its view and history, and arranges the panels.

import { get } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { structurePanel } from "../structures/panel.js";
import { answerPanel, warningsPanel } from "./answer.js";
import { armsPanel } from "./arms.js";
import { comparisonPanels } from "./comparison.js";
import { badges } from "./parts.js";
import { progressPanel } from "./progress.js";
import { setupPanel } from "./setup.js";
import { standingOf } from "./standing.js";
import { trafficPanel } from "./traffic.js";

export function detailScreen(id) {
  const choices = {}; // what the reader has picked: sort order, filter, axis
  let history = { of: null, points: [] };

  async function load() {
    const view = await get(`experiments/${id}`);
    // The history is the larger reply, and changes only when these do.
    const of = JSON.stringify([view.created_at, view.rounds, view.status, view.evidence]);
    if (of !== history.of) history = { of, ...(await get(`experiments/${id}/history`)) };
    return { view, points: history.points };
  }

  function draw(data, redraw) {
    const choose = (changes) => {
      Object.assign(choices, changes);
      redraw();
    };
    const view = data?.view;
    return html(
      "article",
      { class: "stack", "data-key": `experiment ${id}`, "data-status": view?.status },
      html(
        "header",
        { class: "heading" },
        html("a", { class: "back", href: "#/" }, "← All experiments"),
        html("h1", {}, id),
        view && badges(view),
        view?.description && html("p", { class: "description", dir: "auto" }, view.description),
      ),
      data && panels({ ...data, standing: standingOf(view), choices, choose }),
    );
  }

  return { title: id, load, draw };
}

function panels(context) {
  const columns = (key, ...sides) =>
    html(
      "div",
      { class: "columns", "data-key": key },
      sides.map((side) => html("div", { class: "stack" }, side)),
    );
  return [
    answerPanel(context),
    warningsPanel(context),
    columns("evidence", structurePanel(context), progressPanel(context)),
    comparisonPanels(context),
    armsPanel(context),
    columns("background", trafficPanel(context), setupPanel(context)),
  ];
}
