// A text area that reports every step of an IME. The browser owns the text: Python's copy is always a little
// behind, and writing it back would double or drop the syllable being composed.

const url = await import(new URL("_shared/url.js", location.href));
const held = (window.mmkitBoxes ??= typedJustBeforeReload()); // by key, so that the text outlives a page switch
const links = (window.mmkitLinks ??= new Map()); // by key: what a box and the view that it paints share
const CHARS_PER_REST_MS = 100; // a long text is sent less often, since the server tokenises all of it each time

export default function ({ parentElement, data, setStateValue }) {
  const box = parentElement.querySelector(".tv-box") ?? build(parentElement);
  const [label, area, warning] = [box.querySelector("span"), box.querySelector("textarea"), box.querySelector("p")];
  label.textContent = area.placeholder = data.label;
  warning.textContent = data.tooLong;
  area.rows = data.rows;
  area.style.setProperty("--rows", data.rows);

  const link = links.get(data.key) ?? links.set(data.key, { text: null }).get(data.key);

  function send() {
    const text = area.value;
    warning.hidden = text.length <= data.maxChars || [...text].length <= data.maxChars;
    if (box.resting || !warning.hidden || text === box.sent) return;
    box.sent = text;
    // Streamlit reruns only when a value changes, so the time is sent along.
    setStateValue("typed", { text, revision: box.revision, at: Date.now(), viewLoaded: "mmkitTokenView" in window });
    if (text.length < 10 * CHARS_PER_REST_MS) return;
    box.resting = setTimeout(() => {
      box.resting = null;
      if (box.isConnected) area.oninput();
    }, text.length / CHARS_PER_REST_MS);
  }

  area.oninput = (event) => {
    held.set(data.key, { text: area.value, revision: box.revision, at: event ? Date.now() : held.get(data.key)?.at });
    if (data.url) url.put(data.url.name, area.value.toWellFormed(), data.url.usual);
    const live = data.live && link.paint && box.failedUrl !== data.live.url && area.value.length <= data.live.maxChars;
    link.text = live ? area.value.toWellFormed() : null;
    link.caret = document.activeElement === area ? area.selectionEnd : 0;
    if (!live) return send();
    warning.hidden = true;
    box.painted = false;
    paintLive();
  };
  // Nothing is sent on blur. Streamlit would merge that rerun with the tap on another widget, and the tap would be lost.
  link.repaint = area.oninput;
  // The view scrolls to the caret at once, which spares the next keystroke the drawing of a whole screen.
  area.onselectionchange = () => {
    const hasMoved = area.selectionStart === area.selectionEnd && area.selectionEnd !== link.caret;
    if (!hasMoved || document.activeElement !== area) return;
    link.caret = area.selectionEnd;
    link.follow?.();
  };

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
    const own = held.get(data.key);
    const start = own?.revision >= data.revision ? own : { text: data.seed, revision: data.revision };
    [area.value, box.revision, box.sent] = [start.text, start.revision, data.seed];
    area.oninput();
  }
}

/** The URL follows a keystroke a moment late, so a reload within that moment would lose the keystroke. */
function typedJustBeforeReload() {
  addEventListener("pagehide", () => {
    const recent = [...window.mmkitBoxes].filter(([, { at }]) => Date.now() - at < 2000);
    sessionStorage.mmkitBoxes = JSON.stringify(recent.map(([key, { text }]) => [key, text]));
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
