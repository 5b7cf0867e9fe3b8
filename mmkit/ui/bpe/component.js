
// Puts a player on a Streamlit page: its step in the URL, the keys, and its size on a projector.

const url = await import(new URL("_shared/url.js", location.href));
const { onStep } = await import(new URL("_shared/keys.js", location.href));

const positions = (window.mmkitPlayers ??= new Map()); // by their names in the URL, so that a step outlives a page or language switch

export default function ({ parentElement, data }) {
  const source = new TextDecoder().decode(data);
  const old = parentElement.querySelector(".bpe");
  if (old?.source === source) return;
  const trace = JSON.parse(source);
  const subject = JSON.stringify([trace.replay.text, trace.merges]);
  const { name, step, arrivals } = trace.start; // Streamlit's `key` would not do, as it is new at each visit to the page
  const known = positions.get(name);
  // A new URL brings its own step. Otherwise the player stays where it was, unless its text has changed.
  if (!known || arrivals > known.arrivals) positions.set(name, { step, speed: 1, onStep: (to) => url.put(name, to, 0) });
  else if (known.subject !== subject) known.step = 0;
  const root = Object.assign(createPlayer(trace, Object.assign(positions.get(name), { subject, arrivals })), { source });
  if (old) old.replaceWith(root);
  else parentElement.append(root);
  root.start();
  onStep(anyPlayerInSight, (direction) => playerInSight().stepBy(direction));
  if (trace.presenting) fillScreen(root);
}

// Makes the panels end at the bottom of the first screen, and the text as large as its panel has room for.
function fillScreen(root) {
  const [body, main] = [root.querySelector(".bpe-body"), root.closest(":streamlit(main)")];
  let fittedFor = null;
  const fit = () => {
    if (!root.isConnected) return observer.disconnect();
    const top = Math.round(body.getBoundingClientRect().top + main.scrollTop);
    const space = `${top} ${innerWidth} ${innerHeight}`;
    if (space === fittedFor) return;
    fittedFor = space;
    root.style.setProperty("--top", `${top}px`);
    root.querySelector(".bpe-text").fit();
  };
  const observer = new ResizeObserver(() => requestAnimationFrame(fit));
  for (const watched of [main, root.closest(":streamlit(page)")]) observer.observe(watched);
  fit();
}

// The arrow keys and a clicker move the player that has the focus, or else the one that shows most of itself.
function playerInSight() {
  const shownPx = (player) => {
    const { top, bottom } = player.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0);
  };
  const inSight = [...document.querySelectorAll(".bpe")].filter((player) => shownPx(player) > 0);
  return inSight.find((player) => player.matches(":focus-within")) ?? inSight.sort((a, b) => shownPx(b) - shownPx(a))[0];
}

// keys.js leaves the keys to the browser while this is false, so they scroll a page that shows no player.
const anyPlayerInSight = {
  get isConnected() {
    return Boolean(playerInSight());
  },
};
