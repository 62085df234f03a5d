// Reading forms as JSON, and showing the server's errors beside their fields.
import { ApiError } from "./api.js";
import { all, element, one } from "./dom.js";

const MAX_SEEDS = 20000;

export const words = (text) =>
  text
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);

/** What is not a number stays text, so that the server refuses it by name. */
export const numberOrText = (text) =>
  text.trim() !== "" && Number.isFinite(Number(text)) ? Number(text) : text;

export function parseSeeds(text) {
  return words(text).flatMap((word) => {
    const [, first, last] = word.match(/^(\d+)\s*[-–]\s*(\d+)$/)?.map(Number) ?? [];
    if (!(first <= last)) return [numberOrText(word)];
    return Array.from({ length: Math.min(last - first, MAX_SEEDS) + 1 }, (_, step) => first + step);
  });
}

export function formatSeeds(seeds) {
  const spans = [];
  for (const seed of seeds) {
    if (spans.at(-1)?.[1] === seed - 1) spans.at(-1)[1] = seed;
    else spans.push([seed, seed]);
  }
  return spans.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(", ");
}

const READERS = {
  words,
  seeds: parseSeeds,
  text: (text) => text,
  number: (text) => (text.trim() === "" ? null : numberOrText(text)),
};

/** Named controls as an object. `data-type` says how to read one; other empty ones are left out. */
export function formValues(form) {
  const values = {};
  for (const control of all("[name]:enabled", form)) {
    const read = READERS[control.dataset.type];
    if (control.type === "checkbox") values[control.name] = control.checked;
    else if (control.type === "radio" && !control.checked) continue;
    else if (read) values[control.name] = read(control.value);
    else if (control.value !== "") values[control.name] = control.value;
  }
  return values;
}

export function clearErrors(form) {
  for (const message of all(".field-error", form)) message.remove();
  for (const control of all("[aria-invalid]", form)) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

/** Follow a path such as ["algorithms", 0, "elites"] through nested `data-field`s, as deep as it leads. */
function locate(form, path) {
  let place = form;
  for (const part of path) {
    const key = CSS.escape(String(part));
    const inside = all(`[data-field="${key}"], [name="${key}"]`, place);
    const owner = place === form ? null : place;
    const next = inside.find((each) => each.parentElement.closest("[data-field]") === owner);
    if (!next) break;
    place = next;
  }
  return place.closest(".field") ?? place;
}

/** Returns the first control at fault, if any. */
export function showErrors(form, error) {
  if (!(error instanceof ApiError)) throw error;
  clearErrors(form);
  const faults = error.fields.length ? error.fields : [{ loc: [], msg: error.message }];
  for (const [index, { loc, msg }] of faults.entries()) {
    const place = locate(form, loc.slice(1));
    const id = `${form.id || "form"}-error-${index}`;
    const message = element("span", { class: "field-error", id, role: "alert" }, msg);
    if (place === form) (one("[data-errors]", form) ?? form).append(message);
    else place.insertBefore(message, one(":scope > small", place));
    const control = place.matches(".field") && one("input, select, textarea", place);
    if (control) {
      control.setAttribute("aria-invalid", "true");
      control.setAttribute("aria-describedby", id);
    }
    for (let fold = place.closest("details"); fold; fold = fold.parentElement.closest("details"))
      fold.open = true;
  }
  return one("[aria-invalid]", form);
}
