// A modal form. It stands apart from the page, so that no update can change it under the user.

import { html, render } from "./dom.js";
import { newTask } from "./task.js";

const UNANSWERED = "The change may have been made all the same. It is safe to try again.";

export function closeDialog() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * @param {object} options
 * @param {string} options.title
 * @param {(redraw: () => void, task: any) => any} options.draw Gives the content, again after each input.
 * @param {string} [options.verb] Names the button that calls `submit`.
 * @param {() => Promise<any>} [options.submit] The dialog closes unless it fails.
 * @param {boolean} [options.staysOpen] After `submit` too, which then changes nothing.
 * @param {() => boolean} [options.isReady] Whether it can be submitted.
 * @param {boolean} [options.isFinal] Whether that cannot be undone.
 * @param {boolean} [options.isWide]
 * @param {Error} [options.failure] An earlier try's.
 * @returns {() => void} Draws it again.
 */
export function openDialog({ title, draw, verb, submit, staysOpen, isFinal, isWide, failure, isReady = () => true }) {
  closeDialog();
  const dialog = html("dialog", { class: isWide ? "own wide" : "own", "aria-labelledby": "dialog-title" });
  const redraw = () => render(dialog, form());
  const task = newTask(redraw);

  function onsubmit(event) {
    event.preventDefault();
    if (!submit || !isReady()) return;
    if (staysOpen) task.run(submit);
    else task.run(() => submit().then(() => dialog.close()), UNANSWERED);
  }

  function cancel() {
    task.cancel();
    dialog.close();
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
        html("button", { type: "button", class: "cancel", onclick: cancel }, submit && !staysOpen ? "Cancel" : "Close"),
        submit &&
          html(
            "button",
            { class: isFinal ? "danger" : "primary", disabled: !isReady() },
            task.isBusy ? "Working…" : verb,
          ),
      ),
    );

  dialog.oncancel = cancel;
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  redraw();
  dialog.showModal();
  if (failure) task.run(() => Promise.reject(failure), UNANSWERED);
  return redraw;
}
