// Where the reader was in the list, so that coming back to it loses nothing.

import { html } from "../shell/dom.js";
import { kept } from "../shell/storage.js";

const place = kept("pfws.place");
const lastPlace = () => JSON.parse(place.get()) ?? { hash: "#/" };

export const backToList = () => html("a", { class: "back", href: lastPlace().hash }, "← All experiments");

/** Call it as the list at `hash` is left, while its rows are still there. */
export function keepPlace(hash) {
  const id = location.hash.match(/^#\/experiments\/(.+)/)?.[1];
  place.set(JSON.stringify({ hash, scroll: scrollY, id }));
}

export function returnToPlace(hash) {
  const last = lastPlace();
  if (last.hash !== hash) return;
  scrollTo(0, last.scroll ?? 0);
  const rows = [...document.querySelectorAll(".experiments li")];
  rows
    .find((row) => row.getAttribute("data-key") === last.id)
    ?.querySelector("a")
    .focus({ preventScroll: true });
}
