// A button that copies text.

import { html } from "./dom.js";
import { showToast } from "./toast.js";

/** Pages served by plain HTTP from another host have no `navigator.clipboard`. */
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const supply = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", text);
  };
  document.addEventListener("copy", supply);
  const isDone = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  if (!isDone) throw new Error("the browser refused");
}

export function copyButton(label, textOf) {
  const onclick = () =>
    copy(textOf()).then(
      () => showToast("Copied."),
      () => showToast("The browser did not allow it. Select the text, and copy that."),
    );
  return html("button", { type: "button", class: "copy", "data-key": "copy", onclick }, label);
}
