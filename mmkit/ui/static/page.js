// What every page does in the browser: it takes the visitor's choices, offers its figures for saving, and runs
// again when what it shows may no longer be true.

import { offerSaving } from "./saving.js";

const PHONE = matchMedia("(max-width: 768px)"); // the width at which the sidebar lies over the page
const FIGURES = ".js-plotly-plot, .tv, .hm, .bpe-body, [data-figure]";
const FIND_FIGURES_MS = 300;
const root = document.documentElement;
let [page, rerun, finding] = [null, null, null];

export function connect(data, askForRerun) {
  root.lang = data.choices.language;
  root.toggleAttribute("data-presenting", data.choices.presenting);
  if (JSON.stringify(data.choices) !== JSON.stringify(page?.choices)) uncoverPage();
  [page, rerun] = [data, askForRerun];
  findFigures();
}

function uncoverPage() {
  if (PHONE.matches || root.hasAttribute("data-presenting")) {
    document.querySelector(":streamlit(close-sidebar)")?.click(); // this matches only while it is open
  }
}

// Tapping the current page's link causes no rerun, so the sidebar is closed here, unless Streamlit does so first.
addEventListener("click", (event) => event.target.closest?.(":streamlit(page-link)") && setTimeout(uncoverPage));

function findFigures() {
  finding ??= setTimeout(() => {
    finding = null;
    const figures = document.querySelectorAll(FIGURES);
    figures.forEach((figure, at) => offerSaving(figure, `${page.choices.page}-${at + 1}`, page.saveLabel));
  }, FIND_FIGURES_MS);
}

new MutationObserver(() => page && findFigures()).observe(document.body, { subtree: true, childList: true });
