// Sending a change to an experiment, and showing what came of it.

import { plural } from "../common/format.js";
import { isTesting } from "../results/standing.js";
import { send } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { showToast } from "../shell/toast.js";

/** `done` is the message, or a function that makes it from the new view. */
export async function change({ view, page }, method, path, body, done) {
  const changed = await send(method, `experiments/${view.id}${path}`, body);
  showToast(typeof done === "function" ? done(changed) : done);
  page.reload();
}

/** A warning that the open windows will not count, if there are any. */
export const voidsWindows = (view) =>
  view.definition.window &&
  view.pending > 0 &&
  (isTesting(view) || view.holdout?.active) &&
  html(
    "p",
    { class: "caveat" },
    `This voids ${plural(view.pending, "open window")}, whose rewards will never count.`,
  );
