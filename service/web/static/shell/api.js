// Calls the public API. URLs are relative, so that a proxy may add a prefix.

import { parseJson } from "./json.js";
import { kept } from "./storage.js";

const PATIENCE_MS = { read: 20_000, change: 180_000 }; // a large plan or import takes a minute

/** The service answered, and asking again in the same way will not help. */
export class Refusal extends Error {
  constructor(status, problem) {
    super(problem.detail);
    this.status = status;
    this.code = problem.code;
  }
}

/** There was no answer, or one from a proxy or a busy service. A change may have been made. */
export class Outage extends Error {
  constructor(reply) {
    super(causeOf(reply));
    this.retryAfterMs = 1000 * Number(reply?.headers.get("Retry-After")) || 0;
  }
}

function causeOf(reply) {
  if (!reply) return "The service is not answering.";
  if (reply.status === 429) return "A proxy is limiting requests (429).";
  if (reply.status >= 500) return `The service is not answering (${reply.status}).`;
  return `Something in front of the service answered in its place (${reply.status}).`;
}

let clockLeadMs = 0;

/** The time by the service's clock, to a second or two. The browser's own may be hours out. */
export const serviceNow = () => Date.now() + clockLeadMs;

function noteClock(reply) {
  const date = Date.parse(reply.headers.get("Date"));
  if (date) clockLeadMs = date - Date.now();
}

export const key = kept("pfws.key");

/** No header can hold a control character. */
export const isSendable = (secret) => !/\p{Cc}/u.test(secret);

/** A header holds bytes, and the service reads a key as UTF-8. */
export const keyAsHeader = () => String.fromCharCode(...new TextEncoder().encode(key.get()));

export const queryOf = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value));

async function call(path, options, read) {
  const headers = new Headers(options.headers);
  // Not Authorization, which a proxy in front may want for its own password.
  if (key.get() && isSendable(key.get())) headers.set("X-API-Key", keyAsHeader());
  const reply = await fetch(path, { ...options, headers }).catch(fail);
  noteClock(reply);
  if (reply.ok) return read(reply).catch((error) => fail(error, reply));
  const isProblem = reply.headers.get("Content-Type") === "application/problem+json";
  const problem = isProblem && (await reply.json().catch(fail));
  const isFinal = problem?.code && reply.status <= 500 && reply.status !== 429;
  throw isFinal ? new Refusal(reply.status, problem) : new Outage(reply);
}

/**
 * A reply that is whole but is not JSON, such as a sign-in page, is a proxy's.
 * @returns {never}
 */
function fail(error, reply) {
  throw new Outage(error instanceof SyntaxError ? reply : null);
}

const json = async (reply) => (reply.status === 204 ? null : parseJson(await reply.text()));

export const get = (path) => call(path, { signal: AbortSignal.timeout(PATIENCE_MS.read) }, json);

export const getFile = (path) => call(path, {}, (reply) => reply.blob());

let sending = new AbortController();

/** Breaks off what is being sent. What the service has already got, it may still act on. */
export function cancelSending() {
  sending.abort();
  sending = new AbortController();
}

/** `body` is a CSV file, or anything that JSON can hold. */
function requestOf(method, body) {
  const isFile = body instanceof Blob;
  return {
    method,
    body: isFile ? body : JSON.stringify(body),
    headers: body && { "Content-Type": isFile ? "text/csv" : "application/json" },
    signal: AbortSignal.any([sending.signal, AbortSignal.timeout(PATIENCE_MS.change)]),
  };
}

export const send = (method, path, body) => call(path, requestOf(method, body), json);

export const sendForStatus = (method, path, body) =>
  call(path, requestOf(method, body), (reply) => json(reply).then(() => reply.status));

/** The service's address, with any prefix that a proxy adds. */
export const serviceUrl = () => new URL(".", location.href).href.replace(/\/$/, "");
