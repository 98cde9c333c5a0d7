// Calls to the job's API, and the token that they carry. The token is kept only as long as the tab is.

/** @import { Answers } from "./types.js" */
/** @typedef {Record<string, string | number | null>} Query An empty value is left out. */

const TOKEN = "msgx.token";
/** The job gives up on a read within 10 s and on a command after 30, and then says why. */
const PATIENCE_MS = { GET: 12_000, POST: 35_000 };

/** The job answered, and said no. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(error: unknown) => string} */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(error: unknown, status: number) => boolean} */
export const isRefusal = (error, status) => error instanceof Refusal && error.status === status;

/** @type {() => string} */
export const token = () => sessionStorage.getItem(TOKEN) ?? "";

/** @type {(value: string) => void} */
export const setToken = (value) => sessionStorage.setItem(TOKEN, value);

/** @type {(method: "GET" | "POST", path: string, id: string, body?: object) => Promise<unknown>} */
async function call(method, path, id, body) {
  const headers = new Headers(body ? { "content-type": "application/json" } : {});
  // A header holds bytes, and the job compares those of UTF-8.
  if (token()) headers.set("authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(token()))}`);
  const request = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS[method]) };
  const response = await fetch(`api/v1/${path.replace("{}", encodeURIComponent(id))}`, request);
  if (response.ok) return response.json();
  const fault = await response.json().catch(() => null);
  throw new Refusal(response.status, fault?.error ?? `HTTP ${response.status}`);
}

/**
 * Reads a route. `id` goes into its path.
 * @template {keyof Answers} Path
 * @param {Path} path
 * @param {Query} [query]
 */
export function get(path, { id, ...query } = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  const suffix = given.length ? `?${new URLSearchParams(given)}` : "";
  return /** @type {Promise<Answers[Path]>} */ (call("GET", path + suffix, String(id)));
}

/**
 * Sends a command. `id` goes into its path.
 * @type {(path: string, body?: { id?: string } & Record<string, unknown>) => Promise<unknown>}
 */
export const post = (path, { id = "", ...body } = {}) => call("POST", path, id, body);
