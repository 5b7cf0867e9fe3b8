// Draws tokens: whole characters as text, fragments as hex under the character that they belong to.

const SIGNS = { " ": "", "\n": "↵", "\t": "⇥" };
const INVISIBLE = /[\p{C}\p{M}\p{Z}]/u;
const MAX_CHIP_CELLS = 9; // a token named outside the text is shortened in the middle beyond this
const [SMALLEST_TYPE_REM, LARGEST_TYPE_REM] = [0.7, 1.4]; // of the text on a projector
const utf8 = new TextEncoder();

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// A sentence with nodes or text in place of its {names}.
function fill(template, values = {}) {
  return template.split(/\{(\w+)\}/).map((part, index) => (index % 2 ? values[part] : part));
}

const hexOf = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
const hexBytes = (hex) => hex.toUpperCase().match(/../g);
const spacedHex = (hex) => hexBytes(hex).join(" ");
const hexCell = (byte) => el("span", "bpe-hex", byte.toUpperCase());

function characterCell(char) {
  if (char in SIGNS) return el("span", char === " " ? "bpe-space" : "bpe-char bpe-faint", SIGNS[char] || " ");
  if (INVISIBLE.test(char)) return el("span", "bpe-code", `U+${char.codePointAt(0).toString(16).toUpperCase()}`);
  return el("span", "bpe-char", char);
}

// `token.parts` alternates whole text and stray bytes, so nothing is decoded here.
function chip(token) {
  const cells = token.parts.flatMap((part, index) =>
    index % 2 ? hexBytes(part).map(hexCell) : [...part].map(characterCell),
  );
  if (cells.length > MAX_CHIP_CELLS) cells.splice(4, cells.length - 8, el("span", "bpe-char bpe-faint", "…"));
  return el("span", `bpe-chip ${token.parts.length > 1 ? "bpe-fragment" : ""}`, ...cells);
}

// One text, ready to be drawn after any number of merges.
function sequence(replay, tokens) {
  const bytes = utf8.encode(replay.text);
  const idOfHex = new Map(Object.entries(tokens).map(([id, token]) => [token.hex, Number(id)]));
  const owners = []; // for each byte, its character and where that lies
  for (const char of replay.text) {
    const owner = { char, start: owners.length, end: owners.length + utf8.encode(char).length };
    while (owners.length < owner.end) owners.push(owner);
  }

  function wordsAt(merges) {
    let start = 0;
    return replay.word_ends.map((wordEnd) => {
      const word = [];
      for (let end = start + 1; end <= wordEnd; end++) {
        if (end < wordEnd && replay.joined_by[end] && replay.joined_by[end] <= merges) continue;
        word.push({ start, end, id: idOfHex.get(hexOf(bytes.subarray(start, end))) });
        start = end;
      }
      return word;
    });
  }

  function cellsOf({ start, end }, form) {
    const cells = [];
    for (let at = start; at < end; at++) {
      const owner = owners[at];
      if (form === "text" && owner.start >= start && owner.end <= end) {
        cells.push(characterCell(owner.char));
        at = owner.end - 1;
        continue;
      }
      const cell = hexCell(hexOf([bytes[at]]));
      const size = owner.end - owner.start;
      if (form === "text") {
        cell.dataset.place = at === owner.start ? "first" : at === owner.end - 1 ? "last" : "middle";
        if (at - owner.start === size >> 1 && !INVISIBLE.test(owner.char)) {
          cell.dataset.of = owner.char;
          cell.classList.toggle("bpe-even", size % 2 === 0);
        }
      }
      cells.push(cell);
    }
    return cells;
  }

  // `form` is "text", "bytes" or "ids". Returns the words' nodes and each token with its own.
  function draw(merges, form = "text") {
    const words = wordsAt(merges);
    const nodes = words.map((word) => {
      word.forEach((token, index) => {
        const cells = form === "ids" ? [el("span", "bpe-id", token.id)] : cellsOf(token, form);
        const isFragment = form !== "ids" && tokens[token.id].parts.length > 1;
        token.node = el("span", `bpe-token ${isFragment ? "bpe-fragment" : ""}`, ...cells);
        token.node.dataset.tokenId = token.id;
        token.next = word[index + 1];
      });
      return el("span", "bpe-word", ...word.map((token) => token.node));
    });
    return { nodes, drawn: words.flat() };
  }

  return { draw, joinedBy: replay.joined_by };
}

// The box that holds a text's tokens. Pointing at one, or walking to it with the arrow keys, describes it.
function stage(text, label, describe) {
  const box = Object.assign(el("div", "bpe-text"), { role: "group", ariaLabel: label });
  const caption = Object.assign(el("p", "bpe-detail"), { ariaLive: "polite" });
  let drawn = [];
  const indexOf = (event) => drawn.findIndex((token) => token.node.contains(event.target));
  const tell = (index) => caption.replaceChildren(...(index < 0 ? [] : describe(drawn[index].id)));
  box.onpointerover = (event) => tell(indexOf(event));
  box.onpointerleave = () => tell(-1);
  box.addEventListener("focusin", (event) => tell(indexOf(event)));
  box.addEventListener("focusout", () => tell(-1));
  box.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    event.stopPropagation();
    const target = drawn[indexOf(event) + move]?.node;
    if (target) Object.assign(target, { tabIndex: -1 }).focus();
  };

  // Marks what merge number `merges` made (unless `newId` is null) and what merge number `next` will join.
  function show(merges, { newId = null, next = 0, form, animate }) {
    const before = drawn;
    const fusing = animate ? widthsBefore(before, text.joinedBy, merges) : new Map();
    const hadFocus = box.contains(document.activeElement);
    const picture = text.draw(merges, form);
    drawn = picture.drawn;
    for (const token of drawn) {
      token.node.classList.toggle("bpe-new", token.id === newId);
      if (next && token.next && text.joinedBy[token.end] === next) {
        token.node.classList.add("bpe-left");
        token.next.node.classList.add("bpe-right");
      }
    }
    // What stands below must not jump as the text shrinks.
    box.style.minHeight = before.length && merges ? `${box.offsetHeight}px` : "";
    box.classList.toggle("bpe-moving", Boolean(animate));
    box.replaceChildren(...picture.nodes);
    if (drawn.length) drawn[0].node.tabIndex = 0;
    if (hadFocus) drawn[0]?.node.focus({ preventScroll: true });
    tell(-1);
    fuse(drawn.filter((token) => fusing.has(token.start)), fusing, animate);
    reveal(box, box.querySelector(".bpe-new") ?? box.querySelector(".bpe-left"));
  }

  function light(test) {
    for (const token of drawn) token.node.classList.remove("bpe-lit");
    for (const token of drawn) for (const found of test(token)) found.node.classList.add("bpe-lit");
  }

  // Finds the largest type at which the text fits before any merge, when it is longest. stage.css uses it.
  box.fit = () => {
    const shown = [...box.children];
    box.replaceChildren(...text.draw(0).nodes);
    for (let rem = LARGEST_TYPE_REM; rem >= SMALLEST_TYPE_REM; rem *= 0.96) {
      box.style.setProperty("--fitted", `${rem}rem`);
      if (box.scrollHeight <= box.clientHeight) break;
    }
    box.replaceChildren(...shown);
  };

  return { box, caption, show, light };
}

function widthsBefore(drawn, joinedBy, merge) {
  const pairs = drawn.filter((token) => token.next && joinedBy[token.end] === merge);
  return new Map(pairs.map(({ start, node, next }) => [start, node.offsetWidth + next.node.offsetWidth]));
}

// A new token starts as wide as its two halves were and closes up, so the rest of the text slides after it.
function fuse(tokens, widthsByStart, milliseconds) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const timing = { duration: milliseconds, easing: "ease-in-out" };
  for (const [{ node, start }, width] of tokens.map((token) => [token, token.node.offsetWidth])) {
    const from = widthsByStart.get(start);
    node.animate({ minWidth: [`${from}px`, `${width}px`] }, timing);
    if (from - width < node.offsetHeight / 4) continue; // no bytes turned into a character
    for (const cell of node.children) cell.animate({ translate: ["0 -0.9em", "0 0"], opacity: [0.4, 1] }, timing);
  }
}

// Scrolls the box alone: scrollIntoView would move the page too.
function reveal(box, node) {
  if (!node) return;
  const [outer, inner] = [box.getBoundingClientRect(), node.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) box.scrollTop += inner.top - outer.top - outer.height / 3;
}
