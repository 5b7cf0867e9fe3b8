// Saves a figure as PNG or SVG for a slide: dark on white in either theme, with its words as text.
// A Plotly figure is drawn again at a slide's size. Any other is traced, box by box, from what is on the screen.

const SLIDE = { width: 1280, height: 720 };
const SLIDE_FONT_PX = 22;
const PNG_WIDTH_PX = 2560;
const MAX_PNG_SIDE_PX = 16_000; // browsers refuse a larger canvas
const MARGIN_PX = 24;
const SLACK_PX = 8; // a box that its panel cuts off by more is left out
const [INK, GRID] = ["#1B2230", "#DDE2EB"];
// A saved file cannot use the page's web fonts, so it names those that systems have for Hangul.
const SANS = "Pretendard, 'Apple SD Gothic Neo', 'Malgun Gothic', 'Noto Sans CJK KR', 'Noto Sans KR', sans-serif";
const MONO = `Menlo, Consolas, 'DejaVu Sans Mono', ${SANS}`;
const LEFT_OUT = ".mm-save, .tv-key-hint, .tv-score button, [role=tooltip], [data-unsaved]";

const sheet = new CSSStyleSheet();
sheet.replaceSync(`
  .mm-save { position: absolute; z-index: 5; right: 0; top: calc(100% - 6px); display: flex; opacity: 0.6; }
  .mm-save:is(:hover, :focus-within) { opacity: 1; }
  .mm-save button { padding: 3px 6px; border: 0; border-radius: 6px; background: none; color: inherit; font: 600 11px/16px sans-serif; cursor: pointer; }
  .mm-save button::before { content: "↓ " attr(value) / ""; }
  .mm-save button:hover { background: color-mix(in srgb, currentColor 12%, transparent); }
  .mm-tracing::before, .mm-tracing::after { content: none !important; }
  @media print { .mm-save { display: none; } }`);
document.adoptedStyleSheets.push(sheet);

/** Give a figure its two buttons, unless it has them. `label` holds "{format}"; `name` is the file's, without a suffix. */
export function offerSaving(figure, name, label) {
  let bar = figure.querySelector(":scope > .mm-save");
  if (!bar) {
    figure.style.position = "relative";
    bar = figure.appendChild(Object.assign(document.createElement("div"), { className: "mm-save" }));
    for (const value of ["PNG", "SVG"]) bar.append(Object.assign(document.createElement("button"), { type: "button", value }));
  }
  for (const button of bar.children) {
    const title = label.replace("{format}", button.value);
    if (button.title !== title) button.title = button.ariaLabel = title;
    button.onclick = () => save(figure, `${name}.${button.value.toLowerCase()}`);
  }
}

async function save(figure, fileName) {
  const picture = figure.matches(".js-plotly-plot") ? await plotted(figure) : traced(figure);
  // XML forbids most control characters and halves of surrogate pairs.
  const xml = new XMLSerializer().serializeToString(picture).toWellFormed().replace(/[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
  const svg = new Blob(['<?xml version="1.0" encoding="UTF-8"?>\n', xml], { type: "image/svg+xml" });
  const href = URL.createObjectURL(fileName.endsWith(".png") ? await asPng(svg) : svg);
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function asPng(svg) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svg) });
  await image.decode();
  const scale = Math.min(PNG_WIDTH_PX / image.width, MAX_PNG_SIDE_PX / image.height);
  const canvas = Object.assign(document.createElement("canvas"), { width: Math.round(image.width * scale), height: Math.round(image.height * scale) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((done) => canvas.toBlob(done));
}

async function plotted(plot) {
  const { data, layout } = JSON.parse(JSON.stringify({ data: plot.data, layout: plot.layout }));
  const font = { family: SANS, size: SLIDE_FONT_PX, color: INK };
  const { colorway, colorscale } = layout.template?.layout ?? {};
  const axis = { gridcolor: GRID, zerolinecolor: GRID, automargin: true, ticklabelstandoff: 6, title: { standoff: 16 } };
  layout.template = { layout: { colorway, colorscale, xaxis: { ...axis, showgrid: false }, yaxis: axis } };
  // Each label takes the slide's type. It keeps its colour only if that stands for something.
  const enlarge = (part) => {
    for (const [key, value] of Object.entries(part)) {
      if (!value || typeof value !== "object") continue;
      if (!key.endsWith("font")) enlarge(value);
      else part[key] = typeof value.color === "string" && !isGrey(channels(value.color)) ? { color: value.color } : {};
    }
  };
  enlarge({ data, layout });
  Object.assign(layout, { font, paper_bgcolor: "#fff", plot_bgcolor: "#fff" });
  if (typeof layout.meta === "string") {
    layout.title = { text: layout.meta, x: 0, xanchor: "left", y: 0.98, yanchor: "top" };
    layout.margin = { ...layout.margin, t: (layout.margin?.t ?? 0) + 4 * SLIDE_FONT_PX };
  }
  const size = { ...SLIDE, height: Math.max(SLIDE.height, Math.round(1.4 * plot.offsetHeight)) };
  const source = await window.Plotly.toImage({ data, layout }, { format: "svg", imageDataOnly: true, ...size });
  return framed([new DOMParser().parseFromString(source, "image/svg+xml").documentElement], 0, 0, size.width, size.height);
}

/** A picture as wide as a slide, with these shapes on white and a margin around them. */
function framed(shapes, left, top, right, bottom) {
  const [x, y] = [left - MARGIN_PX, top - MARGIN_PX];
  const [width, height] = [right + MARGIN_PX - x, bottom + MARGIN_PX - y];
  const ground = node("rect", { x: x - 2, y: y - 2, width: width + 4, height: height + 4, fill: "#fff" });
  const size = { width: SLIDE.width, height: Math.round((SLIDE.width * height) / width) };
  const picture = node("svg", { ...size, viewBox: [x, y, width, height].join(" "), "font-family": SANS }, ground);
  for (const shape of shapes) picture.append(shape);
  return picture;
}

const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

/** Red, green, blue and alpha, from 0 to 255, of any CSS colour. Slide programs know only plain RGB. */
function channels(colour) {
  pixel.clearRect(0, 0, 1, 1);
  pixel.fillStyle = colour;
  pixel.fillRect(0, 0, 1, 1);
  return pixel.getImageData(0, 0, 1, 1).data;
}

const isGrey = ([red, green, blue]) => Math.max(red, green, blue) - Math.min(red, green, blue) < 40;

function node(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, typeof value === "number" ? +value.toFixed(2) : value);
  made.append(...children);
  return made;
}

function traced(figure) {
  const isDark = channels(getComputedStyle(figure).color)[1] > 128;
  /** The attributes that paint with a colour, or null if it is clear. */
  function paint(role, colour) {
    const [red, green, blue, alpha] = isDark ? lighten(channels(colour)) : channels(colour);
    return alpha ? { [role]: `rgb(${red},${green},${blue})`, [`${role}-opacity`]: alpha / 255 } : null;
  }
  figure.classList.add("mm-saving"); // a figure's style sheet may unfold it for this
  const [shapes, restore] = [[], showGeneratedContent(figure)];
  const frame = figure.getBoundingClientRect();
  let [top, right, bottom] = [frame.bottom, frame.left, frame.top]; // how far the shapes reach

  function trace(element, opacity, sight) {
    const [style, box] = [getComputedStyle(element), element.getBoundingClientRect()];
    if (element.matches(LEFT_OUT) || style.display === "none" || style.visibility === "hidden") return;
    const isScrolledOut = box.top < sight.top - SLACK_PX || box.bottom > sight.bottom + SLACK_PX;
    if (isScrolledOut && box.height && box.height < sight.bottom - sight.top) return;
    opacity *= style.opacity;
    const add = (shape, reach) => {
      shapes.push(opacity < 1 ? node("g", { opacity }, shape) : shape);
      top = Math.min(top, Math.max(reach.top, frame.top));
      [right, bottom] = [Math.max(right, reach.right), Math.max(bottom, Math.min(reach.bottom, sight.bottom))];
    };
    const place = { x: box.x, y: box.y, width: box.width, height: box.height };
    if (box.width && box.height) for (const shape of boxShapes(place, style, paint)) add(shape, box);
    if (element instanceof HTMLCanvasElement) return add(node("image", { ...place, href: canvasUrl(element, isDark), preserveAspectRatio: "none" }), box);
    if (element.matches("input") && element.type === "text") {
      const shape = textShape({ ...box.toJSON(), words: element.value }, style, paint);
      shape.removeAttribute("textLength"); // The text is narrower than its box.
      return add(shape, box);
    }
    if (element instanceof SVGElement) return add(svgCopy(element, place, paint), box);
    if (style.overflowY !== "visible") sight = { top: Math.max(sight.top, box.top), bottom: Math.min(sight.bottom, box.bottom) };
    for (const child of element.childNodes) {
      if (child instanceof Element) trace(child, opacity, sight);
      else if (child instanceof Text) for (const line of linesOf(child, style, box)) add(textShape(line, style, paint), line);
    }
  }

  try {
    trace(figure, 1, { top: -Infinity, bottom: Infinity });
  } finally {
    restore();
    figure.classList.remove("mm-saving");
  }
  return framed(shapes, frame.left, Math.min(top, bottom), right, bottom);
}

/** Turns a dark theme's RGBA values into a light theme's: dark and light change places, and hues and mid-tones stay. */
function lighten(values) {
  for (let at = 0; at < values.length; at += 4) {
    const rgb = values.subarray(at, at + 3);
    const shift = 1.13 * (255 - Math.max(...rgb) - Math.min(...rgb)); // by 1.13, the page's own ground becomes white
    if (Math.min(...rgb) < 255) rgb.set(rgb.map((value) => value + shift)); // pure white stands on a coloured ground
  }
  return values;
}

function canvasUrl(canvas, isDark) {
  const copy = Object.assign(document.createElement("canvas"), { width: canvas.width, height: canvas.height }).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const image = copy.getImageData(0, 0, canvas.width, canvas.height);
  if (isDark) lighten(image.data);
  copy.putImageData(image, 0, 0);
  return copy.canvas.toDataURL();
}

/** What ::before and ::after draw cannot be measured, so real elements stand in for them. Returns what undoes that. */
function showGeneratedContent(figure) {
  const standIns = [];
  for (const parent of figure.querySelectorAll(":not(svg, svg *)")) {
    for (const [pseudo, insert] of [["::before", "prepend"], ["::after", "append"]]) {
      const style = getComputedStyle(parent, pseudo);
      if (["none", "normal"].includes(style.content)) continue;
      const standIn = Object.assign(document.createElement("span"), { className: "mm-tracing" });
      for (const [, quoted, attribute] of style.content.matchAll(/"((?:\\.|[^"\\])*)"|attr\(([\w-]+)\)/g)) {
        standIn.append(attribute ? parent.getAttribute(attribute) : quoted.replace(/\\(.)/g, "$1"));
      }
      standIn.normalize();
      standIn.style.cssText = Array.from(style, (name) => (name === "content" ? "" : `${name}:${style.getPropertyValue(name)}`)).join(";");
      standIn.style.whiteSpace = "pre";
      standIns.push({ parent, insert, standIn });
    }
  }
  for (const { parent, insert, standIn } of standIns) {
    parent.classList.add("mm-tracing");
    parent[insert](standIn);
  }
  return () => standIns.forEach(({ parent, standIn }) => (standIn.remove(), parent.classList.remove("mm-tracing")));
}

/** An element's ground, borders and outline. */
function* boxShapes(place, style, paint) {
  const { x, y, width, height } = place;
  const rx = Math.min(parseFloat(style.borderTopLeftRadius), width / 2, height / 2);
  const fill = paint("fill", style.backgroundColor);
  if (fill) yield node("rect", { ...place, rx, ...fill });
  // A gradient here is either a bar that ends at its first stop, or hatching, which becomes a wash.
  // One with a size of its own only repeats the number beside it, and is left out.
  const [, colour, percent] = style.backgroundImage.match(/((?:rgba?|color)\([^)]*\))(?: ([\d.]+)%)?/) ?? [];
  const wash = colour && style.backgroundSize === "auto" && paint("fill", percent ? colour : `color-mix(in srgb, ${colour} 50%, transparent)`);
  if (wash) yield node("rect", { ...place, width: (width * (percent ?? 100)) / 100, rx, ...wash });
  const stroke = (edge) => {
    const thickness = style[`${edge}Style`] === "none" ? 0 : parseFloat(style[`${edge}Width`]);
    const colour = thickness && paint("stroke", style[`${edge}Color`]);
    return colour && { ...colour, "stroke-width": thickness, fill: "none" };
  };
  const sides = { Top: [x, y, x + width, y], Right: [x + width, y, x + width, y + height], Bottom: [x, y + height, x + width, y + height], Left: [x, y, x, y + height] };
  const borders = Object.keys(sides).map((side) => stroke(`border${side}`));
  for (const around of [borders.every(Boolean) && borders[1], stroke("outline")]) if (around) yield node("rect", { ...place, rx, ...around });
  for (const [at, [x1, y1, x2, y2]] of Object.values(sides).entries()) {
    if (borders[at] && !borders.every(Boolean)) yield node("line", { x1, y1, x2, y2, ...borders[at] });
  }
}

/** A text node's words, line by line as the browser wrapped them, without what its element cuts off. */
function linesOf(text, style, box) {
  const [lines, range] = [[], document.createRange()];
  if (!parseFloat(style.fontSize)) return lines;
  if (style.writingMode !== "horizontal-tb") {
    range.selectNode(text);
    return [{ ...range.getBoundingClientRect().toJSON(), words: text.data, upright: true }];
  }
  for (const { 0: char, index } of text.data.matchAll(/./gsu)) {
    range.setStart(text, index);
    range.setEnd(text, index + char.length);
    const { left, right, top, bottom, height } = range.getBoundingClientRect();
    const line = lines.at(-1);
    if (/\s/.test(char)) line && (line.words += " ");
    else if (style.overflowX === "hidden" && right > box.right + 1) break;
    else if (line && Math.abs(top - line.top) < height / 2) Object.assign(line, { words: line.words + char, right });
    else if (height) lines.push({ words: char, left, right, top, bottom });
  }
  return lines;
}

function textShape({ words, left, right, top, bottom, upright }, style, paint) {
  const size = parseFloat(style.fontSize);
  const attributes = { x: (left + right) / 2, y: (top + bottom) / 2 + 0.35 * size, "text-anchor": "middle", "font-size": size, "font-weight": style.fontWeight };
  if (style.fontFamily.includes("monospace")) attributes["font-family"] = MONO;
  if (style.textDecorationLine !== "none") attributes["text-decoration"] = style.textDecorationLine;
  // A line keeps its length, since in another font it could run into its neighbour.
  if (upright) attributes.transform = `rotate(-90 ${attributes.x} ${(top + bottom) / 2})`;
  else if ([...words.trimEnd()].length > 2) Object.assign(attributes, { textLength: right - left, lengthAdjust: "spacingAndGlyphs" });
  return node("text", { ...attributes, ...paint("fill", style.color) }, words.trimEnd());
}

/** A copy of a drawing that no longer needs the page's style sheets. */
function svgCopy(original, place, paint) {
  const copy = original.cloneNode(true);
  const copies = [...copy.querySelectorAll("*")];
  original.querySelectorAll("*").forEach((part, at) => {
    const style = getComputedStyle(part);
    copies[at].removeAttribute("style");
    for (const role of ["fill", "stroke"]) {
      const colour = (style[role] !== "none" && paint(role, style[role])) || { [role]: "none", [`${role}-opacity`]: 1 };
      Object.assign(copies[at].style, { [role]: colour[role], [`${role}Opacity`]: colour[`${role}-opacity`] * style[`${role}Opacity`] });
    }
    for (const name of ["display", "opacity", "strokeWidth", "strokeDasharray", "fontSize", "fontWeight", "textAnchor", "dominantBaseline", "vectorEffect"]) {
      copies[at].style[name] = style[name];
    }
  });
  copy.removeAttribute("style");
  for (const [name, value] of Object.entries({ ...place, overflow: "visible" })) copy.setAttribute(name, value);
  return copy;
}
