// Buttons and forms that call the API without a script of their own.
//   data-method, data-url  the call           data-body     a button's JSON
//   data-confirm           ask first          data-then     where to go; "{id}" is the answer's id
// Without data-then, the page's regions are refreshed and the element gets an `answered` event.
import { request } from "./api.js";
import { settle } from "./choices.js";
import { delegate, one, toast } from "./dom.js";
import { clearErrors, formValues, showErrors } from "./forms.js";
import { refreshRegions } from "./live.js";

/** @type {(source: any, button: HTMLElement, body: unknown) => Promise<void>} */
async function call(source, button, body) {
  const { method, url, then, confirm: question } = source.dataset;
  if (button.ariaBusy === "true" || (question && !confirm(question))) return;
  button.ariaBusy = "true";
  try {
    const answer = await request(method, url, body);
    source.dispatchEvent(new Event("sent", { bubbles: true }));
    if (method === "PATCH" && source instanceof HTMLFormElement) settle(source);
    if (then) return location.assign(then.replace("{id}", answer?.id));
    const unhandled = source.dispatchEvent(
      new CustomEvent("answered", { detail: answer, bubbles: true, cancelable: true }),
    );
    if (unhandled && source instanceof HTMLFormElement) source.closest("dialog")?.close();
    await refreshRegions();
  } finally {
    button.ariaBusy = null;
  }
}

delegate("click", "button[data-url]", (button) => {
  const body = button.dataset.body && JSON.parse(button.dataset.body);
  call(button, button, body).catch((error) => {
    toast(error.message);
    // The button was out of date.
    if (error.status === 409) refreshRegions();
  });
});

delegate("submit", "form[data-url]", (form, event) => {
  event.preventDefault();
  clearErrors(form);
  call(form, event.submitter ?? form, formValues(form)).catch((error) => showErrors(form, error)?.focus());
});

delegate("change", "form[data-submit-on-change] select", (control) => control.form.requestSubmit());
delegate("click", "[data-needs-tick]", (button, event) => {
  if (one(":checked", button.form)) return;
  event.preventDefault();
  toast("Tick at least one row first.", "warning");
});
delegate("click", "[data-opens]", (button) => one(`#${button.dataset.opens}`).showModal());
delegate("click", "[data-closes]", (button) => button.closest("dialog").close());
