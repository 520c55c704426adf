// Repeats a request while the tab is visible.

const PAUSE_MS = 2_000;
const LONGEST_PAUSE_MS = 15_000;
const REST_FACTOR = 4; // a slow reply earns the service a longer rest
const SLOW_MS = 4_000;

/** Returns a function that stops it. Nothing is delivered after that. */
export function poll(load, onLoad, onError, onSlow) {
  let timer = null;
  let isBusy = false;
  let isStopped = false;

  async function step() {
    if (isBusy) return;
    clearTimeout(timer);
    timer = setTimeout(onSlow, SLOW_MS);
    isBusy = true;
    const started = performance.now();
    const { result, error } = await load().then(
      (result) => ({ result }),
      (error) => ({ error }),
    );
    isBusy = false;
    if (isStopped) return;
    clearTimeout(timer);
    const wanted = Math.max(REST_FACTOR * (performance.now() - started), error?.retryAfterMs ?? 0);
    timer = setTimeout(stepIfVisible, Math.max(PAUSE_MS, Math.min(wanted, LONGEST_PAUSE_MS)));
    if (error) onError(error);
    else onLoad(result);
  }

  function stepIfVisible() {
    if (!document.hidden) step();
  }

  document.addEventListener("visibilitychange", stepIfVisible);
  step();
  return () => {
    isStopped = true;
    clearTimeout(timer);
    document.removeEventListener("visibilitychange", stepIfVisible);
  };
}
