// The only code that writes the address bar. Most values come from url.py. A component that changes a
// value without asking Python, such as a text box or a slider, calls `put`.

// Safari allows 100 changes of URL in 30 seconds, so after a few at once they are spaced out.
const [WRITES_AT_ONCE, WRITE_EVERY_MS] = [10, 350];
const MAX_URL_BYTES = 500_000; // browsers refuse a URL not far above this

const pages = new Map(); // by path: how many arrivals Python has counted, and the values given to `put`
let python = null; // the newest values from Python
let report = null; // tells Python of a URL that the visitor reached by Back, Forward or a link
let arrival = null; // a URL that Python has not taken yet; nothing is written meanwhile
let written = null; // the URL as it was last written, or null once a value has changed
let nextWriteAt = 0;

/** Set a value of the page that is showing, or a list of values. `usual` is left out of the URL. */
export function put(name, value, usual = null) {
  const isUsual = JSON.stringify(value) === JSON.stringify(usual);
  page(pathNow()).own[name] = value === null || isUsual ? [] : [value].flat().map(String);
  changed();
}

/** Let Python's copy of a value count again, once the component that called `put` has left the page. */
export function release(name) {
  delete page(pathNow()).own[name];
  changed();
}

export function connect(data, send) {
  if (send) report = send;
  if (data.session === python?.session && data.version < python.version) return;
  const newSession = data.session !== python?.session;
  python = data;
  const known = page(data.path);
  if (data.arrivals > known.arrivals && !newSession) known.own = {};
  if (newSession) for (const other of pages.values()) other.arrivals = 0;
  known.arrivals = data.arrivals;
  // A new session knows nothing after the "#", and after a server restart its query is stale, so the URL is reported.
  if (newSession && !same(pairsInUrl(), pairsOf({ ...data.values, ...data.everywhere }))) arrive();
  if (arrival?.id === data.report) arrival = null;
  changed();
  tick();
}

function page(path) {
  return pages.get(path) ?? pages.set(path, { arrivals: 0, own: {} }).get(path);
}

function pathNow() {
  return location.pathname.split("/").pop();
}

function pairsOf(values) {
  return Object.entries(values).flatMap(([name, texts]) => texts.map((text) => [name, text]));
}

function pairsInUrl() {
  const parts = [location.search, location.hash.slice(1), history.state?.tooLong ?? ""];
  return parts.flatMap((part) => [...new URLSearchParams(part)]);
}

function same(pairs, others) {
  const sorted = (list) => JSON.stringify(list.toSorted(([a], [b]) => a.localeCompare(b)));
  return sorted(pairs) === sorted(others);
}

function arrive() {
  arrival = { id: `${Date.now()}-${Math.random()}`, pathname: location.pathname, pairs: pairsInUrl() };
  changed();
}

function changed() {
  written = null;
  document.documentElement.dataset.url = "behind";
}

/** Whether Python's values are of the page in the address bar. Streamlit shows the first page at any unknown path. */
function isShowing() {
  return python.path === pathNow() || (python.path === "" && !pages.has(pathNow()) && nextWriteAt === 0);
}

function tick() {
  if (arrival && arrival.pathname !== location.pathname) arrival = null;
  if (!python || !isShowing()) return;
  if (!arrival) return write();
  if (!report || arrival.sentTo === python.session) return;
  arrival.sentTo = python.session;
  report({ id: arrival.id, session: python.session, path: python.path, pairs: arrival.pairs });
}

/** Values go in the query while they fit, then after the "#". What fits neither survives only in this tab. */
function write() {
  if (written === location.href || Date.now() < nextWriteAt) return;
  const [query, fragment, tooLong] = [[], [], []];
  const fits = (part, text, limit) => [...part, text].join("&").length <= limit;
  for (const entry of Object.entries({ ...python.everywhere, ...python.values, ...python.speltOut, ...page(python.path).own })) {
    const text = new URLSearchParams(pairsOf(Object.fromEntries([entry]))).toString();
    if (!text) continue;
    if (fits(query, text, python.maxQueryBytes)) query.push(text);
    else (fits(fragment, text, MAX_URL_BYTES) ? fragment : tooLong).push(text);
  }
  const next = new URL(`./${python.path}`, location.href);
  [next.search, next.hash] = [query.join("&"), fragment.join("&")];
  if (next.href !== location.href || tooLong.join("&") !== (history.state?.tooLong ?? "")) {
    history.replaceState({ tooLong: tooLong.join("&") }, "", next);
    nextWriteAt += WRITE_EVERY_MS;
  }
  nextWriteAt = Math.max(nextWriteAt, Date.now() - WRITES_AT_ONCE * WRITE_EVERY_MS);
  written = location.href;
  document.documentElement.dataset.url = "current";
}

// A link that differs only after the "#" also fires popstate.
addEventListener("popstate", () => {
  arrive();
  if (python?.path === pathNow()) tick();
});
setInterval(tick, 100); // Streamlit changes the URL on a page switch, and no event tells of that
