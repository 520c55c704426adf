// Offers a file that the page holds. A plain link to the service could not send the key.

import { html } from "./dom.js";

const KEPT_MS = 60_000; // for the browser to start saving

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}
