// Arrivals and departures, in scheduled order.

import { get } from "../api.js";
import { h, typed } from "../dom.js";
import { named, t } from "../language.js";
import { refresh } from "../live.js";
import { badge, button, empty, flightLink, heading, searchBox, table } from "../parts.js";
import { address, adjust, parameter } from "../route.js";
import { HOUR, MINUTE, clock, fromLocal, local, millis, stamp } from "../time.js";

/** @import { Content, Props } from "../dom.js" */
/** @import { Page } from "../live.js" */
/** @import { Column, Tone } from "../parts.js" */
/** @import { Board, BoardRow } from "../types.js" */

/** The industry counts a flight as punctual within this. */
const PUNCTUAL_MS = 15 * MINUTE;
/** A board that follows the traffic starts this long before the latest movement. */
const LEAD_MS = 10 * MINUTE;

/** `FTSS` is the site's own code, so any other is shown as it is. @type {Map<string, Tone>} */
const TONES = new Map([
  ["AIR", "info"],
  ["CKI", "info"],
  ["BRD", "info"],
  ["CLS", "info"],
  ["LND", "good"],
  ["ONB", "good"],
  ["DEP", "good"],
  ["DIV", "bad"],
  ["CNL", "bad"],
]);

/** @type {(status: string | null | undefined, isCancelled: boolean) => Content} */
export function flightStatus(status, isCancelled) {
  const code = isCancelled ? "CNL" : status;
  return code && badge(TONES.get(code) ?? "idle", named("ftss", code));
}

/** @type {(row: BoardRow, at: string | null) => Content} */
function againstSchedule({ scheduled }, at) {
  const isLate = at && scheduled && millis(at) - millis(scheduled) > PUNCTUAL_MS;
  return h("span", { class: isLate && "toned warn" }, clock(at, scheduled ? local(scheduled).slice(0, 10) : undefined));
}

/** @type {(isArrivals: boolean) => Column<BoardRow>[]} */
const columns = (isArrivals) => [
  ["date", "wide quiet", (row) => stamp(row.scheduled).slice(0, 5)],
  ["scheduled", "", (row) => clock(row.scheduled)],
  ["flight", "code strong", (row) => flightLink(row.flight_id, row.number ?? row.flight_id)],
  [isArrivals ? "from" : "to", "code", (row) => row.route.join(" ")],
  ["estimated", "", (row) => againstSchedule(row, row.estimated)],
  [isArrivals ? "landed" : "off-block", "wide", (row) => againstSchedule(row, isArrivals ? row.actual : row.block)],
  ["status", "code", (row) => flightStatus(row.status, row.cancelled)],
  ["stand", "code", (row) => row.stand],
  [isArrivals ? "carousel" : "gate", "wide code", (row) => (isArrivals ? row.carousels : row.gates).join(" ")],
  ["aircraft", "wide quiet", (row) => [row.registration, row.aircraft].filter(Boolean).join(" · ")],
  ["remark", "wide remark", remark],
];

/** @type {(row: BoardRow) => Content} */
function remark(row) {
  return [
    row.overridden.length > 0 && [badge("warn", t("overridden")), " "],
    row.master_id && [badge("idle", t("code-share")), " "],
    h("span", { title: row.remark }, row.remark),
  ];
}

/**
 * The board's cursor that precedes every flight scheduled from this time on.
 * @type {(at: number) => string}
 */
const cursorAt = (at) => `${new Date(at).toISOString().slice(0, 16)}~0`;

/** Whether someone is at work in the rows, which must then stay where they are. */
function isReading() {
  const rows = document.querySelector("main > .scroller");
  return Boolean(rows && (rows.scrollTop > 0 || rows.matches(":hover, :focus-within") || parameter("flight")));
}

/** Lets the board follow the traffic again. */
function follow() {
  document.querySelector("main > .scroller")?.scrollTo(0, 0);
  adjust({ after: null });
  refresh();
}

/** @type {(data: Board & { after: string }) => Content} */
function steps({ items, next, total, after }) {
  const start = millis(items[0]?.scheduled ?? `${after.slice(0, 16)}Z`);
  // Back by as long as a full page lasts.
  const pageLasts = next ? Math.max(MINUTE, millis(items.at(-1)?.scheduled ?? start) - start) : 3 * HOUR;
  const earlier = () => adjust({ after: cursorAt(Math.min(start, millis(`${after.slice(0, 16)}Z`)) - pageLasts) });
  return h(
    "div.actions",
    null,
    h("span.quiet", null, t("board.shown", { shown: items.length, total })),
    button("earlier", earlier, { disabled: !after || items.length === total }),
    button("later", () => adjust({ after: next }), { disabled: !next }),
  );
}

/** @type {(direction: "A" | "D") => Page<Board & { after: string }>} */
export const board = (direction) => ({
  fills: true,

  async load(shown) {
    const search = parameter("search");
    let after = parameter("after") || (shown?.items.length && isReading() ? shown.after : "");
    if (!after && !search) {
      const { latest_movement } = await get("traffic");
      if (latest_movement) after = cursorAt(millis(latest_movement) - LEAD_MS);
    }
    return { ...(await get("board", { direction, search, after })), after };
  },

  view(data) {
    /** @type {(row: BoardRow) => Props} */
    const propsOf = ({ flight_id }) => ({
      key: flight_id,
      class: flight_id === parameter("flight") ? "opens chosen" : "opens",
      onclick: () => getSelection()?.isCollapsed !== false && location.assign(address({ flight: flight_id })),
    });
    /** @type {(event: Event) => void} */
    const onchange = (event) => adjust({ after: typed(event) && cursorAt(millis(fromLocal(typed(event)))) });
    const goTo = h(
      "form.actions",
      { onreset: follow, onsubmit: () => false },
      h("input.wide", { type: "datetime-local", "aria-label": t("go-to"), onchange }),
      h("button", { type: "reset" }, t("now")),
    );
    const rows = table(columns(direction === "A"), data.items, propsOf);
    const none = parameter("search") ? empty("no-match", "board.no-match") : empty("board.empty", "board.empty.detail");
    return [
      heading(t(direction === "A" ? "page.arrivals" : "page.departures"), searchBox("board.search"), goTo),
      data.items.length > 0 && h("div.card.scroller", { key: address({ flight: null }) }, rows),
      data.items.length === 0 && (data.total ? empty("board.past-end", "board.past-end.detail") : none),
      data.total > 0 && steps(data),
    ];
  },
});
