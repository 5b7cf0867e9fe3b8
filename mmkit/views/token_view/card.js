// Explains the token that is pointed at or focused: lights its characters in every row, and shows a card about it.

const MAX_TREE_BYTES = 18; // a wider tree shows only its last merges

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children); // strings become text nodes, never markup
  return made;
}

const tokensIn = (parent) => [...parent.querySelectorAll("[data-token-id]")];

/** The row, line, span and place in the ids of a token's element. */
function locate(view, target) {
  const lineElement = target.closest(".tv-line");
  const rowIndex = [...view.layers.children].indexOf(lineElement.parentElement);
  const line = [...lineElement.parentElement.children].indexOf(lineElement);
  const row = view.data.rows[rowIndex];
  const spans = row.lines[line];
  const token = spans[0].first + tokensIn(lineElement).indexOf(target);
  return { row, rowIndex, line, token, span: spans.find((span) => token < span.last) };
}

/** The characters that each token of a span touches. */
function charRanges(view, row, span) {
  const edges = span.exact && tokenEdges(row, span, view.chars);
  return Array.from({ length: span.last - span.first }, (_, at) =>
    edges ? [Math.floor(edges[at]), Math.ceil(edges[at + 1])] : [span.start, span.end],
  );
}

/** The elements of one row that show the characters from `start` to `end`, near a line. */
function elementsOver(view, rowIndex, nearLine, [start, end]) {
  const row = view.data.rows[rowIndex];
  const found = [];
  for (const line of [nearLine - 1, nearLine, nearLine + 1]) {
    row.lines[line]?.forEach((span, index) => {
      const drawn = view.layers.children[rowIndex].children[line]?.children[index];
      if (!drawn || span.end <= start || span.start >= end) return;
      const cells = drawn.matches(".tv-char") ? [drawn] : [...drawn.querySelectorAll(".tv-char")];
      const ranges = charRanges(view, row, span);
      const tokens = span.whole ? [drawn] : tokensIn(drawn);
      found.push(...cells.slice(Math.max(start - span.start, 0), end - span.start));
      found.push(...tokens.filter((_, at) => ranges[at][0] < end && ranges[at][1] > start));
    });
  }
  return found;
}

function release(view) {
  for (const lit of view.lit.splice(0)) lit.classList.remove("tv-lit", "tv-held");
  view.card.hidden = true;
  view.held = null;
}

function inspect(view, target) {
  release(view);
  const place = locate(view, target);
  const range = charRanges(view, place.row, place.span)[place.token - place.span.first];
  view.lit = view.data.rows.flatMap((_, rowIndex) => elementsOver(view, rowIndex, place.line, range));
  for (const lit of view.lit) lit.classList.add("tv-lit");
  (view.held = target).classList.add("tv-held");
  view.card.replaceChildren(...cardContent(view.data.words, place));
  view.card.style.setProperty("--colour", place.row.colour);
  view.card.hidden = false;
  target.setAttribute("aria-describedby", view.card.id);
  placeCard(view, target, place.line);
}

/** Puts the card under the line's last row, or over its first, so that the lit characters stay in sight. */
function placeCard({ root, layers, card }, target, line) {
  const [top, bottom] = [layers.firstChild, layers.lastChild].map((layer) => layer.children[line].getBoundingClientRect());
  const [frame, token, gap] = [root.getBoundingClientRect(), target.getBoundingClientRect(), 8];
  const [width, height] = [card.offsetWidth, card.offsetHeight];
  const above = bottom.bottom + gap + height > innerHeight && top.top - gap - height > 60;
  const left = Math.min(token.left + token.width / 2 - width / 2, frame.right - width);
  card.style.left = `${Math.max(left - frame.left, 0)}px`;
  card.style.top = `${(above ? top.top - gap - height : bottom.bottom + gap) - frame.top}px`;
}

function cardContent(words, { row, token, span }) {
  const id = row.ids[token];
  const { bytes, label, stored, joins } = row.tokens[id];
  const facts = [
    [words.id, `${id}`],
    [words.bytes, hex(bytes)],
    [words.stored, stored],
  ].flatMap(([term, value]) => (value ? [element("dt", "", term), element("dd", "", value)] : []));
  const notes = [
    span.mark && words[`${span.mark}_note`],
    row.counted && (row.counted[token] === "1" ? words.counted : words.ignored),
  ].filter(Boolean);
  const tree = joins.length && mergeTree(bytes, joins, 0, bytes.length, bytes.length > MAX_TREE_BYTES ? 2 : Infinity);
  return [
    element("header", "", element("b", "", label), element("span", "", row.title ?? row.name)),
    element("dl", "", ...facts),
    ...notes.map((note) => element("p", "", note)),
    ...(tree ? [element("p", "tv-quiet", words.merges), tree] : []),
  ];
}

/** Draws a run of bytes above the two runs that its last merge joined. `joins` is number, byte, number, byte ... */
function mergeTree(bytes, joins, from, to, depth) {
  const last = joins.findLastIndex((cut, at) => at % 2 && cut > from && cut < to);
  const node = element("div", "tv-node", element("span", "", labelOf(bytes.subarray(from, to))));
  if (last < 0) return node;
  node.firstChild.append(element("small", "", `#${joins[last - 1].toLocaleString("en")}`));
  const halves = depth ? [[from, joins[last]], [joins[last], to]] : [];
  node.append(element("div", "", ...halves.map((half) => mergeTree(bytes, joins, ...half, depth - 1))));
  return node;
}

/** The token that a key leads to: along the row, or to the same characters in the row above or below. */
function neighbour(view, target, key) {
  const { row, rowIndex, line, token, span } = locate(view, target);
  const step = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (step && view.data.rows[rowIndex + step]) {
    const range = charRanges(view, row, span)[token - span.first];
    return elementsOver(view, rowIndex + step, line, range).find((found) => found.dataset.tokenId);
  }
  const index = { ArrowLeft: token - 1, ArrowRight: token + 1, Home: 0, End: row.ids.length - 1 }[key];
  return view.layers.children[rowIndex].querySelectorAll("[data-token-id]")[index];
}

function listen(view) {
  const { layers } = view;
  const tokenOf = (event) => event.target.closest("[data-token-id]");
  layers.onpointermove = layers.onpointerdown = (event) => {
    // Over a character that is cut, the pointer means the byte token beneath it.
    const cut = event.target.closest(".tv-cut");
    const token = cut ? tokensIn(cut).find((part) => part.getBoundingClientRect().right + 2 > event.clientX) : tokenOf(event);
    if (!token) release(view);
    else if (token !== view.held) inspect(view, token);
  };
  layers.onpointerleave = (event) => event.pointerType === "touch" || release(view);
  layers.onscroll = () => (layers.contains(document.activeElement) ? inspect(view, document.activeElement) : release(view));
  layers.addEventListener("focusout", () => release(view));
  layers.addEventListener("focusin", (event) => {
    if (!tokenOf(event)) return;
    // One tab stop a row, which follows the focus; the arrow keys do the rest.
    event.target.closest("[data-tokenizer]").querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    event.target.tabIndex = 0;
    inspect(view, event.target);
  });
  layers.onkeydown = (event) => {
    if (event.key === "Escape") release(view);
    const next = tokenOf(event) && neighbour(view, event.target, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  };
}

