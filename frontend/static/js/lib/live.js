// Keeping a page current. On news from its one event stream (`data-events`) or timer (`data-poll`), the page
// is fetched again and its `data-region`s are patched, and `live` charts reload. In between, `series`
// events extend a run's curves.
import { withQuery } from "./api.js";
import { all, element, one } from "./dom.js";

const ENDED = ["finished", "cancelled", "failed"];

/** Calls never overlap or pile up, and rest for as long as they took, so a slow server is asked less often. */
export function paced(work, rest = () => 250) {
  let running = false;
  let again = false;
  const loop = async () => {
    running = true;
    do {
      again = false;
      const started = performance.now();
      await work().catch(console.warn);
      await new Promise((wake) => setTimeout(wake, Math.max(rest(), performance.now() - started)));
    } while (again);
    running = false;
  };
  return () => {
    again = true;
    if (!running) loop();
  };
}

const sameKind = (old, fresh) => old.nodeName === fresh.nodeName && old.id === fresh.id;

/** Change only what differs, so that focus, ticks, open folds and charts stay as the reader left them. */
function patch(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.localName === "evo-chart") {
    for (const name of ["csv", "src"])
      if (old.getAttribute(name) !== fresh.getAttribute(name))
        old.setAttribute(name, fresh.getAttribute(name));
    if (one(".help", old) && one(".help", fresh)) patch(one(".help", old), one(".help", fresh));
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const children = [...fresh.childNodes];
  for (const [place, child] of children.entries()) {
    const here = old.childNodes[place] ?? null;
    const twin = child.id
      ? [...old.children].find((each) => sameKind(each, child))
      : here && sameKind(here, child) && here;
    if (twin !== here || !here) old.insertBefore(twin || child, here);
    if (twin) patch(twin, child);
  }
  while (old.childNodes.length > children.length) old.lastChild.remove();
}

let latestRefresh = 0;
// The more pages are open, the longer the server asks each to rest.
let restMilliseconds = 400;

/** Fetch this page, at its current address, and patch its regions. */
export async function refreshRegions() {
  const refresh = ++latestRefresh;
  const response = await fetch(location.href, { headers: { Accept: "text/html" } });
  if (response.redirected || [401, 403, 404].includes(response.status)) return location.reload();
  restMilliseconds = 1000 * Number(response.headers.get("X-Refresh-After") ?? 1);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (refresh !== latestRefresh) return;
  for (const region of all("[data-region]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) patch(region, fresh);
  }
}

/** Change the view's parameters, or its whole address, in place. */
export function showView(parameters, address = location.href) {
  history.replaceState(null, "", withQuery(address, parameters));
  return refreshRegions();
}

async function refreshAll() {
  for (const chart of all("evo-chart[live]")) chart.reload();
  await refreshRegions();
}

const refreshSoon = paced(refreshAll, () => restMilliseconds);

function listen(address) {
  const events = new EventSource(address);
  let lastState;
  events.addEventListener("series", (event) => {
    const update = JSON.parse(event.data);
    for (const chart of all("evo-chart[live]")) chart.extend(update);
  });
  events.addEventListener("state", (event) => {
    const { state } = JSON.parse(event.data);
    if (ENDED.includes(state)) events.close();
    // A change of state does not wait for its turn.
    if (lastState && state !== lastState) refreshAll().catch(console.warn);
    else refreshSoon();
    lastState = state;
  });
  // Browsers retry a lost connection, but not one that a proxy or a busy server refused.
  events.addEventListener("error", () => {
    if (events.readyState !== EventSource.CLOSED) return;
    refreshSoon();
    setTimeout(() => listen(address), 3000);
  });
}

function poll(chartsBehind = false) {
  setTimeout(
    () => {
      if (document.hidden) return poll(chartsBehind);
      // Charts reload once more after the page has stopped asking to be polled, to show the end.
      const changing = Boolean(one("[data-poll]"));
      refreshSoon();
      if (changing || chartsBehind) for (const chart of all("evo-chart[live]")) chart.reload();
      poll(changing);
    },
    1000 * Number(one("[data-poll]")?.dataset.poll ?? 10),
  );
}

export function goLive() {
  if (one("[data-events]")) listen(one("[data-events]").dataset.events);
  else if (one("[data-poll]")) poll(true);
}

/** Go to a page within this document, which keeps the plotting library that it has already started. */
export async function enter(address) {
  const response = await fetch(address, { headers: { Accept: "text/html" } }).catch(() => null);
  if (!response?.ok) return location.assign(address);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  history.pushState(null, "", response.url);
  addEventListener("popstate", () => location.reload());
  document.title = page.title;
  for (const { href } of all("link[rel=stylesheet]", page)) {
    if (!all("link").some((link) => link.href === href))
      document.head.append(element("link", { rel: "stylesheet", href }));
  }
  const modules = all("script[type=module]", page);
  one("main").replaceWith(one("main", page));
  for (const { src } of modules) import(src);
  scrollTo(0, 0);
  goLive();
}
