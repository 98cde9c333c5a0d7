// The parts that several pages are made of.

import { h } from "./dom.js";
import { named, t } from "./language.js";
import { isOperator } from "./live.js";
import { address, adjust, parameter } from "./route.js";

/** @import { Content, Props } from "./dom.js" */
/** @import { Word } from "./language.js" */
/** @typedef {"good" | "warn" | "bad" | "info" | "idle"} Tone */

/**
 * A column's heading, the classes of its cells (`wide` ones are left out on a phone), and a row's cell.
 * @template Row
 * @typedef {[heading: Word | null, classes: string, cell: (row: Row) => Content]} Column
 */

/** @type {(tone: Tone, text: Content) => Content} */
export const badge = (tone, text) => h("span.badge", { class: tone }, text);

/** @type {(title: Content, ...tools: Content[]) => Content} */
export const heading = (title, ...tools) => h("header.heading", null, h("h1", null, title), tools);

/** @type {(title: Word, detail: Word) => Content} */
export const empty = (title, detail) => h("div.card.empty", null, h("h2", null, t(title)), h("p", null, t(detail)));

/** @type {(label: Word, onclick: () => void, props?: Props) => Content} */
export const button = (label, onclick, props) => h("button", { type: "button", onclick, ...props }, t(label));

/**
 * A button that commands the job, which a reader cannot press.
 * @type {(label: Word, onclick: () => void, size?: "small" | "") => Content}
 */
export function command(label, onclick, size = "small") {
  return button(label, onclick, { class: size, disabled: !isOperator(), title: !isOperator() && t("operators-only") });
}

/**
 * Opens a flight beside the page.
 * @type {(id: string, label?: Content) => Content}
 */
export const flightLink = (id, label) =>
  h("a", { href: address({ flight: id }) }, label ?? t("flight.numbered", { id }));

/**
 * Names with their values. One with no value is left out.
 * @type {(entries: [string, Content][]) => Content}
 */
export function pairs(entries) {
  const given = entries.filter(([, value]) => value || value === 0);
  return h(
    "dl.pairs",
    null,
    given.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
  );
}

/** @type {<Row>(columns: Column<Row>[], rows: Row[], propsOf: (row: Row) => Props) => Content} */
export function table(columns, rows, propsOf) {
  const head = columns.map(([title, classes]) => h("th", { class: classes, scope: "col" }, title && t(title)));
  const body = rows.map((row) =>
    h(
      "tr",
      propsOf(row),
      columns.map(([, classes, cell]) => h("td", { class: classes }, cell(row))),
    ),
  );
  return h("table", null, h("thead", null, h("tr", null, head)), h("tbody", null, body));
}

/**
 * One item of a list: a line with its actions, and more below.
 * @type {(key: string | number, head: Content, actions: Content, ...body: Content[]) => Content}
 */
export function entry(key, head, actions, ...body) {
  return h("li", { key }, h("div.entry-head", null, head, h("div.actions", null, actions)), body);
}

const TYPING_PAUSE_MS = 200;
let typingTimer = 0;

/**
 * Sets the page's `search` parameter.
 * @type {(hint: Word) => Content}
 */
export function searchBox(hint) {
  /** @type {(event: Event) => void} */
  const oninput = (event) => {
    const box = /** @type {HTMLInputElement} */ (event.currentTarget);
    clearTimeout(typingTimer);
    typingTimer = setTimeout(
      () => box.isConnected && adjust({ search: box.value, first: null, after: null }),
      TYPING_PAUSE_MS,
    );
  };
  const label = { placeholder: t(hint), "aria-label": t(hint), "aria-keyshortcuts": "/" };
  return h("input", { type: "search", value: parameter("search"), spellcheck: "false", oninput, ...label });
}

/**
 * Steps through rows by the page's `first` parameter.
 * @type {(slice: { first: number, limit: number, total: number }) => Content}
 */
export function pager({ first, limit, total }) {
  const last = Math.min(first + limit, total);
  return h(
    "div.actions",
    null,
    h("span.quiet", null, t("range", { first: first + 1, last, total })),
    button("previous", () => adjust({ first: Math.max(0, first - limit) }), { disabled: first === 0 }),
    button("next", () => adjust({ first: last }), { disabled: last === total }),
  );
}

/**
 * Steps through a list by the API's cursor, in the page's `after` parameter.
 * @type {(next: string | null) => Content}
 */
export function cursorPager(next) {
  const isFirst = !parameter("after");
  if (isFirst && !next) return null;
  return h(
    "div.actions",
    null,
    button("first-page", () => adjust({ after: null }), { disabled: isFirst }),
    button("next", () => adjust({ after: next }), { disabled: !next }),
  );
}

/** @type {Record<string, Tone>} */
const PROGRESS_TONES = {
  SENT: "info",
  RUNNING: "info",
  DONE: "good",
  SUCCEEDED: "good",
  TIMED_OUT: "bad",
  FAILED: "bad",
};

/**
 * How far a request or a job's run has come.
 * @type {(status: string) => Content}
 */
export const progress = (status) => badge(PROGRESS_TONES[status] ?? "idle", named("progress", status));
