// The form that forks a run.
import { api, request, url } from "../lib/api.js";
import { one } from "../lib/dom.js";
import { clearErrors, formValues, showErrors } from "../lib/forms.js";
import { settingsEditor } from "../lib/schema-fields.js";

async function prepare(form) {
  const parent = JSON.parse(form.dataset.algorithm);
  const { algorithms } = await request("GET", api("/catalogue"));
  const { objective: _fixed, ...schemas } = algorithms.find(({ name }) => name === parent.kind).settings;
  // With the parent's values as the defaults, the editor marks and reports just the changes.
  const inherited = Object.entries(schemas).map(([name, schema]) => [
    name,
    name in parent ? { ...schema, default: parent[name] } : schema,
  ]);
  const editor = settingsEditor(Object.fromEntries(inherited), {});
  one("#fork-settings").append(...editor.nodes);

  const button = one("button.primary", form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    clearErrors(form);
    button.disabled = true;
    try {
      const fork = await request("POST", form.dataset.target, {
        ...formValues(form),
        settings: editor.read(),
      });
      location.assign(url(`/runs/${fork.id}/explain#forks`));
    } catch (error) {
      showErrors(form, error)?.focus();
    } finally {
      button.disabled = false;
    }
  });
  if (location.hash === "#fork") one("#fork").showModal();
}

if (one("#fork-form")) prepare(one("#fork-form"));
