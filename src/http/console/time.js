// Times as the airport's clocks show them, whatever zone the browser is in.

import { t } from "./language.js";

/** @typedef {string | number} Instant RFC 3339, or milliseconds since 1970. */

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

let zone = "UTC";
/** Asking `Intl` is slow, and an offset changes only on a quarter hour. @type {Map<number, number>} */
const offsets = new Map();

/** @type {(name: string) => void} */
export function setZone(name) {
  if (name !== zone) offsets.clear();
  zone = name;
}

/** @type {(at: Instant) => number} */
export const millis = (at) => (typeof at === "number" ? at : Date.parse(at));

/** @type {(at: number) => number} */
function offset(at) {
  const quarter = Math.floor(at / (15 * MINUTE));
  let known = offsets.get(quarter);
  if (known === undefined) {
    const name = new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" }).format(at);
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(name) ?? [];
    known = (sign === "-" ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
    offsets.set(quarter, known);
  }
  return known;
}

/**
 * Such as `2026-04-13T15:22:07`.
 * @type {(at: Instant) => string}
 */
export const local = (at) => new Date(millis(at) + offset(millis(at))).toISOString().slice(0, 19);

/**
 * The instant of a local time, as a `datetime-local` field holds it, in RFC 3339.
 * @type {(text: string) => string}
 */
export function fromLocal(text) {
  const wall = Date.parse(`${text}Z`);
  return new Date(wall - offset(wall - offset(wall))).toISOString().replace(".000", "");
}

/**
 * Such as `15:22`, with `+1` if that is on the day after `day`.
 * @type {(at: Instant | null | undefined, day?: string) => string}
 */
export function clock(at, day) {
  if (!at) return "";
  const text = local(at);
  const days = day ? (Date.parse(text.slice(0, 10)) - Date.parse(day)) / DAY : 0;
  return text.slice(11, 16) + (days ? ` ${days > 0 ? "+" : "−"}${Math.abs(days)}` : "");
}

/**
 * Such as `04-13 15:22:07`.
 * @type {(at: Instant | null | undefined) => string}
 */
export const stamp = (at) => (at ? local(at).slice(5).replace("T", " ") : "");

/**
 * A value with its times, if it has any, made local.
 * @type {(text: string) => string}
 */
export function withLocalTimes(text) {
  return text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g, (at) =>
    Number.isNaN(millis(at)) ? at : stamp(at).slice(0, 11),
  );
}

/**
 * A length of time in milliseconds, in the unit that suits it.
 * @type {(length: number) => string}
 */
export function span(length) {
  if (length < 1) return `${Math.max(0, Math.round(length * 1000))} µs`;
  if (length < 1000) return `${Number(length.toPrecision(length < 100 ? 2 : 3))} ms`;
  if (length < 2 * MINUTE) return t("seconds", { n: Math.round(length / 1000) });
  if (length < 2 * HOUR) return t("minutes", { n: Math.round(length / MINUTE) });
  return length < 2 * DAY ? t("hours", { n: Math.round(length / HOUR) }) : t("days", { n: Math.round(length / DAY) });
}
