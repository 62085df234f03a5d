// The controls of a comparison, and opening the run behind a point.
import { all, delegate, one } from "../lib/dom.js";

delegate("change", "select[form=view]", (select) => {
  for (const name of select.dataset.clears?.split(" ") ?? []) {
    for (const control of all(`[name=${name}]`)) {
      if (control.type === "checkbox") control.checked = true;
      // A number that was typed just now is meant for the new choice.
      else if (control.value === control.defaultValue) control.value = "";
    }
  }
  select.form.requestSubmit();
});

delegate("click", "[data-tick]", (button) => {
  for (const box of all("input[name=configuration]")) box.checked = button.dataset.tick === "true";
});

delegate("submit", "#view", (form, event) => {
  event.preventDefault();
  const query = new URLSearchParams(
    [...new FormData(form)].filter(([, value]) => value !== "").map(([name, value]) => [name, String(value)]),
  );
  // All ticked is the default, and would make the address long.
  if (one(".picker") && !one(".picker input:not(:checked)")) query.delete("configuration");
  const place = document.activeElement?.closest("#budget") ? "#budget" : "";
  location.assign(`?${query}${place}`);
});

// Back brings the page as it was left, with the choice that led away from it.
addEventListener("pageshow", (event) => event.persisted && one("#view")?.reset());

delegate("pointclick", "#outcomes evo-chart", (_chart, { detail: point }) => {
  if (point.customdata) location.assign(one("#outcomes").dataset.run.replace("{id}", point.customdata));
});
