// Facts that need a person's decision.

import { get } from "../api.js";
import { h } from "../dom.js";
import { askToSettle, factName, factValue } from "../facts.js";
import { named, t } from "../language.js";
import { command, cursorPager, empty, entry, flightLink, heading, pairs } from "../parts.js";
import { parameter } from "../route.js";
import { stamp } from "../time.js";

/** @import { Content } from "../dom.js" */
/** @import { Page } from "../live.js" */
/** @import { List, Review } from "../types.js" */

/** @type {(review: Review) => Content} */
function reviewEntry(review) {
  return entry(
    review.review_task_id,
    [
      h("h3", null, flightLink(review.target_aggregate_id, review.number)),
      h("b", null, factName(review.field_name)),
      h("span.quiet", null, stamp(review.opened_at)),
    ],
    command("settle.open", () => askToSettle(review)),
    h("p", null, named("review", review.review_type)),
    pairs([
      [t("review.before"), factValue(review.previous_value)],
      [t("review.observed"), factValue(review.observed_value)],
      [t("review.published"), h("b", null, factValue(review.published_value))],
    ]),
  );
}

/** @type {Page<List<Review>>} */
export const reviews = {
  load: () => get("reviews", { after: parameter("after") }),

  view: ({ items, next }) => [
    heading(t("page.reviews")),
    items.length ? h("ul.card.entries", null, items.map(reviewEntry)) : empty("reviews.empty", "reviews.empty.detail"),
    cursorPager(next),
  ],
};
