
// The lesson's charts. Each is drawn in pixels, for the room that its box has now.

const remPx = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

// These are attributes and not styles, so that a saved picture keeps them.
const PEN = { "stroke-linecap": "round", "stroke-linejoin": "round", "paint-order": "stroke" };

function shape(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries({ ...attributes, class: classes.join(" ") })) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

/** Fills `box` with axes whose sizes run on a logarithmic scale. Returns the picture and its two scales. */
function axes(box, { sizes, sizeTicks, top, ticks, format, bottom = 0, along = (value) => value }) {
  const [width, height, rem] = [box.clientWidth, box.clientHeight, remPx()];
  const [left, right, ceiling, floor] = [2.4 * rem, width - 1.5 * rem, 0.5 * rem, height - 2.3 * rem];
  const x = (size) => left + ((right - left) * Math.log(size / sizes[0])) / Math.log(sizes[1] / sizes[0]);
  const y = (value) => floor - ((floor - ceiling) * (along(value) - along(bottom))) / (along(top) - along(bottom));
  const picture = shape("svg", { width, height, ...PEN, role: "img", "aria-label": box.previousSibling?.textContent ?? "" });
  for (const tick of ticks) {
    picture.append(shape("line.grid", { x1: left, x2: right, y1: y(tick), y2: y(tick) }));
    picture.append(shape("text.tick", { x: left - 0.4 * rem, y: y(tick) + 0.25 * rem, "text-anchor": "end" }, format(tick)));
  }
  for (const size of sizeTicks.filter((tick) => tick >= sizes[0] && tick <= sizes[1])) {
    picture.append(shape("text.tick", { x: x(size), y: floor + rem, "text-anchor": "middle" }, whole(size)));
  }
  picture.append(shape("text.tick", { x: (left + right) / 2, y: height - 0.3 * rem, "text-anchor": "middle" }, word("size")));
  box.replaceChildren(picture);
  return { picture, x, y, rem, left, right, floor, ceiling };
}

/** Curves over the vocabulary's size. Each is { points, tone, dashed }; one with `at` gets a dot at the chosen size. */
function sizeChart(box, curves, scale) {
  const { picture, x, y, rem, floor, ceiling } = axes(box, { ...scale, sizeTicks: [256, 1024, 4096, 16384, 65536] });
  picture.append(shape("line.cursor", { x1: x(state.size), x2: x(state.size), y1: ceiling, y2: floor }));
  for (const { points, tone, dashed } of curves) {
    const path = points.map(([size, value]) => `${x(size)},${y(value)}`).join(" ");
    picture.append(shape(`polyline.curve.${tone}${dashed ? ".dashed" : ""}`, { points: path }));
  }
  for (const { at, tone } of curves.filter((curve) => curve.at)) {
    picture.append(shape(`circle.dot.${tone}`, { cx: x(state.size), cy: y(at(state.size)), r: 0.42 * rem }));
  }
  for (const { points, tone, label, below } of curves.filter((curve) => curve.label)) {
    const [size, value] = points.at(-1);
    picture.append(shape(`text.name.${tone}`, { x: x(size), y: y(value) + (below ? 1 : -0.45) * rem, "text-anchor": "end" }, label));
  }
}

/** `at(size)` at sizes that are evenly spaced on the chart. */
function sampled(at, last) {
  const sizes = Array.from({ length: 121 }, (_, step) => Math.round(SMALLEST * (last / SMALLEST) ** (step / 120)));
  return sizes.map((size) => [size, at(size)]);
}

/** A dot for each { name, size, ratio, tone }. Each name goes where it covers nothing, the first ones first. */
function scatter(box, points, choose) {
  const ratios = points.map((point) => point.ratio);
  const [bottom, top] = [0.96 * Math.min(1, ...ratios), 1.06 * Math.max(...ratios)];
  const ticks = [1, 1.5, 2, 3, 4, 5].filter((tick) => tick <= top);
  const scale = { sizes: [5000, 600_000], sizeTicks: [10_000, 30_000, 100_000, 300_000], top, bottom, ticks, along: Math.log };
  const { picture, x, y, rem, left, right, floor } = axes(box, { ...scale, format: (tick) => plainly("times", { ratio: tick }) });
  const radius = (isWide() ? 0.36 : 0.3) * rem;
  picture.append(shape("line.level", { x1: left, x2: right, y1: y(1), y2: y(1) }));
  picture.append(shape("text.tick", { x: x(10_000), y: y(1) - 0.3 * rem }, word("as_english")));
  const taken = points.map(({ size, ratio }) => [x(size) - radius, y(ratio) - radius, 2 * radius, 2 * radius]);
  const isFree = ([a, b, w, t]) => a > left && a + w < box.clientWidth && b + t < floor && taken.every(([c, d, v, u]) => a > c + v || c > a + w || b > d + u || d > b + t);
  for (const { name, size, ratio, tone } of points) {
    const [cx, cy, label] = [x(size), y(ratio), picture.appendChild(shape(`text.name.${tone}`, {}, name))];
    const [wide, tall, gap] = [label.getComputedTextLength(), 0.7 * rem, radius + 0.25 * rem];
    const corners = [[cx + gap, cy - tall / 2], [cx - gap - wide, cy - tall / 2], [cx - wide / 2, cy + gap], [cx - wide / 2, cy - gap - tall]];
    // Beside its dot, a name takes the side on which the nearest other dot is further away.
    const room = ([a, b]) => Math.min(...points.filter((other) => other.name !== name).map((other) => Math.hypot(x(other.size) - a - wide / 2, y(other.ratio) - b - tall / 2)));
    if (room(corners[1]) > room(corners[0]) && room(corners[0]) < 3 * rem) corners.unshift(corners[1]);
    const place = corners.map((corner) => [...corner, wide, tall]).find(isFree);
    if (place) {
      taken.push(place);
      for (const [key, value] of [["x", place[0]], ["y", place[1] + 0.9 * tall]]) label.setAttribute(key, value);
    } else label.remove();
    picture.appendChild(shape(`circle.dot.${tone}`, { cx, cy, r: radius }, shape("title", {}, name))).onclick = () => choose(name);
  }
}

/** A vocabulary as a field of dots, from its tokens by script. Returns how many tokens a dot stands for. */
function dotField(box, counts) {
  const [width, height] = [box.clientWidth, box.clientHeight];
  const total = Object.values(counts).reduce((a, b) => a + b);
  const each = Math.ceil(total / 6400);
  const dots = Object.entries(counts).flatMap(([script, count]) => Array(Math.ceil(count / each)).fill(script));
  const columns = Math.ceil(Math.sqrt((dots.length * width) / height));
  const pitch = Math.min(width / columns, height / Math.ceil(dots.length / columns));
  const paths = {};
  dots.forEach((script, at) => {
    paths[script] = `${paths[script] ?? ""}M${((at % columns) + 0.5) * pitch} ${(Math.floor(at / columns) + 0.5) * pitch}h0`;
  });
  const layers = Object.entries(paths).map(([script, d]) => shape(`path.dots.${script}`, { d, "stroke-width": (script === "hangul" ? 1 : 0.7) * pitch }));
  // A few dots would be missed from the back of a room, so they get a ring.
  const few = Math.ceil(counts.hangul / each);
  if (few && few < columns / 4) layers.push(shape("rect.ring.hangul", { x: -1.5 * pitch, y: -1.5 * pitch, width: (few + 3) * pitch, height: 4 * pitch, rx: 2 * pitch }));
  box.replaceChildren(shape("svg", { width, height, ...PEN, "aria-hidden": true }, ...layers));
  return each;
}
