// A passing message, which moves nothing on the page.

import { html, render } from "./dom.js";

const SHOWN_MS = 5_000;
let timer = null;

export function showToast(text, { stays = false } = {}) {
  clearTimeout(timer);
  const toast = document.getElementById("toast");
  toast.togglePopover(false); // showing it anew puts it above an open dialog
  toast.togglePopover(true);
  render(toast, text && html("p", {}, text));
  if (text && !stays) timer = setTimeout(() => showToast(null), SHOWN_MS);
}
