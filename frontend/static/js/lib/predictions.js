// Predicting for a file with the shown formula. Results never outlive the formula that made them.
import { withQuery } from "./api.js";
import { element, one, saveFile, toast } from "./dom.js";
import { isChanging, refreshRegions } from "./live.js";
import { acceptTables } from "./upload.js";

const SHOWN_INPUTS = 5;

/** @type {(value: number | null, digits?: number) => string} */
const figure = (value, digits = 6) => (value === null ? "–" : String(Number(value.toPrecision(digits))));
/** @type {(count: number) => string} */
const rows = (count) => `${count.toLocaleString("en")} row${count === 1 ? "" : "s"}`;
/** @type {(share: number) => string} */
const percent = (share) => `${Math.round(100 * share)}%`;

function rowTable(/** @type {any} */ { unit, target, inputs, interval, agreement, shown }) {
  /** @type {[string, (row: any) => string][]} */
  const columns = [[unit === "line" ? "Line" : "Row", (row) => row.line]];
  for (const [place, name] of inputs.slice(0, SHOWN_INPUTS).entries())
    columns.push([name, (row) => row.inputs[place]]);
  columns.push([`Predicted ${target}`, (row) => figure(row.prediction)]);
  if (interval) {
    const ends = (/** @type {any} */ row) => `${figure(row.low, 5)} to ${figure(row.high, 5)}`;
    columns.push([`${percent(interval)} interval`, (row) => (row.low === null ? "–" : ends(row))]);
  }
  if (agreement) columns.push(["Actual", (row) => figure(row.actual)]);
  /** @type {(tag: string, cells: string[], remark: string) => HTMLElement} */
  const line = (tag, cells, remark) => {
    const figures = cells.map((cell) => element(tag, { class: "number" }, cell));
    return element("tr", {}, figures, element(tag, { class: "grow" }, remark));
  };
  const titles = columns.map(([title]) => title);
  const body = shown.map((/** @type {any} */ row) => {
    const cells = columns.map(([, read]) => read(row));
    return line("td", cells, row.remark);
  });
  const head = element("thead", {}, line("th", titles, "Remark"));
  return element("table", { class: "compact" }, head, element("tbody", {}, body));
}

function findings(/** @type {any} */ found) {
  const { agreement } = found;
  const warnings = [
    [found.outside_rows, "outside the training ranges, where the formula has no evidence"],
    [found.missing_rows, "without a prediction, for lack of a usable input"],
    [found.undefined_rows, "on which the formula is undefined"],
  ].filter(([count]) => count);
  const sentences = [
    !found.outside_rows && "No row is outside the training ranges.",
    agreement && `On the ${rows(agreement.rows)} with an actual value, R² is ${figure(agreement.r2, 4)}`,
    agreement && `and RMSE ${figure(agreement.rmse, 3)}.`,
    agreement && found.interval && `The intervals hold ${percent(agreement.covered)} of them.`,
    ...found.notes,
  ];
  return [
    ...warnings.map(([count, why]) => element("p", { class: "notice warning" }, `${rows(count)} ${why}.`)),
    element("p", {}, sentences.filter(Boolean).join(" ")),
  ];
}

export function offerPredictions() {
  const results = one("#predicted");
  const card = () => one("#formula-card")?.dataset ?? {};
  /** The stamp of the formula whose predictions are shown. */
  let shown = "";

  const predictAgain = acceptTables(one("#predict"), async (send, file) => {
    shown = "";
    results.replaceChildren();
    if (!card().predicts) return;
    const address = withQuery(card().predicts, { interval: one("#interval").value || null });
    const found = await new Response(await send(address)).json();
    if (found.stamp !== card().stamp) await refreshRegions();
    if (found.stamp !== card().stamp) return sayOutdated();
    const onclick = () =>
      send(withQuery(address, { format: "csv", stamp: found.stamp })).then(
        (csv) => saveFile(`${file.name.replace(/\.\w+$/, "")}-predictions.csv`, csv),
        (error) => (error.status === 409 ? sayOutdated() : toast(error.message)),
      );
    const heading = element("h3", {}, `${rows(found.rows)} in ${file.name}`);
    const download = element("button", { type: "button", class: "primary", onclick }, "Download all as CSV");
    const region = { class: "scroll", tabindex: 0, role: "region", "aria-label": "Predictions" };
    results.replaceChildren(
      element("div", { class: "status" }, heading, download),
      ...findings(found),
      element("div", region, rowTable(found)),
    );
    one("#sheets").replaceChildren(...found.sheets.map((/** @type {string} */ name) => new Option(name)));
    shown = found.stamp;
  });

  function sayOutdated() {
    shown = "";
    const again = element("button", { type: "button", onclick: predictAgain }, "Predict again");
    const words = element("span", {}, "The formula has changed since your predictions were made.");
    results.replaceChildren(element("div", { class: "notice warning status" }, words, again));
  }

  one("#interval").addEventListener("change", predictAgain);
  document.addEventListener("refreshed", () => {
    // During a search, following each new formula would send the file again and again.
    if (shown && shown !== card().stamp) (isChanging() ? sayOutdated : predictAgain)();
  });
}
