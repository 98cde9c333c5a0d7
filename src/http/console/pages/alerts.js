// Open alerts, each with a way to where it is mended.

import { get, post } from "../api.js";
import { attempt, choice } from "../dialog.js";
import { h, typed } from "../dom.js";
import { named, t } from "../language.js";
import { badge, command, cursorPager, empty, entry, flightLink, heading } from "../parts.js";
import { address, adjust, parameter } from "../route.js";
import { stamp, withLocalTimes } from "../time.js";

/** @import { Content } from "../dom.js" */
/** @import { Page } from "../live.js" */
/** @import { Alert, Conflict, List } from "../types.js" */

/** Each type of alert but a conflict, with the page that shows its cause. */
const PLACES = new Map([
  ["dead_letter", "dead-letters"],
  ["dead_delivery", "dead-letters"],
  ["request_timed_out", "requests"],
  ["head_blocked", "pipeline"],
  ["marks_failing", "pipeline"],
  ["foreign_mark", "pipeline"],
]);
const CONFLICT = "resource_conflict";

/** @type {(conflict: Conflict) => Content} */
export function conflictLine({ resource_id, affected_flights: flights, numbers }) {
  const [kind = "", ...rest] = resource_id.split("_");
  const code = rest.join("_");
  const href = address({ search: code, conflicts: "only", of: flights[0] ?? null }, `${kind}s`);
  const resource = `${named("resource", kind)} ${code}`;
  return [
    ["stand", "gate"].includes(kind) ? h("a", { href }, resource) : resource,
    t("conflict.between"),
    flights.map((id, place) => [place > 0 && ", ", flightLink(id, numbers[place] ?? id)]),
  ];
}

/** @type {(alert: Alert, conflict?: Conflict) => Content} */
function alertEntry({ alert_id: id, alert_type: type, severity, summary, raised_at, count, dismissible }, conflict) {
  const place = PLACES.get(type);
  return entry(
    id,
    [
      badge(severity === "high" ? "bad" : "warn", named("severity", severity)),
      h("h3", null, named("alert", type), count > 1 && ` ×${count}`),
      h("span.quiet", null, stamp(raised_at)),
    ],
    [
      place && h("a", { href: address({}, place) }, `${named("page", place)} →`),
      dismissible && command("dismiss", () => attempt(post("alerts/{}/dismiss", { id }), t("dismiss.done"))),
    ],
    h("p", null, conflict ? conflictLine(conflict) : withLocalTimes(summary)),
  );
}

/** @type {Page<List<Alert> & { conflicts: Conflict[] }>} */
export const alerts = {
  async load(_, { counts }) {
    const [wanted, after] = [parameter("type"), parameter("after")];
    // Conflicts are many, so every other type comes ahead of them, on the first page.
    const ahead = wanted || after ? [] : [...PLACES.keys()].filter((type) => counts.alerts_by_type[type]);
    const [paged, conflicts, ...others] = await Promise.all([
      get("alerts", { type: wanted || CONFLICT, after }),
      // The two lists have one order and one kind of cursor.
      get("conflicts", { after }),
      ...ahead.map((type) => get("alerts", { type })),
    ]);
    return { items: [...others, paged].flatMap((list) => list.items), next: paged.next, conflicts: conflicts.items };
  },

  view({ items, next, conflicts }) {
    /** @type {(event: Event) => void} */
    const onchange = (event) => adjust({ type: typed(event), after: null });
    /** @type {[string, string][]} */
    const types = [CONFLICT, ...PLACES.keys()].map((type) => [type, named("alert", type)]);
    const entries = items.map((alert) =>
      alertEntry(
        alert,
        conflicts.find((each) => each.alert_id === alert.alert_id),
      ),
    );
    return [
      heading(t("page.alerts"), choice(t("type"), { onchange }, [["", t("all")], ...types], parameter("type"))),
      items.length
        ? h("ul.card.entries", null, entries)
        : empty(parameter("type") ? "no-match" : "alerts.empty", "alerts.empty.detail"),
      cursorPager(next),
    ];
  },
};
