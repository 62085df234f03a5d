// Reading forms as JSON, and showing the server's errors beside their fields.
import { ApiError } from "./api.js";
import { controlsOf, isChanged } from "./choices.js";
import { all, element, one } from "./dom.js";

const MAX_SEEDS = 20000;

/** @type {(text: string) => string[]} */
export const words = (text) =>
  text
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);

/**
 * Reads 1,000 and 1 000 as a thousand, and 0,5 as a half. What is not a number stays text, so that the server
 * refuses it by name.
 */
export function numberOrText(/** @type {string} */ text) {
  const typed = text.trim().replaceAll("−", "-");
  const grouped = /^[-+]?[1-9]\d{0,2}([,\s_'’])\d{3}(\1\d{3})*(\.\d*)?$/.test(typed);
  const plain = grouped ? typed.replace(/[,\s_'’]/g, "") : typed.replace(/^([-+]?\d+),(\d+)$/, "$1.$2");
  return plain !== "" && Number.isFinite(Number(plain)) ? Number(plain) : text;
}

/**
 * The members of a list of numbers, between commas, semicolons or spaces. A comma groups thousands where it
 * can hardly be a separator: before a leading zero (1,000), or in a list that has spaces too (500, 2,500).
 */
export function listed(/** @type {string} */ text) {
  const spaced = text.trim().split(/,?[\s;]+/);
  return spaced
    .map((word) => (spaced.length > 1 && /^[1-9]\d?,\d{3}$/.test(word) ? word.replace(",", "") : word))
    .flatMap((word) => words(word.replace(/(?<=\b[1-9][\d,]*),(?=0\d\d\b)/g, "")));
}

/** @type {(text: string) => (number | string)[]} */
export function parseSeeds(text) {
  return listed(text.replace(/\s*(-|–|\.\.+|\bto\b)\s*/g, "-")).flatMap((word) => {
    const [, first, last] = word.match(/^(\d+)-(\d+)$/)?.map(Number) ?? [];
    if (!(first <= last)) return [numberOrText(word)];
    return Array.from({ length: Math.min(last - first, MAX_SEEDS) + 1 }, (_, step) => first + step);
  });
}

export function formatSeeds(/** @type {number[]} */ seeds) {
  /** @type {number[][]} */
  const spans = [];
  for (const seed of seeds) {
    const span = spans.at(-1);
    if (span?.[1] === seed - 1) span[1] = seed;
    else spans.push([seed, seed]);
  }
  return spans.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(", ");
}

/** @type {Record<string, (text: string) => unknown>} */
const READERS = {
  words,
  seeds: parseSeeds,
  text: (text) => text,
  number: (text) => (text.trim() === "" ? null : numberOrText(text)),
  numbers: (text) => listed(text).map(numberOrText),
};

/**
 * Named controls as an object. `data-type` says how to read one; other empty ones are left out. A form that
 * patches gives only what was changed, so that an old tab cannot undo what was saved elsewhere.
 */
export function formValues(/** @type {HTMLFormElement} */ form) {
  /** @type {Record<string, any>} */
  const values = {};
  const patching = form.dataset.method === "PATCH";
  for (const control of controlsOf(form)) {
    if (!control.matches("[name]:enabled") || (patching && !isChanged(control))) continue;
    const read = READERS[control.dataset.type ?? ""];
    if (control.type === "checkbox") values[control.name] = control.checked;
    else if (control.type === "radio" && !control.checked) continue;
    else if (read) values[control.name] = read(control.value);
    else if (control.value !== "" || patching) values[control.name] = control.value;
  }
  return values;
}

export function clearErrors(/** @type {HTMLElement} */ form) {
  for (const message of all(".field-error", form)) message.remove();
  for (const control of all("[aria-invalid]", form)) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

/**
 * Follow a path such as ["algorithms", 0, "elites"] through nested `data-field`s, as deep as it leads.
 * @type {(form: HTMLElement, path: (string | number)[]) => HTMLElement}
 */
function locate(form, path) {
  let place = form;
  for (const [depth, part] of path.entries()) {
    // A dotted name, such as selector.size, arrives in parts.
    const keys = [path.slice(depth).join("."), String(part)].map(CSS.escape);
    const inside = keys.flatMap((key) => all(`[data-field="${key}"], [name="${key}"]`, place));
    const owner = place === form ? null : place;
    const next = inside.find((each) => each.parentElement.closest("[data-field]") === owner);
    if (!next) break;
    place = next;
  }
  return place.matches(".component") ? one(".field", place) : (place.closest(".field") ?? place);
}

/**
 * Returns the first control at fault, if any.
 * @type {(form: HTMLElement, error: unknown) => HTMLElement | null}
 */
export function showErrors(form, error) {
  if (!(error instanceof ApiError)) throw error;
  clearErrors(form);
  const faults = error.fields.length ? error.fields : [{ loc: [], msg: error.message }];
  for (const [index, { loc, msg }] of faults.entries()) {
    const place = locate(form, loc.slice(1));
    const id = `${form.id || "form"}-error-${index}`;
    const message = element("span", { class: "field-error", id, role: "alert", "data-added": true }, msg);
    if (place === form) (one("[data-errors]", form) ?? form).append(message);
    else place.insertBefore(message, one(":scope > small", place));
    const control = place.matches(".field") && one("input, select, textarea", place);
    if (control) {
      control.setAttribute("aria-invalid", "true");
      control.setAttribute("aria-describedby", id);
    }
    for (let fold = place.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null)
      fold.open = true;
  }
  return one("[aria-invalid]", form);
}
