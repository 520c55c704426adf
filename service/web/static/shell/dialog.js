// A modal form. It stands apart from the page, so that no update can change it under the user.

import { html, render } from "./dom.js";
import { newTask } from "./task.js";

const UNANSWERED = "The change may have been made all the same. It is safe to try again.";

export const closeDialog = () => document.querySelector("dialog[open]")?.close();

/**
 * `draw(redraw, task)` gives the content, and is called again after each input. With `submit`, a
 * button named `verb` calls it, and the dialog closes unless that fails. `failure` is an earlier try's.
 */
export function openDialog({ title, draw, verb, submit, isFinal, isWide, failure, isReady = () => true }) {
  closeDialog();
  const dialog = html("dialog", { class: isWide ? "own wide" : "own", "aria-labelledby": "dialog-title" });
  const redraw = () => render(dialog, form());
  const task = newTask(redraw);

  function onsubmit(event) {
    event.preventDefault();
    if (isReady()) task.run(() => submit().then(() => dialog.close()), UNANSWERED);
  }

  const form = () =>
    html(
      "form",
      { class: "stack", onsubmit, oninput: redraw, "aria-busy": `${task.isBusy}` },
      html("h2", { id: "dialog-title" }, title),
      html("div", { class: "stack" }, draw(redraw, task)),
      task.complaint(),
      html(
        "div",
        { class: "buttons", "data-key": "buttons" },
        html("button", { type: "button", onclick: () => dialog.close() }, submit ? "Cancel" : "Close"),
        submit &&
          html(
            "button",
            { class: isFinal ? "danger" : "primary", disabled: !isReady() },
            task.isBusy ? "Working…" : verb,
          ),
      ),
    );

  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  redraw();
  dialog.showModal();
  if (failure) task.run(() => Promise.reject(failure), UNANSWERED);
}
