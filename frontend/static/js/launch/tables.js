// The launch form's fields for a problem from an uploaded table.
import { all } from "../lib/dom.js";
import { checkboxes, grid, labelled, schemaFields, select } from "../lib/schema-fields.js";

/** @typedef {import("../lib/schema-fields.js").Json} Json */

/** @type {(dataset: Json, schema: Json, values: Json) => import("./problems.js").Body} */
export function tableBody(dataset, schema, values) {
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
  const update = () => {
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
      const chosen = Object.entries(roles).filter(([, { value }]) => value);
      return {
        dataset: dataset.id,
        ...Object.fromEntries(chosen.map(([name, { value }]) => [name, value])),
        inputs: inputs.read().filter((/** @type {string} */ name) => !others.includes(name)),
        ...split.read(),
      };
    },
  };
}
