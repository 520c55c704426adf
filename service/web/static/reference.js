// The API reference: Swagger UI, over the service's own OpenAPI document.

import { askForKey, needsKey, offerSignOut } from "./shell/access.js";
import { Refusal, currentKey, get } from "./shell/api.js";
import { showNotice } from "./shell/notice.js";

const root = document.getElementById("page");
const dark = matchMedia("(prefers-color-scheme: dark)");

function followColorScheme() {
  document.documentElement.classList.toggle("dark-mode", dark.matches);
}

function show(spec) {
  root.replaceChildren();
  showNotice(null);
  offerSignOut();
  const swagger = SwaggerUIBundle({
    domNode: document.getElementById("swagger"),
    // "Try it out" must keep a proxy's prefix.
    spec: { ...spec, servers: [{ url: new URL(".", location).href.replace(/\/$/, "") }] },
    validatorUrl: null,
    deepLinking: true,
    defaultModelsExpandDepth: 0,
    onComplete: () => currentKey() && swagger.preauthorizeApiKey("apiKey", currentKey()),
  });
}

function fail(error) {
  if (needsKey(error)) askForKey(root, error, start);
  else if (error instanceof Refusal) showNotice(error.message);
  else showNotice("The service is not answering. Reload the page to try again.");
}

function start() {
  get("openapi.json").then(show, fail);
}

dark.addEventListener("change", followColorScheme);
followColorScheme();
start();
