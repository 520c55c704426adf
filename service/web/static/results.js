// The results page: picks a screen by the URL's hash, and keeps it up to date.
// A screen is `{ title, load(), draw(data, redraw) }`, where `data` is null until it has loaded.

import { detailScreen } from "./results/detail.js";
import { listScreen } from "./results/list.js";
import { askForKey, needsKey, offerSignOut } from "./shell/access.js";
import { Refusal } from "./shell/api.js";
import { render } from "./shell/dom.js";
import { showNotice } from "./shell/notice.js";
import { poll } from "./shell/poll.js";

const root = document.getElementById("page");
let stopPolling = () => {};

function screenAt(hash) {
  const id = hash.match(/^#\/experiments\/([\w-][\w.~-]*)$/)?.[1];
  return id ? detailScreen(id) : listScreen(new URLSearchParams(hash.split("?")[1]));
}

function start() {
  const screen = screenAt(location.hash);
  let data = null;
  let loadedAt = null;
  const redraw = () => render(root, screen.draw(data, redraw));

  function show(loaded) {
    const isSame = JSON.stringify(loaded) === JSON.stringify(data);
    [data, loadedAt] = [loaded, new Date()];
    showNotice(null);
    offerSignOut();
    if (!isSame) redraw();
  }

  function fail(error) {
    if (needsKey(error)) {
      stopPolling();
      window.onresize = null;
      showNotice(null);
      askForKey(root, error, start);
    } else if (error instanceof Refusal) {
      data = null;
      redraw();
      offerSignOut();
      showNotice(explain(error, loadedAt !== null));
    } else {
      const age = data ? ` What you see is from ${loadedAt.toLocaleTimeString()}.` : "";
      showNotice(`The service is not answering.${age} Still trying…`);
    }
  }

  stopPolling();
  document.title = `${screen.title} · pfws`;
  window.onresize = redraw;
  showNotice(null);
  redraw();
  stopPolling = poll(screen.load, show, fail);
}

function explain(refusal, wasShown) {
  if (refusal.code !== "unknown_experiment") return `The service refused: ${refusal.message}`;
  return wasShown
    ? "This experiment has been deleted."
    : "There is no such experiment, or your key cannot see it.";
}

addEventListener("hashchange", () => {
  start();
  scrollTo(0, 0);
  if (!root.contains(document.activeElement)) root.focus({ preventScroll: true });
});
start();
