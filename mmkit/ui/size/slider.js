// The size slider, and its marker on the page's Plotly figures. Every figure shown comes from Python.
// This file only turns a position into a size, and a point into pixels.

const shared = (name) => import(new URL(`_shared/${name}`, location.href));
const [url, keys] = await Promise.all([shared("url.js"), shared("keys.js")]);

const TICK_MS = 200;
const MAGNET_PX = 4;
const FINE_STEP = 0.025;
const sliders = new WeakMap();

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const isPresenting = () => "presenting" in document.documentElement.dataset;

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// Redrawing a figure takes longer than a slider step may, so the marker lies over it instead.
function placeMarkers(markers) {
  for (const { chart, x, y, text, colour } of markers) {
    const plot = document.querySelector(`${chart} .js-plotly-plot`);
    const area = plot?.querySelector(".nsewdrag")?.getBoundingClientRect();
    if (!area?.width) continue;
    const marker = plot.querySelector(".size-marker") ?? plot.appendChild(element("div", "size-marker"));
    if (!marker.firstChild) marker.append(element("i", ""), element("b", ""));
    const share = (value, [low, high]) => (value - low) / (high - low);
    const across = share(Math.log10(x), plot.layout.xaxis.range);
    const frame = plot.getBoundingClientRect();
    marker.style.left = `${area.left - frame.left + across * area.width}px`;
    marker.style.top = `${area.top - frame.top}px`;
    marker.style.height = `${area.height}px`;
    marker.style.setProperty("--up", `${100 * share(y, plot.layout.yaxis.range)}%`);
    marker.style.setProperty("--across", across);
    marker.style.setProperty("--colour", colour);
    marker.dataset.size = x;
    if (marker.lastChild.textContent !== text) marker.lastChild.textContent = text;
  }
}

class Slider {
  constructor(root) {
    this.root = root;
    this.track = root.querySelector("[role=slider]");
    this.box = root.querySelector("input");
    this.unsent = null; // the newest size or typed text that Python has not been asked for yet
    this.track.onpointerdown = (event) => {
      this.track.setPointerCapture(event.pointerId);
      this.move(this.sizeAt(event.clientX));
    };
    this.track.onpointermove = (event) => {
      if (this.track.hasPointerCapture(event.pointerId)) this.move(this.sizeAt(event.clientX));
    };
    this.track.onkeydown = (event) => {
      const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
      const end = { Home: this.data.smallest, End: this.data.largest }[event.key];
      if (!direction && !end) return;
      event.preventDefault();
      this.move(end ?? this.sizeAfter(direction, event));
    };
    keys.onStep(root, (direction, event) => this.move(this.sizeAfter(direction, event)));
    this.box.onfocus = () => this.box.select();
    this.box.oninput = () => (this.typing = true);
    this.box.onkeydown = (event) => event.key === "Enter" && !event.isComposing && this.track.focus();
    this.box.onblur = () => {
      if (!this.typing) return;
      this.typing = false;
      this.ask(this.box.value); // Python reads "2k", and says why it shows another size than the typed one
    };
    // A figure may be drawn after the slider, or again when the window changes.
    this.watch = setInterval(() => placeMarkers(this.markers), TICK_MS);
  }

  /** Take what a run of the script drew. */
  update(data, send) {
    const scale = JSON.stringify([data.stops, data.labels]);
    const isNew = data.arrivals !== this.data?.arrivals || data.url !== this.data.url || this.askedByRerun;
    Object.assign(this, { data, send, askedByRerun: false });
    if (scale !== this.scale) this.drawScale();
    // The three columns also save as one picture, with the markers in it.
    const stage = document.querySelector(":area(size-stage)");
    stage?.toggleAttribute("data-figure", true);
    stage?.querySelector(".tv-box")?.toggleAttribute("data-unsaved", true);
    stage?.style.setProperty("--all-three", JSON.stringify(data.labels.stage));
    this.scale = scale;
    if (isNew || data.frame.size === this.size) this.show(data.frame);
    else this.ask(this.size); // the slider has moved since that run began
  }

  show({ size, markers, texts, split, remark }) {
    for (const [selector, text] of Object.entries(texts)) document.querySelector(selector)?.replaceChildren(text);
    window.mmkitLinks?.get(this.data.sentenceKey)?.paint?.(split);
    this.root.querySelector("[role=status]").textContent = remark;
    this.root.dataset.size = size;
    placeMarkers((this.markers = markers));
    if (this.unsent === null) this.draw(size);
    if (this.moved) url.put("size", size);
  }

  position(size) {
    const { smallest, largest } = this.data;
    return clamp(Math.log(size / smallest) / (Math.log(largest / smallest) || 1), 0, 1);
  }

  sizeAt(clientX) {
    const { smallest, largest, stops } = this.data;
    const { left, width } = this.track.getBoundingClientRect();
    const across = clamp((clientX - left) / width, 0, 1);
    const stop = stops.find(({ size }) => Math.abs(this.position(size) - across) * width <= MAGNET_PX);
    return stop?.size ?? Number((smallest * (largest / smallest) ** across).toPrecision(3));
  }

  /** Some clickers send arrow keys, so on a projector those also jump from mark to mark. */
  sizeAfter(direction, { key, shiftKey }) {
    if (shiftKey) return this.size + direction;
    if (key.startsWith("Arrow") && !isPresenting()) return this.size + direction * Math.round(this.size * FINE_STEP);
    const marks = this.data.stops.map(({ size }) => size);
    return (direction > 0 ? marks.find((at) => at > this.size) : marks.findLast((at) => at < this.size)) ?? this.size;
  }

  move(wanted) {
    const size = clamp(wanted, this.data.smallest, this.data.largest);
    if (size === this.size) return;
    this.draw(size);
    this.ask(size);
  }

  /** One request at a time, always for the newest size: a queue of sizes would trail behind the hand. */
  async ask(text) {
    this.unsent = this.root.dataset.asked = String(text);
    this.moved = true;
    if (this.asking) return;
    this.asking = true;
    while (this.unsent !== null) {
      const body = this.unsent;
      this.unsent = null;
      const response = await fetch(this.data.url, { method: "POST", body }).catch(() => null);
      const frame = response?.ok && (await response.json().catch(() => null));
      if (!this.root.isConnected) break;
      if (frame) this.show(frame);
      else this.send("move", { text: body, at: (this.askedByRerun = Date.now()) });
    }
    this.asking = false;
  }

  draw(size) {
    this.size = size;
    this.root.dataset.asked = size;
    this.root.style.setProperty("--at", this.position(size));
    this.track.ariaValueNow = size;
    if (!this.typing) this.box.value = size.toLocaleString("en-US");
  }

  drawScale() {
    const { smallest, largest, stops, labels } = this.data;
    Object.assign(this.track, { ariaValueMin: smallest, ariaValueMax: largest, ariaLabel: labels.slider });
    this.root.querySelector("label span").textContent = labels.box;
    this.root.querySelector("label").title = labels.keys;
    const buttons = stops.map(({ size, kind, text }) => {
      const button = element("button", `size-stop size-${kind}`, text);
      button.style.setProperty("--stop", this.position(size));
      button.tabIndex = -1; // Page Up and Page Down reach them
      button.onclick = () => this.move(size);
      return button;
    });
    this.root.querySelector(".size-stops").replaceChildren(...buttons);
    // The marks change when another model is picked. Its select box would keep the clicker's keys to itself.
    if (isPresenting() && document.activeElement.role === "combobox") this.track.focus({ preventScroll: true });
  }
}

export default function ({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".size-slider");
  if (!sliders.has(root)) sliders.set(root, new Slider(root));
  sliders.get(root).update(data, setStateValue);
  return () => {
    clearInterval(sliders.get(root)?.watch);
    sliders.delete(root);
  };
}
