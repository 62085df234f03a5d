// The controls of a comparison, and opening the run behind a point.
import { url } from "../lib/api.js";
import { all, delegate, one } from "../lib/dom.js";

delegate("change", "select[form=view]", (select) => select.form.requestSubmit());

delegate("click", "[data-tick]", (button) => {
  for (const box of all("input[name=configuration]")) box.checked = button.dataset.tick === "true";
});

delegate("submit", "#view", (form, event) => {
  event.preventDefault();
  const query = new URLSearchParams(
    [...new FormData(form)].filter(([, value]) => value !== "").map(([name, value]) => [name, String(value)]),
  );
  // All ticked is the default, and would make the address long.
  if (!one("input[name=configuration]:not(:checked)")) query.delete("configuration");
  const place = document.activeElement?.closest("#budget") ? "#budget" : "";
  location.assign(`?${query}${place}`);
});

delegate("pointclick", "#outcomes evo-chart", (_chart, { detail: point }) => {
  if (point.customdata) location.assign(url(`/runs/${point.customdata}`));
});
