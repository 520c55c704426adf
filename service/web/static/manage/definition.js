// An experiment's definition: reading it, downloading it, starting a copy, and previewing its actions.

import { plural } from "../common/format.js";
import { button, listing, note } from "../common/parts.js";
import { isWholeAction, picker } from "../common/picker.js";
import { openDraft } from "../create/draft.js";
import { isInPlay } from "../results/standing.js";
import { get, serviceUrl } from "../shell/api.js";
import { copyButton } from "../shell/clipboard.js";
import { openDialog } from "../shell/dialog.js";
import { html } from "../shell/dom.js";
import { download } from "../shell/download.js";
import { asJson } from "../shell/json.js";
import { inDialogWords } from "./refusals.js";

const [SUFFIX, LONGEST_ID] = ["-again", 64];

const retiredArms = (view) => new Set(view.arms.filter((arm) => arm.retired_at).map((arm) => arm.name));

/** The view's definition has every arm that it ever had, and posting that would bring them all back. */
function presentDefinition(view) {
  const { arms, structure, exploration } = view.definition;
  const retired = retiredArms(view);
  const isLive = (name) => !retired.has(name);
  const pruned = (spec) => spec && { ...spec, actions: spec.actions?.filter((names) => names.every(isLive)) };
  return {
    id: view.id,
    ...view.definition,
    arms: arms.filter((arm) => isLive(arm.name)),
    structure: pruned(structure),
    exploration: pruned(exploration),
  };
}

export function duplicate({ view, page }) {
  const id = view.id.slice(0, LONGEST_ID - SUFFIX.length) + SUFFIX;
  openDraft({ ...presentDefinition(view), id }, page.me.team);
}

export function showDefinition({ view }) {
  const [text, retired] = [`${asJson(presentDefinition(view))}\n`, retiredArms(view).size];
  const save = () => download(`${view.id}.json`, new Blob([text], { type: "application/json" }));
  openDialog({
    title: `The definition of ${view.id}`,
    isWide: true,
    draw: () => [
      html(
        "div",
        { class: "presets" },
        button("Download", save),
        copyButton("Copy", () => text),
      ),
      listing("Definition", text),
      note(
        "It is as the test stands now, with its defaults. ",
        retired > 0 && `It leaves out ${plural(retired, "retired or dropped arm")}.`,
      ),
    ],
  });
}

export function preview({ view, standing }) {
  const { structure } = view.definition;
  const [arms, chosen] = [standing.arms.filter(isInPlay), new Set(view.fallback)];
  const path = () => `experiments/${view.id}/next?${new URLSearchParams([...chosen].map((name) => ["preview", name]))}`;
  let shown = null; // `{ path, reply }`
  async function ask() {
    const asked = path();
    shown = { path: asked, reply: await get(asked).catch(inDialogWords(view)) };
  }
  openDialog({
    title: "Preview a variant",
    isWide: true,
    draw: (_redraw, task) => [
      picker("What to show", arms, chosen, structure),
      html(
        "div",
        {},
        button("Preview", () => task.run(ask), { disabled: !isWholeAction(arms, chosen, structure) }),
      ),
      shown?.path === path() && [
        listing("Request", `GET ${serviceUrl()}/${shown.path}`),
        listing("Reply", asJson(shown.reply)),
      ],
      note("Have your code send this request for a tester. It works in any status, and enrols nobody."),
    ],
  });
}
