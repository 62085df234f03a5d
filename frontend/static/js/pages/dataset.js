// Choosing target, inputs and split, and launching the search for a formula.
import { ApiError, api, request, url, withQuery } from "../lib/api.js";
import { all, delegate, element, one } from "../lib/dom.js";
import { clearErrors, formValues, numberOrText, showErrors } from "../lib/forms.js";
import { paced } from "../lib/live.js";

const form = one("#fit");
const boxes = all("#columns input");
const isTarget = (box) => box.value === form.elements.target.value;
const inputs = () => boxes.filter((box) => box.checked && !isTarget(box));

function readSpec() {
  const { max_seconds: seconds = "", ...selection } = formValues(form);
  if (!inputs().length) {
    const loc = ["body", "problems", 0, "inputs"];
    throw new ApiError(422, [{ loc, msg: "Tick at least one column as an input." }]);
  }
  return {
    name: [...`${form.elements.target.value} in ${form.dataset.name}`].slice(0, 200).join(""),
    problems: [
      { dataset: Number(form.dataset.dataset), ...selection, inputs: inputs().map((box) => box.value) },
    ],
    algorithms: [{ kind: "fit", max_seconds: numberOrText(seconds) }],
  };
}

const countLeftOut = paced(async () => {
  const gapped =
    inputs().length && [...inputs(), boxes.find(isTarget)].some((box) => Number(box.dataset.missing));
  const notes = gapped
    ? await request("POST", api("/estimates"), readSpec()).then(
        (estimate) => estimate.notes,
        (error) => [error.message],
      )
    : [];
  one("#left-out").replaceChildren(...notes.slice(0, 4).map((note) => element("div", {}, note)));
  one("#left-out").hidden = !notes.length;
});

function update() {
  for (const box of boxes) box.closest("tr").classList.toggle("selected", isTarget(box));
  const count = inputs().length;
  one("#chosen-inputs").textContent = `To predict from the ${count} ticked column${count === 1 ? "" : "s"}.`;
  clearErrors(form);
  countLeftOut();
}

if (form) {
  const button = one("button.primary", form);
  delegate("change", "#columns input", update);
  delegate("click", "[data-tick]", (tick) => {
    for (const box of boxes) box.checked = tick.dataset.tick === "true";
    update();
  });
  delegate("change", "#fit [name=target]", ({ value: target }) => {
    history.replaceState(null, "", withQuery(location.href, { target }));
    one("#full-form").href = withQuery(one("#full-form").href, { target });
    update();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      location.assign(url(`/experiments/${(await request("POST", api("/experiments"), readSpec())).id}`));
    } catch (error) {
      showErrors(form, error)?.focus();
    } finally {
      button.disabled = false;
    }
  });
  update();
  button.disabled = false;
}
