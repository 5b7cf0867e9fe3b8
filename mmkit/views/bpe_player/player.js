// Plays a recorded training or encoding. Every count and every winner comes from Python; this only draws them.

const DECODING = ["ids", "bytes", "decoded"];
const MAX_NAMED_CHARS = 8;

// A player for a recording. Put it on the page and call its `start()`; its `stepBy(1)` or `stepBy(-1)` moves it.
// `state` ({ step, speed, onStep }) outlives the player.
function createPlayer(trace, state) {
  const root = Object.assign(el("div", "bpe"), { tabIndex: -1 });
  root.dataset.player = trace.rounds ? "train" : "encode";
  return Object.assign(root, { start: (trace.rounds ? training : encoding)(root, trace, state) });
}

// The parts that both players have.
function common({ replay, tokens, merges, base, words }) {
  const say = (name, values) => el("p", "", ...fill(words[name], values));
  const idOf = (merge) => base + merge - 1;
  const pair = (left, right) => [chip(tokens[left]), el("i", "", "+"), chip(tokens[right])];
  const rule = (merge) => [...pair(...merges[merge - 1]), el("i", "", "→"), chip(tokens[idOf(merge)])];
  const describe = (id) =>
    fill(id < base ? words.about_byte : words.about_token, { id, hex: spacedHex(tokens[id].hex), merge: id - base + 1 });
  const text = stage(sequence(replay, tokens), words.text, describe);
  const story = Object.assign(el("div", "bpe-story"), { ariaLive: "polite" });
  const tell = (title, figure, ...sentences) =>
    story.replaceChildren(el("div", "bpe-rule", el("h4", "", ...title), el("div", "", ...figure)), el("div", "", ...sentences));
  const legend = ["fragment", "new", "next"].map((name) => el("span", `bpe-key-${name}`, words[`key_${name}`]));
  const foot = el("div", "bpe-foot", text.caption, el("div", "bpe-legend", ...legend));
  return { say, idOf, pair, rule, text, tell, main: el("div", "bpe-main", story, text.box, foot) };
}

// A character and its bytes, as the figure of step 0.
function spelling(text) {
  const char = text.match(/[가-힣]/u)?.[0] ?? text.match(/[^\p{C}\p{M}\p{Z}]/u)?.[0];
  if (!char) return [];
  const bytes = hexBytes(hexOf(utf8.encode(char))).map((byte) => chip({ parts: ["", byte, ""] }));
  return [chip({ parts: [char] }), el("i", "", "="), ...bytes];
}

function figures(words, values) {
  return Object.entries(values).map(([name, [value, note]]) => {
    const node = el("div", "", el("span", "", words[`stat_${name}`]), el("strong", "", value), el("small", "", ...note));
    node.dataset.stat = name;
    node.title = words[`help_${name}`];
    return node;
  });
}

function training(root, trace, state) {
  const { replay, tokens, rounds, base, words } = trace;
  const { say, idOf, pair, rule, text, tell, main } = common(trace);
  const [last, { lengths }, chars] = [rounds.length, replay, [...replay.text].length];
  const [stats, counts, shelf] = [el("div", "bpe-stats"), el("div", "bpe-side"), el("div", "bpe-shelf")];

  function narrate(step) {
    if (!step) return tell([words.title_start], spelling(replay.text), say("start"));
    const { leaders, completes, part_of } = rounds[step - 1];
    const [count, saved, id] = [leaders[0][2], lengths[step - 1] - lengths[step], idOf(step)];
    const sentences = [say(count === 1 ? "merged_once" : saved < count ? "merged_overlap" : "merged", { count, saved, id })];
    if (completes) {
      const values = { char: el("b", "", completes), hex: spacedHex(hexOf(utf8.encode(completes))) };
      sentences.push(say(/[가-힣]/u.test(completes) ? "syllable" : "character", values));
      sentences.at(-1).className = "bpe-event";
    } else if (part_of) {
      const named = [...part_of].slice(0, MAX_NAMED_CHARS).join(", ");
      sentences.push(say([...part_of].length > 1 ? "shared_fragment" : "fragment", { chars: el("b", "", named) }));
    } else sentences.push(say("longer"));
    tell(fill(words.title_merge, { merge: step }), rule(step), ...sentences);
  }

  function countPairs(step) {
    if (step === last) return counts.replaceChildren(el("h4", "", words.title_ran_out), say("ran_out", { size: base + last }));
    const { leaders, pairs, tied } = rounds[step];
    const [left, right, most] = leaders[0];
    const rows = leaders.map(([a, b, count], rank) => {
      const ids = el("small", "", tied > 1 && count === most ? `id ${a}, ${b}` : "");
      const row = el("li", rank ? "" : "bpe-winner", el("span", "bpe-pair", ...pair(a, b)), ids, el("b", "", count));
      row.style.setProperty("--share", count / rounds[0].leaders[0][2]);
      row.onpointerenter = () => text.light((token) => (token.id === a && token.next?.id === b ? [token, token.next] : []));
      row.onpointerleave = () => text.light(() => []);
      return row;
    });
    const reason = tied === 1 ? "wins" : most === 1 ? "tie_once" : "tie";
    counts.replaceChildren(
      el("h4", "", ...fill(words.title_counts, { merge: step + 1 }), el("small", "", ...fill(words.distinct, { pairs }))),
      el("ol", "bpe-counts", ...rows),
      say(reason, { count: most, tied, ids: `${left}, ${right}` }),
    );
  }

  const entries = rounds.map((_, index) => {
    const id = idOf(index + 1);
    const entry = el("button", "", chip(tokens[id]), el("small", "", id));
    return Object.assign(entry, {
      type: "button",
      tabIndex: -1, // the slider reaches the same steps
      onclick: () => player.jump(index + 1),
      onpointerenter: () => text.light((token) => (token.id === id ? [token] : [])),
      onpointerleave: () => text.light(() => []),
    });
  });
  const baseEntry = el("span", "bpe-base", words.base);

  function show(step, animate) {
    root.dataset.step = step;
    const ratio = (amount) => (amount / lengths[step]).toFixed(2);
    const values = {
      merges: [step, fill(words.note_merges, { last })],
      tokens: [lengths[step], fill(words.note_tokens, { bytes: lengths[0] })],
      vocabulary: [base + step, [`= ${base} + ${step}`]],
      compression: [`${ratio(lengths[0])}×`, fill(words.note_compression, { rate: ratio(chars) })],
    };
    stats.replaceChildren(...figures(words, values));
    narrate(step);
    countPairs(step);
    text.show(step, { newId: step ? idOf(step) : null, next: step + 1, animate });
    shelf.replaceChildren(baseEntry, ...entries.slice(0, step));
    shelf.scrollTop = shelf.scrollHeight;
  }

  const stops = rounds.flatMap((round, index) => (/[가-힣]/u.test(round.completes) ? [index + 1] : []));
  const backdrop = last ? lengthChart(lengths, trace.repeated, words.once) : [];
  const player = controls({ root, words, state, last, show, stops, backdrop });
  const vocabulary = el("div", "bpe-vocabulary", el("h4", "", words.stat_vocabulary), shelf);
  root.append(player.bar, stats, el("div", "bpe-body", main, counts), vocabulary);
  return player.start;
}

function encoding(root, trace, state) {
  const { replay, merges, words, decoded } = trace;
  const { say, idOf, rule, text, tell, main } = common(trace);
  const { lengths, ids } = replay;
  const applied = merges.flatMap((_, index) => (lengths[index + 1] < lengths[index] ? [index + 1] : []));
  const rows = merges.map((_, index) => {
    const step = applied.indexOf(index + 1) + 1;
    const row = el("li", step ? "bpe-applies" : "", el("small", "", index + 1), el("span", "bpe-pair", ...rule(index + 1)), el("b"));
    if (step) row.onclick = () => player.jump(step);
    return row;
  });
  const list = el("ol", "bpe-merges", ...rows);
  const result = el("p", "bpe-decoded", decoded);
  const tokenCount = (count) => el("strong", "", ...fill(words.token_count, { count }));

  function show(step, animate) {
    const phase = DECODING[step - applied.length - 1];
    const merge = phase ? merges.length : (applied[step - 1] ?? 0);
    Object.assign(root.dataset, { step, phase: phase ?? "merges" });
    if (phase) {
      const figure = { ids: tokenCount(ids.length), bytes: fill(words.byte_count, { count: lengths[0] }).join("") };
      const outcome = figure[phase] ?? (decoded === replay.text ? words.same : words.different);
      tell([words[`title_${phase}`]], [el("strong", "", outcome)], say(phase));
    } else if (step) {
      const passed = merge - (applied[step - 2] ?? 0) - 1;
      const sentences = [say("applied", { before: lengths[merge - 1], after: lengths[merge] })];
      if (passed) sentences.push(say("passed", { passed }));
      tell(fill(words.title_merge, { merge }), rule(merge), ...sentences);
    } else tell([words.title_start], [tokenCount(lengths[0])], say("encode_start"));
    const form = { ids: "ids", bytes: "bytes" }[phase];
    text.show(merge, phase ? { form } : { newId: step ? idOf(merge) : null, next: applied[step], animate });
    if (phase === "decoded") text.box.append(result);
    rows.forEach((row, index) => {
      const isDone = index < merge;
      row.classList.toggle("bpe-current", !phase && index + 1 === merge);
      row.lastChild.textContent = isDone ? (applied.includes(index + 1) ? "✓" : "–") : "";
      row.classList.toggle("bpe-passed", row.lastChild.textContent === "–");
    });
    reveal(list, rows[Math.max(merge - 1, 0)]);
  }

  const last = applied.length + DECODING.length;
  const stretches = [[words.stretch_encode, applied.length + 1], [words.stretch_decode, DECODING.length - 1]];
  const labels = stretches.map(([label, steps]) => {
    const node = el("span", "", label);
    node.style.flexGrow = steps;
    return node;
  });
  const player = controls({ root, words, state, last, show, backdrop: [el("div", "bpe-chart bpe-stretches", ...labels)] });
  const heading = el("h4", "", words.title_list, el("small", "", ...fill(words.list_count, { count: merges.length })));
  root.append(player.bar, el("div", "bpe-body", main, el("div", "bpe-side", heading, list)));
  return player.start;
}
