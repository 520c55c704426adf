// Holds back updates while text is selected, so that what is copied is what was read.

import { showToast } from "./toast.js";

/** Returns a function that passes its value to `apply`, now or once the selection is gone. */
export function unlessSelected(root, apply) {
  let waiting = null;

  function cancel() {
    if (!waiting) return;
    waiting = null;
    document.removeEventListener("selectionchange", retry);
    showToast(null);
  }

  function update(value) {
    const selection = getSelection();
    if (selection.isCollapsed || !selection.containsNode(root, true)) {
      cancel();
      apply(value);
    } else {
      waiting = { value };
      document.addEventListener("selectionchange", retry);
      showToast("Newer figures wait while text is selected.", { stays: true });
    }
  }

  const retry = () => update(waiting.value);
  return Object.assign(update, { cancel });
}
