// Whether the feed is healthy, what is stuck, and why.

import { get, post } from "../api.js";
import { ask, attempt } from "../dialog.js";
import { h } from "../dom.js";
import { count, named, t } from "../language.js";
import { badge, command, heading, pairs, table } from "../parts.js";
import { plot } from "../plot.js";
import { address } from "../route.js";
import { MINUTE, millis, span } from "../time.js";

/** @import { Content } from "../dom.js" */
/** @import { Word } from "../language.js" */
/** @import { Page } from "../live.js" */
/** @import { Column, Tone } from "../parts.js" */
/** @import { Hole, Interval, Lane, Problem, Status } from "../types.js" */

const PLOTTED_MS = 5 * MINUTE;
/** The rate is a mean over this, which the job's one-second intervals make too jumpy to read. */
const RATE_STEP_MS = 3000;
/** A lane that is further behind than this is not just busy. */
const LASTING_LAG_MS = 10_000;
const SHOWN_HOLES = 8;

/**
 * How the job is, in a word.
 * @type {(status: Status, isOffline: boolean) => { name: string, tone: Tone }}
 */
export function condition({ health, role, problems }, isOffline) {
  if (isOffline) return { name: "offline", tone: "bad" };
  if (health === "DOWN") return { name: "down", tone: "bad" };
  if (role === "standby") return { name: "standby", tone: "idle" };
  if (health === "UP") return { name: "healthy", tone: "good" };
  const stopsFeed = problems.some(({ kind }) => /^(mailbox|intake|head)_/.test(kind));
  return { name: stopsFeed ? "held" : "degraded", tone: "warn" };
}

/** @type {(status: Status, since: string) => number} */
const age = (status, since) => millis(status.now) - millis(since);

/** @type {(hole: Hole) => string} */
const holeIds = ({ first, last }) => (first === last ? `${first}` : `${first}–${last}`);

const resume = () => attempt(post("resume"), t("resume.done"));

function askToPause() {
  const act = () => post("pause").then(() => t("pause.done"));
  ask({ title: t("pause"), detail: t("pause.detail"), verb: t("pause"), act });
}

/** @type {(problem: Problem, status: Status) => Content} */
function problemLine({ kind, detail }, status) {
  const {
    head,
    holes: [hole],
    waiting,
  } = status.intake;
  /** @type {[text: string, remedy?: Content]} */
  let [text, remedy] = [detail];
  if (kind === "head_held" && hole) {
    text = t("problem.head_held.detail", { ids: holeIds(hole), age: span(age(status, hole.since)), n: waiting });
  } else if (kind === "head_failed" && head) {
    const [id, cause] = [String(head.id), `${head.error_class}: ${head.error}`];
    const wait = span(Math.max(1000, -age(status, head.retry_at)));
    text = t("problem.head_failed.detail", { id, cause, attempts: head.attempts, wait });
    remedy = command("retry", () => attempt(post("requeue", { ids: [head.id] }), t("retry.done")));
  } else if (kind === "intake_paused") {
    text = t("problem.intake_paused.detail");
  }
  return h("li", null, h("div", null, h("b", null, named("problem", kind)), h("p", null, text)), remedy);
}

/** @type {(status: Status, intervals: Interval[]) => Content} */
function verdict(status, intervals) {
  const { name, tone } = condition(status, false);
  const { dead_letters, dead_deliveries, conflicts, reviews } = status.counts;
  /** @type {[Word, number, Tone, string][]} */
  const open = [
    ["open.dead-letters", dead_letters + dead_deliveries, "bad", address({}, "dead-letters")],
    ["open.conflicts", conflicts, "warn", address({ type: "resource_conflict" }, "alerts")],
    ["open.reviews", reviews, "warn", address({}, "reviews")],
  ];
  const links = open.map(([word, n, urgency, href]) => n > 0 && h("a", { href }, badge(urgency, t(word, { n }))));
  const last = intervals.findLast(({ stages }) => stages.decode);
  const silence = last && Math.max(1000, age(status, last.end));
  const lastMessage = silence ? t("verdict.last-message", { age: span(silence) }) : t("verdict.silent");
  return h(
    "section.callout.verdict",
    { class: tone },
    h(
      "div.entry-head",
      null,
      h("h2", { "aria-live": "polite" }, named("verdict", name)),
      h("div.actions", null, links),
    ),
    status.problems.length > 0
      ? h(
          "ul",
          null,
          status.problems.map((problem) => problemLine(problem, status)),
        )
      : h("p", null, name === "standby" ? t("verdict.standby.detail") : lastMessage),
  );
}

/** @type {(status: Status) => Lane[]} */
const lanesOf = ({ lanes, redis }) => (redis ? [...lanes, { ...redis, target: "redis" }] : lanes);

/** @type {(lane: Lane, status: Status) => boolean} */
const isBehind = ({ behind_since }, status) => behind_since !== null && age(status, behind_since) > LASTING_LAG_MS;

/**
 * A message's way, from left to right.
 * @type {(status: Status) => Content}
 */
function way(status) {
  const { intake, counts, lanes, problems } = status;
  /** @type {(title: Word, figure: number | null, note: string, isStuck: unknown) => Content} */
  const stage = (title, figure, note, isStuck) =>
    h(
      "div.card.stage",
      { class: isStuck ? "warn" : null },
      h("h2", null, t(title)),
      h("b", null, figure === null ? "–" : count(figure)),
      h("p", null, note),
    );
  const unread = Math.max(0, (intake.highest ?? 0) - (intake.watermark ?? 0));
  const lag = lanes.reduce((sum, lane) => sum + (lane.lag ?? 0), 0);
  const stuck = lanesOf(status).filter((lane) => lane.outage || isBehind(lane, status)).length;
  const isHeld = problems.some(({ kind }) => kind.startsWith("head_"));
  return h(
    "div.stages",
    null,
    stage(
      "watermark",
      intake.watermark,
      t("watermark.note", { n: unread }),
      intake.outage || intake.halted || intake.paused,
    ),
    stage(
      "waiting",
      intake.waiting,
      t(intake.head ? "waiting.head" : "waiting.holes", { n: intake.holes.length }),
      isHeld,
    ),
    stage("live-flights", counts.flights, t("applied", { n: status.totals.outcomes.SUCCEEDED ?? 0 }), false),
    stage("undelivered", lag, stuck ? t("lanes.stuck", { n: stuck }) : t("lanes.flowing"), stuck),
  );
}

/** @type {(intervals: Interval[], now: number) => Content} */
function plots(intervals, now) {
  const during = { from: now - PLOTTED_MS, to: now };
  /** @type {(pick: "p50_ms" | "p99_ms") => [number, number][]} */
  const latencies = (pick) =>
    intervals.flatMap(({ end, stages: { end_to_end: whole } }) => (whole ? [[millis(end), whole[pick]]] : []));
  // The newest step is left out until the job has closed all its intervals.
  const lastStep = Math.floor((now - 1000) / RATE_STEP_MS);
  const rates = new Map(Array.from({ length: PLOTTED_MS / RATE_STEP_MS }, (_, back) => [lastStep - back, 0]));
  for (const { end, stages } of intervals) {
    const step = Math.ceil(millis(end) / RATE_STEP_MS);
    const sum = rates.get(step);
    if (sum !== undefined) rates.set(step, sum + ((stages.decode?.count ?? 0) * 1000) / RATE_STEP_MS);
  }
  /** @type {[number, number][]} */
  const points = [...rates].reverse().map(([step, rate]) => [step * RATE_STEP_MS, rate]);
  const lines = [
    { name: "p50", points: latencies("p50_ms") },
    { name: "p99", points: latencies("p99_ms") },
  ];
  return h(
    "div.halves",
    null,
    plot({ ...during, title: t("plot.rate"), lines: [{ name: "", points }], format: count, least: 1 }),
    plot({ ...during, title: t("plot.latency"), lines, format: span, least: 0.01 }),
  );
}

/** @type {(status: Status) => Content} */
function laneTable(status) {
  /** @type {(lane: Lane) => Content} */
  function state(lane) {
    if (lane.outage) return badge("bad", t("lane.paused", { age: span(age(status, lane.outage.since)) }));
    if (!lane.behind_since || !isBehind(lane, status)) return badge("good", t("lane.flowing"));
    return badge("warn", t("lane.behind", { age: span(age(status, lane.behind_since)) }));
  }
  /** @type {Column<Lane>[]} */
  const columns = [
    ["target", "", (lane) => named("target", lane.target)],
    ["status", "", state],
    ["lag", "number", ({ lag }) => (lag === undefined ? "–" : count(lag))],
    ["delivery.delivered", "number wide quiet", ({ delivered }) => (delivered === undefined ? "–" : count(delivered))],
  ];
  const rows = table(columns, lanesOf(status), (lane) => ({ key: lane.target }));
  return h("section.card.scroller", null, h("h2", null, t("lanes")), rows);
}

/** @type {(status: Status) => Content} */
function details(status) {
  const { intake, totals } = status;
  const holes = intake.holes.slice(0, SHOWN_HOLES).map((hole) => `${holeIds(hole)} (${span(age(status, hole.since))})`);
  const role = [named("role", status.role), status.term && t("term", { n: status.term }), status.shadow && t("shadow")];
  return h(
    "section.card",
    null,
    h("h2", null, t("instance")),
    pairs([
      [t("holes"), holes.join(", ") + (intake.holes.length > SHOWN_HOLES ? " …" : "") || t("none")],
      [t("since-start"), t("totals", { ...totals.outcomes, released: totals.holes_released, late: totals.late_rows })],
      [t("role"), role.filter(Boolean).join(" · ")],
      [t("mailbox"), status.mailbox],
      [t("store"), status.store],
      [t("targets"), status.targets],
      [t("version"), status.version],
    ]),
  );
}

/** @type {Page<Interval[]>} */
export const pipeline = {
  pace: 2000,

  async load(shown = []) {
    const { items } = await get("latency", {
      after: shown.at(-1)?.end ?? null,
      seconds: PLOTTED_MS / 1000,
      limit: 600,
    });
    return [...shown, ...items].slice(-PLOTTED_MS / 1000);
  },

  view(intervals, status) {
    const pause = status.intake.paused ? command("resume", resume, "") : command("pause", askToPause, "");
    return [
      heading(t("page.pipeline"), status.role === "leader" && pause),
      verdict(status, intervals),
      status.role === "leader" && [way(status), plots(intervals, millis(status.now))],
      h("div.halves", null, status.role === "leader" && laneTable(status), details(status)),
    ];
  },
};
