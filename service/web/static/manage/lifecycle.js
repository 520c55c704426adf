// Pausing, resuming, accepting or mending a hold, overruling a guardrail, stopping and deleting.

import { checkbox, field, input } from "../common/fields.js";
import { plural } from "../common/format.js";
import { action, button, codesInWords, listed, name } from "../common/parts.js";
import { openDraft } from "../create/draft.js";
import { backToList } from "../list/place.js";
import { droppedArms } from "../results/standing.js";
import { send } from "../shell/api.js";
import { openDialog } from "../shell/dialog.js";
import { html } from "../shell/dom.js";
import { showToast } from "../shell/toast.js";
import { change, voidsWindows } from "./change.js";

const says = (...content) => html("p", {}, content);

/** For a change that can be undone. Only if it fails is there a dialog, to try again. */
const atOnce = (dialog) => dialog.submit().catch((error) => openDialog({ ...dialog, failure: error }));

export function pause(context) {
  const { view } = context;
  const wanted = { void_open_windows: false };
  const done = () => (wanted.void_open_windows ? "Paused, and the open windows are void." : "Paused.");
  (view.definition.window ? openDialog : atOnce)({
    title: "Pause the test?",
    draw: () => [
      says("Until you resume it, everyone gets ", action(view.fallback), "."),
      view.definition.window &&
        field(
          "Void every open window now",
          checkbox(wanted, "void_open_windows"),
          "Only if you know that rewards were lost on their way. It cannot be undone.",
        ),
      !wanted.void_open_windows && voidsWindows(view, "the pause"),
    ],
    verb: "Pause",
    submit: () => change(context, "POST", "/pause", wanted, done),
  });
}

export function resume(context) {
  atOnce({
    title: "Resume the test?",
    draw: () => null,
    verb: "Resume",
    submit: () => change(context, "POST", "/resume", undefined, "Resumed."),
  });
}

function acceptRisk(context, codes, title, risk) {
  const done = ({ decision }) => (decision ? "Decided, with a conditional guarantee." : "Accepted.");
  openDialog({
    title,
    draw: () => [says(risk), says("It cannot be undone. A decision that needs it is conditional, and is final.")],
    verb: "Accept the risk",
    isFinal: true,
    submit: () => change(context, "POST", "/accept", { codes }, done),
  });
}

export function accept(context) {
  const { held_by, leader } = context.view;
  acceptRisk(context, held_by, "Decide in spite of the hold?", [
    ["Because of ", codesInWords(held_by), ", the evidence for ", action(leader), " may be misleading. "],
    "Go on only if you know that it did no harm.",
  ]);
}

export function skipConfirming(context) {
  const { guardrails, leader } = context.view;
  const open = guardrails.filter(({ verdict }) => verdict === "unknown").map(({ metric }) => name(metric));
  const risk = [action(leader), " may harm ", listed(open), " by more than the tolerance."];
  acceptRisk(context, ["guardrail_unknown"], "Decide without confirming?", risk);
}

export function overruleDrop(context) {
  acceptRisk(context, ["guardrail_harmed"], "Bring the dropped arms back?", [
    ["Visitors will get ", listed(droppedArms(context.view).map(name)), " again, in spite of proven harm. "],
    "No guardrail will drop an arm again, and a harmful one can win.",
  ]);
}

export const mend = ({ view, page }) => openDraft(view.conclusion.mended_definition, page.me.team);

export function stop(context) {
  const { view } = context;
  const done = ({ decision }) => (decision ? "Its last rewards were enough to decide." : "Stopped.");
  openDialog({
    title: `Stop ${view.id} for good?`,
    draw: () => [
      says(
        "It ends with no winner, unless its last rewards are enough to decide. Everyone then gets ",
        action(view.fallback),
        ".",
      ),
      says("It can never go on again. Its data stays."),
    ],
    verb: "Stop for good",
    isFinal: true,
    submit: () => change(context, "POST", "/stop", undefined, done),
  });
}

export function endHoldout(context) {
  const { view } = context;
  openDialog({
    title: "End the holdout for good?",
    draw: () => [
      says(
        "Everyone then gets ",
        action(view.fallback),
        ". Nothing will measure the lift or watch the guardrails any more.",
      ),
      voidsWindows(view, "the time from now on"),
    ],
    verb: "End the holdout",
    isFinal: true,
    submit: () => change(context, "POST", "/stop", undefined, "The holdout has ended."),
  });
}

export const remove = ({ view }) => confirmDeletion(view.id, plural(view.rounds, "round"));

export const deleteDamagedButton = (id) =>
  button("Delete…", () => confirmDeletion(id, "rounds"), { "aria-label": `Delete ${id}…` });

function confirmDeletion(id, rounds) {
  const typed = { id: "" };
  async function submit() {
    await send("DELETE", `experiments/${id}`).catch((error) => {
      if (error.code !== "unknown_experiment") throw error; // an earlier try got through
    });
    if (location.hash.startsWith(`#/experiments/${id}`)) location.replace(backToList().hash);
    showToast(`Deleted ${id}.`);
  }
  openDialog({
    title: `Delete ${id}?`,
    draw: () => [
      says(`Its ${rounds} and its result go with it, for good. Code that still asks for it will get an error.`),
      field("Type its id to confirm", input(typed, "id", { spellcheck: "false", autocapitalize: "off" })),
    ],
    verb: "Delete for good",
    isFinal: true,
    isReady: () => typed.id.trim() === id,
    submit,
  });
}
