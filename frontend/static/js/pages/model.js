// Picking a formula from the front, trying a typed one, and predicting for a file.
import { withQuery } from "../lib/api.js";
import { delegate, element, one, saveFile, toast } from "../lib/dom.js";
import { showView } from "../lib/live.js";
import { acceptTables } from "../lib/upload.js";

const field = one("#formula");

async function show(parameters) {
  one("#predicted").replaceChildren();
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
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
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

const figure = (value, digits = 6) => (value === null ? "–" : String(Number(value.toPrecision(digits))));
const rows = (count) => `${count.toLocaleString("en")} row${count === 1 ? "" : "s"}`;

function rowTable({ unit, target, agreement, shown }) {
  /** @type {any[][]} */
  const columns = [
    [unit === "line" ? "Line" : "Row", (row) => row.line],
    [`Predicted ${target}`, (row) => figure(row.prediction)],
    ...(agreement ? [["Actual", (row) => figure(row.actual)]] : []),
  ];
  const line = (tag, cells, remark) =>
    element(
      "tr",
      {},
      cells.map((cell) => element(tag, { class: "number" }, cell)),
      element(tag, { class: "grow" }, remark),
    );
  return element(
    "table",
    { class: "compact" },
    element(
      "thead",
      {},
      line(
        "th",
        columns.map(([title]) => title),
        "Remark",
      ),
    ),
    element(
      "tbody",
      {},
      shown.map((row) =>
        line(
          "td",
          columns.map(([, read]) => read(row)),
          row.remark,
        ),
      ),
    ),
  );
}

function findings(found) {
  const { agreement } = found;
  const warnings = [
    [found.outside_rows, "outside the training ranges, where the formula has no evidence"],
    [found.missing_rows, "without a prediction, for lack of an input"],
    [found.undefined_rows, "on which the formula is undefined"],
  ].filter(([count]) => count);
  const sentences = [
    !found.outside_rows && "No row is outside the training ranges.",
    agreement &&
      `On the ${rows(agreement.rows)} with an actual value, R² is ${figure(agreement.r2, 4)} and RMSE ${figure(agreement.rmse, 3)}.`,
    ...found.notes,
  ];
  return [
    ...warnings.map(([count, words]) =>
      element("p", { class: "notice warning" }, `${rows(count)} ${words}.`),
    ),
    element("p", {}, sentences.filter(Boolean).join(" ")),
  ];
}

acceptTables(one("#predict"), async (send, file) => {
  one("#predicted").replaceChildren();
  const address = one("#formula-card")?.dataset.predicts;
  if (!address) return;
  const found = await new Response(await send(address)).json();
  const onclick = () =>
    send(withQuery(address, { format: "csv" })).then(
      (csv) => saveFile(`${file.name.replace(/\.\w+$/, "")}-predictions.csv`, csv),
      (error) => toast(error.message),
    );
  one("#predicted").replaceChildren(
    element(
      "div",
      { class: "status" },
      element("h3", {}, `${rows(found.rows)} in ${file.name}`),
      element("button", { type: "button", class: "primary", onclick }, "Download all as CSV"),
    ),
    ...findings(found),
    element(
      "div",
      { class: "scroll", tabindex: 0, role: "region", "aria-label": "Predictions" },
      rowTable(found),
    ),
  );
});

revealSelected();
// A live front keeps the shown formula in view, unless the reader is in the list.
new MutationObserver(() => one("#front .limited:is(:hover, :focus-within)") || revealSelected()).observe(
  one("#front"),
  { subtree: true, childList: true, attributeFilter: ["aria-current"] },
);
