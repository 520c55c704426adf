// Repeats a request while the tab is visible.

const PAUSE_MS = 2_000;
const LONGEST_PAUSE_MS = 15_000;
const REST_FACTOR = 4; // a slow reply earns the service a longer rest

/** Returns a function that stops it. Nothing is delivered after that. */
export function poll(load, onLoad, onError) {
  let timer = null;
  let isBusy = false;
  let isStopped = false;

  async function step() {
    if (isBusy) return;
    clearTimeout(timer);
    isBusy = true;
    const started = performance.now();
    const deliver = await load().then(
      (result) => () => onLoad(result),
      (error) => () => onError(error),
    );
    isBusy = false;
    if (isStopped) return;
    const rest = Math.min(REST_FACTOR * (performance.now() - started), LONGEST_PAUSE_MS);
    timer = setTimeout(stepIfVisible, Math.max(PAUSE_MS, rest));
    deliver();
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
