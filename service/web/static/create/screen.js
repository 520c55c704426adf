// Creating an experiment: from a form or a file, with an estimate of its length first.

import { field, fileButton, textArea } from "../common/fields.js";
import { button, card, loading, note } from "../common/parts.js";
import { backToList } from "../list/place.js";
import { send } from "../shell/api.js";
import { html } from "../shell/dom.js";
import { newTask } from "../shell/task.js";
import { asJson, definitionOf, loadFile, newDraft } from "./draft.js";
import { canEstimate, guessFields, planRequest, planResult } from "./estimate.js";
import { formCards } from "./form.js";

const UNANSWERED = "It may have been created all the same. It is safe to try again.";
let draft = null; // kept while the user looks at another screen

/** Goes to this screen with a definition to check, edit and create. */
export function openDraft(definition) {
  draft = { ...newDraft(), json: asJson(definition) };
  location.hash = "#/new";
}

export function creationScreen() {
  let page = null;
  let estimate = null; // `{ of, plan }`
  const redraw = () => page.redraw();
  const [loadingFile, sending] = [newTask(redraw), newTask(redraw)];

  const request = () => planRequest(definitionOf(draft), draft.guesses);

  async function makeEstimate() {
    const asked = request();
    estimate = { of: JSON.stringify(asked), plan: await send("POST", "plans", asked) };
  }

  async function create() {
    const { id } = await send("POST", "experiments", definitionOf(draft));
    draft = newDraft(page.me.team);
    location.replace(`#/experiments/${id}?code`);
  }

  function onsubmit(event) {
    event.preventDefault();
    if (event.submitter.name === "create") sending.run(create, UNANSWERED);
    else sending.run(makeEstimate);
  }

  function source() {
    const setJson = (json) => () => {
      draft.json = json();
      redraw();
    };
    return html(
      "div",
      { class: "toolbar" },
      fileButton("Load a file", ".json,.csv,.tsv,.txt", (file) => loadingFile.run(() => loadFile(draft, file))),
      draft.json === null
        ? button(
            "Edit as JSON",
            setJson(() => asJson(definitionOf(draft))),
          )
        : button(
            "Discard the JSON",
            setJson(() => null),
          ),
    );
  }

  function lastCard() {
    let definition = {};
    try {
      definition = definitionOf(draft);
    } catch {
      // Half-typed JSON is no fault until it is sent.
    }
    const isCurrent = estimate?.of === JSON.stringify(planRequest(definition, draft.guesses));
    const isReady = isCurrent || !canEstimate(definition);
    return card(
      "estimate",
      "How long it will take",
      html("div", { class: "stack" }, guessFields(definition, draft.guesses)),
      html("div", { role: "status" }, isCurrent && planResult(estimate.plan, definition)),
      sending.complaint(),
      // Enter presses the first button, which must therefore never be the one that creates.
      html(
        "div",
        { class: "buttons", "data-key": "buttons" },
        sending.isBusy && note("Working…"),
        html(
          "button",
          { class: !isReady && "primary", "data-key": "estimate", disabled: !canEstimate(definition) },
          "Estimate the length",
        ),
        html(
          "button",
          { class: isReady && "primary", "data-key": "create", name: "create" },
          isReady ? "Create and start" : "Create without an estimate",
        ),
      ),
    );
  }

  function form() {
    const json = textArea(draft, "json", { rows: 18, spellcheck: "false", class: "json" });
    return [
      loadingFile.complaint(),
      html(
        "form",
        { class: "stack", "data-key": "form", oninput: redraw, onsubmit, "aria-busy": `${sending.isBusy}` },
        draft.json === null
          ? formCards(draft, redraw)
          : card("definition", "Definition", field("JSON", json, "As POST /experiments takes it, with every option.")),
        lastCard(),
      ),
    ];
  }

  function draw(data, shown) {
    page = shown;
    const mayCreate = data && page.me.role === "admin";
    if (mayCreate) draft ??= newDraft(page.me.team);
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
      data && (mayCreate ? form() : html("p", { class: "card empty" }, "Only an admin can create an experiment.")),
    );
  }

  return { title: "New experiment", load: () => ({}), draw };
}
