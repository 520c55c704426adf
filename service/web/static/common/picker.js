// Ticking arms, which are grouped by slot where they have slots.

import { html } from "../shell/dom.js";
import { name } from "./parts.js";

/** How many arms of a slot one action has, or null if the structure does not say. */
function quotaOf({ kind, m, picks }, slot) {
  if (kind === "slots") return Object.hasOwn(picks ?? {}, slot) ? picks[slot] : 1;
  return kind === "top_m" ? m : null;
}

/** Under another structure, an arm's slot means nothing. */
const bySlot = (arms, structure) => [
  ...Map.groupBy(arms, (arm) => ((structure?.kind ?? "slots") === "slots" && arm.slot) || null),
];

/** As far as counting can tell. The service judges a path, a tree or a matching. */
export function isWholeAction(arms, chosen, structure) {
  return bySlot(arms, structure).every(([slot, own]) => {
    const [ticked, quota] = [own.filter((arm) => chosen.has(arm.name)).length, quotaOf(structure, slot)];
    return quota === null ? ticked > 0 : ticked === quota;
  });
}

/** Keeps the ticked names in the set `chosen`. With a `structure`, they are to make one action of it. */
export function picker(legend, arms, chosen, structure) {
  function group([slot, own]) {
    const quota = structure && quotaOf(structure, slot);
    function option(arm) {
      function oninput({ target }) {
        if (quota === 1) for (const other of own) chosen.delete(other.name);
        if (target.checked) chosen.add(arm.name);
        else chosen.delete(arm.name);
      }
      const kind = quota === 1 ? { type: "radio", name: `${legend} ${slot}` } : { type: "checkbox" };
      const box = html("input", { ...kind, checked: chosen.has(arm.name), oninput });
      return html("label", { "data-key": arm.name }, box, name(arm.name));
    }
    const title = [slot && name(slot), quota > 1 && `${slot ? ": tick" : "Tick"} ${quota}`].filter(Boolean);
    if (!title.length) return own.map(option);
    return html("fieldset", { "data-key": slot }, html("legend", {}, title), own.map(option));
  }
  return html(
    "fieldset",
    { class: "picker", "data-key": legend },
    html("legend", {}, legend),
    html("div", {}, bySlot(arms, structure).map(group)),
  );
}
