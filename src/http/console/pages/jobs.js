// The housekeeping jobs, and their runs.

import { get, post } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { count, named, t } from "../language.js";
import { badge, command, cursorPager, entry, heading, progress, table } from "../parts.js";
import { parameter } from "../route.js";
import { millis, span, stamp } from "../time.js";

/** @import { Content } from "../dom.js" */
/** @import { Page } from "../live.js" */
/** @import { Column } from "../parts.js" */
/** @import { Job, JobRun, List } from "../types.js" */

/** @type {(run: JobRun) => string} */
const result = ({ error, counts }) =>
  error ??
  Object.entries(counts)
    .map(([what, n]) => `${what} ${count(n)}`)
    .join(", ");

/** @type {Column<JobRun>[]} */
const COLUMNS = [
  ["requested", "", (run) => stamp(run.requested_at)],
  ["job", "", (run) => named("job", run.name)],
  ["status", "", (run) => progress(run.status)],
  ["job.cause", "wide quiet", (run) => t(run.on_demand ? "job.on-demand" : "job.scheduled")],
  [
    "job.took",
    "wide number",
    ({ started_at: from, heartbeat_at: to }) => from && to && span(millis(to) - millis(from)),
  ],
  ["job.result", "wide prose", result],
];

/** @type {(job: Job) => Content} */
function jobEntry({ name, off, latest }) {
  const [title, detail] = [named("job", name), named("job", `${name}.detail`)];
  const act = () => post("jobs/{}", { id: name }).then(() => t("job.asked"));
  const last = latest ? [progress(latest.status), h("span.quiet", null, stamp(latest.heartbeat_at))] : null;
  return entry(
    name,
    [h("h3", null, title), off ? badge("idle", t("job.off")) : last],
    !off && command("job.run", () => ask({ title, detail, verb: t("job.run"), act })),
    h("p.quiet", null, detail, off && [" ", h("code", null, off)]),
    latest?.error && h("p.toned.bad", null, latest.error),
  );
}

/** @type {Page<List<JobRun>>} */
export const jobs = {
  load: () => get("jobs", { after: parameter("after"), limit: 25 }),

  view: ({ items, next }, status) => [
    heading(t("page.jobs")),
    h("ul.card.entries", null, status.jobs.map(jobEntry)),
    items.length > 0 &&
      h(
        "section.card.scroller",
        null,
        h("h2", null, t("job.runs")),
        table(COLUMNS, items, ({ id }) => ({ key: id })),
      ),
    cursorPager(next),
  ],
};
