
// The six steps. Each fills its `picture` once, and returns a `refresh` that draws the state and gives the step's
// sentence and note. A step whose picture moves in steps of its own also returns `stepBy`, which tells if it moved.

// The examples are model-written.
const SENTENCES = {
  plain: "오늘 날씨가 참 좋네요.",
  english: "The weather is lovely today.",
  particles: "학교가 학교를 학교에서",
  rare: "똠얌꿍 먹을래? ㅋㅋ",
  hanja: "대한민국 大韓民國",
};
const CHARACTERS = ["한", "A", "中", "😀"];
const SCRIPTS = ["hangul", "hanja", "latin", "other"];
const THANKS = ["감사합니다", "Thank you very much"];
const SIZE_STOPS = [384, 512, 1024, 2048, 4096, 6400, 8192, 16_384, 32_000];
const SLIDER_STEPS = 1000;
const LARGE_VOCABULARY = 32_000;
const FAIR = 1.15; // Tokens that cost Korean no more than this over its bytes are not blamed on the vocabulary.
const { SMALL: SMALL_NETWORK, "MiniMind-3": LARGE_NETWORK } = DATA.networks;

const times = (ratio) => plainly("times", { ratio: ratio.toFixed(2) });
const panel = (name, title, ...children) => h(`div.panel.${name}`, h("h2", ...title), ...children);

function bar(share, tone) {
  const node = h(`i.bar.${tone}`);
  node.style.width = `${100 * share}%`;
  return node;
}

function splitStep(picture) {
  const [box, tokens] = [textBox("text", word("type_here")), h("div.tokens")];
  const examples = choices("text", Object.entries(SENTENCES).map(([name, text]) => [text, word(`example_${name}`)]));
  const toggle = examples.appendChild(button(word("show_ids"), () => change({ ids: !state.ids })));
  toggle.className = "apart";
  picture.append(box, examples, tokens);
  return {
    refresh() {
      const rows = [borrowedRow(), ourRow()];
      for (const part of [box, examples]) part.refresh();
      toggle.ariaPressed = state.ids;
      const counts = { theirs: bold(rows[0].count, "borrowed"), ours: bold(rows[1].count, "ours") };
      return {
        lead: say(state.text ? "split_lead" : "split_empty", { chars: [...state.text].length, name: DATA.borrowed.title, ...counts }),
        note: say("split_note", { corpus: texts().corpus }),
        warning: texts().standIn,
        draw: () => drawTokens(tokens, rows, { scores: true, ids: state.ids }),
      };
    },
  };
}

function whyStep(picture) {
  const { title, ratios, scripts, sentences, on_ntrex } = DATA.why;
  const longest = Math.max(1, ...Object.values(ratios));
  const bars = Object.entries(ratios).map(([unit, ratio]) => {
    const tone = unit === "tokens" ? "borrowed" : "plain";
    return h("div.ratio", h("span", word(`unit_${unit}`)), h("div", bar(ratio / longest, tone), bar(1 / longest, "english")), bold(times(ratio), tone));
  });
  const keys = h("span.keys", h("span.key.plain", texts().languages.ko), h("span.key.english", texts().languages.en));
  const [box, examples] = [textBox("char", word("type_char"), "input"), choices("char", CHARACTERS.map((char) => [char, char]))];
  const [spelt, field, scale] = [h("div.spelt"), h("div.chart"), h("small")];
  const credit = say(on_ntrex ? "ntrex_note" : "pairs_note", { sentences });
  box.onfocus = () => box.select();
  const legend = SCRIPTS.map((script) => h(`div.${script}`, h("span.key", word(`script_${script}`)), bold(scripts[script], script)));
  picture.append(
    panel("ratios", [word("why_ratios"), keys], ...bars),
    panel("syllable", [word("why_syllable"), examples], h("div.flow", h("div", box, unsaved(h("small", word("type_char")))), spelt)),
    panel("scripts", [plainly("why_scripts", { name: title }), scale], h("div.legend", ...legend), field),
    h("p.credit.only-saved", ...credit),
  );
  return {
    refresh() {
      for (const part of [box, examples]) part.refresh();
      const char = [...state.char].at(-1) ?? "";
      const [bytes, ids] = [[...utf8.encode(char)], borrowed.encode(char)];
      const cells = (values) => values.map((byte) => h("span", hexOf(byte).toUpperCase()));
      const group = (kind, chips, label) => [h("i", "→"), h("div", h(`div.${kind}`, ...chips), h("small", ...label))];
      spelt.replaceChildren(
        ...group("bytes", cells(bytes), say("byte_count", { count: bytes.length })),
        ...group("pieces", ids.map((id) => h("span", ...(ids.length > 1 ? cells(borrowed.piece(id)) : [char]))), say("why_tokens", { name: DATA.borrowed.title, count: ids.length })),
      );
      const figures = { chars: bold(ratios.chars.toFixed(2)), bytes: bold(ratios.bytes.toFixed(2)), tokens: bold(ratios.tokens.toFixed(2), "borrowed") };
      return {
        lead: [...say("why_lead", { name: title, ...figures }), "\n", bold(word(ratios.tokens > FAIR * ratios.bytes ? "why_vocabulary" : "why_fair"))],
        note: [...credit, " ", word("why_note")],
        warning: texts().standIn,
        draw: () => scale.replaceChildren(...say("why_dot", { count: dotField(field, scripts) })),
      };
    },
  };
}

function modelsStep(picture) {
  const { en, ...others } = texts().languages;
  const [languages, chart, ranking] = [choices("of", Object.entries(others)), h("div.chart"), h("div.ranking")];
  const chosenLanguage = h("span.only-saved");
  const ratioOf = ({ tokens }, code) => tokens[code] / tokens.en;
  const top = Math.max(...DATA.models.flatMap((model) => Object.keys(others).map((code) => ratioOf(model, code))));
  const choose = (name) => change({ model: name === state.model ? "" : name });
  const credit = say("ntrex_note", { sentences: DATA.sentences });
  picture.append(panel("plot", [word("models_axis"), chosenLanguage, languages], chart), ranking, h("p.credit.only-saved", ...credit));
  return {
    refresh() {
      languages.refresh();
      const models = DATA.models.map((model) => ({ ...model, size: model.vocab_size, ratio: ratioOf(model, state.of) })).sort((a, b) => b.ratio - a.ratio);
      const [most, least, chosen] = [models[0], models.at(-1), models.find(({ name }) => name === state.model)];
      for (const model of models) model.tone = chosen ? (model === chosen ? "ours" : "english") : model === most ? "hangul" : model === least ? "ours" : "plain";
      const focused = ranking.contains(document.activeElement) && document.activeElement.value;
      ranking.replaceChildren(
        ...models.map(({ name, ratio, tone }) => {
          const row = Object.assign(button(h("span", name), () => choose(name)), { value: name, ariaPressed: name === state.model });
          row.append(h("div", bar(ratio / top, tone)), bold(times(ratio), tone));
          return row;
        }),
      );
      [...ranking.children].find((row) => row.value === focused)?.focus();
      const language = (chosenLanguage.textContent = others[state.of]);
      const minimind = models.find(({ name }) => name === DATA.models[0].name);
      const ends = { most: most.name, high: bold(most.ratio.toFixed(2), "hangul"), least: least.name, low: bold(least.ratio.toFixed(2), "ours") };
      const one = chosen && { ...chosen, count: chosen.tokens[state.of], english: chosen.tokens.en, ratio: bold(chosen.ratio.toFixed(2), "ours") };
      return {
        lead: chosen ? say("models_chosen", { language, ...one }) : say("models_lead", { language, ...ends }),
        note: [...credit, " ", word("models_note")],
        draw: () => scatter(chart, [...new Set([chosen ?? most, least, minimind, ...models])], choose),
      };
    },
  };
}

function bpeStep(picture) {
  const [examples, holder] = [choices("example", Object.entries(texts().examples)), h("div.player")];
  const position = { speed: 1, onStep: (merge) => merge === state.merge || change({ merge }) };
  let player;
  holder.dataset.steps = "";
  picture.append(examples, holder);
  return {
    stepBy(direction) {
      const before = state.merge;
      player.stepBy(direction);
      return state.merge !== before;
    },
    refresh() {
      const recording = DATA.recordings[state.example];
      const { lengths } = recording.replay;
      if (player && player.example !== state.example) state.merge = 0;
      state.merge = Math.min(state.merge, lengths.length - 1);
      examples.refresh();
      const counts = { bytes: bold(lengths[0]), merges: recording.repeated, tokens: bold(lengths[recording.repeated], "ours") };
      return {
        lead: say("bpe_lead", counts),
        note: say("bpe_note"),
        draw(resized) {
          if (player?.example === state.example && position.step === state.merge && !resized) return;
          position.step = state.merge;
          player = Object.assign(window.mmkitPlayer({ ...recording, words: { ...texts().bpe, next: word("merge"), once: word("no_repeats") } }, position), { example: state.example });
          unsaved(player.querySelector(".bpe-controls"));
          holder.replaceChildren(player);
          player.start();
          if (isWide()) player.querySelector(".bpe-text").fit();
        },
      };
    },
  };
}

function sizeStep(picture) {
  const span = Math.log(LARGEST / SMALLEST) || 1;
  const stops = [SMALLEST, ...SIZE_STOPS.filter((size) => size > SMALLEST && size < LARGEST), LARGEST];
  const slider = Object.assign(h("input"), { type: "range", min: 0, max: SLIDER_STEPS, ariaLabel: word("size") });
  const exact = Object.assign(h("input"), { inputMode: "numeric" });
  Object.assign(slider.dataset, { steps: "", unsaved: "" });
  slider.oninput = () => {
    const size = Math.round(SMALLEST * Math.exp((span * slider.value) / SLIDER_STEPS));
    change({ size: stops.find((stop) => Math.abs(Math.log(stop / size)) < span / 150) ?? size });
  };
  exact.onchange = () => change({ size: READERS.size(exact.value) ?? state.size });
  const [box, tokens, count] = [textBox("text", word("type_here")), h("div.tokens"), h("span")];
  const [gain, cost, rate, shares] = [h("div.chart"), h("div.chart"), h("span"), h("span.keys")];
  picture.append(
    h("div.slider", h("label", word("size"), exact), slider),
    panel("sentence", [word("size_sentence"), count], box, tokens),
    panel("gain", [word("size_gain"), rate], gain),
    panel("cost", [word("size_cost")], cost),
  );
  const { beside, ranOut, isCut } = DATA.curve;
  const [last, level] = [beside.at(-1)?.[0] ?? Math.max(LARGEST, 4096), DATA.borrowed.rate];
  const highest = Math.max(rateAt(LARGEST), level, beside.at(-1)?.[1] ?? 0);
  const gains = [
    { points: [[SMALLEST, level], [last, level]], tone: "borrowed", dashed: true, label: `${DATA.borrowed.title} ${level.toFixed(2)}`, below: true },
    ...(beside.length ? [{ points: beside, tone: "beside", dashed: true, label: plainly("size_beside", { rate: beside.at(-1)[1].toFixed(2) }) }] : []),
    { points: sampled(rateAt, LARGEST), tone: "ours", at: rateAt },
  ];
  const costs = Object.entries({ small: SMALL_NETWORK, large: LARGE_NETWORK }).map(([tone, network]) => {
    const at = (size) => shareAt(network, size);
    return { points: sampled(at, last), tone, at, label: word(`model_${tone}`) };
  });
  cost.previousSibling.append(shares);
  return {
    stepBy(direction) {
      const size = direction > 0 ? stops.find((stop) => stop > state.size) : stops.findLast((stop) => stop < state.size);
      if (size) change({ size });
      return Boolean(size);
    },
    refresh() {
      const { size } = state;
      const row = ourRow();
      slider.value = (SLIDER_STEPS * Math.log(size / SMALLEST)) / span;
      slider.style.setProperty("--filled", percent(slider.value / SLIDER_STEPS));
      exact.value = slider.ariaValueText = whole(size);
      box.refresh();
      const figures = () => ({ rate: bold(rateAt(size).toFixed(2), "ours"), ...Object.fromEntries(costs.map(({ tone, at }) => [tone, bold(percent(at(size)), tone)])) });
      count.replaceChildren(bold(row.count, "ours"));
      rate.replaceChildren(figures().rate);
      shares.replaceChildren(figures().small, figures().large);
      const stopped = ranOut ? [...say(isCut ? "size_cut" : "size_ran_out", { size: LARGEST }), " ", beside.length ? word("size_further") : "", " "] : [];
      const millions = (network) => (network.body / 1e6).toFixed(1);
      return {
        lead: say("size_lead", { size, ...figures() }),
        note: [...stopped, ...say("size_note", { corpus: texts().corpus, small: millions(SMALL_NETWORK), large: millions(LARGE_NETWORK) })],
        warning: texts().overlap,
        draw() {
          // The type is fitted to the smallest vocabulary's split, so that it keeps its size while the slider moves.
          drawTokens(tokens, [row], { fitted: [rowOf(ours, SMALLEST, { name: row.name })] });
          const step = highest > 5 ? 2 : 1;
          const ticks = Array.from({ length: Math.floor((1.2 * highest) / step) + 1 }, (_, at) => at * step);
          sizeChart(gain, gains, { sizes: [256, last], top: 1.2 * highest, ticks, format: String });
          sizeChart(cost, costs, { sizes: [256, last], top: 1.05, ticks: [0, 0.5, 1], format: (tick) => `${100 * tick}%` });
        },
      };
    },
  };
}

/** Each question's sentences by name, the figures that fill them, and which of its three options is right. */
function questions() {
  const [korean, english] = THANKS.map((text) => borrowed.encode(text).length);
  const to = Math.min(8192, LARGEST);
  const from = Math.max(Math.floor(to / 2), SMALLEST);
  const [saved, share] = [1 - heldOutTokens[to] / heldOutTokens[from], shareAt(SMALL_NETWORK, LARGE_VOCABULARY)];
  const large = percent(shareAt(LARGE_NETWORK, LARGE_VOCABULARY));
  const words = { name: DATA.borrowed.title, first: THANKS[0], second: THANKS[1], korean: bold(korean), english: bold(english) };
  return [
    { name: "length", values: words, right: 1 + Math.sign(english - korean) },
    { name: "gain", values: { from, to, saved: bold(percent(saved)) }, right: (saved >= 0.2) + (saved >= 0.4) },
    { name: "cost", values: { size: LARGE_VOCABULARY, share: bold(percent(share)), large }, right: (share >= 0.1) + (share >= 0.5) },
  ];
}

function takeawayStep(picture) {
  // `state.answers` has a character for each question: the option that was chosen, "x" if shown unasked, or "-".
  const answer = (at, mark) => change({ answers: [...state.answers].with(at, mark).join("") });
  const cards = questions().map(({ name, values, right }, at) => {
    const options = word(`quiz_${name}_options`).split("|").map((label, option) => button(label, () => answer(at, state.answers[at] === `${option}` ? "-" : `${option}`)));
    const result = Object.assign(h("div.answer"), { ariaLive: "polite" });
    const refresh = () => {
      const shown = state.answers[at] !== "-" || isPrinting();
      options.forEach((each, option) => {
        each.ariaPressed = state.answers[at] === `${option}`;
        each.className = !shown ? "" : option === right ? "right" : "wrong";
      });
      result.replaceChildren(...(shown ? [h("p", ...say(`quiz_${name}_answer`, values)), h("strong", word(`quiz_${name}_point`))] : [h("small", word("quiz_guess"))]));
    };
    return Object.assign(h("div.panel.question", h("p", ...say(`quiz_${name}`, values)), h("div.options", ...options), result), { refresh });
  });
  // In the app, the frame says where the lab is. A file on its own can only say how to start it.
  const lab = window.frameElement?.dataset.lab;
  const onward = lab ? [Object.assign(h("a", word("lab_open")), { href: lab, target: "_top" })] : say("lab_start", { command: h("code", "mm app") });
  picture.append(...cards, h("p.onward", h("span", word("lab_next")), h("span", ...onward)));
  return {
    stepBy(direction) {
      const next = direction > 0 ? state.answers.indexOf("-") : -1;
      if (next >= 0) answer(next, "x");
      return next >= 0;
    },
    refresh() {
      for (const card of cards) card.refresh();
      const rates = { theirs: bold(DATA.borrowed.rate.toFixed(2), "borrowed"), ours: bold(rateAt(USUAL.size).toFixed(2), "ours") };
      return {
        lead: say("takeaway_lead", { name: DATA.borrowed.title, their_size: borrowed.spec.size, size: USUAL.size, ...rates }),
        note: [texts().credits[0]],
        warning: texts().overlap,
      };
    },
  };
}

const STEPS = { split: splitStep, why: whyStep, models: modelsStep, bpe: bpeStep, size: sizeStep, takeaway: takeawayStep };
