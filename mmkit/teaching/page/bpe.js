// A byte-level BPE that gives the same ids as the `tokenizers` library. portable.py writes its `spec`.

const utf8 = new TextEncoder();
const ID_SPACE = 2 ** 18;

class Bpe {
  constructor(spec) {
    this.spec = spec;
    const digit = (at) => spec.merges.charCodeAt(at) - 63;
    const id = (at) => (digit(at) << 12) | (digit(at + 1) << 6) | digit(at + 2);
    // Each merge is [left, right, result]. Its place in the list is its rank.
    this.merges = Array.from({ length: spec.merges.length / 9 }, (_, rank) => [0, 3, 6].map((at) => id(9 * rank + at)));
    this.ranks = new Map(this.merges.map(([left, right], rank) => [left * ID_SPACE + right, rank]));
    this.halves = new Map(this.merges.map(([left, right, result]) => [result, [left, right]]));
    this.added = new Map(spec.added.flat().map(([text, id]) => [id, text]));
    this.addedPatterns = spec.added.filter((tokens) => tokens.length).map((tokens) => [anyOf(tokens), new Map(tokens)]);
    this.patterns = spec.patterns.map((pattern) => new RegExp(pattern, "gu"));
    const ids = spec.wholeWords ? [...this.halves.keys(), ...Object.keys(spec.unmerged).map(Number)] : [];
    this.wholeWords = new Map(ids.map((id) => [this.spelling(id).join(), id]));
  }

  /** The ids of a text. A smaller `size` stops earlier on the same merges, as a shorter training would have. */
  encode(text, size = this.spec.size) {
    const mergeCount = this.merges.length - (this.spec.size - size);
    let parts = [text]; // texts that are still to be cut, and ids
    const refine = (cutText) => (parts = parts.flatMap((part) => (typeof part === "string" ? cutText(part) : part)));
    for (const [pattern, ids] of this.addedPatterns) refine((part) => cutAt(part, pattern, (found) => ids.get(found)));
    for (const pattern of this.patterns) refine((part) => cutAt(part, pattern, (word) => word));
    return refine((word) => this.wholeWords.get(utf8.encode(word).join()) ?? this.merged(utf8.encode(word), mergeCount));
  }

  /** Merges the pair of lowest rank, the leftmost first, until none is left. `note` is told of each merge. */
  merged(bytes, mergeCount, note) {
    const ids = Array.from(bytes, (byte) => this.spec.byteIds[byte]);
    const rankAt = (at) => this.ranks.get(ids[at] * ID_SPACE + ids[at + 1]) ?? ID_SPACE ** 2;
    const ranks = ids.map((_, at) => rankAt(at));
    for (;;) {
      let best = 0;
      for (let at = 1; at < ranks.length; at++) if (ranks[at] < ranks[best]) best = at;
      if (!(ranks[best] < mergeCount)) return ids;
      note?.(ranks[best], ids.slice(0, best + 1));
      ids.splice(best, 2, this.merges[ranks[best]][2]);
      ranks.splice(best, 2, rankAt(best));
      if (best) ranks[best - 1] = rankAt(best - 1);
    }
  }

  spelling(id) {
    return this.spec.unmerged[id] ?? this.halves.get(id).flatMap((half) => this.spelling(half));
  }

  /** The bytes that an id stands for. */
  piece(id) {
    return this.added.has(id) ? [...utf8.encode(this.added.get(id))] : this.spelling(id);
  }

  /** How a token was built: each merge's number, followed by the byte at which it joined its halves. */
  history(id) {
    const joins = [];
    const note = (rank, before) => joins.push(rank + 1, before.flatMap((part) => this.spelling(part)).length);
    return !this.added.has(id) && this.merged(this.spelling(id), this.merges.length, note).length === 1 ? joins : [];
  }
}

/** Matches any of these added tokens, and the longest where several begin at one place. */
function anyOf(tokens) {
  const texts = tokens.map(([text]) => text).sort((a, b) => b.length - a.length);
  return new RegExp(texts.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "gu");
}

/** The text in parts: `take(match)` for each match of the pattern, and whatever lies between them as it is. */
function cutAt(text, pattern, take) {
  const parts = [];
  let end = 0;
  for (const { 0: found, index } of text.matchAll(pattern)) {
    parts.push(text.slice(end, index), take(found));
    end = index + found.length;
  }
  return [...parts, text.slice(end)].filter((part) => part !== "");
}
