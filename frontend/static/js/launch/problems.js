// The launch form's editor for a problem: built in, from an uploaded table, or from a typed formula.
import { url } from "../lib/api.js";
import { element } from "../lib/dom.js";
import { numberOrText } from "../lib/forms.js";
import { checkboxes, labelled, schemaFields, select } from "../lib/schema-fields.js";
import { editorList, switchingEditor } from "./list.js";

const grid = (...nodes) => element("div", { class: "fields" }, ...nodes);

function datasetBody(dataset, schema, values) {
  const numeric = dataset.columns.filter((column) => column.numeric);
  const names = numeric.map((column) => column.name);
  const usual = numeric.filter((column) => column.default_input).map((column) => column.name);
  const target = select(
    names.map((name) => [name, name]),
    values.target ?? usual.at(-1),
  );
  const inputs = checkboxes(names, values.inputs ?? usual);
  const hideTarget = () => {
    for (const box of inputs.control.querySelectorAll("input"))
      box.parentElement.hidden = box.value === target.value;
  };
  target.addEventListener("input", hideTarget);
  hideTarget();
  const split = schemaFields(schema, ["split", "test_share", "split_seed"], values);
  return {
    help: `${dataset.rows.toLocaleString("en")} rows, from ${dataset.filename}.`,
    nodes: [
      grid(
        labelled("target", "Target", target, schema.target.description),
        Object.values(split.nodes),
        labelled("inputs", "Inputs", inputs.control),
      ),
    ],
    read(schedule) {
      const targets = [target.value, ...schedule.map((step) => step.column)];
      return {
        dataset: dataset.id,
        target: target.value,
        inputs: inputs.read().filter((name) => !targets.includes(name)),
        ...split.read(),
      };
    },
  };
}

function parseRanges(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const [, name = line, ends = ""] = line.match(/^(.*):(.*)$/) ?? [];
      return [
        name.trim(),
        ends
          .replaceAll("−", "-")
          .split(/,|\bto\b/)
          .map(numberOrText),
      ];
    }),
  );
}

function formulaBody(schema, given) {
  const values = { formula: "x^2 + sin(pi*z)", ranges: { x: [-1, 1], z: [-1, 1] }, ...given };
  const lines = Object.entries(values.ranges).map(([name, [low, high]]) => `${name}: ${low} to ${high}`);
  const ranges = element(
    "textarea",
    { rows: Math.max(2, lines.length), spellcheck: "false" },
    lines.join("\n"),
  );
  const fields = schemaFields(schema, ["formula", "rows", "test_rows", "sampling", "noise", "seed"], values);
  const { formula, ...rest } = fields.nodes;
  formula.classList.add("full");
  return {
    help: "Rows are sampled from a formula that you type.",
    nodes: [
      grid(
        formula,
        labelled("ranges", "Ranges", ranges, "One input a line, such as x: -1 to 1."),
        Object.values(rest),
      ),
    ],
    read: () => ({ formula: "", ...fields.read(), ranges: parseRanges(ranges.value) }),
  };
}

function scheduleEditor(schema, steps, hasColumns) {
  const names = ["generation", "formula", ...(hasColumns ? ["column"] : []), "response", "share"];
  const items = element("div", { "data-field": "schedule" });
  const edit = (step) => {
    const { nodes, read } = schemaFields(schema, names, step);
    return { node: element("div", { class: "item" }, grid(Object.values(nodes))), read };
  };
  const list = editorList(items, edit, { noun: "target change" });
  list.fill(steps);
  const onclick = () => list.add({ generation: 100 * (list.read().length + 1) });
  const summary = element(
    "summary",
    {},
    "Target changes ",
    element("small", {}, "let the target move during the run"),
  );
  const add = element("button", { type: "button", onclick }, "Add a change");
  return { node: element("details", { open: steps.length > 0 }, summary, items, add), read: list.read };
}

export function problemEditor({ problems, datasets, schemas }, initial) {
  const initialKey = initial.builtin
    ? `builtin:${initial.builtin}`
    : initial.dataset
      ? `dataset:${initial.dataset}`
      : "formula";
  const families = new Map([
    [
      "Your own",
      [["formula", "A typed formula"], ...datasets.map(({ id, name }) => [`dataset:${id}`, name])],
    ],
  ]);
  for (const { name, title, family } of problems)
    families.set(family, [...(families.get(family) ?? []), [`builtin:${name}`, title]]);
  if (![...families.values()].flat().some(([key]) => key === initialKey))
    families.set("Not available", [[initialKey, initialKey.replace(":", " ")]]);
  const groups = [...families].map(([label, options]) =>
    element("optgroup", { label }, [...select(options, initialKey).children]),
  );
  const chooser = element("select", {}, groups);
  chooser.value = initialKey;

  return switchingEditor(labelled("builtin", "Problem", chooser), chooser, (key) => {
    const values = key === initialKey ? initial : {};
    const builtin = problems.find(({ name }) => key === `builtin:${name}`);
    const dataset = datasets.find(({ id }) => key === `dataset:${id}`);
    let body = {
      help: "Choose another problem, or upload this table again.",
      nodes: [element("p", {}, element("a", { href: url("/datasets") }, "Upload a table"))],
      read: (_steps) => values,
    };
    if (builtin) body = { help: builtin.description, nodes: [], read: () => ({ builtin: builtin.name }) };
    else if (dataset) body = datasetBody(dataset, schemas.dataset, values);
    else if (key === "formula") body = formulaBody(schemas.formula, values);
    const schedule = scheduleEditor(schemas.change, values.schedule ?? [], Boolean(dataset));
    const read = () => {
      const steps = schedule.read();
      return { ...body.read(steps), ...(steps.length ? { schedule: steps } : {}) };
    };
    return { help: body.help, nodes: [...body.nodes, schedule.node], read };
  });
}
