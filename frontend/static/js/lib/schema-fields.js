// Form fields made from JSON Schema, so that a setting is declared only once, on the server.
import { all, element } from "./dom.js";
import { numberOrText, words } from "./forms.js";

const same = (left, right) => JSON.stringify(left) === JSON.stringify(right);

/** The schema without its "or null". */
export const core = (schema) => schema.anyOf?.find((option) => option.type !== "null") ?? schema;

export function select(options, value, attributes = {}) {
  const choices = options.map((option) => {
    const [key, label] = Array.isArray(option) ? option : [option, String(option).replaceAll("_", " ")];
    return element("option", { value: key, selected: key === value }, label);
  });
  return element("select", attributes, choices);
}

export function checkboxes(options, chosen) {
  const boxes = options.map((value) =>
    element(
      "label",
      {},
      element("input", { type: "checkbox", value, checked: chosen.includes(value) }),
      value,
    ),
  );
  const control = element("div", { class: "choices" }, boxes);
  // What was chosen before keeps its order, on which a seed's run depends.
  const rank = (value) => (chosen.includes(value) ? chosen.indexOf(value) : chosen.length);
  const read = () =>
    all(":checked", control)
      .map((box) => box.value)
      .sort((left, right) => rank(left) - rank(right));
  return { control, read };
}

function controlFor(schema, value) {
  const type = core(schema);
  if (type.type === "array" && type.items?.enum) return checkboxes(type.items.enum, value ?? []);
  if (type.enum || type.type === "boolean") {
    const options = type.enum ?? [true, false];
    const control = select(
      type.enum ?? [
        [true, "yes"],
        [false, "no"],
      ],
      value,
    );
    return { control, read: () => options[control.selectedIndex] };
  }
  const list = type.type === "array";
  const control = element("input", {
    value: list ? value?.join(", ") : value,
    placeholder: schema.default === null || list ? "none" : schema.default,
    inputmode: type.type === "integer" ? "numeric" : null,
    autocomplete: "off",
    spellcheck: "false",
  });
  const read = () => {
    if (control.value.trim() === "")
      return list ? (schema.anyOf ? null : []) : schema.anyOf ? null : schema.default;
    if (list) return words(control.value).map(numberOrText);
    return type.type === "string" ? control.value : numberOrText(control.value);
  };
  return { control, read };
}

/** A labelled control. `data-field` lets errors find it. */
export function labelled(name, title, control, help = "") {
  const group = control.matches(".choices");
  const node = element(group ? "fieldset" : "label", {
    class: group ? "field full" : "field",
    "data-field": name,
  });
  node.append(group ? element("legend", {}, title) : title, control, element("small", {}, help));
  return node;
}

/**
 * Fields for some of a schema's properties.
 * `read()` gives the values that differ from the defaults; `nodes` maps names to elements.
 */
export function schemaFields(properties, names, values) {
  const fields = names.map((name) => {
    const schema = properties[name];
    const { control, read } = controlFor(schema, name in values ? values[name] : schema.default);
    const node = labelled(name, schema.title, control, schema.description);
    const changed = () => !same(read(), schema.default);
    const highlight = () => node.classList.toggle("changed", changed() && "default" in schema);
    node.addEventListener("input", highlight);
    highlight();
    return { name, node, read, changed };
  });
  return {
    nodes: Object.fromEntries(fields.map(({ name, node }) => [name, node])),
    read: () =>
      Object.fromEntries(fields.filter((field) => field.changed()).map(({ name, read }) => [name, read()])),
  };
}

const MAIN_SETTINGS = ["population_size", "generations", "max_evaluations", "max_seconds"];

/** An algorithm's settings: the main ones in view, and the rest in a fold for each group. */
export function settingsEditor(properties, values) {
  const names = Object.keys(properties).filter((name) => name !== "kind");
  const { nodes, read } = schemaFields(properties, names, values);
  const grid = (shown) =>
    element(
      "div",
      { class: "fields" },
      shown.map((name) => nodes[name]),
    );
  const rest = names.filter((name) => !MAIN_SETTINGS.includes(name));
  const folds = [...new Set(rest.map((name) => properties[name].group))].map((group) => {
    const members = rest.filter((name) => properties[name].group === group);
    const hint = members
      .slice(0, 3)
      .map((name) => properties[name].title.toLowerCase())
      .join(", ");
    const open = members.some((name) => nodes[name].matches(".changed"));
    return element(
      "details",
      { open },
      element("summary", {}, group, " ", element("small", {}, hint, members.length > 3 && ", …")),
      grid(members),
    );
  });
  return { nodes: [grid(MAIN_SETTINGS.filter((name) => name in nodes)), ...folds], read };
}
