/** The two kinds of waiting: the caller's, and the background's. */

import { setTimeout as sleep } from "node:timers/promises";

const LONGEST_TIMER_MS = 2 ** 31 - 1; // a longer one would fire at once

/** The promise's value, or undefined if the time runs out. It keeps the process alive. */
export async function within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), Math.min(ms, LONGEST_TIMER_MS));
  });
  try {
    return await Promise.race([promise, timeout]);
  } finally {
    clearTimeout(timer);
  }
}

/** It lets the process end, so that retries cannot keep it alive for ever. */
export function pause(ms: number): Promise<void> {
  return sleep(ms, undefined, { ref: false });
}
