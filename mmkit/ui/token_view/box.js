// A text area that reports every step of an IME. The browser owns the text: Python's copy is always a little
// behind, and writing it back would double or drop the syllable being composed.

const held = (window.mmkitBoxes ??= heldAcrossReloads()); // by key, so that the text outlives a page switch
const links = (window.mmkitLinks ??= new Map()); // by key: what a box and the view that it paints share
const MAX_QUERY_BYTES = 4000; // proxies refuse long request lines; longer text goes after the "#"
const MAX_FRAGMENT_BYTES = 500_000; // browsers refuse an address not far above this
const ADDRESS_EVERY_MS = 400; // Safari allows about three history changes a second
const CHARS_PER_REST_MS = 100; // a long text is sent less often, since each sending is counted whole

export default function ({ parentElement, data, setStateValue }) {
  const box = parentElement.querySelector(".tv-box") ?? build(parentElement);
  const [label, area, warning] = [box.querySelector("span"), box.querySelector("textarea"), box.querySelector("p")];
  label.textContent = data.label;
  warning.textContent = data.tooLong;
  area.rows = data.rows;
  area.style.setProperty("--rows", data.rows);

  const link = links.get(data.key) ?? links.set(data.key, { text: null }).get(data.key);

  function send() {
    const text = area.value;
    warning.hidden = text.length <= data.maxChars || [...text].length <= data.maxChars;
    if (box.resting || !warning.hidden || text === box.sent) return;
    box.sent = text;
    // The time makes each sending a change, which is what starts a rerun.
    setStateValue("typed", { text, revision: box.revision, at: Date.now(), viewLoaded: "mmkitTokenView" in window });
    if (text.length < 10 * CHARS_PER_REST_MS) return;
    box.resting = setTimeout(() => {
      box.resting = null;
      if (box.isConnected) area.oninput();
    }, text.length / CHARS_PER_REST_MS);
  }

  area.oninput = () => {
    held.set(data.key, { text: area.value, revision: box.revision });
    const live = data.live && link.paint && box.failedUrl !== data.live.url && area.value.length <= data.live.maxChars;
    link.text = live ? area.value.toWellFormed() : null;
    if (!live) return send();
    warning.hidden = true;
    box.painted = false;
    paintLive();
  };
  // Nothing is sent on blur: Streamlit would fold the tap that took the focus into a rerun of this fragment alone.
  link.repaint = area.oninput;

  /** One request at a time, always for the newest text, so that answers cannot overtake one another. */
  async function paintLive() {
    if (box.asking) return;
    box.asking = true;
    try {
      while (!box.painted && link.text !== null) {
        box.painted = true;
        const response = await fetch(data.live.url, { method: "POST", body: link.text });
        if (!response.ok) throw new Error(response.statusText);
        const json = await response.text();
        if (link.text === null) break;
        box.sent = null; // the view no longer shows what the script last drew
        link.paint?.(json);
      }
    } catch {
      [box.failedUrl, box.sent] = [data.live.url, null];
      area.oninput();
    }
    box.asking = false;
  }

  if (!(box.revision >= data.revision)) {
    const own = held.get(data.key) ?? fromFragment(data);
    const start = own?.revision >= data.revision ? own : { text: data.seed, revision: data.revision };
    [area.value, box.revision, box.sent] = [start.text, start.revision, data.seed];
    area.oninput();
  }

  if (data.address) {
    const path = location.pathname;
    // Polled, also while the page shows no box, because Streamlit rewrites the address with its own old copy.
    link.poll ??= setInterval(() => {
      if (location.pathname === path) showInAddress(link, held.get(data.key).text, data.address);
    }, ADDRESS_EVERY_MS);
  }
}

/** The address holds only one box's text, a moment late. A link that is followed still starts from its own text. */
function heldAcrossReloads() {
  addEventListener("pagehide", () => {
    sessionStorage.mmkitBoxes = JSON.stringify([...window.mmkitBoxes].map(([key, { text }]) => [key, text]));
  });
  const reloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
  try {
    const texts = reloaded ? JSON.parse(sessionStorage.mmkitBoxes) : [];
    return new Map(texts.map(([key, text]) => [key, { text, revision: 0 }]));
  } catch {
    return new Map(); // nothing was stored, or storage is switched off
  }
}

function build(parent) {
  const box = Object.assign(document.createElement("div"), { className: "tv-box" });
  const label = box.appendChild(document.createElement("label"));
  const area = Object.assign(document.createElement("textarea"), { spellcheck: false, autocapitalize: "off" });
  label.append(document.createElement("span"), area);
  box.append(Object.assign(document.createElement("p"), { role: "alert", hidden: true }));
  return parent.appendChild(box);
}

function fromFragment({ address }) {
  const text = address && new URLSearchParams(location.hash.slice(1)).get(address.name);
  return text ? { text, revision: 0 } : null;
}

function showInAddress(link, text, { name, usual }) {
  if (link.shown?.text === text && link.shown.href === location.href) return;
  const url = new URL(location.href);
  const encoded = new URLSearchParams({ [name]: text }).toString();
  url.searchParams.delete(name);
  url.hash = encoded.length > MAX_QUERY_BYTES && encoded.length <= MAX_FRAGMENT_BYTES ? encoded : "";
  if (text !== usual && encoded.length <= MAX_QUERY_BYTES) url.searchParams.set(name, text);
  if (url.href !== location.href) history.replaceState(history.state, "", url);
  link.shown = { text, href: location.href };
}
