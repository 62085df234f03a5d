// Choosing a snapshot, an order and two trees, without the page jumping back to its top.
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

const pick = (first, second) => showView({ generation: one("#view").dataset.generation, first, second });

delegate("pointclick", "#chart-heatmap", (_chart, { detail }) => pick(detail.y, detail.x));
delegate("pointclick", "#chart-map", (_chart, { detail }) => {
  const { first } = one("#view").dataset;
  if (detail.text !== first) pick(detail.text, first);
});
