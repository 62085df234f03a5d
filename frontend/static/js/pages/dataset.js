// Choosing target, inputs and split, and launching the search for a formula.
import { ApiError, request, withQuery } from "../lib/api.js";
import { all, delegate, element, one } from "../lib/dom.js";
import { draft } from "../lib/drafts.js";
import { clearErrors, formValues, numberOrText, showErrors } from "../lib/forms.js";
import { paced } from "../lib/live.js";

const SHOWN_NOTES = 6;

const form = one("#fit");
/** @type {HTMLInputElement[]} */
const boxes = all("#columns input");
const ticks = draft("inputs");
/** @type {Map<string, boolean>} What the reader ticked or unticked. The other boxes follow the server. */
const overruled = new Map(ticks.kept);
let suggested = boxes.filter((box) => box.defaultChecked).map((box) => box.value);

const isTarget = (/** @type {HTMLInputElement} */ box) => box.value === form.elements.target.value;
const inputs = () => boxes.filter((box) => box.checked && !isTarget(box)).map((box) => box.value);

/** Inputs are named only once the reader has chosen, so that the run says why the others were left out. */
function readForm() {
  const { max_seconds: seconds = "", loss, ...selection } = formValues(form);
  return {
    selection: { ...selection, ...(overruled.size ? { inputs: inputs() } : {}) },
    algorithm: { kind: "fit", max_seconds: numberOrText(seconds), loss },
  };
}

function show() {
  for (const box of boxes) {
    box.checked = overruled.get(box.value) ?? suggested.includes(box.value);
    box.closest("tr")?.classList.toggle("selected", isTarget(box));
  }
  const count = inputs().length;
  one("#chosen-inputs").textContent = `To predict from the ${count} ticked column${count === 1 ? "" : "s"}.`;
  const { target, uncertainty, weights } = form.elements;
  const offered = boxes.find((box) => box.dataset.uncertaintyOf === target.value);
  one("#offer").hidden = !offered || uncertainty.value || weights.value;
  Object.assign(one("#offer button"), { value: offered?.value, textContent: `Use ${offered?.value}` });
  const { selection, algorithm } = readForm();
  const link = one("#full-form");
  link.href = withQuery(link.href, {
    target: target.value,
    problem: JSON.stringify({ dataset: Number(form.dataset.dataset), ...selection }),
    algorithm: JSON.stringify(algorithm),
  });
}

/** @type {(selection: object) => Promise<{inputs: string[], notes: string[]}>} */
const tried = (selection) =>
  request("POST", form.dataset.tries, selection).catch((error) => ({ inputs: [], notes: [error.message] }));

const consult = paced(async () => {
  let found = await tried({ ...readForm().selection, inputs: undefined });
  suggested = found.inputs;
  show();
  if (overruled.size) found = inputs().length ? await tried(readForm().selection) : { inputs: [], notes: [] };
  // What the table of columns says already is not repeated.
  const explained = all("#columns [data-explained]").map((row) => `“${row.dataset.explained}”`);
  const notes = found.notes.filter((note) => !explained.some((name) => note.startsWith(name)));
  one("#left-out").replaceChildren(...notes.slice(0, SHOWN_NOTES).map((note) => element("div", {}, note)));
  one("#left-out").hidden = !notes.length;
});

function update() {
  ticks.save([...overruled]);
  clearErrors(form);
  show();
  consult();
}

async function launch() {
  const { selection, algorithm } = readForm();
  if (overruled.size && !inputs().length) {
    const loc = ["body", "problems", 0, "inputs"];
    throw new ApiError(422, [{ loc, msg: "Tick at least one column as an input." }]);
  }
  const { id } = await request("POST", form.dataset.launches, {
    name: [...`${form.elements.target.value} in ${form.dataset.name}`].slice(0, 200).join(""),
    problems: [{ dataset: Number(form.dataset.dataset), ...selection }],
    algorithms: [algorithm],
  });
  location.assign(form.dataset.opensNext.replace("{id}", id));
}

if (form) {
  const button = one("button.primary", form);
  delegate("change", "#columns input", (box) => {
    overruled.set(box.value, box.checked);
    update();
  });
  delegate("click", "[data-tick]", ({ dataset: { tick } }) => {
    overruled.clear();
    if (tick !== "suggested") for (const box of boxes) overruled.set(box.value, tick === "all");
    update();
  });
  delegate("click", "#offer button", ({ value }) => {
    form.elements.uncertainty.value = value;
    for (const type of ["input", "change"])
      form.elements.uncertainty.dispatchEvent(new Event(type, { bubbles: true }));
  });
  delegate("change", "#fit [name]", ({ name, value }) => {
    if (name === "target") history.replaceState(null, "", withQuery(location.href, { target: value }));
    const other = { uncertainty: "weights", weights: "uncertainty" }[/** @type {string} */ (name)];
    if (other && value) form.elements[other].value = "";
    if (["loss", "max_seconds"].includes(name)) show();
    else update();
  });
  delegate("submit", "#fit", async (_form, event) => {
    event.preventDefault();
    button.disabled = true;
    await launch().catch((error) => showErrors(form, error)?.focus());
    button.disabled = false;
  });
  update();
  button.disabled = false;
}
