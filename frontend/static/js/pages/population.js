// Choosing a snapshot, an order and two trees, without the page jumping back to its top.
import { withQuery } from "../lib/api.js";
import { delegate, one } from "../lib/dom.js";
import { showView } from "../lib/live.js";

delegate("change", "#view select", ({ name, value }) => {
  // Individuals are numbered anew in every snapshot.
  const forgotten = name === "generation" ? { first: null, second: null, offset: null } : {};
  showView({ [name]: value, ...forgotten });
});

delegate("click", "#individuals a, #subtrees a", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  showView({}, link.href);
});

// The picture that was clicked may still be that of the snapshot before.
/** @type {(chart: any, first: string, second: string) => unknown} */
const pick = (chart, first, second) =>
  showView({ generation: chart.figure.layout.meta.generation, first, second });

delegate("pointclick", "#chart-heatmap", (chart, { detail }) => pick(chart, detail.y, detail.x));
delegate("pointclick", "#chart-map", (chart, { detail }) => {
  const { first } = one("#view").dataset;
  if (detail.text !== first) pick(chart, detail.text, first);
});

// While a run goes on, the snapshot on show stays, and later ones join the list.
if (one("[data-events]") && one("#view"))
  history.replaceState(null, "", withQuery(location.href, { generation: one("#view").dataset.generation }));
