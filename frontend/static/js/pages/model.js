// Picking a formula from the front, trying a typed one, and predicting for a file.
import { delegate, one, toast } from "../lib/dom.js";
import { showView } from "../lib/live.js";
import { offerPredictions } from "../lib/predictions.js";

const field = one("#formula");

async function show(/** @type {Record<string, unknown>} */ parameters) {
  await showView(parameters).catch(() => toast("The server cannot be reached."));
}

/** Scrolls the list alone, never the page. */
function revealSelected() {
  const row = one("#front .selected");
  const list = row?.closest(".limited");
  if (row) list.scrollTop = row.offsetTop - list.clientHeight / 2;
}

delegate("pointclick", "#chart-front", (_chart, { detail }) => show({ size: detail.customdata || null }));
delegate("click", "#front tbody tr", (row, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show({ size: one("a", row).dataset.size || null });
});
delegate("keydown", "#front tbody tr", (row, event) => {
  /** @type {Record<string, HTMLElement | null>} */
  const neighbours = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling };
  const next = neighbours[event.key];
  if (!next) return;
  event.preventDefault();
  one("a", next).focus();
  next.click();
});

delegate("submit", "#typed", async (form, event) => {
  event.preventDefault();
  const button = one(".primary", form);
  button.ariaBusy = "true";
  await show({ size: null, formula: field.value || null, refit: form.elements.refit.checked || null });
  button.ariaBusy = null;
  const fault = one("#typed-result [data-position]");
  if (!fault) return;
  // The server counts code points, and the browser UTF-16 units.
  const position = [...field.value].slice(0, fault.dataset.position).join("").length;
  field.focus();
  field.setSelectionRange(position, position);
});
delegate("keydown", "#formula", (_field, event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  field.form.requestSubmit();
});
delegate("click", "[data-inserts]", (button) => {
  field.setRangeText(button.dataset.inserts, field.selectionStart, field.selectionEnd, "end");
  field.focus();
});
delegate("click", "#edit-shown", () => {
  field.value = one("#formula-card").dataset.formula;
  field.rows = 6;
  field.focus();
});

offerPredictions();
revealSelected();
// A live front keeps the shown formula in view, unless the reader is in the list.
new MutationObserver(() => one("#front .limited:is(:hover, :focus-within)") || revealSelected()).observe(
  one("#front"),
  { subtree: true, childList: true, attributeFilter: ["aria-current"] },
);
