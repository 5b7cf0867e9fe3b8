// Draws the splits. Each tokenizer is one layer that holds its tokens in order; the layers lie on top of one
// another with their lines interleaved, like the staves of a score. A keystroke redraws only changed lines.

const TEXT_HEIGHT_EM = 2.4;
const STRIP_HEIGHT_EM = 1.25; // byte tokens, or ids
const ROW_GAP_EM = 0.3;
const LINE_GAP_EM = 1.1;
const GAP_PX = 3; // between two tokens: their margins in view.css
const FIRST_LINES = 24; // no screen has room for more
const REST_AFTER_MS = 300; // lines out of sight wait for a pause in the typing
const TASK_MS = 12; // and are then drawn in tasks this short, so that the next key is not kept waiting
const MAX_CACHED = 20_000;
const LETTER_GUTTER_EM = 1.6;
const FIT_SIZES_REM = [1, 0.92, 0.85, 0.78];
const SCROLLING_SIZES_REM = [0.85, 0.82, 0.78]; // for a text that fits at no size
const STAGE_SIZES_REM = [1.4, 1.25, 1.1, 1, 0.92, 0.85, 0.78, 0.72, 0.66];
const WIDE = matchMedia("(min-width: 769px)"); // where stage.css applies
const views = new WeakMap();
const links = (window.mmkitLinks ??= new Map()); // see box.js

// Code and style stay in the page, so that later updates need not carry them. Whoever loads this file supplies STYLE.
const sheet = new CSSStyleSheet();
sheet.replaceSync(STYLE);
document.adoptedStyleSheets.push(sheet);
window.mmkitTokenView = render;

export default function render({ parentElement, data, key }) {
  if (!views.has(parentElement)) views.set(parentElement, createView(parentElement, key));
  const view = views.get(parentElement);
  const json = new TextDecoder().decode(data);
  if (json !== view.offered) {
    const offered = JSON.parse((view.offered = json));
    const link = offered.box && (links.get(offered.box) ?? links.set(offered.box, { text: null }).get(offered.box));
    if (link) view.link = Object.assign(link, { paint: view.paint, follow: () => view.data?.options.fit && drawLines(view) });
    // While the box redraws this view by itself, the script's drawing may be of an older text, so the box asks again.
    if (link && link.text !== null && link.text !== offered.text) link.repaint();
    else show(view, offered);
  }
  for (const watched of [view.root, view.probe]) view.observer.observe(watched);
  return () => {
    view.observer.disconnect();
    if (view.link?.paint === view.paint) Object.assign(view.link, { paint: null, follow: null, text: null });
  };
}

function show(view, data) {
  [view.data, view.chars] = [data, [...data.text]];
  if (view.known.size > MAX_CACHED) view.known.clear();
  for (const row of data.rows) unpack(row, view.chars, view.known);
  drawFrame(view);
  drawLines(view);
}

function createView(parent, key) {
  const view = { root: parent.appendChild(element("div", "tv")), lit: [], known: new Map(), drawnSpans: new Map() };
  for (const name of ["headline", "scores", "notices", "layers", "legend", "card", "probe"]) {
    view[name] = view.root.appendChild(element("div", `tv-${name}`));
  }
  Object.assign(view.card, { id: `${key}-card`, role: "tooltip", hidden: true });
  ruler.font = `100px ${getComputedStyle(view.root).fontFamily}`;
  // The probe is 1em wide, so the presentation switch is noticed too.
  view.observer = new ResizeObserver(() => {
    if (view.data && widthInEm(view) !== view.widthEm) requestAnimationFrame(() => drawLines(view, widthInEm(view)));
  });
  view.paint = (json) => show(view, JSON.parse(json));
  listen(view);
  return view;
}

const widthInEm = ({ root, probe }) => root.clientWidth / (probe.getBoundingClientRect().width || 16);
const shortName = ({ title, name }) => title ?? name.split(/[\\/]/).at(-1); // without its Hub owner
const letterOf = (rowIndex) => String.fromCharCode(65 + rowIndex);

function drawLines(view, widthEm = view.widthEm ?? widthInEm(view)) {
  const { chars, root } = view;
  const { rows, options } = view.data;
  release(view);
  const fits = options.fit && root.isConnected;
  const gutterEm = rows.length < 2 ? 0 : widthEm > 44 && !fits ? 7 : LETTER_GUTTER_EM;
  view.widthEm = widthEm;
  view.widths = columnWidths(chars, rows, options.ids);
  view.lefts = [0];
  for (const width of view.widths) view.lefts.push(view.lefts.at(-1) + width);
  const breakAt = (em) => lineStarts(chars, rows, view.lefts, Math.max(em - gutterEm - 1, 8), options.chat);
  if (!fits) view.layers.style.removeProperty("--size");
  view.starts = fits ? fillScreen(view, breakAt) : breakAt(widthEm);
  const lineCount = view.starts.length - 1;
  root.classList.toggle("tv-long", lineCount > FIRST_LINES);
  root.dataset.gutter = gutterEm > 2 ? "name" : gutterEm ? "letter" : "none";
  root.style.setProperty("--gutter", `${gutterEm}em`);
  arrangeLayers(view, lineCount);

  clearTimeout(view.pending);
  if (view.drawnSpans.size > MAX_CACHED) view.drawnSpans.clear();
  root.dataset.chars = chars.length;
  delete root.dataset.drawnChars;
  const [from, to] = fits ? followCaret(view, lineCount) : [0, FIRST_LINES];
  const lines = Array.from({ length: lineCount }, (_, line) => line);
  const draw = (line) => rows.forEach((_, rowIndex) => drawLine(view, rowIndex, line));
  const drawRest = (until, pauseMs) => {
    while (lines.length && performance.now() < until) draw(lines.shift());
    for (const layer of view.layers.children) {
      if (!layer.querySelector("[tabindex='0']")) layer.querySelector("[data-token-id]")?.setAttribute("tabindex", 0);
    }
    if (lines.length) view.pending = setTimeout(() => drawRest(performance.now() + TASK_MS, 0), pauseMs);
    else root.dataset.drawnChars = chars.length;
  };
  lines.splice(from, to - from).forEach(draw);
  drawRest(0, REST_AFTER_MS);
}

/** Gives the rows the largest type at which they end on the first screen. Returns where their lines start. */
function fillScreen(view, breakAt) {
  const { root, layers, legend, notices, data, lefts } = view;
  layers.style.display = "grid"; // it is hidden while empty, and would have no place to measure
  const [{ top, width }, rem] = [layers.getBoundingClientRect(), parseFloat(getComputedStyle(document.documentElement).fontSize)];
  const scrolled = root.closest(":streamlit(main)")?.scrollTop ?? 0;
  const pointPx = notices.firstChild ? notices.firstChild.offsetHeight + rem / 2 : 0; // later notices may need a scroll
  const takenPx = Math.round(top + scrolled + legend.offsetHeight + pointPx + (data.options.stage ? rem / 2 : 1.2 * rem));
  const { pitch } = rowHeights(data);
  const linesAt = (size) => ((innerHeight - takenPx) / (size * rem) + LINE_GAP_EM) / pitch;
  const fits = (lineCount, size) => lineCount <= linesAt(size);
  const sizes = !WIDE.matches ? [] : data.options.stage ? STAGE_SIZES_REM : FIT_SIZES_REM;
  // The first test spares a long text the breaking of its lines at every size.
  const mayFit = sizes.filter((size) => fits((lefts.at(-1) * size * rem) / width, size));
  const wholeLines = (size) => Math.floor(linesAt(size));
  const scrolling = SCROLLING_SIZES_REM.find((each) => wholeLines(each) === wholeLines(SCROLLING_SIZES_REM.at(-1)));
  const size = mayFit.find((each) => fits(breakAt(width / (each * rem)).length - 1, each)) ?? scrolling;
  view.pitchPx = pitch * size * rem;
  view.roomPx = Math.max(innerHeight - takenPx, view.pitchPx) + (LINE_GAP_EM + ROW_GAP_EM) * size * rem; // no gap follows the last line
  layers.style.setProperty("--size", `${size}rem`);
  layers.style.maxHeight = `max(100vh - ${takenPx}px, ${pitch}em)`;
  return breakAt(width / (size * rem));
}

/** Scrolls the line that is being typed into sight. Returns the range of the lines in sight. */
function followCaret({ layers, link, data, starts, pitchPx, roomPx }, lineCount) {
  const typed = [...data.text.slice(0, link?.caret ?? 0)].length;
  const line = Math.min(Math.max(starts.findLastIndex((start) => start < typed), 0), lineCount - 1);
  const whole = Math.max(Math.floor(roomPx / pitchPx), 1);
  const first = Math.max(Math.min(Math.round(layers.scrollTop / pitchPx), line), line - whole + 1, 0);
  layers.style.paddingBottom = `${lineCount > whole ? Math.max(roomPx - whole * pitchPx, 0) : 0}px`; // so that no line is cut at the top
  layers.scrollTop = first * pitchPx;
  const shown = Math.floor(layers.scrollTop / pitchPx + 0.01);
  return [shown, shown + whole + 2];
}

/** The height of each row, and the distance from one line to the next, in em. */
function rowHeights({ rows, options }) {
  const heights = rows.map((row) => TEXT_HEIGHT_EM + STRIP_HEIGHT_EM * (row.hasParts + options.ids));
  return { heights, pitch: sum(heights) + ROW_GAP_EM * rows.length + (rows.length > 1 ? LINE_GAP_EM : ROW_GAP_EM) };
}

/** Gives each row its layer and its spans by line. A span belongs to the line on which it starts. */
function arrangeLayers({ layers, data, starts }, lineCount) {
  const { heights, pitch } = rowHeights(data);
  while (layers.children.length > data.rows.length) layers.lastChild.remove();
  data.rows.forEach((row, rowIndex) => {
    const layer = layers.children[rowIndex] ?? layers.appendChild(element("div", "tv-layer"));
    Object.assign(layer, { role: "group", ariaLabel: row.title ?? row.name }).dataset.tokenizer = row.name;
    layer.style.setProperty("--colour", row.colour);
    layer.style.setProperty("--height", `${heights[rowIndex]}em`);
    layer.style.setProperty("--rest", `${pitch - heights[rowIndex]}em`);
    layer.style.paddingTop = `${sum(heights, 0, rowIndex) + ROW_GAP_EM * rowIndex}em`;
    layer.lines ??= []; // its children, which the DOM would count anew after every change
    for (const surplus of layer.lines.splice(lineCount)) surplus.remove();
    while (layer.lines.length < lineCount) layer.lines.push(layer.appendChild(element("div", "tv-line")));
    row.lines = Array.from({ length: lineCount }, () => []);
    let line = 0;
    for (const span of row.spans) {
      while (span.start >= starts[line + 1]) line++;
      row.lines[line].push(span);
    }
  });
}

/** Brings one line up to date, keeping the spans that it already shows: they need no new layout. */
function drawLine(view, rowIndex, line) {
  const [row, layer] = [view.data.rows[rowIndex], view.layers.children[rowIndex]];
  const spans = row.lines[line];
  const drawn = layer.lines[line];
  const indent = spans.length ? view.lefts[spans[0].start] - view.lefts[view.starts[line]] : 0;
  if (drawn.indent !== indent) drawn.style.setProperty("--indent", `${(drawn.indent = indent)}em`);
  const name = shortName(row);
  if (drawn.dataset.name !== name) Object.assign(drawn.dataset, { letter: letterOf(rowIndex), name });
  const [old, signatures] = [drawn.signatures ?? [], spans.map((span) => spanSignature(view, row, span))];
  let [next, passed] = [drawn.firstChild, 0];
  const removeNext = () => {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  };
  signatures.forEach((signature, at) => {
    const found = old.indexOf(signature, passed);
    if (found === passed || (found > passed && old[found + 1] === signatures[at + 1])) {
      for (; passed < found; passed++) removeNext();
      [next, passed] = [next.nextSibling, passed + 1];
      return;
    }
    // Copying a span that was drawn before is several times faster than building it.
    if (!view.drawnSpans.has(signature)) view.drawnSpans.set(signature, drawSpan(view, row, spans[at]));
    drawn.insertBefore(view.drawnSpans.get(signature).cloneNode(true), next);
  });
  while (next) removeNext();
  drawn.signatures = signatures;
}

/** Everything that a span's drawing depends on. */
function spanSignature({ chars, widths, data }, row, { start, end, first, last, mark }) {
  let signature = `${mark ?? ""}${+data.options.ids}${row.counted?.slice(first, last) ?? ""}`;
  for (let at = start; at < end; at++) signature += ` ${chars[at]}${widths[at] * 16}`;
  for (let at = first; at < last; at++) {
    const id = row.ids[at];
    signature += `,${id}${data.highlight.includes(id) ? "!" : ":"}${row.tokens[id].digits}`;
  }
  return signature;
}

function drawText({ chars, widths }, { start, end }) {
  const cells = chars.slice(start, end).map((char, at) => {
    const [cell, sign] = [element("span", "tv-char", char), signOf(char)];
    if (end - start > 1) cell.style.flexGrow = widths[start + at];
    if (sign) cell.dataset[char in SIGNS ? "space" : sign.length > 3 ? "code" : "sign"] = sign;
    return cell;
  });
  const alone = cells.length === 1 && !cells[0].matches("[data-code], [data-sign]");
  const text = alone ? cells[0] : element("span", "", ...cells);
  text.classList.add(alone ? "tv-text" : "tv-cells");
  return text;
}

function drawSpan(view, row, span) {
  const { chars, lefts, data } = view;
  const asToken = (target, at) => {
    target.dataset.tokenId = row.ids[at];
    target.tabIndex = -1;
    if (row.counted) target.dataset.counted = row.counted[at] === "1";
    if (data.highlight.includes(row.ids[at])) target.classList.add("tv-chosen");
    return target;
  };
  const drawn = span.whole ? asToken(drawText(view, span), span.first) : element("span", "", drawText(view, span));
  drawn.classList.add(span.whole ? "tv-whole" : span.last > span.first ? "tv-cut" : "tv-gap");
  if (span.mark) drawn.classList.add(`tv-${span.mark}`);
  const widthEm = lefts[span.end] - lefts[span.start];
  drawn.style.width = span.whole ? `calc(${widthEm / TEXT_EM}em - ${GAP_PX}px)` : `${widthEm}em`;
  if (span.whole) return drawn;
  const edges = span.exact ? tokenEdges(row, span, chars).map((edge) => leftOf(view, edge)) : [0];
  if (!span.exact) for (const share of partWidths(row, span, data.options.ids)) edges.push(edges.at(-1) + share);
  for (let at = 0; at < span.last - span.first; at++) {
    const part = element("span", "tv-part", row.tokens[row.ids[span.first + at]].label);
    part.style.width = `calc(${(99.9 * (edges[at + 1] - edges[at])) / (edges.at(-1) - edges[0])}% - ${GAP_PX}px)`;
    drawn.append(asToken(part, span.first + at));
  }
  return drawn;
}

const leftOf = ({ lefts, widths }, edge) => lefts[edge | 0] + (edge % 1 && (edge % 1) * widths[edge | 0]);
