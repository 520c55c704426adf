// Pausing, resuming, accepting a hold, stopping and deleting.

import { checkbox, field, input } from "../common/fields.js";
import { plural } from "../common/format.js";
import { action, codesInWords } from "../common/parts.js";
import { backToList } from "../list/place.js";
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

export function accept(context) {
  const { view } = context;
  const done = ({ decision }) => (decision ? "Decided, with a conditional guarantee." : "Accepted.");
  openDialog({
    title: "Decide in spite of the hold?",
    draw: () => [
      says("Because of ", codesInWords(view.held_by), ", the evidence for ", action(view.leader), " may be misleading."),
      says("Go on only if you know that it did no harm. The guarantee is then conditional on that, and a decision is final."),
    ],
    verb: "Accept the risk",
    isFinal: true,
    submit: () => change(context, "POST", "/accept", { codes: view.held_by }, done),
  });
}

export function stop(context) {
  const { view } = context;
  const done = ({ decision }) => (decision ? "Its last rewards were enough to decide." : "Stopped.");
  openDialog({
    title: `Stop ${view.id} for good?`,
    draw: () => [
      says("It ends with no winner, unless its last rewards are enough to decide. Everyone then gets ", action(view.fallback), "."),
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
      says("Everyone then gets ", action(view.fallback), ". Nothing will measure the lift or watch the guardrails any more."),
      voidsWindows(view, "the time from now on"),
    ],
    verb: "End the holdout",
    isFinal: true,
    submit: () => change(context, "POST", "/stop", undefined, "The holdout has ended."),
  });
}

export function remove({ view }) {
  const typed = { id: "" };
  async function submit() {
    await send("DELETE", `experiments/${view.id}`).catch((error) => {
      if (error.code !== "unknown_experiment") throw error; // an earlier try got through
    });
    location.replace(backToList().hash);
    showToast(`Deleted ${view.id}.`);
  }
  openDialog({
    title: `Delete ${view.id}?`,
    draw: () => [
      says(`Its ${plural(view.rounds, "round")} and its result go with it, for good. Code that still asks for it will get an error.`),
      field("Type its id to confirm", input(typed, "id", { spellcheck: "false", autocapitalize: "off" })),
    ],
    verb: "Delete for good",
    isFinal: true,
    isReady: () => typed.id.trim() === view.id,
    submit,
  });
}
