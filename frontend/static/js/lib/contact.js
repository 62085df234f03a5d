// Asking the server now and then whether it is there, and saying so when the page cannot be kept current.
import { all, one } from "./dom.js";

const PATIENCE_MILLISECONDS = 8000;

/** "lost" or "signed-out", when the server's last answer was not a good one. */
let trouble = "";
let behind = false;
let heardAt = new Date();
let timer = 0;
let asking = false;

function show() {
  const state = trouble || (behind ? "behind" : "");
  document.documentElement.toggleAttribute("data-stale", Boolean(state));
  for (const notice of all("[data-contact]")) notice.hidden = notice.dataset.contact !== state;
  for (const time of all("[data-contact] time")) time.textContent = heardAt.toLocaleTimeString();
}

export const inContact = () => !trouble;

/** The page could not be fetched again, or has caught up. */
export function setBehind(/** @type {boolean} */ isBehind) {
  behind = isBehind;
  if (behind) checkContact();
  else show();
}

/** Ask now. The document gets a `reconnected` event when trouble is over. */
export async function checkContact() {
  const address = one("#server-status")?.dataset.source;
  if (!address || document.hidden || asking) return;
  asking = true;
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) }).catch(
    () => null,
  );
  const status = response?.ok ? await response.json().catch(() => null) : null;
  asking = false;
  const troubled = trouble;
  trouble = status ? "" : response?.status === 401 ? "signed-out" : "lost";
  if (status && !behind) heardAt = new Date();
  for (const notice of all("[data-workers]")) notice.hidden = notice.dataset.workers !== status?.workers;
  show();
  if (troubled && !trouble) document.dispatchEvent(new Event("reconnected"));
  clearTimeout(timer);
  timer = setTimeout(checkContact, status?.workers === "ready" ? 5000 : 1500);
}
