// What every page does in the browser: it takes the visitor's choices, offers its figures for saving, and runs
// again when what it shows may no longer be true.

import { offerSaving } from "./saving.js";

const PHONE = matchMedia("(max-width: 768px)"); // the width at which the sidebar lies over the page
const FIGURES = ".js-plotly-plot, .tv, .hm, .bpe-body, [data-figure]";
const FIND_FIGURES_MS = 300;
const ASK_ROOM_MS = 2500;
const [PAUSE_AFTER_LOAD_MS, PAUSE_AFTER_INPUT_MS] = [600, 3000];
const root = document.documentElement;
let [page, rerun, finding, loadingCharts] = [null, null, null, null];
let askedFor = null; // the change in the room that a rerun is on its way for, however long that takes

export function connect(data, askForRerun) {
  root.lang = data.choices.language;
  root.toggleAttribute("data-presenting", data.choices.presenting);
  if (JSON.stringify(data.choices) !== JSON.stringify(page?.choices)) uncoverPage();
  [page, rerun, askedFor] = [data, askForRerun, null];
  findFigures();
  if (!loadingCharts) loadChartsAfter(PAUSE_AFTER_LOAD_MS);
}

/** Starting the chart library holds up the page, so that is done once while the visitor only reads. */
function loadChartsAfter(pauseMs) {
  clearTimeout(loadingCharts);
  if (!page?.chartLibrary || navigator.connection?.saveData) return;
  const load = () => import(new URL(page.chartLibrary, location.href)).catch(() => null);
  loadingCharts = setTimeout(load, pauseMs);
}

for (const kind of ["keydown", "input", "pointerdown"]) {
  addEventListener(kind, () => loadChartsAfter(PAUSE_AFTER_INPUT_MS), true);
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
    figures.forEach((figure, at) => {
      offerSaving(figure, `${page.choices.page}-${at + 1}`, page.saveLabel);
      // The buttons hang below the figure, where Streamlit's boxes around a chart would cut them off.
      const isChart = figure.matches(".js-plotly-plot");
      for (let box = figure; isChart && box.closest(":streamlit(element)"); box = box.parentElement) {
        box.style.setProperty("overflow", "visible", "important");
      }
    });
  }, FIND_FIGURES_MS);
}

new MutationObserver(() => page && findFigures()).observe(document.body, { subtree: true, childList: true });

// A server that was restarted knows nothing of the page, and Streamlit connects to it without running the page again.
const app = document.querySelector(":streamlit(app)");
new MutationObserver(() => {
  if (!app.matches(":streamlit(connected)")) return (document.body.dataset.offline = page.offline);
  delete document.body.dataset.offline;
  setTimeout(rerun);
}).observe(app, { attributeFilter: [":streamlit(connected)".match(/[\w-]+/)[0]] });

setInterval(async () => {
  if (!page?.shared || document.hidden) return;
  const response = await fetch(new URL("../_room", import.meta.url)).catch(() => null);
  const change = response?.ok && [page.shared, await response.text()];
  if (!change || change[0] === change[1]) askedFor = null;
  else if (askedFor !== (askedFor = change.join())) rerun();
}, ASK_ROOM_MS);
