// The syllables on a canvas, as a grid of initials and vowels or as tiles sized by use. Both layouts are lists of
// rectangles in the unit square, so painting, pointing and the arrow keys are the same for each.

const INITIALS = [..."ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ"];
const VOWELS = [..."ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ"];
const FINALS = 28;
const [BLOCK_COLUMNS, BLOCK_ROWS] = [7, 4];
const ASPECT = 1.5; // of the canvas, as in the style sheet
const MIN_LETTER_PX = 9;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const letter = (index) => String.fromCharCode(0xac00 + index);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export default function ({ parentElement, data, setTriggerValue }) {
  const content = JSON.stringify(data);
  function pick(index, follow) {
    setTriggerValue("picked", letter(index));
    if (follow) document.querySelector(".tv-box")?.scrollIntoView({ block: "center", behavior: "smooth" });
  }
  let root = parentElement.querySelector(".hm");
  if (root?.content !== content) {
    root?.remove();
    root = Object.assign(build(data, pick), { content });
    parentElement.append(root);
  }
  // A canvas keeps its pixels, so it is painted again for a new size and for a new theme.
  const observer = new ResizeObserver(root.paint);
  observer.observe(root);
  root.ontransitionend = root.paint;
  return () => observer.disconnect();
}

function build(data, pick) {
  const tiles = data.weighted ? tilesByUse(data.uses) : tilesByJamo();
  const panels = data.maps.map((map) => panel(map, data));
  const card = Object.assign(element("div", "hm-card"), { hidden: true, role: "status" });
  const root = element("div", "hm", ...panels.map(({ figure }) => figure), card);
  let current;

  function point(tile, over) {
    current = tile;
    card.hidden = !tile;
    for (const { cursor } of panels) {
      cursor.hidden = !tile;
      if (tile) Object.assign(cursor.style, percentages(tile));
    }
    if (!tile) return;
    card.replaceChildren(...describe(tile.index, data));
    const [frame, at] = [root.getBoundingClientRect(), over.cursor.getBoundingClientRect()];
    const left = at.left + at.width / 2 - frame.left - card.offsetWidth / 2;
    const fitsBelow = at.bottom + card.offsetHeight + 20 < innerHeight;
    card.style.left = `${Math.max(0, Math.min(left, frame.width - card.offsetWidth))}px`;
    card.style.top = `${fitsBelow ? at.bottom - frame.top + 16 : at.top - frame.top - card.offsetHeight - 16}px`;
  }

  for (const over of panels) {
    const { canvas } = over;
    const under = (event) => nearest(tiles, event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight);
    canvas.onpointermove = (event) => point(under(event), over);
    canvas.onpointerleave = (event) => event.pointerType === "mouse" && point(null);
    canvas.onblur = () => point(null);
    canvas.onfocus = () => point(current ?? tiles[0], over);
    canvas.onclick = (event) => {
      point(under(event), over);
      pick(current.index, event.pointerType !== "touch"); // a tap also points, so it must not scroll away
    };
    canvas.onkeydown = (event) => {
      if (event.key === "Escape") point(null);
      if (event.key === "Enter" && current) pick(current.index, true);
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      point(neighbour(tiles, current ?? tiles[0], ...ARROWS[event.key]), over);
    };
  }
  root.paint = () => panels.forEach((each, n) => paint(each, tiles, data.maps[n].costs, data.weighted));
  return root;
}

function panel(map, { weighted, words }) {
  const canvas = Object.assign(element("canvas", ""), { tabIndex: 0, role: "img", ariaLabel: map.label });
  const cursor = Object.assign(element("i", "hm-cursor"), { hidden: true });
  const axis = (name, letters) => element("div", name, ...letters.map((each) => element("span", "", each)));
  const titles = [element("small", "hm-across", words.vowel), element("small", "hm-down", words.initial)];
  const axes = weighted ? [] : [...titles, axis("hm-vowels", VOWELS), axis("hm-initials", INITIALS)];
  const entries = map.legend.map(({ cost, name, figure }) =>
    element("li", "", swatch(cost), name, element("b", "", figure)),
  );
  const figure = element(
    "figure",
    "hm-panel",
    element("figcaption", "", element("b", "", map.name), element("span", "", map.summary)),
    element("div", "hm-plot", ...axes, element("div", "hm-canvas", canvas, cursor)),
    element("ul", "hm-legend", ...entries),
  );
  figure.dataset.tokenizer = map.name;
  figure.style.setProperty("--colour", map.colour);
  return { figure, canvas, cursor };
}

function swatch(cost, text = "") {
  const made = element("i", "hm-swatch", text);
  made.dataset.cost = Math.min(cost, 3);
  return made;
}

// The card shows the syllable and its cost under each tokenizer. On the grid, it also enlarges the syllable's block.
function describe(index, { maps, uses, weighted, costNames, words }) {
  const first = index - (index % FINALS);
  const sides = maps.map(({ name, colour, costs }) => {
    const side = element("div", "", element("small", "", name), element("b", "", costNames[costs[index]]));
    side.style.setProperty("--colour", colour);
    if (weighted) return side;
    const block = Array.from({ length: FINALS }, (_, n) => swatch(costs[first + n], letter(first + n)));
    block[index - first].classList.add("hm-current");
    side.append(element("div", "hm-block", ...block));
    return side;
  });
  const notes = [...(uses ? [`${words.uses}: ${uses[index].toLocaleString("en")}`] : []), words.search];
  const about = element("div", "", ...notes.map((note) => element("small", "", note)));
  return [element("header", "", element("strong", "", letter(index)), about), element("div", "hm-sides", ...sides)];
}

function tilesByJamo() {
  const gap = 0.8; // between blocks, in cells
  const w = 1 / (VOWELS.length * (BLOCK_COLUMNS + gap));
  const h = 1 / (INITIALS.length * (BLOCK_ROWS + gap / 2));
  return Array.from({ length: INITIALS.length * VOWELS.length * FINALS }, (_, index) => {
    const [block, final] = [Math.floor(index / FINALS), index % FINALS];
    const x = (block % VOWELS.length) / VOWELS.length + ((final % BLOCK_COLUMNS) + gap / 2) * w;
    const y = Math.floor(block / VOWELS.length) / INITIALS.length + (Math.floor(final / BLOCK_COLUMNS) + gap / 4) * h;
    return { index, x, y, w, h };
  });
}

// A squarified treemap: each strip runs along the shorter side of the free area, and grows while its tiles get squarer.
function tilesByUse(uses) {
  const total = uses.reduce((sum, count) => sum + count);
  const order = [...uses.keys()].filter((index) => uses[index]).sort((a, b) => uses[b] - uses[a]);
  const areas = order.map((index) => (uses[index] / total) * ASPECT);
  const tiles = [];
  for (let [x, y, start] = [0, 0, 0]; start < order.length; ) {
    const upright = ASPECT - x > 1 - y;
    const side = upright ? 1 - y : ASPECT - x;
    const worst = (sum, last) => Math.max((areas[start] * side ** 2) / sum ** 2, sum ** 2 / (areas[last] * side ** 2));
    let [end, sum] = [start + 1, areas[start]];
    while (end < order.length && worst(sum + areas[end], end) <= worst(sum, end - 1)) sum += areas[end++];
    const depth = sum / side;
    for (let along = 0; start < end; start++) {
      const length = areas[start] / depth;
      const [left, top, w, h] = upright ? [x, y + along, depth, length] : [x + along, y, length, depth];
      tiles.push({ index: order[start], x: left / ASPECT, y: top, w: w / ASPECT, h });
      along += length;
    }
    [x, y] = upright ? [x + depth, y] : [x, y + depth];
  }
  return tiles;
}

function nearest(tiles, x, y) {
  const away = (tile) =>
    Math.max(tile.x - x, 0, x - tile.x - tile.w) + Math.max(tile.y - y, 0, y - tile.y - tile.h);
  return tiles.reduce((best, tile) => (away(tile) < away(best) ? tile : best));
}

function neighbour(tiles, from, dx, dy) {
  const [x, y] = [from.x + (from.w * (1 + dx)) / 2, from.y + (from.h * (1 + dy)) / 2];
  const beyond = tiles.filter((tile) => dx * (tile.x + tile.w / 2 - x) + dy * (tile.y + tile.h / 2 - y) > 0);
  return beyond.length ? nearest(beyond, x, y) : from;
}

function percentages({ x, y, w, h }) {
  return { left: `${x * 100}%`, top: `${y * 100}%`, width: `${w * 100}%`, height: `${h * 100}%` };
}

function paint({ figure, canvas }, tiles, costs, lettered) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((px) => Math.round(px * devicePixelRatio));
  if (!width || !height) return; // the canvas is being removed from the page
  Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  // The legend's swatches carry the theme's colours, so the map cannot disagree with them.
  const looks = [0, 1, 2, 3].map((cost) => {
    const { backgroundColor, color, fontFamily } = getComputedStyle(figure.querySelector(`[data-cost="${cost}"]`));
    return { fill: cost ? backgroundColor : hatching(pen, color), color, fontFamily };
  });
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
  for (const tile of tiles) {
    const look = looks[Math.min(costs[tile.index], 3)];
    const [x, y] = [Math.round(tile.x * width), Math.round(tile.y * height)];
    const [w, h] = [Math.round((tile.x + tile.w) * width) - x, Math.round((tile.y + tile.h) * height) - y];
    const gap = lettered && Math.min(w, h) > 3 ? 1 : 0;
    pen.fillStyle = look.fill;
    pen.fillRect(x, y, w - gap, h - gap);
    const size = 0.66 * Math.min(w, h);
    if (!lettered || size < MIN_LETTER_PX * devicePixelRatio) continue;
    Object.assign(pen, { fillStyle: look.color, font: `600 ${size}px ${look.fontFamily}` });
    pen.fillText(letter(tile.index), x + w / 2, y + h / 2);
  }
}

function hatching(pen, colour) {
  const size = Math.max(5, Math.round(5 * devicePixelRatio));
  const patch = new OffscreenCanvas(size, size).getContext("2d");
  Object.assign(patch, { fillStyle: colour, globalAlpha: 0.3 });
  for (let n = 0; n < size; n++) patch.fillRect(n, size - 1 - n, 1, 1);
  return pen.createPattern(patch.canvas, "repeat");
}
