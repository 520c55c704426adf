// A request that a form makes: one at a time, with its failure in words.

import { capitalized } from "../common/format.js";
import { Outage } from "./api.js";
import { html } from "./dom.js";

/** The service's messages start in lower case. A field's name, as in `delta: …`, stays so. */
const asSentence = (text) => (/^[a-z]+ /.test(text) ? capitalized(text) : text);

export function newTask(redraw) {
  const task = {
    isBusy: false,
    failure: null,
    /** `ifUnanswered` says what the user should know if the request may have got through. */
    async run(work, ifUnanswered = "") {
      if (task.isBusy) return;
      Object.assign(task, { isBusy: true, failure: null });
      redraw();
      try {
        await work();
      } catch (error) {
        const remark = error instanceof Outage ? ` ${ifUnanswered}` : "";
        task.failure = asSentence(error.message) + remark;
      }
      task.isBusy = false;
      redraw();
    },
    complaint: () =>
      task.failure && html("p", { class: "complaint", role: "alert", "data-key": "complaint" }, task.failure),
  };
  return task;
}
