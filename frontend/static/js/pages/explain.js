// The form that forks a run.
import { request } from "../lib/api.js";
import { element, one } from "../lib/dom.js";
import { clearErrors, formValues, showErrors } from "../lib/forms.js";
import { forkEditor } from "../lib/schema-fields.js";

async function prepare(/** @type {any} */ form) {
  const parent = JSON.parse(form.dataset.algorithm);
  const button = one("button.primary", form);
  /** @type {{algorithms: {name: string, settings: any}[]}} */
  const { algorithms } = await request("GET", form.dataset.catalogue);
  const known = algorithms.find(({ name }) => name === parent.kind);
  if (!known) {
    button.disabled = true;
    const why = `This server no longer has the algorithm ${parent.kind}, so the run cannot go on.`;
    return one("#fork-settings").append(element("p", { class: "notice warning" }, why));
  }
  const editor = forkEditor(known.settings, parent);
  one("#fork-settings").append(...editor.nodes);

  form.addEventListener("submit", async (/** @type {Event} */ event) => {
    event.preventDefault();
    clearErrors(form);
    button.disabled = true;
    try {
      const fork = await request("POST", form.dataset.target, {
        ...formValues(form),
        settings: editor.read(),
      });
      location.assign(form.dataset.forkPage.replace("{id}", fork.id));
    } catch (error) {
      showErrors(form, error)?.focus();
    } finally {
      button.disabled = false;
    }
  });
}

if (one("#fork-form"))
  prepare(one("#fork-form")).then(() => location.hash === "#fork" && one("#fork").showModal());
