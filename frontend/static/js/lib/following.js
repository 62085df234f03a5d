// When a page refreshes. Any element in a region can ask for it, and the page stops when none does.
//   data-events   an event stream; its `series` events extend a run's curves in between
//   data-watch    a cheap address of the API: refresh when its answer changes
//   data-poll     refresh every so many seconds
// A browser opens only six connections to a server, so just one tab holds a stream: the one last looked at.
// The others watch, and hidden ones rest.
import { REFRESH } from "./api.js";
import { checkContact, inContact } from "./contact.js";
import { all, one } from "./dom.js";
import { arrival } from "./drafts.js";
import { isChanging, paced, refreshAll, rest } from "./live.js";

const TICK_MILLISECONDS = 500;
const WATCH_MILLISECONDS = { changing: 2000, settled: 5000 };
const RETRY_MILLISECONDS = 3000;

const refreshSoon = paced(() => refreshAll(Boolean(stream)), rest);
const tabs = new BroadcastChannel("evoscope-stream");
/** The tab with the latest claim has the stream. */
const claims = { own: 0, others: 0 };
/** @type {EventSource | null} */
let stream = null;
/** @type {Map<string, string>} */
const answers = new Map();
/** @type {Record<string, number>} */
const doneAt = {};

/** True at most once in so many milliseconds. */
function isDue(/** @type {string} */ task, /** @type {number} */ milliseconds) {
  if (performance.now() < doneAt[task] + milliseconds) return false;
  doneAt[task] = performance.now();
  return true;
}

function hangUp() {
  stream?.close();
  stream = null;
}

function listen(/** @type {string} */ address) {
  stream = new EventSource(address);
  let lastState = "";
  stream.addEventListener("series", (event) => {
    const update = JSON.parse(event.data);
    for (const chart of all("evo-chart[live]")) chart.extend(update);
  });
  stream.addEventListener("state", (event) => {
    const { state } = JSON.parse(event.data);
    // A change of state does not wait for its turn.
    if (lastState && state !== lastState) refreshAll();
    else refreshSoon();
    lastState = state;
  });
  // Also the end of the stream. The refreshed page tells whether there is more to follow, and from where.
  stream.addEventListener("error", () => {
    hangUp();
    refreshSoon();
  });
}

function steerStream() {
  const address = !document.hidden && one("[data-events]")?.dataset.events;
  if (address && !claims.own) {
    claims.own = Math.max(Date.now(), claims.others + 1) + Math.random();
    tabs.postMessage(claims.own);
  }
  if (!address || claims.own < claims.others) hangUp();
  else if (!stream && inContact() && isDue("listen", RETRY_MILLISECONDS)) listen(address);
}

const watch = paced(async () => {
  for (const { dataset } of all("[data-watch]")) {
    if (stream && dataset.events) {
      // Whatever it answers once the stream is gone may be news.
      answers.set(dataset.watch, "");
      continue;
    }
    const response = await fetch(dataset.watch, { headers: REFRESH }).catch(() => null);
    if (!response?.ok) checkContact();
    const answer = (await response?.text()) ?? "";
    if (answer !== (answers.get(dataset.watch) ?? answer) || response?.status === 404) refreshSoon();
    answers.set(dataset.watch, answer);
  }
});

function tick() {
  steerStream();
  if (document.hidden || !inContact()) return;
  const pause = WATCH_MILLISECONDS[isChanging() ? "changing" : "settled"];
  if (isDue("watch", Math.max(pause, rest()))) watch();
  const seconds = Math.min(...all("[data-poll]").map(({ dataset }) => Number(dataset.poll)));
  const behind = document.documentElement.hasAttribute("data-stale");
  if (isDue("poll", behind ? RETRY_MILLISECONDS : 1000 * seconds)) refreshSoon();
}

function takeTurn() {
  claims.own = 0;
  delete doneAt.listen;
  steerStream();
}

function catchUp() {
  takeTurn();
  checkContact();
  if (!document.hidden && one("[data-region]")) refreshSoon();
}

export function follow() {
  tabs.addEventListener("message", ({ data }) => {
    claims.others = Math.max(claims.others, data);
    steerStream();
  });
  addEventListener("focus", takeTurn);
  for (const type of ["visibilitychange", "reconnected"]) document.addEventListener(type, catchUp);
  document.addEventListener("entered", takeTurn);
  doneAt.poll = performance.now();
  setInterval(tick, TICK_MILLISECONDS);
  tick();
  checkContact();
  // Back shows a stored copy of the page, however old.
  if (arrival() === "back_forward") catchUp();
}
