// The size slider, and its marker on the page's Plotly figures. Every figure shown comes from Python;
// this file only turns a position into a size, and a point into pixels.

const TICK_MS = 200;
const LOST_MS = 1000; // an answer that takes longer is not waited for
const MAGNET_PX = 4;
const sliders = new WeakMap();

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const grouped = (size) => size.toLocaleString("en-US");

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// Redrawing a figure takes longer than a slider step may, so the marker lies over it instead.
function placeMarkers(markers) {
  for (const { chart, x, y, text } of markers) {
    const plot = document.querySelector(`.st-key-${chart} .js-plotly-plot`);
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
    marker.dataset.size = x;
    if (marker.lastChild.textContent !== text) marker.lastChild.textContent = text;
  }
}

class Slider {
  constructor(root) {
    this.root = root;
    this.track = root.querySelector("[role=slider]");
    this.box = root.querySelector("input");
    this.turn = Date.now(); // above any turn of an earlier visit to the page
    this.track.onpointerdown = (event) => {
      this.track.setPointerCapture(event.pointerId);
      this.move(this.sizeAt(event.clientX));
    };
    this.track.onpointermove = (event) => {
      if (this.track.hasPointerCapture(event.pointerId)) this.move(this.sizeAt(event.clientX));
    };
    this.track.onkeydown = (event) => {
      const size = this.sizeAfter(event);
      if (size === undefined) return;
      event.preventDefault();
      this.move(clamp(size, this.data.smallest, this.data.largest));
    };
    this.box.onfocus = () => this.box.select();
    this.box.oninput = () => (this.typing = true);
    this.box.onchange = this.box.onblur = () => {
      if (!this.typing) return;
      this.typing = false;
      const digits = this.box.value.normalize("NFKC").replace(/[\s,]/g, "");
      // Python answers a size that is out of range with the nearest one, and says why.
      if (/^\d{1,9}$/.test(digits)) this.move(Number(digits));
      else this.draw();
    };
    this.path = location.pathname;
    this.watch = setInterval(() => this.tick(), TICK_MS);
  }

  tick() {
    placeMarkers(this.data.markers); // a figure may be drawn after the slider, or again on a resize
    const [url, size] = [new URL(location.href), String(this.data.size)];
    // Only at rest, since a browser allows a page only so many changes of address.
    const resting = size === this.lastTick && this.data.chosen && url.pathname === this.path;
    this.lastTick = size;
    if (!resting || url.searchParams.get("size") === size) return;
    url.searchParams.set("size", size);
    history.replaceState(history.state, "", url);
  }

  update(data, send) {
    const [offered, scale] = [JSON.stringify(data), JSON.stringify([data.stops, data.labels])];
    this.send = send;
    if (offered === this.offered && this.size !== data.size) return; // a repeat, older than the steps since
    Object.assign(this, { data, offered });
    if (scale !== this.scale) this.drawScale();
    this.scale = scale;
    if (data.turn === this.turn) this.askNext();
    const late = data.turn !== null && data.turn !== this.turn && this.size !== undefined;
    if (!this.waiting && !this.stepping && !late) this.size = data.size;
    this.draw();
    this.show(data);
  }

  show({ size, markers, texts, split }) {
    for (const [selector, values] of Object.entries(texts)) {
      document.querySelectorAll(selector).forEach((found, at) => (found.textContent = values[at]));
    }
    if (split) window.mmkitLinks?.get(this.data.sentenceKey)?.paint?.(split);
    this.data = { ...this.data, size, markers };
    this.root.dataset.size = size;
    placeMarkers(markers);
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
    const round = Number((smallest * (largest / smallest) ** across).toPrecision(3));
    return stop?.size ?? clamp(round, smallest, largest);
  }

  sizeAfter({ key, shiftKey }) {
    const { smallest, largest, stops } = this.data;
    const step = shiftKey ? 1 : Math.round(this.size / 40);
    return {
      ArrowRight: this.size + step,
      ArrowUp: this.size + step,
      ArrowLeft: this.size - step,
      ArrowDown: this.size - step,
      PageUp: stops.find(({ size }) => size > this.size)?.size,
      PageDown: stops.findLast(({ size }) => size < this.size)?.size,
      Home: smallest,
      End: largest,
    }[key];
  }

  // One question at a time, always the latest: a queue of sizes would trail behind the hand.
  move(size) {
    this.unsent ||= size !== this.size;
    this.size = size;
    this.draw();
    if (!this.waiting && !this.stepping) this.step();
  }

  // A rerun would render the whole app again, so a step is a plain request. What that refuses, a rerun explains.
  async step() {
    this.stepping = true;
    while (this.unsent && this.data.url) {
      this.unsent = false;
      const response = await fetch(this.data.url, { method: "POST", body: this.size }).catch(() => null);
      if (!response?.ok) {
        this.unsent = true;
        break;
      }
      this.show(await response.json());
      this.data.chosen = true;
    }
    this.stepping = false;
    this.askNext();
  }

  askNext() {
    clearTimeout(this.waiting);
    this.waiting = this.unsent && setTimeout(() => this.askNext(), LOST_MS);
    if (this.unsent) this.send("move", { size: this.size, turn: ++this.turn });
    this.unsent = false;
  }

  draw() {
    this.root.style.setProperty("--at", this.position(this.size));
    this.track.ariaValueNow = this.size;
    if (!this.typing) this.box.value = grouped(this.size);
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
  }

  stop() {
    clearInterval(this.watch);
    clearTimeout(this.waiting);
  }
}

export default function ({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".size-slider");
  if (!sliders.has(root)) sliders.set(root, new Slider(root));
  sliders.get(root).update(data, setStateValue);
  return () => {
    sliders.get(root)?.stop();
    sliders.delete(root);
  };
}
