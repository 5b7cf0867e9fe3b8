// The buttons, the slider and the keys that move a player between steps 0 and `last`.

const ICONS = {
  first: "M5 5h2.5v14H5zM19 5v14L9 12z",
  back: "M16 4.5 17.8 6.3 12.1 12l5.7 5.7L16 19.5 8.5 12z",
  next: "M8 4.5 6.2 6.3 11.9 12l-5.7 5.7L8 19.5 15.5 12z",
  last: "M16.5 5H19v14h-2.5zM5 5v14l10-7z",
  play: "M7 4.5v15L19.5 12z",
  pause: "M6 5h4v14H6zM14 5h4v14h-4z",
};
const SPEEDS = [1, 2, 4, 8];
const STEP_MS = 2000; // long enough to read the sentence
const FUSE_MS = 550;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const icon = (name) => svg("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

// `show(step, milliseconds)` draws a step, animated if it directly follows the one before.
// `stops` are the steps that the skip button goes to.
function controls({ root, words, state, last, show, stops, backdrop }) {
  let timer = null;
  const buttons = {};
  const slider = Object.assign(el("input"), { type: "range", min: 0, max: last, ariaLabel: words.slider });
  const nextStop = () => stops?.find((step) => step > state.step);

  function go(step) {
    step = Math.max(0, Math.min(last, step));
    const animate = step === state.step + 1 && FUSE_MS / (timer ? Math.sqrt(state.speed) : 1);
    slider.value = state.step = step;
    state.onStep(step);
    if (step === last) play(false);
    // Not `disabled`, which would throw the keyboard's focus out of the player.
    buttons.first.ariaDisabled = buttons.back.ariaDisabled = step === 0;
    buttons.next.ariaDisabled = buttons.last.ariaDisabled = step === last;
    if (stops) buttons.skip.ariaDisabled = !nextStop();
    show(step, animate);
  }

  function jump(step) {
    play(false);
    if (step !== state.step) go(step);
  }

  function play(on) {
    clearInterval(timer);
    timer = on ? setInterval(() => (bar.isConnected ? go(state.step + 1) : play(false)), STEP_MS / state.speed) : null;
    buttons.play.replaceChildren(icon(on ? "pause" : "play"), on ? words.pause : words.play);
  }

  const actions = {
    first: () => jump(0),
    back: () => jump(state.step - 1),
    next: () => jump(state.step + 1),
    last: () => jump(last),
    play() {
      play(!timer);
      if (timer) go(state.step === last ? 0 : state.step + 1);
    },
    speed() {
      state.speed = SPEEDS[(SPEEDS.indexOf(state.speed) + 1) % SPEEDS.length];
      buttons.speed.textContent = `${state.speed}×`;
      play(Boolean(timer));
    },
    skip() {
      const stop = nextStop();
      if (!stop) return;
      jump(stop - 1);
      jump(stop);
    },
  };
  const faces = { next: [words.next, icon("next")], play: [], speed: [`${state.speed}×`], skip: [words.skip] };
  for (const [name, onclick] of Object.entries(actions)) {
    if (name === "skip" && !stops) continue;
    buttons[name] = Object.assign(el("button", "", ...(faces[name] ?? [icon(name)])), { type: "button", onclick });
    buttons[name].dataset.action = name;
    if (!faces[name] || name === "speed") buttons[name].title = buttons[name].ariaLabel = words[name];
  }
  slider.oninput = () => jump(slider.valueAsNumber);

  root.stepBy = (direction) => jump(state.step + direction);
  const keys = { Home: "first", End: "last" };
  root.onkeydown = (event) => {
    const action = keys[event.key] ?? (event.key === " " && !event.target.matches("button") && "play");
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[action]();
  };

  const track = el("div", "bpe-track", ...(backdrop ?? []), slider);
  const bar = el("div", "bpe-controls", el("div", "bpe-buttons", ...Object.values(buttons)), track);
  play(false);
  return { bar, jump, start: () => go(state.step) };
}

// Behind the slider: the text's length after each merge, and the stretch where no pair repeats.
function lengthChart(lengths, repeated, label) {
  const last = lengths.length - 1;
  const points = lengths.map((length, step) => `${step},${lengths[0] - length}`).join(" ");
  const area = svg("polygon", { points: `0,${lengths[0]} ${points} ${last},${lengths[0]}` });
  const chart = svg("svg", { viewBox: `0 0 ${last} ${lengths[0]}`, preserveAspectRatio: "none" }, area);
  const once = el("span", "bpe-once", label);
  once.style.width = `${100 * (1 - repeated / last)}%`;
  return [el("div", "bpe-chart", chart, ...(repeated < last ? [once] : []))];
}
