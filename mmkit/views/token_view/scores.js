// What stands around the rows: the headline, the notices, each tokenizer's count, and the legend.

const MARKS = ["special", "unknown", "changed", "dropped", "broken"];

/** Fills a part of the view, unless it already shows this. */
function refill(part, content, build) {
  const signature = JSON.stringify(content);
  if (part.signature !== signature) part.replaceChildren(...build(content));
  part.signature = signature;
}

function drawFrame(view) {
  const { rows, options, words, headline, notices } = view.data;
  for (const name of ["compact", "fit", "stage", "ids", "whitespace"]) view.root.classList.toggle(`tv-${name}`, Boolean(options[name]));
  refill(view.headline, headline, (text) => (text ? [text] : []));
  refill(view.notices, notices, (texts) => texts.map((text) => element("p", "", text)));
  const most = Math.max(1, ...rows.map((row) => row.count));
  refill(view.scores, [options.scores && rows.map((row) => [row.name, row.title]), words.copy], ([names]) =>
    (names || []).map((_, rowIndex) => scoreCard(view, rowIndex)),
  );
  [...view.scores.children].forEach((card, rowIndex) => fillScore(card, rows[rowIndex], most, words));
  const marks = MARKS.filter((mark) => rows.some((row) => Object.values(row.marks).includes(mark)));
  const kinds = [
    ...(rows.some((row) => row.spans.some((span) => span.exact)) ? ["part"] : []),
    ...marks,
    ...(rows.some((row) => row.counted) ? ["counted", "ignored"] : []),
  ];
  const entries = options.scores && view.chars.length ? [...kinds, "hint"] : marks;
  refill(view.legend, entries.map((kind) => [kind, words[kind]]), (pairs) =>
    pairs.map(([kind, text]) => element("span", `tv-key-${kind}`, text)),
  );
}

function scoreCard(view, rowIndex) {
  const row = view.data.rows[rowIndex];
  const button = element("button", "", view.data.words.copy);
  button.onclick = async () => {
    await copy(view.data.rows[rowIndex].ids.join(", "), button);
    button.textContent = view.data.words.copied;
    setTimeout(() => (button.textContent = view.data.words.copy), 1500);
  };
  const title = Object.assign(element("span", "", shortName(row)), { title: row.title ?? row.name });
  const figures = element("div", "tv-figures", element("b"), element("span"));
  const header = element("header", "", element("i", "", letterOf(rowIndex)), title, button);
  return element("div", "tv-score", header, figures, element("div", "tv-bar"), element("footer"));
}

function fillScore(card, row, most, words) {
  const [, figures, bar, footer] = card.children;
  card.style.setProperty("--colour", row.colour);
  card.classList.toggle("tv-lossy", row.damage.length > 0);
  [figures.firstChild.textContent, figures.lastChild.textContent] = [row.countLabel, row.rate];
  bar.style.width = `${(100 * row.count) / most}%`;
  footer.title = footer.textContent = [row.fewest && `✓ ${words.fewest}`, ...row.damage, row.loss].filter(Boolean).join(" · ");
}

async function copy(text, button) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A room is served over plain HTTP, where there is no clipboard object.
  const area = button.parentElement.appendChild(element("textarea", "", text));
  area.select();
  document.execCommand("copy");
  area.remove();
  button.focus();
}

