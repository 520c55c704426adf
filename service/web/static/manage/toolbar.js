// The commands that the caller may give, as buttons.

import { button } from "../common/parts.js";
import { html } from "../shell/dom.js";
import { COMMANDS } from "./commands.js";

const IN_SIGHT = ["pause", "resume", "switchOff", "switchOn"];

function isOffered(id, { view, page }) {
  const { forReaders, applies = () => true } = COMMANDS[id];
  return (forReaders || page.me.role === "admin") && applies(view);
}

function buttonFor(id, context, attributes) {
  const { label, run } = COMMANDS[id];
  function onclick() {
    getSelection().removeAllRanges(); // which would hold back the result
    closeMenu();
    run(context);
  }
  return button(label, onclick, attributes);
}

export const commandButton = (id, context, { isAdvised = true } = {}) =>
  isOffered(id, context) && buttonFor(id, context, { class: isAdvised && "primary", "data-key": id });

export function toolbar(context) {
  const offered = Object.keys(COMMANDS).filter((id) => isOffered(id, context));
  const item = (id) => buttonFor(id, context, { class: COMMANDS[id].isFinal && "final", "data-key": id });
  return html(
    "div",
    { class: "toolbar", role: "group", "aria-label": "Commands", "data-key": "toolbar" },
    // With no keys, Resume takes the element of Pause, and so its focus.
    offered.filter((id) => IN_SIGHT.includes(id)).map((id) => buttonFor(id, context)),
    html(
      "details",
      { class: "menu", "data-key": "menu" },
      html("summary", { class: "button" }, "More"),
      html("div", {}, offered.filter((id) => !IN_SIGHT.includes(id)).map(item)),
    ),
  );
}

function closeMenu() {
  const menu = document.querySelector(".menu[open]");
  if (!menu) return;
  if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
  menu.removeAttribute("open");
}

addEventListener("click", ({ target }) => (target instanceof Element && target.closest(".menu")) || closeMenu());
addEventListener("keydown", ({ key }) => key === "Escape" && closeMenu());
