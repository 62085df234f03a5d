// Form fields made from JSON Schema, so that a setting is declared only once, on the server.
import { all, element, one } from "./dom.js";
import { draft } from "./drafts.js";
import { listed, numberOrText, words } from "./forms.js";

/** @typedef {Record<string, any>} Json A schema, its properties, or values for them. */
/**
 * @typedef {{control: any, read: () => any, own?: HTMLElement, help?: () => string}} Input
 * `own` holds the chosen component's settings, and `help` describes it.
 */

/** @type {(left: unknown, right: unknown) => boolean} */
export const same = (left, right) => JSON.stringify(left) === JSON.stringify(right);

/** @type {(schema: Json) => Json} The schema without its "or null". */
export const core = (schema) =>
  (!schema.components && schema.anyOf?.find((/** @type {Json} */ { type }) => type !== "null")) || schema;

/** @type {(schema: Json) => boolean} */
export const isNullable = (schema) =>
  Boolean(schema.anyOf?.some((/** @type {Json} */ { type }) => type === "null"));

/** @type {(schema: Json) => Json | undefined} The components that a setting chooses from, by name. */
export const componentsOf = (schema) => schema.components ?? core(schema).items?.components;

export const spaced = (/** @type {unknown} */ name) => String(name).replaceAll("_", " ");

export const grid = (/** @type {unknown[]} */ ...nodes) => element("div", { class: "fields" }, ...nodes);

/** @type {(options: any[][], value: unknown) => HTMLSelectElement} Each option is a key and a label. */
export const select = (options, value) =>
  element(
    "select",
    {},
    options.map(([key, label]) => element("option", { value: String(key), selected: key === value }, label)),
  );

/** @type {(options: string[], chosen: string[]) => Input} */
export function checkboxes(options, chosen) {
  // A choice that is not on offer, such as an absent plug-in's, stays for the server to refuse by name.
  const boxes = [...new Set([...options, ...chosen])].map((value) => {
    const box = element("input", { type: "checkbox", value, checked: chosen.includes(value) });
    return element("label", {}, box, value);
  });
  const control = element("div", { class: "choices" }, boxes);
  // What was chosen before keeps its order, on which a seed's run depends.
  const rank = (/** @type {string} */ value) =>
    chosen.includes(value) ? chosen.indexOf(value) : chosen.length;
  const read = () =>
    all(":checked", control)
      .map((box) => box.value)
      .sort((left, right) => rank(left) - rank(right));
  return { control, read };
}

/** @type {(options: unknown[], value: unknown, label?: (option: any) => string) => Input} */
function oneOf(options, value, label = spaced) {
  const offered = [...new Set([...options, value ?? options[0]])];
  const control = select(
    offered.map((option) => [option, option === null ? "none" : label(option)]),
    value,
  );
  return { control, read: () => offered[control.selectedIndex] };
}

/** @type {(schema: Json, value: any) => Input} One component or several, each followed by its own settings. */
function componentInput(schema, value) {
  const components = componentsOf(schema) ?? {};
  const several = !schema.components;
  /** @type {Json[]} */
  const given = [value ?? []].flat().map((choice) => (choice.name ? choice : { name: choice }));
  const names = given.map(({ name }) => name);
  const label = (/** @type {string} */ name) =>
    `${spaced(name)}${components[name]?.plugin ? " (plug-in)" : ""}`;
  const offered = Object.keys(components);
  const chooser = several ? checkboxes(offered, names) : oneOf(offered, names[0], label);
  const editors = Object.entries(components).map(([name, { description, settings }]) => {
    const fields = schemaFields(
      settings,
      Object.keys(settings),
      given.find((each) => each.name === name) ?? {},
    );
    const nodes = Object.values(fields.nodes);
    const heading = several && element("p", { class: "help" }, element("strong", {}, name), " ", description);
    const node = nodes.length
      ? element("div", { class: "own", "data-field": several && name }, heading, grid(nodes))
      : "";
    return { name, node, read: fields.read };
  });
  const own = element("div", { class: "full" });
  const chosen = () => [chooser.read()].flat();
  const show = () =>
    own.replaceChildren(
      ...editors.filter(({ name, node }) => node && chosen().includes(name)).map(({ node }) => node),
    );
  for (const box of all("input", chooser.control))
    box.parentElement.title = components[box.value]?.description ?? "";
  chooser.control.addEventListener("input", show);
  show();
  const read = () => {
    const choices = chosen().map((name) => {
      const settings = editors.find((editor) => editor.name === name)?.read() ?? {};
      return Object.keys(settings).length ? { name, ...settings } : name;
    });
    return several ? choices : choices[0];
  };
  const help = () => !several && components[chooser.read()]?.description;
  return { control: chooser.control, read, own, help };
}

/** @type {(schema: Json, value: any) => Input} */
function inputFor(schema, value) {
  const type = core(schema);
  const none = isNullable(schema) ? [null] : [];
  if (componentsOf(schema)) return componentInput(schema, value);
  if (type.items?.enum) return checkboxes(type.items.enum, value ?? []);
  if (type.enum) return oneOf([...none, ...type.enum], value);
  if (type.type === "boolean") return oneOf([...none, true, false], value, (yes) => (yes ? "yes" : "no"));
  const list = type.type === "array";
  const shown = String((list ? value?.join(", ") : value) ?? "");
  const control = element("input", {
    value: shown,
    placeholder: schema.default === null || list ? "none" : schema.default,
    inputmode: type.type === "integer" ? "numeric" : null,
    autocomplete: "off",
    spellcheck: "false",
  });
  const read = () => {
    const text = control.value;
    // Not everything survives being shown as text, such as a plug-in's list of pairs.
    if (text === shown && text !== "") return value;
    if (text.trim() === "") return none.length ? null : list ? [] : schema.default;
    if (list) return type.items?.type === "string" ? words(text) : listed(text).map(numberOrText);
    return type.type === "string" ? text : numberOrText(text);
  };
  return { control, read };
}

/**
 * A labelled control. `data-field` lets errors find it.
 * @type {(name: string | null, title: string, control: HTMLElement, help?: string) => HTMLElement}
 */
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
 * Fields for some of a schema's properties. `read()` gives the values that differ from the defaults, and `nodes`
 * maps names to elements. A field in `only` is shown and read only while those values pass its test.
 * @param {Json} properties
 * @param {string[]} names
 * @param {Json} values
 * @param {Record<string, (changed: Json) => boolean>} only
 * @returns {{nodes: Record<string, HTMLElement>, read: () => Json}}
 */
export function schemaFields(properties, names, values, only = {}) {
  const fields = names.map((name) => {
    const schema = properties[name];
    const { control, read, own, help } = inputFor(schema, name in values ? values[name] : schema.default);
    const field = labelled(own ? null : name, schema.title, control, schema.description);
    const node = own ? element("div", { class: "component", "data-field": name }, field, own) : field;
    const usual = own ? inputFor(schema, schema.default).read() : schema.default;
    return { name, node, field, help, read, changed: () => !same(read(), usual) };
  });
  const changes = () =>
    Object.fromEntries(fields.filter(({ changed }) => changed()).map(({ name, read }) => [name, read()]));
  const applies = (/** @type {string} */ name) => only[name]?.(changes()) ?? true;
  const update = () => {
    for (const { name, node, field, help, changed } of fields) {
      if (help) one("small", field).textContent = help() || properties[name].description;
      field.classList.toggle("changed", changed() && "default" in properties[name]);
      node.hidden = !applies(name) || field.matches(":has(.choices:empty)");
    }
  };
  for (const { node } of fields) node.addEventListener("input", update);
  update();
  return {
    nodes: Object.fromEntries(fields.map(({ name, node }) => [name, node])),
    read: () => Object.fromEntries(Object.entries(changes()).filter(([name]) => applies(name))),
  };
}

const MAIN_SETTINGS = ["population_size", "generations", "max_evaluations", "max_seconds", "label"];

/**
 * An algorithm's settings: the main ones in view, and the rest in a fold for each group.
 * @type {(properties: Json, values: Json) => {nodes: HTMLElement[], read: () => Json}}
 */
export function settingsEditor(properties, values) {
  const names = Object.keys(properties).filter((name) => name !== "kind");
  const { nodes, read } = schemaFields(properties, names, values);
  const rest = names.filter((name) => !MAIN_SETTINGS.includes(name) && !nodes[name].hidden);
  const folds = [...Map.groupBy(rest, (name) => properties[name].group)].map(([group, members]) => {
    const hint = members.slice(0, 3).map((name) => properties[name].title.toLowerCase());
    return element(
      "details",
      { open: members.some((name) => name in read()) },
      element("summary", {}, group, " ", element("small", {}, hint.join(", "), members.length > 3 && ", …")),
      grid(members.map((name) => nodes[name])),
    );
  });
  return { nodes: [grid(MAIN_SETTINGS.map((name) => nodes[name])), ...folds], read };
}

/**
 * With the parent's values as the defaults, it marks and reads just the changes. They survive a reload.
 * @type {typeof settingsEditor}
 */
export function forkEditor(properties, parent) {
  const { objective: _fixed, label: _own, ...open } = properties;
  const inherited = Object.entries(open).map(([name, schema]) => [
    name,
    name in parent ? { ...schema, default: parent[name] } : schema,
  ]);
  const { kept, save } = draft("fork");
  const editor = settingsEditor(Object.fromEntries(inherited), kept ?? {});
  for (const node of editor.nodes) node.addEventListener("input", () => save(editor.read()));
  return editor;
}
