// Reads the public JSON API. URLs are relative, so that a proxy may add a prefix.

const KEY_ITEM = "pfws.key";
const PATIENCE_MS = 20_000;

/** The service answered, and asking again in the same way will not help. */
export class Refusal extends Error {
  constructor(status, problem) {
    super(problem.detail);
    this.status = status;
    this.code = problem.code;
  }
}

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // Where storage is blocked, the key lasts until the page is left.
  }
}

let key = withStorage((storage) => storage.getItem(KEY_ITEM));

export const currentKey = () => key;

export function keepKey(secret) {
  key = secret;
  withStorage((storage) => (key ? storage.setItem(KEY_ITEM, key) : storage.removeItem(KEY_ITEM)));
}

// A header holds bytes, and the service reads a key as UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

export async function get(path) {
  // Not Authorization, which a proxy in front may want for its own password.
  const headers = key ? { "X-API-Key": asBytes(key) } : {};
  const reply = await fetch(path, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (reply.ok) return reply.json();
  const isProblem = reply.headers.get("Content-Type") === "application/problem+json";
  if (reply.status > 500 || (reply.status === 500 && !isProblem)) {
    throw new Error(`the service answered ${reply.status}`);
  }
  throw new Refusal(reply.status, await reply.json());
}
