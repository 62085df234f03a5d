// The share dialog, and showing a new link or token once. The markup is in sharing.html.
import { request } from "./api.js";
import { all, delegate, element, one, toast } from "./dom.js";
import { refreshRegions } from "./live.js";

const day = (/** @type {string} */ moment) =>
  new Date(moment).toLocaleDateString("en-GB", { dateStyle: "medium" });

/** @type {(source: string, link: Record<string, any>) => HTMLElement} */
function linkEntry(source, link) {
  const label = link.label || `Link ${link.id}`;
  const dates = `made ${day(link.created_at)}${link.expires_at ? `, expires ${day(link.expires_at)}` : ""}`;
  const revoke = {
    type: "button",
    class: "small danger",
    "aria-label": `Revoke ${label}`,
    "data-method": "DELETE",
    "data-url": `${source}/${link.id}`,
  };
  const description = element("span", {}, label, " ", element("small", {}, dates));
  return element("li", {}, description, element("button", revoke, "Revoke"));
}

async function listLinks() {
  const list = one("#links");
  try {
    const { items } = await request("GET", list.dataset.source);
    list.replaceChildren(...items.map((/** @type {any} */ link) => linkEntry(list.dataset.source, link)));
    if (!items.length) list.append(element("li", { class: "muted" }, "No link is in use."));
  } catch (error) {
    list.replaceChildren(element("li", { class: "field-error" }, /** @type {Error} */ (error).message));
  }
}

delegate("click", '[data-opens="share"]', listLinks);
delegate("answered", "#share", listLinks);

delegate("change", "[data-shares]", (box) => {
  request("PATCH", box.dataset.shares, { shared: box.checked }).then(
    () => refreshRegions(),
    (error) => {
      box.checked = !box.checked;
      toast(error.message);
    },
  );
});

delegate("answered", "[data-reveals]", (source, event) => {
  // Keeps a dialog open.
  event.preventDefault();
  if (source instanceof HTMLFormElement) source.reset();
  const shown = one(`#${source.dataset.reveals}`);
  shown.hidden = false;
  shown.dataset.token = event.detail.id;
  // Browsers offer the clipboard only over HTTPS and on localhost.
  Object.assign(one("[data-copies]", shown), { textContent: "Copy", hidden: !navigator.clipboard });
  one("[data-local]", shown).hidden = !/^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])[:/]/.test(
    event.detail.url,
  );
  const field = one("input", shown);
  field.value = event.detail.url ?? event.detail.secret;
  field.focus();
  field.select();
});

delegate("answered", '[data-method="DELETE"]', (button) => {
  for (const shown of all(".secret")) {
    if (button.dataset.url.endsWith(`/${shown.dataset.token}`)) shown.hidden = true;
  }
});

delegate("click", "[data-copies]", async (button) => {
  const source = button.dataset.copies
    ? one(`#${button.dataset.copies}`)
    : one("input", button.parentElement);
  if (!navigator.clipboard) return getSelection()?.selectAllChildren(source);
  await navigator.clipboard.writeText(source.value ?? source.textContent);
  button.textContent = "Copied";
});
