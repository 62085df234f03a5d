// What every page has: charts, live regions, declarative API calls, the theme switch and the worker notice.
import "./lib/actions.js";
import "./lib/chart.js";
import "./lib/sharing.js";
import { api, request } from "./lib/api.js";
import { all, one } from "./lib/dom.js";
import { goLive } from "./lib/live.js";
import { switchTheme } from "./lib/theme.js";

async function watchWorkers() {
  const status = await request("GET", api("/status")).catch(() => null);
  for (const notice of all("[data-workers]")) notice.hidden = notice.dataset.workers !== status?.workers;
  setTimeout(watchWorkers, status?.workers === "ready" ? 15000 : 1500);
}

one("#theme-switch").addEventListener("click", switchTheme);
if (one("#worker-status")) watchWorkers();
goLive();
