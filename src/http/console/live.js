// Keeps what is on screen current at little cost to the job. Only the status is polled; it says when to fetch the rest.

import { get, isRefusal } from "./api.js";
import { setZone } from "./time.js";

/** @import { Content } from "./dom.js" */
/** @import { Status } from "./types.js" */

/**
 * @template Data
 * @typedef {object} Page
 * @property {(shown: Data | undefined, status: Status) => Promise<Data>} load `shown` is the same subject's last data.
 * @property {(data: Data, status: Status) => Content} view
 * @property {() => string} [subject] What in the address changes its data. Unless given, all of it does.
 * @property {number} [pace] The fewest milliseconds between loads.
 * @property {boolean} [fills] Whether it fills the window, and scrolls within.
 */

const POLL_MS = 2000;
const USUAL_PACE_MS = 4000;
/** After a slow load the wait is this many times as long, so that a busy job is asked less. */
const REST_FACTOR = 10;

/** The last status, and why the last poll failed if it did. @type {{ status?: Status, failure?: unknown }} */
export const job = {};

/** @type {() => boolean} */
export const isOperator = () => job.status?.access === "operator";

let onNews = () => {};
let [timer, polls, refreshes] = [0, 0, 0];

/** Draws again, after a change that only the browser knows of. */
export const redraw = () => onNews();

/**
 * Starts polling, and calls `listener` whenever there is something new to draw.
 * @type {(listener: () => void) => void}
 */
export function watch(listener) {
  onNews = listener;
  document.addEventListener("visibilitychange", poll);
  poll();
}

/** Fetches everything at once, as after a command. */
export function refresh() {
  refreshes += 1;
  poll();
}

async function poll() {
  clearTimeout(timer);
  if (document.hidden) return;
  const number = ++polls;
  const news = await get("status").then(
    (status) => ({ status, failure: undefined }),
    (failure) => (isRefusal(failure, 401) ? { status: undefined, failure } : { failure }),
  );
  if (number !== polls) return;
  Object.assign(job, news);
  if (job.status) setZone(job.status.zone);
  if (!isRefusal(job.failure, 401)) timer = setTimeout(poll, POLL_MS);
  onNews();
}

/**
 * Changes whenever a page's data may have. Runs of jobs and deliveries are recorded apart from commits.
 * @type {(status: Status) => string}
 */
const edition = ({ frontier, jobs, lanes }) => JSON.stringify([frontier, jobs, lanes.map((lane) => lane.delivered)]);

/**
 * One page's data, from when it is opened until it is left.
 * @template Data
 */
export class Feed {
  /** @type {Data | undefined} */
  data;
  /** Why the last load failed. @type {unknown} */
  failure;
  #asked = { subject: "", refreshes: -1, edition: "" };
  #loadsOwed = 0;
  #restsUntil = 0;

  /** @param {Page<Data>} page */
  constructor(page) {
    this.page = page;
  }

  /**
   * Starts a load if one is due.
   * @param {string} subject
   * @param {Status} status
   */
  update(subject, status) {
    const [before, asked] = [this.#asked, { subject, refreshes, edition: edition(status) }];
    const isUrgent = subject !== before.subject || refreshes !== before.refreshes;
    // Latencies and acknowledgements are recorded a second after their commit, so one more load follows the last change.
    if (asked.edition !== before.edition) this.#loadsOwed = 2;
    before.edition = asked.edition;
    const isDue = (this.#loadsOwed > 0 || this.failure) && performance.now() >= this.#restsUntil;
    if (isUrgent || isDue) this.#load(asked, subject === before.subject ? this.data : undefined, status);
  }

  /**
   * @param {{ subject: string, refreshes: number, edition: string }} asked
   * @param {Data | undefined} shown
   * @param {Status} status
   */
  async #load(asked, shown, status) {
    const began = performance.now();
    [this.#asked, this.#loadsOwed, this.#restsUntil] = [asked, this.#loadsOwed - 1, Infinity];
    const news = await this.page.load(shown, status).then(
      (data) => ({ data, failure: undefined }),
      (failure) => ({ failure }),
    );
    if (this.#asked !== asked) return;
    Object.assign(this, news);
    // Less half a poll, so that the poll which comes at about that time does not just miss it.
    const pace = (this.page.pace ?? USUAL_PACE_MS) - POLL_MS / 2;
    this.#restsUntil = began + Math.max(pace, Math.min(30_000, REST_FACTOR * (performance.now() - began)));
    onNews();
  }
}
