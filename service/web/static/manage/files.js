// Importing and exporting CSV files.

import { field, fileButton, input, row, select } from "../common/fields.js";
import { capitalized, count, plural, spaced } from "../common/format.js";
import { caveat, name, note } from "../common/parts.js";
import { get, getFile, queryOf, send } from "../shell/api.js";
import { openDialog } from "../shell/dialog.js";
import { html } from "../shell/dom.js";
import { download } from "../shell/download.js";
import { showToast } from "../shell/toast.js";

const NOT_FOR_A_WHOLE_FILE = ["first_line"];

export const exportFile = (kind) =>
  async function run({ view }) {
    showToast("Exporting…", { stays: true });
    try {
      download(`${view.id}-${kind}.csv`, await getFile(`experiments/${view.id}/${kind}`));
      showToast(null);
    } catch (error) {
      showToast(`Nothing was exported. ${capitalized(error.message)}`);
    }
  };

/** From the API's own description, so that the form has every option that the service has. */
async function importOptions() {
  const { paths } = await get("openapi.json");
  const { parameters } = paths["/experiments/{id}/observations"].post;
  return parameters.filter((one) => one.in === "query" && !NOT_FOR_A_WHOLE_FILE.includes(one.name));
}

function optionField({ name: key, description, schema }, layout) {
  const choices = [schema, ...(schema.anyOf ?? [])].find((one) => one.enum)?.enum;
  const control = choices
    ? select(layout, key, [["", "Not set"], ...choices.map((choice) => [choice, choice])])
    : input(layout, key, { placeholder: schema.default });
  const hint = description?.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
  return field(capitalized(spaced(key)), control, hint);
}

export function importFile({ view, page }) {
  const layout = {};
  let [file, options] = [null, null];

  async function submit() {
    const receipt = await send("POST", `experiments/${view.id}/observations?${queryOf(layout)}`, file);
    page.reload();
    showReceipt(receipt);
  }

  const columns = view.definition.feedback === "total" ? "event_id,action,reward" : "event_id,arm,reward";
  const redraw = openDialog({
    title: "Import rewards",
    draw: () => [
      html("p", {}, "A CSV file with columns such as ", html("code", {}, columns), ". All of it counts, or none."),
      html(
        "div",
        { class: "presets" },
        fileButton("Choose a CSV file", ".csv,.tsv,.txt", (chosen) => {
          file = chosen;
          redraw();
        }),
        file && name(file.name),
      ),
      html(
        "details",
        {},
        html("summary", {}, "Columns and format"),
        options ? row(options.map((option) => optionField(option, layout))) : note("The options have not loaded yet."),
      ),
      caveat(
        "An import cannot be undone, and may decide the experiment. Import only randomised data from before it began.",
      ),
      view.method === "randomised" &&
        note(
          "Once the randomised rule has rounds of its own to go by, imported rewards are shown, but are no evidence.",
        ),
    ],
    verb: "Import",
    isReady: () => file !== null,
    submit,
  });
  // They can take seconds, and most files need none.
  importOptions()
    .then((found) => {
      options = found;
    })
    .then(redraw, redraw);
}

function showReceipt({ accepted, duplicates, ignored, warnings, status }) {
  openDialog({
    title: `Imported ${plural(accepted, "reward")}`,
    draw: () => [
      html("p", {}, `The experiment is ${status}.`),
      duplicates + ignored > 0 && note(`Already there: ${count(duplicates)}. Ignored: ${count(ignored)}.`),
      warnings.map(({ detail }) => caveat(detail)),
    ],
  });
}
