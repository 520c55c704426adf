// The banner that says when the page is not up to date.

import { html, render } from "./dom.js";

const CLEARANCE = 24;
const banner = document.getElementById("notice");

export function showNotice(text) {
  const before = banner.offsetHeight;
  render(banner, text && html("p", {}, text));
  const height = banner.offsetHeight;
  if (height === before) return;
  // The banner sticks to the top, and must cover neither the focus nor where it goes next.
  document.documentElement.style.scrollPaddingTop = `${height + CLEARANCE}px`;
  const focused = document.activeElement.closest("main *")?.getBoundingClientRect();
  if (focused?.bottom > 0 && focused.top < height) scrollBy(0, focused.top - height - CLEARANCE);
}
