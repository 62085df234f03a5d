// A list of editors to which the user adds, and from which they remove.
import { element, one } from "../lib/dom.js";

/** @typedef {{node: HTMLElement, read: () => any}} Editor */

/**
 * Items are numbered as the server's errors number them.
 * @param {HTMLElement} container
 * @param {(value: any) => Editor} edit
 * @param {{noun: string, fewest?: number, numbered?: boolean}} options
 */
export function editorList(container, edit, { noun, fewest = 0, numbered = true }) {
  /** @type {Editor[]} */
  let items = [];
  const renumber = () => {
    for (const [position, { node }] of items.entries()) {
      if (numbered) node.dataset.field = String(position);
      one(":scope > .remove", node).hidden = items.length <= fewest;
    }
    container.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const append = (/** @type {unknown} */ value) => {
    const item = edit(value);
    const onclick = () => {
      items = items.filter((other) => other !== item);
      item.node.remove();
      renumber();
    };
    const remove = {
      type: "button",
      class: "quiet small remove",
      "aria-label": `Remove this ${noun}`,
      onclick,
    };
    item.node.append(element("button", remove, "Remove"));
    container.append(item.node);
    items.push(item);
    return item.node;
  };
  return {
    read: () => items.map((item) => item.read()),
    add(/** @type {unknown} */ value) {
      const node = append(value);
      renumber();
      return node;
    },
    fill(/** @type {unknown[]} */ values) {
      items = [];
      container.replaceChildren();
      for (const value of values) append(value);
      renumber();
    },
  };
}

/**
 * An item whose first control chooses what the rest of it is.
 * @param {HTMLElement} lead
 * @param {(key: string) => {nodes: HTMLElement[], help: string, read: () => unknown}} body
 * @returns {Editor}
 */
export function switchingEditor(lead, body) {
  const chooser = one("select", lead);
  const rest = element("div");
  const show = () => {
    const shown = body(chooser.value);
    one("small", lead).textContent = shown.help;
    rest.replaceChildren(...shown.nodes);
    return shown;
  };
  let current = show();
  lead.classList.add("lead");
  chooser.addEventListener("input", () => {
    current = show();
  });
  return { node: element("div", { class: "item" }, lead, rest), read: () => current.read() };
}
