// Finding and building elements. Strings always become text, never markup.

/** @type {(selector: string, within?: ParentNode) => any} */
export const one = (selector, within = document) => within.querySelector(selector);

/** @type {(selector: string, within?: ParentNode) => any[]} */
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/**
 * Attributes named `on…` are listeners; those that are false, null or undefined are left out.
 * @type {(tag: string, attributes?: Record<string, any>, ...children: any[]) => any}
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.flat().filter((child) => child != null && child !== false));
  return made;
}

/**
 * Listen on the document for events on matching elements, including those added later.
 * @type {(type: string, selector: string, handle: (target: any, event: any) => unknown) => void}
 */
export function delegate(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target instanceof Element && event.target.closest(selector);
    if (target) handle(target, event);
  });
}

export function toast(/** @type {string} */ message, kind = "error") {
  const shown = element("p", { class: `notice ${kind}` }, message);
  one("#toasts").append(shown);
  setTimeout(() => shown.remove(), 8000);
}

/** @type {(name: string, content: Blob | string) => void} */
export function saveFile(name, content) {
  const href = content instanceof Blob ? URL.createObjectURL(content) : content;
  element("a", { href, download: name }).click();
}
