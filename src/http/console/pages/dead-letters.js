// Messages and records that died, to requeue or dismiss.

import { get, post, reason } from "../api.js";
import { ask, attempt, choice } from "../dialog.js";
import { h, typed } from "../dom.js";
import { named, t } from "../language.js";
import { isOperator, redraw } from "../live.js";
import { badge, command, cursorPager, empty, entry, flightLink, heading } from "../parts.js";
import { adjust, parameter } from "../route.js";
import { stamp } from "../time.js";

/** @import { Content } from "../dom.js" */
/** @import { Page } from "../live.js" */
/** @import { DeadRecord, List, Message } from "../types.js" */

const FINAL_CLASSES = ["MALFORMED", "PROTOCOL"];
const CLASSES = [...FINAL_CLASSES, "CODEC_ERROR", "UNSUPPORTED", "INFRA", "EXHAUSTED"];
/** A schedule download may have megabytes, which would freeze the page. */
const SHOWN_LETTERS = 100_000;

/** The text of each message that is unfolded. @type {Map<string, string>} */
const texts = new Map();

/** @type {(row: string, event: Event) => Promise<void>} */
async function unfold(row, event) {
  if (!(/** @type {HTMLDetailsElement} */ (event.currentTarget).open)) return void texts.delete(row);
  const text = await get("messages/{}", { id: row }).then((message) => message.text ?? t("dead.text.gone"), reason);
  texts.set(
    row,
    text.length > SHOWN_LETTERS ? `${text.slice(0, SHOWN_LETTERS)}\n${t("dead.text.cut", { row })}` : text,
  );
  redraw();
}

/** @type {(chosen: Record<string, unknown>) => Promise<void>} */
const requeue = (chosen) => attempt(post("requeue", chosen), t("requeue.done"));

/** @type {(what: string, chosen: Record<string, unknown>) => void} */
function askToDismiss(what, chosen) {
  const act = () => post("dismiss", chosen).then(() => t("dismiss.done"));
  ask({ title: t("dismiss.title", { what }), detail: t("dismiss.detail"), verb: t("dismiss"), act });
}

/** @type {(message: Message) => Content} */
function letter({ row, error_class, cause, error, attempts, requeueable, type, subtype, flight_id, decided_at }) {
  const [name, chosen] = [t("message.numbered", { row }), { ids: [row] }];
  const text = h(
    "details",
    { ontoggle: (/** @type {Event} */ event) => unfold(row, event) },
    h("summary", null, t("dead.text")),
    h("pre", { tabindex: 0 }, texts.get(row) ?? t("loading")),
  );
  return entry(
    row,
    [
      h("h3", null, name),
      badge("bad", [error_class, cause].filter(Boolean).join(" · ")),
      type && h("span", null, `${type} ${subtype ?? ""}`),
      flight_id && flightLink(flight_id),
      h("span.quiet", null, `${stamp(decided_at)} · ${t("attempts", { n: attempts })}`),
    ],
    [requeueable && command("requeue", () => requeue(chosen)), command("dismiss", () => askToDismiss(name, chosen))],
    h("p", null, h("code", null, error)),
    h("p.quiet", null, named("advice", cause ?? error_class)),
    isOperator() && text,
  );
}

/** @type {(record: DeadRecord) => Content} */
function delivery({ target, number, key, bytes, decided_at, error }) {
  const [name, chosen] = [`${target} #${number}`, { deliveries: [{ target, number }] }];
  return entry(
    name,
    [h("h3", null, name), h("span.quiet", null, `${stamp(decided_at)} · ${t("dead.record", { key, bytes })}`)],
    [command("requeue", () => requeue(chosen)), command("dismiss", () => askToDismiss(name, chosen))],
    h("p", null, h("code", null, error)),
  );
}

/** @type {Page<{ messages: List<Message>, records: DeadRecord[] }>} */
export const deadLetters = {
  async load() {
    const [messages, records] = await Promise.all([
      get("dead-letters", { class: parameter("class"), after: parameter("after"), limit: 50 }),
      get("dead-deliveries"),
    ]);
    return { messages, records: records.items };
  },

  view({ messages: { items, next }, records }) {
    const name = parameter("class");
    const chosen = { classes: [name] };
    /** @type {(event: Event) => void} */
    const onchange = (event) => adjust({ class: typed(event), after: null });
    /** @type {[string, string][]} */
    const classes = [["", t("all")], ...CLASSES.map((each) => /** @type {[string, string]} */ ([each, each]))];
    const together = name &&
      items.length > 0 && [
        !FINAL_CLASSES.includes(name) && command("requeue.all", () => requeue(chosen), ""),
        command("dismiss.all", () => askToDismiss(t("dead.all-of", { name }), chosen), ""),
      ];
    return [
      heading(
        t("page.dead-letters"),
        choice(t("class"), { onchange }, classes, name),
        h("div.actions", null, together),
      ),
      items.length > 0 && h("ul.card.entries", null, items.map(letter)),
      items.length + records.length === 0 && empty(name ? "no-match" : "dead.empty", "dead.empty.detail"),
      cursorPager(next),
      records.length > 0 &&
        h("section.card", null, h("h2", null, t("dead.records")), h("ul.entries", null, records.map(delivery))),
    ];
  },
};
