// The API reference: Swagger UI, over the service's own OpenAPI document.

import { askForKey, identity, needsKey } from "./shell/access.js";
import { get, key, keyAsHeader, Refusal, serviceUrl } from "./shell/api.js";
import { showNotice } from "./shell/notice.js";

const PLACEHOLDER = "YOUR_KEY";
const root = document.getElementById("page");
const dark = matchMedia("(prefers-color-scheme: dark)");

// The page has its own way to sign in and out, and Swagger UI's would forget nothing.
const nothing = () => null;
const withoutSignIn = () => ({ components: { authorizeBtn: nothing, authorizeOperationBtn: nothing } });

/** Swagger UI never holds the key, and so cannot print it. */
function withKey(request) {
  if (request.headers["X-API-Key"] !== PLACEHOLDER) return request;
  return { ...request, headers: { ...request.headers, "X-API-Key": keyAsHeader() } };
}

function followColorScheme() {
  document.documentElement.classList.toggle("dark-mode", dark.matches);
}

function show(spec) {
  root.replaceChildren();
  document.title = "API reference · pfws";
  showNotice(null);
  const swagger = SwaggerUIBundle({
    domNode: document.getElementById("swagger"),
    // "Try it out" must keep a proxy's prefix.
    spec: { ...spec, servers: [{ url: serviceUrl() }] },
    validatorUrl: null,
    deepLinking: true,
    tryItOutEnabled: true,
    defaultModelsExpandDepth: 0,
    plugins: [withoutSignIn],
    requestInterceptor: withKey,
    showMutatedRequest: false,
    onComplete: () => key.get() && swagger.preauthorizeApiKey("apiKey", PLACEHOLDER),
  });
}

/** Swagger UI would open the introduction's links to operations in a new tab. */
function followInPlace(event) {
  const target = event.target.closest(".info a")?.getAttribute("href");
  if (!target?.startsWith("#/")) return;
  event.preventDefault();
  const operation = document.getElementById(`operations${target.slice(1).replaceAll("/", "-")}`);
  const heading = /** @type {HTMLElement} */ (operation?.querySelector(".opblock-summary-control"));
  if (heading?.ariaExpanded === "false") heading.click();
  heading?.focus();
  operation?.scrollIntoView();
}

function fail(error) {
  if (needsKey(error)) askForKey(root, error, start);
  else if (error instanceof Refusal) showNotice(error.message);
  else showNotice(`${error.message} Reload the page to try again.`);
}

function start() {
  identity()
    .then(() => get("openapi.json"))
    .then(show, fail);
}

addEventListener("click", followInPlace);
dark.addEventListener("change", followColorScheme);
followColorScheme();
start();
