// The address after `#` holds the page and its filters, so that every view can be linked to and reloaded.

/** @typedef {Record<string, string | number | null>} Changes A null or empty value removes its parameter. */

/** @type {() => { page: string, parameters: URLSearchParams }} */
export function route() {
  const [page, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { page: page || "pipeline", parameters: new URLSearchParams(query) };
}

/** @type {(name: string) => string} */
export const parameter = (name) => route().parameters.get(name) ?? "";

/**
 * The address of another page, or of this one with some parameters changed.
 * @type {(changes: Changes, page?: string) => string}
 */
export function address(changes, page) {
  const parameters = page ? new URLSearchParams() : route().parameters;
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") parameters.delete(name);
    else parameters.set(name, String(value));
  }
  return `#/${page ?? route().page}${parameters.size ? `?${parameters}` : ""}`;
}

/**
 * Changes this page's parameters, without a new entry in the browser's history.
 * @type {(changes: Changes) => void}
 */
export const adjust = (changes) => location.replace(address(changes));
