// What the reader has typed, picked or ticked: whatever a control holds that the server did not put there.
import { all } from "./dom.js";

/** @typedef {HTMLInputElement & Partial<Pick<HTMLSelectElement, "options" | "selectedOptions">>} Control */
/** @typedef {string | boolean} Held */

const CONTROLS = "input:not([type=file]), select, textarea";

/** @type {(control: Control) => boolean} */
const isTick = (control) => ["checkbox", "radio"].includes(control.type);

/** @type {(within: Element) => Control[]} A region may itself be a control. */
export const controlsOf = (within) => (within.matches(CONTROLS) ? [within] : all(CONTROLS, within));

/** @type {(control: Control) => Held} */
export const held = (control) => (isTick(control) ? control.checked : control.value);

/** @type {(control: Control) => Held} */
export function served(control) {
  if (isTick(control)) return control.defaultChecked;
  if (!control.options) return control.defaultValue;
  const options = [...control.options];
  return (options.find((option) => option.defaultSelected) ?? options[0])?.value ?? "";
}

/** @type {(control: Control) => boolean} */
export const isChanged = (control) => held(control) !== served(control);

/** @type {(control: Control, value: Held) => void} */
export function hold(control, value) {
  if (held(control) !== value) Object.assign(control, { [isTick(control) ? "checked" : "value"]: value });
}

/** Tells a control from all others of its page, wherever it moves. Null if it has neither name nor id. */
export function keyOf(/** @type {Control} */ control) {
  const name = control.name || control.id;
  const form = control.form?.getAttribute("id") ?? control.form?.dataset.url;
  return name ? JSON.stringify([form, name, isTick(control) && control.value]) : null;
}

/** What the form holds now counts as unchanged from here on. */
export function settle(/** @type {HTMLFormElement} */ form) {
  for (const control of controlsOf(form)) {
    const value = held(control);
    if (control.options)
      for (const option of control.options) option.defaultSelected = option.value === value;
    else Object.assign(control, { [isTick(control) ? "defaultChecked" : "defaultValue"]: value });
  }
}
