import { algorithmEditor } from "../launch/algorithms.js";
import { editorList } from "../launch/list.js";
import { problemEditor } from "../launch/problems.js";
import { sharedSettings, sweepEditor } from "../launch/sweeps.js";
import { ApiError, request } from "../lib/api.js";
import { loadPlotly } from "../lib/chart.js";
import { controlsOf, held, hold } from "../lib/choices.js";
import { delegate, element, one, saveFile, toast } from "../lib/dom.js";
import { draft } from "../lib/drafts.js";
import { clearErrors, formatSeeds, formValues, showErrors } from "../lib/forms.js";
import { enter, paced } from "../lib/live.js";
import { same } from "../lib/schema-fields.js";

/** @typedef {import("../lib/schema-fields.js").Json} Json */

const ESTIMATE_AFTER_MILLISECONDS = 400;

const form = one("#launch");
const launchButton = one("button.primary", form);
const { addresses, schemas, spec: start, tableNotes } = JSON.parse(form.dataset.setup);
const [catalogue, { items: datasets }] = await Promise.all([
  request("GET", addresses.catalogue),
  request("GET", addresses.datasets),
]);
/** @type {Json[]} */
const algorithms = catalogue.algorithms;
const sources = { ...catalogue, datasets, schemas, addresses };

/** @type {() => Json} */
const sweepable = () =>
  sharedSettings(algorithms.filter(({ name }) => lists.algorithms.read().some(({ kind }) => kind === name)));

const lists = {
  problems: editorList(one("#problems"), (value) => problemEditor(sources, value), {
    noun: "problem",
    fewest: 1,
  }),
  algorithms: editorList(one("#algorithms"), (value) => algorithmEditor(algorithms, value), {
    noun: "algorithm",
    fewest: 1,
  }),
  sweep: editorList(one("#sweep"), (value) => sweepEditor(form, sweepable, value), {
    noun: "sweep",
    numbered: false,
  }),
};

/** @typedef {{problems: Json[], algorithms: Json[], sweep: any[][], summary: Json}} Typed What the form holds. */

/** @type {() => Typed} */
const typed = () => ({
  problems: lists.problems.read(),
  algorithms: lists.algorithms.read(),
  sweep: lists.sweep.read(),
  summary: Object.fromEntries(controlsOf(one("aside", form)).map((control) => [control.name, held(control)])),
});

/** @type {(spec: Json) => Typed} */
const asTyped = ({ problems, algorithms, sweep, name, notes, tags, seeds, resplit }) => ({
  problems,
  algorithms: algorithms ?? [
    { kind: problems.every((/** @type {Json} */ each) => each.dataset) ? "fit" : "sgp" },
  ],
  sweep: Object.entries(sweep ?? {}),
  summary: {
    name,
    notes,
    tags: tags?.join(", "),
    seeds: formatSeeds(seeds ?? [1]),
    resplit: Boolean(resplit),
  },
});

const hasTable = (/** @type {unknown} */ id) => datasets.some((/** @type {Json} */ each) => each.id === id);

async function fill(/** @type {Typed} */ values) {
  // The list holds neither the oldest tables nor, for an admin, other people's.
  for (const { dataset } of values.problems) {
    if (!dataset || hasTable(dataset)) continue;
    const found = await request("GET", addresses.dataset.replace("{id}", Number(dataset))).catch(() => null);
    if (found) datasets.push(found);
  }
  for (const control of controlsOf(one("aside", form))) hold(control, values.summary[control.name] ?? "");
  lists.problems.fill(values.problems);
  lists.algorithms.fill(values.algorithms);
  lists.sweep.fill(values.sweep);
}

/** @type {(msg: string, ...place: (string | number)[]) => never} */
function refuseAt(msg, ...place) {
  throw new ApiError(422, [{ loc: ["body", ...place], msg }]);
}

/** It refuses by itself only what the server cannot see, or cannot word as well. */
function readSpec() {
  const { problems, algorithms, sweep } = typed();
  if (new Set(sweep.map(([name]) => name)).size < sweep.length)
    refuseAt("A setting is swept twice; put its values in one list.", "sweep");
  for (const [place, { dataset, suite, schedule, inputs }] of problems.entries()) {
    if (dataset && !hasTable(dataset))
      refuseAt(
        tableNotes[dataset] ?? "This table was deleted, or is not shared with you.",
        "problems",
        place,
        "builtin",
      );
    if (inputs?.length === 0) refuseAt("Tick at least one column as an input.", "problems", place, "inputs");
    if (suite && schedule)
      refuseAt(
        "A suite cannot have target changes. Remove them, or choose one problem.",
        "problems",
        place,
        "schedule",
      );
  }
  const { resplit, ...summary } = formValues(form);
  return { ...summary, ...(resplit && { resplit }), problems, algorithms, sweep: Object.fromEntries(sweep) };
}

const send = async (/** @type {string} */ address) => request("POST", address, readSpec());

function refuse(/** @type {any} */ error) {
  const control = showErrors(form, error);
  const message = one(".field-error", form);
  if (!error.fields.length) one("#estimate").replaceChildren(message);
  else {
    const onclick = () => message.scrollIntoView({ block: "center" });
    const button = element("button", { type: "button", class: "small", onclick }, "Show me where");
    one("#estimate").replaceChildren(
      element("strong", {}, "Not ready"),
      element("small", {}, message.textContent),
      button,
    );
  }
  return control;
}

let edits = 0;
const estimate = paced(async () => {
  const edit = edits;
  try {
    const { headline, explanation, notes } = await send(addresses.estimate);
    if (edit !== edits) return;
    clearErrors(form);
    one("#estimate").replaceChildren(
      element("strong", {}, headline),
      ...[explanation, ...notes].map((text) => element("small", {}, text)),
    );
  } catch (error) {
    if (edit !== edits) return;
    refuse(error);
  }
  one("#estimate").ariaBusy = null;
});

const { kept, save } = draft(location.search);
await fill(kept ?? asTyped(start));

/** What a preset's name speaks of. */
const subjectOf = (/** @type {Typed} */ { problems, algorithms, sweep }) => [
  problems.map(({ builtin, suite }) => builtin ?? suite),
  algorithms.map(({ kind }) => kind),
  sweep.map(([name]) => name),
];
let subject = subjectOf(typed());

form.addEventListener("input", () => {
  const before = subject;
  subject = subjectOf(typed());
  if (!same(before, subject) && one(".presets [aria-current]") && form.elements.name.value === start.name)
    form.elements.name.value = "";
  if (!same(before[1], subject[1])) form.dispatchEvent(new Event("algorithmschange"));
  save(typed());
  one("#estimate").ariaBusy = "true";
  const edit = ++edits;
  setTimeout(() => edit === edits && estimate(), ESTIMATE_AFTER_MILLISECONDS);
});
document.addEventListener("reconnected", () => form.isConnected && estimate());
// Enter in a field ends that field. Only the button launches.
delegate(
  "keydown",
  "#launch :is(input, select)",
  (_field, event) => event.key === "Enter" && event.preventDefault(),
);
form.addEventListener("submit", async (/** @type {Event} */ event) => {
  event.preventDefault();
  edits++;
  launchButton.disabled = true;
  try {
    await enter(addresses.experiment.replace("{id}", (await send(addresses.launch)).id));
  } catch (error) {
    one("#estimate").ariaBusy = null;
    refuse(error)?.focus();
  } finally {
    launchButton.disabled = false;
  }
});

const additions = {
  problems: () => ({ builtin: "poly10" }),
  algorithms: () => ({ kind: algorithms.find(({ name }) => !subject[1].includes(name))?.name ?? "sgp" }),
  sweep: () =>
    "mutation_rate" in sweepable() && !subject[2].includes("mutation_rate")
      ? ["mutation_rate", [0.1, 0.25, 0.5]]
      : ["population_size", [100, 500]],
};
delegate("click", "[data-adds]", (button) => {
  const key = /** @type {keyof typeof lists} */ (button.dataset.adds);
  one("select", lists[key].add(additions[key]())).focus();
});
delegate("click", "[data-suite]", ({ dataset: { suite } }) => {
  const problems = lists.problems.read();
  if (problems.some((problem) => problem.suite === suite)) return;
  // A lone problem that the form began with, untouched, was only a placeholder.
  const placeholder =
    problems.length === 1 && one(".presets [aria-current]") && same(problems, start.problems);
  if (placeholder) lists.problems.fill([{ suite }]);
  else lists.problems.add({ suite });
});

one("#save-toml").addEventListener("click", () =>
  send(addresses.writeToml).then((file) => saveFile("experiment.toml", file), refuse),
);
delegate("change", "#open-toml", async (chooser) => {
  const upload = new FormData();
  upload.set("file", chooser.files[0]);
  await request("POST", addresses.readToml, upload).then(
    (spec) => fill(asTyped(spec)),
    (error) => toast(error.message),
  );
  chooser.value = "";
});

one("fieldset", form).disabled = false;
estimate();
// Started while the user fills in the form, so that the first curve need not wait for it.
setTimeout(loadPlotly, 600);
