// The launch form's fields for a problem from an uploaded table.
import { request } from "../lib/api.js";
import { all } from "../lib/dom.js";
import { checkboxes, grid, labelled, same, schemaFields, select } from "../lib/schema-fields.js";

/** @typedef {import("../lib/schema-fields.js").Json} Json */

/**
 * `trial` is the address that tells which inputs a target gets by default.
 * @type {(dataset: Json, schema: Json, values: Json, trial: string) => import("./problems.js").Body}
 */
export function tableBody(dataset, schema, values, trial) {
  /** @type {Json[]} */
  const columns = dataset.columns;
  const named = (/** @type {(column: Json) => unknown} */ test) =>
    columns.filter(test).map(({ name }) => name);
  const numeric = named((column) => column.numeric);
  const chooser = (/** @type {string | undefined} */ chosen, /** @type {string[][]} */ ...first) =>
    select(
      [...first, ...[...new Set([...numeric, chosen ?? numeric[0]])].map((name) => [name, name])],
      chosen,
    );
  const roles = {
    target: chooser(values.target ?? named((column) => column.numeric && column.default_input).at(-1)),
    weights: chooser(values.weights, ["", "none"]),
    uncertainty: chooser(values.uncertainty, ["", "none"]),
  };
  const inputs = checkboxes(
    named((column) => column.usable ?? column.numeric),
    values.inputs ?? named((column) => column.default_input),
  );
  const boxes = all("input", inputs.control);
  const categories = named((column) => column.kind === "category");
  const taken = () => Object.values(roles).map(({ value }) => value);
  const chosenRoles = () =>
    Object.fromEntries(Object.entries(roles).flatMap(([name, { value }]) => (value ? [[name, value]] : [])));
  // Until a tick is changed, the server chooses the inputs, and the ticks show its choice.
  let ticked = Boolean(values.inputs);
  inputs.control.addEventListener("input", () => {
    ticked = true;
  });
  const showDefaults = async () => {
    const asked = chosenRoles();
    // The estimate reports a refusal.
    const found = await request("POST", trial.replace("{id}", dataset.id), asked).catch(() => null);
    if (found && !ticked && same(asked, chosenRoles()))
      for (const box of boxes) box.checked = found.inputs.includes(box.value);
  };
  const update = () => {
    if (!ticked) showDefaults();
    for (const box of boxes) box.parentElement.hidden = taken().includes(box.value);
    const suggested = named((column) => column.uncertainty_of === roles.target.value);
    for (const option of roles.uncertainty.options)
      if (option.value)
        option.text = `${option.value}${suggested.includes(option.value) ? " (suggested)" : ""}`;
  };
  for (const control of Object.values(roles)) control.addEventListener("input", update);
  update();
  const split = schemaFields(schema, ["split", "test_share", "split_seed"], values, {
    split_seed: (changed) => !changed.split && changed.test_share !== 0,
  });
  const inputsHelp = categories.length ? `Categories: ${categories.join(", ")}.` : "";
  return {
    help: `${dataset.rows.toLocaleString("en")} rows, from ${dataset.filename}.`,
    nodes: [
      grid(
        Object.entries(roles).map(([name, control]) =>
          labelled(name, schema[name].title, control, schema[name].description),
        ),
        labelled("inputs", "Inputs", inputs.control, inputsHelp),
        Object.values(split.nodes),
      ),
    ],
    read(schedule) {
      const others = [...taken(), ...schedule.map((step) => step.column)];
      const chosen = inputs.read().filter((/** @type {string} */ name) => !others.includes(name));
      return { dataset: dataset.id, ...chosenRoles(), ...(ticked && { inputs: chosen }), ...split.read() };
    },
  };
}
