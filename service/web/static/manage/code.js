// The dialog with the code that calls an experiment.

import { listing, note, tabs } from "../common/parts.js";
import { copyButton } from "../shell/clipboard.js";
import { openDialog } from "../shell/dialog.js";
import { html } from "../shell/dom.js";
import { factsOf, LANGUAGES } from "./samples.js";

export function showCode({ view, page }) {
  const facts = factsOf(view, page.me);
  let language = "Python";
  const options = Object.keys(LANGUAGES).map((label) => [label, label]);
  const code = () => LANGUAGES[language](facts);
  openDialog({
    title: `Call ${view.id} from your code`,
    isWide: true,
    draw: (redraw) => [
      html(
        "div",
        { class: "spread" },
        tabs("Language", options, language, (chosen) => {
          language = chosen;
          redraw();
        }),
        copyButton("Copy code", code),
      ),
      listing("Code", code()),
      note(
        "Run as it is, it only checks the connection. Call its functions on your server, for real visitors. ",
        facts.needsKey && [
          ["Set ", html("code", {}, "PFWS_API_KEY"), " to a key from "],
          [html("code", {}, "pfws keys create --role client"), ". "],
        ],
        "The Python and TypeScript clients add a fallback, retries and batching.",
      ),
    ],
  });
}
