// Form fields. Each shows and sets `state[key]`, and the form around it redraws on input.

import { html } from "../shell/dom.js";
import { faultNote, faultOf } from "./faults.js";
import { exact, tidy } from "./format.js";

const [SMALLEST, LARGEST] = [1e-12, 1e15]; // of the numbers that the service takes
const NOT_BLANK = "\\s*\\S[\\s\\S]*"; // `required` alone is content with spaces

let fieldsDrawn = 0; // for their notes' ids

const bound = (state, key) => ({
  value: `${state[key] ?? ""}`,
  oninput({ target }) {
    state[key] = target.value;
  },
});

export function input(state, key, attributes = {}) {
  const pattern = attributes.required && NOT_BLANK;
  return html("input", {
    type: "text",
    dir: "auto",
    autocomplete: "off",
    pattern,
    ...attributes,
    ...bound(state, key),
  });
}

export function numberInput(state, key, attributes = {}) {
  const fault = Math.abs(numberOf(state[key])) > LARGEST ? "That is too large." : attributes.fault;
  return input(state, key, { type: "number", dir: null, pattern: null, step: "any", ...attributes, fault });
}

/** For a number above 0, which no attribute can ask for. */
export function positiveInput(state, key, attributes = {}) {
  const { max = Infinity, required, fault } = attributes;
  const number = numberOf(state[key]);
  const isUnfit = number === undefined ? required : number <= 0 || number > max;
  const rule = `Enter a number above 0${max < Infinity ? `, up to ${exact(max)}` : ""}.`;
  const other = number < SMALLEST ? "That is too small." : fault;
  return numberInput(state, key, { ...attributes, fault: isUnfit ? rule : other });
}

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
    oninput({ target }) {
      state[key] = target.checked;
    },
    ...attributes,
  });

/** A control with its label, any fault, and a hint. */
export function field(label, control, hint) {
  fieldsDrawn += 1;
  const [faultId, hintId] = [`fault-${fieldsDrawn}`, `hint-${fieldsDrawn}`];
  const notes = [!control.validity.valid && faultId, hint && hintId].filter(Boolean);
  if (notes.length) control.setAttribute("aria-describedby", notes.join(" "));
  const text = html("bdi", {}, label); // it can be an arm's name
  const isBox = control.type === "checkbox";
  return html(
    "div",
    { class: isBox ? "field box" : "field", "data-key": label },
    html("label", {}, isBox ? [control, text] : [text, control]),
    faultNote(faultOf(control), faultId),
    hint && html("p", { class: "note", id: hintId }, hint),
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

/** A field's text as a number, times `factor`. A blank one is undefined, which JSON leaves out. */
export const numberOf = (text, factor = 1) =>
  text == null || text === "" ? undefined : factor === 1 ? Number(text) : tidy(factor * text);
