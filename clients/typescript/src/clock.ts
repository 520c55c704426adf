/** The service's clock, as its replies show it. This machine's own may be hours out. */

const MEMORY_MS = 60_000; // clocks drift apart, and are sometimes set

/** A time in a reply has passed when the reply arrives. The latest such bound is the best. */
export class ServiceClock {
  /** By a Date header, since an id can be of any age. */
  isSet = false;
  /** Over the monotonic clock. The largest is first. */
  readonly #leads: { lead: number; seenAt: number }[] = [];

  /** It ignores NaN. */
  note(passed: number): void {
    if (Number.isNaN(passed)) return;
    const [now, leads] = [performance.now(), this.#leads];
    while ((leads.at(-1)?.lead ?? Infinity) <= passed - now) leads.pop();
    leads.push({ lead: passed - now, seenAt: now });
    while (leads[0]!.seenAt < now - MEMORY_MS) leads.shift();
  }

  noteDate(header: string | null): void {
    const date = Date.parse(header ?? "");
    this.note(date);
    this.isSet ||= !Number.isNaN(date);
  }

  /** It may be later than the truth, and is never earlier. */
  toMonotonic(serviceTime: number): number {
    return serviceTime - (this.#leads[0]?.lead ?? -Infinity);
  }
}
