// The launch form's editors for an algorithm and for a swept setting.
import { element } from "../lib/dom.js";
import { numberOrText, words } from "../lib/forms.js";
import { core, labelled, select, settingsEditor } from "../lib/schema-fields.js";
import { switchingEditor } from "./list.js";

export function algorithmEditor(algorithms, initial) {
  const chooser = select(
    algorithms.map(({ name, title }) => [name, title]),
    initial.kind,
  );
  let editor = { read: () => initial };
  return switchingEditor(labelled("kind", "Algorithm", chooser), chooser, (kind) => {
    const { description, settings } = algorithms.find(({ name }) => name === kind);
    // What the user changed carries over to the new algorithm, where it has that setting.
    const made = settingsEditor(settings, editor.read());
    editor = made;
    return { help: description, nodes: made.nodes, read: () => ({ kind, ...made.read() }) };
  });
}

// In a sweep, commas separate the values, and spaces the members of a value that is a list.
const showValue = (value) => (Array.isArray(value) ? value.join(" ") : (value ?? "none"));

function parseValue(schema, text) {
  if (text === "none" && schema.anyOf) return null;
  if (core(schema).type === "array") return text.split(/\s+/).map(numberOrText);
  return core(schema).type === "boolean" ? ({ true: true, false: false }[text] ?? text) : numberOrText(text);
}

export function sweepEditor(algorithms, [initialName, initialValues]) {
  const { kind: _, ...settings } = Object.assign({}, ...algorithms.map((each) => each.settings).reverse());
  const titles = Object.entries(settings).map(([name, schema]) => [name, `${schema.group}: ${schema.title}`]);
  const chooser = select(
    titles.sort((left, right) => left[1].localeCompare(right[1])),
    initialName,
  );
  return switchingEditor(labelled("setting", "Setting", chooser), chooser, (name) => {
    const schema = settings[name];
    const options = core(schema).enum ?? (schema.type === "boolean" ? [true, false] : null);
    const values = name === initialName ? initialValues : (options ?? [schema.default]);
    const input = element("input", { value: values.map(showValue).join(", "), autocomplete: "off" });
    const help =
      core(schema).type === "array"
        ? "Commas between the lists, and spaces within one."
        : "Separated by commas.";
    return {
      help: schema.description,
      nodes: [labelled(name, "Values", input, help)],
      read: () => [name, words(input.value).map((text) => parseValue(schema, text))],
    };
  });
}
