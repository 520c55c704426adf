/** Telling the application what was lost, and why. */

const QUIET_MS = 60_000;

/** Something that did not count. `item` is in the form that the HTTP API takes. */
export interface Drop {
  reason: string;
  detail: string;
  item: object;
}

export class Drops {
  readonly counts: Record<string, number> = {};
  readonly #quietUntil = new Map<string, number>();

  constructor(private readonly onDrop?: (drop: Drop) => unknown) {}

  report(reason: string, detail: string, item: object): void {
    this.counts[reason] = (this.counts[reason] ?? 0) + 1;
    this.warn("dropped an item", reason, detail);
    // It catches a throw and a rejection alike, and still calls at once, as an exit needs.
    new Promise((resolve) => resolve(this.onDrop?.({ reason, detail, item }))).catch((error) =>
      console.error("pfws: onDrop failed:", error),
    );
  }

  /** Once a minute for each cause, since an outage would log a line for every page. */
  warn(what: string, reason: string, detail: string): void {
    const [cause, now] = [`pfws ${what} (${reason})`, performance.now()];
    if (now >= (this.#quietUntil.get(cause) ?? now)) {
      this.#quietUntil.set(cause, now + QUIET_MS);
      console.warn(`${cause}: ${detail}`);
    }
  }
}
