// Picking a formula from a Pareto front or a grid of elites. From the overview, that leads to their tab.
import { withQuery } from "../lib/api.js";
import { all, delegate, one } from "../lib/dom.js";
import { showView } from "../lib/live.js";
import "../lib/player.js";

/** @type {(chart: any, choice: Record<string, unknown>) => Promise<void>} */
async function pick(chart, choice) {
  const tab = chart.closest("[data-tab]")?.dataset.tab;
  if (tab) return location.assign(withQuery(tab, choice));
  await showView(choice);
  // On a narrow screen the formula lies below the picture.
  one("#chosen .formula, #chosen .muted").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

delegate("pointclick", "#chart-pareto", (chart, { detail }) => pick(chart, { cost: detail.x }));
delegate("pointclick", "#chart-grid", (chart, { detail }) => {
  const [row, column] = detail.pointNumber;
  pick(chart, { column, row });
});

delegate("change", "#chosen select", ({ name, value, classList }) => {
  const cell = Object.fromEntries(all("#chosen .cell").map((each) => [each.name, each.value]));
  // Cells are numbered anew along other axes.
  showView(classList.contains("cell") ? cell : { column: null, row: null, [name]: value });
});
