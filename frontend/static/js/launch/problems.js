// The launch form's editor for a problem: built in, a whole suite, an uploaded table, or a typed formula.
import { element } from "../lib/dom.js";
import { numberOrText } from "../lib/forms.js";
import { grid, labelled, schemaFields, select } from "../lib/schema-fields.js";
import { editorList, switchingEditor } from "./list.js";
import { tableBody } from "./tables.js";

/** @typedef {import("../lib/schema-fields.js").Json} Json */
/** @typedef {{help: string, nodes: HTMLElement[], read: (schedule: Json[]) => Json}} Body */
/** @typedef {{problems: Json[], suites: Json[], datasets: Json[], schemas: Json, addresses: Json}} Sources */

function parseRanges(/** @type {string} */ text) {
  const lines = text.split("\n").filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const [, name = line, ends = ""] = line.match(/^(.*):(.*)$/) ?? [];
      return [name.trim(), ends.split(/\bto\b/.test(ends) ? /\bto\b/ : ",").map(numberOrText)];
    }),
  );
}

/** @type {(schema: Json, given: Json) => Body} */
function formulaBody(schema, given) {
  const values = { formula: "x^2 + sin(pi*z)", ranges: { x: [-1, 1], z: [-1, 1] }, ...given };
  const lines = Object.entries(values.ranges).map(([name, ends]) => `${name}: ${ends.join(" to ")}`);
  const ranges = element(
    "textarea",
    { rows: Math.max(2, lines.length), spellcheck: "false" },
    lines.join("\n"),
  );
  const fields = schemaFields(schema, ["formula", "rows", "test_rows", "sampling", "noise", "seed"], values);
  const { formula, ...rest } = fields.nodes;
  formula.classList.add("full");
  const rangesField = labelled("ranges", "Ranges", ranges, "One input a line, such as x: -1 to 1.");
  return {
    help: "Rows are sampled from a formula that you type.",
    nodes: [grid(formula, rangesField, Object.values(rest))],
    read: () => ({ formula: "", ...fields.read(), ranges: parseRanges(ranges.value) }),
  };
}

/** @type {(schema: Json, steps: Json[]) => {node: HTMLElement, read: () => Json[]}} */
function scheduleEditor(schema, steps) {
  const items = element("div", { "data-field": "schedule" });
  const edit = (/** @type {Json} */ step) => {
    const { nodes, read } = schemaFields(
      schema,
      ["generation", "formula", "column", "response", "share"],
      step,
      {
        share: ({ response }) => response === "reseed",
      },
    );
    return { node: element("div", { class: "item" }, grid(Object.values(nodes))), read };
  };
  const list = editorList(items, edit, { noun: "target change" });
  list.fill(steps);
  const onclick = () => list.add({ generation: 100 * (list.read().length + 1) });
  const hint = element("small", {}, "let the target move during the run");
  const add = element("button", { type: "button", onclick }, "Add a change");
  const summary = element("summary", {}, "Target changes ", hint);
  return { node: element("details", { open: steps.length > 0 }, summary, items, add), read: list.read };
}

function keyOf(/** @type {Json} */ problem) {
  const kind = ["builtin", "suite", "dataset"].find((each) => each in problem);
  return kind ? `${kind}:${problem[kind]}` : "formula";
}

/** @type {(sources: Sources, chosen: string) => HTMLSelectElement} */
function problemChooser({ problems, suites, datasets }, chosen) {
  const options = [
    ["formula", "A typed formula", "Your own"],
    ...datasets.map(({ id, name }) => [`dataset:${id}`, name, "Your own"]),
    ...suites.map(({ name, title }) => [`suite:${name}`, `All of ${title}`, "Suites"]),
    ...problems.map(({ name, title, family }) => [`builtin:${name}`, title, family]),
  ];
  if (!options.some(([key]) => key === chosen))
    options.push([chosen, chosen.replace(/^dataset:.*/, "A table that you cannot use"), "Not available"]);
  const groups = [...Map.groupBy(options, ([, , family]) => family)].map(([label, members]) =>
    element("optgroup", { label }, [...select(members, chosen).children]),
  );
  return Object.assign(element("select", {}, groups), { value: chosen });
}

/** @type {(sources: Sources, initial: Json) => import("./list.js").Editor} */
export function problemEditor(sources, { schedule: steps = [], ...initial }) {
  const { problems, suites, datasets, schemas, addresses } = sources;
  // Target changes and noise carry over to the next problem, and each problem remembers its own fields.
  const schedule = scheduleEditor(schemas.change, steps);
  const noise = schemaFields(schemas.builtin, ["noise"], "formula" in initial ? {} : initial);
  /** @type {Map<string, Body>} */
  const bodies = new Map();

  /** @type {(key: string) => Body} */
  function bodyOf(key) {
    const values = key === keyOf(initial) ? initial : {};
    const dataset = datasets.find(({ id }) => key === `dataset:${id}`);
    if (dataset) return tableBody(dataset, schemas.dataset, values, addresses.trial);
    if (key === "formula") return formulaBody(schemas.formula, values);
    if (key.startsWith("dataset:")) {
      const upload = element("p", {}, element("a", { href: addresses.tablesPage }, "Upload a table"));
      return { help: "", nodes: [upload], read: () => values };
    }
    const [kind, name] = key.split(/:(.*)/);
    const entry = (kind === "suite" ? suites : problems).find((each) => each.name === name);
    return {
      help: entry?.description ?? "",
      nodes: [noiseGrid],
      read: () => ({ [kind]: name, ...noise.read() }),
    };
  }

  const noiseGrid = element("div", { class: "lead" }, noise.nodes.noise);
  return switchingEditor(labelled("builtin", "Problem", problemChooser(sources, keyOf(initial))), (key) => {
    const body = bodies.get(key) ?? bodyOf(key);
    bodies.set(key, body);
    schedule.node.hidden = key.startsWith("suite:") && !schedule.read().length;
    schedule.node.classList.toggle("without-columns", !key.startsWith("dataset:"));
    const read = () => {
      const changes = schedule.read();
      return { ...body.read(changes), ...(changes.length ? { schedule: changes } : {}) };
    };
    return { help: body.help, nodes: [...body.nodes, schedule.node], read };
  });
}
