// Refreshing a page: it is fetched again, its `data-region`s are patched, and its `live` charts reload.
// following.js decides when.
import { REFRESH, withQuery } from "./api.js";
import { setBehind } from "./contact.js";
import { all, element, one, toast } from "./dom.js";
import { patch } from "./patch.js";

/**
 * Calls never overlap or pile up, and rest for as long as they took, so a slow server is asked less often.
 * @param {() => Promise<unknown>} work
 */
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

let latestRefresh = 0;
let restMilliseconds = 400;

/** The more pages are open, the longer the server asks each to rest. */
export const rest = () => restMilliseconds;

export const isChanging = () => Boolean(one("[data-events], [data-poll]"));

function reloadCharts(streaming = false) {
  for (const chart of all("evo-chart:is([live], [state=error])"))
    if (!(streaming && chart.isExtended)) chart.reload();
}

/** Fetch this page, at its current address, and patch its regions. The document then gets `refreshed`. */
export async function refreshRegions(extraHeaders = {}) {
  const refresh = ++latestRefresh;
  const headers = { Accept: "text/html", ...extraHeaders };
  const response = await fetch(location.href, { headers }).catch(() => null);
  if (response && [403, 404].includes(response.status)) return location.reload();
  const page = new DOMParser().parseFromString((await response?.text().catch(() => "")) ?? "", "text/html");
  if (refresh !== latestRefresh) return;
  if (response?.status === 422 && one("#reason", page)) return toast(one("#reason", page).textContent);
  // A redirect leads to the sign-in page. Staying here keeps what the reader has typed.
  if (!response || response.redirected || response.status >= 500 || !one("main", page))
    return setBehind(true);
  setBehind(false);
  restMilliseconds = 1000 * Number(response.headers.get("X-Refresh-After") ?? 1);
  const wasChanging = isChanging();
  for (const region of all("[data-region]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) patch(region, fresh);
  }
  document.title = page.title;
  // The charts may have been fetched just before the end.
  if (wasChanging && !isChanging()) reloadCharts();
  document.dispatchEvent(new Event("refreshed"));
}

/**
 * Change the view's parameters, or its whole address, in place.
 * @param {Record<string, unknown>} parameters
 */
export function showView(parameters, address = location.href) {
  history.replaceState(null, "", withQuery(address, parameters));
  return refreshRegions();
}

export function refreshAll(streaming = false) {
  reloadCharts(streaming);
  return refreshRegions(REFRESH);
}

/** Go to a page within this document, which keeps the plotting library that it has already started. */
export async function enter(/** @type {string} */ address) {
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
  document.dispatchEvent(new Event("entered"));
}
