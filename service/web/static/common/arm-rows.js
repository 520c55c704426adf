// An editor for a list of arms, with the columns that their structure needs.

import { send } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { checkbox, input, numberInput, numberOf } from "./fields.js";
import { capitalized, count } from "./format.js";
import { button, note } from "./parts.js";

const MOST_ROWS = 100; // each is drawn again at every key
const ENDS = ["source", "target"];
const COLUMNS = { slots: ["slot"], path: ENDS, spanning_tree: ENDS, matching: ENDS };

const columnsOf = (kind) => ["name", ...(COLUMNS[kind] ?? [])];
const isFilled = (row, kind) => columnsOf(kind).some((column) => row[column]?.trim());

export const blankArm = () => ({ name: "" });

/** `{ arms, means }`. The service reads it, so that a file means the same here as to `pfws create`. */
export const readArmsFile = (file) => send("POST", "files/arms", file);

/** The rows as a definition has them. What a file gave besides the columns stays. */
export const armsOf = (rows, kind, hasCosts) =>
  rows
    .filter((row) => isFilled(row, kind))
    .map(({ payload, sigma, ...row }) => ({
      ...Object.fromEntries(columnsOf(kind).map((column) => [column, row[column]?.trim() ?? ""])),
      payload,
      sigma,
      cost: hasCosts ? numberOf(row.cost) : undefined,
    }));

/** `baseline` adds a column to tick it in, for `one` arm or `many`. */
export function armRows(rows, kind, redraw, { baseline, hasCosts, extra }) {
  const columns = columnsOf(kind);

  function baselineBox(row, place) {
    function oninput({ target }) {
      if (baseline === "one") for (const other of rows) other.isBaseline = false;
      row.isBaseline = target.checked;
    }
    return html(
      "td",
      { class: "tick" },
      checkbox(row, "isBaseline", { oninput, "aria-label": `Arm ${place} is in the baseline` }),
    );
  }

  function line(row, index) {
    const cell = (column) => {
      const label = `${capitalized(column)} of arm ${index + 1}`;
      return html("td", {}, input(row, column, { "aria-label": label, maxlength: 200, required: isFilled(row, kind) }));
    };
    const costBox = numberInput(row, "cost", {
      "aria-label": `Cost of arm ${index + 1}`,
      min: 0,
      required: isFilled(row, kind),
    });
    function remove() {
      rows.splice(index, 1);
      redraw();
    }
    return html(
      "tr",
      {},
      columns.map(cell),
      hasCosts && html("td", { class: "cost" }, costBox),
      baseline && baselineBox(row, index + 1),
      html("td", { class: "tick" }, button("×", remove, { class: "quiet", "aria-label": `Remove arm ${index + 1}` })),
    );
  }

  function add({ target }) {
    rows.push({ ...blankArm(), slot: rows.at(-1)?.slot });
    redraw();
    target.closest(".rows").querySelector("tbody tr:last-child input").focus();
  }

  const heading = (label) => html("th", { scope: "col" }, label);
  return html(
    "div",
    { class: "rows", "data-key": "arm rows" },
    html(
      "table",
      { "aria-label": "Arms" },
      html(
        "thead",
        {},
        html(
          "tr",
          {},
          ["Arm", ...columns.slice(1).map(capitalized)].map(heading),
          hasCosts && heading("Cost"),
          baseline && heading("Baseline"),
          html("td", {}),
        ),
      ),
      html("tbody", {}, rows.slice(0, MOST_ROWS).map(line)),
    ),
    rows.length > MOST_ROWS && note(`The file’s other ${count(rows.length - MOST_ROWS)} arms are included too.`),
    html("div", { class: "presets", "data-key": "more" }, rows.length < MOST_ROWS && button("Add an arm", add), extra),
  );
}
