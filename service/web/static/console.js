// The console: picks a screen by the URL's hash, and keeps it up to date.
//
// A screen is `{ title, load(), draw(data, page) }`, where `data` is null until it has loaded, and
// `page` is `{ me, isLoading, refusal, redraw(), reload() }`. It may also have
// `onShown(data, page)`, for the first data, and `onLeave()`.

import { note } from "./common/parts.js";
import { creationScreen } from "./create/screen.js";
import { backToList } from "./list/place.js";
import { listScreen } from "./list/screen.js";
import { resultsScreen } from "./results/screen.js";
import { askForKey, identity, needsKey } from "./shell/access.js";
import { Refusal } from "./shell/api.js";
import { closeDialog } from "./shell/dialog.js";
import { html, render } from "./shell/dom.js";
import { showNotice } from "./shell/notice.js";
import { poll } from "./shell/poll.js";
import { unlessSelected } from "./shell/selection.js";
import { release, steadily } from "./shell/steady.js";

const root = document.getElementById("page");
let leave = () => {};

function screenAt(hash) {
  const [, path, query] = hash.match(/^#?\/*([^?]*?)\/*(?:\?(.*))?$/s);
  const id = path.match(/^experiments\/([\w-][\w.~-]*)$/)?.[1];
  if (id) return resultsScreen(id, query === "code");
  if (path === "new") return creationScreen();
  return ["", "experiments"].includes(path) ? listScreen(new URLSearchParams(query)) : nowhere;
}

const nowhere = {
  title: "No such page",
  load: () => ({}),
  draw: () =>
    html(
      "section",
      { class: "card empty", "data-key": "nowhere" },
      html("h1", {}, "There is no such page"),
      note(backToList()),
    ),
};

function start() {
  leave();
  const screen = screenAt(location.hash);
  const page = { me: null, isLoading: true, refusal: null, redraw, reload };
  const update = unlessSelected(root, show);
  let [data, shownAt, stopPolling] = [null, null, () => {}];
  let isAskedFor = true; // whether the reader is waiting for the next data

  const draw = () => render(root, screen.draw(data, page));

  function redraw() {
    release(root);
    draw();
  }

  function reload() {
    stopPolling();
    isAskedFor = true;
    const load = async () => {
      page.me = await identity();
      return screen.load();
    };
    const onLoad = (loaded) => {
      showNotice(null);
      if (JSON.stringify(loaded) === JSON.stringify(data)) shownAt = new Date();
      else if (data) update(loaded);
      else show(loaded);
      isAskedFor = false;
    };
    stopPolling = poll(load, onLoad, fail, () => showNotice(`The service is slow to answer.${age()}`));
  }

  function show(loaded) {
    const isFirst = shownAt === null;
    [data, shownAt, page.isLoading, page.refusal] = [loaded, new Date(), false, null];
    if (isAskedFor) redraw();
    else steadily(root, draw);
    if (isFirst) screen.onShown?.(data, page);
  }

  const age = () => (data ? ` What you see is from ${shownAt.toLocaleTimeString()}.` : "");

  function fail(error) {
    if (needsKey(error)) {
      leave();
      askForKey(root, error, start);
    } else if (error instanceof Refusal) {
      update.cancel();
      [data, page.isLoading, page.refusal] = [null, false, error];
      redraw();
      showNotice(explain(error, shownAt !== null));
    } else {
      showNotice(`${error.message}${age()} Still trying…`);
    }
  }

  leave = () => {
    leave = () => {};
    screen.onLeave?.();
    stopPolling();
    update.cancel();
    closeDialog();
    showNotice(null);
    page.redraw = page.reload = window.onresize = () => {};
  };
  document.title = `${screen.title} · pfws`;
  window.onresize = redraw;
  redraw();
  reload();
}

function explain(refusal, wasShown) {
  if (refusal.code !== "unknown_experiment") return `The service refused: ${refusal.message}`;
  return wasShown ? "This experiment has been deleted." : "There is no such experiment, or your key cannot see it.";
}

history.scrollRestoration = "manual"; // the browser would do it before the rows have come
addEventListener("hashchange", () => {
  start();
  scrollTo(0, 0);
  if (!root.contains(document.activeElement)) root.focus({ preventScroll: true });
});
start();
