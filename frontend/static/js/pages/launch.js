import { algorithmEditor, sweepEditor } from "../launch/algorithms.js";
import { editorList } from "../launch/list.js";
import { problemEditor } from "../launch/problems.js";
import { ApiError, api, request, url } from "../lib/api.js";
import { loadPlotly } from "../lib/chart.js";
import { element, one, saveFile, toast } from "../lib/dom.js";
import { clearErrors, formatSeeds, formValues, showErrors } from "../lib/forms.js";
import { enter } from "../lib/live.js";

const form = one("#launch");
const launchButton = one("button.primary", form);
const [catalogue, datasets] = await Promise.all([
  request("GET", api("/catalogue")),
  request("GET", api("/datasets?limit=200")),
]);
const sources = {
  problems: catalogue.problems,
  datasets: datasets.items,
  schemas: JSON.parse(form.dataset.schemas),
};

const lists = {
  problems: editorList(one("#problems"), (value) => problemEditor(sources, value), {
    noun: "problem",
    fewest: 1,
  }),
  algorithms: editorList(one("#algorithms"), (value) => algorithmEditor(catalogue.algorithms, value), {
    noun: "algorithm",
    fewest: 1,
  }),
  sweep: editorList(one("#sweep"), (value) => sweepEditor(catalogue.algorithms, value), {
    noun: "sweep",
    numbered: false,
  }),
};

function fill(spec) {
  lists.problems.fill(spec.problems);
  lists.algorithms.fill(
    spec.algorithms ?? [{ kind: spec.problems.every((problem) => problem.dataset) ? "fit" : "sgp" }],
  );
  lists.sweep.fill(Object.entries(spec.sweep ?? {}));
  const texts = {
    name: spec.name,
    notes: spec.notes,
    tags: spec.tags?.join(", "),
    seeds: formatSeeds(spec.seeds ?? [1]),
  };
  for (const [name, text] of Object.entries(texts)) form.elements[name].value = text ?? "";
}

function readSpec() {
  const sweep = lists.sweep.read();
  if (new Set(sweep.map(([name]) => name)).size < sweep.length) {
    throw new ApiError(422, [
      { loc: ["body", "sweep"], msg: "A setting is swept twice; put its values in one list." },
    ]);
  }
  return {
    ...formValues(form),
    problems: lists.problems.read(),
    algorithms: lists.algorithms.read(),
    sweep: Object.fromEntries(sweep),
  };
}

const send = async (path) => request("POST", api(path), readSpec());

function refuse(error) {
  const control = showErrors(form, error);
  if (error.fields.length)
    one("#estimate").replaceChildren(element("strong", {}, "Not ready"), "See the message beside the field.");
  else one("#estimate").replaceChildren(one(".field-error", form));
  return control;
}

let edits = 0;
async function estimate(edit) {
  if (edit !== edits) return;
  try {
    const { headline, explanation, notes } = await send("/estimates");
    if (edit !== edits) return;
    clearErrors(form);
    one("#estimate").replaceChildren(
      element("strong", {}, headline),
      ...[explanation, ...notes].map((text) => element("small", {}, text)),
    );
  } catch (error) {
    if (edit === edits) refuse(error);
  }
}

form.addEventListener("input", () => setTimeout(estimate, 400, ++edits));
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  edits++;
  launchButton.disabled = true;
  try {
    await enter(url(`/experiments/${(await send("/experiments")).id}`));
  } catch (error) {
    refuse(error)?.focus();
  } finally {
    launchButton.disabled = false;
  }
});

const additions = {
  problems: () => ({ builtin: "poly10" }),
  algorithms: () => {
    const unused = catalogue.algorithms.find(({ name }) =>
      lists.algorithms.read().every(({ kind }) => kind !== name),
    );
    return { kind: unused?.name ?? "sgp" };
  },
  sweep: () => ["mutation_rate", [0.1, 0.25, 0.5]],
};
for (const [key, initial] of Object.entries(additions)) {
  one(`#add-${key}`).addEventListener("click", () => one("select", lists[key].add(initial())).focus());
  one(`#add-${key}`).disabled = false;
}

one("#save-toml").addEventListener("click", () =>
  send("/specs/toml").then((file) => saveFile("experiment.toml", file), refuse),
);
one("#open-toml").addEventListener("change", async ({ target }) => {
  const upload = new FormData();
  upload.set("file", target.files[0]);
  await request("POST", api("/specs"), upload).then(fill, (error) => toast(error.message));
  target.value = "";
});

fill(JSON.parse(form.dataset.spec));
launchButton.disabled = false;
// Started while the user fills in the form, so that the first curve need not wait for it.
setTimeout(loadPlotly, 600);
