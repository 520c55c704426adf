// Asking for a key, learning what it may do, and forgetting it.

import { get, isSendable, key, Refusal } from "./api.js";
import { html, render } from "./dom.js";
import { forgetAll, kept } from "./storage.js";

const COMPLAINTS = {
  invalid_key: "That key is unknown, or has been revoked.",
  forbidden: "That is a client key, which cannot read results. Use a reader or an admin key.",
};
const [signOut, label] = ["sign-out", "identity"].map((id) => document.getElementById(id));
const lastCaller = kept("pfws.caller");
let me = null;

/** The next key may be another team's, and must find no draft, count, search or id of this one's. */
function forgetCaller() {
  if (lastCaller.get()) history.replaceState(null, "", location.pathname);
  forgetAll();
}

signOut.onclick = () => {
  forgetCaller();
  location.reload();
};

// Back can revive a page with the key that was forgotten on another.
addEventListener("pageshow", (event) => event.persisted && location.reload());

export const needsKey = (error) => error instanceof Refusal && (error.status === 401 || error.code === "forbidden");

/** The caller's `role`, `team` and `key_id`. */
export async function identity() {
  if (!me) become(await get("me"));
  return me;
}

function become(caller) {
  me = caller;
  if (caller) lastCaller.set(JSON.stringify(caller));
  signOut.hidden = !key.get();
  render(label, me?.key_id && [me.role, me.team].filter(Boolean).join(" · "));
}

function faultOf(secret) {
  if (!secret) return "The key is blank. Paste the whole key.";
  return isSendable(secret) ? null : "No key has a control character. Copy it again.";
}

/** Replace all of `root` with the form, and call `retry` once it has a key. */
export function askForKey(root, refusal, retry) {
  // A client key stays, since it is good for the API reference.
  if (refusal.status === 401) forgetCaller();
  become(null);
  document.title = "pfws";

  function onsubmit(event) {
    event.preventDefault();
    const secret = event.target.elements.key.value.trim();
    if (faultOf(secret)) return ask(faultOf(secret));
    key.set(secret);
    retry();
  }

  function ask(complaint) {
    root.replaceChildren(form(complaint, onsubmit));
    root.querySelector("input").focus();
  }

  ask(COMPLAINTS[refusal.code]);
}

const form = (complaint, onsubmit) =>
  html(
    "form",
    { class: "card sign-in", "data-key": "sign-in", onsubmit },
    html("h1", {}, "This service needs a key"),
    complaint && html("p", { id: "complaint", class: "complaint", role: "alert" }, complaint),
    html("label", { for: "key" }, "API key"),
    html("input", {
      id: "key",
      type: "password",
      autocomplete: "off",
      "aria-describedby": complaint && "complaint",
    }),
    html("button", { class: "primary" }, "Sign in"),
    html(
      "p",
      { class: "note" },
      "The key stays in this tab until you sign out or close it. An administrator makes one with ",
      html("code", {}, "pfws keys create"),
      ".",
    ),
  );
