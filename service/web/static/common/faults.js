// Says what is wrong with a field, beside it and in its own units.
// The browser finds the faults. A form shows them once its user has tried to send it.

import { html } from "../shell/dom.js";
import { exact } from "./format.js";

function ruleOf({ type, min, max, step }) {
  if (type === "select-one") return "Choose one.";
  if (type !== "number") return "Fill this in.";
  const [least, most] = [min, max].map((limit) => limit && exact(Number(limit)));
  const range = least && most ? ` from ${least} to ${most}` : least ? ` of at least ${least}` : "";
  return `Enter a ${step === "1" ? "whole " : ""}number${range}.`;
}

/** It shows while the element around it has an invalid control. */
export const faultNote = (text, id) => html("p", { class: "fault", role: "alert", id }, text);

export const faultOf = (control) => control.fault || ruleOf(control);

// In place of the browser's bubble, which shows one fault, and only for a moment.
addEventListener(
  "invalid",
  (event) => {
    event.preventDefault();
    const { form } = /** @type {HTMLInputElement} */ (event.target);
    form.toggleAttribute("data-tried", true);
    const first = /** @type {HTMLElement} */ (form.querySelector(":is(input, select, textarea):invalid"));
    first.focus({ preventScroll: true });
    first.scrollIntoView({ block: "center" });
  },
  { capture: true },
);
