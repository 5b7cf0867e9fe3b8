
// The lesson's data, and the parts that several steps are made of.

const DATA = JSON.parse(document.getElementById("lesson-data").textContent);
const borrowed = new Bpe(DATA.borrowed.bpe);
const ours = new Bpe(DATA.ours);
const [SMALLEST, LARGEST] = [DATA.curve.smallest, ours.spec.size];
const TYPE_SIZES_REM = [1.6, 1.4, 1.25, 1.1, 0.95, 0.8, 0.7];
const PHONE_TYPE_REM = 0.85;
const MAX_FITTED_CHARS = 300; // A longer text fits at no size, so it scrolls.
const heldOutTokens = [];
DATA.curve.changes.reduce((tokens, change, at) => (heldOutTokens[SMALLEST + at] = tokens + change), 0);
window.mmkitLesson = { borrowed, ours }; // for the browser's console: mmkitLesson.ours.encode("안녕", 1024)

const texts = () => DATA.texts[state.lang];
const word = (name) => texts().lesson[name];
const isWide = () => document.documentElement.classList.contains("wide");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const whole = (number) => number.toLocaleString("en");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const hexOf = (byte) => byte.toString(16).padStart(2, "0");
const rateAt = (size) => DATA.curve.chars / heldOutTokens[size];
const shareAt = ({ perToken, body }, size) => (perToken * size) / (perToken * size + body);

/** An element, given as "tag.class". Strings among its children become text, never markup. */
function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children);
  return node;
}

const bold = (value, tone = "plain") => h(`b.${tone}`, typeof value === "number" ? whole(value) : value);
const button = (label, onclick) => Object.assign(h("button", label), { type: "button", onclick });

/** A sentence with text or nodes in place of its {names}. {name:token|tokens} takes the first word for 1. */
function say(name, values = {}) {
  return word(name).split(/\{(.+?)\}/).map((part, index) => {
    if (index % 2 === 0) return part;
    const [field, forms] = part.split(":");
    const value = typeof values[field] === "number" ? whole(values[field]) : values[field];
    return forms ? forms.split("|")[(value.textContent ?? value) === "1" ? 0 : 1] : value;
  });
}

const plainly = (name, values) => say(name, values).join("");

/** Marks a part that a saved picture leaves out. */
function unsaved(node) {
  node.dataset.unsaved = "";
  return node;
}

/** A row of buttons from [value, label] pairs, each of which sets `state[name]`. */
function choices(name, options) {
  const buttons = options.map(([value, label]) => button(label, () => change({ [name]: value })));
  const refresh = () => buttons.forEach((each, at) => (each.ariaPressed = options[at][0] === state[name]));
  return Object.assign(unsaved(h("div.choices", ...buttons)), { refresh });
}

/** A box for `state[name]`. It is written to only when it differs, since writing would break a Korean IME. */
function textBox(name, label, tag = "textarea") {
  const box = Object.assign(h(`${tag}.typed`), { rows: 1, spellcheck: false, ariaLabel: label, placeholder: label });
  if (tag === "textarea") unsaved(box); // The tokens below it spell the same text.
  box.oninput = () => change({ [name]: box.value.toWellFormed() });
  box.refresh = () => box.value.toWellFormed() === state[name] || (box.value = state[name]);
  return box;
}

/** One row of the token view, in the form that views/tokens.py gives it in the app. */
function rowOf(bpe, size, about) {
  const ids = bpe.encode(state.text, size);
  const pieces = ids.map((id) => bpe.piece(id));
  const row = { ...about, ids, spanChars: [], spanTokens: [], marks: {}, entries: {}, damage: [], count: ids.length };
  const beginsChar = (byte) => byte >> 6 !== 2;
  ids.forEach((id, at) => {
    row.entries[id] ??= [pieces[at].map(hexOf).join(""), "", ...bpe.history(id)];
    if (beginsChar(pieces[at][0])) for (const lengths of [row.spanChars, row.spanTokens]) lengths.push(0);
    const span = row.spanChars.length - 1;
    row.spanChars[span] += pieces[at].filter(beginsChar).length;
    row.spanTokens[span] += 1;
    if (bpe.added.has(id)) row.marks[span] = "special";
  });
  return { ...row, countLabel: plainly("token_count", { count: ids.length }), rate: plainly("vocabulary_size", { size }) };
}

const borrowedRow = () => rowOf(borrowed, borrowed.spec.size, { name: DATA.borrowed.name, title: DATA.borrowed.title, colour: "var(--borrowed)" });
const ourRow = () => rowOf(ours, state.size, { name: "size", title: word("ours"), colour: "var(--ours)" });

/** Draws rows in the token view, in the largest type at which `fitted` has room for them. */
function drawTokens(box, rows, { scores = false, ids = false, fitted = rows } = {}) {
  const draw = (shown, rem) => {
    const options = { scores, ids, whitespace: true, compact: false, stage: false, chat: false };
    const view = { text: state.text, rows: shown, options, words: texts().split, headline: "", notices: [], highlight: [] };
    box.release?.();
    box.style.setProperty("--type", `${rem}rem`);
    box.replaceChildren(h("div"));
    box.release = window.mmkitTokenView({ parentElement: box.firstChild, data: utf8.encode(JSON.stringify(view)), key: "tokens" });
    return box.firstChild.offsetHeight <= box.clientHeight;
  };
  box.classList.remove("scrolls");
  const sizes = !isWide() ? [PHONE_TYPE_REM] : TYPE_SIZES_REM.slice(state.text.length > MAX_FITTED_CHARS ? -1 : 0);
  const rem = sizes.slice(0, -1).find((size) => draw(fitted, size)) ?? sizes.at(-1);
  box.classList.toggle("scrolls", !draw(rows, rem));
}
