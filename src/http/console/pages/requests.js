// What has been asked of the AODB.

import { get, post } from "../api.js";
import { ask, field } from "../dialog.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { command, cursorPager, empty, heading, progress, table } from "../parts.js";
import { parameter } from "../route.js";
import { stamp, withLocalTimes } from "../time.js";

/** @import { Page } from "../live.js" */
/** @import { Column } from "../parts.js" */
/** @import { List, Request } from "../types.js" */

/** @type {(request: Request) => string} */
function subject({ subject: { schedule, reference = "" } }) {
  if (!schedule) return t("request.of-reference", { type: reference });
  return withLocalTimes(t("request.of-schedule", schedule));
}

/** @type {Column<Request>[]} */
const COLUMNS = [
  ["number", "quiet", (request) => request.id],
  ["request.subject", "prose", subject],
  ["status", "", (request) => progress(request.status)],
  ["request.sends", "number", (request) => request.sends],
  ["requested", "wide", (request) => stamp(request.created_at)],
  ["updated", "wide", (request) => stamp(request.updated_at)],
];

/** @type {(today: string) => void} */
function askForSchedule(today) {
  ask({
    title: t("request.schedule"),
    detail: t("request.schedule.detail"),
    fields: () => field(t("day"), { name: "day", type: "date", value: today, required: true }),
    verb: t("request.send"),
    act: (answer) => post("requests", { type: "SCHD", day: answer("day") }).then(() => t("request.done")),
  });
}

function askForReference() {
  ask({
    title: t("request.reference"),
    detail: t("request.reference.detail"),
    fields: () => field(t("type"), { name: "type", required: true }),
    verb: t("request.send"),
    act: (answer) => post("requests", { type: answer("type") }).then(() => t("request.done")),
  });
}

/** @type {Page<List<Request>>} */
export const requests = {
  load: () => get("requests", { after: parameter("after") }),

  view: ({ items, next }, { today }) => [
    heading(
      t("page.requests"),
      command("request.schedule", () => askForSchedule(today), ""),
      command("request.reference", askForReference, ""),
    ),
    items.length
      ? h(
          "div.card.scroller",
          null,
          table(COLUMNS, items, ({ id }) => ({ key: id })),
        )
      : empty("requests.empty", "requests.empty.detail"),
    cursorPager(next),
  ],
};
