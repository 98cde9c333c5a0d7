// One flight: its facts, its overrides, and why it looks as it does.

import { get, isRefusal } from "../api.js";
import { h } from "../dom.js";
import { FACTS, askToLift, askToOverride, factName, factValue, isTime } from "../facts.js";
import { named, t } from "../language.js";
import { badge, command, entry, flightLink, heading, pairs } from "../parts.js";
import { parameter } from "../route.js";
import { clock, stamp, withLocalTimes } from "../time.js";
import { conflictLine } from "./alerts.js";
import { flightStatus } from "./board.js";

/** @import { Content } from "../dom.js" */
/** @import { Page } from "../live.js" */
/** @import { Conflict, Flight, Override, Step } from "../types.js" */

/** A step that changed more, as a schedule record does, is folded. */
const FEW_CHANGES = 3;

/**
 * SIS data of any shape, a line for each entry of a list.
 * @type {(value: unknown) => string}
 */
function spelled(value) {
  if (Array.isArray(value)) return value.map(spelled).join("\n");
  if (!value || typeof value !== "object") return withLocalTimes(String(value ?? ""));
  return Object.entries(value)
    .map(([name, inner]) => `${name} ${spelled(inner)}`)
    .join(" · ");
}

/** @type {(step: Step) => Content} */
function historyStep({ at, cause, what, flags, changes, delivery }) {
  const changed = pairs(
    changes.map(({ field, from, to }) => {
      const was = from !== null && (typeof from === "string" || to === null) && [h("del", null, spelled(from)), " → "];
      return [field, [was, to === null ? t("unset") : spelled(to)]];
    }),
  );
  const fates = Object.entries(delivery);
  const undelivered = fates.filter(([, fate]) => fate !== "delivered");
  const summary = h("summary", null, t("history.changes", { n: changes.length }));
  return h(
    "li",
    { key: `${at} ${cause}` },
    h(
      "div.entry-head",
      null,
      h("b", null, what),
      h("span.quiet", { title: cause }, stamp(at)),
      flags.map((flag) => badge("warn", named("flag", flag))),
      undelivered.map(([to, fate]) => badge(fate === "dead" ? "bad" : "idle", `${to}: ${named("delivery", fate)}`)),
      fates.length > 0 && undelivered.length === 0 && h("span.quiet", null, `✓ ${t("delivery.delivered")}`),
    ),
    changes.length > FEW_CHANGES ? h("details", null, summary, changed) : changed,
    changes.length === 0 && h("p.quiet", null, t("history.unchanged")),
  );
}

/** @type {(record: Flight, overrides: Override[]) => Content} */
function factTiles({ facts, op_date }, overrides) {
  const tiles = FACTS.filter((fact) => fact in facts).map((fact) => {
    const value = facts[fact] ?? "";
    return h(
      "div",
      { key: fact, title: named("fact", fact), class: overrides.some((each) => each.fact === fact) && "warn" },
      h("dt", null, factName(fact)),
      h("dd", null, isTime(fact) ? clock(value, op_date) : value),
    );
  });
  return h("dl.facts", null, tiles);
}

/** @type {(id: string, override: Override) => Content} */
function overrideLine(id, { fact, value, observed }) {
  const text = t("override.standing", { fact, value: factValue(value), observed: factValue(observed) });
  return entry(
    fact,
    h("span", null, text),
    command("lift", () => askToLift(id, fact)),
  );
}

/**
 * A flight that has been swept into the history has its record, and may have nothing else.
 * @type {(error: unknown) => null}
 */
function unlessMissing(error) {
  if (isRefusal(error, 404)) return null;
  throw error;
}

/** @type {Page<{ record: Flight, steps: Step[], overrides: Override[], conflicts: Conflict[] }>} */
export const flight = {
  async load() {
    const id = parameter("flight");
    const record = await get("flights/{}", { id });
    const [history, overrides, conflicts] = await Promise.all([
      get("flights/{}/history", { id }).catch(unlessMissing),
      get("flights/{}/overrides", { id }).catch(unlessMissing),
      get("conflicts", { flight: id }),
    ]);
    const steps = history?.steps.toReversed() ?? [];
    return { record, steps, overrides: overrides?.items ?? [], conflicts: conflicts.items };
  },

  view({ record, steps, overrides, conflicts }) {
    const { flight_id: id, fields, facts, op_date: day, version, deleted } = record;
    const number = spelled(fields.FLNO) || id;
    const direction = t(fields.MVIN === "A" ? "arrival" : "departure");
    /** @type {(name: string) => Content} */
    const linked = (name) => spelled(fields[name]) && flightLink(spelled(fields[name]));
    const status = deleted ? badge("bad", t("deleted")) : flightStatus(facts.FTSS, "CNCL" in facts);
    const override = !deleted && command("override.open", () => askToOverride(record, number));
    return [
      h(
        "section",
        null,
        heading([number, " ", status]),
        h("p.quiet", null, t("flight.summary", { direction, day, id, version })),
        pairs([
          [t("remark"), spelled(fields.REMC)],
          [t("turnaround"), linked("TAID")],
          [t("code-share.of"), linked("MAID")],
        ]),
        conflicts.map((conflict) => h("p.callout.bad", { key: conflict.alert_id }, conflictLine(conflict))),
      ),
      h(
        "section",
        null,
        h("div.heading", null, h("h2", null, t("facts")), override),
        factTiles(record, overrides),
        overrides.length > 0 &&
          h(
            "ul.callout.warn.fields",
            null,
            overrides.map((each) => overrideLine(id, each)),
          ),
        h(
          "details",
          null,
          h("summary", null, t("flight.fields")),
          pairs(Object.entries(fields).map(([name, value]) => [name, spelled(value)])),
        ),
      ),
      h(
        "section",
        null,
        h("h2", null, t("history")),
        steps.length ? h("ol.history", null, steps.map(historyStep)) : h("p.quiet", null, t("history.empty")),
      ),
    ];
  },
};
