// Sending a change to an experiment, and showing what came of it.

import { duration, plural } from "../common/format.js";
import { caveat } from "../common/parts.js";
import { isTesting } from "../results/standing.js";
import { send } from "../shell/api.js";
import { showToast } from "../shell/toast.js";
import { inDialogWords } from "./refusals.js";

/** `done` is the message, or a function that makes it from the new view. */
export async function change({ view, page }, method, path, body, done) {
  const changed = await send(method, `experiments/${view.id}${path}`, body).catch(inDialogWords(view));
  showToast(typeof done === "function" ? done(changed) : done);
  page.reload();
}

/** A warning that open windows may not count, if there are any. `cause` is what interrupts them. */
export function voidsWindows(view, cause) {
  const { window } = view.definition;
  if (!window || !view.pending || !(isTesting(view) || view.holdout?.active)) return null;
  const borne = window.max_interrupted * window.seconds;
  if (borne === window.seconds) return null;
  const rule = `If ${cause} covers ${borne ? `more than ${duration(borne)}` : "any part"} of a window, that window is void`;
  const text = `The experiment has ${plural(view.pending, "open window")}. ${rule}, and its rewards will never count.`;
  return caveat(text);
}
