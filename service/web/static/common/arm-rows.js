// An editor for a list of arms, with the columns that their structure needs.

import { send } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { parseJson } from "../shell/json.js";
import { faultNote, faultOf } from "./faults.js";
import { checkbox, input, numberOf, positiveInput } from "./fields.js";
import { capitalized, count } from "./format.js";
import { button, note } from "./parts.js";

const MOST_ROWS = 100; // each is drawn again at every key
const MOST_PAYLOAD_BYTES = 16_384;
const ENDS = ["source", "target"];
const COLUMNS = { slots: ["slot"], path: ENDS, spanning_tree: ENDS, matching: ENDS };

const columnsOf = (kind) => ["name", ...(COLUMNS[kind] ?? [])];
const isFilled = (row, kind) => [...columnsOf(kind), "payload"].some((column) => row[column]?.trim());

export const blankArm = () => ({ name: "" });

/** `{ rows, means }`. The service reads it, so that a file means the same here as to `pfws create`. */
export async function readArmsFile(file) {
  const { arms, means } = await send("POST", "files/arms", file);
  return { rows: arms.map((arm) => ({ ...arm, payload: JSON.stringify(arm.payload) })), means };
}

/** Undefined if the text is blank, or is not JSON. */
function payloadOf(text) {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

function payloadFault(text) {
  if (!text?.trim()) return null;
  const payload = payloadOf(text);
  if (payload === undefined) return 'Write it as JSON, such as {"color": "green"}, or "text" in quotes.';
  const bytes = new TextEncoder().encode(JSON.stringify(payload)).length;
  return bytes > MOST_PAYLOAD_BYTES && `Shorten it to ${count(MOST_PAYLOAD_BYTES)} bytes.`;
}

/** The rows as a definition has them. A `sigma` has no column, and comes only from a file. */
export const armsOf = (rows, kind, { hasCosts = false, hasPayloads = false, hasSigmas = false } = {}) =>
  rows
    .filter((row) => isFilled(row, kind))
    .map((row) => ({
      ...Object.fromEntries(columnsOf(kind).map((column) => [column, row[column]?.trim() ?? ""])),
      slot: kind === "slots" ? (row.slot?.trim() ?? "") : undefined,
      payload: hasPayloads ? payloadOf(row.payload) : undefined,
      sigma: hasSigmas ? row.sigma : undefined,
      cost: hasCosts ? numberOf(row.cost) : undefined,
    }));

const cell = (control, attributes = {}) => html("td", attributes, control, faultNote(faultOf(control)));

/**
 * @param {object[]} rows
 * @param {string} kind The structure's.
 * @param {() => void} redraw
 * @param {object} options
 * @param {boolean} options.hasCosts
 * @param {boolean} options.hasPayloads
 * @param {boolean} [options.hasBaseline] Adds a column to tick it in.
 * @param {number} [options.fewest] How many rows must be filled.
 * @param {string[]} [options.taken] The names that other arms have.
 * @param {string} [options.fault] What is wrong with the arms as a whole. It needs `hasBaseline`.
 * @param {Node} [options.extra] Goes beside the button that adds a row.
 */
export function armRows(rows, kind, redraw, options) {
  const { hasCosts, hasPayloads, hasBaseline, fewest = 0, taken = [], fault, extra } = options;
  const columns = columnsOf(kind);
  const lacksArms = rows.filter((row) => isFilled(row, kind)).length < fewest;
  const names = new Set(taken);

  function nameFault(row, index) {
    const name = row.name.trim();
    if (!name) return lacksArms && index < fewest && "Name this arm. A test compares at least two.";
    if (names.has(name)) return "Another arm has this name.";
    names.add(name);
    return null;
  }

  function baselineBox(row, index) {
    const isRival = (other) => kind === "one" || (kind === "slots" && other.slot?.trim() === row.slot?.trim());
    function oninput({ target }) {
      for (const other of rows.filter(isRival)) other.isBaseline = false;
      row.isBaseline = target.checked;
    }
    const attributes = { oninput, fault: index === 0 && fault, "aria-label": `Arm ${index + 1} is in the baseline` };
    return html("td", { class: "tick" }, checkbox(row, "isBaseline", attributes));
  }

  function payloadLine(row, index) {
    const control = input(row, "payload", {
      class: "json",
      placeholder: 'Payload, such as {"color": "green"}',
      "aria-label": `Payload of arm ${index + 1}`,
      fault: payloadFault(row.payload),
    });
    return html("tr", { class: "payload" }, cell(control, { colspan: columns.length + Number(hasCosts) }));
  }

  function line(row, index) {
    const about = (column) => ({
      "aria-label": `${capitalized(column)} of arm ${index + 1}`,
      required: isFilled(row, kind),
    });
    const textCell = (column) =>
      cell(input(row, column, { ...about(column), maxlength: 200, fault: column === "name" && nameFault(row, index) }));
    function remove() {
      rows.splice(index, 1);
      if (rows.length < fewest) rows.push(blankArm());
      redraw();
    }
    const removal = button("×", remove, { class: "quiet", "aria-label": `Remove arm ${index + 1}` });
    return [
      html(
        "tr",
        { class: "arm" },
        columns.map(textCell),
        hasCosts && cell(positiveInput(row, "cost", about("cost")), { class: "cost" }),
        hasBaseline && baselineBox(row, index),
        html("td", { class: "tick" }, removal),
      ),
      hasPayloads && payloadLine(row, index),
    ];
  }

  function add({ target }) {
    rows.push({ ...blankArm(), slot: rows.at(-1)?.slot });
    redraw();
    [...target.closest(".rows").querySelectorAll(".arm")].at(-1).querySelector("input").focus();
  }

  const headings = ["Arm", ...columns.slice(1).map(capitalized), hasCosts && "Cost", hasBaseline && "Baseline"];
  const heading = (label) => label && html("th", { scope: "col" }, label);
  return html(
    "div",
    { class: "rows", "data-key": "arm rows" },
    fault && faultNote(fault),
    html(
      "table",
      { "aria-label": "Arms", "data-key": "table" },
      html("thead", {}, html("tr", {}, headings.map(heading), html("td", {}))),
      html("tbody", {}, rows.slice(0, MOST_ROWS).map(line)),
    ),
    rows.length > MOST_ROWS && note(`The file’s other ${count(rows.length - MOST_ROWS)} arms are included too.`),
    html("div", { class: "presets", "data-key": "more" }, rows.length < MOST_ROWS && button("Add an arm", add), extra),
  );
}
