// Geometry, in em: one column per character, the same in every row, and where the lines break.

const TEXT_EM = 1.45; // these two are the font sizes in view.css
const LABEL_EM = 0.68;
const SPAN_PADDING_EM = 0.5;
const LABEL_PADDING_EM = 0.2;
const CUT_BYTE_EM = 1.2; // two hex digits
const SIGNS = { " ": "·", "\n": "↵", "\t": "→" };
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const strictUtf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const charWidths = new Map();

const sum = (values, from = 0, to = values.length) => {
  let total = 0;
  for (let at = from; at < to; at++) total += values[at];
  return total;
};
const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).toUpperCase().padStart(2, "0")).join(" ");
const utf8Length = (char) => (char < "\x80" ? 1 : char < "\u0800" ? 2 : char.length > 1 ? 4 : 3);

/** What stands for a character that draws nothing by itself. */
function signOf(char) {
  if (char in SIGNS) return SIGNS[char];
  if (/[\p{C}\p{Z}\p{DI}]/u.test(char)) return char.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return /\p{M}/u.test(char) ? `◌${char}` : "";
}

function charWidth(char) {
  if (!charWidths.has(char)) {
    const sign = signOf(char);
    const measured = () => (ruler.measureText(sign || char).width / 100) * TEXT_EM;
    charWidths.set(char, sign.length > 3 ? labelWidth(sign) : Math.max(measured(), char === " " ? 0.7 : 0.4));
  }
  return charWidths.get(char);
}

function labelWidth(label) {
  return sum(Array.from(label, (char) => (char < "\u0300" ? 0.6 : 1))) * LABEL_EM + LABEL_PADDING_EM;
}

/** Whole characters as text and fragments in hex. */
function labelOf(bytes) {
  const parts = [];
  for (let at = 0, wasText = false; at < bytes.length; ) {
    const length = bytes[at] < 0xc0 ? 1 : bytes[at] < 0xe0 ? 2 : bytes[at] < 0xf0 ? 3 : 4;
    let char = null;
    try {
      char = strictUtf8.decode(bytes.subarray(at, at + length));
    } catch {
      // These bytes are only part of a character, so they are shown in hex.
    }
    const text = char !== null && (char in SIGNS || signOf(char).length < 4);
    if (at && !(text && wasText) && parts.at(-1) !== "·") parts.push(" ");
    parts.push(text ? signOf(char) || char : hex([bytes[at]]));
    [at, wasText] = [at + (text ? length : 1), text];
  }
  return parts.join("");
}

/** A row with its tokens unpacked and its spans placed. `known` keeps tokens from one keystroke to the next. */
function unpack(row, chars, known) {
  row.tokens = {};
  for (const [id, [digits, stored, ...joins]] of Object.entries(row.entries)) {
    if (!known.has(digits)) {
      const bytes = Uint8Array.from(digits.match(/../g) ?? [], (pair) => parseInt(pair, 16));
      known.set(digits, { bytes, label: labelOf(bytes) });
    }
    row.tokens[id] = { ...known.get(digits), digits, stored, joins };
  }
  let [end, last] = [0, 0];
  row.spans = row.spanChars.map((length, index) => {
    const span = { start: end, end: (end += length), first: last, last: (last += row.spanTokens[index]) };
    span.mark = row.marks[index];
    span.whole = span.last - span.first === 1 && (!span.mark || span.mark === "special");
    span.exact = !span.whole && !span.mark && spellsExactly(row, span, chars);
    return span;
  });
  row.hasParts = row.spans.some((span) => !span.whole && span.last > span.first);
}

function spellsExactly(row, { start, end, first, last }, chars) {
  let surplus = 0;
  for (let at = first; at < last; at++) surplus += row.tokens[row.ids[at]].bytes.length;
  for (let at = start; at < end; at++) surplus -= utf8Length(chars[at]);
  return surplus === 0;
}

/** Where each token of a span begins and ends, in characters: 2.33 is one byte into the third syllable. */
function tokenEdges(row, span, chars) {
  const edges = [span.start];
  for (let token = span.first, at = span.start, bytes = 0; token < span.last; token++) {
    bytes += row.tokens[row.ids[token]].bytes.length;
    while (at < span.end && bytes >= utf8Length(chars[at])) bytes -= utf8Length(chars[at++]);
    edges.push(bytes ? at + bytes / utf8Length(chars[at]) : at);
  }
  return edges;
}

function partWidths(row, { first, last }, showIds) {
  const width = (id) => Math.max(labelWidth(row.tokens[id].label), showIds ? labelWidth(`${id}`) : 0);
  return row.ids.slice(first, last).map((id) => width(id) + LABEL_PADDING_EM);
}

/** Each character's width: enough for every row's tokens over it. */
function columnWidths(chars, rows, showIds) {
  const natural = chars.map(charWidth);
  const widths = natural.slice();
  const byteWidth = showIds ? Math.max(...rows.map(cutIdWidth)) : CUT_BYTE_EM;
  for (const row of rows) {
    for (const span of row.spans) {
      if (!span.exact) continue;
      for (const edge of tokenEdges(row, span, chars)) {
        if (edge % 1) widths[edge | 0] = utf8Length(chars[edge | 0]) * byteWidth;
      }
    }
  }
  for (const row of rows) {
    for (const span of row.spans) {
      const { start, end } = span;
      for (const at of span.mark === "special" ? [start, end - 1] : []) {
        widths[at] = Math.max(widths[at], natural[at] + SPAN_PADDING_EM); // room for the outline
      }
      let needed = sum(natural, start, end) + (span.last > span.first ? SPAN_PADDING_EM : 0);
      if (span.whole ? showIds : !span.exact) {
        const labels = span.whole ? [labelWidth(`${row.ids[span.first]}`)] : partWidths(row, span, showIds);
        needed = Math.max(needed, sum(labels));
      }
      const lack = (needed - sum(widths, start, end)) / (end - start);
      for (let at = start; lack > 0 && at < end; at++) widths[at] += lack;
    }
  }
  return widths.map((width) => Math.ceil(width * 16) / 16); // exact in binary, so rows never drift apart
}

function cutIdWidth(row) {
  const single = Object.keys(row.tokens).filter((id) => row.tokens[id].bytes.length === 1);
  return Math.max(CUT_BYTE_EM, ...single.map(labelWidth));
}

/** The character at which each line starts, and the text's length. A line ends between words if it can. */
function lineStarts(chars, rows, lefts, roomEm, chat) {
  const edges = new Uint8Array(chars.length + 1); // how many rows have a span that ends here
  const reach = new Uint32Array(chars.length + 1); // how far the spans that start here go
  for (const row of rows) {
    for (const { start, end } of row.spans) {
      edges[end]++;
      reach[start] = Math.max(reach[start], end);
    }
  }
  const starts = [0];
  for (let start = 0; start < chars.length; starts.push(start)) {
    let [word, shared, any] = [0, 0, 0];
    for (let at = start + 1, far = 0, ended = false; at <= chars.length; at++) {
      far = Math.max(far, reach[at - 1], at);
      ended ||= chars[at - 1] === "\n" && (!chat || chars[at] + chars[at + 1] === "<|"); // in a chat, only a new turn starts a line
      if (lefts[far] - lefts[start] > roomEm && any) break;
      if (edges[at]) any = at;
      if (far > at) continue;
      shared = at;
      if (ended || at === chars.length || chars[at] === " ") word = at;
      if (ended) break;
    }
    const wastesLittle = word && (word === shared || lefts[word] - lefts[start] > roomEm * 0.6);
    start = (wastesLittle ? word : shared) || any;
  }
  return starts;
}

