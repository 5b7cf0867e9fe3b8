
// What stands around the steps: the state in the URL, the header and footer, the keys, and printing.

const NAMES = Object.keys(STEPS);
const LANGUAGE_NAMES = { ko: "한국어", en: "English" };
const USUAL = {
  step: NAMES[0],
  text: SENTENCES.plain,
  // Our vocabulary starts as large as the borrowed one, so that the two differ only in what they hold.
  size: clamp(DATA.texts.en.standIn ? DATA.models[0].vocab_size : borrowed.spec.size, SMALLEST, LARGEST),
  ids: false,
  char: CHARACTERS[0],
  of: "ko",
  model: "",
  example: Object.keys(DATA.recordings)[0],
  merge: 0,
  answers: "---",
  lang: navigator.language.startsWith("ko") ? "ko" : "en",
  theme: "",
};
const oneOf = (values) => (text) => values.find((value) => value === text);
const count = (text) => (/^\d+$/.test((text = text.replace(/[,\s]/g, ""))) ? Number(text) : undefined);
// How each value is read from the URL. One that cannot be read gives undefined, and the usual value is used.
const READERS = {
  step: (text) => oneOf(NAMES)(text) ?? NAMES[text - 1],
  text: String,
  size: (text) => (count(text) === undefined ? undefined : clamp(count(text), SMALLEST, LARGEST)),
  ids: (text) => text === "true",
  char: String,
  of: oneOf(["ko", "ja", "zh", "ru"]),
  model: oneOf(DATA.models.map((model) => model.name)),
  example: oneOf(Object.keys(DATA.recordings)),
  merge: count,
  answers: (text) => text.match(/^[012x-]{3}$/)?.[0],
  lang: oneOf(Object.keys(LANGUAGE_NAMES)),
  theme: oneOf(["light", "dark"]),
};
const root = document.documentElement;
const [header, main, footer, dialog] = ["header", "main", "footer", "dialog"].map((tag) => document.querySelector(`body > ${tag}`));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const state = {};
let shown = []; // the step on the screen, or all six while printing
const isPrinting = () => root.classList.contains("printing");

function readUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, usual] of Object.entries(USUAL)) state[name] = (given.has(name) ? READERS[name](given.get(name)) : null) ?? usual;
  build();
}

function writeUrl() {
  const unusual = Object.entries(state).filter(([name, value]) => name === "step" || value !== USUAL[name]);
  const hash = unusual.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  try {
    history.replaceState(null, "", `${location.href.split("#")[0]}#${hash}`);
  } catch {
    // Safari limits how often the URL may change. A later change will write it.
  }
  dispatchEvent(new CustomEvent("lessonchange", { detail: Object.fromEntries(unusual) }));
}

function change(values) {
  const rebuilds = ["step", "lang", "theme"].some((name) => name in values);
  Object.assign(state, values);
  if (rebuilds) build();
  else refresh();
  if ("step" in values) scrollTo(0, 0);
  writeUrl();
}

function build() {
  const dark = state.theme ? state.theme === "dark" : prefersDark.matches;
  Object.assign(root, { lang: state.lang }).dataset.theme = dark && !isPrinting() ? "dark" : "light";
  document.title = word("title");
  const focused = [...document.querySelectorAll("body > :is(header, footer) button")].indexOf(document.activeElement);
  drawHeader(dark);
  drawFooter();
  document.querySelectorAll("body > :is(header, footer) button")[focused]?.focus({ preventScroll: true });
  for (const box of main.querySelectorAll(".tokens")) box.release?.();
  shown = (isPrinting() ? NAMES : [state.step]).map(createStep);
  main.replaceChildren(...shown.map((step) => step.section));
  refresh(true);
}

function createStep(name) {
  const [lead, warning, picture, note] = [h("p.lead"), h("p.warning"), h("div.picture"), h("p.note")];
  const title = h("h1", h("span", NAMES.indexOf(name) + 1), word(`title_${name}`));
  const section = h("section", title, lead, warning, picture, note);
  section.dataset.step = name;
  const step = { section, parts: { lead, warning, note }, ...STEPS[name](picture) };
  if (name !== NAMES.at(-1)) window.mmkitOfferSaving(picture, `lesson-${name}`, word("save"));
  return step;
}

function refresh(resized = false) {
  // A wide window shows a step as one slide. A phone, and any window much taller than wide, scrolls.
  const wide = isPrinting() || (innerWidth > 768 && innerWidth > 1.1 * innerHeight);
  root.classList.toggle("wide", wide);
  root.toggleAttribute("data-presenting", wide); // the player's layout for a projector
  for (const step of shown) {
    const drawn = step.refresh();
    for (const [name, part] of Object.entries(step.parts)) part.replaceChildren(...[drawn[name] || []].flat());
    drawn.draw?.(resized); // last, since a picture takes the room that the sentences leave
  }
}

function drawHeader(dark) {
  const steps = NAMES.map((step, at) => {
    const item = button(h("i", at + 1), () => change({ step }));
    item.append(h("span", word(`short_${step}`)));
    return Object.assign(item, { ariaLabel: `${at + 1}. ${word(`short_${step}`)}`, ariaCurrent: step === state.step ? "step" : null });
  });
  const lang = state.lang === "ko" ? "en" : "ko";
  const language = Object.assign(button(LANGUAGE_NAMES[lang], () => change({ lang })), { lang });
  const theme = Object.assign(button(h("i.moon"), () => change({ theme: dark ? "light" : "dark" })), { title: word("theme"), ariaLabel: word("theme") });
  header.replaceChildren(h("strong", word("title")), h("nav", ...steps), h("div", language, theme));
}

function drawFooter() {
  const at = NAMES.indexOf(state.step);
  const [back, next] = [[-1, `← ${word("back")}`], [1, `${word("next")} →`]].map(([direction, label]) =>
    Object.assign(button(label, () => turn(direction)), { ariaDisabled: !NAMES[at + direction] }),
  );
  next.className = "primary";
  footer.replaceChildren(Object.assign(button(word("sources"), showSources), { className: "quiet" }), back, next);
}

function showSources() {
  const row = (tag, cells) => h("tr", ...cells.map((cell) => h(tag, cell)));
  const { languages } = texts();
  const table = h(
    "table",
    row("th", ["", word("size"), ...Object.values(languages), word("counted_with")]),
    ...DATA.models.map((model) => {
      const counts = Object.keys(languages).map((code) => whole(model.tokens[code]));
      return row("td", [model.name, whole(model.vocab_size), ...counts, `${model.counted_with}: ${model.file}`]);
    }),
  );
  const title = h("h2", word("sources"), button(word("close"), () => dialog.close()));
  dialog.replaceChildren(title, ...texts().credits.map((line) => h("p", line)), h("div", table), h("p", word("keys")));
  dialog.showModal();
}

function turn(direction) {
  const step = NAMES[NAMES.indexOf(state.step) + direction];
  if (step) change({ step });
}

/** The keys turn the page, unless the player or the slider has the focus and can still move that way. */
function advance(direction) {
  if (dialog.open) return;
  const isInside = document.activeElement.closest("[data-steps]") || state.step === NAMES.at(-1);
  if (!(isInside && shown[0].stepBy?.(direction))) turn(direction);
}

onStep(main, advance);
window.mmkitLesson.advance = advance; // The app passes on the keys that are pressed outside the frame.
addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || dialog.open) return;
  const isTyping = event.target.matches(TEXT_BOXES);
  // A clicker must still work after the presenter has typed a sentence.
  if (isTyping && event.key.startsWith("Page")) turn(DIRECTIONS[event.key]);
  else if (isTyping && event.key === "Escape") event.target.blur();
  else if (!isTyping && isWide() && /^Arrow(Up|Down)$/.test(event.key)) shown[0].stepBy?.(event.key === "ArrowUp" ? 1 : -1);
  else return;
  event.preventDefault();
});

function setPrinting(on) {
  if (on === isPrinting()) return;
  root.classList.toggle("printing", on);
  build();
}

const onPaper = matchMedia("print");
onPaper.onchange = () => setPrinting(onPaper.matches);
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(onPaper.matches));
addEventListener("hashchange", readUrl);
addEventListener("resize", () => isPrinting() || refresh(true));
prefersDark.onchange = () => isPrinting() || build();
root.classList.toggle("printing", onPaper.matches);
readUrl();
