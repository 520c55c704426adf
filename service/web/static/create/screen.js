// Creating an experiment: from a form or a file, with an estimate of its length first.

import { field, fileButton, textArea } from "../common/fields.js";
import { button, card, loading, note } from "../common/parts.js";
import { backToList } from "../list/place.js";
import { Refusal, send, sendForStatus } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { asJson } from "../shell/json.js";
import { newTask } from "../shell/task.js";
import { faultsIn, faultsOf, ID_TAKEN } from "./checks.js";
import { definitionOf, newDraft, saveDraft, savedDraft } from "./draft.js";
import { canEstimate, guessFields, inFormWords, planRequest, planResult } from "./estimate.js";
import { formCards } from "./form.js";
import { loadFile } from "./loading.js";

const UNANSWERED = "It may have been created all the same. It is safe to try again.";

export function creationScreen() {
  let [page, draft] = [null, null];
  let estimate = null; // `{ of, plan }`
  let refused = null; // `{ of, faults }`
  let remarks = []; // on the last file
  const redraw = () => page.redraw();
  const [loadingFile, sending] = [newTask(redraw), newTask(redraw)];
  const fields = () => document.forms.namedItem("draft");

  /** Sends nothing while a field has a fault. A refusal that is about a field goes to that field. */
  function submit(request, ifUnanswered) {
    if (!fields().reportValidity()) return;
    sending.run(async () => {
      const definition = definitionOf(draft);
      try {
        await request(definition);
      } catch (error) {
        const faults = error instanceof Refusal && draft.json === null && faultsIn(error, draft);
        if (!faults) throw error;
        refused = { of: JSON.stringify(definition), faults };
        redraw();
        fields().reportValidity();
      }
    }, ifUnanswered);
  }

  async function makeEstimate(definition) {
    const asked = planRequest(definition, draft.guesses);
    estimate = { of: JSON.stringify(asked), plan: await send("POST", "plans", asked).catch(inFormWords) };
  }

  async function create(definition) {
    // The service answers 200 to a definition that it has already, whose test may be long over.
    if ((await sendForStatus("POST", "experiments", definition)) !== 201) {
      throw new Refusal(409, { code: "experiment_exists", detail: ID_TAKEN });
    }
    startOver();
    location.replace(`#/experiments/${definition.id}?code`);
  }

  function startOver() {
    [draft, remarks] = [newDraft(page.me.team), []];
    saveDraft(null);
    for (const form of document.forms) form.removeAttribute("data-tried");
  }

  function source() {
    const doing = (edit) => () => {
      remarks = [];
      edit();
      redraw();
    };
    const load = (file) =>
      loadingFile.run(async () => {
        remarks = await loadFile(draft, file);
      });
    const setJson = (json) => doing(() => Object.assign(draft, { json: json() }));
    return html(
      "div",
      { class: "toolbar" },
      fileButton("Load a file", ".json,.csv,.tsv,.txt", load),
      draft.json === null
        ? button(
            "Edit as JSON",
            setJson(() => asJson(definitionOf(draft))),
          )
        : button(
            "Discard the JSON",
            setJson(() => null),
          ),
      button("Clear the form", doing(startOver)),
    );
  }

  /** The guesses are a form of their own, since only the estimate needs them. */
  function estimateForm(definition) {
    const isCurrent = estimate?.of === JSON.stringify(planRequest(definition, draft.guesses));
    const isReady = isCurrent || !canEstimate(definition);
    function onsubmit(event) {
      event.preventDefault();
      if (fields().reportValidity() && event.target.reportValidity()) submit(makeEstimate);
    }
    const buttons = html(
      "div",
      { class: "buttons", "data-key": "buttons" },
      sending.isBusy && [note("Working…"), button("Cancel", sending.cancel, { class: "cancel" })],
      html(
        "button",
        { class: !isReady && "primary", "data-key": "estimate", disabled: !canEstimate(definition) },
        "Estimate the length",
      ),
      // Not a submit button, so that Enter never creates.
      button(isReady ? "Create and start" : "Create without an estimate", () => submit(create, UNANSWERED), {
        class: isReady && "primary",
        "data-key": "create",
      }),
    );
    return html(
      "form",
      { "data-key": "guesses", novalidate: true, oninput: redraw, onsubmit, "aria-busy": `${sending.isBusy}` },
      card(
        "estimate",
        "How long it will take",
        html("div", { class: "stack" }, guessFields(definition, draft.guesses)),
        html("div", { role: "status" }, isCurrent && planResult(estimate.plan, definition)),
        sending.complaint(),
        buttons,
      ),
    );
  }

  function definitionCards(definition) {
    if (draft.json !== null) {
      const json = textArea(draft, "json", { rows: 18, spellcheck: "false", class: "json" });
      return card("definition", "Definition", field("JSON", json, "As POST /experiments takes it, with every option."));
    }
    const isStillRefused = refused?.of === JSON.stringify(definition);
    return formCards(draft, { ...faultsOf(draft, page.me.team), ...(isStillRefused && refused.faults) }, redraw);
  }

  function forms() {
    let definition = {};
    try {
      definition = definitionOf(draft);
    } catch {
      // Half-typed JSON is no fault until it is sent.
    }
    const onsubmit = (event) => event.preventDefault();
    return [
      loadingFile.complaint(),
      remarks.length > 0 &&
        html("p", { class: "card remarks", role: "status", "data-key": "remarks" }, remarks.join(" ")),
      html(
        "form",
        { name: "draft", class: "stack", "data-key": "draft", oninput: redraw, onsubmit },
        definitionCards(definition),
      ),
      estimateForm(definition),
    ];
  }

  function draw(data, shown) {
    page = shown;
    const mayCreate = data && page.me.role === "admin";
    if (mayCreate) {
      draft ??= savedDraft(page.me.team);
      saveDraft(draft);
    }
    return html(
      "article",
      { class: "stack creation", "data-key": "creation" },
      html(
        "header",
        { class: "heading" },
        backToList(),
        html("h1", {}, "New experiment"),
        mayCreate && source(),
        mayCreate &&
          html("p", { class: "description" }, "Fill in the form, or load a CSV file of arms or a JSON definition."),
      ),
      page.isLoading && loading(),
      data && (mayCreate ? forms() : html("p", { class: "card empty" }, "Only an admin can create an experiment.")),
    );
  }

  return { title: "New experiment", load: () => ({}), draw };
}
