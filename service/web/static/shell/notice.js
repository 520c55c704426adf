// The banner that says when the page is not up to date.

import { html, render } from "./dom.js";

export function showNotice(text) {
  render(document.getElementById("notice"), text && html("p", {}, text));
}
