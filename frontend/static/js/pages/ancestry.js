// Driving a replay while the page waits for one, and choosing a node or an operator in place.
import { request } from "../lib/api.js";
import { delegate, one } from "../lib/dom.js";
import { paced, refreshRegions, showView } from "../lib/live.js";

const RETRY_MILLISECONDS = 3000;

const trace = paced(async () => {
  while (one("#tracing") && !document.hidden) {
    const progress = await request("GET", one("#tracing").dataset.source).catch(() => null);
    if (progress && progress.share < 1) {
      one("#traced progress")?.setAttribute("value", progress.share);
      continue;
    }
    // After a refusal the page says why. After any other failure it still waits, and this is tried again.
    await refreshRegions();
    if (!progress && one("#tracing")) setTimeout(trace, RETRY_MILLISECONDS);
    return;
  }
});
trace();
for (const type of ["refreshed", "visibilitychange"])
  document.addEventListener(type, () => one("#tracing") && trace());

delegate("pointclick", "#chart-tree", (_, { detail }) => showView({ node: detail.customdata }));
delegate("pointclick", "#chart-steps", (_, { detail }) => {
  const step = detail.text && one(`#key-steps details:nth-of-type(${detail.text})`);
  if (step) step.open = true;
});
delegate("click", "a[data-node]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  showView({}, link.href);
});
delegate("change", "#operators select", ({ value }) => showView({ operator: value }));
