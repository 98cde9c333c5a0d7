// Published facts: their names and values, and the forms by which an operator decides one.

import { post } from "./api.js";
import { ask, choice, field } from "./dialog.js";
import { typed } from "./dom.js";
import { named, t } from "./language.js";
import { local, withLocalTimes } from "./time.js";

/** @import { Content } from "./dom.js" */
/** @import { Flight, Review } from "./types.js" */

const ARRIVAL_TIMES = ["SIBT", "ELDT", "ALDT", "AIBT"];
const DEPARTURE_TIMES = ["SOBT", "EOBT", "TOBT", "COBT", "CTOT", "ETOT", "ASBT", "ASRT", "AOBT", "ATOT"];
const TEXTS = ["STND", "RUNW", "TRML", "RENO", "ACFT", "FTSS"];
/** Every fact, in the order in which a flight meets them. */
export const FACTS = [...ARRIVAL_TIMES, ...DEPARTURE_TIMES, "CNCL", ...TEXTS];
const OPERATOR = "msgx.operator";

/** @type {(fact: string) => boolean} */
export const isTime = (fact) => !TEXTS.includes(fact);

/** @type {(fact: string) => string} */
export const factName = (fact) => `${fact} · ${named("fact", fact)}`;

/** @type {(value: string | null | undefined) => string} */
export const factValue = (value) => (value ? withLocalTimes(value) : t("unset"));

/**
 * The job reads a time with no offset as the airport's, so what is typed is sent as it is.
 * @type {(fact: string, value: string | null | undefined, required: boolean) => Content}
 */
function valueField(fact, value, required) {
  if (!isTime(fact)) return field(t("value"), { name: "value", key: fact, value, required, maxlength: 64 });
  const time = value && local(value).slice(0, 16);
  return field(t("value.time"), { name: "value", key: fact, type: "datetime-local", value: time, required });
}

const signatureFields = () => [
  field(t("operator"), { name: "operator", required: true, maxlength: 64, value: sessionStorage.getItem(OPERATOR) }),
  field(t("reason"), { name: "reason", required: true, maxlength: 500 }),
];

/** @type {(answer: (name: string) => string) => { operator: string, reason: string }} */
function signature(answer) {
  sessionStorage.setItem(OPERATOR, answer("operator"));
  return { operator: answer("operator"), reason: answer("reason") };
}

/** @type {(flight: Flight, number: string) => void} */
export function askToOverride({ flight_id: id, fields, facts }, number) {
  const ofOtherDirection = fields.MVIN === "A" ? DEPARTURE_TIMES : ARRIVAL_TIMES;
  const offered = FACTS.filter((each) => each in facts || !ofOtherDirection.includes(each));
  let fact = "STND";
  /** @type {(event: Event) => void} */
  const onchange = (event) => void (fact = typed(event));
  ask({
    title: t("override.title", { number }),
    detail: t("override.detail"),
    fields: () => [
      choice(
        t("fact"),
        { name: "fact", onchange },
        offered.map((each) => [each, factName(each)]),
        "STND",
      ),
      valueField(fact, facts[fact], false),
      signatureFields(),
    ],
    verb: t("override"),
    async act(answer) {
      await post("flights/{}/overrides", { id, fact, value: answer("value") || null, ...signature(answer) });
      return t("override.done", { fact, number });
    },
  });
}

/** @type {(id: string, fact: string) => void} */
export function askToLift(id, fact) {
  ask({
    title: t("lift.title", { fact }),
    detail: t("lift.detail"),
    fields: signatureFields,
    verb: t("lift"),
    async act(answer) {
      await post("flights/{}/overrides/lift", { id, fact, ...signature(answer) });
      return t("lift.done", { fact });
    },
  });
}

/** @type {(review: Review) => void} */
export function askToSettle(review) {
  const { review_task_id: id, field_name: fact, published_value: published } = review;
  /** @type {[string, string][]} */
  const options = [["keep", t("settle.keep", { value: factValue(published) })]];
  for (const value of new Set([review.previous_value, review.observed_value])) {
    if (value && value !== published) options.push([`=${value}`, t("settle.publish", { value: factValue(value) })]);
  }
  options.push(["other", t("settle.other")]);
  let chosen = "keep";
  /** @type {(event: Event) => void} */
  const onchange = (event) => void (chosen = typed(event));
  ask({
    title: t("settle.title", { fact, number: review.number ?? review.target_aggregate_id }),
    detail: t("settle.detail"),
    fields: () => [
      choice(t("decision"), { name: "decision", onchange }, options),
      chosen === "other" && valueField(fact, published, true),
      signatureFields(),
    ],
    verb: t("settle"),
    async act(answer) {
      const value = chosen.startsWith("=") ? chosen.slice(1) : answer("value") || null;
      await post("reviews/{}/decision", { id, value, ...signature(answer) });
      return t("settle.done");
    },
  });
}
