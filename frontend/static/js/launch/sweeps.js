// The launch form's editor for a swept setting.
import { element, one } from "../lib/dom.js";
import { listed, numberOrText, words } from "../lib/forms.js";
import { componentsOf, core, isNullable, labelled, select, spaced } from "../lib/schema-fields.js";
import { switchingEditor } from "./list.js";

/** @typedef {import("../lib/schema-fields.js").Json} Json */

/** @type {(properties: Json) => Json} An algorithm's settings, and its components' own by dotted names. */
function sweepable({ kind: _kind, label: _label, ...properties }) {
  const found = { ...properties };
  for (const [field, schema] of Object.entries(properties)) {
    const components = componentsOf(schema);
    if (components && !Object.keys(components).length) delete found[field];
    for (const [name, { settings }] of Object.entries(components ?? {})) {
      for (const [own, setting] of Object.entries(settings)) {
        const path = schema.components ? `${field}.${own}` : `${field}.${name}.${own}`;
        // Two selectors may each have a setting of this name.
        const title = `${setting.title} of ${path in found ? `the ${field}` : spaced(name)}`;
        found[path] = { ...setting, group: schema.group, title };
      }
    }
  }
  return found;
}

/** @type {(algorithms: Json[]) => Json} The settings that can be swept over all of these. */
export function sharedSettings(algorithms) {
  const [first = {}, ...others] = algorithms.map(({ settings }) => sweepable(settings));
  return Object.fromEntries(Object.entries(first).filter(([name]) => others.every((other) => name in other)));
}

/** @type {(value: any) => string} Commas separate the values, and spaces the members of one that is a list. */
const showValue = (value) =>
  Array.isArray(value) ? value.map(showValue).join(" ") || "none" : String(value?.name ?? value ?? "none");

/** @type {(schema: Json, text: string) => unknown[]} */
function parseValues(schema, text) {
  const { type } = core(schema);
  return (["integer", "number"].includes(type) ? listed(text) : words(text)).map((word) => {
    if (word === "none" && isNullable(schema)) return null;
    if (type === "array") return word === "none" ? [] : word.split(/\s+/).map(numberOrText);
    if (type === "boolean") return { true: true, yes: true, false: false, no: false }[word] ?? word;
    return type === "string" ? word : numberOrText(word);
  });
}

/**
 * `offered()` gives the settings to choose from. It is asked again when `form` gets `algorithmschange`.
 * @type {(form: HTMLElement, offered: () => Json, initial: [string, unknown[]]) => import("./list.js").Editor}
 */
export function sweepEditor(form, offered, [initialName, initialValues]) {
  const chooser = select([[initialName, ""]], initialName);
  /** @type {Json} */
  let settings = {};
  const offer = () => {
    // A setting that the algorithms no longer have stays, for the server to say so.
    const name = chooser.value;
    settings = { [name]: settings[name] ?? { group: "Not available", title: spaced(name) }, ...offered() };
    const titles = Object.entries(settings).map(([key, { group, title }]) => [key, `${group}: ${title}`]);
    titles.sort((left, right) => left[1].localeCompare(right[1]));
    chooser.replaceChildren(...select(titles, name).children);
    chooser.value = name;
  };
  form.addEventListener("algorithmschange", offer);
  offer();
  const typed = new Map([[initialName, initialValues]]);
  return switchingEditor(labelled("setting", "Setting", chooser), (name) => {
    const schema = settings[name];
    const { type, enum: options } = core(schema);
    const names = schema.components && Object.keys(schema.components);
    let values =
      typed.get(name) ?? names ?? options ?? (type === "boolean" ? [true, false] : [schema.default]);
    const input = element("input", { value: values.map(showValue).join(", "), autocomplete: "off" });
    const field = labelled(name, "Values", input);
    const rule =
      type === "array" ? "Commas between the lists, and spaces within one." : "Separated by commas.";
    const explain = () => {
      one("small", field).textContent = `${rule} Read as: ${values.map(showValue).join(" · ") || "nothing"}`;
    };
    input.addEventListener("input", () => {
      values = parseValues(schema, input.value);
      typed.set(name, values);
      explain();
    });
    explain();
    return { help: schema.description ?? "", nodes: [field], read: () => [name, values] };
  });
}
