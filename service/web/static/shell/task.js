// A request that a form makes: one at a time, with its failure in words.

import { asSentence } from "../common/format.js";
import { cancelSending, Outage } from "./api.js";
import { html } from "./dom.js";
import { showToast } from "./toast.js";

export function newTask(redraw) {
  let [isCancelled, isChange] = [false, false];
  const task = {
    isBusy: false,
    failure: null,
    /** For a change, `ifUnanswered` says what the user should know if it may have got through. */
    async run(work, ifUnanswered = "") {
      if (task.isBusy) return;
      [isCancelled, isChange] = [false, ifUnanswered !== ""];
      Object.assign(task, { isBusy: true, failure: null });
      redraw();
      try {
        await work();
      } catch (error) {
        const remark = error instanceof Outage ? ` ${ifUnanswered}` : "";
        if (!isCancelled) task.failure = asSentence(error.message) + remark;
      }
      task.isBusy = false;
      redraw();
    },
    cancel() {
      if (!task.isBusy) return;
      isCancelled = true;
      cancelSending();
      if (isChange) showToast("Cancelled. If the service already had the whole request, the change may still be made.");
    },
    complaint: () =>
      task.failure && html("p", { class: "complaint", role: "alert", "data-key": "complaint" }, task.failure),
  };
  return task;
}
