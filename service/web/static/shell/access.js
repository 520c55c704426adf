// Asking for a key, and forgetting it.

import { Refusal, currentKey, keepKey } from "./api.js";
import { html, render } from "./dom.js";

const COMPLAINTS = {
  invalid_key: "That key is unknown, or has been revoked.",
  forbidden: "That is a client key, which cannot read results. Use a reader or an admin key.",
};
const signOut = document.getElementById("sign-out");

signOut.onclick = () => {
  keepKey(null);
  location.reload();
};

export const needsKey = (error) =>
  error instanceof Refusal && (error.status === 401 || error.code === "forbidden");

export function offerSignOut() {
  signOut.hidden = !currentKey();
}

/** Replace all of `root` with the form, and call `retry` once it has a key. */
export function askForKey(root, refusal, retry) {
  // A client key stays, since it is good for the API reference.
  if (refusal.status === 401) keepKey(null);
  offerSignOut();
  const complaint = COMPLAINTS[refusal.code];
  const field = html("input", {
    id: "key",
    type: "password",
    required: true,
    autocomplete: "off",
    "aria-describedby": complaint && "complaint",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    keepKey(field.value.trim());
    retry();
  };
  root.replaceChildren();
  render(
    root,
    html(
      "form",
      { class: "card sign-in", "data-key": "sign-in", onsubmit },
      html("h1", {}, "This service needs a key"),
      complaint && html("p", { id: "complaint", class: "complaint", role: "alert" }, complaint),
      html("label", { for: "key" }, "API key"),
      field,
      html("button", { class: "primary" }, "Sign in"),
      html(
        "p",
        { class: "note" },
        "The key stays in this tab until you sign out or close it. An administrator makes one with ",
        html("code", {}, "pfws keys create"),
        ".",
      ),
    ),
  );
  field.focus();
}
