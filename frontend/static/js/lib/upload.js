// Sending a table: drag and drop, progress, and the question that an ambiguous file raises.
// The file stays in the page meanwhile, so an answer needs no second drop. Markup: datasets/upload.html.
import { ApiError } from "./api.js";
import { one } from "./dom.js";
import { clearErrors, formValues } from "./forms.js";

const SLOW_BYTES = 1e7;

/**
 * `fetch` cannot report how much it has sent.
 * @type {(address: string, body: FormData, onProgress: (share: number) => void) => Promise<Blob>}
 */
function post(address, body, onProgress) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", address);
    call.responseType = "blob";
    call.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    call.onerror = () =>
      reject(new ApiError(0, "The server cannot be reached, or the file has changed since you chose it."));
    call.onload = async () => {
      if (call.status < 400) return resolve(call.response);
      const { detail } = await new Response(call.response).json().catch(() => ({}));
      reject(new ApiError(call.status, detail ?? `The server answered ${call.status}.`));
    };
    call.send(body);
  });
}

async function firstLines(/** @type {File} */ file) {
  const text = await file
    .slice(0, 4000)
    .text()
    .catch(() => "");
  const lines = text.includes("\0") || !text.trim() ? [] : text.split(/\r\n?|\n/).slice(0, 10);
  return lines.map((line, index) => `${String(index + 1).padStart(3)}  ${line.slice(0, 200)}`).join("\n");
}

/**
 * `use` is called for each file and each answer; `send(address)` posts the file with its options.
 * Returns a function that calls it again for the same file.
 * @param {HTMLFormElement & {elements: any}} form
 * @param {(send: (address: string) => Promise<Blob>, file: File) => Promise<unknown>} use
 */
export function acceptTables(form, use) {
  const [zone, progress, question] = [".drop-zone", ".upload-progress", ".upload-question"].map((part) =>
    one(part, form),
  );
  const picker = one("[type=file]", form);
  /** @type {File} */
  let file;
  let busy = false;
  /** Whether the options were set for an earlier file, and not since. */
  let spent = false;

  function show(/** @type {number} */ share) {
    const slow = file.size > SLOW_BYTES ? " A million rows take up to a minute; keep this page open." : "";
    progress.hidden = false;
    one("progress", progress).value = share;
    one("[role=status]", progress).textContent =
      share < 1 ? `Sending ${file.name}…` : `Reading ${file.name}…${slow}`;
    one(".spinner", progress).hidden = share < 1;
  }

  async function send(/** @type {string} */ address) {
    const limit = Number(form.dataset.maxBytes);
    if (file.size > limit)
      throw new ApiError(
        413,
        `The file has ${Math.ceil(file.size / 1e6)} MB; the limit is ${limit / 1e6} MB.`,
      );
    const body = new FormData();
    for (const [name, value] of Object.entries(formValues(form))) if (value !== null) body.set(name, value);
    body.set("file", file);
    busy = true;
    show(0);
    try {
      return await post(address, body, show);
    } finally {
      busy = false;
      progress.hidden = true;
    }
  }

  function ask(/** @type {ApiError} */ error) {
    const control = form.elements[error.fields[0]?.loc[1]];
    const forMark = control?.name === "decimal";
    const notice = one(".notice", question);
    notice.className = `notice ${control ? "warning" : "error"}`;
    one("strong", notice).textContent = control
      ? `A question about ${file.name}`
      : `${file.name} cannot be used`;
    one("p", notice).textContent = error.message;
    one("[data-marks]", question).hidden = !forMark;
    one("details", form).open ||= Boolean(control) && !forMark;
    control?.setAttribute("aria-invalid", "true");
    question.hidden = false;
    notice.focus();
  }

  function attempt() {
    if (busy || !file) return;
    spent = true;
    question.hidden = true;
    clearErrors(form);
    use(send, file).catch((error) => {
      if (!(error instanceof ApiError)) throw error;
      return ask(error);
    });
  }

  async function take(/** @type {File | undefined} */ chosen) {
    if (!chosen || busy) return;
    file = chosen;
    if (spent) form.reset();
    // Choosing the same file again, perhaps corrected, must count as a change.
    picker.value = "";
    attempt();
    one("details > button", form).hidden = false;
    const start = one("pre", form);
    start.textContent = await firstLines(file);
    start.hidden = !start.textContent;
  }

  one("details", form).addEventListener("input", () => {
    spent = false;
  });
  picker.addEventListener("change", () => take(picker.files[0]));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt();
  });
  one("[data-marks]", form).addEventListener("click", (/** @type {any} */ { target }) => {
    if (!target.value) return;
    form.elements.decimal.value = target.value;
    attempt();
  });
  // The whole page takes the drop: a near miss would make the browser open the file instead.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (/** @type {any} */ event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type !== "drop") return;
      form.scrollIntoView({ block: "nearest" });
      take(event.dataTransfer.files[0]);
    });
  }
  if (picker.files.length) take(picker.files[0]);
  return attempt;
}
