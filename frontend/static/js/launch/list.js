// A list of editors to which the user adds, and from which they remove.
import { element } from "../lib/dom.js";

/** `edit(value)` makes an editor: `{node, read}`. Items are numbered as the server's errors number them. */
export function editorList(container, edit, { noun, fewest = 0, numbered = true }) {
  let items = [];
  const renumber = () => {
    for (const [position, item] of items.entries()) {
      if (numbered) item.node.dataset.field = String(position);
      item.remove.hidden = items.length <= fewest;
    }
    container.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const add = (value) => {
    const item = edit(value);
    const onclick = () => {
      items = items.filter((other) => other !== item);
      item.node.remove();
      renumber();
    };
    item.remove = element(
      "button",
      { type: "button", class: "quiet small remove", "aria-label": `Remove this ${noun}`, onclick },
      "Remove",
    );
    item.node.append(item.remove);
    container.append(item.node);
    items.push(item);
    renumber();
    return item.node;
  };
  return {
    add,
    read: () => items.map((item) => item.read()),
    fill(values) {
      items = [];
      container.replaceChildren();
      for (const value of values) add(value);
    },
  };
}

/** An item whose first control chooses what the rest of it is. `body(key)` gives `{nodes, help, read}`. */
export function switchingEditor(lead, chooser, body) {
  const rest = element("div");
  let current;
  const show = () => {
    current = body(chooser.value);
    lead.querySelector("small").textContent = current.help;
    rest.replaceChildren(...current.nodes);
  };
  lead.classList.add("lead");
  chooser.addEventListener("input", show);
  show();
  return { node: element("div", { class: "item" }, lead, rest), read: () => current.read() };
}
