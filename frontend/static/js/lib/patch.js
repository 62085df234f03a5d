// Making part of a page like a fresh copy of it. Only what differs changes, so that focus, open folds and
// charts stay as the reader left them. So does what they chose, until the server has taken it up.
//   data-keep   a script owns this element's content      data-added   a script put this element here
import { controlsOf, held, hold, isChanged, keyOf, served } from "./choices.js";
import { all, one } from "./dom.js";

const BROWSER_STATE = ["open", "aria-busy"];

/** @type {(node: Node) => string} */
function identity(node) {
  if (node instanceof HTMLOptionElement) return `OPTION#${node.value}`;
  const id = node instanceof Element && node.getAttribute("id");
  return id ? `${node.nodeName}#${id}` : node.nodeName;
}

/** @type {(old: Element, fresh: Element, names: string[]) => void} */
function patchAttributes(old, fresh, names) {
  for (const name of names) {
    const value = fresh.getAttribute(name);
    if (BROWSER_STATE.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

/** @type {(old: Element, fresh: Element) => void} */
function patchChildren(old, fresh) {
  const alike = Map.groupBy(/** @type {Element[]} */ (all(":scope > :not([data-added])", old)), (each) =>
    identity(each),
  );
  const wanted = [...fresh.childNodes];
  const twins = wanted.map((node) => alike.get(identity(node))?.shift());
  for (const gone of [...alike.values()].flat()) gone.remove();
  let next = old.firstChild;
  // Text gives way, so that elements need not move: they would lose their focus, and a dialog its backdrop.
  const advance = (/** @type {boolean} */ pastText) => {
    while (next && (next instanceof Element ? next.matches("[data-added]") : pastText)) {
      const passed = next;
      next = next.nextSibling;
      if (!(passed instanceof Element)) passed.remove();
    }
  };
  for (const [place, child] of wanted.entries()) {
    advance(Boolean(twins[place]));
    const twin = twins[place] ?? (child instanceof Text && next instanceof Text ? next : null);
    if (twin && twin === next) next = twin.nextSibling;
    else old.insertBefore(twin ?? child, next);
    if (twin) patchNode(twin, child);
  }
  advance(true);
}

/** @type {(old: Node, fresh: Node) => void} */
function patchNode(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old.localName === "evo-chart") {
    patchAttributes(old, fresh, ["class", "live", "csv", "src"]);
    for (const part of ["h2", ".help"])
      if (one(part, old) && one(part, fresh)) patchNode(one(part, old), one(part, fresh));
  } else if (!old.hasAttribute("data-keep")) {
    patchAttributes(old, fresh, [...new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])]);
    patchChildren(old, fresh);
  }
}

/**
 * In an open dialog even the default is a choice, as the reader is about to confirm it. A form that sends
 * only changes is the exception: there the old default would become one.
 */
const isChosen = (/** @type {import("./choices.js").Control} */ control) =>
  isChanged(control) ||
  control.matches("dialog[open] :not([data-method=PATCH], [data-method=PATCH] *), [type=range]:focus");

/** @type {(region: Element, fresh: Element) => void} */
export function patch(region, fresh) {
  const controls = () => controlsOf(region).filter((control) => !control.closest("[data-keep]"));
  const chosen = controls().filter(isChosen);
  const choices = new Map(chosen.map((control) => [keyOf(control) ?? control, held(control)]));
  const picked = new Map(chosen.map((control) => [control, control.selectedOptions?.[0]]));
  patchNode(region, fresh);
  for (const control of controls()) {
    const value = choices.get(keyOf(control) ?? control) ?? served(control);
    const option = picked.get(control);
    // A choice that is no longer on offer stays, for the server to refuse, rather than turn into another.
    if (option && !all("option", control).some((each) => each.value === value)) {
      option.defaultSelected = false;
      control.append(option);
    }
    hold(control, value);
  }
}
