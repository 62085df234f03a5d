// The launch form's editor for an algorithm.
import { labelled, select, settingsEditor } from "../lib/schema-fields.js";
import { switchingEditor } from "./list.js";

/** @typedef {import("../lib/schema-fields.js").Json} Json */

/** @type {(known: Json[], initial: Json) => import("./list.js").Editor} */
export function algorithmEditor(known, initial) {
  const { kind: initialKind = "sgp", ...given } = initial;
  /** @type {Json} */
  const absent = {
    name: initialKind,
    title: `${initialKind} (not available)`,
    description: "This server lacks the plug-in that provides it.",
    settings: {},
  };
  const algorithms = known.some(({ name }) => name === initialKind) ? known : [...known, absent];
  const chooser = select(
    algorithms.map(({ name, title, plugin }) => [name, plugin ? `${title} (plug-in)` : title]),
    initialKind,
  );
  let typed = () => given;
  return switchingEditor(labelled("kind", "Algorithm", chooser), (kind) => {
    const { description, settings } = algorithms.find(({ name }) => name === kind) ?? absent;
    // What the user changed carries over where the new algorithm has that setting, and waits where it has not.
    const values = typed();
    const waiting = Object.fromEntries(Object.entries(values).filter(([name]) => !(name in settings)));
    const { nodes, read } = settingsEditor(settings, values);
    typed = () => ({ ...waiting, ...read() });
    return { help: description, nodes, read: () => ({ kind, ...read() }) };
  });
}
