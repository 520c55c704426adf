/** One HTTP request, and what its failure means. */

import { ServiceClock } from "./clock.js";
import type * as wire from "./wire.js";

const TIMEOUT_MS = 20_000; // pfws gives up on its database within 15 s
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2_000;
const LONGEST_RETRY_AFTER_MS = 60_000;
const NEVER_SENT =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/;

export class Failure {
  /** Whether the service may have done it all the same. */
  mayBeStored = false;
  retryAfterMs = 0;

  constructor(
    readonly code: string,
    readonly detail: string,
    readonly status?: number,
    readonly isTemporary = false,
  ) {}

  /** How long to wait after so many in a row. Jitter keeps clients from returning together. */
  pauseMs(failures: number): number {
    const longest = Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS);
    return this.retryAfterMs + (longest * (1 + Math.random())) / 2;
  }
}

export function refusal({ code, detail, status }: wire.ProblemDetails): Failure {
  if (typeof code !== "string" || typeof detail !== "string" || typeof status !== "number") {
    throw new TypeError("not a problem");
  }
  return new Failure(code, detail, status, status === 429 || status === 503);
}

export function experimentPath(experimentId: string): string {
  // A lone surrogate would make the encoding throw, perhaps in the background.
  const id = `${experimentId}`.replace(/\p{Surrogate}/gu, "\ufffd");
  return `/experiments/${encodeURIComponent(id)}`;
}

export class Transport {
  readonly clock = new ServiceClock();
  readonly #url: string;
  readonly #headers = new Headers({ "Content-Type": "application/json" });
  readonly #requests = new Set<AbortController>();

  constructor(url: string, apiKey = "") {
    const parts = URL.canParse(url) ? new URL(url) : undefined;
    if (!parts || !/^https?:$/.test(parts.protocol) || parts.username || parts.password) {
      throw new TypeError("url must look like http://127.0.0.1:8000");
    }
    const key = apiKey.trim();
    if (/\p{Cc}/u.test(key)) throw new TypeError("apiKey has a control character; copy it again");
    if (key) this.#headers.set("X-API-Key", Buffer.from(key).toString("latin1")); // as UTF-8
    this.#url = parts.origin + parts.pathname.replace(/\/+$/, "");
  }

  /** `read` takes the reply's JSON, and throws if it has another shape. */
  async request<Json, Reply>(
    method: string,
    path: string,
    read: (reply: Json) => Reply,
    body?: string,
  ): Promise<Reply | Failure> {
    const request = new AbortController();
    const timer = setTimeout(() => request.abort(), TIMEOUT_MS).unref();
    this.#requests.add(request);
    try {
      const options = { method, body, headers: this.#headers, signal: request.signal };
      const response = await fetch(this.#url + path, { ...options, redirect: "manual" });
      this.clock.noteDate(response.headers.get("Date"));
      return interpret(response, await response.text(), read);
    } catch (error) {
      const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      const failure = new Failure("unreachable", cause.message || `${cause.code}`, undefined, true);
      failure.mayBeStored = !NEVER_SENT.test(`${cause.code}`);
      return failure;
    } finally {
      clearTimeout(timer);
      this.#requests.delete(request);
    }
  }

  close(): void {
    for (const request of this.#requests) request.abort();
  }
}

function interpret<Json, Reply>(
  { status, statusText, headers }: Response,
  text: string,
  read: (reply: Json) => Reply,
): Reply | Failure {
  let failure: Failure;
  try {
    const content = status === 204 ? null : JSON.parse(text);
    if (status < 300) return read(content);
    failure = refusal(content);
  } catch {
    // Perhaps a proxy with no replica behind it, so the item itself may be sound.
    const detail = `the reply, ${status} ${statusText}, is not from pfws`;
    failure = new Failure(`http_${status}`, detail, status, status !== 413);
  }
  failure.mayBeStored = failure.isTemporary && (status < 300 || status >= 500);
  failure.retryAfterMs = retryAfterMs(headers);
  return failure;
}

/** A date is measured from the reply's own, since this machine's clock may be wrong. */
function retryAfterMs(headers: Headers): number {
  const [header, now] = [headers.get("Retry-After") ?? "", Date.parse(headers.get("Date") ?? "")];
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return ms > 0 ? Math.min(ms, LONGEST_RETRY_AFTER_MS) : 0;
}
