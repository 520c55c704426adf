// Keeps what is being read in its place while new figures change the page around it.

const LANDMARKS = ".card, tbody tr, .experiments li";

const topOf = (element) => element.getBoundingClientRect().top;

/** What the pointer is on, or else the first thing that starts well inside the screen. */
function beingRead(root) {
  const inSight = [...root.querySelectorAll(LANDMARKS)].filter((one) => topOf(one) >= 0 && topOf(one) < innerHeight);
  return (
    inSight.findLast((one) => one.matches(":hover")) ??
    inSight.find((one) => topOf(one) > innerHeight / 4) ??
    inSight[0]
  );
}

/** For an `update` that the reader did not ask for. No card shrinks, since it may soon grow again. */
export function steadily(root, update) {
  const cards = [...root.querySelectorAll(".card")].map((card) => [card, card.getBoundingClientRect().height]);
  for (const [card, height] of cards) card.style.minHeight = `${height}px`;
  // At the very top nothing is held, so that a new warning comes into sight.
  const landmark = scrollY > 0 ? beingRead(root) : null;
  const before = landmark && topOf(landmark);
  update();
  if (landmark?.isConnected) scrollBy(0, topOf(landmark) - before);
}

/** Lets each card take its own height again. */
export function release(root) {
  for (const card of root.querySelectorAll(".card")) card.style.minHeight = "";
}
