// Form fields. Each shows and sets `state[key]`, and the form around it redraws on input.

import { html } from "../shell/dom.js";
import { tidy } from "./format.js";
import { name } from "./parts.js";

const bound = (state, key) => ({
  value: `${state[key] ?? ""}`,
  oninput: (event) => (state[key] = event.target.value),
});

export const input = (state, key, attributes) =>
  html("input", { type: "text", dir: "auto", autocomplete: "off", ...attributes, ...bound(state, key) });

export const numberInput = (state, key, attributes) =>
  input(state, key, { type: "number", dir: null, step: "any", ...attributes });

export const textArea = (state, key, attributes) => html("textarea", { ...attributes, ...bound(state, key) });

/** `options` are `[value, label]`. */
export const select = (state, key, options, attributes) =>
  html(
    "select",
    { ...attributes, ...bound(state, key) },
    options.map(([value, label]) => html("option", { value }, label)),
  );

export const checkbox = (state, key, attributes) =>
  html("input", {
    type: "checkbox",
    checked: Boolean(state[key]),
    oninput: (event) => (state[key] = event.target.checked),
    ...attributes,
  });

/** A control with its label, and a hint that is read after it. */
export function field(label, control, hint) {
  const id = `hint-${label.replace(/\W+/g, "-")}`;
  if (hint) control.setAttribute("aria-describedby", id);
  const text = html("span", {}, label);
  const isBox = control.type === "checkbox";
  return html(
    "div",
    { class: isBox ? "field box" : "field", "data-key": label },
    html("label", {}, isBox ? [control, text] : [text, control]),
    hint && html("p", { class: "note", id }, hint),
  );
}

export const row = (...fields) => html("div", { class: "fields" }, fields);

/** A button that asks for a file. */
export function fileButton(label, accept, onFile) {
  function onchange({ target }) {
    const [file] = target.files;
    target.value = ""; // so that the same file, mended, can be chosen again
    if (file) onFile(file);
  }
  const control = html("input", { type: "file", class: "unseen", accept, onchange });
  return html("label", { class: "button file", "data-key": "file" }, label, control);
}

/** Ticks some of the `names`, in the set `chosen`. */
export function picker(legend, names, chosen, { onlyOne = false } = {}) {
  function option(text) {
    function oninput({ target }) {
      if (onlyOne) chosen.clear();
      if (target.checked) chosen.add(text);
      else chosen.delete(text);
    }
    const kind = onlyOne ? { type: "radio", name: legend } : { type: "checkbox" };
    const box = html("input", { ...kind, checked: chosen.has(text), oninput });
    return html("label", { "data-key": text }, box, name(text));
  }
  return html(
    "fieldset",
    { class: "picker", "data-key": legend },
    html("legend", {}, legend),
    html("div", {}, names.map(option)),
  );
}

/** A field's text as a number, times `factor`. A blank one is undefined, which JSON leaves out. */
export const numberOf = (text, factor = 1) =>
  text == null || text === "" ? undefined : factor === 1 ? Number(text) : tidy(factor * text);
