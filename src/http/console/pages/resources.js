// One operation day of the stands or the gates, as a Gantt chart.

import { get } from "../api.js";
import { h, typed } from "../dom.js";
import { t } from "../language.js";
import { empty, heading, pager, searchBox } from "../parts.js";
import { address, adjust, parameter } from "../route.js";
import { DAY, HOUR, clock, fromLocal, millis } from "../time.js";

/** @import { Content } from "../dom.js" */
/** @import { Page } from "../live.js" */
/** @import { Allocation, Answers, Status } from "../types.js" */

/**
 * @typedef {{ start: number, end: number, line: number, flight: string, numbers: string[], conflict: boolean }} Bar
 * @typedef {{ code: string, bars: Bar[], lines: number, conflict: boolean }} Resource
 * @typedef {{ day: string, present: string | null, resources: Resource[] }} Chart
 */

const ROWS = 60;
const LONGEST_NIGHT_MS = 9 * HOUR;
const BY_CODE = new Intl.Collator("en", { numeric: true });

/**
 * The legs of a turnaround and their code-shares have one window, and make one bar. Bars that overlap are stacked.
 * @type {(code: string, allocations: Allocation[]) => Resource}
 */
function arrange(code, allocations) {
  /** @type {Map<string, Bar>} */
  const windows = new Map();
  for (const { start_at, end_at, flight_id: flight, number, conflict } of allocations) {
    if (!start_at || !end_at) continue;
    const [start, end] = [millis(start_at), millis(end_at)];
    const bar = windows.get(start_at + end_at) ?? { start, end, line: 0, flight, numbers: [], conflict };
    windows.set(start_at + end_at, bar);
    bar.numbers.push(number ?? flight);
    bar.conflict ||= conflict;
  }
  const bars = [...windows.values()].sort((one, other) => one.start - other.start);
  const freeFrom = [-Infinity];
  for (const bar of bars) {
    const free = freeFrom.findIndex((at) => at <= bar.start);
    bar.line = free < 0 ? freeFrom.length : free;
    freeFrom[bar.line] = bar.end;
  }
  return { code, bars, lines: freeFrom.length, conflict: bars.some((bar) => bar.conflict) };
}

/** @type {(type: string, day: string) => Promise<Resource[]>} */
async function fetchResources(type, day) {
  /** @type {Map<string, Allocation[]>} */
  const byCode = new Map();
  /** @type {string | null} */
  let after = "";
  while (after !== null) {
    /** @type {{ items: Allocation[], next: string | null }} */
    const { items, next } = await get("allocations", { type, day, after, limit: 10_000 });
    for (const item of items) byCode.get(item.code)?.push(item) ?? byCode.set(item.code, [item]);
    after = next;
  }
  return [...byCode]
    .map(([code, held]) => arrange(code, held))
    .sort((one, other) => BY_CODE.compare(one.code, other.code));
}

/** @type {(chart: Chart, rows: Resource[], cutoffHour: number) => Content} */
function gantt({ day, present }, rows, cutoffHour) {
  /** @type {(days: number) => number} */
  const dayStart = (days) =>
    millis(fromLocal(new Date(millis(day) + days * DAY + cutoffHour * HOUR).toISOString().slice(0, 16)));
  const [from, length] = [dayStart(0), dayStart(1) - dayStart(0)];
  /** @type {(at: number) => number} */
  const share = (at) => Math.min(1, Math.max(0, (at - from) / length));
  const hours = Array.from({ length: length / HOUR }, (_, hour) => h("span", null, clock(from + hour * HOUR)));

  /** @type {(bar: Bar) => Content} */
  function draw({ start, end, line, flight, numbers, conflict }) {
    const title = `${numbers.join(" / ")}, ${clock(start, day)}–${clock(end, day)}${conflict ? `, ${t("conflict")}` : ""}`;
    const vars = { from: share(start), to: share(end), "line-number": line };
    const props = { key: `${start} ${end}`, href: address({ flight }), title, "aria-label": title, vars };
    return h("a.bar", { ...props, class: conflict ? "bad" : "info" }, numbers.join(" "));
  }
  const lanes = rows.map(({ code, bars, lines, conflict }) =>
    h(
      "div.lane",
      { key: code, class: conflict && "conflicted" },
      h("b", { title: code }, code, conflict && " ⚠"),
      h("div.track", { vars: { lines } }, bars.map(draw)),
    ),
  );

  const now = present ? share(millis(present)) : 0;
  const isToday = now > 0 && now < 1;
  const bars = rows.flatMap((row) => row.bars);
  const sought = parameter("conflicts") ? bars.filter((bar) => bar.conflict) : bars;
  const focus = isToday && !parameter("conflicts") ? now : share(Math.min(...sought.map((bar) => bar.start)));
  /** @type {(element: HTMLElement) => void} */
  const shown = (element) => element.scrollTo(focus * element.scrollWidth - element.clientWidth / 3, 0);
  const chart = h(
    "div.gantt",
    { vars: { hours: hours.length } },
    h("div.hours", null, h("b", null, day.slice(5)), hours),
    lanes,
    isToday && h("div.present", { vars: { at: now } }),
  );
  return h("div.card.scroller", { key: day + address({ flight: null }), shown }, chart);
}

/**
 * Today, unless the traffic is too far from the clock for a quiet night to explain, as it is in a demo or a backlog.
 * @type {(traffic: Answers["traffic"], status: Status) => string}
 */
function currentDay({ day, latest_movement: latest }, { now, today }) {
  return day && latest && Math.abs(millis(now) - millis(latest)) > LONGEST_NIGHT_MS ? day : today;
}

/** @type {(present: string | null) => Content} */
function legend(present) {
  return h(
    "div.legend",
    null,
    h("span.info", null, t("gantt.planned")),
    h("span.bad", null, t("conflict")),
    present && h("span.line", null, t("gantt.latest", { at: clock(present) })),
  );
}

/** @type {(type: "Stand" | "Gate") => Page<Chart>} */
export const resources = (type) => ({
  fills: true,
  pace: 10_000,
  subject: () => parameter("day") || parameter("of"),

  async load(_, status) {
    const traffic = await get("traffic");
    // A link to a conflict names one of its flights, and not its day.
    const id = parameter("of");
    const day = parameter("day") || (id ? (await get("flights/{}", { id })).op_date : currentDay(traffic, status));
    return { day, present: traffic.latest_movement, resources: await fetchResources(type, day) };
  },

  view(chart, status) {
    const [search, onlyConflicts] = [parameter("search").trim().toUpperCase(), Boolean(parameter("conflicts"))];
    /** @type {(resource: Resource) => boolean} */
    const isWanted = ({ code, bars, conflict }) =>
      (conflict || !onlyConflicts) &&
      (code.toUpperCase().includes(search) ||
        bars.some((bar) => bar.numbers.some((it) => it.toUpperCase().startsWith(search))));
    const rows = chart.resources.filter(isWanted);
    const first = Math.max(0, Math.min(Number(parameter("first")) || 0, rows.length - 1));
    const toggle = () => adjust({ conflicts: onlyConflicts ? null : "only", first: null });
    /** @type {(event: Event) => void} */
    const onchange = (event) => adjust({ day: typed(event), first: null });
    const conflicted = t("gantt.conflicts", { n: chart.resources.filter((row) => row.conflict).length });
    const none = chart.resources.length
      ? empty("no-match", "gantt.no-match")
      : empty("gantt.empty", "gantt.empty.detail");
    return [
      heading(
        t(type === "Stand" ? "page.stands" : "page.gates"),
        searchBox("gantt.search"),
        h("button", { "aria-pressed": String(onlyConflicts), onclick: toggle }, conflicted),
        h("input", { type: "date", "aria-label": t("day"), value: chart.day, onchange }),
      ),
      rows.length ? gantt(chart, rows.slice(first, first + ROWS), status.cutoff_hour) : none,
      rows.length > 0 &&
        h("div.heading", null, legend(chart.present), pager({ first, limit: ROWS, total: rows.length })),
    ];
  },
});
