// Unsent input survives reload, Back and Forward. It is kept for this tab alone, and never holds a password.
import { controlsOf, held, hold, isChanged, keyOf } from "./choices.js";
import { all, delegate } from "./dom.js";

const FORMS = "form[data-url], form[data-draft]";

/** How this document was reached: "navigate", "reload" or "back_forward". */
export const arrival = () =>
  /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"))[0]?.type;

/** `kept` is what was last saved under this name, unless the reader came here anew. */
export function draft(/** @type {string} */ name) {
  const key = () => `draft ${location.pathname} ${name}`;
  if (arrival() === "navigate") sessionStorage.removeItem(key());
  return {
    kept: JSON.parse(sessionStorage.getItem(key()) ?? "null"),
    save: (/** @type {unknown} */ value) => sessionStorage.setItem(key(), JSON.stringify(value)),
  };
}

/** @type {(form: HTMLFormElement) => import("./choices.js").Control[]} */
const draftable = (form) =>
  controlsOf(form).filter((control) => keyOf(control) && control.type !== "password");

/** Keeps the named controls of forms that call the API, and of those marked `data-draft`. */
export function keepForms() {
  const { kept, save } = draft("forms");
  /** @type {Map<string | null, import("./choices.js").Held>} */
  const typed = new Map(kept);
  for (const control of all(FORMS).flatMap(draftable)) {
    const value = typed.get(keyOf(control));
    const offered = !control.options || [...control.options].some((option) => option.value === value);
    if (value === undefined || !offered) continue;
    hold(control, value);
    control.dispatchEvent(new Event("change", { bubbles: true }));
  }
  for (const type of ["input", "sent"]) {
    delegate(type, FORMS, (form) => {
      for (const control of draftable(form)) {
        if (type === "input" && isChanged(control)) typed.set(keyOf(control), held(control));
        else typed.delete(keyOf(control));
      }
      save([...typed]);
    });
  }
}
