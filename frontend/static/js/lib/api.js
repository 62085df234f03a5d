// Talking to the server.
import { checkContact } from "./contact.js";

/**
 * An address with some parameters changed; null removes one.
 * @param {string} address
 * @param {Record<string, unknown>} parameters
 */
export function withQuery(address, parameters) {
  const changed = new URL(address, location.href);
  for (const [name, value] of Object.entries(parameters)) {
    if (value == null) changed.searchParams.delete(name);
    else changed.searchParams.set(name, String(value));
  }
  return changed.href;
}

export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string | {loc: (string | number)[], msg: string}[]} detail
   */
  constructor(status, detail) {
    super(Array.isArray(detail) ? detail.map((each) => each.msg).join(" ") : detail);
    this.status = status;
    this.fields = Array.isArray(detail) ? detail : [];
  }
}

/** The headers of a request that nobody is waiting for, which the server answers in turn. */
export const REFRESH = { "X-Refresh": "1" };

/**
 * Resolves to parsed JSON, a Blob for any other content, or null for none.
 * @type {(method: string, address: string, body?: any, headers?: HeadersInit) => Promise<any>}
 */
export async function request(method, address, body, headers) {
  const raw = body === undefined || body instanceof FormData;
  const options = raw
    ? { body, headers }
    : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(address, { method, ...options }).catch(() => {
    checkContact();
    throw new ApiError(0, "The server cannot be reached.");
  });
  if (response.status === 401 || response.status > 500) checkContact();
  const json = response.status !== 204 && response.headers.get("Content-Type")?.includes("json");
  const content = json ? await response.json() : response.status === 204 ? null : await response.blob();
  if (!response.ok)
    throw new ApiError(response.status, content?.detail ?? `The server answered ${response.status}.`);
  return content;
}
